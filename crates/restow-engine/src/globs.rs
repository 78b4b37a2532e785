//! Which files of a store belong to a set, and which folders must be walked to find them.

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};

use crate::Diagnostic;

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Globs over `/`-separated paths. A leading `!` excludes, and an extension matches in upper case too.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    written: Vec<String>,
    names: HashSet<String>,
    folders_of_names: HashSet<String>,
    patterns: Vec<Pattern>,
    excluded: Vec<GlobMatcher>,
}

#[derive(Clone, Debug)]
struct Pattern {
    matcher: GlobMatcher,
    /// The folders before the first wildcard, each with its `/`.
    prefix: String,
    /// How many folders deep a match can lie, if that is bounded.
    depth: Option<usize>,
    /// The steps that can name a hidden folder.
    hidden: Vec<GlobMatcher>,
}

fn matcher(glob: &str) -> Result<GlobMatcher, Diagnostic> {
    let built = GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build();
    built.map(|glob| glob.compile_matcher()).map_err(|error| Diagnostic::new("invalid-glob", error))
}

/// A path's folder with its `/`, and its base name.
pub fn split_folder(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// A path without its extension, and the extension with its dot.
pub fn split_extension(path: &str) -> (&str, &str) {
    let (folder, name) = split_folder(path);
    path.split_at(name.rfind('.').filter(|dot| *dot > 0).map_or(path.len(), |dot| folder.len() + dot))
}

/// Each folder that holds a path, outermost first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

fn matches_in_any_case(matcher: &GlobMatcher, file: &str) -> bool {
    matcher.is_match(file) || {
        let (stem, extension) = split_extension(file);
        extension.contains(char::is_uppercase) && matcher.is_match(format!("{stem}{}", extension.to_lowercase()))
    }
}

impl Pattern {
    fn new(glob: &str) -> Result<Self, Diagnostic> {
        let fixed = glob.split(SPECIAL).next().unwrap_or_default();
        let hidden = split_folder(glob).0.split(['/', '{', ',', '}']).filter(|step| step.starts_with('.'));
        Ok(Self {
            matcher: matcher(glob)?,
            prefix: split_folder(fixed).0.to_owned(),
            depth: (!glob.contains("**")).then(|| glob.matches('/').count()),
            hidden: hidden.filter_map(|step| matcher(step).ok()).collect(),
        })
    }

    fn names_hidden_parts_of(&self, folder: &str) -> bool {
        let mut hidden = folder.split('/').filter(|step| step.starts_with('.'));
        hidden.all(|step| self.hidden.iter().any(|named| named.is_match(step)))
    }

    fn enters(&self, folder: &str) -> bool {
        let folder = format!("{folder}/");
        (folder.starts_with(&self.prefix) || self.prefix.starts_with(&folder))
            && self.depth.is_none_or(|depth| folder.matches('/').count() <= depth)
            && self.names_hidden_parts_of(&folder)
    }

    fn matches(&self, file: &str) -> bool {
        let (folder, name) = split_folder(file);
        // macOS keeps a file's attributes in a binary `._` twin on disks that cannot hold them.
        !name.starts_with("._") && matches_in_any_case(&self.matcher, file) && self.names_hidden_parts_of(folder)
    }
}

impl Globs {
    /// Compiles some globs.
    pub fn new<'g>(globs: impl IntoIterator<Item = &'g str>) -> Result<Self, Diagnostic> {
        let mut set = Self::default();
        globs.into_iter().try_for_each(|glob| set.add(glob)).map(|()| set)
    }

    /// Exactly these files, whatever characters their names have.
    pub fn naming<'f>(files: impl IntoIterator<Item = &'f str>) -> Self {
        let mut set = Self::default();
        files.into_iter().for_each(|file| set.add_name(file));
        set
    }

    /// Adds one glob.
    pub fn add(&mut self, glob: &str) -> Result<(), Diagnostic> {
        let (excludes, glob) = glob.strip_prefix('!').map_or((false, glob), |rest| (true, rest));
        let glob = glob.strip_prefix("./").unwrap_or(glob);
        if glob.starts_with('/') || glob.split('/').any(|step| step == "..") {
            return Err(Diagnostic::new("invalid-glob", format!("`{glob}` leads out of the store"))
                .with_hint("a glob starts at the store's root, with no leading `/` and no `..`"));
        }
        if excludes {
            self.excluded.push(matcher(glob.trim_end_matches('/'))?);
        } else if glob.contains(SPECIAL) {
            self.patterns.push(Pattern::new(glob)?);
            self.written.push(glob.to_owned());
        } else {
            self.add_name(glob);
        }
        Ok(())
    }

    /// Adds one file, whatever characters its name has.
    pub fn add_name(&mut self, file: &str) {
        self.folders_of_names.extend(ancestors(file).map(str::to_owned));
        self.names.insert(file.to_owned());
        self.written.push(file.to_owned());
    }

    /// The globs that include files, as written.
    pub fn included(&self) -> &[String] {
        &self.written
    }

    /// The globs that exclude files, without their `!`.
    pub fn excluded(&self) -> impl Iterator<Item = &str> {
        self.excluded.iter().map(|matcher| matcher.glob().glob())
    }

    /// Whether these globs include the files of another, as far as a few sample paths of that one tell.
    pub(crate) fn covers(&self, glob: &str) -> bool {
        if self.written.iter().any(|own| own == glob) {
            return true;
        }
        if let Some((head, rest)) = glob.rsplit_once('{')
            && let Some((choices, tail)) = rest.split_once('}')
        {
            return choices.split(',').all(|choice| self.covers(&format!("{head}{choice}{tail}")));
        }
        let sample = |folders: &str| {
            glob.replace("**/", folders).replace("**", &format!("{folders}*")).replace('*', "\u{1}\u{2}")
        };
        [sample(""), sample("*/*/*/")]
            .iter()
            .all(|file| self.names(file) || self.patterns.iter().any(|own| own.matches(file)))
    }

    /// Whether a file is named without a wildcard.
    pub fn names(&self, file: &str) -> bool {
        self.names.contains(file)
    }

    /// Whether a folder can hold a match.
    pub fn enters(&self, folder: &str) -> bool {
        (self.folders_of_names.contains(folder) || self.patterns.iter().any(|pattern| pattern.enters(folder)))
            && !self.excluded.iter().any(|excluded| excluded.is_match(folder))
    }

    /// Whether a file is in the set.
    pub fn matches(&self, file: &str) -> bool {
        self.below_prefix(file).is_some()
    }

    /// A matching file's path below the fixed prefix of the glob that matches it.
    pub fn below_prefix<'f>(&self, file: &'f str) -> Option<&'f str> {
        let below = match self.patterns.iter().find(|pattern| pattern.matches(file)) {
            Some(pattern) => file.strip_prefix(&pattern.prefix)?,
            None => self.names(file).then(|| split_folder(file).1)?,
        };
        let excludes = |glob| matches_in_any_case(glob, file) || ancestors(file).any(|folder| glob.is_match(folder));
        (!self.excluded.iter().any(excludes)).then_some(below)
    }

    /// A matching path for a new file whose path below the prefix is `stem`, with the first extension that fits.
    pub fn file_for(&self, stem: &str, extensions: &[&str]) -> Option<String> {
        self.files_for(stem, extensions).into_iter().next()
    }

    /// Every matching path whose part below the prefix is `stem`, with these extensions and those that the globs name.
    pub fn files_for(&self, stem: &str, extensions: &[&str]) -> Vec<String> {
        let own =
            self.written.iter().map(|glob| split_extension(glob).1).flat_map(|last| last.split(['.', '{', ',', '}']));
        let own: Vec<String> = own.filter(|part| !part.is_empty()).map(|part| format!(".{part}")).collect();
        let extensions = extensions.iter().copied().chain(own.iter().map(String::as_str));
        let files =
            extensions.flat_map(|extension| self.prefixes().map(move |prefix| format!("{prefix}{stem}{extension}")));
        files.filter(|file| self.matches(file)).collect()
    }

    /// The folders before each glob's first wildcard, each with its `/`.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(|glob| split_folder(glob.split(SPECIAL).next().unwrap_or_default()).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_folders_are_matched_only_by_name() {
        let globs = Globs::new(["**/*.md", ".github/**/*.yml"]).unwrap();
        assert!(globs.enters(".github") && !globs.enters(".git") && !globs.enters("a/.trash"));
        assert!(globs.matches(".github/w/ci.yml") && !globs.matches(".github/README.md"));
        assert!(globs.matches("a/.plan.md") && !globs.matches("a/._plan.md"));
    }

    #[test]
    fn only_folders_that_can_match_are_entered() {
        let globs = Globs::new(["posts/*/*.md", "data/a.json"]).unwrap();
        assert!(["posts", "posts/2020", "data"].iter().all(|folder| globs.enters(folder)));
        assert!(!["post", "posts/2020/img", "data/old"].iter().any(|folder| globs.enters(folder)));
    }

    #[test]
    fn exclusion_covers_a_folder_and_case_of_an_extension_is_free() {
        let globs = Globs::new(["notes/**/*.md", "!notes/drafts", "!**/README.md"]).unwrap();
        assert_eq!(globs.below_prefix("notes/a/B.MD"), Some("a/B.MD"));
        assert!(!globs.matches("notes/drafts/a.md") && !globs.matches("notes/README.MD"));
    }

    #[test]
    fn new_file_gets_the_prefix_and_an_extension_that_fits() {
        let globs = Globs::new(["concepts/*.{md,yaml}"]).unwrap();
        assert_eq!(globs.file_for("tide", &[".yaml"]).unwrap(), "concepts/tide.yaml");
        assert_eq!(globs.file_for("tide", &[".json"]).unwrap(), "concepts/tide.md");
        assert_eq!(globs.file_for("a/b", &[]), None);
    }
}

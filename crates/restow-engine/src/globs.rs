//! Which files of a store belong to a set, and which folders must be walked to find them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use globset::{GlobBuilder, GlobSet};

use crate::Diagnostic;
use crate::file_path::{ancestors, base_name, split_extension, split_folder};

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Globs over `/`-separated paths. A leading `!` excludes, and an extension matches in upper case too.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    written: Vec<String>,
    written_exclusions: Vec<String>,
    included: Index,
    excluded: Index,
    /// The folders on the way to a name, or to a pattern's prefix.
    folders_on_the_way: HashSet<String>,
    /// By their text. Globs that differ only in their prefix share one.
    compiled: HashMap<String, Arc<Pattern>>,
}

/// Globs that are found by lookup, since a shell may give thousands.
#[derive(Clone, Debug, Default)]
struct Index {
    names: HashSet<String>,
    /// By prefix: the folders before the first wildcard, each with its `/`. Each has its place among the globs.
    patterns: HashMap<String, Vec<(usize, Arc<Pattern>)>>,
}

/// The part of a glob after its prefix.
#[derive(Debug)]
struct Pattern {
    /// A set of one, since that needs no regular expression for the commonest globs.
    matcher: GlobSet,
    /// How many folders deep a match can lie, if that is bounded.
    depth: Option<usize>,
    /// The steps that can name a hidden folder.
    hidden: Vec<GlobSet>,
}

fn matcher(glob: &str) -> Result<GlobSet, globset::Error> {
    GlobSet::new([GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build()?])
}

fn prefix_of(glob: &str) -> &str {
    split_folder(glob.split(SPECIAL).next().unwrap_or_default()).0
}

fn holds_in_any_case(file: &str, holds: impl Fn(&str) -> bool) -> bool {
    holds(file) || {
        let (stem, extension) = split_extension(file);
        extension.contains(char::is_uppercase) && holds(&format!("{stem}{}", extension.to_lowercase()))
    }
}

impl Pattern {
    fn new(glob: &str) -> Result<Self, globset::Error> {
        let hidden = split_folder(glob).0.split(['/', '{', ',', '}']).filter(|step| step.starts_with('.'));
        Ok(Self {
            matcher: matcher(glob)?,
            depth: (!glob.contains("**")).then(|| glob.matches('/').count()),
            hidden: hidden.filter_map(|step| matcher(step).ok()).collect(),
        })
    }

    fn names_hidden_parts_of(&self, folder: &str) -> bool {
        let mut hidden = folder.split('/').filter(|step| step.starts_with('.'));
        !folder.contains('.') || hidden.all(|step| self.hidden.iter().any(|named| named.is_match(step)))
    }

    /// `folder` ends with its `/`.
    fn enters(&self, folder: &str) -> bool {
        self.depth.is_none_or(|depth| folder.matches('/').count() <= depth) && self.names_hidden_parts_of(folder)
    }

    fn matches(&self, file: &str) -> bool {
        let (folder, name) = split_folder(file);
        // macOS keeps a file's attributes in a binary `._` twin on disks that cannot hold them.
        !name.starts_with("._")
            && holds_in_any_case(file, |file| self.matcher.is_match(file))
            && self.names_hidden_parts_of(folder)
    }
}

impl Index {
    /// The patterns whose prefix a path starts with, each with its place and the rest of the path.
    fn patterns_over<'p>(&self, path: &'p str) -> impl Iterator<Item = (usize, &Pattern, &'p str)> {
        let cuts = std::iter::once(0).chain(memchr::memchr_iter(b'/', path.as_bytes()).map(|slash| slash + 1));
        let found = cuts.filter_map(|cut| Some((self.patterns.get(&path[..cut])?, &path[cut..])));
        found
            .take(self.patterns.len())
            .flat_map(|(patterns, rest)| patterns.iter().map(move |(place, pattern)| (*place, &**pattern, rest)))
    }

    /// A file's path below the prefix of the first pattern that matches it, or else its base name if it is named.
    fn below_prefix<'f>(&self, file: &'f str) -> Option<&'f str> {
        let matching = self.patterns_over(file).filter(|(_, pattern, rest)| pattern.matches(rest));
        let first = matching.min_by_key(|(place, ..)| *place).map(|(.., rest)| rest);
        first.or_else(|| self.names.contains(file).then(|| base_name(file)))
    }

    /// Whether a glob fits a path, hidden or not.
    fn fits(&self, path: &str) -> bool {
        self.names.contains(path) || self.patterns_over(path).any(|(_, pattern, rest)| pattern.matcher.is_match(rest))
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
        let glob = if excludes { glob.trim_end_matches('/') } else { glob };
        let prefix = prefix_of(glob);
        let pattern = glob.contains(SPECIAL).then(|| self.compile(&glob[prefix.len()..])).transpose();
        let pattern = pattern.map_err(|error| {
            Diagnostic::new("invalid-glob", format!("error parsing glob '{glob}': {}", error.kind()))
        })?;
        self.insert(glob, pattern, excludes);
        Ok(())
    }

    fn compile(&mut self, glob: &str) -> Result<Arc<Pattern>, globset::Error> {
        let pattern = self.compiled.get(glob).cloned().map_or_else(|| Pattern::new(glob).map(Arc::new), Ok)?;
        self.compiled.insert(glob.to_owned(), pattern.clone());
        Ok(pattern)
    }

    /// Adds a glob with its pattern, or else a name.
    fn insert(&mut self, glob: &str, pattern: Option<Arc<Pattern>>, excludes: bool) {
        let fixed = if pattern.is_some() { prefix_of(glob) } else { glob };
        let (index, written) = match excludes {
            true => (&mut self.excluded, &mut self.written_exclusions),
            false => (&mut self.included, &mut self.written),
        };
        match pattern {
            Some(pattern) => index.patterns.entry(fixed.to_owned()).or_default().push((written.len(), pattern)),
            None => drop(index.names.insert(glob.to_owned())),
        }
        written.push(glob.to_owned());
        self.folders_on_the_way.extend(ancestors(fixed).filter(|_| !excludes).map(str::to_owned));
    }

    /// Adds one file, whatever characters its name has.
    pub fn add_name(&mut self, file: &str) {
        self.insert(file, None, false);
    }

    /// The globs that include files, as written.
    pub fn included(&self) -> &[String] {
        &self.written
    }

    /// The globs that exclude files, without their `!`.
    pub fn excluded(&self) -> impl Iterator<Item = &str> {
        self.written_exclusions.iter().map(String::as_str)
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
        [sample(""), sample("*/*/*/")].iter().all(|file| self.included.below_prefix(file).is_some())
    }

    /// Whether a file is named without a wildcard.
    pub fn names(&self, file: &str) -> bool {
        self.included.names.contains(file)
    }

    /// Whether no glob that includes files has a wildcard.
    pub(crate) fn has_only_names(&self) -> bool {
        self.included.patterns.is_empty()
    }

    /// Whether a folder can hold a match.
    pub fn enters(&self, folder: &str) -> bool {
        let has_pattern = || self.included.patterns_over(&format!("{folder}/")).any(|(_, own, rest)| own.enters(rest));
        (self.folders_on_the_way.contains(folder) || has_pattern()) && !self.excluded.fits(folder)
    }

    /// Whether a file is in the set.
    pub fn matches(&self, file: &str) -> bool {
        self.below_prefix(file).is_some()
    }

    /// A matching file's path below the fixed prefix of the glob that matches it.
    pub fn below_prefix<'f>(&self, file: &'f str) -> Option<&'f str> {
        let excludes = |path: &str| self.excluded.fits(path);
        let is_excluded = || holds_in_any_case(file, excludes) || ancestors(file).any(excludes);
        self.included.below_prefix(file).filter(|_| self.written_exclusions.is_empty() || !is_excluded())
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
        self.written.iter().map(|glob| prefix_of(glob))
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
    fn the_first_glob_that_matches_gives_the_prefix() {
        let globs = Globs::new(["a/b/*.md", "a/**/*.md", "a/c/*.md", "a/*.{x,y}", "!a/d/*", "!*/e"]).unwrap();
        let below =
            ["a/b/n.md", "a/c/n.md", "a/n.y", "a/d/n.md", "a/e/n.md", "n.md"].map(|file| globs.below_prefix(file));
        assert_eq!(below, [Some("n.md"), Some("c/n.md"), Some("n.y"), None, None, None]);
        assert!(Globs::new(["a/b/{"]).unwrap_err().message.contains("'a/b/{'"));
    }

    #[test]
    fn new_file_gets_the_prefix_and_an_extension_that_fits() {
        let globs = Globs::new(["concepts/*.{md,yaml}"]).unwrap();
        assert_eq!(globs.file_for("tide", &[".yaml"]).unwrap(), "concepts/tide.yaml");
        assert_eq!(globs.file_for("tide", &[".json"]).unwrap(), "concepts/tide.md");
        assert_eq!(globs.file_for("a/b", &[]), None);
    }
}

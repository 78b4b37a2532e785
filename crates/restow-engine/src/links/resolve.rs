//! Where a link leads, and in which form it says so.

use restow_document::Text;

use super::paths::{self, PAGE_EXTENSIONS, fold};
use super::scan::Syntax;
use super::site::{FileId, Page, Site};
use crate::file_path;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    File(FileId),
    Folder(Text),
    /// A place outside the store, in a hidden folder or passed by, of which a site knows nothing.
    Unlisted(Text),
}

/// Where a written path starts.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Base {
    /// The page's folder.
    Folder,
    /// The page itself, served as a folder.
    Page,
    /// The store's root, or the folder that a site is built from.
    Root(Text),
    /// Anywhere: the path is the end of the target's.
    Name,
    /// The root of the site's addresses.
    Address,
    /// The page's address.
    PageAddress,
}

impl Base {
    /// Whether the path is one on the built site, where `a.md` is served as `a/`.
    pub(super) fn is_served(&self) -> bool {
        matches!(self, Self::Page) || matches!(self, Self::Root(root) if !root.is_empty())
    }
}

/// How a written path ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    FileName,
    NoExtension,
    /// In the name of the page that is built from the file.
    Html,
    Folder,
}

#[derive(Clone, Debug)]
pub(super) struct Resolved {
    pub(super) target: Target,
    pub(super) base: Base,
    pub(super) ending: Ending,
    /// It relies on a file system that ignores case, or on the choice among files of one name.
    pub(super) is_loose: bool,
}

impl Site {
    /// Resolves a decoded path. None if the link is broken.
    pub(super) fn resolve(&self, page: &Page<'_>, syntax: Syntax, path: &str) -> Option<Resolved> {
        let is_rooted = path.starts_with('/');
        let beside = || self.at(page.folder, path, Base::Folder).filter(|_| !is_rooted);
        let from_roots = |within: &[&str]| self.at_roots(page, within, path);
        match syntax {
            Syntax::Wiki => self.by_name(page, path),
            Syntax::Include => beside().or_else(|| self.unlisted(page, path)),
            Syntax::HugoRef if paths::is_dotted(path) => beside(),
            Syntax::HugoRef => beside().or_else(|| from_roots(&[""])).or_else(|| self.by_name(page, path)),
            Syntax::JekyllLink => from_roots(&[""]),
            Syntax::JekyllPost => from_roots(&["_posts"]),
            Syntax::Markdown | Syntax::Angled | Syntax::Html | Syntax::Bare if is_rooted => {
                self.by_address("", path, Base::Address).or_else(|| from_roots(&["", "static", "public"]))
            }
            Syntax::Markdown | Syntax::Angled | Syntax::Html | Syntax::Bare => {
                let is_served =
                    path.ends_with('/') || page.address_folder.is_some() && paths::page_stem(path).is_none();
                (page.address_folder.as_ref().and_then(|folder| self.by_address(folder, path, Base::PageAddress)))
                    .or_else(beside)
                    .or_else(|| is_served.then(|| self.at(page.as_folder(), path, Base::Page))?)
                    .or_else(|| self.is_vault.then(|| self.by_name(page, path))?)
                    .or_else(|| self.unlisted(page, path))
            }
        }
    }

    fn by_address(&self, folder: &str, path: &str, base: Base) -> Option<Resolved> {
        let id = self.has_addresses().then(|| self.file_at(&paths::join(folder, path)))??;
        Some(Resolved { target: Target::File(id), base, ending: Ending::FileName, is_loose: false })
    }

    /// A site may be built from any folder that holds the page, and takes files from folders `within` that one.
    fn at_roots(&self, page: &Page<'_>, within: &[&str], path: &str) -> Option<Resolved> {
        paths::ancestors(page.path)
            .flat_map(|ancestor| within.iter().map(move |folder| paths::join(ancestor, folder)))
            .filter(|root| root.is_empty() || self.folder(root).is_some())
            .find_map(|root| self.at(&root, path, Base::Root(root.as_str().into())))
    }

    fn at(&self, folder: &str, path: &str, base: Base) -> Option<Resolved> {
        let place = paths::join(folder, path);
        [false, true].into_iter().find_map(|is_loose| {
            let (target, ending) = self.lookup(&place, paths::ends_as_folder(path), &base, is_loose)?;
            Some(Resolved { target, base: base.clone(), ending, is_loose })
        })
    }

    fn lookup(&self, place: &str, as_folder: bool, base: &Base, any_case: bool) -> Option<(Target, Ending)> {
        let file = |path: &str| if any_case { self.file_in_any_case(path) } else { self.file(path) };
        let page = |stem: &str| PAGE_EXTENSIONS.iter().find_map(|extension| file(&[stem, extension].concat()));
        if let Some(id) = file(place).filter(|_| !as_folder) {
            return Some((Target::File(id), Ending::FileName));
        }
        let folder = if any_case { self.folder_in_any_case(place) } else { self.folder(place) };
        let prefers_folder = as_folder && folder.is_some_and(|it| !base.is_served() || self.index_of(it).is_some());
        if let Some(id) = page(place).filter(|_| !prefers_folder) {
            return Some((Target::File(id), Ending::NoExtension));
        }
        if let Some(folder) = folder {
            return Some((Target::Folder(folder.clone()), Ending::Folder));
        }
        let stem = place.strip_suffix(".html")?;
        let index = || (file_path::base_name(stem) == "index").then(|| self.index_of(file_path::parent(stem)))?;
        Some((Target::File(page(stem).or_else(index)?), Ending::Html))
    }

    /// Resolves as Obsidian does: a whole path wins, then the nearest of the files whose path ends so.
    fn by_name(&self, page: &Page<'_>, path: &str) -> Option<Resolved> {
        let (anchored, place) = match path.strip_prefix('/') {
            Some(path) => (Some(Base::Root(Text::new())), path.into()),
            None if paths::is_dotted(path) => (Some(Base::Folder), paths::join(page.folder, path).into()),
            None => (None, std::borrow::Cow::from(path)),
        };
        let names = self.names();
        let mut tail = Text::from(fold(&place).as_ref());
        let length = tail.len();
        let with_extension = |extension: &str| {
            tail.truncate(length);
            tail.push_str(extension);
            let (whole, files) = names.ending_in(&tail).map(|namesakes| (namesakes.whole(), namesakes.all()))?;
            let as_written =
                |&id: &FileId| self.path(id).strip_suffix(extension).is_some_and(|it| it.ends_with(&*place));
            let (id, is_loose) = match (whole, files) {
                ([], _) if anchored.is_some() => return None,
                ([id], _) | ([], [id]) => (*id, false),
                ([], _) => (names.nearest(files, page.folder)?, true),
                ([first, ..], _) => whole.iter().copied().find(as_written).map_or((*first, true), |id| (id, false)),
            };
            let from_root = !whole.is_empty() && place.contains('/');
            let base = anchored.clone().unwrap_or(if from_root { Base::Root(Text::new()) } else { Base::Name });
            let ending = if extension.is_empty() { Ending::FileName } else { Ending::NoExtension };
            Some(Resolved { target: Target::File(id), base, ending, is_loose })
        };
        // A name with no dot means a page, even if some file has just that name.
        let has_dot = file_path::base_name(path).contains('.');
        let extensions = has_dot.then_some("").into_iter().chain(PAGE_EXTENSIONS).chain((!has_dot).then_some(""));
        extensions.into_iter().find_map(with_extension)
    }

    fn unlisted(&self, page: &Page<'_>, path: &str) -> Option<Resolved> {
        let place = paths::join(page.folder, path);
        let is_passed = || paths::ancestors(&place).chain([place.as_str()]).any(|part| self.passed_by.contains(part));
        let is_unlisted = !path.starts_with('/') && (paths::is_unseen(&place) || is_passed());
        let ending = if paths::ends_as_folder(path) { Ending::Folder } else { Ending::FileName };
        is_unlisted.then(|| Resolved {
            target: Target::Unlisted(place.into()),
            base: Base::Folder,
            ending,
            is_loose: false,
        })
    }
}

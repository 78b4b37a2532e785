//! The files that links can lead to.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use restow_document::{Text, Value};

use super::error::{BrokenLink, LinkPlace};
use super::names::Names;
use super::paths::{self, INDEX_NAMES, fold};
use super::{fields, scan};
use crate::file_path;

/// A file's position in its [`Site`].
pub(super) type FileId = usize;

/// A file in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SiteFile {
    /// Its path in the store.
    pub path: Text,
    /// Its address, on a site that links by address.
    pub url: Option<Text>,
}

/// Every file in a store at one time, attachments included.
pub(crate) struct Site {
    pub(super) files: Vec<SiteFile>,
    pub(super) is_vault: bool,
    /// What lies behind these is not listed.
    pub(super) passed_by: HashSet<Text>,
    by_path: HashMap<Text, FileId>,
    by_address: HashMap<String, FileId>,
    /// How many files each folder holds, at any depth.
    folders: HashMap<Text, usize>,
    // A site whose links all are exact paths never needs these.
    names: OnceLock<Names>,
    folded_folders: OnceLock<HashMap<String, Text>>,
}

/// The page that a link is written in.
#[derive(PartialEq)]
pub(super) struct Page<'a> {
    pub(super) path: &'a str,
    pub(super) folder: &'a str,
    /// The address that relative addresses start from.
    pub(super) address_folder: Option<String>,
}

impl Page<'_> {
    /// The folder that stands for the page on a site that serves `a.md` as `a/`.
    pub(super) fn as_folder(&self) -> &str {
        paths::page_stem(self.path).filter(|_| !paths::is_index(self.path)).unwrap_or(self.folder)
    }
}

impl Site {
    /// Indexes the files. Their order does not matter.
    pub(crate) fn new(files: impl IntoIterator<Item = SiteFile>) -> Self {
        let files: Vec<SiteFile> = files.into_iter().collect();
        let by_path = files.iter().enumerate().map(|(id, file)| (file.path.clone(), id)).collect();
        let mut by_address: HashMap<String, FileId> = HashMap::default();
        let mut folders: HashMap<Text, usize> = HashMap::default();
        for (id, file) in files.iter().enumerate() {
            paths::ancestors(&file.path).for_each(|folder| *folders.entry(folder.into()).or_default() += 1);
            if let Some(url) = &file.url {
                let holder = by_address.entry(address(url)).or_insert(id);
                if file.path < files[*holder].path {
                    *holder = id;
                }
            }
        }
        let is_vault = folders.contains_key(".obsidian");
        Self {
            files,
            is_vault,
            passed_by: HashSet::default(),
            by_path,
            by_address,
            folders,
            names: OnceLock::new(),
            folded_folders: OnceLock::new(),
        }
    }

    /// Says that the store is an Obsidian vault, where a Markdown link too may name a file as a wikilink does.
    /// A site that lists a file in `.obsidian` knows that already.
    #[must_use]
    pub(crate) fn in_vault(mut self, is_vault: bool) -> Self {
        self.is_vault |= is_vault;
        self
    }

    /// Names paths that are there but not listed, such as symbolic links. A relative link to or into one is taken to work.
    #[must_use]
    pub(crate) fn with_unlisted(self, paths: impl IntoIterator<Item = Text>) -> Self {
        Self { passed_by: paths.into_iter().collect(), ..self }
    }

    /// The links of a page that lead to nothing: those in its data, then those in its body.
    pub(crate) fn broken_links(&self, page: &str, data: &Value, body: &str) -> Vec<BrokenLink> {
        let page = self.page(page);
        let broken_in = |text: &str| {
            let mut links = scan::candidates(text);
            links.retain(|link| self.resolve(&page, link.syntax, &link.path).is_none());
            scan::confirm(text, &mut links);
            links.into_iter().map(|link| (link.written.to_owned(), link.span())).collect::<Vec<_>>()
        };
        let mut broken = Vec::new();
        fields::rewrite(data, &mut |text, origin| {
            let at = LinkPlace::Field(origin);
            broken
                .extend(broken_in(text).into_iter().map(|(destination, _)| BrokenLink { destination, at: at.clone() }));
            None
        });
        let in_body = broken_in(body).into_iter();
        broken.extend(in_body.map(|(destination, span)| BrokenLink { destination, at: LinkPlace::Body(span) }));
        broken
    }

    pub(super) fn page<'a>(&self, path: &'a str) -> Page<'a> {
        let url = self.file(path).and_then(|id| self.files[id].url.as_deref());
        let address_folder = url.map(|url| address(url.trim_end_matches(|c| c != '/')));
        Page { path, folder: file_path::parent(path), address_folder }
    }

    pub(super) fn path(&self, id: FileId) -> &Text {
        &self.files[id].path
    }

    pub(super) fn file(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    pub(super) fn file_in_any_case(&self, path: &str) -> Option<FileId> {
        self.names().ending_in(&fold(path))?.whole().first().copied()
    }

    /// The file at an address, given as a decoded path with no `/` at either end.
    pub(super) fn file_at(&self, address: &str) -> Option<FileId> {
        self.by_address.get(without_index(address)).copied()
    }

    pub(super) fn has_addresses(&self) -> bool {
        !self.by_address.is_empty()
    }

    pub(super) fn folder(&self, path: &str) -> Option<&Text> {
        self.folders.get_key_value(path).map(|(folder, _)| folder)
    }

    pub(super) fn folder_in_any_case(&self, path: &str) -> Option<&Text> {
        let folded = self.folded_folders.get_or_init(|| {
            let mut folders: Vec<&Text> = self.folders.keys().collect();
            folders.sort_unstable();
            folders.into_iter().map(|folder| (fold(folder).into_owned(), folder.clone())).collect()
        });
        folded.get(fold(path).as_ref())
    }

    pub(super) fn files_within(&self, folder: &str) -> usize {
        self.folders.get(folder).copied().unwrap_or_default()
    }

    /// The page that stands for a folder.
    pub(super) fn index_of(&self, folder: &str) -> Option<FileId> {
        INDEX_NAMES.iter().chain(&["readme.md", "Readme.md"]).find_map(|name| self.file(&paths::join(folder, name)))
    }

    pub(super) fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(&self.files))
    }
}

/// A URL's decoded path, with no `/` at either end.
pub(super) fn address(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, host_and_path)) => host_and_path.trim_start_matches(|c| c != '/'),
        None => url,
    };
    without_index(&paths::join("", &percent_decode_str(path).decode_utf8_lossy())).to_owned()
}

fn without_index(address: &str) -> &str {
    if file_path::base_name(address) == "index.html" { file_path::parent(address) } else { address }
}

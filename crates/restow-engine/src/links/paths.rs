//! Paths as links write them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

use crate::file_path::{self, base_name, parent};

/// The extensions that a link to a page may leave out.
pub(super) const PAGE_EXTENSIONS: [&str; 3] = [".md", ".markdown", ".mdx"];

/// The files that stand for their folder, in order of precedence.
pub(super) const INDEX_NAMES: [&str; 6] =
    ["index.md", "_index.md", "index.mdx", "index.markdown", "index.html", README];
pub(super) const README: &str = "README.md";

/// The folders that hold a path, from the root inwards.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once("").chain(file_path::ancestors(path))
}

/// A path's last segment, its last two, and so on up to the whole.
pub(super) fn tails(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').filter_map(|(at, _)| path.get(at + 1..)).chain([path])
}

/// A page's path without its extension.
pub(super) fn page_stem(path: &str) -> Option<&str> {
    let (stem, extension) = path.split_at_checked(path.rfind('.')?)?;
    PAGE_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension)).then_some(stem)
}

pub(super) fn is_index(path: &str) -> bool {
    INDEX_NAMES.iter().any(|index| index.eq_ignore_ascii_case(base_name(path)))
}

/// Whether a written path can only mean a folder.
pub(super) fn ends_as_folder(path: &str) -> bool {
    matches!(base_name(path), "" | "." | "..")
}

pub(super) fn is_dotted(path: &str) -> bool {
    path.starts_with("./") || path.starts_with("../")
}

/// Whether a destination names another site, as `https://a.example` and `mailto:a` do.
pub(super) fn is_external(destination: &str) -> bool {
    let after_scheme = destination.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
    destination.starts_with("//")
        || destination.starts_with(|c: char| c.is_ascii_alphabetic()) && after_scheme.starts_with(':')
}

/// Where `path` leads from `folder`. The result starts with `..` if that is outside the root.
pub(super) fn join(folder: &str, path: &str) -> String {
    let mut joined = String::with_capacity(folder.len() + path.len() + 1);
    joined.push_str(folder);
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        if segment == ".." && !matches!(base_name(&joined), "" | "..") {
            joined.truncate(parent(&joined).len());
        } else {
            if !joined.is_empty() {
                joined.push('/');
            }
            joined.push_str(segment);
        }
    }
    joined
}

/// The shortest way from one folder to another, with a `/` after every segment.
pub(super) fn way(from: &str, to: &str) -> String {
    let shared = segments(from).zip(segments(to)).take_while(|(from, to)| from == to).count();
    let up = segments(from).skip(shared).map(|_| "..");
    up.chain(segments(to).skip(shared)).flat_map(|segment| [segment, "/"]).collect()
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// One spelling for all that differ only in letter case or Unicode normalization.
pub(super) fn fold(path: &str) -> Cow<'_, str> {
    if !path.is_ascii() {
        let plain = |c| match c {
            'ς' => 'σ',
            '\u{a0}' | '\u{202f}' => ' ',
            c => c,
        };
        path.nfc().flat_map(char::to_lowercase).map(plain).collect()
    } else if path.bytes().any(|byte| byte.is_ascii_uppercase()) {
        path.to_ascii_lowercase().into()
    } else {
        path.into()
    }
}

/// Whether a path leaves the store, or has a hidden step.
pub(super) fn is_unseen(path: &str) -> bool {
    path.split('/').any(|step| step.starts_with('.') && !step.starts_with("..."))
}

/// Whether a folder is one that site generators serve at the root of the site that is built from `site`.
pub(super) fn is_served_as_root(folder: &str, site: &str) -> bool {
    parent(folder) == site && matches!(base_name(folder), "content" | "static" | "public")
}

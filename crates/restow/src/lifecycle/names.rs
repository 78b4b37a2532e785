//! Store-relative paths, and which of them a run may touch.

use unicode_normalization::UnicodeNormalization;

use super::error::{Error, Result};

/// The file that holds a store's version. A commit exchanges it last.
pub(crate) const MARKER: &str = ".restow-version";
/// The map from old to new ids: the one path inside `.restow` that a transaction may stage.
pub(crate) const IDS: &str = ".restow/ids.jsonl";

pub(super) const OWN_FOLDER: &str = ".restow";
/// Starts the name of the folder beside a store in which `swap: root` builds the new tree.
pub(super) const SIBLING_PREFIX: &str = ".restow-staging-";

const LONGEST_NAME: usize = 255;

pub(super) fn is_own(name: &str) -> bool {
    name.eq_ignore_ascii_case(OWN_FOLDER) || name.starts_with(SIBLING_PREFIX)
}

/// Refuses a path that does not name something inside the store.
pub(super) fn check_inside(path: &str) -> Result<()> {
    check_names(path, |name| match name {
        "" if path.starts_with('/') => Some("it is absolute, and paths start at the store's root"),
        ".." => Some("`..` could lead out of the store"),
        "" | "." => Some("it has an empty or `.` part"),
        _ if name.contains('\0') => Some("it contains a zero byte"),
        _ if cfg!(windows) && (name.contains(['\\', ':']) || name.ends_with(['.', ' '])) => {
            Some("Windows would read it as another path")
        }
        _ => None,
    })
}

/// Refuses a path that a run may not create, change or remove.
pub(super) fn check_writable(path: &str) -> Result<()> {
    check_inside(path)?;
    check_names(path, |name| match name {
        _ if is_own(name) && path != IDS => Some("restow keeps its own files there"),
        _ if name.eq_ignore_ascii_case(".git") => Some("git keeps its own files there"),
        _ => None,
    })
}

/// Also refuses a name that common file systems cannot hold.
pub(super) fn check_new(path: &str) -> Result<()> {
    check_writable(path)?;
    check_names(path, |name| (name.len() > LONGEST_NAME).then_some("a name in it is longer than 255 bytes"))
}

fn check_names(path: &str, objection: impl Fn(&str) -> Option<&'static str>) -> Result<()> {
    path.split('/').find_map(objection).map_or(Ok(()), |reason| Err(Error::ForbiddenPath { path: path.into(), reason }))
}

/// Equal for names that a file system which ignores case and Unicode normalization takes for one.
pub(super) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    name.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect()
}

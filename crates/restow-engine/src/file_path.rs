//! The paths of files in a store, as text: `/`-separated, and empty for the root.

/// The folder that holds a path.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A path's last name.
pub fn base_name(path: &str) -> &str {
    split_folder(path).1
}

/// The path of a name in a folder.
pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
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

/// Each folder that holds a path, outermost first, without the root.
pub fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

/// Whether a path is another, or in that folder. The root is the empty path.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

//! Rules out, cheaply, that a link is captured by a file that is new at its path.

use foldhash::HashSet;
use restow_document::Text;

use super::paths::{self, fold};
use crate::file_path;

/// How the new paths and their folders end: the last segment and the last two, folded and without extensions.
pub(super) struct Arrivals(HashSet<Text>);

impl Arrivals {
    pub(super) fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut ends = HashSet::default();
        for path in paths.map(fold) {
            let places = paths::ancestors(&path).chain([&*path]);
            ends.extend(places.flat_map(|place| paths::tails(without_extensions(place)).take(2)).map(Text::from));
        }
        Self(ends)
    }

    /// False if a written path, wherever it starts from, names none of the new files and none of their folders.
    pub(super) fn may_capture(&self, path: &str) -> bool {
        let path = fold(path);
        let ends = paths::tails(without_extensions(&path)).take(2);
        ends.take_while(|end| !end.is_empty() && !end.starts_with(['.', '/'])).all(|end| self.0.contains(end))
    }
}

fn without_extensions(path: &str) -> &str {
    let name = file_path::base_name(path);
    name.find('.').and_then(|dot| path.get(..path.len() - name.len() + dot)).unwrap_or(path)
}

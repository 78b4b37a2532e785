//! Moves in a real book, found through `RESTOW_TEST_DATA`.

use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

use super::*;
use crate::file_path;

fn list(root: &Path, folder: &str, files: &mut Vec<String>) {
    for entry in fs::read_dir(root.join(folder)).unwrap().map(Result::unwrap) {
        let path = paths::join(folder, entry.file_name().to_str().unwrap());
        if entry.path().is_dir() { list(root, &path, files) } else { files.push(path) }
    }
}

/// Where each Markdown link leads, by the parser's own reading of its destination.
pub(super) fn places(page: &str, text: &str) -> Vec<String> {
    let destinations = Parser::new(text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let place = |destination: &str| {
        let path = percent_decode_str(destination.split(['#', '?']).next().unwrap()).decode_utf8_lossy();
        let is_local = !path.is_empty() && !paths::is_external(destination);
        is_local.then(|| paths::join(if path.starts_with('/') { "" } else { file_path::parent(page) }, &path))
    };
    destinations.filter_map(|destination| place(&destination)).collect()
}

#[test]
fn every_link_follows_and_comes_back() {
    let Some(data) = std::env::var_os("RESTOW_TEST_DATA") else { return };
    let root = Path::new(&data).join("linked-book");
    let mut files = Vec::new();
    list(&root, "", &mut files);
    let files: Vec<&str> = files.iter().map(String::as_str).collect();
    for (old, new) in [("src/mir", "src/a (b)/c d"), ("src/img", "src/e/f"), ("src/query.md", "src/queries/déjà vu.md")]
    {
        let moves = [(old, new)];
        let after: Vec<String> = files.iter().map(|path| moved(path, &moves)).collect();
        let there = relinker(&files, &moves);
        let back = relinker(&after.iter().map(String::as_str).collect::<Vec<_>>(), &[(new, old)]);
        let mut changed = 0;
        for (page, new_page) in files.iter().zip(&after).filter(|(page, _)| page.ends_with(".md")) {
            let text = fs::read_to_string(root.join(page)).unwrap();
            let new_text = relink(&there, page, new_page, &text);
            let (before, now) = (places(page, &text), places(new_page, &new_text));
            assert_eq!(before.len(), now.len(), "{page}");
            for (before, now) in before.iter().zip(now).filter(|(place, _)| files.contains(&place.as_str())) {
                assert_eq!(now, moved(before, &moves), "{page}");
            }
            assert_eq!(places(page, &relink(&back, new_page, page, &new_text)), before, "{page}");
            changed += usize::from(new_text != text);
        }
        assert!(changed >= 5, "{old}: {changed}");
    }
}

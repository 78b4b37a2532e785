//! Seeded properties.

use std::collections::BTreeSet;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::book::places;
use super::*;
use crate::file_path;

const FOLDERS: &[&str] = &["a", "b", "A", "c d", "(é", "n"];
const NAMES: &[&str] = &[
    "n.md",
    "N.md",
    "index.md",
    "README.md",
    "m (1).md",
    "50% & 'x'.md",
    "e\u{301}.md",
    "v1.2.md",
    "n.png",
    "n.png.md",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "[", "]", "[[", "]]", "](", "]:", "(", ")", "<", ">", "!", "\\", "`", "```", "\n", "\n\n", "\r", " ", "    ", "\t", "|",
    "|-|", "#", "?", "&", "&amp;", "%", "\"", "'", "/", "../", "é", "\u{feff}", "old", "old.md", "[[old]]", "[a](old.md)",
    "[a]: old.md", "<a href=", "<!--", "-->", "{{", "}}", "{%", "%}", "#include ", "< ref ", "- ", "[^1]", "!!! a",
];

fn path() -> impl Strategy<Value = String> {
    (prop::collection::vec(select(FOLDERS), 0..3), select(NAMES))
        .prop_map(|(folders, name)| [folders, vec![name]].concat().join("/"))
}

/// Links to a file in every form. Some of them are broken, ambiguous, or lead to another file.
fn links_to(page: &str, file: &str) -> String {
    let relative = paths::way(file_path::parent(page), file_path::parent(file)) + file_path::base_name(file);
    let url = utf8_percent_encode(&relative, NON_ALPHANUMERIC).to_string().replace("%2F", "/").replace("%2E", ".");
    let stem = url.trim_end_matches(".md");
    let wikilinks = paths::tails(file.trim_end_matches(".md")).map(|tail| format!("[[{tail}#a|b]] "));
    format!("[a]({url}#b) <img src='{url}'> [a]({stem}) [[./{relative}]] {}\n\n", wikilinks.collect::<String>())
}

fn edges(site: &Site, page: &str, text: &str) -> Vec<Option<String>> {
    let mut links = scan::candidates(text);
    scan::confirm(text, &mut links);
    let target = |link: &scan::Link<'_>| match site.resolve(&site.page(page), link.syntax, &link.path)?.target {
        resolve::Target::File(id) => Some(site.path(id).to_string()),
        _ => None,
    };
    links.iter().map(target).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_edges_after_any_moves_are_the_edges_before_mapped(
        files in prop::collection::btree_map(path(), prop::option::of(path()), 1..8),
    ) {
        let moves: Vec<_> = files.iter().map(|(old, new)| (old.as_str(), new.as_ref().unwrap_or(old).as_str())).collect();
        let (old, new): (Vec<&str>, BTreeSet<&str>) = moves.iter().copied().unzip();
        prop_assume!(old.len() == new.len());
        let (before, after, relinker) = (site(old.clone()), site(new), relinker(&old, &moves));
        for (page, new_page) in &moves {
            let text: String = old.iter().map(|file| links_to(page, file)).collect();
            let new_text = relink(&relinker, page, new_page, &text);
            let (was, is) = (edges(&before, page, &text), edges(&after, new_page, &new_text));
            prop_assert_eq!(was.len(), is.len(), "{}", new_text);
            for (was, is) in was.iter().zip(is).filter(|(was, _)| was.is_some()) {
                prop_assert_eq!(was.as_ref().map(|file| moved(file, &moves)), is, "{}{}", text, new_text);
            }
            let whole_paths: Vec<_> = places(new_page, &new_text).into_iter().step_by(2).collect();
            prop_assert_eq!(whole_paths, moves.iter().map(|(_, new)| *new).collect::<Vec<_>>());
            prop_assert_eq!(relink(&super::relinker(&old, &[]), page, page, &text), text);
        }
    }

    #[test]
    fn in_any_text_only_the_name_changes(
        texts in prop::collection::vec(prop::collection::vec(select(PIECES), 0..20), 20),
    ) {
        let relinker = relinker(&["page.md", "old.md"], &[("old.md", "new.md")]);
        for text in texts.iter().map(|pieces| pieces.concat()) {
            let new_text = relink(&relinker, "page.md", "page.md", &text);
            let is_plain = !text.contains(['/', '|', '^', '!', '\u{feff}']);
            prop_assert!(!new_text.starts_with("link-"), "{:?}", text);
            if is_plain {
                prop_assert_eq!(new_text.replace("new", "old"), text.as_str());
                prop_assert!(!places("page.md", &new_text).contains(&"old.md".to_owned()), "{:?}", text);
            }
        }
    }
}

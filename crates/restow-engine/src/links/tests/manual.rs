//! The examples in the manual.

use super::*;

#[test]
fn the_table_of_kinds_is_true() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/links.md")).unwrap();
    let relinker = relinker(&["index.md", "notes/old.md"], &[("notes/old.md", "done/new plan.md")]);
    let rows: Vec<_> = manual.lines().skip_while(|line| !line.starts_with("| Kind")).skip(2).collect();
    assert!(!rows.is_empty());
    for row in rows.iter().take_while(|row| row.starts_with('|')) {
        let cells: Vec<_> = row.split('`').collect();
        assert_eq!(relink(&relinker, "index.md", "index.md", cells[1]), cells[3]);
    }
}

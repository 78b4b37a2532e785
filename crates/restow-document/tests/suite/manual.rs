//! The examples in the manual.

use restow_document::{Format, Syntax};

use crate::script::{edit, of_arguments};

#[test]
fn each_diff_is_what_its_command_does() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/formats.md")).unwrap();
    let examples: Vec<_> = manual.split("```diff\n$ restow edit ").skip(1).collect();
    for example in &examples {
        let (command, diff) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let side = |other| {
            diff.split_inclusive('\n')
                .filter(|line| !line.starts_with(other))
                .map(|line| &line[1..])
                .collect::<String>()
        };
        let words: Vec<_> = command.split(' ').collect();
        let syntax = Syntax::new(Format::of_path(words[0]).unwrap());
        assert_eq!(edit(&syntax, &side('+'), &of_arguments(&words[1..])).unwrap(), side('-'));
    }
    assert!(!examples.is_empty());
}

//! Any edit of any valid record, in its own format or another, is written or is refused for a named cause.
//!
//! An input is a byte for the syntax, one for the target's, two that seed the edit, and a file.

#![no_main]

use restow_document::{Edit, Format};
use restow_fuzz::mutate::mutate;
use restow_fuzz::{is_excusable, records, syntax};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[source, target, high, low], bytes)) = input.split_first_chunk() else { return };
    let mut rng = fastrand::Rng::with_seed(u16::from_be_bytes([high, low]).into());
    // Aliases can make a short input a large tree, which only slows the search.
    for document in records(bytes, &syntax(source)).iter().filter(|document| document.text().matches('*').count() < 12)
    {
        let mut root = document.root().clone();
        (0..rng.usize(1..4)).for_each(|_| mutate(&mut rng, &mut root));
        let syntax = &syntax(if low % 4 == 0 { target } else { source });
        let body = (syntax.format != Format::Markdown).then_some("");
        if let Err(error) = document.rewrite(&Edit { root: &root, body, syntax, through_aliases: rng.bool() }) {
            let formats = (document.syntax().format, syntax.format);
            assert!(is_excusable(&error, document), "{:?} to {} {formats:?}: {error}", document.text(), root.to_json());
        }
    }
});

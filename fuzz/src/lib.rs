//! What the fuzz targets share.

use restow_document::{Document, Error, Format, FrontMatter, Syntax, YamlVersion, decode, split};

#[allow(dead_code)]
#[path = "../../crates/restow-document/tests/suite/mutate.rs"]
pub mod mutate;

/// The syntax that a byte stands for.
pub fn syntax(byte: u8) -> Syntax {
    use Format::{Json, JsonLines, Jsonc, Markdown, Toml, Yaml};
    let byte = usize::from(byte);
    Syntax {
        yaml: if byte >= 224 { YamlVersion::V1_1 } else { YamlVersion::V1_2 },
        front_matter: [None, Some(FrontMatter::Yaml), Some(FrontMatter::Toml), Some(FrontMatter::Json)][byte / 8 % 4],
        ..Syntax::new([Yaml, Toml, Jsonc, Markdown, Json, JsonLines, Yaml, Toml][byte % 8])
    }
}

/// A rewrite checks its own output, and refuses one that differs as unfaithful. That is safe, but only YAML has layouts
/// strange enough to excuse it. With `RESTOW_FUZZ_STRICT` set, those are reported too.
pub fn is_excusable(error: &Error, document: &Document) -> bool {
    let is_yaml = document.syntax().format == Format::Yaml || document.front_matter() == Some(FrontMatter::Yaml);
    error.code() != "unfaithful-edit" || is_yaml && std::env::var_os("RESTOW_FUZZ_STRICT").is_none()
}

/// The valid records of a file. Its pieces must tile it, and each error must point into its piece.
pub fn records(bytes: &[u8], syntax: &Syntax) -> Vec<Document> {
    let Ok(text) = decode(bytes) else { return Vec::new() };
    let pieces: Vec<_> = split(&text, syntax.format).collect();
    assert_eq!(pieces.iter().map(|piece| &text[piece.range.clone()]).collect::<String>(), text);
    let texts = pieces.into_iter().filter(|piece| piece.is_record).map(|piece| &text[piece.range]);
    let parse = |text: &str| {
        let parsed = Document::parse(text.into(), syntax);
        parsed
            .inspect_err(|error| {
                assert!(error.span().and_then(|span| text.get(span)).is_some(), "{error:?} in {text:?}")
            })
            .ok()
    };
    texts.filter_map(parse).collect()
}

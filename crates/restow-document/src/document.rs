//! One record: its text, its tree, and where the one is in the other.

use std::ops::Range;
use std::sync::OnceLock;

use crate::error::Problem;
use crate::explain::{explain, has_whole_conflict};
use crate::layout::Layout;
use crate::lines::{Lines, bom_length};
use crate::markdown::{self, Block, Found};
use crate::splice::Studies;
use crate::{Error, Format, FrontMatter, Origin, Syntax, Value, json, toml, yaml};

/// Turns a file's bytes into text.
///
/// # Errors
/// If they are not UTF-8. Another encoding is named, never guessed at.
pub fn decode(bytes: &[u8]) -> Result<&str, Error> {
    let refuse = |offset, likely| Problem::NotUtf8 { offset, likely }.at(offset..offset + 1);
    // ASCII in UTF-16 is valid UTF-8, with a zero beside each letter.
    if let [0, _, 0, _, ..] | [_, 0, _, 0, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes {
        return Err(refuse(0, "UTF-16"));
    }
    str::from_utf8(bytes).map_err(|error| refuse(error.valid_up_to(), "Latin-1 or Windows-1252"))
}

/// A parsed record.
#[derive(Clone, Debug)]
pub struct Document {
    text: String,
    syntax: Syntax,
    root: Value,
    pub(crate) layout: Layout,
    /// The part of the text that holds the tree.
    pub(crate) data: Range<usize>,
    pub(crate) block: Option<Block>,
    /// The line end that new lines get.
    pub(crate) newline: &'static str,
    /// What only some edits need to know, found once however many records are made from this one.
    pub(crate) studies: OnceLock<Box<Studies>>,
}

impl Document {
    /// Reads one record: a whole file, or a piece that [`split`](crate::split) gave.
    ///
    /// # Errors
    /// If the text is not valid in its format, or is past a limit.
    pub fn parse(text: String, syntax: &Syntax) -> Result<Self, Error> {
        let (what, limit) = syntax.format.size_limit();
        if text.without_break().len() > limit {
            return Err(Problem::TooLarge { what, limit }.at(0..0));
        }
        let start = bom_length(&text);
        let read_block = |block: &Block| read(&text, block.data.clone(), block.kind.into(), syntax);
        let absent = || (Layout::empty(0), start..start, None);
        let ((root, layout), data, block) = match syntax.format {
            Format::Markdown => match markdown::find(&text, syntax.fences.as_ref())? {
                Found::Absent => absent(),
                Found::Unreadable(warning) => {
                    let (root, mut layout) = Layout::empty(0);
                    layout.warnings.push(warning);
                    ((root, layout), start..start, None)
                }
                Found::Block(block) => (read_block(&block)?, block.data.clone(), Some(block)),
                Found::Doubtful(block) => match read_block(&block) {
                    Ok(tree) if tree.0.as_map().is_some() && !is_prose(&tree.0, text.cut(block.data.clone())) => {
                        (tree, block.data.clone(), Some(block))
                    }
                    _ => absent(),
                },
            },
            format => (read(&text, start..text.len(), format, syntax)?, start..text.len(), None),
        };
        let newline =
            match if syntax.format == Format::JsonLines { text.onward(text.without_break().len()) } else { &text }
                .newline()
            {
                "\r" if !matches!(syntax.format, Format::Yaml | Format::Markdown) => "\n",
                newline => newline,
            };
        Ok(Self { text, syntax: syntax.clone(), root, layout, data, block, newline, studies: OnceLock::new() })
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The whole text, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// The syntax that it was read with.
    pub fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    /// The tree. It is an empty mapping where the file or its front matter holds nothing.
    pub fn root(&self) -> &Value {
        &self.root
    }

    /// All the text of a Markdown record after its closing fence line.
    pub fn body(&self) -> Option<&str> {
        (self.syntax.format == Format::Markdown).then(|| self.text.onward(self.body_offset()))
    }

    /// Where the body starts in the text; its end, in a format that has no body.
    pub fn body_offset(&self) -> usize {
        self.block.as_ref().map_or(self.data.end, |block| block.end)
    }

    /// The kind of front matter that a Markdown record has.
    pub fn front_matter(&self) -> Option<FrontMatter> {
        self.block.as_ref().map(|block| block.kind)
    }

    /// The bytes of a value or of an entry's key, if it was read from this document.
    pub fn span(&self, origin: Origin) -> Option<Range<usize>> {
        let node = self.layout.node(self.layout.find(Some(origin))?);
        let span = if origin.is_key() { node.key } else { node.value };
        Some(self.data.start + span.start()..self.data.start + span.end())
    }

    /// The format of the part that holds the tree. It is Markdown only where there is no front matter.
    pub(crate) fn language(&self) -> Format {
        self.front_matter().map_or(self.syntax.format, Format::from)
    }

    /// What is doubtful but readable: duplicate keys, a fence that is never closed, and front matter that is a script.
    pub fn warnings(&self) -> &[Error] {
        &self.layout.warnings
    }
}

/// Whether a block with no keys has text all the same: headings between two rules read as comments.
fn is_prose(root: &Value, data: &str) -> bool {
    !root.has_children() && !data.is_empty()
}

fn read(text: &str, data: Range<usize>, format: Format, syntax: &Syntax) -> Result<(Value, Layout), Error> {
    let offset = data.start;
    let text = text.cut(data);
    let tree = match format {
        // Within brackets or quotes, the markers would read as text.
        Format::Yaml | Format::Markdown if has_whole_conflict(text) => Err(Problem::MergeConflict.into()),
        Format::Yaml | Format::Markdown => yaml::read(text, syntax.yaml),
        Format::Json | Format::Jsonc | Format::JsonLines => json::read(text, format),
        Format::Toml => toml::read(text),
    };
    let (root, mut layout) = tree.map_err(|error| explain(error, text, format).shifted(offset))?;
    layout.hidden.sort_by_key(|hidden| (hidden.parent, hidden.node));
    layout.warnings.iter_mut().for_each(|warning| *warning = warning.clone().shifted(offset));
    Ok((root, layout))
}

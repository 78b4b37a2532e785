//! What can be wrong with a document or an edit, where, and what to do.

use std::ops::Range;

use crate::{Format, MAX_DEPTH, Text};

/// Why a text cannot be read or an edit cannot be written. Also a warning about a text that could be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.problem)]
pub struct Error(Box<Located>);

#[derive(Clone, Debug, PartialEq)]
struct Located {
    problem: Problem,
    span: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("the text is not UTF-8: byte {offset} is not valid, so it is probably {likely}")]
    NotUtf8 { offset: usize, likely: &'static str },
    #[error("the {what} is larger than the limit of {} MiB", .limit >> 20)]
    TooLarge { what: &'static str, limit: usize },
    #[error("nesting is deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("aliases expand to more than the limit of {} MiB", .limit >> 20)]
    AliasExpansion { limit: usize },
    #[error("invalid {}: {reason}", .format.name())]
    Invalid { format: Format, reason: String },
    #[error("the file has merge conflict markers")]
    MergeConflict,
    /// A mistake that is common enough to have advice of its own.
    #[error("invalid {}: {reason}", .format.name())]
    Slip { format: Format, reason: &'static str, hint: &'static str },
    #[error("JSON does not allow {0}")]
    NeedsJsonc(&'static str),
    #[error("the text holds more than one YAML document")]
    SeveralDocuments,
    #[error("the key `{0}` appears more than once")]
    DuplicateKey(Text),
    #[error("the front matter's opening fence is never closed by a `{0}` line")]
    UnclosedFence(String),
    #[error("the front matter is a script, which cannot be read or edited")]
    ScriptFrontMatter,
    #[error("this edit would also change the values that come through the alias `*{0}`")]
    ThroughAlias(Text),
    #[error("this edit would leave the alias `*{0}` without its anchor before it")]
    StrandedAlias(Text),
    #[error("the key `{0}` cannot be taken away here, because it is inherited through `<<`")]
    InheritedKey(Text),
    #[error("{} cannot hold {what}", .format.name())]
    CannotHold { format: Format, what: String },
    #[error("the edit cannot be written without changing other values: {0}")]
    Unfaithful(String),
}

impl Problem {
    pub(crate) fn invalid(format: Format, reason: impl Into<String>) -> Self {
        Self::Invalid { format, reason: reason.into() }
    }

    pub(crate) fn at(self, span: impl Into<Range<usize>>) -> Error {
        Error(Box::new(Located { problem: self, span: Some(span.into()) }))
    }

    /// An error at the character that starts at `offset`.
    pub(crate) fn at_char(self, text: &str, offset: usize) -> Error {
        let start = text.floor_char_boundary(offset);
        self.at(start..text.ceil_char_boundary(start + 1))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(Box::new(Located { problem, span: None }))
    }
}

impl Error {
    /// A stable name for the kind of problem.
    pub fn code(&self) -> &'static str {
        match self.0.problem {
            Problem::NotUtf8 { .. } => "not-utf8",
            Problem::TooLarge { .. } => "size-limit",
            Problem::TooDeep => "depth-limit",
            Problem::AliasExpansion { .. } => "alias-limit",
            Problem::Invalid { format, .. } | Problem::Slip { format, .. } => match format {
                Format::Yaml | Format::Markdown => "invalid-yaml",
                Format::Toml => "invalid-toml",
                Format::Json | Format::Jsonc | Format::JsonLines => "invalid-json",
            },
            Problem::SeveralDocuments => "invalid-yaml",
            Problem::NeedsJsonc(_) => "invalid-json",
            Problem::MergeConflict => "merge-conflict",
            Problem::DuplicateKey(_) => "duplicate-key",
            Problem::UnclosedFence(_) => "unclosed-fence",
            Problem::ScriptFrontMatter => "script-front-matter",
            Problem::ThroughAlias(_) => "through-alias",
            Problem::StrandedAlias(_) => "stranded-alias",
            Problem::InheritedKey(_) => "inherited-key",
            Problem::CannotHold { .. } => "cannot-hold",
            Problem::Unfaithful(_) => "unfaithful-edit",
        }
    }

    /// The bytes at fault, in the text that was given.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self.0.problem {
            Problem::NotUtf8 { .. } => "save the file as UTF-8, or convert it with `iconv`",
            Problem::TooLarge { .. } => "split it into smaller records",
            Problem::MergeConflict => "resolve the conflict first",
            Problem::Slip { hint, .. } => hint,
            Problem::NeedsJsonc(_) => {
                "to allow and keep them, name the file `.jsonc` or give its collection `format: jsonc`"
            }
            Problem::SeveralDocuments => "keep one document, without a second `---`",
            Problem::DuplicateKey(_) => "remove or rename all but one of them by hand",
            Problem::UnclosedFence(_) => "close the front matter, or write a rule at the start of a file as `***`",
            Problem::ScriptFrontMatter => "write it as YAML, TOML or JSON, or leave this file out",
            Problem::ThroughAlias(_) => "give the operation `through-aliases: true` to change them all",
            Problem::StrandedAlias(_) => {
                "remove the alias too, or give the operation `through-aliases: true` to write the value in its place"
            }
            Problem::InheritedKey(_) => "change it in the mapping that it comes from, with `through-aliases: true`",
            Problem::CannotHold { .. } => "remove or change that first, or choose another format",
            Problem::Unfaithful(_) => "make this change by hand, or simplify the layout around it",
            Problem::TooDeep | Problem::AliasExpansion { .. } | Problem::Invalid { .. } => return None,
        };
        Some(hint.to_owned())
    }

    pub(crate) fn problem(&self) -> &Problem {
        &self.0.problem
    }

    /// The same error, at `span` if it has no place yet.
    pub(crate) fn or_at(mut self, span: impl Into<Range<usize>>) -> Self {
        self.0.span.get_or_insert(span.into());
        self
    }

    /// The same error, naming the key whose value a format cannot hold.
    pub(crate) fn within_key(mut self, key: &str) -> Self {
        if let Problem::CannotHold { what, .. } = &mut self.0.problem {
            *what = format!("{what} (at `{key}`)");
        }
        self
    }

    /// The same error in a text that has `offset` more bytes before it.
    pub(crate) fn shifted(mut self, offset: usize) -> Self {
        self.0.span = self.0.span.map(|span| span.start + offset..span.end + offset);
        self
    }
}

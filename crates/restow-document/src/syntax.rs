//! The formats, and the choices that a schema can make about them.

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Text that may start with front matter.
    Markdown,
    /// A YAML stream.
    Yaml,
    /// Strict JSON.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    /// One JSON value a line.
    JsonLines,
    /// TOML 1.1.
    Toml,
}

impl Format {
    /// The extensions that tell a format.
    pub const EXTENSIONS: [(&str, Format); 10] = [
        ("md", Format::Markdown),
        ("markdown", Format::Markdown),
        ("mdx", Format::Markdown),
        ("yaml", Format::Yaml),
        ("yml", Format::Yaml),
        ("json", Format::Json),
        ("jsonc", Format::Jsonc),
        ("jsonl", Format::JsonLines),
        ("ndjson", Format::JsonLines),
        ("toml", Format::Toml),
    ];

    /// The format that a path's extension stands for, in any letter case.
    pub fn of_path(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        Self::EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|&(_, format)| format)
    }

    /// What a record is called, and how many bytes it may have.
    pub(crate) fn size_limit(self) -> (&'static str, usize) {
        match self {
            Self::JsonLines => ("line", crate::MAX_LINE_BYTES),
            _ => ("document", crate::MAX_DOCUMENT_BYTES),
        }
    }

    /// The format's name, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Markdown => "Markdown",
            Self::Yaml => "YAML",
            Self::Json | Self::Jsonc => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Toml => "TOML",
        }
    }
}

/// The language of a Markdown file's front matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrontMatter {
    /// Between `---` lines.
    Yaml,
    /// Between `+++` lines.
    Toml,
    /// An object at the start of the file.
    Json,
}

impl From<FrontMatter> for Format {
    fn from(kind: FrontMatter) -> Self {
        match kind {
            FrontMatter::Yaml => Self::Yaml,
            FrontMatter::Toml => Self::Toml,
            FrontMatter::Json => Self::Json,
        }
    }
}

/// Lines other than the usual ones that enclose front matter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fences {
    /// The language between them.
    pub format: FrontMatter,
    /// The line before.
    pub open: String,
    /// The line after.
    pub close: String,
}

/// The rules by which YAML's unquoted scalars are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum YamlVersion {
    /// The core schema, and dates.
    #[default]
    V1_2,
    /// `yes` and `off` are booleans, `010` is octal, and `1_000` and `1:30` are numbers.
    V1_1,
    /// 1.1 as PyYAML reads and writes it: `y`, `n` and `-.5` are strings.
    PyYaml,
}

/// All that is needed to read or write a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    /// The kind of file.
    pub format: Format,
    /// How YAML is read.
    pub yaml: YamlVersion,
    /// The kind of front matter to write. Reading finds whichever is there.
    pub front_matter: Option<FrontMatter>,
    /// The fences to write, which reading finds as well as the usual ones.
    pub fences: Option<Fences>,
}

impl Syntax {
    /// A format with no further choices.
    pub fn new(format: Format) -> Self {
        Self { format, yaml: YamlVersion::default(), front_matter: None, fences: None }
    }
}

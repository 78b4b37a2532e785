//! A set of files and what holds for each of their records.

use std::sync::LazyLock;

use foldhash::HashSet;
use restow_document::{Format, Syntax, Text, Value};

use super::{Derived, Merge, Recipe, Reference, Target};
use crate::diff::ChangeKind;
use crate::expr::Expr;
use crate::globs::Globs;
use crate::path::{Path, Segment};
use crate::shape::Shape;
use crate::{Bump, Diagnostic};

pub(super) const FORMATS: [Format; 6] =
    [Format::Markdown, Format::Yaml, Format::Json, Format::Jsonc, Format::JsonLines, Format::Toml];

static PLAIN: LazyLock<[Syntax; 6]> = LazyLock::new(|| FORMATS.map(Syntax::new));

/// A compiled collection. Its fields are the keys of the same name in a schema file.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "documented once, on the file's keys")]
pub struct Collection {
    pub name: Text,
    pub files: Globs,
    pub stores: Option<Vec<Text>>,
    pub format: Option<Format>,
    /// How a file of each format is read and written.
    pub syntaxes: Vec<Syntax>,
    pub escape: Option<Text>,
    pub key: Option<Vec<Text>>,
    pub scope: Option<Expr>,
    pub stamp: Option<Vec<Text>>,
    /// The JSON Schema as written, and compiled.
    pub shape: Option<(Value, Shape)>,
    pub references: Vec<Reference>,
    pub rules: Vec<Rule>,
    pub bumps: Vec<BumpRule>,
    pub links: bool,
    pub url: Option<Expr>,
    pub derived: Vec<Derived>,
    pub filename: Option<Expr>,
    pub merge: Option<Merge>,
    pub retired: Option<Retired>,
    pub detect: Option<Expr>,
}

/// An assertion about each record, or about some of its nodes.
#[derive(Clone)]
pub struct Rule {
    /// The nodes that it is about.
    pub at: Path,
    /// What is asked of each.
    pub test: RuleTest,
    /// What to tell the user.
    pub message: String,
}

/// The two ways to state a [`Rule`].
#[derive(Clone)]
pub enum RuleTest {
    /// Must be true.
    Assert(Expr),
    /// Must give an empty list.
    Offenders(Expr),
}

/// What some changes need of the version, instead of the default for their kind.
#[derive(Clone)]
pub struct BumpRule {
    /// The changed nodes.
    pub at: Path,
    /// The kinds of change; all if it is empty.
    pub kinds: Vec<ChangeKind>,
    /// Must be true of the old and the new value.
    pub condition: Option<Expr>,
    /// What they need.
    pub bump: Bump,
}

/// Tokens that only older records have.
#[derive(Clone)]
pub struct Retired {
    /// Mapping keys.
    pub keys: HashSet<Text>,
    /// Whole strings.
    pub values: HashSet<Text>,
    /// Where they mean nothing.
    pub free_text: Vec<Path>,
}

fn syntax_for<'s>(syntaxes: &'s [Syntax], format: Option<Format>, file: &str) -> Result<&'s Syntax, Diagnostic> {
    let format = format.or_else(|| Format::of_path(file));
    syntaxes.iter().find(|syntax| Some(syntax.format) == format).ok_or_else(|| {
        Diagnostic::new("unknown-format", format!("the extension of `{file}` does not tell its format")).with_hint(
            "narrow the glob to Markdown, YAML, JSON, JSON Lines or TOML files, or give the collection a `format`",
        )
    })
}

/// The syntax of a file that is in no collection.
pub(crate) fn plain_syntax(file: &str) -> Result<&'static Syntax, Diagnostic> {
    syntax_for(&*PLAIN, None, file)
}

impl Collection {
    /// A collection that says nothing of its records.
    pub fn unconstrained(name: &str, files: Globs) -> Self {
        Self { name: name.into(), files, syntaxes: PLAIN.to_vec(), links: true, ..Self::default() }
    }

    /// Where its files are and how they are read, and nothing else.
    pub(crate) fn layout(&self) -> Self {
        let (stores, format, syntaxes) = (self.stores.clone(), self.format, self.syntaxes.clone());
        Self { stores, format, syntaxes, ..Self::unconstrained(&self.name, self.files.clone()) }
    }

    /// Whether the collection has files in a store.
    pub fn spans(&self, store: &str) -> bool {
        self.stores.as_ref().is_none_or(|stores| stores.iter().any(|name| name == store))
    }

    /// Whether a file is in the collection.
    pub fn claims(&self, store: &str, file: &str) -> bool {
        self.spans(store) && self.files.matches(file)
    }

    /// How one of its files is read and written.
    pub fn syntax(&self, file: &str) -> Result<&Syntax, Diagnostic> {
        syntax_for(&self.syntaxes, self.format, file)
    }

    /// Whether all of its records are lines of JSON Lines files.
    pub fn holds_only_lines(&self) -> bool {
        let format = |glob: &String| self.format.or_else(|| Format::of_path(glob));
        self.files.included().iter().all(|glob| format(glob) == Some(Format::JsonLines))
    }

    /// Whether its records are lines that only their numbers tell apart.
    pub(crate) fn numbers_lines(&self) -> bool {
        self.key.is_none() && self.holds_only_lines()
    }

    /// Whether any field or the file's name is computed.
    pub fn derives(&self) -> bool {
        !self.derived.is_empty() || self.filename.is_some()
    }

    /// Whether a record can be checked only beside the others.
    pub fn needs_index(&self) -> bool {
        !self.references.is_empty()
            || self.derives()
            || self.merge.is_some()
            || (self.key.is_some() && !self.holds_only_lines())
    }

    /// Whether two of its records could have one key, and must not.
    pub(crate) fn has_unique_keys(&self) -> bool {
        self.key.is_some() || self.filename.is_some()
    }

    /// Whether a rule or a recipe looks at other records.
    pub(crate) fn follows(&self) -> bool {
        let tests = self.rules.iter().map(|rule| match &rule.test {
            RuleTest::Assert(expr) | RuleTest::Offenders(expr) => expr,
        });
        let accepted = self.derived.iter().flat_map(|derived| match &derived.recipe {
            Recipe::Compute { accept, .. } => accept.as_slice(),
            Recipe::Sign(_) => &[],
        });
        self.recipes().chain(tests).chain(accepted).any(Expr::follows)
    }

    /// The canonical path of its records.
    pub fn records(&self) -> Path {
        Path(vec![Segment::Key(self.name.clone()), Segment::Any])
    }

    /// The canonical path of what gives each record its key.
    pub fn key_path(&self) -> Path {
        self.records().join(&self.key.as_ref().map_or_else(|| Path::of(&["$file"]), |field| Path::of(field)).0)
    }

    /// Whether its records' keys are computed.
    pub fn derives_key(&self) -> bool {
        self.derives_names_of(&Target::Keys(self.name.clone()))
    }

    /// Whether the names that its records offer under a target are computed.
    pub(crate) fn derives_names_of(&self, target: &Target) -> bool {
        let derives = |path: &Path| self.derived.iter().any(|derived| path.overlaps(&Path::of(&derived.field)));
        match (target, &self.key) {
            (Target::Keys(_), Some(field)) => derives(&Path::of(field)),
            (Target::Keys(_), None) => self.filename.is_some(),
            (Target::Values(_, path), _) => derives(path) || (self.filename.is_some() && *path == Path::of(&["$file"])),
            (Target::Local(_), _) => false,
        }
    }

    /// The expressions that compute derived fields, signatures and the file's name.
    pub fn recipes(&self) -> impl Iterator<Item = &Expr> {
        let of_fields = self.derived.iter().flat_map(|derived| {
            let (first, second) = match &derived.recipe {
                Recipe::Compute { value, .. } => (value, None),
                Recipe::Sign(signing) => (&signing.signer, Some(&signing.message)),
            };
            [derived.condition.as_ref(), Some(first), second]
        });
        of_fields.flatten().chain(&self.filename)
    }
}

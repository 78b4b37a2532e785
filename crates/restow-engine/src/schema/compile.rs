//! From a schema file to a [`Schema`].

use std::sync::Arc;

use restow_document::{Fences, Format, FrontMatter, Syntax, Text, Value, YamlVersion};

use super::collection::FORMATS;
use super::written::{
    BumpEntry, By, CollectionEntry, DanglingEntry, DeriveEntry, FormatName, FrontMatterEntry, FrontMatterName,
    ReferenceEntry, RuleEntry, SchemaFile, WithoutKeyEntry,
};
use super::{
    BumpRule, Collection, Dangling, Derived, Form, Merge, Recipe, Reference, Retired, Rule, RuleTest, Schema, Signing,
    Target, WithoutKey,
};
use crate::definition::{Definition, Includes, Written, WrittenList};
use crate::diagnostic::{all, suggest};
use crate::expr::{Expr, Functions};
use crate::globs::Globs;
use crate::plan::Position;
use crate::shape::Shape;
use crate::{Checked, Diagnostic};

type Compiled<T> = Result<T, Diagnostic>;

impl Schema {
    /// Compiles a schema file. Its expressions can call `functions` and what the file adds.
    pub fn compile(file: &Definition, functions: &Functions, includes: &dyn Includes) -> Checked<Self> {
        let written: SchemaFile = file.decode(file.root())?;
        let (functions, _) = file.functions(written.functions.as_ref(), functions, includes)?;
        let compiler = Compiler { file, written: &written, functions: &functions, includes };
        let collections =
            all(written.collections.iter().map(|(name, entry)| compiler.collection(name, entry).map(Arc::new)))?;
        Ok(Self { collections, functions, loose: None })
    }
}

struct Compiler<'a> {
    file: &'a Definition,
    written: &'a SchemaFile,
    functions: &'a Functions,
    includes: &'a dyn Includes,
}

impl Compiler<'_> {
    fn expr(&self, written: &Written) -> Compiled<Expr> {
        self.file.expr(written, self.functions)
    }

    fn optional_expr(&self, written: &Option<Written>) -> Compiled<Option<Expr>> {
        written.as_ref().map(|written| self.expr(written)).transpose()
    }

    fn condition(&self, written: &Option<Written>) -> Compiled<Option<Expr>> {
        written.as_ref().map(|written| self.file.condition(written, self.expr(written)?)).transpose()
    }

    fn collection(&self, name: &str, entry: &CollectionEntry) -> Compiled<Collection> {
        let field = |written: &Option<Written>| written.as_ref().map(|path| self.file.field(path)).transpose();
        let texts = |list: &WrittenList| list.texts().map(Text::from).collect();
        let derives = !entry.derive.is_empty() || entry.filename.is_some();
        let mut files = Globs::default();
        for glob in &entry.files.0 {
            files.add(&glob.text).map_err(|problem| self.file.blame(glob.origin, problem))?;
        }
        let merge = entry.merge.as_ref().map(|merge| -> Compiled<_> {
            Ok(Merge { same: self.expr(&merge.same)?, first: self.optional_expr(&merge.first)? })
        });
        for target in entry.references.iter().flat_map(|reference| &reference.to.0).filter(|_| entry.scope.is_none()) {
            let scoped = self
                .target(target)?
                .collection()
                .and_then(|name| self.written.collections.get(name.as_str())?.scope.as_ref());
            if scoped.is_some() {
                let message = format!(
                    "`{}` has a `scope`, so `{name}` needs one too, to say in which its references resolve",
                    target.text
                );
                return Err(self.file.invalid(target.origin, message));
            }
        }
        let free_text = self.file.paths(&entry.free_text)?;
        Ok(Collection {
            name: name.into(),
            files,
            stores: entry.stores.as_ref().map(|stores| stores.texts().map(Text::from).collect()),
            format: entry.format.map(Format::from),
            syntaxes: self.syntaxes(entry)?,
            escape: entry.escape.as_deref().filter(|text| !text.is_empty()).map(Text::from),
            key: field(&entry.key)?,
            scope: self.optional_expr(&entry.scope)?,
            stamp: field(&entry.stamp)?,
            shape: entry.shape.as_ref().map(|shape| self.shape(shape)).transpose()?,
            references: entry.references.iter().map(|entry| self.reference(entry, derives)).collect::<Compiled<_>>()?,
            rules: entry.rules.iter().map(|rule| self.rule(rule)).collect::<Compiled<_>>()?,
            bumps: entry.bumps.iter().map(|entry| self.bump(entry)).collect::<Compiled<_>>()?,
            links: entry.links.unwrap_or(true),
            url: self.optional_expr(&entry.url)?,
            derived: entry.derive.iter().map(|derived| self.derived(derived)).collect::<Compiled<_>>()?,
            filename: self.optional_expr(&entry.filename)?,
            merge: merge.transpose()?,
            retired: (entry.retired.as_ref()).map(|retired| Retired {
                keys: texts(&retired.keys),
                values: texts(&retired.values),
                free_text,
            }),
            detect: self.condition(&entry.detect)?,
        })
    }

    fn syntaxes(&self, entry: &CollectionEntry) -> Compiled<Vec<Syntax>> {
        let yaml = match &entry.yaml {
            Some(version) if version.text == "1.1" => YamlVersion::V1_1,
            Some(version) if version.text == "pyyaml" => YamlVersion::PyYaml,
            Some(version) if version.text != "1.2" => {
                return Err(self.file.invalid(version.origin, "`yaml` is \"1.2\", \"1.1\" or pyyaml"));
            }
            _ => YamlVersion::V1_2,
        };
        let written = entry.front_matter.as_ref().map(|value| match value.as_map() {
            Some(_) => self.file.decode(value).map(FrontMatterEntry::Fenced),
            None => self.file.decode(value).map(FrontMatterEntry::Kind),
        });
        let (front_matter, fences) = match written.transpose()? {
            None => (None, None),
            Some(FrontMatterEntry::Kind(kind)) => (Some(kind.into()), None),
            Some(FrontMatterEntry::Fenced(fences)) => {
                let format = fences.format.into();
                (Some(format), Some(Fences { format, open: fences.open, close: fences.close }))
            }
        };
        let syntax = |format| match format {
            Format::Markdown => Syntax { format, yaml, front_matter, fences: fences.clone() },
            _ => Syntax { yaml, ..Syntax::new(format) },
        };
        Ok(FORMATS.map(syntax).into())
    }

    fn shape(&self, written: &Value) -> Compiled<(Value, Shape)> {
        let source = match written.as_str() {
            Some(path) => {
                let path = Written { text: path.into(), origin: written.origin() };
                let (name, text) = self.file.include(&path, self.includes)?;
                Definition::parse(&name, &text)?.root().clone()
            }
            None => written.clone(),
        };
        let shape = Shape::compile(&source).map_err(|error| self.file.invalid(written.origin(), error))?;
        Ok((source, shape))
    }

    fn target(&self, written: &Written) -> Compiled<Target> {
        let target = Target::parse(&written.text).map_err(|problem| self.file.blame(written.origin, problem))?;
        match target.collection() {
            Some(name) if !self.written.collections.contains_key(name.as_str()) => {
                let unknown = self.file.invalid(written.origin, format!("the schema has no collection `{name}`"));
                Err(unknown.or_hint(suggest(name, self.written.collections.keys().map(String::as_str))))
            }
            _ => Ok(target),
        }
    }

    fn form(&self, entry: &ReferenceEntry) -> Compiled<Form> {
        match (&entry.template, &entry.pattern) {
            (None, None) => Ok(Form::Template(Text::new(), Text::new())),
            (Some(template), None) => match template.text.split_once("{}") {
                Some((prefix, suffix)) if !suffix.contains("{}") => Ok(Form::Template(prefix.into(), suffix.into())),
                _ => Err(self.file.invalid(template.origin, "a template has exactly one `{}`, where the name stands")),
            },
            (None, Some(pattern)) => regex::Regex::new(&pattern.text)
                .map(Form::Pattern)
                .map_err(|error| self.file.invalid(pattern.origin, error)),
            (Some(_), Some(pattern)) => {
                Err(self.file.invalid(pattern.origin, "give `template` or `pattern`, not both"))
            }
        }
    }

    fn reference(&self, entry: &ReferenceEntry, derives: bool) -> Compiled<Reference> {
        Ok(Reference {
            at: self.file.path(&entry.at)?,
            condition: self.condition(&entry.condition)?,
            targets: entry.to.0.iter().map(|target| self.target(target)).collect::<Compiled<_>>()?,
            form: self.form(entry)?,
            by_key: entry.by == By::Key,
            dangling: match entry.dangling.as_ref().map(|value| self.file.decode(value)).transpose()? {
                None | Some(DanglingEntry::Refuse) => Dangling::Refuse,
                Some(DanglingEntry::Keep) => Dangling::Keep,
                Some(DanglingEntry::RemovedBy(path)) => Dangling::RemovedBy(self.target(&path)?),
            },
            hashed: derives && entry.hashed.unwrap_or(true),
        })
    }

    fn rule(&self, entry: &RuleEntry) -> Compiled<Rule> {
        let test = match (&entry.assert, &entry.offenders) {
            (Some(assert), None) => RuleTest::Assert(self.file.condition(assert, self.expr(assert)?)?),
            (None, Some(offenders)) => RuleTest::Offenders(self.expr(offenders)?),
            (either, _) => {
                let message = format!("the rule \"{}\" needs one of `assert` and `offenders`", entry.message);
                return Err(self.file.invalid(either.as_ref().and_then(|written| written.origin), message));
            }
        };
        let at = entry.at.as_ref().map(|path| self.file.path(path)).transpose()?;
        Ok(Rule { at: at.unwrap_or_default(), test, message: entry.message.clone() })
    }

    fn bump(&self, entry: &BumpEntry) -> Compiled<BumpRule> {
        let (at, condition) = (self.file.path(&entry.at)?, self.condition(&entry.condition)?);
        Ok(BumpRule { at, kinds: entry.changes.clone(), condition, bump: entry.bump })
    }

    fn derived(&self, entry: &DeriveEntry) -> Compiled<Derived> {
        let field = self.file.field(&entry.field)?;
        let without_key = entry.without_key.as_ref().map(|value| self.file.decode(value)).transpose()?;
        let recipe = match (&entry.compute, &entry.sign) {
            (Some(value), None) if without_key.is_none() => Recipe::Compute {
                value: self.expr(value)?,
                accept: entry.accept.0.iter().map(|accept| self.expr(accept)).collect::<Compiled<_>>()?,
            },
            (None, Some(sign)) if entry.accept.0.is_empty() => Recipe::Sign(Signing {
                algorithm: sign.algorithm,
                encoding: sign.encoding,
                signer: self.expr(&sign.signer)?,
                message: self.expr(&sign.message)?,
                without_key: match without_key {
                    None => WithoutKey::Remove(vec![field.clone()]),
                    Some(WithoutKeyEntry::Drop) => WithoutKey::Drop,
                    Some(WithoutKeyEntry::Remove(paths)) => {
                        WithoutKey::Remove(paths.0.iter().map(|path| self.file.field(path)).collect::<Compiled<_>>()?)
                    }
                },
            }),
            _ => {
                let message = "a derived field has `compute` and perhaps `accept`, or `sign` and perhaps `without-key`";
                return Err(self.file.invalid(entry.field.origin, message));
            }
        };
        let position = Position::of(self.file, entry.after.as_ref(), entry.before.as_ref())?;
        Ok(Derived { field, condition: self.condition(&entry.condition)?, recipe, position })
    }
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Self {
        match name {
            FormatName::Markdown => Self::Markdown,
            FormatName::Yaml => Self::Yaml,
            FormatName::Json => Self::Json,
            FormatName::Jsonc => Self::Jsonc,
            FormatName::Jsonl => Self::JsonLines,
            FormatName::Toml => Self::Toml,
        }
    }
}

impl From<FrontMatterName> for FrontMatter {
    fn from(name: FrontMatterName) -> Self {
        match name {
            FrontMatterName::Yaml => Self::Yaml,
            FrontMatterName::Toml => Self::Toml,
            FrontMatterName::Json => Self::Json,
        }
    }
}

//! An edited tree back to text: the frame around the data, conversion, and the check of the result.

use crate::error::Problem;
use crate::lines::{Lines, bom_length};
use crate::splice::{Carried, Options, Outcome, Source, end_line, lost_comments};
use crate::stream::YamlLine;
use crate::{Document, Error, Format, FrontMatter, MAX_DEPTH, Syntax, Value, json, markdown, toml, verify, yaml};

/// What a record should become.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    /// The new tree: a clone of the document's root, changed.
    pub root: &'a Value,
    /// The new body of a Markdown record, or `None` to leave it.
    pub body: Option<&'a str>,
    /// The syntax to write. If it is not the document's, the record is converted.
    pub syntax: &'a Syntax,
    /// Whether a change to an anchored value may reach its aliases.
    pub through_aliases: bool,
}

/// A record after an edit.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The output, parsed again and found to hold the tree and the body asked for.
    pub document: Document,
    /// How many comments had no place in the output, apart from those of removed entries.
    pub lost_comments: usize,
    /// How many YAML tags outside the core schema had no place in another format.
    pub lost_tags: usize,
    /// Whether a Markdown record that had no front matter now has.
    pub created_front_matter: bool,
}

impl Document {
    /// Writes an edit, changing only the text of what it changes. Gives `None` if that is no byte at all.
    ///
    /// # Errors
    /// If the format cannot hold the new tree, if the edit touches a duplicate key or reaches through an alias, or if
    /// the output does not read back as what was asked for.
    pub fn rewrite(&self, edit: &Edit<'_>) -> Result<Option<Rewritten>, Error> {
        let body = edit.body.or(self.body()).unwrap_or_default();
        let is_same_body = edit.body.is_none() || body == self.body().unwrap_or_default();
        if edit.root.is_same(self.root())
            && is_same_body
            && edit.syntax == self.syntax()
            && self.has_frame_of(edit.syntax)
        {
            return Ok(None);
        }
        let job = Job {
            root: edit.root,
            body,
            syntax: edit.syntax,
            source: Some(self),
            is_edit: true,
            through_aliases: edit.through_aliases,
        };
        let document = job.run()?;
        let leaves_yaml = self.language() == Format::Yaml && document.language() != Format::Yaml;
        Ok((document.text() != self.text()).then(|| Rewritten {
            lost_comments: lost_comments(self, edit.root, &document),
            lost_tags: if leaves_yaml { yaml::count_tags(Source::of(self), edit.root) } else { 0 },
            created_front_matter: self.language() == Format::Markdown && document.block.is_some(),
            document,
        }))
    }

    /// The text that [`Self::rewrite`] gives for a new root, for a caller that needs no tree of it.
    ///
    /// The text is read back and compared all the same, but far more quickly. That works only for JSON with nothing
    /// doubtful in it: where this gives `None`, use `rewrite`.
    pub fn rewrite_text(&self, root: &Value) -> Option<String> {
        let syntax = self.syntax();
        let is_json = matches!(syntax.format, Format::Json | Format::JsonLines) && self.warnings().is_empty();
        if !is_json || root.is_same(self.root()) || root.is_deeper_than(MAX_DEPTH) {
            return None;
        }
        let job = Job { root, body: "", syntax, source: Some(self), is_edit: true, through_aliases: false };
        let mut out = String::with_capacity(self.text().len() + 64);
        job.write(&mut out, false).ok()?;
        let is_right = out.len() <= syntax.format.size_limit().1
            && json::reads_as(out.onward(bom_length(&out)), syntax.format, root);
        is_right.then_some(out)
    }

    /// Spells a new record. What came from `source` keeps its comments and, in the same format, its layout.
    ///
    /// # Errors
    /// If the format cannot hold the tree or the body.
    pub fn create(root: &Value, body: Option<&str>, syntax: &Syntax, source: Option<&Document>) -> Result<Self, Error> {
        let job = Job { root, body: body.unwrap_or_default(), syntax, source, is_edit: false, through_aliases: false };
        job.run()
    }

    /// Whether what surrounds the data, such as its fences, is right for a syntax.
    pub(crate) fn has_frame_of(&self, syntax: &Syntax) -> bool {
        let Some(block) = &self.block else {
            let formats = (self.syntax().format, syntax.format);
            return formats.0 == formats.1 || formats == (Format::Json, Format::Jsonc);
        };
        let line = |at: usize| self.text().cut(at..self.text().line_end(at)).trim_ascii_end();
        let is_within = |fences: &crate::Fences| {
            block.kind == fences.format
                && line(block.start) == fences.open.trim_ascii_end()
                && line(block.data.end) == fences.close.trim_ascii_end()
        };
        syntax.format == Format::Markdown
            && match &syntax.fences {
                Some(fences) => is_within(fences),
                None => {
                    syntax.front_matter.is_none_or(|kind| kind == block.kind)
                        && !self.syntax().fences.as_ref().is_some_and(is_within)
                }
            }
    }
}

struct Job<'a> {
    root: &'a Value,
    body: &'a str,
    syntax: &'a Syntax,
    source: Option<&'a Document>,
    /// Whether the output takes the source's place, and is not another record made from parts of it.
    is_edit: bool,
    through_aliases: bool,
}

impl Job<'_> {
    /// Writes and checks. If the text around a new spelling changed its meaning, plainer spellings get a second try.
    fn run(&self) -> Result<Document, Error> {
        if self.root.is_deeper_than(MAX_DEPTH) {
            return Err(Problem::TooDeep.into());
        }
        if self.syntax.format != Format::Markdown && !self.body.trim_ascii().is_empty() {
            return Err(Problem::CannotHold { format: self.syntax.format, what: "a body".into() }.into());
        }
        match self.attempt(false) {
            Err(error) if matches!(error.problem(), Problem::Unfaithful(_)) => self.attempt(true),
            result => result,
        }
    }

    fn attempt(&self, is_cautious: bool) -> Result<Document, Error> {
        let mut out =
            String::with_capacity(self.edited().map_or(0, |source| source.body_offset()) + self.body.len() + 64);
        let outcome = self.write(&mut out, is_cautious)?;
        let document = verify::read_back(out, self.syntax, self.root, self.body, outcome.changed_aliases)?;
        if let Some(source) = self.source {
            verify::keeps_anchors_unique(source, &document)?;
            verify::keeps_duplicates(source, self.root, document.root())?;
        }
        Ok(document)
    }

    fn edited(&self) -> Option<&Document> {
        self.source.filter(|_| self.is_edit)
    }

    fn write(&self, out: &mut String, is_cautious: bool) -> Result<Outcome, Error> {
        let (syntax, is_markdown) = (self.syntax, self.syntax.format == Format::Markdown);
        let kind = syntax.fences.as_ref().map(|fences| fences.format).or(syntax.front_matter);
        let kind = kind.or(self.source.and_then(Document::front_matter)).unwrap_or(FrontMatter::Yaml);
        let format = if is_markdown { kind.into() } else { syntax.format };
        if is_markdown && kind == FrontMatter::Json && self.root.as_map().is_none() {
            let what = format!("{} as front matter", self.root.kind());
            return Err(Problem::CannotHold { format, what }.into());
        }
        let newline = match self.source.map_or_else(|| self.body.newline(), |source| source.newline) {
            "\r" if format != Format::Yaml => "\n",
            newline => newline,
        };
        let options = Options {
            format,
            yaml: syntax.yaml,
            newline,
            is_front_matter: is_markdown,
            through_aliases: self.through_aliases,
            is_cautious,
        };
        let edited = self.edited();
        let mut outcome = Outcome::default();
        if let Some(source) =
            edited.filter(|source| source.language() != Format::Markdown && source.has_frame_of(syntax))
        {
            out.push_str(source.text().cut(0..source.data.start));
            outcome = splice(out, source, self.root, options)?;
            out.push_str(source.text().cut(source.data.end..source.body_offset()));
        } else if !is_markdown {
            outcome = self.write_data(out, options)?;
        } else {
            let original = edited.filter(|source| source.syntax().format == Format::Markdown);
            out.push_str(original.map_or("", |source| source.text().cut(0..bom_length(source.text()))));
            // A body that would read as front matter fails the first try, and gets empty fences above it.
            let is_empty = self.root.as_map().is_some_and(|map| map.is_empty());
            if is_empty && !is_cautious && edited.is_none_or(|source| source.language() == Format::Markdown) {
                out.push_str(self.body);
                return Ok(outcome);
            }
            let all_body = original.filter(|source| source.block.is_none());
            if let Some(unreadable) = all_body.and_then(|source| source.warnings().first()) {
                return Err(unreadable.clone());
            }
            let fences =
                syntax.fences.as_ref().map(|fences| (&*fences.open, &*fences.close)).or(markdown::usual_fences(kind));
            out.extend(fences.iter().flat_map(|(open, _)| [open, newline]));
            outcome = self.write_data(out, options)?;
            end_line(out, newline);
            out.extend(fences.iter().flat_map(|(_, close)| [close, newline]));
        }
        if is_markdown && !self.body.is_empty() {
            end_line(out, newline);
            // The fence's CR would take the body's first LF for its own.
            out.extend((out.ends_with('\r') && self.body.starts_with('\n')).then_some('\n'));
            out.push_str(self.body);
        }
        Ok(outcome)
    }

    /// Writes the data for another frame than it was read in, or for the first time.
    fn write_data(&self, out: &mut String, options: Options) -> Result<Outcome, Error> {
        let can_copy = |source: &&Document| {
            !options.is_cautious
                && (source.language() == options.format
                    || (source.language(), options.format) == (Format::Json, Format::Jsonc))
        };
        let (source, carried) = match (self.source, self.source.filter(can_copy)) {
            (_, Some(source)) if self.is_edit && source.root().has_children() => {
                let mut data = String::new();
                let outcome = splice(&mut data, source, self.root, options)?;
                let is_marker = |line: &&str| {
                    options.format == Format::Yaml
                        && matches!(YamlLine::of(line), YamlLine::Start { has_content: false } | YamlLine::End)
                };
                out.extend(data.line_ranges().map(|line| data.cut(line)).filter(|line| !is_marker(line)));
                return Ok(outcome);
            }
            (_, Some(source)) if !self.is_edit => (Source::of(source), Carried::from(Source::none())),
            (Some(source), _) if self.is_edit => (Source::none(), Carried::converting(Source::of(source), self.root)),
            (source, _) => (Source::none(), Carried::from(source.map_or_else(Source::none, Source::of))),
        };
        // A comment may hold a character that is not allowed in another format's.
        let carried =
            if options.is_cautious && !carried.is_printable() { Carried::from(Source::none()) } else { carried };
        match options.format {
            Format::Yaml | Format::Markdown => yaml::create(out, self.root, source, carried, options),
            Format::Json | Format::Jsonc | Format::JsonLines => json::create(out, self.root, source, carried, options),
            Format::Toml => toml::create(out, self.root, source, carried, options),
        }
    }
}

/// Writes a document's data in its own language with its root changed.
fn splice(out: &mut String, source: &Document, root: &Value, options: Options) -> Result<Outcome, Error> {
    let written = match options.format {
        Format::Yaml | Format::Markdown => yaml::rewrite(out, source, root, options),
        Format::Json | Format::Jsonc | Format::JsonLines => json::rewrite(out, source, root, options),
        Format::Toml => toml::rewrite(out, source, root, options),
    };
    written.map_err(|error| error.shifted(source.data.start))
}

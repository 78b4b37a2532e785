//! An edited tree to TOML text.
//!
//! A table's text may be scattered, so the trees are compared first. Then the statements are copied in their order,
//! with keys renamed, values changed and new lines put between them.

use foldhash::{HashMap, HashSet};

use super::copier::{Copier, Inserted, Insertion};
use super::fresh::{PairStyle, fits_headers};
use super::inline::{cannot_hold, key};
use crate::layout::{NO_NODE, NodeId, ROOT, Span, Style};
use crate::lines::Lines;
use crate::splice::{Carried, New, Old, Options, Outcome, Source, Step, align, end_line, match_final_break};
use crate::{Document, Error, Value};

/// Writes a document's data with its root changed.
pub(crate) fn rewrite(out: &mut String, document: &Document, root: &Value, options: Options) -> Result<Outcome, Error> {
    check_root(root)?;
    let source = Source::of(document);
    let mut plan = Plan::new(Writer::new(source, Carried::from(source), options));
    plan.table(Old::root(document), root)?;
    out.push_str(&plan.write()?);
    Ok(Outcome::default())
}

/// Writes a new document, with the text of `source` and the comments `carried` where they fit.
pub(crate) fn create<'a>(
    out: &mut String,
    root: &'a Value,
    source: Source<'a>,
    carried: Carried<'a>,
    options: Options,
) -> Result<Outcome, Error> {
    check_root(root)?;
    let carried = if source.document.is_some() { Carried::from(source) } else { carried };
    let mut writer = Writer { is_creating: true, ..Writer::new(source, carried, options) };
    writer.table_body(root, "")?;
    writer.carried.write_footer(&mut writer.out, "#", options.newline);
    out.push_str(writer.out.trim_start_matches(['\r', '\n']));
    Ok(Outcome::default())
}

fn check_root(root: &Value) -> Result<(), Error> {
    root.as_map().map(drop).ok_or_else(|| cannot_hold(format!("{} as a whole document", root.kind())))
}

pub(super) struct Writer<'a> {
    pub(super) out: String,
    pub(super) source: Source<'a>,
    pub(super) options: Options,
    pub(super) carried: Carried<'a>,
    pub(super) is_creating: bool,
    /// How many new brackets are open.
    pub(super) depth: usize,
    pub(super) renamed: HashMap<NodeId, &'a str>,
    /// The dotted keys before each value that is new in an inline table.
    pub(super) prefixes: HashMap<*const Value, String>,
}

impl<'a> Writer<'a> {
    fn new(source: Source<'a>, carried: Carried<'a>, options: Options) -> Self {
        let (renamed, prefixes) = Default::default();
        Self { out: String::new(), source, options, carried, is_creating: false, depth: 0, renamed, prefixes }
    }

    pub(super) fn note_key(&mut self, old: Old<'a>, new: New<'a>) {
        if let Some(name) = new.key.filter(|_| new.key != old.key) {
            self.renamed.insert(old.id, name);
        }
    }

    /// The keys of a table and of those around it, for as long as their style `is_passed`, each with a dot.
    pub(super) fn key_prefix(&self, table: NodeId, is_passed: impl Fn(Style) -> bool) -> String {
        let tables = self.source.layout.lineage(table).take_while(|&id| is_passed(self.source.node(id).style));
        let spell = |id: NodeId| {
            let old = self.source.text.cut(self.source.node(id).key);
            (!old.is_empty()).then(|| self.renamed.get(&id).map_or_else(|| old.to_owned(), |name| key(name, old)) + ".")
        };
        tables.filter_map(spell).collect::<Vec<_>>().into_iter().rev().collect()
    }
}

/// The first and the last of some statements.
type Run = Option<(usize, usize)>;

struct Plan<'a> {
    writer: Writer<'a>,
    /// The statements that are not within brackets: the number of each, its node, and its span.
    lines: Vec<(usize, NodeId, Span)>,
    /// For each of those, the last one before the next header.
    section_ends: Vec<usize>,
    /// For each node, all the lines within it.
    all: Vec<Run>,
    /// For each node, the pairs within it that no header within it comes before.
    pairs: Vec<Run>,
    dropped: HashSet<NodeId>,
    changed: HashMap<NodeId, (Old<'a>, &'a Value)>,
    insertions: Vec<Insertion>,
}

impl<'a> Plan<'a> {
    fn new(writer: Writer<'a>) -> Self {
        let layout = writer.source.layout;
        let (mut all, mut pairs) = (vec![None; layout.nodes.len()], vec![None; layout.nodes.len()]);
        let (mut lines, mut section_ends) = (Vec::new(), Vec::new());
        let extend = |run: &mut Run, line| *run = Some((run.map_or(line, |(first, _)| first), line));
        for (index, statement) in layout.statements.list.iter().enumerate() {
            let mut is_in_scope = statement.scope != NO_NODE;
            if !is_in_scope {
                section_ends.resize(lines.len(), lines.len().saturating_sub(1));
            } else if layout.node(statement.scope).style == Style::Flow {
                continue;
            }
            for id in layout.lineage(statement.node) {
                extend(&mut all[id as usize], lines.len());
                if is_in_scope {
                    extend(&mut pairs[id as usize], lines.len());
                }
                is_in_scope &= id != statement.scope;
            }
            lines.push((index, statement.node, statement.span));
        }
        section_ends.resize(lines.len(), lines.len().saturating_sub(1));
        let (dropped, changed, insertions) = Default::default();
        Self { writer, lines, section_ends, all, pairs, dropped, changed, insertions }
    }

    fn style(&self, id: NodeId) -> Style {
        self.writer.source.node(id).style
    }

    /// The pairs that an entry has among those of its table.
    fn own_pairs(&self, id: NodeId) -> Run {
        self.pairs[id as usize].filter(|_| self.style(id) != Style::Section)
    }

    fn line_start(&self, line: usize) -> usize {
        self.writer.source.text.line_start(self.lines[line].2.start())
    }

    fn after_line(&self, line: usize) -> usize {
        self.writer.source.text.next_line(self.lines[line].2.end())
    }

    /// The start of a line, or of the comments right above it. A directive such as `#:schema` stays first.
    fn above_comments(&self, line: usize) -> usize {
        let (text, mut at) = (self.writer.source.text, self.line_start(line));
        let floor = line.checked_sub(1).map_or(0, |before| self.after_line(before));
        while at > floor {
            let above = text.line_start(text.cut(0..at).without_break().len());
            let comment = text.onward(text.skip_blanks(above));
            if !comment.starts_with('#') || comment.starts_with("#:") {
                break;
            }
            at = above;
        }
        at
    }

    /// The end of the section that a line is in, with the comments right below that belong to no next header.
    fn after_section(&self, line: usize) -> usize {
        let (text, last) = (self.writer.source.text, self.section_ends[line]);
        let mut at = self.after_line(last);
        while text.byte(text.skip_blanks(at)) == b'#' {
            at = text.next_line(at);
        }
        if text.byte(text.skip_blanks(at)) == b'[' { self.after_line(last) } else { at }
    }

    fn insert(
        &mut self,
        at: usize,
        kind: Inserted,
        write: impl FnOnce(&mut Writer<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        write(&mut self.writer)?;
        self.insertions.push(Insertion { at, kind, text: std::mem::take(&mut self.writer.out) });
        Ok(())
    }

    /// Whether an old member's statements can be edited into a new value.
    fn can_become(&self, old: Old<'_>, new: &Value) -> bool {
        match self.style(old.id) {
            Style::Section => new.as_map().is_some(),
            Style::Implied | Style::Dotted => new.as_map().is_some() && new.has_children(),
            Style::Sections => new.as_list().is_some() && fits_headers(new),
            _ => true,
        }
    }

    /// Plans the edits within a table or an array of tables.
    fn table(&mut self, old: Old<'a>, new: &'a Value) -> Result<(), Error> {
        let mut steps = Vec::new();
        for step in align(self.writer.source.layout, old, new, New::members(new))? {
            match step {
                Step::Keep(old, new) if !self.can_become(old, new.value) => {
                    steps.extend([Step::Drop(old.id), Step::Add(new)])
                }
                step => steps.push(step),
            }
        }
        let is_kept = |step: &Step<'_>| matches!(step, Step::Keep(..));
        let last_kept = steps.iter().rposition(is_kept);
        let last_pair =
            steps.iter().rposition(|step| is_kept(step) && step.node().and_then(|id| self.own_pairs(id)).is_some());
        let mut site = Site { table: old.id, previous: None, previous_pair: None, has_header: false };
        for (at, step) in steps.iter().enumerate() {
            match *step {
                Step::Keep(old, new) => {
                    self.writer.note_key(old, new);
                    match self.style(old.id) {
                        _ if old.value.is_same(new.value) => {}
                        Style::Plain | Style::Flow => _ = self.changed.insert(old.id, (old, new.value)),
                        _ => self.table(old, new.value)?,
                    }
                }
                Step::Drop(id) | Step::Hidden(id) => _ = self.dropped.insert(id),
                Step::Add(new) => self.add(new, &mut site, Some(at) < last_pair, Some(at) < last_kept)?,
            }
            if let Some(id) = step.node() {
                site.previous = Some(id);
                site.previous_pair = self.own_pairs(id).map(|(_, last)| last).or(site.previous_pair);
            }
        }
        Ok(())
    }

    fn add(&mut self, new: New<'a>, site: &mut Site, precedes_pair: bool, precedes_any: bool) -> Result<(), Error> {
        let layout = self.writer.source.layout;
        let moved = new.innermost().value;
        let old_style =
            self.writer.old_style(new.value).or(self.writer.old_style(moved).filter(|_| new.origin.is_none()));
        let takes_place =
            new.origin.is_none() && site.previous.is_some() && layout.find(new.innermost().origin) == site.previous;
        let follows_braces = site.previous.is_some_and(|id| {
            self.style(id) == Style::Flow && self.writer.source.text.byte(layout.node(id).value.start()) == b'{'
        });
        let is_among_pairs = precedes_pair || self.style(site.table) == Style::Dotted || follows_braces;
        let has_headers = match old_style {
            _ if new.key.is_none() => true,
            Some(Style::Section) if new.value.as_map().is_some() => true,
            Some(Style::Sections | Style::Implied) => fits_headers(new.value),
            _ => {
                fits_headers(new.value)
                    && !is_among_pairs
                    && !takes_place
                    && !matches!(self.writer.old_style(new.value), Some(Style::Flow | Style::Dotted))
            }
        };
        match has_headers {
            true => self.add_sections(new, site, precedes_any),
            false => self.add_pair(new, site, precedes_pair || takes_place, takes_place || old_style.is_some()),
        }
    }

    fn add_sections(&mut self, new: New<'a>, site: &Site, precedes_any: bool) -> Result<(), Error> {
        let all = self.all[site.table as usize];
        let previous = site.previous.and_then(|id| self.all[id as usize]);
        let (at, kind) = match (all, previous) {
            (None, _) => (self.writer.source.text.len(), Inserted::Sections),
            (Some((_, last)), _) if !precedes_any => (self.after_section(last), Inserted::Sections),
            (_, Some((_, last))) => (self.after_section(last), Inserted::Sections),
            (Some((first, _)), None)
                if self.lines[first].1 != site.table && self.style(self.lines[first].1) == Style::Section =>
            {
                (self.above_comments(first), Inserted::SectionsAbove)
            }
            (Some((first, _)), None) => (self.after_section(first), Inserted::Sections),
        };
        let (prefix, parent) = (self.writer.key_prefix(site.table, |_| true), Value::default());
        self.insert(at, kind, |writer| match new.key {
            Some(_) => writer.sections(new, &parent, &prefix),
            None => writer.section(new, &parent, prefix.cut(0..prefix.len().saturating_sub(1))),
        })
    }

    fn add_pair(&mut self, new: New<'a>, site: &mut Site, is_placed: bool, is_dotted: bool) -> Result<(), Error> {
        let (source, newline) = (self.writer.source, self.writer.options.newline);
        let first_line = self.all[site.table as usize].map(|(first, _)| first);
        // A table with no header of its own is reached by dotted keys from the nearest that has one.
        let host = source.layout.lineage(site.table).find(|&id| self.style(id) == Style::Section).unwrap_or(ROOT);
        let header_end = source.node(host).head.end();
        if let Some(first) =
            first_line.filter(|&first| self.style(site.table) == Style::Implied && self.line_start(first) < header_end)
        {
            // Not every reader lets dotted keys extend a table that an earlier header implied.
            let (path, is_first) =
                (self.writer.key_prefix(site.table, |_| true), !std::mem::replace(&mut site.has_header, true));
            return self.insert(self.above_comments(first), Inserted::Pairs, |writer| {
                if is_first {
                    writer.out.extend(["[", path.cut(0..path.len() - 1), "]", newline]);
                }
                writer.pair(new, PairStyle { is_dotted, ..PairStyle::USUAL })
            });
        }
        let run = self.pairs[site.table as usize].or(self.pairs[host as usize]);
        let (at, neighbour) = match (run, site.previous_pair) {
            (Some(_), Some(previous)) if is_placed => (self.after_line(previous), Some(previous)),
            (Some((0, _)), None) if is_placed => (self.line_start(0), Some(0)),
            (Some((first, _)), None) if is_placed => (self.above_comments(first), Some(first)),
            (Some((_, last)), _) => (self.after_line(last), Some(last)),
            (None, _) if host != ROOT => (source.text.next_line(header_end), None),
            (None, _) if self.lines.is_empty() => (source.text.len(), None),
            (None, _) => (self.above_comments(0), None),
        };
        let prefix = self.writer.key_prefix(site.table, |style| style != Style::Section);
        let mut style = PairStyle { prefix: &prefix, is_dotted, ..PairStyle::USUAL };
        if let Some(node) = neighbour.map(|line| source.node(self.lines[line].1)) {
            style.indentation = source.text.indentation(node.head.start());
            style.equals = if node.key.end() + 1 == node.value.start() { "=" } else { style.equals };
        }
        self.insert(at, Inserted::Pairs, |writer| writer.pair(new, style))
    }

    fn write(mut self) -> Result<String, Error> {
        let (text, layout) = (self.writer.source.text, self.writer.source.layout);
        let mut copier = Copier::new(text, self.writer.options.newline, std::mem::take(&mut self.insertions));
        self.writer.out.reserve(text.len());
        let mut line = 0;
        while let Some(&(index, node, span)) = self.lines.get(line) {
            let is_header = self.style(node) == Style::Section;
            copier.advance(&mut self.writer.out, text.line_start(span.start()));
            if !self.dropped.is_empty() && layout.lineage(node).any(|id| self.dropped.contains(&id)) {
                line = if is_header { self.section_ends[line] } else { line };
                copier.at = self.after_line(line);
                if is_header {
                    copier.close_gap(&mut self.writer.out);
                }
            } else {
                self.writer.out.push_str(text.cut(copier.at..span.start()));
                match self.changed.get(&node) {
                    Some(&(old, new)) => {
                        self.writer.renamed_text(index, layout.node(node).value.start());
                        self.writer.changed(old, new).map_err(|error| error.or_at(layout.node(node).value))?;
                    }
                    None => self.writer.renamed_text(index, span.end()),
                }
                copier.at = span.end();
            }
            line += 1;
        }
        copier.advance(&mut self.writer.out, text.len());
        end_line(&mut self.writer.out, self.writer.options.newline);
        match_final_break(&mut self.writer.out, text);
        Ok(self.writer.out)
    }
}

/// Where in a table new entries are going.
struct Site {
    table: NodeId,
    /// The last old member passed, and the last line of a pair among those.
    previous: Option<NodeId>,
    previous_pair: Option<usize>,
    /// Whether a header has been written for a table that had none.
    has_header: bool,
}

//! Editing a collection in brackets: JSON, YAML's flow style, and TOML's arrays and inline tables.

use super::{New, Old, Source, Step};
use crate::layout::{NodeId, Style};
use crate::lines::Lines;
use crate::{Error, Value};

/// A format's part: how it writes one member. `line` is the member's indentation, if it starts a line.
pub(crate) trait Bracketed<'a> {
    fn source(&self) -> Source<'a>;
    fn out(&mut self) -> &mut String;
    fn newline(&self) -> &'static str;
    /// What follows a comma where no neighbour shows it.
    fn comma_space(&self) -> &'a str {
        " "
    }
    /// Whether a comment, and so a line break, may come into these brackets.
    fn admits_comments(&self, _brackets: &str) -> bool {
        true
    }
    /// One level of indentation.
    fn indent(&self) -> &'a str {
        "  "
    }
    /// Whether a value's old text can be copied without a look inside.
    fn is_untouched(&self, old: Old<'_>, new: &Value) -> bool {
        old.value.is_same(new)
    }
    fn kept(&mut self, old: Old<'a>, new: New<'a>, line: Option<&'a str>) -> Result<(), Error>;
    fn added(&mut self, new: New<'a>, neighbour: Option<NodeId>, line: Option<&'a str>) -> Result<(), Error>;
    fn hidden(&mut self, id: NodeId) -> Result<(), Error> {
        let (source, node) = (self.source(), self.source().node(id));
        self.out().push_str(source.text.cut(node.head.start()..node.value.end()));
        Ok(())
    }
}

/// Writes the collection at node `id`, from bracket to bracket.
pub(crate) fn splice_brackets<'a>(
    writer: &mut impl Bracketed<'a>,
    id: NodeId,
    steps: &[Step<'a>],
) -> Result<(), Error> {
    if !steps.iter().all(|step| matches!(step, Step::Keep(..))) {
        return rearrange(writer, id, steps);
    }
    let source = writer.source();
    let span = source.node(id).value;
    let mut at = span.start();
    for step in steps {
        let Step::Keep(old, new) = *step else { continue };
        if old.key != new.key || !writer.is_untouched(old, new.value) {
            let node = source.node(old.id);
            writer.out().push_str(source.text.cut(at..node.head.start()));
            writer.kept(old, new, source.own_indentation(node.head.start()))?;
            at = node.value.end();
        }
    }
    writer.out().push_str(source.text.cut(at..span.end()));
    Ok(())
}

/// The text around a member.
#[derive(Clone, Copy, Default)]
struct Cell<'a> {
    /// The line breaks and comments before its line.
    above: &'a str,
    /// The space before it: a line break and indentation, or less.
    lead: &'a str,
    /// What is between it and its comma.
    before_comma: &'a str,
    has_comma: bool,
    /// The comment and the spaces that end its line.
    comment: &'a str,
}

impl<'a> Cell<'a> {
    /// Reads the cell of a member from `at`, and moves that past it.
    fn read(source: Source<'a>, id: NodeId, at: &mut usize) -> Self {
        let (text, node) = (source.text, source.node(id));
        let before = text.cut(*at..node.head.start());
        let ink = before.trim_end_matches([' ', '\t']);
        let (above, lead) = before.split_at(if ink.ends_with_break() { ink.without_break().len() } else { 0 });
        let comma = skip_trivia(source, node.value.end());
        let has_comma = text.byte(comma) == b',';
        let end = if has_comma { comma + 1 } else { node.value.end() };
        let comment = line_comment(source, end);
        *at = end + comment.len();
        Self { above, lead, before_comma: text.cut(node.value.end()..end.saturating_sub(1)), has_comma, comment }
    }

    fn line(&self) -> Option<&'a str> {
        line_of(self.lead)
    }
}

fn line_of(lead: &str) -> Option<&str> {
    lead.starts_with(['\n', '\r']).then(|| lead.trim_start_matches(['\n', '\r']))
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

fn skip_trivia(source: Source<'_>, mut at: usize) -> usize {
    loop {
        match source.comment_end(at) {
            Some(end) => at = end,
            None if source.text.byte(at).is_ascii_whitespace() => at += 1,
            None => return at,
        }
    }
}

/// The rest of the line from `at`, if it is a comment or blank.
fn line_comment(source: Source<'_>, at: usize) -> &str {
    let (text, ink) = (source.text, source.text.skip_blanks(at));
    let end = source.comment_end(ink).map_or(ink, |end| text.skip_blanks(end));
    if matches!(text.byte(end), b'\n' | b'\r') { text.cut(at..end) } else { "" }
}

/// Whether text between members ends within a comment, so that a line break must come next.
fn ends_in_comment(gap: &str) -> bool {
    let last_line = gap.onward(gap.line_start(gap.len()));
    last_line.contains('#') || last_line.contains("//")
}

/// Writes the text between members, and keeps a comment from swallowing what follows it.
struct Gaps<'a> {
    newline: &'static str,
    indentation: &'a str,
    is_in_comment: bool,
}

impl<'a> Gaps<'a> {
    fn write(&mut self, out: &mut String, gap: &str) {
        if !gap.is_empty() {
            out.push_str(gap);
            self.is_in_comment = ends_in_comment(gap);
        }
    }

    /// Writes a gap that a member or a bracket follows.
    fn lead(&mut self, out: &mut String, gap: &'a str) {
        if std::mem::take(&mut self.is_in_comment) && line_of(gap).is_none() {
            out.extend([self.newline, self.indentation, gap.trim_start_matches([' ', '\t'])]);
        } else {
            out.push_str(gap);
        }
    }
}

fn rearrange<'a>(writer: &mut impl Bracketed<'a>, id: NodeId, steps: &[Step<'a>]) -> Result<(), Error> {
    let source = writer.source();
    let (text, span) = (source.text, source.node(id).value);
    let opening_comment = line_comment(source, span.start() + 1);
    let mut at = span.start() + 1 + opening_comment.len();
    let nodes: Vec<_> = steps.iter().filter_map(Step::node).collect();
    let cells: Vec<_> = nodes.iter().map(|&id| Cell::read(source, id, &mut at)).collect();
    let closing = text.cut(at..span.end() - 1);
    let (first, last) = (cells.first().copied().unwrap_or_default(), cells.last().copied().unwrap_or_default());

    // An empty collection that spans lines gets its members on lines of their own, above what it held.
    let outer = closing.has_break().then(|| text.indentation(span.end() - 1)).filter(|_| cells.is_empty());
    let own_line = outer
        .map(|outer| [writer.newline(), outer, if outer.starts_with('\t') { "\t" } else { writer.indent() }].concat());
    let indentation = cells.iter().find_map(Cell::line).or(outer).unwrap_or("  ");
    let mut gaps = Gaps { newline: writer.newline(), indentation, is_in_comment: false };
    writer.out().push(char::from(text.byte(span.start())));
    gaps.write(writer.out(), opening_comment);

    let count = steps.iter().filter(|step| !matches!(step, Step::Drop(_))).count();
    let (mut passed, mut written, admits_comments) = (0, 0, writer.admits_comments(text.cut(span)));
    // The place that a dropped member left at the start of a line, for the next one on that line.
    let mut vacated = None;
    for step in steps {
        let beside = passed.max(1) - 1;
        let own = step.node().and(cells.get(passed)).copied();
        passed += usize::from(own.is_some());
        let cell = match (step, own) {
            (Step::Add(new), _) if admits_comments => {
                Cell { comment: moved_comment(source, *new, first.line().is_some()), ..Cell::default() }
            }
            (_, own) => own.unwrap_or_default(),
        };
        if matches!(step, Step::Drop(_)) {
            gaps.write(writer.out(), if is_blank(cell.above) { "" } else { cell.above });
            vacated = cell.line().map(|_| cell.lead).or(vacated);
            continue;
        }
        let usual = || match cells.get(beside) {
            Some(neighbour) if beside > 0 || neighbour.line().is_some() => neighbour.lead,
            _ => cells.get(1).map_or(writer.comma_space(), |second| second.lead),
        };
        let uncommented = |lead: &'a str| if is_blank(lead) { lead } else { " " };
        let lead = match own {
            Some(own) if own.line().is_some() || !is_blank(own.lead) => own.lead,
            _ if let Some(lead) = vacated => lead,
            _ if written == 0 => uncommented(first.lead),
            Some(own) if passed > 1 => own.lead,
            _ => uncommented(usual()),
        };
        vacated = None;
        gaps.write(writer.out(), cell.above);
        match &own_line {
            Some(own_line) => {
                gaps.is_in_comment = false;
                writer.out().push_str(own_line);
            }
            None => gaps.lead(writer.out(), lead),
        }
        match *step {
            Step::Keep(old, new) => writer.kept(old, new, line_of(lead))?,
            Step::Add(new) => writer.added(new, nodes.get(beside).copied(), line_of(lead))?,
            Step::Hidden(id) | Step::Drop(id) => writer.hidden(id)?,
        }
        written += 1;
        let needs_comma = written < count || last.has_comma;
        let borrowed = Some(cells.get(cells.len().wrapping_sub(2)).map_or("", |cell| cell.before_comma))
            .filter(|gap| is_blank(gap));
        if needs_comma || !is_blank(cell.before_comma) {
            writer.out().push_str(if cell.has_comma { cell.before_comma } else { borrowed.unwrap_or_default() });
        }
        // YAML's `?` and `:` with no value after them keep the space that makes them indicators.
        let is_spaced = |id| source.node(id).style == Style::Omitted && text.byte(source.node(id).value.end()) <= b' ';
        let touches = needs_comma || cell.comment.is_empty() && closing.is_empty();
        if touches && writer.out().ends_with([':', '?']) && step.node().is_some_and(is_spaced) {
            writer.out().push(' ');
        }
        if needs_comma {
            writer.out().push(',');
        }
        gaps.write(writer.out(), cell.comment);
    }

    // The line end of its own tells `emptied` that the space after it was there before.
    if own_line.is_some() && is_blank(closing) {
        gaps.write(writer.out(), closing.newline());
    }
    let closing = if count == 0 && !cells.is_empty() { emptied(first, closing, writer.out()) } else { closing };
    gaps.lead(writer.out(), closing);
    writer.out().push(char::from(text.byte(span.end() - 1)));
    Ok(())
}

/// What stays inside a collection that has lost its last member: comments, and space that was not that member's.
fn emptied<'a>(first: Cell<'_>, closing: &'a str, out: &str) -> &'a str {
    let after_break = closing.onward(closing.next_line(0));
    match first.lead {
        _ if !is_blank(closing) || !out.ends_with(['[', '{']) => closing,
        "" => closing,
        _ if after_break.has_break() => after_break,
        _ => "",
    }
}

/// The comment that a member takes along. An entry from outside brackets brings it only to a line of its own.
fn moved_comment<'a>(source: Source<'a>, new: New<'_>, has_own_line: bool) -> &'a str {
    let Some(id) = source.layout.find(new.origin) else { return "" };
    match source.parent_style(id) {
        Style::Flow => Cell::read(source, id, &mut source.node(id).head.start()).comment,
        _ if has_own_line && new.key.is_some() => line_comment(source, source.node(id).value.end()),
        _ => "",
    }
}

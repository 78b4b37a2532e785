//! The blank lines and comments between members. An edit may bring them up against a block scalar, which must not
//! take them for its own text.

use super::write::Writer;
use crate::layout::{Node, Style};
use crate::lines::Lines;
use crate::splice::reindent;

/// A block scalar that the output ends with, and that no comment has closed.
#[derive(Clone, Copy)]
pub(super) struct OpenScalar {
    /// The column of its key or dash.
    pub(super) column: usize,
    /// The column of its text.
    pub(super) indent: usize,
    pub(super) keeps_blank_lines: bool,
    /// Where its old lines end, if it is unchanged and unmoved. What came next there is known to be safe.
    pub(super) old_end: Option<usize>,
}

impl Writer<'_> {
    /// Notes that the output ends with a node's old text.
    pub(super) fn note_copied(&mut self, node: Node) {
        let nodes = &self.source.layout.nodes;
        let last = match node.style {
            Style::Block => nodes[..nodes.partition_point(|other| other.head.start() < node.value.end())].last(),
            _ => Some(&node),
        };
        self.open_scalar = last.filter(|last| last.style == Style::BlockScalar).map(|last| {
            let (spelling, column) = (self.source.text.cut(last.value), self.column(last.head.start()));
            let header = super::scalar::block_header(spelling);
            let stated = header.chars().find_map(|character| character.to_digit(10)).map(|more| column + more as usize);
            let indent = stated.or(super::scalar::block_indent(spelling)).unwrap_or(column + 1);
            OpenScalar {
                column,
                indent,
                keeps_blank_lines: header.contains('+'),
                old_end: Some(self.source.text.next_line(last.value.end())),
            }
        });
    }

    /// Copies whole lines that belong to no member.
    pub(super) fn gap(&mut self, mut from: usize, to: usize) {
        let text = self.source.text;
        if self.open_scalar.is_some_and(|scalar| scalar.old_end == Some(from)) {
            self.open_scalar.take_if(|_| text.cut(from..to).contains(['#', '\t']));
            return self.copy(from, to);
        }
        while let Some(scalar) = self.open_scalar.filter(|_| from < to) {
            let (ink, next) = (text.skip_blanks(from), text.next_line(from));
            let has_tab = text.cut(from..ink).contains('\t');
            if ink < text.line_end(from) {
                if text.byte(ink) == b'#' && (has_tab || ink - from >= scalar.indent) {
                    self.pad(scalar.column);
                    from = ink;
                }
                self.open_scalar = None;
            } else {
                if !scalar.keeps_blank_lines {
                    self.copy(if has_tab || ink - from > scalar.indent { ink } else { from }, next);
                }
                from = next;
            }
        }
        self.copy(from, to);
    }

    /// Moves the lines that start after `mark` from one column to another.
    pub(super) fn shift(&mut self, mark: usize, from: usize, to: usize) {
        reindent(&mut self.out, mark, &" ".repeat(from), &" ".repeat(to));
        if let Some(scalar) = &mut self.open_scalar {
            scalar.old_end = None;
            scalar.column = (scalar.column + to).saturating_sub(from);
            scalar.indent = (scalar.indent + to).saturating_sub(from);
        }
    }
}

//! From a record's values back to text.

use std::sync::{Arc, OnceLock};

use restow_document::{Document, Edit, Format, Rewritten, Syntax};

use super::{Place, Record, Source};
use crate::Diagnostic;
use crate::schema::plain_syntax;
use crate::tree::Edited;

impl<'a> Record<'a> {
    /// The syntax that its text is in.
    pub(crate) fn syntax_read(&self) -> Edited<&'a Syntax> {
        match &self.text {
            Source::Own(_, syntax) => Ok(syntax),
            Source::Borrowed(_) => plain_syntax(&self.place.file),
        }
    }

    /// How the record is to be written where it now stands. If nothing tells, it stays as it is.
    pub(crate) fn syntax(&self) -> Edited<&'a Syntax> {
        let Place { store, file, .. } = &self.place;
        let is_moved = self.shown.file != *file;
        match self.definitions().find(|collection| !is_moved || collection.claims(store, file)) {
            Some(collection) => collection.syntax(file).or_else(|_| self.syntax_read()),
            None if Format::of_path(file) == Format::of_path(&self.shown.file) => self.syntax_read(),
            None => plain_syntax(file).or_else(|_| self.syntax_read()),
        }
    }

    /// The record's new text, parsed again and compared with its values; none if no byte changes.
    pub(crate) fn render(&self, syntax: &Syntax) -> Edited<Option<Rewritten>> {
        let body = self.new_body.as_deref().filter(|body| syntax.format == Format::Markdown || !body.is_empty());
        let rendered = match &self.text {
            Source::Own(document, _) => {
                let body = if document.body().is_some() { self.new_body.as_deref() } else { body };
                document.rewrite(&Edit { root: &self.data, body, syntax, through_aliases: self.through_aliases })
            }
            Source::Borrowed(from) => Document::create(&self.data, body, syntax, from.as_deref()).map(|document| {
                Some(Rewritten { document, lost_comments: 0, lost_tags: 0, created_front_matter: false })
            }),
        };
        let mut rendered = rendered.map_err(|error| {
            self.blame_span(error.span(), Diagnostic::new(error.code(), &error).or_hint(error.hint()))
        })?;
        let cut_from = if let Source::Borrowed(from) = &self.text { from.as_deref() } else { None };
        if let Some(rewritten) = rendered.as_mut().filter(|_| !self.guests.is_empty()) {
            rewritten.welcome(&self.data, cut_from, self.guests.iter().map(|(home, entry)| (&**home, entry)));
        }
        Ok(rendered)
    }

    /// Whether the changes of the migration that is under way can be written along with those of the next.
    pub(crate) fn can_postpone_text(&self) -> bool {
        self.document_in_place().is_some_and(|document| document.can_postpone(&self.old, &self.data))
    }

    /// The text that [`Self::render`] would give, where that can be had without its tree.
    pub(crate) fn render_text(&self) -> Option<String> {
        self.document_in_place()?.rewrite_text(&self.data)
    }

    /// Its document, if nothing but the data is to change.
    fn document_in_place(&self) -> Option<&Document> {
        let Source::Own(document, read) = &self.text else { return None };
        let keeps_syntax = self.syntax().is_ok_and(|syntax| std::ptr::eq(syntax, *read) || syntax == *read);
        (keeps_syntax && self.new_body.is_none()).then_some(document)
    }

    /// Goes on from text that [`Self::render`] gave.
    pub(crate) fn adopt(&mut self, document: Document, syntax: &'a Syntax) {
        self.data = document.root().clone();
        self.guests.clear();
        (self.new_body, self.shared_body, self.through_aliases) = (None, OnceLock::new(), false);
        self.text = Source::Own(Arc::new(document), syntax);
    }
}

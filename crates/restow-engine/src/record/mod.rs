//! One record while it is read or changed: its data, its place, and the text that it came from.

mod blame;
mod nodes;
mod placement;
mod text;

use std::sync::{Arc, OnceLock};

use restow_document::{Document, Entry, Syntax, Text, Value};

pub(crate) use blame::MOST_PER_RECORD;
pub(crate) use placement::name_like;

use crate::file_path::split_extension;
use crate::path::{self, Segment, scalar_text};
use crate::schema::{Collection, Schema};
use crate::tree::Edited;
use crate::{Diagnostic, Location};

/// The fields of a record that are not part of its data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pseudo {
    Body,
    File,
    Store,
}

impl Pseudo {
    const ALL: [(&str, Self); 3] = [("$store", Self::Store), ("$file", Self::File), ("$body", Self::Body)];

    fn named(key: &str) -> Option<Self> {
        Self::ALL.iter().find(|(name, _)| *name == key).map(|(_, pseudo)| *pseudo)
    }

    pub(crate) fn at(segments: &[Segment]) -> Option<Self> {
        let [Segment::Key(key)] = segments else { return None };
        Self::named(key)
    }

    pub(crate) fn of(keys: &[Text]) -> Option<Self> {
        let [key] = keys else { return None };
        Self::named(key)
    }
}

/// The schemas that describe a record. During a migration it is between two, and `near` is asked first.
#[derive(Clone, Copy)]
pub(crate) struct Schemas<'a> {
    pub(crate) near: &'a Schema,
    pub(crate) far: &'a Schema,
}

impl<'a> Schemas<'a> {
    pub(crate) fn only(schema: &'a Schema) -> Self {
        Self { near: schema, far: schema }
    }

    pub(crate) fn each(self) -> impl Iterator<Item = &'a Schema> {
        [Some(self.near), (!std::ptr::eq(self.near, self.far)).then_some(self.far)].into_iter().flatten()
    }

    pub(crate) fn collections(self, name: &str) -> impl Iterator<Item = &'a Collection> {
        self.each().filter_map(move |schema| schema.collection(name))
    }
}

/// Where a record stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Its store.
    pub store: Text,
    /// Its file, from the store's root.
    pub file: Text,
    /// The line of the file on which it starts, from 1.
    pub line: usize,
    /// The `N` of `#N` in its key, if it is a line or a later document of its file.
    pub ordinal: Option<usize>,
}

impl Place {
    /// A whole file.
    pub fn new(store: impl Into<Text>, file: impl Into<Text>) -> Self {
        Self { store: store.into(), file: file.into(), line: 1, ordinal: None }
    }

    pub(crate) fn location(&self) -> Location {
        Location { store: Some(self.store.clone()), file: self.file.clone(), excerpt: None }
    }
}

/// A record.
#[derive(Clone)]
pub struct Record<'a> {
    pub(crate) schemas: Schemas<'a>,
    /// Empty for a page that is in no collection.
    pub(crate) collection: Text,
    pub(crate) place: Place,
    pub(crate) data: Value,
    /// The data before the migration that is under way.
    pub(crate) old: Value,
    /// Where messages say that it is: the file that the user can open.
    pub(crate) shown: Place,
    pub(crate) through_aliases: bool,
    /// The nodes that have come from other documents since its text was written.
    pub(crate) guests: Vec<(Arc<Document>, Entry)>,
    new_body: Option<Text>,
    /// A copy of the body in its text, made once however often expressions read it.
    shared_body: OnceLock<Option<Text>>,
    text: Source<'a>,
}

/// The text that a record's values came from.
#[derive(Clone)]
enum Source<'a> {
    Own(Arc<Document>, &'a Syntax),
    /// A new record has no text yet, but may have been cut from another's.
    Borrowed(Option<Arc<Document>>),
}

impl<'a> Record<'a> {
    pub(crate) fn parse(
        schemas: Schemas<'a>,
        collection: Text,
        place: Place,
        text: &str,
        syntax: &'a Syntax,
    ) -> Edited<Self> {
        let document = Document::parse(text.to_owned(), syntax);
        let document = document.map_err(|error| Diagnostic::of_document(&error, place.location(), text, place.line))?;
        Ok(Self::of_document(schemas, collection, place, Arc::new(document), syntax))
    }

    pub(crate) fn of_document(
        schemas: Schemas<'a>,
        collection: Text,
        place: Place,
        document: Arc<Document>,
        syntax: &'a Syntax,
    ) -> Self {
        Self::with(schemas, collection, place, document.root().clone(), Source::Own(document, syntax))
    }

    /// Reads a record that has not been changed again, if it is to be of another syntax.
    pub(crate) fn read_as(&mut self, syntax: &'a Syntax) -> Edited {
        if self.syntax_read()? != syntax {
            *self = Self::parse(self.schemas, self.collection.clone(), self.place.clone(), self.text(), syntax)?;
        }
        Ok(())
    }

    /// The record as other schemas describe it.
    pub(crate) fn under(self, schemas: Schemas<'a>) -> Self {
        Self { schemas, ..self }
    }

    /// A record that is in no file yet. `from` is the document that its values were read from.
    pub(crate) fn create(
        schemas: Schemas<'a>,
        collection: Text,
        place: Place,
        data: Value,
        from: Option<Arc<Document>>,
    ) -> Self {
        Self::with(schemas, collection, place, data, Source::Borrowed(from))
    }

    fn with(schemas: Schemas<'a>, collection: Text, place: Place, data: Value, text: Source<'a>) -> Self {
        let (old, shown) = (data.clone(), place.clone());
        let (guests, new_body, shared_body) = (Vec::new(), None, OnceLock::new());
        Self {
            schemas,
            collection,
            place,
            data,
            old,
            shown,
            through_aliases: false,
            guests,
            new_body,
            shared_body,
            text,
        }
    }

    /// Its fields.
    pub fn data(&self) -> &Value {
        &self.data
    }

    /// Where it stands.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The name of its collection.
    pub fn collection(&self) -> &str {
        &self.collection
    }

    /// The text after a Markdown record's front matter.
    pub fn body(&self) -> Option<&str> {
        self.new_body.as_deref().or_else(|| self.document()?.body())
    }

    pub(crate) fn body_value(&self) -> Option<Value> {
        let shared = || self.shared_body.get_or_init(|| self.body().map(Text::from)).clone();
        self.new_body.clone().or_else(shared).map(Value::from)
    }

    /// Its key: a field, or else its path below the glob's fixed prefix, without the extension.
    pub fn key(&self) -> Option<Text> {
        self.definitions().find_map(|collection| match &collection.key {
            Some(field) => scalar_text(path::lookup(&self.data, field).or_else(|| path::lookup(&self.old, field))?),
            None => {
                let stem = split_extension(collection.files.below_prefix(&self.place.file)?).0;
                Some(self.place.ordinal.map_or_else(|| stem.into(), |ordinal| ecow::eco_format!("{stem}#{ordinal}")))
            }
        })
    }

    /// Its collection and key, with which its nodes' canonical paths start.
    pub fn canonical_name(&self) -> [Text; 2] {
        [self.collection.clone(), self.key().unwrap_or_default()]
    }

    /// Its text, as of the last change that was written into that.
    pub fn text(&self) -> &str {
        self.document().map_or("", |document| document.text())
    }

    /// Its text, with no copy unless another record shares it.
    pub(crate) fn into_text(self) -> String {
        match self.text {
            Source::Own(document, _) => Arc::unwrap_or_clone(document).into_text(),
            Source::Borrowed(_) => String::new(),
        }
    }

    /// Its collection in the schema that is asked first.
    pub(crate) fn definition(&self) -> Option<&'a Collection> {
        self.schemas.near.collection(&self.collection)
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &'a Collection> {
        self.schemas.collections(&self.collection)
    }

    pub(crate) fn document(&self) -> Option<&Arc<Document>> {
        match &self.text {
            Source::Own(document, _) => Some(document),
            Source::Borrowed(_) => None,
        }
    }
}

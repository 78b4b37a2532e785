//! One record while it is read or changed: its data, its place, and the text that it came from.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use restow_document::{Data, Document, Edit, Entry, Format, Origin, Rewritten, Syntax, Text, Value};

use crate::globs::{split_extension, split_folder};
use crate::path::{self, Match, Path, Segment, scalar_text};
use crate::plan::Position;
use crate::schema::{Collection, Schema, plain_syntax};
use crate::tree::{self, Edited};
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
        let (new_body, shared_body) = (None, OnceLock::new());
        Self { schemas, collection, place, data, old, shown, through_aliases: false, new_body, shared_body, text }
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

    /// The value at some keys, `$body`, `$file` and `$store` included.
    pub fn get(&self, keys: &[Text]) -> Option<Value> {
        match Pseudo::of(keys) {
            Some(Pseudo::Body) => self.body_value(),
            Some(Pseudo::File) => Some(self.place.file.clone().into()),
            Some(Pseudo::Store) => Some(self.place.store.clone().into()),
            None => path::lookup(&self.data, keys).cloned(),
        }
    }

    /// Whether writing at these keys would overwrite something. A blank body is nothing.
    pub(crate) fn holds(&self, keys: &[Text]) -> bool {
        match Pseudo::of(keys) {
            Some(Pseudo::Body) => self.body().is_some_and(|body| !body.trim().is_empty()),
            _ => self.get(keys).is_some(),
        }
    }

    /// The nodes that a path inside the record matches.
    pub fn find(&self, segments: &[Segment]) -> Vec<(Match, Value)> {
        if segments.iter().all(|segment| segment.key().is_some()) {
            let keys: Vec<Text> = segments.iter().filter_map(Segment::key).cloned().collect();
            return self.get(&keys).map(|value| (Match { keys, captures: Vec::new() }, value)).into_iter().collect();
        }
        path::find(&self.data, segments).into_iter().map(|(found, value)| (found, value.clone())).collect()
    }

    /// Creates or overwrites the node at some keys.
    pub(crate) fn set(&mut self, keys: &[Text], value: Value, position: &Position) -> Edited {
        if Pseudo::of(keys).is_none() && path::lookup(&self.data, keys).is_some() {
            return tree::node_mut(&mut self.data, keys).map(|node| node.assign(value));
        }
        self.insert(keys, Entry::new("", value), position)
    }

    /// Puts an entry where nothing is yet.
    pub(crate) fn insert(&mut self, keys: &[Text], entry: Entry, position: &Position) -> Edited {
        let Some(pseudo) = Pseudo::of(keys) else { return tree::insert(&mut self.data, keys, entry, position) };
        let (Data::String(text) | Data::Date(text)) = entry.value.data else {
            let message = format!("`{}` takes a string, not {}", Path::of(keys), entry.value.kind());
            return Err(Diagnostic::new("wrong-type", message));
        };
        match pseudo {
            Pseudo::Body => self.new_body = Some(text),
            Pseudo::File => self.move_to(self.place.store.clone(), text)?,
            Pseudo::Store if self.place.file.is_empty() => self.place.store = text,
            Pseudo::Store => self.move_to(text, self.place.file.clone())?,
        }
        Ok(())
    }

    /// Takes a node out.
    pub(crate) fn take(&mut self, keys: &[Text]) -> Edited<Entry> {
        match Pseudo::of(keys) {
            None => tree::take(&mut self.data, keys),
            Some(Pseudo::Body) => {
                let body = self.get(keys).unwrap_or_default();
                self.new_body = Some(Text::new());
                Ok(Entry::new("", body))
            }
            Some(_) => {
                Err(Diagnostic::new("invalid-operation", format!("a record cannot be without `{}`", Path::of(keys)))
                    .with_hint("to copy it to a field, use `add` with `compute: $file`"))
            }
        }
    }

    /// Gives a new record its file in a collection: the one that its `$file` names, or else one that fits its key.
    pub(crate) fn settle(&mut self, collection: &Text, key: Option<&Text>) -> Edited {
        let has_file = self.data.get("$file").is_some();
        self.lift_pseudo_fields()?;
        let definition = self.schemas.collections(collection).next();
        let field_key = definition.and_then(|own| scalar_text(path::lookup(&self.data, own.key.as_ref()?)?));
        let is_named_later = definition.is_some_and(|own| own.filename.is_some() || own.derives_key());
        let is_a_line = definition.is_some_and(|own| own.files.included().iter().all(|glob| own.files.names(glob)));
        let key = key.cloned().or(field_key);
        match (has_file, key) {
            (true, Some(key)) => definition.into_iter().try_for_each(|own| self.set_key(own, &key))?,
            (true, None) => {}
            (false, Some(key)) => self.rekey(collection, &key)?,
            (false, None) if is_named_later || is_a_line => self.place_at(collection, &"new".into())?,
            (false, None) => {
                let what = definition
                    .and_then(|own| own.key.as_ref())
                    .map_or("$file".into(), |field| Path::of(field).to_string());
                return Err(Diagnostic::new("missing-key", format!("the record needs `{what}`, which tells its file")));
            }
        }
        self.shown = self.place.clone();
        if definition.is_some_and(|own| !own.claims(&self.place.store, &self.place.file)) {
            return Err(Diagnostic::new(
                "outside-collection",
                format!("`{}` is not a file of `{collection}`", self.place.file),
            )
            .with_hint("`$file` starts at the store's root, and must fit the collection's globs"));
        }
        Ok(())
    }

    /// Moves `$body`, `$file` and `$store` out of the data, where a whole record given as a value has them.
    pub(crate) fn lift_pseudo_fields(&mut self) -> Edited {
        for (name, _) in Pseudo::ALL {
            let key = [Text::from(name)];
            if self.data.get(name).is_some() {
                let entry = tree::take(&mut self.data, &key)?;
                self.insert(&key, entry, &Position::Natural)?;
            }
        }
        Ok(())
    }

    /// Gives the record another file, and with it perhaps another collection.
    pub(crate) fn move_to(&mut self, store: Text, file: Text) -> Edited {
        if file.split('/').any(|step| matches!(step, "" | "." | "..")) || file.contains(['\0', '\\']) {
            return Err(Diagnostic::new(
                "unsafe-path",
                format!("`{}` is no path inside the store", file.escape_debug()),
            )
            .with_hint("a file's path starts at the store's root, and has no empty step, `.`, `..` or backslash"));
        }
        if (&store, &file) != (&self.place.store, &self.place.file) {
            let ordinal = self.place.ordinal.filter(|_| Format::of_path(&file) == Format::of_path(&self.place.file));
            self.place = Place { ordinal, ..Place::new(store, file) };
        }
        if !self.definitions().any(|collection| collection.claims(&self.place.store, &self.place.file)) {
            for schema in self.schemas.each() {
                if let Some(collection) = schema.collection_of(&self.place.store, &self.place.file)? {
                    self.collection = collection.name.clone();
                }
            }
        }
        Ok(())
    }

    /// Gives the record a key in a collection, and the file that goes with it.
    pub(crate) fn rekey(&mut self, collection: &Text, key: &Text) -> Edited {
        self.place_at(collection, key)?;
        self.schemas.collections(collection).take(1).try_for_each(|definition| self.set_key(definition, key))
    }

    fn set_key(&mut self, definition: &Collection, key: &Text) -> Edited {
        let Some(field) = &definition.key else { return Ok(()) };
        let value = path::lookup(&self.data, field).map_or_else(|| key.clone().into(), |held| name_like(held, key));
        self.set(field, value, &Position::Natural)
    }

    /// Moves the record to the file that goes with a key.
    fn place_at(&mut self, collection: &Text, key: &Text) -> Edited {
        let unknown = || Diagnostic::new("unknown-collection", format!("there is no collection `{collection}`"));
        let definition = self.schemas.collections(collection).next().ok_or_else(unknown)?;
        let (old_key, stays) = (self.key(), self.collection == *collection && self.document().is_some());
        let file = self.place.file.clone();
        let (stem, extension) = split_extension(&file);
        let (folder, name) = split_folder(stem);
        let new_file = match &definition.key {
            Some(_) if stays && old_key.as_deref() == Some(name) => Some(format!("{folder}{key}{extension}")),
            Some(_) if stays => Some(file.to_string()),
            _ if !stays
                && definition.files.included().iter().all(|glob| definition.files.names(glob))
                && (definition.key.is_some() || definition.holds_only_lines()) =>
            {
                definition.files.included().first().cloned()
            }
            _ => definition.files.file_for(key, &[extension]),
        };
        let new_file = new_file.ok_or_else(|| {
            Diagnostic::new("outside-collection", format!("no file of `{collection}` can have the key `{key}`"))
                .with_hint("choose a key that fits the collection's globs, or set `$file`")
        })?;
        self.collection = collection.clone();
        let store = definition.stores.iter().flatten().next().filter(|_| !definition.spans(&self.place.store));
        self.move_to(store.unwrap_or(&self.place.store).clone(), new_file.into())
    }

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
        rendered
            .map_err(|error| self.blame_span(error.span(), Diagnostic::new(error.code(), &error).or_hint(error.hint())))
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
        (self.new_body, self.shared_body, self.through_aliases) = (None, OnceLock::new(), false);
        self.text = Source::Own(Arc::new(document), syntax);
    }

    /// Places a problem at the node with these keys, or the nearest one above it that is in the text.
    pub(crate) fn blame(&self, keys: &[Text], problem: Diagnostic) -> Diagnostic {
        let origin = (0..=keys.len()).rev().find_map(|depth| {
            let (key, parent) = keys[..depth].split_last()?;
            let entry = path::lookup(&self.data, parent)?.as_map().and_then(|map| map.entry(key));
            let own = |origin: &Origin| self.span(Some(*origin)).is_some();
            entry.and_then(Entry::origin).filter(own).or(path::lookup(&self.data, &keys[..depth])?.origin().filter(own))
        });
        self.blame_span(self.span(origin), problem)
    }

    /// Places a problem at a value or key of its text.
    pub fn blame_origin(&self, origin: Option<Origin>, problem: Diagnostic) -> Diagnostic {
        self.blame_span(self.span(origin), problem)
    }

    /// As [`Self::blame`], unless the problem has its place already.
    pub(crate) fn locate(&self, keys: &[Text], problem: Diagnostic) -> Diagnostic {
        if problem.location.is_some() { problem } else { self.blame(keys, problem) }
    }

    pub(crate) fn span(&self, origin: Option<Origin>) -> Option<Range<usize>> {
        self.document()?.span(origin?)
    }

    pub(crate) fn blame_span(&self, span: Option<Range<usize>>, problem: Diagnostic) -> Diagnostic {
        let location = self.shown.location();
        problem.at(match self.document() {
            Some(document) => location.narrowed(document.text(), span.or(Some(0..0)), self.shown.line),
            None => location,
        })
    }

    /// The warnings of its text, such as a key that stands twice.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let found = self.document().into_iter().flat_map(|document| document.warnings()).take(MOST_PER_RECORD);
        found.map(|warning| {
            self.blame_span(warning.span(), Diagnostic::new(warning.code(), warning).or_hint(warning.hint()))
        })
    }
}

/// How many problems of one kind a record reports. Finding a line costs a pass over the text.
pub(crate) const MOST_PER_RECORD: usize = 50;

/// A name in the type of the value that it replaces, so that a numeric id stays a number.
pub(crate) fn name_like(held: &Value, name: &str) -> Value {
    match (&held.data, restow_document::Number::parse(name)) {
        (Data::Number(_), Some(number)) => number.into(),
        (Data::Date(_), _) => Value::date(name).unwrap_or_else(|| name.into()),
        _ => name.into(),
    }
}

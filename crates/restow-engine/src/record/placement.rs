//! Which file a record is in, and how that follows from its key.

use restow_document::{Data, Format, Text, Value};

use super::{Place, Pseudo, Record};
use crate::Diagnostic;
use crate::file_path::{split_extension, split_folder};
use crate::path::{self, Path, scalar_text};
use crate::plan::Position;
use crate::schema::{Collection, unknown_collection};
use crate::tree::{self, Edited};

impl Record<'_> {
    /// Gives a new record its file in a collection: the one that its `$file` names, or else one that fits its key.
    pub(crate) fn settle(&mut self, collection: &Text, key: Option<&Text>) -> Edited {
        let has_file = self.data.get("$file").is_some();
        self.lift_pseudo_fields()?;
        let definition = self.schemas.collections(collection).next();
        let field_key = definition.and_then(|own| scalar_text(path::lookup(&self.data, own.key.as_ref()?)?));
        let is_named_later = definition.is_some_and(|own| own.filename.is_some() || own.derives_key());
        let is_a_line = definition.is_some_and(|own| own.files.has_only_names());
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
        let unknown = || unknown_collection(collection, self.schemas.near.all().map(|own| own.name.as_str()));
        let definition = self.schemas.collections(collection).next().ok_or_else(unknown)?;
        let (old_key, stays) = (self.key(), self.collection == *collection && self.document().is_some());
        let file = self.place.file.clone();
        let (stem, extension) = split_extension(&file);
        let (folder, name) = split_folder(stem);
        let new_file = match &definition.key {
            Some(_) if stays && old_key.as_deref() == Some(name) => Some(format!("{folder}{key}{extension}")),
            Some(_) if stays => Some(file.to_string()),
            _ if !stays
                && definition.files.has_only_names()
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
}

/// A name in the type of the value that it replaces, so that a numeric id stays a number.
pub(crate) fn name_like(held: &Value, name: &str) -> Value {
    match (&held.data, restow_document::Number::parse(name)) {
        (Data::Number(_), Some(number)) => number.into(),
        (Data::Date(_), _) => Value::date(name).unwrap_or_else(|| name.into()),
        _ => name.into(),
    }
}

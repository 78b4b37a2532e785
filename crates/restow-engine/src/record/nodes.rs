//! Reading and writing a record's nodes, `$body`, `$file` and `$store` among them.

use rayon::iter::Either;
use restow_document::{Data, Entry, Text, Value};

use super::{Pseudo, Record};
use crate::Diagnostic;
use crate::path::{self, Match, Path, Segment};
use crate::plan::Position;
use crate::tree::{self, Edited};

impl<'a> Record<'a> {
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
    pub fn find(&self, segments: &[Segment]) -> impl Iterator<Item = (Match, Value)> + use<'_, 'a> {
        if segments.iter().all(|segment| segment.key().is_some()) {
            let keys: Vec<Text> = segments.iter().filter_map(Segment::key).cloned().collect();
            return Either::Left(
                self.get(&keys).map(|value| (Match { keys, captures: Vec::new() }, value)).into_iter(),
            );
        }
        Either::Right(path::find(&self.data, segments).into_iter().map(|(found, value)| (found, value.clone())))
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
}

//! Files read and staged in a transaction.

use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use restow_document::MAX_DOCUMENT_BYTES;
use restow_engine::Checked;
use restow_engine::run::{FileRef, Lines};

use super::{Access, Io, Plain, is_same};
use crate::error::{cannot, diagnostics};
use crate::lifecycle::{self, Output, Place, Role, Selection, Stream, Transaction, Walk};
use crate::stores::Located;

/// Stores that are left out are not in the transaction, and are read without its lock.
pub(crate) struct Locked<'l> {
    pub(crate) transaction: &'l Transaction,
    stores: &'l [Located],
    outside: &'l Plain<'l>,
    written: Vec<AtomicBool>,
}

fn role(file: FileRef<'_>) -> Role {
    if file.is_record { Role::Record } else { Role::Other }
}

impl<'l> Locked<'l> {
    pub(crate) fn new(transaction: &'l Transaction, stores: &'l [Located], outside: &'l Plain<'l>) -> Self {
        Self { transaction, stores, outside, written: stores.iter().map(|_| false.into()).collect() }
    }

    /// The place of a file that is written.
    fn destination<'f>(&self, file: FileRef<'f>) -> Io<Place<'f>> {
        self.stores[file.store].check_free(file.path)?;
        self.written[file.store].store(true, Ordering::Relaxed);
        self.place(file)
    }

    /// A store's position in the transaction.
    pub(crate) fn position(&self, store: usize) -> Option<usize> {
        (!self.stores[store].is_left_out)
            .then(|| self.stores[..store].iter().filter(|store| !store.is_left_out).count())
    }

    fn place<'f>(&self, file: FileRef<'f>) -> Io<Place<'f>> {
        Ok((self.position(file.store).ok_or(lifecycle::Error::NoSuchStore(file.store))?, file.path))
    }
}

impl Access for Locked<'_> {
    fn scan(&self, store: usize, selection: Arc<dyn Selection>) -> Io<Walk> {
        match self.position(store) {
            Some(store) => self.transaction.scan(store, selection),
            None => self.outside.scan(store, selection),
        }
    }

    fn read_other(&self, store: usize, path: &str, limit: u64) -> Io<Option<Vec<u8>>> {
        match self.position(store) {
            Some(store) => {
                Ok(self.transaction.read_if_present(store, path, Role::Other, limit)?.map(|source| source.into_bytes()))
            }
            None => self.outside.read_other(store, path, limit),
        }
    }

    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Io {
        let Some(store) = self.position(file.store) else { return self.outside.edit(file, edit) };
        let source = self.transaction.read(store, file.path, role(file), MAX_DOCUMENT_BYTES as u64)?;
        edit(source.bytes()).map_or(Ok(()), |text| self.transaction.replace(&source, text.as_bytes()))
    }

    fn lines(&self, file: FileRef<'_>) -> Io<Box<dyn Lines + '_>> {
        let Some(store) = self.position(file.store) else { return self.outside.lines(file) };
        let stream = self.transaction.stream(store, file.path, role(file))?;
        Ok(Box::new(StagedLines { stream, output: None, root: self.stores[file.store].root() }))
    }

    fn write(&self, file: FileRef<'_>, parts: &mut dyn Iterator<Item = String>, like: Option<FileRef<'_>>) -> Io {
        let ((store, path), transaction) = (self.destination(file)?, self.transaction);
        let (replaces, like) =
            (like.is_some_and(|like| is_same(like, file)), like.map(|like| self.place(like)).transpose()?);
        let (first, second) = (parts.next().unwrap_or_default(), parts.next());
        if second.is_none() {
            return match replaces {
                true => transaction.replace_path(store, path, first.as_bytes()),
                false => transaction.create(store, path, role(file), first.as_bytes(), like),
            };
        }
        let old = replaces.then(|| transaction.stream(store, path, role(file))).transpose()?;
        let mut output = old.as_ref().map_or_else(|| transaction.output(store, path), |old| old.rewrite(0))?;
        let written =
            [first].into_iter().chain(second).chain(parts).try_for_each(|part| output.write_all(part.as_bytes()));
        written.map_err(|source| lifecycle::Error::Io {
            action: "stage",
            file: self.stores[file.store].root().join(path),
            source,
        })?;
        match old {
            Some(old) => old.replace(output),
            None => transaction.create_from(output, role(file), like),
        }
    }

    fn move_file(&self, from: FileRef<'_>, to: FileRef<'_>) -> Io {
        self.transaction.move_file(self.place(from)?, self.destination(to)?, role(to))
    }

    fn has_written_to(&self, store: usize) -> bool {
        self.written[store].load(Ordering::Relaxed)
    }

    fn remove(&self, file: FileRef<'_>) -> Io {
        self.place(file).and_then(|(store, path)| self.transaction.remove(store, path))
    }

    fn move_folder(&self, store: usize, from: &str, to: &str) -> Io {
        let from = (self.position(store).ok_or(lifecycle::Error::NoSuchStore(store))?, from);
        self.transaction.create_folder(from.0, to, Some(from))?;
        self.transaction.remove_folder(from.0, from.1)
    }
}

struct StagedLines<'t> {
    stream: Stream<'t>,
    output: Option<Output<'t>>,
    root: &'t Path,
}

impl Lines for StagedLines<'_> {
    fn source(&mut self) -> &mut dyn BufRead {
        &mut self.stream
    }
    fn write(&mut self, unchanged: u64, text: &str) -> Checked<()> {
        let output = self
            .output
            .take()
            .map_or_else(|| self.stream.rewrite(unchanged), Ok)
            .map_err(|error| diagnostics(&error))?;
        Ok(self
            .output
            .insert(output)
            .write_all(text.as_bytes())
            .map_err(|error| cannot("stage a file in", self.root, &error))?)
    }

    fn finish(self: Box<Self>) -> Checked<()> {
        let finished = match self.output {
            Some(output) => self.stream.replace(output),
            None => self.stream.finish().map(drop),
        };
        finished.map_err(|error| diagnostics(&error))
    }
}

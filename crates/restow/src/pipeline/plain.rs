//! Files read with no lock and no write. What a dry run would change is only drafted.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

use restow_document::{MAX_DOCUMENT_BYTES, Text};
use restow_engine::run::{FileRef, Lines, Spooled};
use restow_engine::{Checked, locked};

use super::{Access, Io, Spool, is_same, spool};
use crate::lifecycle::{self, Digest, Hashing, Selection, Walk, merkle_root};
use crate::stores::Located;

pub(crate) struct Plain<'p> {
    stores: &'p [Located],
    spool: &'p Spool,
    /// For each store, the record files that were read; none unless someone asked for them.
    digests: Vec<Mutex<Vec<(Text, Digest)>>>,
    drafts: Mutex<Vec<Draft>>,
}

/// A change that a dry run would make.
pub(crate) struct Draft {
    /// The store and path before and after.
    pub(crate) old: Option<(usize, String)>,
    pub(crate) new: Option<(usize, String)>,
    /// The file that a new one takes after.
    pub(crate) like: Option<(usize, String)>,
    /// How many of the old bytes the new file starts with. The parts follow them.
    pub(crate) kept: u64,
    pub(crate) parts: Vec<Spooled>,
}

fn name(file: FileRef<'_>) -> Option<(usize, String)> {
    Some((file.store, file.path.to_string()))
}

impl<'p> Plain<'p> {
    pub(crate) fn new(stores: &'p [Located], spool: &'p Spool) -> Self {
        Self { stores, spool, digests: Vec::new(), drafts: Mutex::default() }
    }

    /// Also hashes the records that it reads.
    pub(crate) fn hashing(self) -> Self {
        Self { digests: self.stores.iter().map(|_| Mutex::default()).collect(), ..self }
    }

    /// Fails if a commit is unfinished in any store, whose files may then be part old and part new.
    pub(crate) fn check_settled<'s>(stores: impl IntoIterator<Item = &'s Located>) -> Io {
        stores.into_iter().try_for_each(|store| match lifecycle::pending_journal(&store.dir)? {
            true => Err(lifecycle::Error::JournalPending { file: store.root().to_owned() }),
            false => Ok(()),
        })
    }

    pub(crate) fn merkle_root(&self, store: usize) -> Option<Digest> {
        let mut files = locked(self.digests.get(store)?);
        rayon::slice::ParallelSliceMut::par_sort_unstable(&mut files[..]);
        Some(merkle_root(&files))
    }

    pub(crate) fn take_drafts(&self) -> Vec<Draft> {
        std::mem::take(&mut locked(&self.drafts))
    }

    fn note(&self, file: FileRef<'_>, digest: impl FnOnce() -> Digest) {
        if let Some(digests) = self.digests.get(file.store).filter(|_| file.is_record) {
            let entry = (file.path.to_owned(), digest());
            locked(digests).push(entry);
        }
    }

    fn draft(&self, old: Option<FileRef<'_>>, new: Option<FileRef<'_>>, kept: u64, parts: Vec<Spooled>) {
        locked(&self.drafts).push(Draft { old: old.and_then(name), new: new.and_then(name), like: None, kept, parts });
    }
}

impl Access for Plain<'_> {
    fn scan(&self, store: usize, selection: Arc<dyn Selection>) -> Io<Walk> {
        self.stores[store].files.walk(&*selection)
    }

    fn read_other(&self, store: usize, path: &str, limit: u64) -> Io<Option<Vec<u8>>> {
        self.stores[store].files.read_if_present(path, limit)
    }

    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Io {
        let bytes = self.stores[file.store].files.read(file.path, MAX_DOCUMENT_BYTES as u64)?;
        self.note(file, || Digest::of(&bytes));
        edit(&bytes).map_or(Ok(()), |text| self.write(file, &mut [text].into_iter(), Some(file)))
    }

    fn lines(&self, file: FileRef<'_>) -> Io<Box<dyn Lines + '_>> {
        let source: Box<dyn Read> = Box::new(self.stores[file.store].files.stream(file.path)?);
        let source = match self.digests.is_empty() {
            true => Source::Bare(BufReader::new(source)),
            false => Source::Hashed(BufReader::new(Hashing::new(source)).into()),
        };
        let (store, path) = (file.store, file.path.clone());
        Ok(Box::new(PlainLines { plain: self, store, path, source, draft: None }))
    }

    fn write(&self, file: FileRef<'_>, parts: &mut dyn Iterator<Item = String>, like: Option<FileRef<'_>>) -> Io {
        let parts = parts.map(|part| self.spool.put(&part)).collect::<io::Result<_>>();
        let parts = parts.map_err(|source| lifecycle::Error::Io {
            action: "keep working data in",
            file: std::env::temp_dir(),
            source,
        })?;
        let old = like.filter(|like| is_same(*like, file)).and_then(name);
        let like = like.filter(|_| old.is_none()).and_then(name);
        locked(&self.drafts).push(Draft { old, new: name(file), like, kept: 0, parts });
        Ok(())
    }

    fn move_file(&self, from: FileRef<'_>, to: FileRef<'_>) -> Io {
        self.draft(Some(from), Some(to), u64::MAX, Vec::new());
        Ok(())
    }

    fn has_written_to(&self, store: usize) -> bool {
        locked(&self.drafts).iter().any(|draft| draft.new.as_ref().is_some_and(|(own, _)| *own == store))
    }

    fn remove(&self, file: FileRef<'_>) -> Io {
        self.draft(Some(file), None, 0, Vec::new());
        Ok(())
    }
}

/// A file's bytes, hashed only if someone asked for digests.
enum Source {
    Hashed(Box<BufReader<Hashing<Box<dyn Read>>>>),
    Bare(BufReader<Box<dyn Read>>),
}

struct PlainLines<'p> {
    plain: &'p Plain<'p>,
    store: usize,
    path: Text,
    source: Source,
    /// The bytes kept, the parts, and the size of both.
    draft: Option<(u64, Vec<Spooled>, u64)>,
}

impl Lines for PlainLines<'_> {
    fn source(&mut self) -> &mut dyn BufRead {
        match &mut self.source {
            Source::Hashed(source) => source,
            Source::Bare(source) => source,
        }
    }
    fn write(&mut self, unchanged: u64, text: &str) -> Checked<()> {
        let (_, parts, size) = self.draft.get_or_insert((unchanged, Vec::new(), unchanged));
        // Nobody can be shown a file past this size, so one part beyond it is enough to tell.
        if *size <= crate::migrator::LARGEST_SHOWN {
            *size += text.len() as u64;
            parts.push(self.plain.spool.put(text).map_err(|error| spool::failure(&error))?);
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Checked<()> {
        let Self { plain, store, path, source, draft } = *self;
        let file = FileRef { store, path: &path, is_record: true };
        if let Source::Hashed(source) = source {
            plain.note(file, || source.get_ref().digest());
        }
        draft.into_iter().for_each(|(kept, parts, _)| plain.draft(Some(file), Some(file), kept, parts));
        Ok(())
    }
}

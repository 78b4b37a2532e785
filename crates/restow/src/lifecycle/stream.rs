//! Files too large for memory. Each is read, hashed and archived by one thread and written by another, while the
//! caller parses.

use std::io::{self, BufRead, Read, Write};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use restow_engine::locked;

use super::digest::{self, CHUNK, Digest, Hashing, Milestone};
use super::error::{Context, Error, Result};
use super::index::{Role, Seen, Staged};
use super::metadata::{Metadata, Model};
use super::stage::Place;
use super::workspace::Workspace;
use super::{SnapshotMode, Transaction};
use crate::fs::{Cursor, File, Stat};

/// Chunks in flight between two threads.
const QUEUE: usize = 16;
/// Chunks from one milestone to the next.
const STRETCH: usize = 16;

/// A file being read in a transaction. A read that fails carries the [`Error`] inside its [`io::Error`].
///
/// It counts as read once it has given its last byte. Open only one stream for a file at a time.
pub(crate) struct Stream<'t> {
    transaction: &'t Transaction,
    reading: Arc<Reading>,
    store: usize,
    chunk: io::Cursor<Vec<u8>>,
    chunks: Option<Receiver<Vec<u8>>>,
    thread: Option<JoinHandle<Result<Option<Digest>>>>,
    digest: Option<Digest>,
}

/// What the reading thread needs.
struct Reading {
    workspace: Arc<Workspace>,
    path: String,
    file: Box<dyn File>,
    stat: Stat,
    role: Role,
    opened_at: SystemTime,
    should_archive: AtomicBool,
}

/// A staged file being written. It has no effect unless it is given to [`Stream::replace`] or
/// [`Transaction::create_from`].
pub(crate) struct Output<'t> {
    workspace: &'t Workspace,
    path: String,
    slot: usize,
    file: Arc<dyn File>,
    chunk: Vec<u8>,
    writer: Option<Writer>,
}

type Writer = (SyncSender<Vec<u8>>, JoinHandle<io::Result<((Digest, u64), Vec<Milestone>)>>);

impl Transaction {
    /// Reads a file of any size in bounded memory. Otherwise like [`Transaction::read`].
    pub(crate) fn stream(&self, store: usize, path: &str, role: Role) -> Result<Stream<'_>> {
        let (workspace, opened_at) = (self.workspace(store)?.clone(), SystemTime::now());
        let full = workspace.store.checked(path)?;
        let (file, stat) = workspace.store.disk.open_existing(&full)?;
        let should_archive = AtomicBool::new(workspace.archives_when_read(role));
        let reading = Arc::new(Reading { workspace, path: path.into(), file, stat, role, opened_at, should_archive });
        let chunk = io::Cursor::default();
        let mut stream = Stream { transaction: self, reading, store, chunk, chunks: None, thread: None, digest: None };
        let (sender, chunks) = sync_channel(QUEUE);
        if stat.size <= CHUNK as u64 {
            stream.digest = stream.reading.run(&sender)?;
        } else {
            let reading = stream.reading.clone();
            stream.thread = Some(thread::Builder::new().spawn(move || reading.run(&sender)).cannot("read", &full)?);
        }
        stream.chunks = Some(chunks);
        Ok(stream)
    }

    /// Starts a file of any size for [`Transaction::create_from`] to create at this path.
    pub(crate) fn output(&self, store: usize, path: &str) -> Result<Output<'_>> {
        let workspace = self.workspace(store)?;
        let (slot, file) = workspace.create_slot(path, 0o600)?;
        Ok(Output { workspace, path: path.into(), slot, file: file.into(), chunk: Vec::new(), writer: None })
    }

    /// Like [`Transaction::create`], with the store, path and bytes of `output`.
    pub(crate) fn create_from(&self, output: Output<'_>, role: Role, like: Option<Place<'_>>) -> Result<()> {
        let is_its_store = |workspace: &Arc<Workspace>| std::ptr::eq(&**workspace, output.workspace);
        let store = self.workspaces.iter().position(is_its_store).unwrap_or(usize::MAX);
        self.create_with((store, &output.path.clone()), role, like, |workspace, model| {
            // Only a file created with the folder's mode shows what the umask makes of it.
            let model = match model {
                Model::NewIn(_) => &Model::Like(workspace.write_bytes(&output.path, model, b"")?.content.metadata),
                other => other,
            };
            output.finish(model)
        })
    }
}

impl Reading {
    /// Reads as many bytes as the file had when it was opened. Gives `None` if the consumer left early.
    fn run(&self, consumer: &SyncSender<Vec<u8>>) -> Result<Option<Digest>> {
        let (workspace, full) = (&self.workspace, self.workspace.store.path(&self.path));
        let is_archived = workspace.index.with(&self.path, |entry| entry.seen.as_ref()?.archived_at).is_some();
        let mut member: Option<(u64, Cursor<&dyn File>)> = None;
        let mut source = workspace.options.interruptible(self.first_bytes(self.stat.size));
        let mut hashed = Hashing::new(io::sink());
        let mut read_all = || loop {
            if member.is_none() && !is_archived && self.should_archive.load(Ordering::Relaxed) {
                let place = workspace.archive()?.reserve(&self.path, &Metadata::of(&self.stat), self.stat.size)?;
                let (_, place) = member.insert((place.offset, place));
                let missed =
                    digest::copy(self.first_bytes(hashed.size), place, hashed.size).cannot("archive", &full)?;
                if missed.0 != hashed.digest() {
                    return Err(workspace.changed(&self.path));
                }
            }
            let mut chunk = vec![0; (self.stat.size - hashed.size).min(CHUNK as u64) as usize];
            if chunk.is_empty() {
                let seen =
                    Seen::new((hashed.digest(), hashed.size), &self.stat, self.role, self.opened_at, workspace.mount);
                let archived_at = member.as_ref().and_then(|(offset, _)| NonZeroU64::new(*offset));
                workspace.remember(&self.path, Seen { archived_at, is_stream: true, ..seen })?;
                return Ok(Some(hashed.digest()));
            }
            match source.read_exact(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err(workspace.changed(&self.path)),
                result => result.and_then(|()| hashed.write_all(&chunk)).cannot("read", &full)?,
            }
            member.iter_mut().try_for_each(|(_, place)| place.write_all(&chunk)).cannot("archive", &full)?;
            // A member once begun has to be finished.
            if consumer.send(chunk).is_err() && member.is_none() {
                return Ok(None);
            }
        };
        let outcome = read_all();
        if outcome.is_err() && member.is_some() {
            workspace.archive()?.spoil();
        }
        outcome
    }

    fn first_bytes(&self, size: u64) -> impl Read + '_ {
        Cursor { file: &*self.file, offset: 0 }.take(size)
    }
}

impl<'t> Stream<'t> {
    /// Starts the replacement with the first `unchanged` bytes of the file. Call it at the first change, so that
    /// a file with none costs no write.
    pub(crate) fn rewrite(&self, unchanged: u64) -> Result<Output<'t>> {
        let Reading { workspace, path, should_archive, .. } = &*self.reading;
        should_archive.store(workspace.options.snapshot != SnapshotMode::None, Ordering::Relaxed);
        let mut output = self.transaction.output(self.store, path)?;
        let mut start = workspace.options.interruptible(self.reading.first_bytes(unchanged));
        match io::copy(&mut start, &mut output).map_err(|source| workspace.cannot_stage(path, source))? {
            copied if copied == unchanged => Ok(output),
            _ => Err(workspace.changed(path)),
        }
    }

    /// Reads what is left, and gives the file's digest.
    pub(crate) fn finish(mut self) -> Result<Digest> {
        let full = self.reading.workspace.store.path(&self.reading.path);
        io::copy(&mut self, &mut io::sink()).cannot("read", &full)?;
        self.digest.ok_or(Error::Incomplete)
    }

    /// Reads what is left, and replaces the file with `output`. Equal bytes stage nothing.
    pub(crate) fn replace(self, mut output: Output<'t>) -> Result<()> {
        let (transaction, store, path) = (self.transaction, self.store, self.reading.path.clone());
        let (old, written) = transaction.all_or_nothing(|| Ok((self.finish()?, output.close()?)))?;
        if old == written.0 {
            return Ok(());
        }
        transaction.replace_with(store, &path, None, |workspace, model| {
            workspace.finish_slot(&path, model, output.slot, &*output.file, written)
        })
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() {
            if let Some(chunk) = self.chunks.as_ref().and_then(|chunks| chunks.recv().ok()) {
                self.chunk = io::Cursor::new(chunk);
            } else if let Some(thread) = self.thread.take() {
                self.digest = join(thread).map_err(io::Error::other)?;
            } else if self.digest.is_none() {
                return Err(io::Error::other(Error::Incomplete));
            }
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.chunk.consume(count);
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.chunks = None;
        self.thread.take().map(join);
    }
}

impl Output<'_> {
    fn close(&mut self) -> Result<(Digest, u64)> {
        let last = std::mem::take(&mut self.chunk);
        let written = match self.writer.take() {
            None => self.file.write_all_at(&last, 0).map(|()| (Digest::of(&last), last.len() as u64)),
            Some((sender, thread)) => {
                // If the thread has stopped, joining it tells why.
                let _ = sender.send(last);
                drop(sender);
                join(thread).map(|(whole, milestones)| {
                    locked(&self.workspace.milestones).insert(self.slot, milestones);
                    whole
                })
            }
        };
        written.map_err(|source| self.workspace.cannot_stage(&self.path, source))
    }

    fn finish(mut self, model: &Model) -> Result<Staged> {
        let written = self.close()?;
        self.workspace.finish_slot(&self.path, model, self.slot, &*self.file, written)
    }

    fn start_writer(&self) -> io::Result<Writer> {
        let (sender, chunks) = sync_channel::<Vec<u8>>(QUEUE);
        let mut file = Hashing::new(Cursor { file: self.file.clone(), offset: 0 });
        let write = move || {
            let mut milestones = Vec::new();
            for (count, chunk) in (1_usize..).zip(chunks) {
                file.write_all(&chunk)?;
                milestones.extend(count.is_multiple_of(STRETCH).then(|| file.resume(io::sink())));
            }
            Ok(((file.digest(), file.size), milestones))
        };
        Ok((sender, thread::Builder::new().spawn(write)?))
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() >= CHUNK {
            let writer = self.writer.take().map_or_else(|| self.start_writer(), Ok)?;
            // A failure to write is reported when the output is closed.
            let _ =
                self.writer.insert(writer).0.send(std::mem::replace(&mut self.chunk, Vec::with_capacity(2 * CHUNK)));
        }
        self.chunk.write(bytes.get(..CHUNK).unwrap_or(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = join(thread);
        }
    }
}

fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

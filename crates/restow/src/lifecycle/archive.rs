//! Writing a snapshot: a plain tar file that many threads add to at once.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use restow_engine::locked;

use super::digest::{CHUNK, Digest, Hashing};
use super::error::{Context, Result};
use super::metadata::Metadata;
use super::snapshot::{self, BLOCK, FORMAT, Frames, Seal, padded};
use super::store::Store;
use crate::fs::{Attribute, Cursor, File};

pub(super) struct Archive {
    file: Box<dyn File>,
    path: PathBuf,
    tail: Mutex<Tail>,
}

/// The end of the archive: small members gather here, and are written outside the lock.
#[derive(Default)]
struct Tail {
    start: u64,
    bytes: Vec<u8>,
    frames: Frames,
    /// A lost write leaves a hole, so the archive must never be sealed.
    failure: Option<io::ErrorKind>,
}

impl Tail {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Takes the gathered bytes with their offset, and leaves a gap after them.
    fn take(&mut self, gap: u64) -> (Vec<u8>, u64) {
        let start = self.start;
        self.start = self.end() + gap;
        (std::mem::take(&mut self.bytes), start)
    }
}

impl Archive {
    pub(super) fn create(store: &Store) -> Result<Self> {
        let path = store.partial_snapshot();
        // A backup folder elsewhere outlives a store that a crash kept from being created.
        store.disk.delete(&path)?;
        let file = store.disk.create_private(&path)?;
        store.hand_over(&*file);
        Ok(Self { file, path, tail: Mutex::default() })
    }

    /// Adds a member, and gives the offset of its bytes.
    pub(super) fn add(&self, path: &str, metadata: &Metadata, bytes: &[u8]) -> Result<u64> {
        if bytes.len() >= CHUNK {
            let offset = self.reserve(path, metadata, bytes.len() as u64)?.offset;
            return self.write(bytes, offset).map(|()| offset);
        }
        let header = header(path, metadata, bytes.len() as u64).cannot("write", &self.path)?;
        let frame = Frames::of(&header);
        let mut tail = locked(&self.tail);
        tail.frames.add(frame);
        tail.bytes.extend_from_slice(&header);
        let offset = tail.end();
        tail.bytes.extend_from_slice(bytes);
        let length = tail.bytes.len().next_multiple_of(BLOCK as usize);
        tail.bytes.resize(length, 0);
        if length >= CHUNK {
            let (bytes, start) = tail.take(0);
            tail.bytes.reserve(2 * CHUNK);
            drop(tail);
            self.write(&bytes, start)?;
        }
        Ok(offset)
    }

    /// Adds a member's header, and gives the place to write its `size` bytes.
    pub(super) fn reserve(&self, path: &str, metadata: &Metadata, size: u64) -> Result<Cursor<&dyn File>> {
        let header = header(path, metadata, size).cannot("write", &self.path)?;
        let mut tail = locked(&self.tail);
        tail.frames.add(Frames::of(&header));
        tail.bytes.extend_from_slice(&header);
        let offset = tail.end();
        let (bytes, start) = tail.take(padded(size));
        drop(tail);
        self.write(&bytes, start)?;
        Ok(Cursor { file: &*self.file, offset })
    }

    /// Notes that a reserved member was not written in full.
    pub(super) fn spoil(&self) {
        locked(&self.tail).failure.get_or_insert(io::ErrorKind::UnexpectedEof);
    }

    fn write(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let written = self.file.write_all_at(bytes, offset);
        written.inspect_err(|error| locked(&self.tail).failure = Some(error.kind())).cannot("write", &self.path)
    }

    /// Ends the archive with its manifest and the seal that finds and covers it.
    pub(super) fn seal(&self, time: i64, manifest: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut tail = std::mem::take(&mut *locked(&self.tail));
        let metadata = Metadata { mode: 0o600, modified: time, ..Metadata::default() };
        let finish = move || {
            tail.failure.map_or(Ok(()), Err)?;
            self.file.write_all_at(&tail.bytes, tail.start)?;
            let offset = tail.end() + BLOCK;
            let mut out = BufWriter::with_capacity(CHUNK, Hashing::new(Cursor { file: &*self.file, offset }));
            manifest(&mut out)?;
            out.flush()?;
            let (digest, size): (Digest, u64) = (out.get_ref().digest(), out.get_ref().size);
            let manifest_header = header(snapshot::MANIFEST, &metadata, size)?;
            self.file.write_all_at(&manifest_header, tail.end())?;

            let mut end = header(snapshot::SEAL, &metadata, BLOCK)?;
            tail.frames.add(Frames::of(&manifest_header));
            tail.frames.add(Frames::of(&end));
            end.extend(Seal { format: FORMAT, offset, size, digest, frames: tail.frames }.to_block()?);
            end.extend([0; 2 * BLOCK as usize]);
            self.file.write_all_at(&end, offset + padded(size))?;
            self.file.set(Attribute::Mode(0o444))
        };
        finish().cannot("write", &self.path)
    }
}

/// The blocks before a member's bytes: more than one if its path is long.
fn header(path: &str, metadata: &Metadata, size: u64) -> io::Result<Vec<u8>> {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(metadata.mode);
    header.set_uid(metadata.user.into());
    header.set_gid(metadata.group.into());
    header.set_mtime(u64::try_from(metadata.modified / 1_000_000_000).unwrap_or(0));
    if header.set_path(path).is_ok() {
        header.set_cksum();
        return Ok(header.as_bytes().into());
    }
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, path, io::empty())?;
    Ok(std::mem::take(builder.get_mut()))
}

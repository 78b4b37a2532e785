//! A snapshot's manifest, and reading a snapshot back.
//!
//! The seal at the end of the tar file finds the manifest, and the manifest finds each member. Names in tar headers are
//! for `tar` alone, so they cannot send a restored file anywhere.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::digest::{self, CHUNK, Digest};
use super::disk::Disk;
use super::error::{Context, Error, Result};
use super::metadata::{Content, Metadata};
use super::{Run, names};
use crate::fs::{Cursor, File};

pub(super) const FORMAT: u32 = 1;
pub(super) const BLOCK: u64 = 512;
pub(super) const MANIFEST: &str = ".restow/manifest.jsonl";
pub(super) const SEAL: &str = ".restow/seal.json";
/// The seal's header and bytes, and the two empty blocks that end a tar file.
const END: u64 = 4 * BLOCK;
/// No header is larger, even for the longest path.
const LARGEST_HEADER: u64 = 64 << 10;
/// How many members or lines are checked at a time.
const BATCH: usize = 4096;

pub(super) fn padded(size: u64) -> u64 {
    size.div_ceil(BLOCK).saturating_mul(BLOCK)
}

/// A checksum of all tar headers that does not depend on the order in which threads add them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Frames(Digest);

impl Frames {
    pub(super) fn of(header: &[u8]) -> Self {
        Self(Digest::of(header))
    }

    pub(super) fn add(&mut self, other: Self) {
        self.0.0.iter_mut().zip(other.0.0).for_each(|(sum, byte)| *sum = sum.wrapping_add(byte));
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seal {
    pub(super) format: u32,
    /// Of the manifest.
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) digest: Digest,
    pub(super) frames: Frames,
}

impl Seal {
    pub(super) fn to_block(&self) -> io::Result<Vec<u8>> {
        Ok(format!("{:511}\n", serde_json::to_string(self)?).into_bytes())
    }
}

/// The manifest's first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    pub(super) run: Run,
    pub(super) location: String,
    /// The user and group of the store's root.
    pub(super) owner: (u32, u32),
    /// Whether the manifest lists every record that the store had.
    pub(super) every_record: bool,
}

/// Each later line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Line {
    File(FileLine),
    Folder(FolderLine),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileLine {
    pub(super) path: Box<str>,
    /// False for a file that the run archived and left alone. It has no `after`.
    pub(super) touched: bool,
    pub(super) record: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) stream: bool,
    /// Where the bytes of `before` start in the archive.
    pub(super) offset: u64,
    pub(super) before: Option<Content>,
    pub(super) after: Option<Content>,
}

/// A folder that the run created or removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FolderLine {
    pub(super) path: String,
    pub(super) before: Option<Metadata>,
    pub(super) after: Option<Metadata>,
}

pub(super) fn write_line(mut out: impl Write, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut out, line)?;
    out.write_all(b"\n")
}

/// The format number of any of restow's JSON files, read before the rest in case that has changed.
pub(super) fn check_format(json: &[u8], known: u32, file: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { format }) if format != known => Err(Error::UnknownFormat { file: file.into(), found: format }),
        _ => Ok(()),
    }
}

pub(super) struct Snapshot {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    pub(super) header: Header,
    file: Box<dyn File>,
    seal: Seal,
}

/// A file in the archive.
struct Member {
    offset: u64,
    size: u64,
    digest: Digest,
}

impl Snapshot {
    /// Reads the seal and the header, without checking the rest.
    pub(super) fn open(disk: &Disk, path: &Path) -> Result<Self> {
        let (file, stat) = disk.open_existing(path)?;
        let unsealed = || damaged(path, "it is cut short, or restow did not write it");
        let seal_at = stat.size.checked_sub(END).ok_or_else(unsealed)?;
        let mut block = [0; BLOCK as usize];
        Cursor { file: &*file, offset: seal_at + BLOCK }.read_exact(&mut block).cannot("read", path)?;
        check_format(&block, FORMAT, path)?;
        let seal: Seal = serde_json::from_slice(&block).map_err(|_| unsealed())?;
        if seal.offset.checked_add(padded(seal.size)) != Some(seal_at) || seal.to_block().cannot("read", path)? != block
        {
            return Err(unsealed());
        }
        let mut first = Vec::new();
        let manifest = Cursor { file: &*file, offset: seal.offset }.take(seal.size);
        BufReader::new(manifest).read_until(b'\n', &mut first).cannot("read", path)?;
        let header = serde_json::from_slice(&first).map_err(|error| damaged(path, error))?;
        Ok(Self { path: path.into(), size: stat.size, header, file, seal })
    }

    pub(super) fn bytes(&self, offset: u64, size: u64) -> impl Read + '_ {
        Cursor { file: &*self.file, offset }.take(size)
    }

    /// Checks every byte of the archive. `each` gets the manifest's lines, which count only if this succeeds.
    pub(super) fn verify(&self, mut each: impl FnMut(Line)) -> Result<()> {
        let Seal { offset, size, digest, .. } = self.seal;
        if digest::copy(self.bytes(offset, size), io::sink(), size).cannot("read", &self.path)?.0 != digest {
            return Err(damaged(&self.path, "its manifest does not match its digest"));
        }
        let mut members = Vec::new();
        self.read_manifest(|line| {
            if let Line::File(FileLine { offset, before: Some(old), .. }) = &line {
                members.push(Member { offset: *offset, size: old.size, digest: old.digest });
            }
            each(line);
        })?;
        members.par_sort_unstable_by_key(|member| member.offset);
        let seal = Digest::of(&self.seal.to_block().cannot("read", &self.path)?);
        members.extend([
            Member { offset, size, digest },
            Member { offset: self.size - END + BLOCK, size: BLOCK, digest: seal },
        ]);

        let end = |member: &Member| member.offset.saturating_add(padded(member.size));
        let starts: Vec<u64> = [0].into_iter().chain(members.chunks(BATCH).filter_map(<[_]>::last).map(end)).collect();
        let batches = members.par_chunks(BATCH).zip(starts).map(|(batch, start)| self.check_members(batch, start));
        let mut frames = Frames::default();
        for batch in batches.collect::<Vec<_>>() {
            frames.add(batch?);
        }
        let last_blocks = BufReader::new(self.bytes(self.size - 2 * BLOCK, 2 * BLOCK));
        if frames != self.seal.frames || !is_zero(last_blocks).cannot("read", &self.path)? {
            return Err(damaged(&self.path, "its tar headers have changed"));
        }
        Ok(())
    }

    /// Checks members that follow each other from `position` on, and gives the checksum of their headers.
    fn check_members(&self, members: &[Member], mut position: u64) -> Result<Frames> {
        let mut archive = BufReader::with_capacity(CHUNK / 4, self.bytes(position, self.size.saturating_sub(position)));
        let (mut frames, mut header) = (Frames::default(), Vec::new());
        for &Member { offset, size, digest } in members {
            let wrong = || self.wrong_member(offset);
            let header_size = offset.checked_sub(position).filter(|size| *size <= LARGEST_HEADER).ok_or_else(wrong)?;
            header.clear();
            archive.by_ref().take(header_size).read_to_end(&mut header).cannot("read", &self.path)?;
            frames.add(Frames::of(&header));
            let found = digest::copy(archive.by_ref().take(size), io::sink(), size).cannot("read", &self.path)?;
            if found != (digest, size)
                || !is_zero(archive.by_ref().take(padded(size) - size)).cannot("read", &self.path)?
            {
                return Err(wrong());
            }
            position = offset + padded(size);
        }
        Ok(frames)
    }

    /// Reads the manifest again for the name, so that checking need not hold them all.
    fn wrong_member(&self, offset: u64) -> Error {
        let mut reason = "its files are not where the manifest says".to_owned();
        let _ = self.read_manifest(|line| match line {
            Line::File(file) if file.offset == offset => reason = format!("its copy of {} has changed", file.path),
            _ => {}
        });
        damaged(&self.path, reason)
    }

    fn read_manifest(&self, mut each: impl FnMut(Line)) -> Result<()> {
        let manifest = BufReader::with_capacity(CHUNK / 4, self.bytes(self.seal.offset, self.seal.size));
        let mut lines = manifest.split(b'\n').skip(1);
        let parse = |text: &Vec<u8>| {
            let line = serde_json::from_slice(text).map_err(|error| damaged(&self.path, error))?;
            let allowed = match &line {
                Line::File(file) if !file.touched => names::check_inside(&file.path),
                Line::File(file) => names::check_writable(&file.path),
                Line::Folder(folder) => names::check_writable(&folder.path),
            };
            allowed.map(|()| line).map_err(|error| damaged(&self.path, error))
        };
        loop {
            let batch = lines.by_ref().take(BATCH).collect::<io::Result<Vec<_>>>().cannot("read", &self.path)?;
            if batch.is_empty() {
                return Ok(());
            }
            batch
                .par_iter()
                .with_min_len(64)
                .map(parse)
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|line| line.map(&mut each))?;
        }
    }
}

fn is_zero(mut bytes: impl BufRead) -> io::Result<bool> {
    loop {
        let chunk = bytes.fill_buf()?;
        let count = chunk.len();
        if count == 0 || chunk.iter().any(|byte| *byte != 0) {
            return Ok(count == 0);
        }
        bytes.consume(count);
    }
}

pub(super) fn damaged(file: &Path, reason: impl ToString) -> Error {
    Error::SnapshotDamaged { file: file.into(), reason: reason.to_string() }
}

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

#[derive(Default)]
pub(super) struct Manifest {
    pub(super) files: Vec<FileLine>,
    pub(super) folders: Vec<FolderLine>,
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

    /// The manifest, once every byte of the archive has been checked.
    pub(super) fn verified_manifest(&self) -> Result<Manifest> {
        let Seal { offset, size, digest, .. } = self.seal;
        if digest::copy(self.bytes(offset, size), io::sink(), size).cannot("read", &self.path)?.0 != digest {
            return Err(damaged(&self.path, "its manifest does not match its digest"));
        }
        let manifest = self.manifest()?;
        let archived = manifest.files.iter().filter_map(|line| Some((line, line.before.as_ref()?)));
        let mut members: Vec<_> =
            archived.map(|(line, old)| (line.offset, old.size, old.digest, &*line.path)).collect();
        members.par_sort_unstable_by_key(|member| member.0);
        let seal_digest = Digest::of(&self.seal.to_block().cannot("read", &self.path)?);
        members.extend([(offset, size, digest, MANIFEST), (self.size - END + BLOCK, BLOCK, seal_digest, SEAL)]);

        let mut frames = Frames::default();
        let mut archive = BufReader::with_capacity(CHUNK, self.bytes(0, self.size));
        let (mut position, mut buffer) = (0_u64, Vec::new());
        for (offset, size, digest, path) in members {
            let wrong = || damaged(&self.path, format!("its copy of {path} does not match the manifest"));
            let header = offset.checked_sub(position).filter(|size| *size <= LARGEST_HEADER).ok_or_else(wrong)?;
            buffer.clear();
            archive.by_ref().take(header).read_to_end(&mut buffer).cannot("read", &self.path)?;
            frames.add(Frames::of(&buffer));
            let found = digest::copy(archive.by_ref().take(size), io::sink(), size).cannot("read", &self.path)?;
            if found != (digest, size)
                || !is_zero(archive.by_ref().take(padded(size) - size)).cannot("read", &self.path)?
            {
                return Err(wrong());
            }
            position = offset + padded(size);
        }
        if frames != self.seal.frames || !is_zero(archive).cannot("read", &self.path)? {
            return Err(damaged(&self.path, "its tar headers have changed"));
        }
        Ok(manifest)
    }

    fn manifest(&self) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        let mut lines =
            BufReader::with_capacity(CHUNK, self.bytes(self.seal.offset, self.seal.size)).split(b'\n').skip(1);
        loop {
            let batch = lines.by_ref().take(4096).collect::<io::Result<Vec<_>>>().cannot("read", &self.path)?;
            if batch.is_empty() {
                return Ok(manifest);
            }
            let parsed: Result<Vec<Line>, _> = batch.par_iter().map(|line| serde_json::from_slice(line)).collect();
            for line in parsed.map_err(|error| damaged(&self.path, error))? {
                let allowed = match &line {
                    Line::File(file) if !file.touched => names::check_inside(&file.path),
                    Line::File(file) => names::check_writable(&file.path),
                    Line::Folder(folder) => names::check_writable(&folder.path),
                };
                allowed.map_err(|error| damaged(&self.path, error))?;
                match line {
                    Line::File(file) => manifest.files.push(file),
                    Line::Folder(folder) => manifest.folders.push(folder),
                }
            }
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

//! SHA-256 digests of bytes and streams.

use std::fmt;
use std::io::{self, Read, Write};

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

use crate::fs::{Cursor, File};

/// How much of a large file is in memory at once.
pub(super) const CHUNK: usize = 256 << 10;

/// A SHA-256 digest. It displays as lowercase hexadecimal.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub(super) fn of_parts(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part)).finalize().into())
    }

    pub(super) fn parse(hex: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        (hex.len() == 64 && faster_hex::hex_decode(hex.as_bytes(), &mut bytes).is_ok()).then_some(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(faster_hex::hex_encode(&self.0, &mut [0; 64]).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("not a SHA-256 digest"))
    }
}

/// Hashes and counts what passes through, to a writer or from a reader.
#[derive(Clone)]
pub(crate) struct Hashing<W> {
    pub(super) inner: W,
    hasher: Sha256,
    pub(super) size: u64,
}

impl<W> Hashing<W> {
    pub(crate) fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new(), size: 0 }
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest(self.hasher.clone().finalize().into())
    }

    /// The hash so far, to go on with other bytes.
    pub(super) fn resume<V>(&self, inner: V) -> Hashing<V> {
        Hashing { inner, hasher: self.hasher.clone(), size: self.size }
    }

    fn add(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.add(&buffer[..*count]))
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write_all(bytes)?;
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Copies to the end of `from`, and gives the digest and size of what it copied.
///
/// `expected` is the size that `from` should have. A read that had room for more and stops just there is taken as the
/// end, which saves a call for each small file.
pub(super) fn copy(from: impl Read, to: impl Write, expected: u64) -> io::Result<(Digest, u64)> {
    pour(from, Hashing::new(to), expected)
}

/// Like [`copy`], after the bytes that `to` has had.
fn pour(mut from: impl Read, mut to: Hashing<impl Write>, expected: u64) -> io::Result<(Digest, u64)> {
    let mut buffer = vec![0; usize::try_from(expected).map_or(CHUNK, |size| size.clamp(511, CHUNK - 1) + 1)];

    loop {
        let count = from.read(&mut buffer)?;
        to.write_all(buffer.get(..count).unwrap_or_default())?;
        if count == 0 || (to.size == expected && count < buffer.len()) {
            return Ok((to.digest(), to.size));
        }
    }
}

/// How far a file's hash had come at some point of writing it.
pub(super) type Milestone = Hashing<io::Sink>;

/// Whether a file has some digest and size. The stretches between its milestones are checked in parallel.
pub(super) fn holds(file: &dyn File, whole: (Digest, u64), milestones: &[Milestone]) -> io::Result<bool> {
    let check = |number: usize| {
        let start = number.checked_sub(1).map_or_else(|| Hashing::new(io::sink()), |at| milestones[at].clone());
        let next = milestones.get(number);
        let (end, length) = next.map_or((whole, u64::MAX), |next| ((next.digest(), next.size), next.size - start.size));
        Ok(pour(Cursor { file, offset: start.size }.take(length), start, end.1)? == end)
    };
    match milestones {
        [] => check(0),
        _ => (0..=milestones.len()).into_par_iter().map(check).try_reduce(|| true, |all, one| Ok(all && one)),
    }
}

//! SHA-256 digests of bytes and streams.

use std::fmt;
use std::io::{self, Read, Write};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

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

/// Hashes and counts what passes through to a writer.
pub(super) struct Hashing<W> {
    pub(super) inner: W,
    hasher: Sha256,
    pub(super) size: u64,
}

impl<W> Hashing<W> {
    pub(super) fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new(), size: 0 }
    }

    pub(super) fn digest(&self) -> Digest {
        Digest(self.hasher.clone().finalize().into())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write_all(bytes)?;
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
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
pub(super) fn copy(mut from: impl Read, to: impl Write, expected: u64) -> io::Result<(Digest, u64)> {
    let mut buffer = vec![0; usize::try_from(expected).map_or(CHUNK, |size| size.clamp(511, CHUNK - 1) + 1)];
    let mut to = Hashing::new(to);
    loop {
        let count = from.read(&mut buffer)?;
        to.write_all(buffer.get(..count).unwrap_or_default())?;
        if count == 0 || (to.size == expected && count < buffer.len()) {
            return Ok((to.digest(), to.size));
        }
    }
}

//! Texts that a run puts aside: in memory up to a budget, and then in a file that has no name.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use restow_engine::run::Spooled;
use restow_engine::{Diagnostic, locked};

use crate::fs::Cursor;

/// Texts are gathered into blocks of about this size, so that the file is written with few calls.
const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_IN_MEMORY: usize = 256;

/// Each thread fills a lane of its own, so that writers do not wait for each other.
pub(crate) struct Spool {
    lanes: Vec<Mutex<Lane>>,
    held: AtomicUsize,
}

#[derive(Default)]
struct Lane {
    /// With the offset in the lane at which each starts. The last one is being filled.
    blocks: Vec<(u64, Block)>,
    /// How many of the blocks are in the file.
    written: usize,
    length: u64,
    /// Shared, so that it is read with the lane unlocked.
    file: Option<Arc<File>>,
}

enum Block {
    Held(String),
    /// In the file, at its offset in the lane.
    Written,
}

impl Spool {
    pub(crate) fn new() -> Self {
        Self { lanes: (0..=rayon::current_num_threads()).map(|_| Mutex::default()).collect(), held: 0.into() }
    }

    pub(crate) fn put(&self, text: &str) -> io::Result<Spooled> {
        let number = rayon::current_thread_index().map_or(0, |thread| (thread + 1) % self.lanes.len());
        let mut lane = locked(&self.lanes[number]);
        let offset = lane.length;
        match lane.blocks.last_mut() {
            Some((_, Block::Held(block))) if block.len() + text.len() <= block.capacity() => block.push_str(text),
            _ => {
                let blocks = text.len().div_ceil(BLOCK_BYTES).max(1);
                if self.held.fetch_add(blocks, Ordering::Relaxed) >= BLOCKS_IN_MEMORY {
                    lane.write_blocks()?;
                }
                lane.blocks.push((offset, Block::Held(String::with_capacity(text.len().max(BLOCK_BYTES)) + text)));
            }
        }
        lane.length += text.len() as u64;
        let length = u32::try_from(text.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok(Spooled { offset: offset * self.lanes.len() as u64 + number as u64, length })
    }

    pub(crate) fn get(&self, spooled: Spooled) -> io::Result<String> {
        let (lanes, length) = (self.lanes.len() as u64, spooled.length as usize);
        let (offset, lane) = (spooled.offset / lanes, locked(&self.lanes[(spooled.offset % lanes) as usize]));
        let after = lane.blocks.partition_point(|(start, _)| *start <= offset);
        match (lane.blocks[..after].last(), &lane.file) {
            (Some((start, Block::Held(block))), _) => Ok(block[(offset - start) as usize..][..length].to_owned()),
            (Some((_, Block::Written)), Some(file)) => {
                let (mut bytes, mut source) = (vec![0; length], Cursor { file: file.clone(), offset });
                drop(lane);
                source.read_exact(&mut bytes)?;
                String::from_utf8(bytes).map_err(io::Error::other)
            }
            _ => Ok(String::new()),
        }
    }
}

impl Lane {
    /// Writes all of them, since a run that is past the budget needs its memory for its index.
    fn write_blocks(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let file = &**self.file.insert(file);
        for (offset, block) in &mut self.blocks[self.written..] {
            let Block::Held(text) = block else { continue };
            Cursor { file, offset: *offset }.write_all(text.as_bytes())?;
            *block = Block::Written;
        }
        self.written = self.blocks.len();
        Ok(())
    }
}

pub(crate) fn failure(error: &io::Error) -> Diagnostic {
    Diagnostic::new("io", format!("cannot keep working data in {}: {error}", std::env::temp_dir().display()))
        .with_hint("free some space there, or set TMPDIR to another folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_come_back_from_memory_and_from_the_file() {
        let spool = Spool::new();
        let texts: Vec<String> = (0..40).map(|n| format!("é{n}").repeat(n * n * 97 % 90_000)).collect();
        let mut handles: Vec<_> = texts.iter().map(|text| spool.put(text).unwrap()).collect();
        spool.held.store(BLOCKS_IN_MEMORY, Ordering::Relaxed);
        handles.extend(texts.iter().map(|text| spool.put(text).unwrap()));
        assert!(locked(&spool.lanes[0]).file.is_some());
        for (handle, text) in handles.into_iter().zip(texts.iter().cycle()) {
            assert_eq!(spool.get(handle).unwrap(), *text);
        }
    }
}

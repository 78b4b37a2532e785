//! Numbered places in staging, where new files wait and old ones end up.
//!
//! They are spread over small folders, each filled by one thread: a large folder is slow to search, and has one lock.

use std::ffi::OsString;
use std::fmt::Write;
use std::ops::Range;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use restow_engine::locked;

use super::error::{Context, Result};
use super::store::Store;

/// The first so many are in the staging folder itself.
const IN_A_FOLDER: usize = 64;

pub(super) fn folder(staging: &Path, slot: usize) -> PathBuf {
    // With room for a slot's name.
    let mut path = OsString::with_capacity(staging.as_os_str().len() + 32);
    path.push(staging);
    if slot >= IN_A_FOLDER {
        let _ = write!(path, "{MAIN_SEPARATOR}more-{}", slot / IN_A_FOLDER);
    }
    path.into()
}

/// The folders of these slots, each once.
pub(super) fn folders(staging: &Path, slots: impl Iterator<Item = usize>) -> Vec<PathBuf> {
    let numbers: std::collections::BTreeSet<usize> = slots.map(|slot| slot / IN_A_FOLDER).collect();
    numbers.into_iter().map(|number| folder(staging, number * IN_A_FOLDER)).collect()
}

/// Where a staged file or folder waits, and where an exchange leaves the old file.
pub(super) fn path(staging: &Path, slot: usize) -> PathBuf {
    name(staging, slot, "")
}

/// Where an old file goes that is removed, or replaced without an exchange.
pub(super) fn displaced_path(staging: &Path, slot: usize) -> PathBuf {
    name(staging, slot, ".old")
}

fn name(staging: &Path, slot: usize, ending: &str) -> PathBuf {
    let mut path = folder(staging, slot);
    let _ = write!(path.as_mut_os_string(), "{MAIN_SEPARATOR}{slot}{ending}");
    path
}

/// Hands out slots to many threads.
#[derive(Default)]
pub(super) struct Slots {
    taken: AtomicUsize,
    folders: AtomicUsize,
    /// What is left of the folder that each thread is filling.
    spare: [Mutex<Range<usize>>; 16],
}

impl Slots {
    pub(super) fn next(&self, store: &Store, staging: &Path) -> Result<usize> {
        let taken = self.taken.fetch_add(1, Ordering::Relaxed);
        if taken < IN_A_FOLDER {
            return Ok(taken);
        }
        let mut spare = locked(&self.spare[rayon::current_thread_index().unwrap_or(0) % self.spare.len()]);
        if let Some(slot) = spare.next() {
            return Ok(slot);
        }
        let first = (self.folders.fetch_add(1, Ordering::Relaxed) + 1) * IN_A_FOLDER;
        let folder = folder(staging, first);
        store.disk.make_folder(&folder, 0o700).cannot("create", &folder)?;
        store.hand_over_folder(&folder);
        *spare = first + 1..first + IN_A_FOLDER;
        Ok(first)
    }
}

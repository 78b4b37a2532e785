//! One writer at a time: restow's lock, and those of the program that owns the store.

use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use restow_engine::file_path::ancestors;

use super::error::{Context, Error, Result};
use super::store::Store;
use super::{Options, Selection};
use crate::fs::{File, Open, if_present};

const POLL: Duration = Duration::from_millis(20);
/// The holder's note has a fixed size, so that it replaces the one before in a single write.
const NOTE_SIZE: usize = 128;

/// Held until dropped, or until the process dies.
pub(super) struct Lock {
    _files: Vec<Box<dyn File>>,
}

impl Lock {
    /// Locks a store whose root exists, creating `.restow` if need be.
    pub(super) fn take(store: &Store, options: &Options) -> Result<Self> {
        let deadline = Instant::now() + options.lock_wait;
        if !store.has_own_folder()? {
            store.disk.make_folders(&store.own_folder(), 0o777)?;
            store.hand_over_folder(&store.own_folder());
        }
        let path = store.own("lock");
        let own = wait_for(options, deadline, || try_own(store, &path))?;
        let own = own.ok_or_else(|| Error::Locked { holder: holder(store, &path), file: path.clone() })?;
        let note = format!("restow {} (process {})", options.kind, std::process::id());
        // Only a courtesy, and recovery has to work on a full disk.
        let _ = own.write_all_at(format!("{note:NOTE_SIZE$}").as_bytes(), 0);

        let mut files = vec![own];
        if !store.locks.is_empty() {
            for path in store.walk(&LockFiles::new(&store.locks)?)?.files {
                let path = store.path(&path);
                let file = store.disk.open(&path, Open::Update).or_else(|_| store.disk.open(&path, Open::Read));
                let Some(file) = if_present(file).cannot("open", &path)? else { continue };
                let taken = wait_for(options, deadline, || Ok(file.try_lock().cannot("lock", &path)?.then_some(())))?;
                taken.ok_or_else(|| Error::Locked { file: path, holder: "the program that owns the store".into() })?;
                files.push(file);
            }
        }
        Ok(Self { _files: files })
    }
}

fn try_own(store: &Store, path: &Path) -> Result<Option<Box<dyn File>>> {
    let file = match if_present(store.disk.open(path, Open::Update)).cannot("open", path)? {
        Some(file) => file,
        None => match store.disk.open(path, Open::Create(0o666)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created.inspect(|file| store.hand_over(&**file)).cannot("create", path)?,
        },
    };
    if !file.try_lock().cannot("lock", path)? {
        return Ok(None);
    }
    // A lock on a file that has since lost its name excludes nobody.
    let inode = file.stat().cannot("look at", path)?.inode;
    Ok(store.disk.look(path)?.is_some_and(|named| named.inode == inode).then_some(file))
}

fn wait_for<T>(options: &Options, deadline: Instant, attempt: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
    loop {
        match attempt()? {
            None if Instant::now() < deadline => options.check_cancelled()?,
            outcome => return Ok(outcome),
        }
        std::thread::sleep(POLL);
    }
}

fn holder(store: &Store, path: &Path) -> String {
    let note = store.disk.read_file(path, NOTE_SIZE as u64).ok().flatten();
    let note = note.map(|note| String::from_utf8_lossy(&note.bytes).trim().escape_debug().to_string());
    note.filter(|note| !note.is_empty()).unwrap_or_else(|| "another restow run".into())
}

/// The files that `locks:` names. Only folders on the way to one are entered.
struct LockFiles {
    folders: GlobSet,
    files: GlobSet,
}

impl LockFiles {
    fn new(patterns: &[String]) -> Result<Self> {
        let folders = patterns
            .iter()
            .flat_map(|pattern| ancestors(pattern).chain(pattern.ends_with("**").then_some(pattern.as_str())));
        Ok(Self { files: glob_set(patterns.iter().map(String::as_str))?, folders: glob_set(folders)? })
    }
}

fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    let invalid = |error: globset::Error| Error::InvalidLockPattern {
        pattern: error.glob().unwrap_or_default().into(),
        reason: error.kind().to_string(),
    };
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(invalid)?);
    }
    set.build().map_err(invalid)
}

impl Selection for LockFiles {
    fn enters(&self, folder: &str) -> bool {
        self.folders.is_match(folder)
    }

    fn selects(&self, file: &str) -> bool {
        self.files.is_match(file)
    }
}

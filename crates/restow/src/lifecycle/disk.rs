//! File system work of more than one call, with errors that name the file.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::digest::{self, Digest};
use super::error::{Context, Error, Result};
use crate::fs::{Attribute, Cursor, Entry, File, Fs, Kind, Open, Os, Rename, Stat, if_present};

/// Up to here a run syncs its own files, since syncing everything also waits for other programs' writes.
const FEW_FILES: usize = 64;
/// Unlinking and syncing wait on the disk, not the processor.
const WAITING_THREADS: usize = 32;

#[derive(Clone)]
pub(super) struct Disk(pub(super) Arc<dyn Fs>);

impl std::ops::Deref for Disk {
    type Target = dyn Fs;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// A name below some folder.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct TreeEntry {
    pub(super) path: PathBuf,
    pub(super) kind: Kind,
    pub(super) inode: u64,
}

/// A file that has been read whole, and is still open.
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) stat: Stat,
    pub(super) file: Box<dyn File>,
}

impl Disk {
    pub(super) fn real() -> Self {
        Self(Arc::new(Os::default()))
    }

    /// Resolves as much of the path as exists.
    pub(super) fn locate(&self, path: &Path) -> Result<PathBuf> {
        let path = std::path::absolute(path).cannot("find", path)?;
        for known in path.ancestors() {
            if let Some(mut resolved) = if_present(self.resolve(known)).cannot("find", &path)? {
                resolved.extend(path.strip_prefix(known).into_iter().flatten());
                return Ok(resolved);
            }
        }
        Ok(path)
    }

    pub(super) fn look(&self, path: &Path) -> Result<Option<Stat>> {
        if_present(self.stat(path)).cannot("look at", path)
    }

    /// A missing folder has no entries.
    pub(super) fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        Ok(if_present(self.list(folder)).cannot("list", folder)?.unwrap_or_default())
    }

    /// Everything below a folder that `wanted` lets through, sorted, so that a folder precedes what it holds.
    pub(super) fn tree(&self, root: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<TreeEntry>> {
        let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for Entry { name, kind, inode } in self.entries(&root.join(&folder))? {
                let path = folder.join(name);
                if wanted(&path) {
                    folders.extend((kind == Kind::Folder).then(|| path.clone()));
                    found.push(TreeEntry { path, kind, inode });
                }
            }
        }
        found.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(found)
    }

    /// Opens a regular file for reading, if there is one.
    pub(super) fn open_file(&self, path: &Path) -> Result<Option<(Box<dyn File>, Stat)>> {
        let file = match if_present(self.open(path, Open::Read)) {
            Ok(Some(file)) => file,
            Ok(None) => return Ok(None),
            Err(error) => {
                let link = path.ancestors().find(|part| self.stat(part).is_ok_and(|stat| stat.kind == Kind::Link));
                return link
                    .map_or(Err(error).cannot("open", path), |link| Err(Error::SymbolicLink { file: link.into() }));
            }
        };
        let stat = file.stat().cannot("look at", path)?;
        if stat.kind == Kind::File { Ok(Some((file, stat))) } else { Err(Error::NotAFile { file: path.into() }) }
    }

    pub(super) fn open_existing(&self, path: &Path) -> Result<(Box<dyn File>, Stat)> {
        self.open_file(path)?.ok_or_else(|| missing(path))
    }

    pub(super) fn read_file(&self, path: &Path, limit: u64) -> Result<Option<Contents>> {
        let Some((file, stat)) = self.open_file(path)? else { return Ok(None) };
        let too_large = |size| Error::TooLarge { file: path.into(), size, limit };
        let size =
            usize::try_from(stat.size).ok().filter(|_| stat.size <= limit).ok_or_else(|| too_large(stat.size))?;
        // With room for one byte more, a single read also shows that the file ends there.
        let mut bytes = vec![0; size.saturating_add(1)];
        let count = file.read_at(&mut bytes, 0).cannot("read", path)?;
        bytes.truncate(count);
        if count != size {
            let mut rest = io::Read::take(Cursor { file: &*file, offset: count as u64 }, limit);
            io::Read::read_to_end(&mut rest, &mut bytes).cannot("read", path)?;
        }
        if bytes.len() as u64 > limit {
            Err(too_large(bytes.len() as u64))
        } else {
            Ok(Some(Contents { bytes, stat, file }))
        }
    }

    pub(super) fn hash_file(&self, path: &Path) -> Result<Option<(Digest, Stat)>> {
        let Some((file, stat)) = self.open_file(path)? else { return Ok(None) };
        Ok(Some((hash(&*file, &stat).cannot("read", path)?, stat)))
    }

    /// Creates a file that only its owner can read.
    pub(super) fn create_private(&self, path: &Path) -> Result<Box<dyn File>> {
        self.open(path, Open::Create(0o600)).cannot("create", path)
    }

    /// Makes a folder and those above it, and gives the ones that were missing, outermost first.
    pub(super) fn make_folders(&self, path: &Path, mode: u32) -> Result<Vec<PathBuf>> {
        let mut missing = Vec::new();
        for folder in path.ancestors() {
            match self.look(folder)?.map(|stat| stat.kind) {
                None => missing.insert(0, folder.to_owned()),
                Some(Kind::Folder) => {}
                Some(Kind::Link) => return Err(Error::SymbolicLink { file: folder.into() }),
                Some(_) => return Err(Error::NotAFolder { file: folder.into() }),
            }
        }
        for folder in &missing {
            match self.make_folder(folder, mode) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result.cannot("create", folder)?,
            }
        }
        Ok(missing)
    }

    pub(super) fn set(&self, path: &Path, attribute: Attribute<'_>) -> Result<()> {
        self.open(path, Open::Read).and_then(|file| file.set(attribute)).cannot("set the permissions of", path)
    }

    /// Gives `from` the name `to` unless that is taken. `from` may keep its name too: removing it here could reach
    /// the disk before the new name does.
    pub(super) fn place(&self, from: &Path, to: &Path) -> io::Result<()> {
        let unsupported = |result: &io::Result<()>| result.as_ref().is_err_and(|e| e.kind() == ErrorKind::Unsupported);
        let mut result = self.rename(from, to, Rename::NoReplace);
        if unsupported(&result) && self.stat(from)?.kind == Kind::File {
            result = self.hard_link(from, to);
        }
        if !unsupported(&result) {
            return result;
        }
        match if_present(self.stat(to))? {
            Some(_) => Err(ErrorKind::AlreadyExists.into()),
            None => self.rename(from, to, Rename::Replace),
        }
    }

    pub(super) fn delete(&self, path: &Path) -> Result<()> {
        if_present(self.remove_file(path)).cannot("remove", path).map(drop)
    }

    /// Deletes one of restow's own folders with all that it holds, following no link.
    pub(super) fn delete_tree(&self, root: &Path) -> Result<()> {
        match self.look(root)? {
            None => return Ok(()),
            Some(stat) if stat.kind != Kind::Folder => return self.delete(root),
            Some(_) => {}
        }
        let (mut levels, mut files) = (vec![vec![root.to_owned()]], Vec::new());
        while let Some(level) = levels.last().filter(|level| !level.is_empty()) {
            let mut below = Vec::new();
            for folder in level {
                if self.check_writable(folder).is_err() {
                    self.set(folder, Attribute::Mode(0o700))?;
                }
                for entry in self.entries(folder)? {
                    if entry.kind == Kind::Folder { &mut below } else { &mut files }.push(folder.join(entry.name));
                }
            }
            levels.push(below);
        }
        while_waiting(&files, |file| self.delete(file))?;
        let remove = |folder: &PathBuf| self.remove_folder(folder).cannot("remove", folder);
        levels.iter().rev().try_for_each(|level| while_waiting(level, remove))
    }

    /// Makes files and folders of one file system durable. A folder that is gone needs no sync.
    #[cfg_attr(test, track_caller)]
    pub(super) fn sync_all(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        #[cfg(all(test, unix))]
        crate::fs::simulated::SYNC_SITE.set(Some(std::panic::Location::caller()));
        let mut paths = paths.into_iter();
        let mut some: Vec<PathBuf> = paths.by_ref().take(FEW_FILES + 1).collect();
        let Some(first) = some.first().cloned() else { return Ok(()) };
        if some.len() > FEW_FILES {
            match self.sync_everything(&first) {
                Err(error) if error.kind() == ErrorKind::Unsupported => some.extend(paths),
                result => return result.cannot("sync", &first),
            }
        }
        some.sort_unstable();
        some.dedup();
        while_waiting(&some, |path| if_present(self.sync(path)).cannot("sync", path).map(drop))?;
        self.flush(&first).cannot("sync", &first)
    }
}

pub(super) fn hash(file: &dyn File, stat: &Stat) -> io::Result<Digest> {
    Ok(digest::copy(Cursor { file, offset: 0 }, io::sink(), stat.size)?.0)
}

pub(super) fn missing(path: &Path) -> Error {
    Error::Io { action: "open", file: path.into(), source: ErrorKind::NotFound.into() }
}

pub(super) fn parent(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).to_owned()
}

/// Runs work that mostly waits for the disk on many threads, until an item fails.
pub(super) fn while_waiting<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let worker = || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(&work);
    std::thread::scope(|scope| {
        let helpers = (items.len() / FEW_FILES).min(WAITING_THREADS - 1);
        let spawn = |_| std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
        worker()?;
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

//! A file system in memory that promises as little as the manual pages do.
//!
//! A file's bytes and metadata last once the file is synced, and a name once its folder is; a rename needs both its
//! folders synced. Until then a power cut may lose any of them, in any order. Each folder at the top is a device.

mod image;
mod trace;

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use image::{Binding, Change, Inode, ROOT, Setting};
pub(crate) use image::{Image, Node, hash_of};
use trace::Event;
pub(crate) use trace::{Cut, Durability, Fate, Synced, Trace};

use super::{Attribute, Entry, File, Fs, Kind, Open, Rename, Stat, Xattr};

const UMASK: u32 = 0o022;

thread_local! {
    /// The line that asked for the syncs under way, so that a test can show that each line is needed.
    pub(crate) static SYNC_SITE: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// What kind of system to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Linux,
    /// No exchange, no rename that refuses to replace, no sync of everything, no telling whether a file is open.
    Nfs,
    /// Nor hard links or inode numbers, and it ignores case.
    Fat,
}

/// Runs before each call, and can fail it.
type Hook = Arc<dyn Fn() -> io::Result<()> + Send + Sync>;

/// One process's view of a simulated disk.
#[derive(Clone)]
pub(crate) struct Simulated {
    system: System,
    state: Arc<Mutex<State>>,
    hook: Option<Hook>,
}

struct State {
    live: Image,
    trace: Trace,
    /// In blocks.
    capacity: Option<usize>,
    locked: Vec<Inode>,
    open_for_writing: Vec<Inode>,
}

impl Simulated {
    pub(crate) fn new(system: System, start: Image) -> Self {
        Self::resume(system, Trace { start, events: Vec::new() })
    }

    /// Goes on where a trace ends.
    pub(crate) fn resume(system: System, trace: Trace) -> Self {
        let live = trace.image(&vec![Fate::Kept; trace.len()]);
        let state = State { live, trace, capacity: None, locked: Vec::new(), open_for_writing: Vec::new() };
        Self { system, state: Arc::new(Mutex::new(state)), hook: None }
    }

    pub(crate) fn with_hook(&self, hook: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { hook: Some(Arc::new(hook)), ..self.clone() }
    }

    pub(crate) fn image(&self) -> Image {
        self.state().live.clone()
    }

    pub(crate) fn trace(&self) -> Trace {
        self.state().trace.clone()
    }

    /// From now on there is only the space that is freed.
    pub(crate) fn fill(&self) {
        let mut state = self.state();
        state.capacity = Some(state.live.blocks_used());
    }

    pub(crate) fn make_room(&self) {
        self.state().capacity = None;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        self.hook.iter().try_for_each(|hook| hook()).map(|()| self.state())
    }

    fn only_on(&self, systems: &[System]) -> io::Result<()> {
        if systems.contains(&self.system) { Ok(()) } else { Err(ErrorKind::Unsupported.into()) }
    }

    fn key<'a>(&self, name: &'a str) -> std::borrow::Cow<'a, str> {
        if self.system == System::Fat { name.to_lowercase().into() } else { name.into() }
    }

    fn find(&self, image: &Image, path: &str) -> io::Result<Inode> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(ROOT, |folder, name| match &*image.nodes[folder] {
            Node { kind: Kind::Folder, names, .. } => Ok(names.get(&*self.key(name)).ok_or(ErrorKind::NotFound)?.1),
            _ => Err(ErrorKind::NotADirectory.into()),
        })
    }

    fn place(&self, image: &Image, path: &Path) -> io::Result<Place> {
        let (folder, name) = text(path).trim_end_matches('/').rsplit_once('/').unwrap();
        let (folder, key) = (self.find(image, folder)?, Arc::from(self.key(name)));
        if image.nodes[folder].kind != Kind::Folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let holds = image.nodes[folder].names.get(&key).map(|(_, inode)| *inode);
        Ok(Place { folder, device: image.nodes[folder].device, key, name: name.into(), holds })
    }

    fn create(&self, state: &mut State, path: &Path, kind: Kind, mode: u32) -> io::Result<Inode> {
        let (place, inode) = (self.place(&state.live, path)?.free()?, state.live.nodes.len());
        let device = if place.folder == ROOT { inode as u64 } else { place.device };
        let node = Arc::new(Node::new(kind, device, mode & !UMASK));
        state.live.nodes.push(node.clone());
        state.trace.events.push(Event::Allocated(node));
        state.bind(vec![place.bind(Some(inode))]).map(|()| inode)
    }

    fn describe(&self, image: &Image, inode: Inode) -> Stat {
        let node = &image.nodes[inode];
        Stat {
            kind: node.kind,
            mount: node.device,
            device: node.device,
            inode: self.number(inode),
            links: node.links,
            size: node.bytes.len() as u64,
            modified: node.modified,
            changed: node.changed,
            mode: node.mode,
            user: node.owner.0,
            group: node.owner.1,
            pinned: false,
        }
    }

    fn number(&self, inode: Inode) -> u64 {
        if self.system == System::Fat { 0 } else { inode as u64 }
    }

    fn sync_some(&self, path: &Path, reach: impl Fn(&Image, Inode) -> Vec<Inode>) -> io::Result<()> {
        let outcome = self.call().map(drop);
        let mut state = self.state();
        let inodes = reach(&state.live, self.find(&state.live, text(path))?);
        let sync = Synced { inodes, has_failed: outcome.is_err(), path: text(path).into(), site: SYNC_SITE.get() };
        state.trace.events.push(Event::Synced(sync));
        outcome
    }
}

/// A name in a folder, taken or not.
struct Place {
    folder: Inode,
    device: u64,
    key: Arc<str>,
    name: Arc<str>,
    holds: Option<Inode>,
}

impl Place {
    fn free(self) -> io::Result<Self> {
        if self.holds.is_none() { Ok(self) } else { Err(ErrorKind::AlreadyExists.into()) }
    }

    fn taken(&self) -> io::Result<Inode> {
        Ok(self.holds.ok_or(ErrorKind::NotFound)?)
    }

    fn beside(self, other: &Self) -> io::Result<Self> {
        if self.device == other.device { Ok(self) } else { Err(ErrorKind::CrossesDevices.into()) }
    }

    fn bind(self, inode: Option<Inode>) -> Binding {
        Binding { folder: self.folder, key: self.key, target: inode.map(|inode| (self.name, inode)) }
    }
}

impl State {
    fn change(&mut self, change: Change) -> io::Result<()> {
        if let Some(capacity) = self.capacity {
            let mut after = self.live.clone();
            after.apply(&change);
            if after.blocks_used() > capacity {
                return Err(ErrorKind::StorageFull.into());
            }
        }
        self.live.apply(&change);
        self.trace.events.push(Event::Changed(change));
        Ok(())
    }

    fn bind(&mut self, bindings: Vec<Binding>) -> io::Result<()> {
        self.change(Change::Names { bindings, emptied: None })
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

impl Fs for Simulated {
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.stat(path).map(|_| path.into())
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let image = &self.call()?.live;
        Ok(self.describe(image, self.find(image, text(path))?))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let image = &self.call()?.live;
        let folder = &image.nodes[self.find(image, text(folder))?];
        if folder.kind != Kind::Folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let entry = |(name, inode): &(Arc<str>, Inode)| Entry {
            name: (**name).into(),
            kind: image.nodes[*inode].kind,
            inode: self.number(*inode),
        };
        Ok(folder.names.values().map(entry).collect())
    }

    fn xattrs(&self, path: &Path) -> io::Result<Vec<Xattr>> {
        let image = &self.call()?.live;
        Ok(image.nodes[self.find(image, text(path))?].xattrs.clone())
    }

    fn check_writable(&self, folder: &Path) -> io::Result<()> {
        self.stat(folder).map(drop)
    }

    fn open(&self, path: &Path, mode: Open) -> io::Result<Box<dyn File>> {
        let mut state = self.call()?;
        let inode = match mode {
            Open::Create(mode) => self.create(&mut state, path, Kind::File, mode)?,
            Open::Read | Open::Update => self.find(&state.live, text(path))?,
        };
        let can_write = mode != Open::Read;
        state.open_for_writing.extend(can_write.then_some(inode));
        Ok(Box::new(Handle { disk: self.clone(), inode, can_write, has_lock: Mutex::new(false) }))
    }

    fn make_folder(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.create(&mut *self.call()?, path, Kind::Folder, mode).map(drop)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        let place = self.place(&state.live, path)?;
        match state.live.nodes[place.taken()?].kind {
            Kind::Folder => Err(ErrorKind::IsADirectory.into()),
            _ => state.bind(vec![place.bind(None)]),
        }
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        let place = self.place(&state.live, path)?;
        match &*state.live.nodes[place.taken()?] {
            node if node.kind != Kind::Folder => Err(ErrorKind::NotADirectory.into()),
            node if !node.names.is_empty() => Err(ErrorKind::DirectoryNotEmpty.into()),
            _ => state.change(Change::Names { emptied: place.holds, bindings: vec![place.bind(None)] }),
        }
    }

    fn rename(&self, from: &Path, to: &Path, mode: Rename) -> io::Result<()> {
        let mut state = self.call()?;
        if mode != Rename::Replace {
            self.only_on(&[System::Linux])?;
        }
        let from = self.place(&state.live, from)?;
        let (moved, to) = (from.taken()?, self.place(&state.live, to)?.beside(&from)?);
        let is_folder = |inode: Inode| state.live.nodes[inode].kind == Kind::Folder;
        let left = match (mode, to.holds) {
            (Rename::Exchange, _) => Some(to.taken()?),
            (_, None) => None,
            (Rename::NoReplace, _) => return Err(ErrorKind::AlreadyExists.into()),
            (Rename::Replace, Some(other)) if is_folder(other) => return Err(ErrorKind::IsADirectory.into()),
            (Rename::Replace, Some(_)) if is_folder(moved) => return Err(ErrorKind::NotADirectory.into()),
            (Rename::Replace, Some(_)) => None,
        };
        // Between two names of one file, a rename does nothing.
        if to.holds == Some(moved) { Ok(()) } else { state.bind(vec![from.bind(left), to.bind(Some(moved))]) }
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        self.only_on(&[System::Linux, System::Nfs])?;
        let from = self.place(&state.live, from)?;
        let (inode, to) = (from.taken()?, self.place(&state.live, to)?.beside(&from)?.free()?);
        state.bind(vec![to.bind(Some(inode))])
    }

    fn read_link(&self, _path: &Path) -> io::Result<PathBuf> {
        Err(ErrorKind::InvalidInput.into())
    }

    fn make_link(&self, _target: &Path, _path: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.sync_some(path, |_, inode| vec![inode])
    }

    fn sync_everything(&self, path: &Path) -> io::Result<()> {
        self.only_on(&[System::Linux])?;
        self.sync_some(path, |Image { nodes, .. }, inode| {
            (ROOT..nodes.len()).filter(|other| nodes[*other].device == nodes[inode].device).collect()
        })
    }
}

struct Handle {
    disk: Simulated,
    inode: Inode,
    can_write: bool,
    has_lock: Mutex<bool>,
}

impl File for Handle {
    fn stat(&self) -> io::Result<Stat> {
        Ok(self.disk.describe(&self.disk.call()?.live, self.inode))
    }

    fn xattrs(&self) -> io::Result<Vec<Xattr>> {
        Ok(self.disk.call()?.live.nodes[self.inode].xattrs.clone())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let bytes = &self.disk.call()?.live.nodes[self.inode].bytes;
        io::Read::read(&mut bytes.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        assert!(self.can_write);
        let (inode, offset) = (self.inode, offset as usize);
        self.disk.call()?.change(Change::Write { inode, offset, bytes: bytes.into(), hash: hash_of(bytes) })
    }

    fn set(&self, attribute: Attribute<'_>) -> io::Result<()> {
        let setting = match attribute {
            Attribute::Owner { user, group } => Setting::Owner(user, group),
            Attribute::Mode(mode) => Setting::Mode(mode),
            Attribute::Modified(time) => Setting::Modified(time),
            Attribute::Xattr(Xattr { name, value }) => Setting::Xattr(name.clone(), Some(value.clone())),
            Attribute::NoXattr(name) => Setting::Xattr(name.into(), None),
        };
        self.disk.call()?.change(Change::Set(self.inode, setting))
    }

    fn try_lock(&self) -> io::Result<bool> {
        let (mut state, mut has_lock) = (self.disk.call()?, self.has_lock.lock().unwrap());
        if !state.locked.contains(&self.inode) {
            state.locked.push(self.inode);
            *has_lock = true;
        }
        Ok(*has_lock)
    }

    fn has_writers(&self) -> Option<bool> {
        (self.disk.system == System::Linux).then(|| self.disk.state().open_for_writing.contains(&self.inode))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Ok(mut state) = self.disk.state.lock() else { return };
        let State { locked, open_for_writing, .. } = &mut *state;
        for (list, is_listed) in [(locked, *self.has_lock.get_mut().unwrap()), (open_for_writing, self.can_write)] {
            if let Some(position) = list.iter().position(|inode| is_listed && *inode == self.inode) {
                list.remove(position);
            }
        }
    }
}

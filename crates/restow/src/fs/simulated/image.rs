//! The whole content of a simulated disk at one moment, and the steps that change it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::fs::{Kind, Xattr};

pub(crate) type Inode = usize;

pub(super) const ROOT: Inode = 1;
/// Times below this were set on purpose. The others come from the clock, and differ from one run to the next.
pub(super) const CLOCK_START: i64 = 1_000_000_000_000_000_001;

const BLOCK: usize = 4096;
const NAMES_IN_A_BLOCK: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(super) device: u64,
    pub(crate) mode: u32,
    pub(crate) owner: (u32, u32),
    pub(super) modified: i64,
    pub(super) changed: i64,
    pub(super) links: u64,
    pub(crate) xattrs: Vec<Xattr>,
    pub(crate) bytes: Vec<u8>,
    /// Stands for the bytes, as a hash of the writes that made them.
    pub(crate) writes: u64,
    /// By their folded form, where case is ignored.
    pub(super) names: BTreeMap<Arc<str>, (Arc<str>, Inode)>,
    /// A folder does not shrink.
    pub(super) most_names: usize,
}

impl Node {
    pub(super) fn new(kind: Kind, device: u64, mode: u32) -> Self {
        Self {
            kind,
            device,
            mode,
            owner: (0, 0),
            modified: CLOCK_START,
            changed: CLOCK_START,
            links: 0,
            xattrs: Vec::new(),
            bytes: Vec::new(),
            writes: 0,
            names: BTreeMap::new(),
            most_names: 0,
        }
    }

    /// A file's time, if it was set on purpose.
    pub(crate) fn given_time(&self) -> Option<i64> {
        (self.kind == Kind::File && self.modified < CLOCK_START).then_some(self.modified)
    }
}

/// One name of a folder, and what it leads to from now on.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub(super) folder: Inode,
    pub(super) key: Arc<str>,
    pub(super) target: Option<(Arc<str>, Inode)>,
}

/// What reaches the disk as one.
#[derive(Clone, Debug)]
pub(super) enum Change {
    /// `emptied` is a folder that this removes.
    Names {
        bindings: Vec<Binding>,
        emptied: Option<Inode>,
    },
    Write {
        inode: Inode,
        offset: usize,
        bytes: Arc<[u8]>,
        hash: u64,
    },
    Set(Inode, Setting),
}

#[derive(Clone, Debug)]
pub(super) enum Setting {
    Owner(u32, u32),
    Mode(u32),
    Modified(i64),
    Xattr(Vec<u8>, Option<Vec<u8>>),
}

impl Change {
    /// The files and folders that must all be synced before this is certain to last.
    pub(super) fn inodes(&self) -> Vec<Inode> {
        match self {
            Self::Names { bindings, .. } => bindings.iter().map(|binding| binding.folder).collect(),
            Self::Write { inode, .. } | Self::Set(inode, _) => vec![*inode],
        }
    }

    /// Whether this makes no sense on a disk that lacks an earlier change. Nothing else keeps its order.
    pub(super) fn needs(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Names { bindings, emptied }, Self::Names { bindings: earlier, .. }) => earlier.iter().any(|old| {
                Some(old.folder) == *emptied
                    || bindings.iter().any(|new| new.folder == old.folder && new.key == old.key)
            }),
            _ => false,
        }
    }

    /// A write whose size reached the disk, and only half of its bytes.
    pub(super) fn torn(&self) -> Option<Self> {
        let Self::Write { inode, offset, bytes, hash } = self else { return None };
        let mut torn = vec![0; bytes.len()];
        torn[..bytes.len() / 2].copy_from_slice(&bytes[..bytes.len() / 2]);
        Some(Self::Write { inode: *inode, offset: *offset, bytes: torn.into(), hash: !hash })
    }
}

#[derive(Clone)]
pub(crate) struct Image {
    /// By inode. There is no inode 0.
    pub(super) nodes: Vec<Arc<Node>>,
    pub(super) clock: i64,
}

impl Image {
    pub(crate) fn empty() -> Self {
        let root = Arc::new(Node { links: 1, ..Node::new(Kind::Folder, 0, 0o755) });
        Self { nodes: vec![root.clone(), root], clock: CLOCK_START }
    }

    fn touch(&mut self, inode: Inode) -> &mut Node {
        self.clock += 1;
        let node = Arc::make_mut(&mut self.nodes[inode]);
        node.changed = self.clock;
        node
    }

    pub(super) fn apply(&mut self, change: &Change) {
        match change {
            Change::Names { bindings, .. } => bindings.iter().for_each(|binding| self.bind(binding)),
            Change::Write { inode, offset, bytes, hash } => {
                let node = self.touch(*inode);
                let end = offset + bytes.len();
                node.bytes.extend_from_slice(&vec![0; end.saturating_sub(node.bytes.len())]);
                node.bytes[*offset..end].copy_from_slice(bytes);
                (node.writes, node.modified) = (hash_of((node.writes, offset, hash)), node.changed);
            }
            Change::Set(inode, setting) => {
                let node = self.touch(*inode);
                match setting.clone() {
                    Setting::Owner(user, group) => node.owner = (user, group),
                    Setting::Mode(mode) => node.mode = mode,
                    Setting::Modified(time) => node.modified = time,
                    Setting::Xattr(name, value) => {
                        node.xattrs.retain(|xattr| xattr.name != name);
                        node.xattrs.extend(value.map(|value| Xattr { name, value }));
                        node.xattrs.sort();
                    }
                }
            }
        }
    }

    fn bind(&mut self, Binding { folder, key, target }: &Binding) {
        let folder = self.touch(*folder);
        let before = match target {
            Some(target) => folder.names.insert(key.clone(), target.clone()),
            None => folder.names.remove(key),
        };
        folder.most_names = folder.most_names.max(folder.names.len());
        target.iter().for_each(|(_, inode)| self.touch(*inode).links += 1);
        before.iter().for_each(|(_, inode)| self.touch(*inode).links -= 1);
    }

    pub(super) fn blocks_used(&self) -> usize {
        let blocks = |node: &Node| match node.kind {
            Kind::Folder => node.most_names / NAMES_IN_A_BLOCK + 1,
            _ => node.bytes.len().div_ceil(BLOCK),
        };
        self.nodes.iter().filter(|node| node.links > 0).map(|node| blocks(node)).sum()
    }

    /// Calls `visit` with every path, a folder before what it holds.
    pub(crate) fn walk<'a>(&'a self, mut visit: impl FnMut(&str, Inode, &'a Node)) {
        self.walk_below(ROOT, &mut String::new(), &mut visit);
    }

    fn walk_below<'a>(&'a self, folder: Inode, path: &mut String, visit: &mut dyn FnMut(&str, Inode, &'a Node)) {
        let length = path.len();
        for (name, inode) in self.nodes[folder].names.values() {
            path.push('/');
            path.push_str(name);
            visit(path, *inode, &self.nodes[*inode]);
            self.walk_below(*inode, path, visit);
            path.truncate(length);
        }
    }
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

//! Runs to try on the simulated disk.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::support::{LIMIT, Notes, options, shout};
use crate::fs::simulated::{Image, Simulated, System};
use crate::fs::{Attribute, Open, Xattr};
use crate::lifecycle::commit::Committed;
use crate::lifecycle::disk::{Disk, parent};
use crate::lifecycle::error::Result;
use crate::lifecycle::store::Store;
use crate::lifecycle::{MARKER, Options, Role, Rollback, RunKind, StoreDir, Swap, Transaction, Warning, recovery};

/// What a scenario's run does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// Replaces, streams, creates, removes and moves files in one store.
    OneStore,
    /// Replaces files in two stores on two devices, and moves one across.
    TwoStores,
    /// Moves files to names that others give up: a pair trades places, a file becomes a folder, a name changes case.
    Renames,
    /// Moves a file to a store that does not exist yet, with the snapshots on a third device.
    NewStore,
    /// Creates one file and replaces another, with no snapshot.
    Put,
    /// Enough files that everything is synced at once.
    ManyFiles,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scenario {
    pub(super) work: Work,
    pub(super) swap: Swap,
    pub(super) system: System,
    /// The work is done already, and the run takes it back.
    pub(super) is_rollback: bool,
}

impl Scenario {
    pub(super) fn new(work: Work, swap: Swap) -> Self {
        Self { work, swap, system: System::Linux, is_rollback: false }
    }

    pub(super) fn on(self, system: System) -> Self {
        Self { system, ..self }
    }

    pub(super) fn undone(self) -> Self {
        Self { is_rollback: true, ..self }
    }

    pub(super) fn dirs(&self) -> Vec<StoreDir> {
        let dir = |name, root| StoreDir { swap: self.swap, ..StoreDir::new(name, root) };
        let backed_up = |dir| StoreDir { backups: Some("/c/far/away".into()), ..dir };
        match self.work {
            Work::TwoStores => vec![dir("one", "/a/store"), dir("two", "/b/store")],
            Work::NewStore => vec![backed_up(dir("one", "/b/store")), backed_up(dir("two", "/a/new/store"))],
            _ => vec![dir("one", "/a/store")],
        }
    }

    /// Whether the commit is a single exchange.
    pub(super) fn needs_no_recovery(&self) -> bool {
        self.swap == Swap::Root && self.system == System::Linux && self.dirs().len() == 1
    }

    pub(super) fn start(&self) -> Image {
        let paths: Vec<String> = match self.work {
            Work::ManyFiles => (0..66).map(|n| format!("a/store/{n}.md")).collect(),
            Work::OneStore => in_first(&["a.md", "sub/b.md", "old/c.png", "gone.png", "log.jsonl", "same.png"]),
            Work::TwoStores => ["a/store/a.md", "a/store/c.png", "b/store/b.md"].map(Into::into).into(),
            Work::Renames => in_first(&["x", "y", "Case", "thing", "up/up", "Folder/z"]),
            Work::NewStore => vec!["b/store/c.png".into()],
            Work::Put => in_first(&["a.md"]),
        };
        let simulated = Simulated::new(self.system, Image::empty());
        let disk = Disk(Arc::new(simulated.clone()));
        ["/a", "/b", "/c"].iter().for_each(|device| disk.make_folder(Path::new(device), 0o755).unwrap());
        for (number, name) in paths.iter().enumerate() {
            let path = Path::new("/").join(name);
            disk.make_folders(&parent(&path), 0o755).unwrap();
            let file = disk.open(&path, Open::Create(0o644)).unwrap();
            file.write_all_at(format!("text of {name}\n").as_bytes(), 0).unwrap();
            file.set(Attribute::Modified(number as i64)).unwrap();
        }
        if self.work == Work::OneStore {
            let tag = Xattr { name: b"user.tag".into(), value: b"red".into() };
            disk.set(Path::new("/a/store/a.md"), Attribute::Xattr(&tag)).unwrap();
            for (path, mode) in [("a.md", 0o440), ("old", 0o750), ("sub", 0o775), ("", 0o751)] {
                disk.set(&Path::new("/a/store").join(path), Attribute::Mode(mode)).unwrap();
            }
        }
        if self.work == Work::Renames {
            disk.set(Path::new("/a/store/Folder"), Attribute::Mode(0o700)).unwrap();
        }
        if self.is_rollback {
            Self { is_rollback: false, ..*self }.run(&simulated, options(RunKind::Migrate)).unwrap();
        }
        simulated.image()
    }

    pub(super) fn stores(&self, disk: &Simulated) -> Result<Vec<Store>> {
        self.dirs().iter().map(|dir| Store::on(&Disk(Arc::new(disk.clone())), dir)).collect()
    }

    pub(super) fn recover(&self, disk: &Simulated) -> Result<Vec<Warning>> {
        recovery::recover_in(self.stores(disk)?, &options(RunKind::Recover))
    }

    pub(super) fn run(&self, disk: &Simulated, mut options: Options) -> Result<Committed> {
        if self.is_rollback {
            let rollback = Rollback { records: vec![Some(Arc::new(Notes))], ..Rollback::default() };
            return rollback.stage_in(self.stores(disk)?, options)?.1.commit();
        }
        if self.work == Work::Put {
            options = Options { cancel: options.cancel, ..Options::new(RunKind::Put, "") };
        }
        let run = Transaction::begin_in(self.stores(disk)?, options)?;
        for store in 0..self.dirs().len() {
            shout(&run, store)?;
            run.create(store, MARKER, Role::Other, b"version: 2\n", None)?;
        }
        let rename = |from, to| run.move_file((0, from), (0, to), Role::Other);
        match self.work {
            Work::OneStore => {
                let stream = run.stream(0, "log.jsonl", Role::Record)?;
                let mut output = stream.rewrite(5)?;
                output.write_all(b"rewritten\n").unwrap();
                stream.replace(output)?;
                run.read(0, "same.png", Role::Record, LIMIT)?;
                run.remove(0, "gone.png")?;
                rename("old/c.png", "new/c.png")?;
            }
            Work::TwoStores | Work::NewStore => run.move_file((0, "c.png"), (1, "c.png"), Role::Other)?,
            Work::Renames => {
                let moves = [("x", "y"), ("y", "x"), ("Case", "case"), ("thing", "thing/it"), ("up/up", "up")];
                moves.into_iter().try_for_each(|(from, to)| rename(from, to))?;
                rename("Folder/z", "folder/z")?;
            }
            Work::Put | Work::ManyFiles => {}
        }
        run.verify(&[])?.commit()
    }
}

fn in_first(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| format!("a/store/{path}")).collect()
}

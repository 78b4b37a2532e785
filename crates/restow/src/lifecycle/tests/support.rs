//! A store in a temporary folder, and short ways to run things in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::fs::simulated::hash_of;
use crate::lifecycle::commit::Committed;
use crate::lifecycle::error::Result;
use crate::lifecycle::{Options, Role, Rollback, RunKind, Selection, StoreDir, Swap, Transaction};

pub(super) const LIMIT: u64 = 1 << 30;
pub(super) const BOTH_SWAPS: [Swap; 2] = [Swap::Files, Swap::Root];

/// Each file's text by its path. An empty folder is its path and a `/`.
pub(super) type Texts = BTreeMap<String, String>;

pub(super) fn texts(files: &[(&str, &str)]) -> Texts {
    files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect()
}

/// Selects Markdown files.
pub(super) struct Notes;

impl Selection for Notes {
    fn enters(&self, _folder: &str) -> bool {
        true
    }

    fn selects(&self, file: &str) -> bool {
        file.ends_with(".md")
    }
}

pub(super) fn options(kind: RunKind) -> Options {
    Options::new(kind, "test")
}

/// Puts every note in upper case.
pub(super) fn shout(run: &Transaction, store: usize) -> Result<()> {
    run.scan(store, Arc::new(Notes))?.files.iter().try_for_each(|path| {
        let source = run.read(store, path, Role::Record, LIMIT)?;
        run.replace(&source, &source.bytes().to_ascii_uppercase())
    })
}

/// The codes of all the problems of something that must fail.
#[track_caller]
pub(super) fn codes<T>(result: Result<T>) -> Vec<&'static str> {
    result.err().expect("it should fail").problems().iter().map(|problem| problem.code()).collect()
}

pub(super) struct Sandbox {
    pub(super) dir: StoreDir,
    /// Holds the store, and nothing else at first.
    pub(super) outside: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        Self::inside(tempfile::tempdir().unwrap(), files)
    }

    /// For thousands of syncs, which crawl on a busy disk. A thorough run uses the disk all the same.
    pub(super) fn in_memory(files: &[(&str, &str)]) -> Self {
        match tempfile::tempdir_in("/dev/shm") {
            Ok(folder) if !is_thorough() => Self::inside(folder, files),
            _ => Self::new(files),
        }
    }

    fn inside(folder: tempfile::TempDir, files: &[(&str, &str)]) -> Self {
        let outside = folder.path().canonicalize().unwrap();
        let sandbox = Self { dir: StoreDir::new("notes", outside.join("store")), outside, _folder: folder };
        fs::create_dir(&sandbox.dir.root).unwrap();
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    pub(super) fn swapping(mut self, swap: Swap) -> Self {
        self.dir.swap = swap;
        self
    }

    pub(super) fn stores(&self) -> &[StoreDir] {
        std::slice::from_ref(&self.dir)
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.dir.root.join(path)
    }

    pub(super) fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub(super) fn texts(&self) -> Texts {
        texts_below(&self.dir.root)
    }

    /// The names in a folder of the store, sorted.
    pub(super) fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    pub(super) fn begin(&self, kind: RunKind) -> Transaction {
        Transaction::begin(self.stores(), options(kind)).unwrap()
    }

    pub(super) fn run(&self, kind: RunKind, work: impl FnOnce(&Transaction) -> Result<()>) -> Result<Committed> {
        let run = Transaction::begin(self.stores(), options(kind))?;
        work(&run)?;
        run.verify(&[])?.commit()
    }

    pub(super) fn edit(&self, work: impl FnOnce(&Transaction) -> Result<()>) -> Result<Committed> {
        self.run(RunKind::Edit, work)
    }

    pub(super) fn migrate(&self) -> Result<Committed> {
        self.run(RunKind::Migrate, |run| shout(run, 0))
    }

    pub(super) fn roll_back(&self, rollback: &Rollback) -> Result<Committed> {
        rollback.stage(self.stores(), options(RunKind::Rollback))?.1.commit()
    }

    pub(super) fn undo(&self) -> Result<Committed> {
        self.roll_back(&Rollback::default())
    }
}

/// Leaves out `.restow`.
pub(super) fn texts_below(root: &Path) -> Texts {
    let mut texts = Texts::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".restow") {
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type().unwrap());
        if kind.is_symlink() {
            texts.insert(name, format!("-> {}", fs::read_link(entry.path()).unwrap().display()));
        } else if kind.is_dir() {
            let below = texts_below(&entry.path());
            texts.extend(below.is_empty().then(|| (format!("{name}/"), String::new())));
            texts.extend(below.into_iter().map(|(path, text)| (format!("{name}/{path}"), text)));
        } else {
            texts.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    texts
}

/// `RESTOW_TEST_THOROUGH` makes the tests that try a sample of calls or runs try them all.
pub(super) fn is_thorough() -> bool {
    std::env::var_os("RESTOW_TEST_THOROUGH").is_some()
}

/// All of the items in a thorough run, and otherwise about one in `ratio`.
pub(super) fn sample<T>(items: impl IntoIterator<Item = T>, ratio: u64) -> impl Iterator<Item = T> {
    let is_chosen = move |position: &usize| is_thorough() || hash_of(position).is_multiple_of(ratio);
    items.into_iter().enumerate().filter(move |(position, _)| is_chosen(position)).map(|(_, item)| item)
}

/// So that calls come in the same order every time.
pub(super) fn on_one_thread(work: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(work);
}

/// How much a test has tried, for `--nocapture`.
#[expect(clippy::print_stderr)]
pub(super) fn report(figures: std::fmt::Arguments<'_>) {
    eprintln!("{figures}");
}

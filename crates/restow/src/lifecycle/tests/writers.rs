//! Programs that ignore the lock, on the real disk.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::support::*;
use crate::fs::simulated::hash_of;
use crate::lifecycle::commit::Committed;
use crate::lifecycle::error::Result;
use crate::lifecycle::{Options, Phase, Role, RunKind, Swap, Transaction, Warning, recover};

#[test]
fn a_change_since_the_audit_aborts_the_commit() {
    let intrusions: [fn(&Sandbox); 6] = [
        |store| store.write("a.md", "b"),
        |store| store.write("unchanged.md", "V"),
        |store| store.write("deep/created.md", ""),
        |store| fs::remove_file(store.path("a.md")).unwrap(),
        |store| fs::set_permissions(store.path("a.md"), Permissions::from_mode(0o400)).unwrap(),
        |store| {
            let time = fs::metadata(store.path("a.md")).unwrap().modified().unwrap();
            store.write("a.md", "b");
            File::open(store.path("a.md")).unwrap().set_modified(time).unwrap();
        },
    ];
    for (swap, intrude) in BOTH_SWAPS.into_iter().flat_map(|swap| intrusions.map(|intrude| (swap, intrude))) {
        let store = Sandbox::new(&[("a.md", "a"), ("unchanged.md", "U")]).swapping(swap);
        let run = store.begin(RunKind::Migrate);
        shout(&run, 0).unwrap();
        let verified = run.verify(&[]).unwrap();
        intrude(&store);
        let intruded = store.texts();
        assert_eq!(codes(verified.commit()), ["changed-during-run"]);
        assert_eq!(store.texts(), intruded);
        assert_eq!((store.names(".restow/backups").len(), store.names("..").len()), (0, 1));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_still_open_is_held_until_it_is_closed() {
    let store = Sandbox::new(&[("a.md", "a")]);
    let mut editor = File::options().append(true).open(store.path("a.md")).unwrap();
    assert_eq!(store.migrate().unwrap().warnings, [Warning::StillOpen { file: store.path("a.md") }]);
    assert_eq!(store.migrate().unwrap().warnings, [Warning::StillOpen { file: store.path("a.md") }]);
    editor.write_all(b" and more").unwrap();
    let warnings = store.migrate().unwrap().warnings;
    let [Warning::Kept { at, .. }] = &warnings[..] else { panic!("{warnings:?}") };
    assert_eq!(fs::read_to_string(at).unwrap(), "a and more");
    let kept = store.path(".restow/kept");
    assert_eq!(
        texts_below(&kept).into_keys().map(|path| kept.join(path)).collect::<Vec<_>>(),
        std::slice::from_ref(at)
    );
}

#[test]
fn a_late_write_to_a_stream_is_kept_though_its_size_and_time_hide_it() {
    let store = Sandbox::new(&[("note.md", ""), ("log.jsonl", "1\n")]);
    let log = File::options().write(true).open(store.path("log.jsonl")).unwrap();
    let progress = move |phase, done, _| {
        if (phase, done) == (Phase::Exchanging, 0) {
            let time = log.metadata().unwrap().modified().unwrap();
            log.write_all_at(b"2", 0).and_then(|()| log.set_modified(time)).unwrap();
        }
    };
    let done = add_marks(&store, Options { progress: Some(Arc::new(progress)), ..options(RunKind::Edit) }).unwrap();
    let warnings = [done.warnings, recover(store.stores(), &options(RunKind::Recover)).unwrap()].concat();
    let Some(Warning::Kept { at, .. }) = warnings.last() else { panic!("{warnings:?}") };
    assert_eq!(fs::read_to_string(at).unwrap(), "2\n");
}

#[test]
fn damage_anywhere_in_a_large_staged_file_is_found() {
    const SIZE: u64 = 9 << 20;
    // The first stretch, both sides of a milestone, the last byte, and one more.
    for offset in [0, (4 << 20) - 1, 4 << 20, SIZE - 1, SIZE] {
        let store = Sandbox::in_memory(&[]);
        let run = store.begin(RunKind::Edit);
        let mut output = run.output(0, "log.jsonl").unwrap();
        (0..SIZE >> 10).for_each(|_| output.write_all(&[b'a'; 1 << 10]).unwrap());
        run.create_from(output, Role::Record, None).unwrap();
        let staged = staged_files(&store).into_iter().find(|file| fs::metadata(file).unwrap().len() == SIZE).unwrap();
        File::options().write(true).open(staged).unwrap().write_all_at(b"b", offset).unwrap();
        assert_eq!(codes(run.verify(&[])), ["staged-copy-differs"], "at {offset}");
    }
}

#[test]
fn an_old_file_stays_if_its_successor_is_deleted_from_staging() {
    let store = Arc::new(Sandbox::new(&[("a.md", "a")]));
    let cleaned = store.clone();
    let progress = move |phase, done, _| {
        if (phase, done) == (Phase::Exchanging, 0) {
            let is_new = |file: &PathBuf| fs::read(file).unwrap() == b"A";
            staged_files(&cleaned).into_iter().filter(is_new).for_each(|file| fs::remove_file(file).unwrap());
        }
    };
    let options = Options { progress: Some(Arc::new(progress)), ..options(RunKind::Edit) };
    let run = Transaction::begin(store.stores(), options).unwrap();
    shout(&run, 0).unwrap();
    assert!(run.verify(&[]).unwrap().commit().is_err());
    assert_eq!(store.texts(), texts(&[("a.md", "a")]));
}

fn staged_files(store: &Sandbox) -> Vec<PathBuf> {
    let staging = store.path(".restow");
    texts_below(&staging)
        .into_keys()
        .filter(|path| path.starts_with("staging-") && !path.ends_with('/'))
        .map(|path| staging.join(path))
        .collect()
}

/// Saves a note as an editor does, or appends a line to a log. Each write is a number of its own.
struct Writer {
    store: Sandbox,
    /// One write at a time, as in one program.
    written: Mutex<u64>,
}

impl Writer {
    fn write(&self) {
        let mut written = self.written.lock().unwrap();
        let line = format!("{}\n", *written + 1);
        let (note, draft) = (self.store.path("note.md"), self.store.outside.join("draft"));
        let outcome = match written.is_multiple_of(2) {
            true => fs::read_to_string(&note)
                .and_then(|text| fs::write(&draft, text + &line))
                .and_then(|()| fs::rename(draft, note)),
            false => File::options()
                .append(true)
                .open(self.store.path("log.jsonl"))
                .and_then(|mut log| log.write_all(line.as_bytes())),
        };
        // A call that was on its way into a root as that was exchanged and deleted fails, and the program knows it.
        assert!(outcome.is_ok() || self.store.dir.swap == Swap::Root, "{outcome:?}");
        *written += u64::from(outcome.is_ok());
    }

    fn progress(self: &Arc<Self>, writes_late: bool) -> Options {
        let writer = self.clone();
        let progress = move |phase, done, _| {
            if writes_late && (phase, done) == (Phase::Exchanging, 0) {
                writer.write();
            }
        };
        Options { progress: Some(Arc::new(progress)), ..options(RunKind::Edit) }
    }
}

/// Changes both files, and keeps their numbers.
fn add_marks(store: &Sandbox, options: Options) -> Result<Committed> {
    let run = Transaction::begin(store.stores(), options)?;
    let note = run.read(0, "note.md", Role::Record, LIMIT)?;
    run.replace(&note, &[note.bytes(), b"#\n"].concat())?;
    let mut log = run.stream(0, "log.jsonl", Role::Record)?;
    let size = log.read_to_end(&mut Vec::new()).unwrap();
    let mut output = log.rewrite(size as u64)?;
    output.write_all(b"#\n").unwrap();
    log.replace(output)?;
    run.verify(&[])?.commit()
}

/// In half of the runs another thread keeps writing from a random moment on. A third get a write just before the
/// exchange.
#[test]
fn no_write_is_lost_to_a_thousand_runs() {
    const RUNS: u64 = 1000;
    const RUNS_IN_A_STORE: u64 = 25;
    let (mut committed, mut with_late_write, mut writes) = (0, 0, 0);
    for batch in 0..RUNS / RUNS_IN_A_STORE {
        let swap = if batch % 4 == 3 { Swap::Root } else { Swap::Files };
        let store = Sandbox::in_memory(&[("note.md", ""), ("log.jsonl", "")]).swapping(swap);
        let (writer, mut warnings) = (Arc::new(Writer { store, written: Mutex::new(0) }), Vec::new());
        let mut last_run_took = 1000;
        for run in batch * RUNS_IN_A_STORE..(batch + 1) * RUNS_IN_A_STORE {
            let delay = Duration::from_micros(hash_of(run) % last_run_took);
            let is_over = AtomicBool::new(false);
            let outcome = std::thread::scope(|scope| {
                if run % 2 == 0 {
                    scope.spawn(|| {
                        std::thread::sleep(delay);
                        while !is_over.load(Ordering::Relaxed) {
                            writer.write();
                            std::thread::sleep(Duration::from_micros(100));
                        }
                    });
                }
                let started = std::time::Instant::now();
                let outcome = add_marks(&writer.store, writer.progress(run % 3 == 0));
                is_over.store(true, Ordering::Relaxed);
                last_run_took = started.elapsed().as_micros() as u64 + 1;
                outcome
            });
            match outcome {
                Ok(done) => {
                    committed += 1;
                    with_late_write += u64::from(done.warnings.iter().any(|warning| warning.code() == "write-kept"));
                    warnings.extend(done.warnings);
                }
                Err(error) => assert_eq!(error.code(), "changed-during-run", "{error}"),
            }
            warnings.extend(recover(writer.store.stores(), &options(RunKind::Recover)).unwrap());
        }
        let reported = warnings.into_iter().filter_map(|warning| match warning {
            Warning::Kept { at, .. } => Some(at),
            _ => None,
        });
        let places = reported.chain(["note.md", "log.jsonl"].map(|name| writer.store.path(name)));
        let text: String = places.map(|place| fs::read_to_string(place).unwrap()).collect();
        let found: HashSet<u64> = text.lines().filter_map(|line| line.parse().ok()).collect();
        let written = *writer.written.lock().unwrap();
        assert_eq!((1..=written).filter(|number| !found.contains(number)).collect::<Vec<_>>(), [0; 0], "{swap:?}");
        writes += written;
    }
    report(format_args!("{RUNS} runs, {writes} writes: {committed} committed, {with_late_write} kept a late write"));
    assert!(committed >= 300 && with_late_write >= 100);
}

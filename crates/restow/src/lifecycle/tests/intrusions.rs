//! Another program's write at every call of a run.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::faults::{at_call, calls_of_run, fresh_disk};
use super::judge::{Judge, places_of};
use super::power_cuts::{Effort, Process, scenarios};
use super::scenario::{Scenario, Work};
use super::support::{codes, on_one_thread, options, report, sample};
use crate::fs::simulated::{SYNC_SITE, Simulated, System};
use crate::fs::{File, Fs, Open, Rename};
use crate::lifecycle::disk::parent;
use crate::lifecycle::{RunKind, Swap, Warning};

const PRECIOUS: &[u8] = b"PRECIOUS";

/// What another program does to a store. It syncs what it does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Intrusion {
    /// Writes a new file, and renames it to this path.
    Save(&'static str),
    Append(&'static str),
    /// Opens the file now, and appends when the run is over.
    AppendLater(&'static str),
    /// Removes the folder `sub`, which the run is about to put a file into.
    RemoveFolder,
}

impl Intrusion {
    /// The bytes that must not be lost.
    pub(super) fn precious(self) -> &'static [u8] {
        if let Self::RemoveFolder = self { b"SUB/B.MD" } else { PRECIOUS }
    }

    /// Gives the file that is still to be written to.
    fn start(self, disk: &Simulated) -> io::Result<Option<Box<dyn File>>> {
        match self {
            Self::Save(path) => {
                let (path, draft) = (Path::new(path), &Path::new(path).with_extension("draft"));
                disk.open(draft, Open::Create(0o644))?.write_all_at(PRECIOUS, 0)?;
                disk.sync(draft)?;
                disk.rename(draft, path, Rename::Replace)?;
                disk.sync(&parent(path))?;
            }
            Self::Append(path) => append(disk, &*disk.open(Path::new(path), Open::Update)?)?,
            Self::AppendLater(path) => return disk.open(Path::new(path), Open::Update).map(Some),
            Self::RemoveFolder => {
                disk.remove_file(Path::new("/a/store/sub/b.md"))?;
                disk.remove_folder(Path::new("/a/store/sub"))?;
            }
        }
        Ok(None)
    }

    /// Gives the run from the write on, and its warnings, unless the file was not there to write to.
    pub(super) fn during(self, judge: &Judge, call: usize) -> Option<(Simulated, Process, Vec<Warning>)> {
        let (scenario, disk) = (judge.scenario, fresh_disk(judge));
        let (same_disk, done) = (disk.clone(), Arc::new(Mutex::new(None)));
        let note = done.clone();
        let intruded = at_call(&disk, call, move || {
            let site = SYNC_SITE.take();
            *note.lock().unwrap() = self.start(&same_disk).ok().map(|file| (file, same_disk.trace().len()));
            SYNC_SITE.set(site);
            Ok(())
        });
        let warnings = scenario.run(&intruded, options(RunKind::Migrate)).map(|done| done.warnings);
        let warnings = warnings.unwrap_or_else(|error| {
            let context = format!("{scenario:?}, {self:?} at call {call}: {error}");
            let is_refusal = |code: &&str| ["changed-during-run", "file-exists"].contains(code);
            assert!(codes(Err::<(), _>(error)).iter().all(is_refusal), "{context}");
            Vec::new()
        });
        let (still_open, mut first) = done.lock().unwrap().take()?;
        if let Some(file) = still_open {
            SYNC_SITE.take();
            append(&disk, &*file).unwrap();
            first = disk.trace().len();
        }
        let run = Process { trace: disk.trace(), first, promised: None };
        Some((disk, run, warnings))
    }
}

fn append(disk: &Simulated, file: &dyn File) -> io::Result<()> {
    file.write_all_at(PRECIOUS, file.stat()?.size)?;
    places_of(&disk.image(), PRECIOUS).iter().try_for_each(|place| disk.sync(Path::new(place)))
}

/// The number of the first call that changes what the first store shows.
pub(super) fn first_exchange(judge: &Judge) -> usize {
    let has_changed = |call: &usize| {
        let (disk, seen) = (fresh_disk(judge), Arc::new(Mutex::new(None)));
        let (same_disk, note) = (disk.clone(), seen.clone());
        let watched = at_call(&disk, call + 1, move || {
            *note.lock().unwrap() = Some(same_disk.image());
            Ok(())
        });
        judge.scenario.run(&watched, options(RunKind::Migrate)).unwrap();
        seen.lock().unwrap().as_ref().is_none_or(|image| !judge.shows_old(image))
    };
    calls_of_run(judge).collect::<Vec<_>>().partition_point(|call| !has_changed(call))
}

fn intrude_everywhere(scenario: Scenario) {
    use Intrusion::{Append, AppendLater, Save};
    let mut intrusions = vec![
        Save("/a/store/a.md"),
        Save("/a/store/gone.png"),
        Save("/a/store/same.png"),
        Save("/a/store/old/late.png"),
        Save("/a/store/.restow-version"),
        Append("/a/store/a.md"),
        Append("/a/store/old/c.png"),
        AppendLater("/a/store/log.jsonl"),
    ];
    intrusions.extend((scenario.system == System::Linux).then_some(AppendLater("/a/store/a.md")));
    on_one_thread(|| {
        let (mut judge, mut runs, mut kept) = (Judge::new(scenario), 0, 0);
        judge.precious = Some(PRECIOUS);
        let all = calls_of_run(&judge).flat_map(|call| intrusions.iter().map(move |intrusion| (call, intrusion)));
        for (call, intrusion) in sample(all, 16) {
            let Some((disk, run, mut warnings)) = intrusion.during(&judge, call) else { continue };
            let context = format!("{scenario:?}, {intrusion:?} at call {call}");
            warnings.extend(scenario.recover(&disk).expect(&context));
            let is_reported = |place: &String| {
                warnings.iter().any(|warning| matches!(warning, Warning::Kept { at, .. } if at == Path::new(place)))
            };
            // What was written before the run read the file is the run's to remove, and is in the snapshot.
            let is_safe =
                |place: &String| !place.contains("/.restow/") || is_reported(place) || place.ends_with(".tar");
            let places = places_of(&disk.image(), PRECIOUS);
            assert!(places.iter().any(is_safe), "{context}: {places:?}");
            runs += 1;
            if places.iter().any(is_reported) {
                kept += 1;
                if kept % 8 == 1 {
                    run.cut_everywhere(&mut judge, Effort { singles: false, random: 1 });
                }
            }
        }
        assert!(kept > 0);
        report(format_args!("{scenario:?}: {runs} runs with a write, {kept} kept, {} disks", judge.states()));
    });
}

scenarios! { intrude_everywhere:
    files = Scenario::new(Work::OneStore, Swap::Files);
    root = Scenario::new(Work::OneStore, Swap::Root);
    without_exchange = Scenario::new(Work::OneStore, Swap::Files).on(System::Nfs);
}

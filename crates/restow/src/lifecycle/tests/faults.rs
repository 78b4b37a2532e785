//! An I/O error, a full disk or an interrupt at every call of a run.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::judge::{Judge, Side};
use super::power_cuts::{Effort, Process, scenarios};
use super::scenario::{Scenario, Work};
use super::support::{on_one_thread, options, report, sample};
use crate::fs::simulated::{Simulated, System};
use crate::lifecycle::backups::{self, Retention};
use crate::lifecycle::{RunKind, Swap};

/// Makes `event` happen just before the call with this number.
pub(super) fn at_call(
    disk: &Simulated,
    call: usize,
    event: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> Simulated {
    let calls = AtomicUsize::new(0);
    disk.with_hook(move || if calls.fetch_add(1, Ordering::Relaxed) == call { event() } else { Ok(()) })
}

/// The number of each call that `work` makes.
fn calls(disk: &Simulated, work: impl FnOnce(&Simulated)) -> Range<usize> {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    work(&disk.with_hook(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }));
    0..calls.load(Ordering::Relaxed)
}

pub(super) fn fresh_disk(judge: &Judge) -> Simulated {
    Simulated::new(judge.scenario.system, judge.start.clone())
}

pub(super) fn calls_of_run(judge: &Judge) -> Range<usize> {
    let scenario = judge.scenario;
    calls(&fresh_disk(judge), move |disk| drop(scenario.run(disk, options(RunKind::Migrate))))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    IoError,
    FullDisk,
    Interrupt,
}

fn fail_everywhere(scenario: Scenario) {
    on_one_thread(|| {
        let (mut judge, mut runs) = (Judge::new(scenario), 0);
        for fault in [Fault::IoError, Fault::FullDisk, Fault::Interrupt] {
            for call in sample(calls_of_run(&judge), 8) {
                fail(&mut judge, fault, call);
                runs += 1;
            }
        }
        report(format_args!("{scenario:?}: {runs} runs with a fault, {} disks", judge.states()));
    });
}

fn fail(judge: &mut Judge, fault: Fault, call: usize) {
    let (scenario, disk, options) = (judge.scenario, fresh_disk(judge), options(RunKind::Migrate));
    let (same_disk, cancel) = (disk.clone(), options.cancel.clone());
    let failing = at_call(&disk, call, move || {
        match fault {
            Fault::IoError => return Err(io::Error::other("injected")),
            Fault::FullDisk => same_disk.fill(),
            Fault::Interrupt => cancel.store(true, Ordering::Relaxed),
        }
        Ok(())
    });
    let outcome = scenario.run(&failing, options);
    let context = format!("{scenario:?}, {fault:?} at call {call}, {:?}", outcome.as_ref().map(|done| &done.warnings));
    let promised = match &outcome {
        Ok(_) => Some(Side::New),
        Err(error) if error.needs_recovery() => None,
        Err(_) => Some(Side::Old),
    };
    match (fault, &outcome) {
        (Fault::FullDisk, Err(error)) => assert_eq!(error.code(), "disk-full", "{context}"),
        (Fault::Interrupt, Err(error)) => assert_eq!(error.code(), "interrupted", "{context}"),
        _ => {}
    }
    if promised.is_some() {
        assert_eq!(judge.side(&disk.image()).map(Some), Ok(promised), "{context}");
    }
    let trace = disk.trace();
    Process { first: trace.len(), trace, promised }.cut_everywhere(judge, Effort::LEAST);
    // A disk that was full still is.
    let recovered = judge.try_disk(&disk).map(|verdict| verdict.side);
    assert_eq!(recovered, Ok(promised.unwrap_or(Side::New)), "{context}");
}

scenarios! { fail_everywhere, the usual and:
    without_exchange = Scenario::new(Work::OneStore, Swap::Files).on(System::Nfs);
    without_hard_links = Scenario::new(Work::Renames, Swap::Root).on(System::Fat);
    new_store = Scenario::new(Work::NewStore, Swap::Files);
}

fn main_scenarios() -> impl Iterator<Item = Scenario> {
    [Work::OneStore, Work::TwoStores]
        .into_iter()
        .flat_map(|work| [Swap::Files, Swap::Root].map(|swap| Scenario::new(work, swap)))
}

#[test]
fn recovery_works_on_a_full_disk() {
    for scenario in main_scenarios() {
        let mut judge = Judge::new(scenario);
        for moment in 0..judge.trace.len() {
            let disk = Simulated::resume(scenario.system, judge.trace.until(moment));
            disk.fill();
            assert_eq!(judge.try_disk(&disk).err(), None, "{scenario:?}, killed at {moment}");
        }
    }
}

#[test]
fn pruning_works_on_a_full_disk() {
    let scenario = Scenario::new(Work::OneStore, Swap::Files).undone();
    let disk = Simulated::new(scenario.system, scenario.start());
    disk.fill();
    let store = scenario.stores(&disk).unwrap().remove(0);
    let retention = Retention { keep: Some(0), older_than: None };
    assert_eq!(backups::prune(store.clone(), retention, &options(RunKind::Prune)).unwrap().deleted.len(), 1);
    assert!(backups::list(&store).unwrap().is_empty());
}

#[test]
fn a_recovery_that_fails_can_be_repeated() {
    for scenario in main_scenarios() {
        let mut judge = Judge::new(scenario);
        let killed = |judge: &Judge, moment| Simulated::resume(scenario.system, judge.trace.until(moment));
        let moments: Vec<usize> = (0..judge.trace.len()).collect();
        let commit_point =
            moments.partition_point(|at| judge.try_disk(&killed(&judge, *at)).unwrap().side == Side::Old);
        for call in sample(calls(&killed(&judge, commit_point), |disk| drop(scenario.recover(disk))), 4) {
            let disk = killed(&judge, commit_point);
            let _ = scenario.recover(&at_call(&disk, call, || Err(io::Error::other("injected"))));
            assert_eq!(judge.try_disk(&disk).map(|verdict| verdict.side), Ok(Side::New), "{scenario:?}, call {call}");
        }
    }
}

//! A power cut at every call of a run, and another at every call of the recovery.

use std::collections::HashSet;

use super::judge::{Breach, Judge, Side, Verdict};
use super::scenario::{Scenario, Work};
use super::support::{is_thorough, on_one_thread, report, sample};
use crate::fs::simulated::{Cut, Durability, Fate, Simulated, System, Trace, hash_of};
use crate::lifecycle::Swap;

/// Which subsets of the changes that are not durable to try at each moment, besides all and none.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Each change as the only one lost, and as the only one kept.
    pub(super) singles: bool,
    pub(super) random: u64,
}

impl Effort {
    pub(super) const LEAST: Self = Self { singles: false, random: 0 };

    pub(super) fn cuts(self, durability: &Durability, moment: usize) -> Vec<Cut> {
        let unsettled = durability.unsettled(moment);
        let by = |fate: &dyn Fn(usize) -> Fate| durability.cut(moment, unsettled.iter().map(|at| (*at, fate(*at))));
        let mut cuts = vec![by(&|_| Fate::Kept), by(&|_| Fate::Lost)];
        for change in unsettled.iter().filter(|_| self.singles) {
            cuts.extend([durability.cut(moment, [(*change, Fate::Lost)]), durability.cut_sparing(moment, *change)]);
        }
        const FATES: [Fate; 4] = [Fate::Lost, Fate::Torn, Fate::Kept, Fate::Kept];
        cuts.extend((0..self.random).map(|seed| by(&|at| FATES[hash_of((seed, moment, at)) as usize % FATES.len()])));
        cuts
    }
}

/// A process's calls, from `first` on in its trace, and what it promised when it had made them all.
pub(super) struct Process {
    pub(super) trace: Trace,
    pub(super) first: usize,
    pub(super) promised: Option<Side>,
}

impl Process {
    /// Gives the recovery, if the disk is new to the judge.
    pub(super) fn try_cut(&self, judge: &mut Judge, cut: &Cut) -> Result<Option<Self>, Breach> {
        let (verdict, recovery) = judge.try_image(self.trace.image(cut));
        let Verdict { side, was_pending } = verdict?;
        match self.promised.filter(|_| cut.len() == self.trace.len()) {
            Some(promised) if promised != side => Err(format!("it reported {promised:?}, and is {side:?}")),
            Some(Side::New) if was_pending => Err("it reported success, and needs recovery".into()),
            _ => Ok(recovery.map(|trace| Self { trace, first: 0, promised: Some(side) })),
        }
    }

    /// Cuts the power at each moment, and gives the recoveries.
    pub(super) fn cut_everywhere(&self, judge: &mut Judge, effort: Effort) -> Vec<Self> {
        let (durability, mut tried, mut recoveries) = (self.trace.durability(None), HashSet::new(), Vec::new());
        for cut in (self.first..=self.trace.len()).flat_map(|moment| effort.cuts(&durability, moment)) {
            let essence = &cut[..cut.iter().rposition(|fate| *fate != Fate::Lost).map_or(0, |last| last + 1)];
            if tried.insert(hash_of(essence)) || cut.len() == self.trace.len() {
                match self.try_cut(judge, &cut) {
                    Ok(recovery) => recoveries.extend(recovery),
                    Err(breach) => panic!("{:?}: {breach}\n{}", judge.scenario, self.trace.describe(&cut)),
                }
            }
        }
        recoveries
    }

    pub(super) fn undisturbed(judge: &Judge) -> Self {
        Self { trace: judge.trace.clone(), first: 0, promised: Some(Side::New) }
    }

    /// The recovery after a kill, which leaves what was not durable still at risk.
    pub(super) fn recovery_from_kill(&self, judge: &mut Judge, moment: usize) -> Self {
        let disk = Simulated::resume(judge.scenario.system, self.trace.until(moment));
        let verdict = judge.try_disk(&disk);
        let verdict = verdict.unwrap_or_else(|breach| panic!("{:?}, killed at {moment}: {breach}", judge.scenario));
        Self { trace: disk.trace(), first: moment, promised: Some(verdict.side) }
    }
}

fn cut_twice(scenario: Scenario) {
    on_one_thread(|| {
        let mut judge = Judge::new(scenario);
        let run = Process::undisturbed(&judge);
        let is_large = scenario.work == Work::ManyFiles;
        let first = Effort { singles: !is_large, random: if is_thorough() { 4 } else { 1 } };
        let mut recoveries = run.cut_everywhere(&mut judge, first);
        let sides: HashSet<_> = recoveries.iter().map(|recovery| recovery.promised).collect();
        assert_eq!(sides.len(), 2, "{scenario:?} ends on each side");
        let after_one_cut = judge.states();

        recoveries.extend((0..run.trace.len()).map(|moment| run.recovery_from_kill(&mut judge, moment)));
        for recovery in sample(recoveries.iter().step_by(if is_large { 100 } else { 1 }), 40) {
            recovery.cut_everywhere(&mut judge, Effort { singles: false, random: 1 });
        }
        report(format_args!("{scenario:?}: {after_one_cut} disks after one cut, {} in all", judge.states()));
    });
}

macro_rules! scenarios {
    ($check:ident, the usual and: $($others:tt)*) => {
        scenarios! { $check:
            one_store = Scenario::new(Work::OneStore, Swap::Files);
            one_store_undone = Scenario::new(Work::OneStore, Swap::Files).undone();
            one_root = Scenario::new(Work::OneStore, Swap::Root);
            one_root_undone = Scenario::new(Work::OneStore, Swap::Root).undone();
            two_stores = Scenario::new(Work::TwoStores, Swap::Files);
            two_stores_undone = Scenario::new(Work::TwoStores, Swap::Files).undone();
            two_roots = Scenario::new(Work::TwoStores, Swap::Root);
            two_roots_undone = Scenario::new(Work::TwoStores, Swap::Root).undone();
            $($others)*
        }
    };
    ($check:ident: $($name:ident = $scenario:expr;)*) => {$(
        #[test]
        fn $name() {
            $check($scenario);
        }
    )*};
}
pub(super) use scenarios;

scenarios! { cut_twice, the usual and:
    without_exchange = Scenario::new(Work::OneStore, Swap::Root).on(System::Nfs);
    without_hard_links = Scenario::new(Work::OneStore, Swap::Root).on(System::Fat);
    two_stores_undone_without_exchange = Scenario::new(Work::TwoStores, Swap::Files).on(System::Nfs).undone();
    renames = Scenario::new(Work::Renames, Swap::Files);
    renames_undone_without_exchange = Scenario::new(Work::Renames, Swap::Files).on(System::Nfs).undone();
    renames_where_case_is_ignored = Scenario::new(Work::Renames, Swap::Files).on(System::Fat);
    renames_undone_where_case_is_ignored = Scenario::new(Work::Renames, Swap::Files).on(System::Fat).undone();
    new_store = Scenario::new(Work::NewStore, Swap::Files);
    put = Scenario::new(Work::Put, Swap::Files);
    many_files = Scenario::new(Work::ManyFiles, Swap::Files);
}

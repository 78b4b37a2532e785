//! The simulated disk is strict enough to notice any one sync that is left out.

use std::collections::BTreeMap;
use std::path::Path;

use super::intrusions::{Intrusion, first_exchange};
use super::judge::Judge;
use super::power_cuts::{Effort, Process};
use super::scenario::{Scenario, Work};
use super::support::{on_one_thread, report};
use crate::fs::simulated::{Fate, Synced, System};
use crate::lifecycle::Swap;

/// For each line that syncs and each path that it syncs, whether leaving that out has been seen to do harm.
#[derive(Default)]
struct Needed(BTreeMap<(String, String), bool>);

impl Needed {
    /// Leaves out each of a process's syncs in turn, and loses a change that only this sync had made durable.
    fn try_without_each_sync(&mut self, judge: &mut Judge, process: &Process) {
        let (trace, with_all) = (&process.trace, process.trace.durability(None));
        for (skipped, sync) in trace.syncs() {
            let Some(is_needed) = label(sync).map(|label| self.0.entry(label).or_default()).filter(|known| !**known)
            else {
                continue;
            };
            let without = trace.durability(Some(skipped));
            *is_needed = (process.first.max(skipped + 1)..=trace.len()).rev().any(|moment| {
                let at_risk = with_all.unsettled(moment);
                let mut exposed = without.unsettled(moment).into_iter().filter(|change| !at_risk.contains(change));
                exposed.any(|change| process.try_cut(judge, &without.cut(moment, [(change, Fate::Lost)])).is_err())
            });
        }
    }
}

/// `None` for another program's sync.
fn label(sync: &Synced) -> Option<(String, String)> {
    let site = sync.site?;
    let is_varying = |name: &str| name.len() > 20 || name.parse::<usize>().is_ok_and(|slot| slot > 9);
    let path = sync.path.replace("/new/store", "/store");
    let names: Vec<&str> = path.split('/').map(|name| if is_varying(name) { "*" } else { name }).collect();
    Some((format!("{}:{}", Path::new(site.file()).file_name()?.display(), site.line()), names.join("/")))
}

/// Each line of the lifecycle that syncs.
fn sites() -> Vec<String> {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lifecycle")).unwrap();
    let mut sites = Vec::new();
    for file in files.map(Result::unwrap).filter(|file| file.path().is_file()) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(".sync_all("));
        sites.extend(lines.map(|(number, _)| format!("{}:{number}", file.file_name().display())));
    }
    sites
}

#[test]
fn every_sync_is_needed() {
    on_one_thread(|| {
        let mut needed = Needed::default();
        let works = [Work::OneStore, Work::TwoStores, Work::NewStore, Work::Put, Work::ManyFiles];
        let runs = works.map(|work| Scenario::new(work, Swap::Files)).into_iter();
        let runs = runs.chain([Work::OneStore, Work::TwoStores].map(|work| Scenario::new(work, Swap::Root)));
        for scenario in runs.chain([
            Scenario::new(Work::OneStore, Swap::Files).undone(),
            Scenario::new(Work::ManyFiles, Swap::Files).on(System::Nfs),
        ]) {
            let mut judge = Judge::new(scenario);
            let run = Process::undisturbed(&judge);
            needed.try_without_each_sync(&mut judge, &run);
            if scenario.is_rollback || scenario.work == Work::ManyFiles {
                continue;
            }
            let mut recoveries = run.cut_everywhere(&mut judge, Effort::LEAST);
            recoveries.extend((0..run.trace.len()).map(|moment| run.recovery_from_kill(&mut judge, moment)));
            recoveries.iter().for_each(|recovery| needed.try_without_each_sync(&mut judge, recovery));
        }
        let intrusions = [
            (Work::OneStore, Swap::Files, Intrusion::Save("/a/store/a.md")),
            (Work::OneStore, Swap::Files, Intrusion::AppendLater("/a/store/log.jsonl")),
            (Work::OneStore, Swap::Files, Intrusion::RemoveFolder),
            (Work::OneStore, Swap::Root, Intrusion::AppendLater("/a/store/log.jsonl")),
            (Work::TwoStores, Swap::Root, Intrusion::Save("/a/store/a.md")),
            (Work::TwoStores, Swap::Root, Intrusion::Save("/b/store/b.md")),
        ];
        for (work, swap, intrusion) in intrusions {
            let mut judge = Judge::new(Scenario::new(work, swap));
            judge.precious = Some(intrusion.precious());
            let (_, run, _) = intrusion.during(&judge, first_exchange(&judge)).unwrap();
            run.cut_everywhere(&mut judge, Effort { singles: true, random: 1 });
            needed.try_without_each_sync(&mut judge, &run);
        }

        let needless: Vec<_> = needed.0.iter().filter(|(_, is_needed)| !**is_needed).map(|(label, _)| label).collect();
        let untried: Vec<_> =
            sites().into_iter().filter(|site| !needed.0.keys().any(|label| label.0 == *site)).collect();
        report(format_args!("{} syncs at {} lines", needed.0.len(), sites().len()));
        assert!(needless.is_empty() && untried.is_empty(), "needless: {needless:#?}, untried: {untried:?}");
    });
}

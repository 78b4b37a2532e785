//! Journals that are found in odd circumstances, on the real disk.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::support::*;
use crate::lifecycle::error::Result;
use crate::lifecycle::journal::{Journal, State};
use crate::lifecycle::store::Store;
use crate::lifecycle::{Options, Phase, Rollback, RunKind, StoreDir, Transaction, Warning, pending_journal, recover};

const OLD: &[(&str, &str)] = &[("a.md", "a"), ("b.md", "b")];
const NEW: &[(&str, &str)] = &[("a.md", "A"), ("b.md", "B")];

/// Runs a migration up to its commit point, and no further.
pub(super) fn crash(stores: &[StoreDir]) {
    let progress = |phase, _, _| {
        if phase == Phase::Exchanging {
            resume_unwind(Box::new(()));
        }
    };
    let run = Transaction::begin(stores, Options { progress: Some(Arc::new(progress)), ..options(RunKind::Migrate) });
    let run = run.unwrap();
    (0..stores.len()).try_for_each(|store| shout(&run, store)).unwrap();
    catch_unwind(AssertUnwindSafe(|| run.verify(&[]).unwrap().commit())).unwrap_err();
}

fn crashed() -> Sandbox {
    let store = Sandbox::new(OLD);
    crash(store.stores());
    store
}

fn recovered(stores: &[StoreDir]) -> Result<Vec<&'static str>> {
    Ok(recover(stores, &options(RunKind::Recover))?.iter().map(Warning::code).collect())
}

fn staging(store: &Sandbox) -> String {
    format!(".restow/{}", store.names(".restow").into_iter().find(|name| name.starts_with("staging")).unwrap())
}

#[test]
fn readers_refuse_and_the_next_run_recovers_first() {
    let store = crashed();
    assert!(pending_journal(&store.dir).unwrap());
    assert_eq!(codes(Rollback::default().preview(store.stores())), ["recovery-required"]);
    let warnings = store.begin(RunKind::Edit).take_warnings();
    assert_eq!(warnings.iter().map(Warning::code).collect::<Vec<_>>(), ["recovered"]);
    assert_eq!((store.texts(), pending_journal(&store.dir).unwrap()), (texts(NEW), false));
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(OLD));
}

#[test]
fn what_is_written_between_a_crash_and_its_recovery_is_kept() {
    let store = crashed();
    store.write("a.md", "later");
    let warnings = recover(store.stores(), &options(RunKind::Recover)).unwrap();
    let [_, Warning::Kept { at, .. }] = &warnings[..] else { panic!("{warnings:?}") };
    assert_eq!((store.texts(), &*fs::read_to_string(at).unwrap()), (texts(NEW), "later"));
}

#[test]
fn a_journal_from_another_location_needs_the_explicit_command() {
    let mut store = crashed();
    fs::rename(&store.dir.root, store.outside.join("moved")).unwrap();
    store.dir.root = store.outside.join("moved");
    assert_eq!(codes(store.migrate()), ["journal-from-elsewhere"]);
    assert_eq!(store.texts(), texts(OLD));
    assert_eq!(recovered(store.stores()).unwrap(), ["recovered"]);
    assert_eq!(store.texts(), texts(NEW));
}

#[test]
fn a_damaged_journal_is_not_acted_on() {
    let store = crashed();
    let whole = fs::read_to_string(store.path(".restow/journal")).unwrap();
    let cut_short =
        [0, 1, whole.len() / 2, whole.trim_end().rfind('\n').unwrap() + 1].map(|size| whole[..size].to_owned());
    for damaged in cut_short.into_iter().chain([whole.replace("a.md", "c.md")]) {
        store.write(".restow/journal", &damaged);
        assert_eq!(codes(recovered(store.stores())), ["journal-damaged"]);
        assert_eq!(store.texts(), texts(OLD));
    }
}

#[test]
fn no_journal_entry_leads_out_of_the_store() {
    type Forgery = fn(&mut Journal);
    let forgeries: [(Forgery, &str); 6] = [
        (|journal| journal.steps[0].path = "../elsewhere/a.md".into(), "journal-damaged"),
        (|journal| journal.steps[0].path = ".git/config".into(), "journal-damaged"),
        (|journal| journal.header.run = "x/../../../elsewhere".into(), "journal-damaged"),
        (|journal| journal.header.removed_folders.push("../elsewhere/empty".into()), "journal-damaged"),
        (|journal| journal.steps[0].path = "link/a.md".into(), "commit-unfinished"),
        (|journal| journal.header.removed_folders.push("link/empty".into()), "commit-unfinished"),
    ];
    for (forge, code) in forgeries {
        let store = crashed();
        store.write("../elsewhere/a.md", "a");
        fs::create_dir(store.outside.join("elsewhere/empty")).unwrap();
        std::os::unix::fs::symlink("../elsewhere", store.path("link")).unwrap();
        let (opened, before) = (Store::open(&store.dir).unwrap(), texts_below(&store.outside));
        let mut journal = Journal::read(&opened, State::Pending).unwrap().unwrap();
        forge(&mut journal);
        journal.write_draft(&opened).and_then(|()| State::Draft.advance(State::Pending, &opened)).unwrap();
        assert_eq!(codes(recovered(store.stores())), [code]);
        assert_eq!(texts_below(&store.outside), before);
    }
}

#[test]
fn a_staged_file_that_is_damaged_is_not_put_in_place() {
    let store = crashed();
    let slot = store.names(&staging(&store)).remove(0);
    store.write(&format!("{}/{slot}", staging(&store)), "rot");
    assert_eq!(codes(recovered(store.stores())), ["staged-copy-lost"]);
    assert_eq!(store.texts(), texts(&[("a.md", "a"), ("b.md", "B")]));
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(OLD));
}

#[test]
fn a_staged_file_that_reads_back_wrong_stops_the_run() {
    let store = Sandbox::new(OLD);
    let outcome = store.edit(|run| {
        shout(run, 0)?;
        store.write(&format!("{}/{}", staging(&store), store.names(&staging(&store))[0]), "rot");
        Ok(())
    });
    assert_eq!(codes(outcome), ["staged-copy-differs"]);
    assert_eq!(store.texts(), texts(OLD));
    assert!(
        texts_below(&store.path(".restow/quarantine"))
            .iter()
            .any(|(path, text)| path.ends_with("/a.md") && text == "rot")
    );
}

#[test]
fn each_store_of_a_run_can_be_recovered_alone_while_the_first_exists() {
    let sandbox = Sandbox::new(&[("one/a.md", "a"), ("two/b.md", "b")]);
    let stores = ["one", "two"].map(|name| StoreDir::new(name, sandbox.path(name)));
    crash(&stores);
    fs::rename(sandbox.path("one"), sandbox.path("away")).unwrap();
    assert_eq!(codes(recovered(&stores[1..])), ["deciding-store-missing"]);
    fs::rename(sandbox.path("away"), sandbox.path("one")).unwrap();
    assert_eq!(recovered(&stores[..1]).unwrap(), ["recovered"]);
    assert_eq!(recovered(&stores[1..]).unwrap(), ["recovered"]);
    assert_eq!(sandbox.texts(), texts(&[("one/a.md", "A"), ("two/b.md", "B")]));
}

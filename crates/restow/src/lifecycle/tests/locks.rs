//! One writer at a time.

use std::fs::File;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::support::*;
use crate::lifecycle::error::Result;
use crate::lifecycle::{Options, RunKind, StoreDir, Transaction, history};

fn begin_at_once(stores: &[StoreDir]) -> Result<Transaction> {
    Transaction::begin(stores, Options { lock_wait: Duration::ZERO, ..options(RunKind::Edit) })
}

#[test]
fn a_second_run_is_told_who_holds_the_lock() {
    let store = Sandbox::new(&[("a.md", "a")]);
    let first = store.begin(RunKind::Migrate);
    let message = begin_at_once(store.stores()).err().unwrap().to_string();
    assert!(message.ends_with(&format!("is locked by restow migrate (process {})", std::process::id())), "{message}");
    drop(first);
    store.migrate().unwrap();
}

#[test]
fn waiting_for_a_lock_can_be_interrupted() {
    let store = Sandbox::new(&[]);
    let (_first, options) = (store.begin(RunKind::Migrate), options(RunKind::Edit));
    options.cancel.store(true, Ordering::Relaxed);
    assert_eq!(codes(Transaction::begin(store.stores(), options)), ["interrupted"]);
}

#[test]
fn runs_that_start_together_take_turns() {
    for swap in BOTH_SWAPS {
        let stores = [(); 2].map(|()| Sandbox::new(&[("count", "")]).swapping(swap));
        std::thread::scope(|scope| {
            for order in [[0, 1], [1, 0], [0, 1], [1, 0]] {
                let dirs = order.map(|position| stores[position].dir.clone());
                scope.spawn(move || {
                    let options = Options { lock_wait: Duration::from_secs(600), ..options(RunKind::Edit) };
                    let run = Transaction::begin(&dirs, options).unwrap();
                    for store in 0..2 {
                        let count = run.read(store, "count", crate::lifecycle::Role::Other, LIMIT).unwrap();
                        run.replace(&count, &[count.bytes(), b"|"].concat()).unwrap();
                    }
                    run.verify(&[]).unwrap().commit().unwrap();
                });
            }
        });
        for store in &stores {
            assert_eq!((&*store.texts()["count"], history(&store.dir).unwrap().len()), ("||||", 4));
        }
    }
}

#[test]
fn the_owning_programs_locks_are_held_too() {
    let mut store = Sandbox::new(&[(".state/one/.lock", "")]);
    store.dir.locks = vec![".state/*/.lock".into()];
    let program = File::open(store.path(".state/one/.lock")).unwrap();
    let run = store.begin(RunKind::Migrate);
    assert!(program.try_lock().is_err());
    drop(run);
    program.lock().unwrap();
    let refusal =
        Transaction::begin(store.stores(), Options { lock_wait: Duration::from_millis(300), ..options(RunKind::Edit) });
    assert_eq!(codes(refusal), ["locked"]);

    store.dir.locks = vec!["[".into()];
    assert_eq!(codes(store.migrate()), ["invalid-lock-pattern"]);
}

//! `Migrator`: progress, confirmation, dry runs, rollback and backups.

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use restow::{Edit, Error, Migrations, Migrator, Phase, Retention, RunKind};

use crate::folder::{Folder, code, notes, schema};

const OLD: &str = "---\ntitle: A\ntags: [x]  # kept\n---\n";
const NEW: &str = "---\ntitle: A\nkeywords: [x]  # kept\n---\n";

fn old_store() -> Folder {
    Folder::with(&[("a.md", OLD), ("b.md", "---\ntitle: B\n---\n")])
}

#[test]
fn run_reports_and_rollback_restores() {
    let (folder, migrations) = (old_store(), notes());
    let (before, migrator) = (folder.tree(), Migrator::new(&folder, &migrations));
    let root = migrator.verify().unwrap().stores[0].merkle_root;
    let report = migrator.run().unwrap();
    assert_eq!((report.counts.read, report.counts.changed, report.operations[0].matches), (2, 1, 1));
    assert_eq!((&report.stores[0].from, &report.stores[0].to), (&Some(1.into()), &Some(2.into())));
    assert_eq!(folder.read("a.md"), NEW);
    assert!(migrator.status().unwrap()[0].pending.is_empty());
    assert_eq!(migrator.run().unwrap().snapshot, None);

    assert_eq!(migrator.rollback(None).unwrap().undoes.unwrap().snapshot, report.snapshot);
    assert_eq!((folder.tree(), migrator.verify().unwrap().stores[0].merkle_root), (before, root));
    let history: Vec<_> = migrator.history().unwrap().iter().map(|run| (run.kind, run.undone)).collect();
    assert_eq!(history, [(RunKind::Migrate, true), (RunKind::Rollback, false)]);
    assert_eq!(code(migrator.rollback(None)), "nothing-to-undo");
}

#[test]
fn embedded_and_loaded_sets_are_the_same() {
    let (folder, loaded) =
        (old_store(), Migrations::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/notes")).unwrap());
    Migrator::new(&folder, &notes()).run().unwrap();
    assert_eq!(Migrator::new(&folder, &loaded).run().unwrap().files, 0);
}

#[test]
fn confirmation_sees_the_changes_and_can_decline_them() {
    for is_dry_run in [false, true] {
        let (folder, migrations, seen) = (old_store(), notes(), RefCell::new(Vec::new()));
        let before = folder.tree();
        let outcome = Migrator::new(&folder, &migrations)
            .dry_run(is_dry_run)
            .confirm(|proposal| {
                seen.borrow_mut().extend(proposal.changes().iter().map(|change| change.contents().unwrap().unwrap()));
                false
            })
            .run();
        assert!(seen.borrow().contains(&(OLD.into(), NEW.into())));
        assert!(if is_dry_run {
            outcome.unwrap().counts.changed == 1
        } else {
            matches!(outcome, Err(Error::Declined))
        });
        assert_eq!(folder.tree(), before);
        assert!(!is_dry_run || !folder.path(".restow").exists());
        assert!(Migrator::new(&folder, &migrations).backups().unwrap().is_empty());
    }
}

#[test]
fn progress_reaches_the_total() {
    let (folder, seen) = (old_store(), Arc::new(Mutex::new(Vec::new())));
    let noted = seen.clone();
    let note =
        move |progress: restow::Progress| noted.lock().unwrap().push((progress.phase, progress.done, progress.total));
    Migrator::new(&folder, &notes()).on_progress(note).run().unwrap();
    let seen = seen.lock().unwrap();
    assert!(
        seen.contains(&(Phase::Reading, 2, 2)) && seen.iter().any(|(phase, ..)| *phase == Phase::Exchanging),
        "{seen:?}"
    );
}

#[test]
fn cancelled_or_invalid_run_changes_nothing() {
    let folder = old_store();
    let before = folder.tree();
    assert_eq!(code(Migrator::new(&folder, &notes()).cancel_on(AtomicBool::new(true).into()).run()), "interrupted");
    assert_eq!(folder.tree(), before);
    folder.write("c.md", "no title");
    folder.write("d.md", "none either");
    let Err(Error::Refused(problems)) = Migrator::new(&folder, &notes()).run() else { panic!() };
    assert_eq!((problems.errors.len(), folder.read("a.md").as_str()), (2, OLD));
}

#[test]
fn rollback_over_later_work_must_be_forced() {
    let (folder, migrations) = (old_store(), notes());
    let migrator = Migrator::new(&folder, &migrations);
    migrator.run().unwrap();
    folder.write("a.md", "---\ntitle: Later\n---\n");
    assert_eq!(code(migrator.rollback(None)), "would-discard-work");
    let way_back = migrator.clone().force(true).rollback(None).unwrap().snapshot;
    assert_eq!(folder.read("a.md"), OLD);
    migrator.rollback(way_back.as_deref()).unwrap();
    assert_eq!(folder.read("a.md"), "---\ntitle: Later\n---\n");
}

#[test]
fn backups_are_verified_and_pruned() {
    let (folder, migrations) = (old_store(), notes());
    let migrator = Migrator::new(&folder, &migrations);
    migrator.run().and_then(|_| migrator.rollback(None)).unwrap();
    let backups = migrator.verify_backups().unwrap();
    assert_eq!(backups.len(), 2);
    let damaged = String::from_utf8(std::fs::read(&backups[0].path).unwrap()).unwrap().replace("# kept", "# lost");
    std::fs::remove_file(&backups[0].path).and_then(|()| std::fs::write(&backups[0].path, damaged)).unwrap();
    assert!(migrator.verify_backups().is_err());
    let (deleted, _) = migrator.prune_backups(Retention { keep: Some(1), ..Retention::default() }).unwrap();
    assert_eq!((&deleted[0].id, &migrator.verify_backups().unwrap()[0].id), (&backups[0].id, &backups[1].id));
}

#[test]
fn an_endless_expression_stops_the_run_at_its_first_record() {
    let endless = Edit::new(["*"]).transform("x", "if . == 0 then . else def f: f + 1; f end").skip_invalid(true);
    let folder = Folder::with(&[("0.yaml", "x: 0\n"), ("z.jsonl", &"{\"x\": 1}\n".repeat(50))]);
    (1..50).for_each(|number| folder.write(&format!("{number}.yaml"), "x: 1\n"));
    let linked = schema("{ n: { files: '*.{yaml,jsonl}', references: [{ at: /see, to: n }] } }");
    for migrations in [Migrations::none(), linked] {
        let errors = Migrator::new(&folder, &migrations).edit(&endless).unwrap_err().into_problems().errors;
        let [error] = &errors[..] else { panic!("{errors:?}") };
        assert_eq!(error.code, "expression-limit");
        assert!(error.to_string().contains("1.yaml"), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn a_dry_run_refuses_a_linked_own_folder_as_the_run_does() {
    let (folder, elsewhere, migrations) = (old_store(), Folder::with(&[]), notes());
    std::os::unix::fs::symlink(&elsewhere, folder.path(".restow")).unwrap();
    let [real, dry] = [false, true].map(|is_dry| code(Migrator::new(&folder, &migrations).dry_run(is_dry).run()));
    assert_eq!((real, elsewhere.tree().len()), (dry, 0));
}

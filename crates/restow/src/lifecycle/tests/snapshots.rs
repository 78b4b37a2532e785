//! Snapshots as tar files, damaged, forged and pruned.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::support::*;
use crate::lifecycle::snapshot::{BLOCK, Seal};
use crate::lifecycle::{Backup, Digest, Retention, RunKind, list_backups, prune_backups};

fn only_backup(store: &Sandbox) -> Backup {
    let [backup] = list_backups(&store.dir).unwrap().try_into().unwrap();
    backup
}

fn overwrite(backup: &Backup, bytes: &[u8]) {
    fs::remove_file(&backup.path).and_then(|()| fs::write(&backup.path, bytes)).unwrap();
}

#[test]
fn plain_tar_gives_every_record_of_a_migration() {
    let (long, large) = (format!("{0}/{0}.md", "n".repeat(200)), "large".repeat(60_000));
    let records = [("a.md", "a"), ("unchanged.md", "B"), (&long, "c"), ("large.md", &large)];
    let store = Sandbox::new(&records);
    store.write("picture.png", "not a record");
    store.migrate().unwrap();
    let backup = only_backup(&store);
    assert_eq!(fs::metadata(&backup.path).unwrap().mode() & 0o777, 0o444);
    let unpacked = store.outside.join("unpacked");
    fs::create_dir(&unpacked).unwrap();
    let tar = std::process::Command::new("tar").arg("-xf").arg(&backup.path).current_dir(&unpacked).status();
    assert!(tar.unwrap().success());
    assert!(texts_below(&unpacked) == texts(&records));
}

#[test]
fn any_damage_is_found_before_anything_is_restored() {
    let store = Sandbox::new(&[("a.md", "a"), ("b.md", "b")]);
    store.migrate().unwrap();
    let backup = only_backup(&store);
    let whole = fs::read(&backup.path).unwrap();
    backup.verify().unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let cut_short = (0..whole.len()).step_by(BLOCK as usize / 2).map(|size| whole[..size].to_vec());
    let extended = [1, BLOCK as usize].map(|count| [&whole[..], &vec![0; count]].concat());
    for (number, damaged) in sample((0..whole.len()).map(flipped), 8).chain(cut_short).chain(extended).enumerate() {
        overwrite(&backup, &damaged);
        assert!(matches!(codes(backup.verify())[..], ["snapshot-damaged" | "unknown-format"]), "damage {number}");
    }
    overwrite(&backup, &flipped(BLOCK as usize));
    assert!(backup.verify().unwrap_err().to_string().ends_with("its copy of a.md has changed"));
    for damaged in [flipped(BLOCK as usize), whole[..whole.len() / 2].into()] {
        overwrite(&backup, &damaged);
        assert_eq!(codes(store.undo()), ["snapshot-damaged"]);
        assert_eq!(store.texts(), texts(&[("a.md", "A"), ("b.md", "B")]));
    }
}

#[test]
fn no_archive_entry_leads_out_of_the_store() {
    for (path, code) in
        [("../b/a.md", "snapshot-damaged"), (".git/a.md", "snapshot-damaged"), ("link/a.md", "symbolic-link")]
    {
        let store = Sandbox::new(&[("real/a.md", "a"), ("../b/a.md", "A")]);
        std::os::unix::fs::symlink("../b", store.path("link")).unwrap();
        store.migrate().unwrap();
        let (backup, before) = (only_backup(&store), texts_below(&store.outside));
        let mut bytes = fs::read(&backup.path).unwrap();
        let seal_at = bytes.len() - 3 * BLOCK as usize;
        let mut seal: Seal = serde_json::from_slice(&bytes[seal_at..][..BLOCK as usize]).unwrap();
        let manifest = &mut bytes[seal.offset as usize..][..seal.size as usize];
        let forged = str::from_utf8(manifest).unwrap().replace("real/a.md", path);
        manifest.copy_from_slice(forged.as_bytes());
        seal.digest = Digest::of(manifest);
        bytes[seal_at..][..BLOCK as usize].copy_from_slice(&seal.to_block().unwrap());
        overwrite(&backup, &bytes);
        assert_eq!(codes(store.undo()), [code]);
        assert_eq!(texts_below(&store.outside), before);
    }
}

#[test]
fn pruning_deletes_the_oldest_and_only_the_stores_own() {
    let mut stores = [(); 2].map(|()| Sandbox::new(&[("a.md", "")]));
    let shared = stores[0].outside.join("backups");
    let mut ids = Vec::new();
    for store in &mut stores {
        store.dir.backups = Some(shared.clone());
        ids = [b"1", b"2", b"3"]
            .map(|text| store.edit(|run| run.replace_path(0, "a.md", text)).unwrap().snapshot.unwrap())
            .into();
    }
    let prune = |keep, older_than| {
        let pruned = prune_backups(&stores[1].dir, Retention { keep, older_than }, &options(RunKind::Prune)).unwrap();
        pruned.deleted.into_iter().map(|backup| backup.id).collect::<Vec<_>>()
    };
    assert_eq!(prune(None, None), ids[..0]);
    assert_eq!(prune(Some(0), Some(Duration::from_secs(86_400))), ids[..0]);
    assert_eq!(prune(Some(2), None), ids[..1]);
    assert_eq!(prune(None, Some(Duration::ZERO)), ids[1..]);
    assert_eq!(list_backups(&stores[0].dir).unwrap().len(), 3);
    assert_eq!(codes(stores[1].undo()), ["snapshot-not-found"]);
}

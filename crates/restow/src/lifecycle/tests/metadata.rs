//! Modes, owners, ACLs, extended attributes and links, and who can read restow's own files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::support::*;
use crate::fs::{Fs, Os, Xattr};
use crate::lifecycle::{Files, IDS, Role, RunKind, Warning};

const ACCESS_ACL: &str = "system.posix_acl_access";
const DEFAULT_ACL: &str = "system.posix_acl_default";

/// The owner and the user 1234 may do all, the group read, and others nothing.
fn acl() -> Vec<u8> {
    let entries = [(0x01_u16, 7_u16, !0_u32), (0x02, 7, 1234), (0x04, 4, !0), (0x10, 7, !0), (0x20, 0, !0)];
    let entry =
        |(tag, may, id): (u16, u16, u32)| [&tag.to_le_bytes()[..], &may.to_le_bytes(), &id.to_le_bytes()].concat();
    [2, 0, 0, 0].into_iter().chain(entries.into_iter().flat_map(entry)).collect()
}

fn access(path: &Path) -> (u32, u32, u32, Vec<Xattr>) {
    let found = fs::metadata(path).unwrap();
    (found.mode(), found.uid(), found.gid(), Os::default().xattrs(path).unwrap())
}

fn mode(path: &Path) -> u32 {
    access(path).0 & 0o7777
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn time(path: &Path) -> std::time::SystemTime {
    fs::metadata(path).unwrap().modified().unwrap()
}

/// Gives a file whatever this user and this file system allow.
fn decorate(path: &Path, mode: u32) {
    let _ = chown(path, Some(1234), Some(5678));
    let _ = xattr::set(path, "user.colour", b"\0red\xff");
    let _ = xattr::set(path, ACCESS_ACL, &acl());
    set_mode(path, mode);
}

#[test]
fn a_replaced_file_keeps_its_access_and_a_rollback_its_time_too() {
    for swap in BOTH_SWAPS {
        let modes = [("plain.md", 0o664), ("private.md", 0o600), ("read-only.md", 0o444), ("set-id.md", 0o6755)];
        let store = Sandbox::new(&modes.map(|(name, _)| (name, "a"))).swapping(swap);
        let paths = modes.map(|(name, _)| store.path(name));
        for (path, (_, mode)) in paths.iter().zip(modes) {
            fs::File::open(path).unwrap().set_modified(UNIX_EPOCH + Duration::new(1_500_000_000, 123_456_789)).unwrap();
            if mode == 0o664 { set_mode(path, mode) } else { decorate(path, mode) }
        }
        let look = || (paths.each_ref().map(|path| access(path)), paths.each_ref().map(|path| time(path)));
        let before = look();

        store.migrate().unwrap();
        assert_eq!(store.texts()["read-only.md"], "A");
        assert_eq!(look().0, before.0);
        assert!(look().1.iter().all(|time| *time > before.1[0]), "sync tools have to see the change");
        store.undo().unwrap();
        assert_eq!(look(), before);
    }
}

#[test]
fn a_moved_file_and_its_folder_keep_their_access() {
    for swap in BOTH_SWAPS {
        let store = Sandbox::new(&[("old/a.md", "a"), ("stays/b.md", "b")]).swapping(swap);
        for (path, mode) in [("old/a.md", 0o640), ("old", 0o2750), ("stays", 0o711), ("", 0o750)] {
            decorate(&store.path(path), mode);
        }
        let look = |folder: &str| {
            let file = store.path(folder).join("a.md");
            ([folder, "stays", ""].map(|path| access(&store.path(path))), access(&file), time(&file))
        };
        let before = look("old");
        store.edit(|run| run.move_file((0, "old/a.md"), (0, "new/a.md"), Role::Record)).unwrap();
        assert_eq!(look("new"), before);
        store.undo().unwrap();
        assert_eq!(look("old"), before);
    }
}

#[test]
fn a_new_folder_can_be_filled_though_it_takes_after_a_read_only_one() {
    let store = Sandbox::new(&[("old/locked/open/a.md", "a"), ("old/locked/open/b.md", "b")]);
    set_mode(&store.path("old/locked"), 0o550);
    store.edit(|run| run.move_file((0, "old/locked/open/a.md"), (0, "new/locked/open/a.md"), Role::Record)).unwrap();
    assert_eq!((mode(&store.path("new/locked")), &*store.texts()["new/locked/open/a.md"]), (0o750, "a"));
    set_mode(&store.path("old/locked"), 0o750);
}

#[test]
fn a_default_acl_reaches_new_files_and_no_others() {
    for swap in BOTH_SWAPS {
        let store = Sandbox::new(&[("a.md", "a")]).swapping(swap);
        let before = access(&store.path("a.md"));
        for folder in [&store.outside, &store.dir.root] {
            let _ = xattr::set(folder, DEFAULT_ACL, &acl());
        }
        store.write("by hand/b.md", "b");
        let work = |run: &_| shout(run, 0).and_then(|()| run.create(0, "new/c.md", Role::Record, b"c", None));
        store.edit(work).unwrap();
        assert_eq!(access(&store.path("a.md")), before);
        assert_eq!(access(&store.path("new")), access(&store.path("by hand")));
        assert_eq!(access(&store.path("new/c.md")), access(&store.path("by hand/b.md")));
    }
}

#[test]
fn a_new_file_is_no_more_readable_than_its_folder_or_its_model() {
    let store = Sandbox::new(&[("private/a.md", "a"), ("secret.md", "s")]);
    set_mode(&store.path("private"), 0o700);
    set_mode(&store.path("secret.md"), 0o600);
    let work = |run: &crate::lifecycle::Transaction| {
        run.create(0, "private/below/new.md", Role::Record, b"", None)?;
        run.create(0, IDS, Role::Other, b"", None)?;
        run.create(0, "part.md", Role::Record, b"", Some((0, "secret.md")))
    };
    store.edit(work).unwrap();
    let modes = ["private/below", "private/below/new.md", "part.md", IDS].map(|path| mode(&store.path(path)));
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o600]);
}

#[test]
fn only_the_owner_can_enter_folders_that_hold_data() {
    let mut store = Sandbox::new(&[("a.md", "a"), ("log.jsonl", "l"), (".restow/backups/note", "")]);
    set_mode(&store.path(".restow/backups"), 0o755);
    let run = store.begin(RunKind::Migrate);
    shout(&run, 0).unwrap();
    let stream = run.stream(0, "log.jsonl", Role::Record).unwrap();
    let output = stream.rewrite(0).unwrap();
    stream.replace(output).unwrap();
    let report = run.quarantine([(0, "deep/bad.md", &b"bad"[..])], "why").unwrap();
    assert_eq!(texts_below(report.parent().unwrap()), texts(&[("files/deep/bad.md", "bad"), ("report.txt", "why")]));
    let assert_private = |expected: usize| {
        let folders = store.names(".restow").into_iter().map(|name| store.path(".restow").join(name));
        assert_eq!(
            folders.filter(|path| path.is_dir()).map(|path| mode(&path)).collect::<Vec<_>>(),
            vec![0o700; expected]
        );
    };
    assert_private(3);
    run.verify(&[]).unwrap().commit().unwrap();
    assert_eq!(store.names(".restow"), [".gitignore", "backups", "held", "lock", "log", "quarantine"]);
    assert_private(4);
    assert_eq!(fs::read_to_string(store.path(".restow/.gitignore")).unwrap(), "*\n");

    store.dir.backups = Some(store.outside.join("far/away"));
    store.edit(|run| run.remove(0, "a.md")).unwrap();
    assert_eq!((mode(&store.outside.join("far/away")), store.names("../far/away").len()), (0o700, 1));
}

#[test]
fn a_file_with_other_hard_links_gets_a_warning() {
    let store = Sandbox::new(&[("a.md", "a")]);
    fs::hard_link(store.path("a.md"), store.outside.join("other name")).unwrap();
    assert_eq!(store.migrate().unwrap().warnings, [Warning::HardLinks { file: store.path("a.md") }]);
    assert_eq!((&*store.texts()["a.md"], &*fs::read_to_string(store.outside.join("other name")).unwrap()), ("A", "a"));
}

#[test]
fn symbolic_links_stay_links_and_are_reported() {
    for swap in BOTH_SWAPS {
        let mut store = Sandbox::new(&[("a.md", "a"), ("../elsewhere/b.md", "b")]).swapping(swap);
        symlink("../elsewhere", store.path("folder")).unwrap();
        symlink("../elsewhere/b.md", store.path("b.md")).unwrap();
        symlink("store", store.outside.join("root")).unwrap();
        store.dir.root = store.outside.join("root");
        assert_eq!(Files::at(&store.dir.root).unwrap().walk(&Notes).unwrap().skipped_links, ["b.md", "folder"]);
        assert_eq!(store.migrate().unwrap().warnings, []);
        let expected = [
            ("elsewhere/b.md", "b"),
            ("root", "-> store"),
            ("store/a.md", "A"),
            ("store/b.md", "-> ../elsewhere/b.md"),
            ("store/folder", "-> ../elsewhere"),
        ];
        assert_eq!(texts_below(&store.outside), texts(&expected));
    }
}

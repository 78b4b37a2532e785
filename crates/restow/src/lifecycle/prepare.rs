//! Everything a commit writes before its commit point: the log entry, the snapshot and the journal.

use std::io;
use std::num::NonZeroU64;
use std::path::PathBuf;

use rayon::prelude::*;
use restow_document::Text;
use restow_engine::locked;

use super::disk::parent;
use super::error::{Context, Result};
use super::index::{self, Entry};
use super::journal::{self, Journal, Partner, State, Step};
use super::metadata::{Metadata, Model};
use super::snapshot::{self, FileLine, Line, write_line};
use super::verify::Part;
use super::{ChangeKind, Digest, Run, SnapshotMode, Transaction, history, merkle_root, names};

/// A file in staging that holds space back, in case the disk fills after the commit point.
pub(super) const RESERVE: &str = "reserve";

impl Part {
    /// The Merkle roots of the records before and after.
    pub(super) fn merkle_roots(&self) -> (Digest, Digest) {
        let root = |digest: fn(&Entry) -> Option<Digest>| {
            merkle_root(
                &self.entries.iter().filter_map(|(path, entry)| Some((path, digest(entry)?))).collect::<Vec<_>>(),
            )
        };
        let before = || root(|entry| entry.seen.as_ref().filter(|old| old.is_record).map(|old| old.content.digest));
        let after = || {
            root(|entry| match (&entry.staged, &entry.seen) {
                (Some(new), _) => new.is_record.then_some(new.content.digest),
                (None, old) => old.as_ref().filter(|old| old.is_record && !old.displaced).map(|old| old.content.digest),
            })
        };
        if self.entries.len() < 4096 { (before(), after()) } else { rayon::join(before, after) }
    }

    /// Describes the run for this store, which is number `position` among the `stores` that it changes.
    pub(super) fn describe(&self, transaction: &Transaction, position: usize, stores: &[String]) -> Result<Run> {
        let (store, options) = (&self.workspace.store, &transaction.options);
        let (merkle_before, merkle_after) = self.merkle_roots();
        let count = |kind| self.changes().filter(|change| change.2 == kind).count();
        let has_marker = match index::find(&self.entries, names::MARKER).and_then(Entry::change) {
            Some(change) => change != ChangeKind::Removed,
            None => store.disk.look(&store.path(names::MARKER))?.is_some(),
        };
        let notes = locked(&self.workspace.notes);
        let version = notes.version_before.as_deref().unwrap_or("0");
        let version = version.replace(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c), "_");
        // Stores may share a backup folder.
        let suffix = if position == 0 { String::new() } else { format!("-{}", position + 1) };
        let snapshot = format!("snapshot-v{version}-{}{suffix}", transaction.id);
        Ok(Run {
            format: history::FORMAT,
            id: transaction.id.clone(),
            time: format!("{:.0}", transaction.started),
            kind: options.kind,
            description: match &transaction.undoes {
                Some(id) if options.description.is_empty() => format!("undo {id}"),
                _ => options.description.clone(),
            },
            store: store.name.clone(),
            stores: stores.into(),
            version_before: notes.version_before.clone(),
            version_after: notes.version_after.clone(),
            has_marker,
            snapshot: (options.snapshot != SnapshotMode::None).then_some(snapshot),
            undoes: transaction.undoes.clone(),
            merkle_before,
            merkle_after,
            changed: count(ChangeKind::Changed),
            created: count(ChangeKind::Created),
            removed: count(ChangeKind::Removed),
            undone: false,
        })
    }

    /// Leaves staging, the snapshot under its name and a draft of the journal, all durable.
    pub(super) fn prepare(&self, transaction: &Transaction, run: &Run, decided_by: Option<Partner>) -> Result<Journal> {
        let (workspace, store) = (&self.workspace, &self.workspace.store);
        workspace.prepare()?;
        let earlier_runs = history::numbers(store)?;
        // The log entry of the first store also tells the others that the run counts.
        let is_logged = run.snapshot.is_some() || run.stores.len() > 1;
        let log_entry =
            is_logged.then(|| self.stage_log_entry(run, earlier_runs.last().map_or(1, |last| last.saturating_add(1))));
        let journal = self.journal(run, decided_by, log_entry.transpose()?)?;
        let seal = || run.snapshot.iter().try_for_each(|_| self.seal_snapshot(transaction, run));
        if self.entries.len() < 4096 {
            seal().and_then(|()| journal.write_draft(store))?;
        } else {
            let (sealed, written) = rayon::join(seal, || journal.write_draft(store));
            sealed.and(written)?;
        }

        let mut folders = journal.slot_folders(&workspace.staging);
        // In the other stores this is synced with their journals, which come before the commit point.
        folders.extend(journal.header.decided_by.is_none().then(|| store.own_folder()));
        folders.extend(earlier_runs.is_empty().then(|| store.root.clone()));
        folders.extend(locked(&workspace.setup).created_roots.iter().map(|root| parent(root)));
        let own_snapshot = (run.snapshot.is_some() && store.has_own_backups()).then(|| store.partial_snapshot());
        let files = journal.steps.iter().filter(|step| step.new.is_some()).map(|step| step.slot);
        let slots = files.chain(self.created_folders.iter().map(|(_, slot)| *slot)).map(|slot| workspace.slot(slot));
        store.disk.sync_all(folders.into_iter().chain([State::Draft.path(store)]).chain(own_snapshot).chain(slots))?;
        run.snapshot.iter().try_for_each(|id| self.name_snapshot(id))?;
        self.reserve_space(&journal).map(|()| journal)
    }

    fn stage_log_entry(&self, run: &Run, number: u64) -> Result<Step> {
        let (store, path) = (&self.workspace.store, history::path(number));
        store.make_private(&store.path(history::FOLDER))?;
        let mut bytes = Vec::new();
        write_line(&mut bytes, run).cannot("write", &store.path(&path))?;
        let root = Metadata::of(&store.disk.stat(&store.root).cannot("look at", &store.root)?);
        let staged = self.workspace.write_bytes(&path, &Model::PrivateIn(root), &bytes)?;
        Ok(Step {
            path: path.into(),
            slot: staged.slot,
            old: None,
            new: Some(staged.content.digest),
            inode: None,
            hold: false,
            as_read: None,
        })
    }

    fn journal(&self, run: &Run, decided_by: Option<Partner>, log_entry: Option<Step>) -> Result<Journal> {
        let mut steps = Vec::with_capacity(self.changes().count() + 1);
        for (path, entry) in self.entries.iter().filter(|(_, entry)| entry.change().is_some()) {
            let (old, new) = (entry.displaced(), entry.staged.as_deref());
            let (old_digest, new_digest) = (old.map(|old| old.content.digest), new.map(|new| new.content.digest));
            steps.push(Step {
                path: path.clone(),
                slot: new.map_or_else(|| self.workspace.next_slot(), |new| Ok(new.slot))?,
                old: old_digest,
                new: new_digest,
                inode: new
                    .filter(|new| new.is_link || old_digest == new_digest)
                    .and_then(|new| NonZeroU64::new(new.inode)),
                hold: old.is_some_and(|old| old.is_stream),
                as_read: old.filter(|old| old.is_stream && !old.is_racy).map(|old| old.clone().into()),
            });
        }
        let marker = steps.iter().position(|step| &*step.path == names::MARKER).map(|position| steps.remove(position));
        steps.extend(log_entry.into_iter().chain(marker));
        let header = journal::Header {
            format: journal::FORMAT,
            run: run.id.clone(),
            location: self.workspace.store.location(),
            swap: self.workspace.store.swap,
            decided_by,
            removed_folders: self.removed_folders.iter().map(|line| line.path.clone()).collect(),
            created_folders: self.created_folders.iter().map(|(line, slot)| (line.path.clone(), *slot)).collect(),
        };
        Ok(Journal { header, steps })
    }

    fn seal_snapshot(&self, transaction: &Transaction, run: &Run) -> Result<()> {
        let every_record = transaction.options.snapshot == SnapshotMode::EveryRecord;
        let store = &self.workspace.store;
        let owner = store.disk.stat(&store.root).map(|root| (root.user, root.group)).cannot("look at", &store.root)?;
        let header = snapshot::Header { run: run.clone(), location: store.location(), owner, every_record };
        let time = transaction.started.as_second().saturating_mul(1_000_000_000);
        self.workspace.archive()?.seal(time, |mut out| {
            write_line(&mut out, &header)?;
            for batch in self.entries.chunks(8192) {
                let texts: io::Result<Vec<Vec<u8>>> = batch.par_chunks(1024).map(manifest_lines).collect();
                texts?.iter().try_for_each(|text| out.write_all(text))?;
            }
            let mut folders = self.created_folders.iter().map(|(line, _)| line).chain(&self.removed_folders);
            folders.try_for_each(|line| write_line(&mut out, &Line::Folder(line.clone())))
        })
    }

    fn name_snapshot(&self, id: &str) -> Result<()> {
        let store = &self.workspace.store;
        let (partial, named) = (store.partial_snapshot(), store.snapshot(id));
        if !store.has_own_backups() {
            store.disk.sync_all([partial.clone()])?;
        }
        store.disk.place(&partial, &named).cannot("create", &named)?;
        let mut setup = locked(&self.workspace.setup);
        setup.named_snapshot = Some(named);
        let above =
            setup.created_backup_folders.iter().filter(|_| !store.has_own_backups()).map(|folder| parent(folder));
        let folders: Vec<PathBuf> = above.chain([store.backups.clone()]).collect();
        store.disk.sync_all(folders)?;
        store.disk.delete(&partial)
    }

    /// New names make folders grow, and a kept file needs folders of its own.
    fn reserve_space(&self, journal: &Journal) -> Result<()> {
        let new_names = journal.steps.iter().filter(|step| step.old.is_none() || step.new.is_none() || step.hold);
        let size = (32 << 10) + new_names.map(|step| 2 * step.path.len() + 32).sum::<usize>();
        let path = self.workspace.staging.join(RESERVE);
        let file = self.workspace.store.disk.create_private(&path)?;
        let zeros = [0; 32 << 10];
        (0..size / zeros.len())
            .try_for_each(|n| file.write_all_at(&zeros, (n * zeros.len()) as u64))
            .cannot("write", &path)
    }
}

fn manifest_lines(entries: &[(Text, Entry)]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(512 * entries.len());
    for (path, entry) in entries {
        let (old, new, touched) = (entry.seen.as_deref(), entry.staged.as_deref(), entry.change().is_some());
        let offset = old.and_then(|old| old.archived_at);
        if touched || offset.is_some() {
            let line = FileLine {
                path: Box::from(&**path),
                touched,
                record: old.is_some_and(|old| old.is_record) || new.is_some_and(|new| new.is_record),
                stream: old.is_some_and(|old| old.is_stream),
                offset: offset.map_or(0, NonZeroU64::get),
                before: old.map(|old| old.content.clone()),
                after: new.map(|new| new.content.clone()),
            };
            write_line(&mut text, &Line::File(line))?;
        }
    }
    Ok(text)
}

//! Other programs' writes that a commit displaced, and old files that may yet receive some.

use std::path::{Path, PathBuf};

use super::disk::{self, parent};
use super::error::{Context, Result};
use super::store::Store;
use super::{Digest, Warning};
use crate::fs::{Kind, Rename, if_present};

const KEPT: &str = "kept";
const HELD: &str = "held";

/// Moves files, each with the path that it had in the store, to `.restow/kept/<run>/` for good.
pub(super) fn keep(store: &Store, run: &str, files: Vec<(PathBuf, PathBuf)>) -> Result<Vec<Warning>> {
    let moves = files.iter().map(|(from, path)| (from.clone(), store.own(KEPT).join(run).join(path)));
    let places = move_durably(store, KEPT, moves.collect())?;
    let warning =
        |((_, path), at): (&(PathBuf, PathBuf), _)| Some(Warning::Kept { file: store.root.join(path), at: at? });
    Ok(files.iter().zip(places).filter_map(warning).collect())
}

/// Moves old files to `.restow/held/<run>/<digest>/` until the next run.
pub(super) fn hold(store: &Store, run: &str, files: Vec<(PathBuf, PathBuf, Digest)>) -> Result<()> {
    let place = |path, digest: Digest| store.own(HELD).join(run).join(digest.to_string()).join(path);
    move_durably(store, HELD, files.into_iter().map(|(from, path, digest)| (from, place(path, digest))).collect())
        .map(drop)
}

/// A rename, so that a program with the file open goes on writing to what is kept. Gives where each file went.
fn move_durably(store: &Store, area: &str, moves: Vec<(PathBuf, PathBuf)>) -> Result<Vec<Option<PathBuf>>> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let (disk, own) = (&store.disk, store.own_folder());
    store.make_private(&store.own(area))?;
    moves.iter().try_for_each(|(_, to)| store.make_private(&parent(to)).map(drop))?;
    // A file must not reach the disk in a folder that does not.
    let above = moves.iter().flat_map(|(_, to)| to.ancestors().skip(2).take_while(|folder| folder.starts_with(&own)));
    disk.sync_all(above.map(Path::to_owned))?;
    let mut places = Vec::new();
    for (from, wanted) in &moves {
        let (mut to, mut copy) = (wanted.clone(), 0);
        while disk.look(&to)?.is_some() {
            copy += 1;
            to = wanted.with_added_extension(copy.to_string());
        }
        places.push(if_present(disk.rename(from, &to, Rename::Replace)).cannot("keep", from)?.map(|()| to));
    }
    disk.sync_all(moves.iter().flat_map(|(from, to)| [parent(from), parent(to)])).map(|()| places)
}

/// Looks again at what earlier runs held: keeps what has been written to, and deletes what no longer can be.
pub(super) fn check_held(store: &Store) -> Result<Vec<Warning>> {
    let (disk, held) = (&store.disk, store.own(HELD));
    if disk.look(&held)?.is_none_or(|stat| stat.kind != Kind::Folder) {
        return Ok(Vec::new());
    }
    let mut warnings = Vec::new();
    for entry in disk.tree(&held, |_| true)?.iter().rev() {
        let (file, mut parts) = (held.join(&entry.path), entry.path.iter());
        let (run, digest) =
            (parts.next().and_then(|run| run.to_str()), parts.next().and_then(|hex| Digest::parse(hex.to_str()?)));
        match (entry.kind, run, digest) {
            // It stays if it is not empty.
            (Kind::Folder, ..) => drop(disk.remove_folder(&file)),
            (Kind::File, Some(run), Some(digest)) => {
                let (open, stat) = disk.open_existing(&file)?;
                let has_writers = open.has_writers() == Some(true);
                let is_unchanged = disk::hash(&*open, &stat).cannot("read", &file)? == digest;
                drop(open);
                if !is_unchanged {
                    warnings.extend(keep(store, run, vec![(file, parts.as_path().into())])?);
                } else if has_writers {
                    warnings.push(Warning::StillOpen { file: store.root.join(parts.as_path()) });
                } else {
                    disk.delete(&file)?;
                }
            }
            _ => {}
        }
    }
    let _ = disk.remove_folder(&held);
    Ok(warnings)
}

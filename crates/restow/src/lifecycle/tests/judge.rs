//! What must be true of a simulated disk, whatever has happened to it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::scenario::Scenario;
use super::support::options;
use crate::fs::Kind;
use crate::fs::simulated::{Image, Node, Simulated, Trace, hash_of};
use crate::lifecycle::disk::Disk;
use crate::lifecycle::snapshot::Snapshot;
use crate::lifecycle::{Run, RunKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Old,
    New,
}

/// What is wrong.
pub(super) type Breach = String;

/// Where a disk ends up after recovery, and whether readers had to wait for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub(super) side: Side,
    pub(super) was_pending: bool,
}

/// Bytes, mode, owner, attributes and time of each path in a store.
type View = BTreeMap<String, u64>;

/// A store as the judge sees it.
#[derive(Default)]
struct Found<'a> {
    view: View,
    log: Vec<&'a Node>,
    is_pending: bool,
}

pub(super) struct Judge {
    pub(super) scenario: Scenario,
    pub(super) start: Image,
    /// Of a run that nothing disturbed.
    pub(super) trace: Trace,
    /// Another program's write, which recovery must keep. With it only that is judged.
    pub(super) precious: Option<&'static [u8]>,
    roots: Vec<String>,
    /// For each side, each store's view and the length of its log.
    sides: Vec<(Side, Vec<(View, usize)>)>,
    verdicts: HashMap<u64, Result<Verdict, Breach>>,
    sound_snapshots: HashSet<u64>,
}

impl Judge {
    pub(super) fn new(scenario: Scenario) -> Self {
        let start = scenario.start();
        let disk = Simulated::new(scenario.system, start.clone());
        scenario.run(&disk, options(RunKind::Migrate)).unwrap();
        let mut judge = Self {
            scenario,
            start,
            trace: disk.trace(),
            precious: None,
            roots: scenario.dirs().iter().map(|dir| format!("{}/", dir.root.display())).collect(),
            sides: Vec::new(),
            verdicts: HashMap::new(),
            sound_snapshots: HashSet::new(),
        };
        let sum_up = |image: &Image| -> Vec<_> {
            judge.look(image).into_iter().map(|found| (found.view, found.log.len())).collect()
        };
        let (old, new) = (sum_up(&judge.start), sum_up(&disk.image()));
        assert!(old.iter().zip(&new).all(|(old, new)| old.0 != new.0), "{scenario:?} changes every store");
        if scenario.is_rollback {
            let first = sum_up(&Scenario { is_rollback: false, ..scenario }.start());
            assert!(first.iter().zip(&new).all(|(first, new)| first.0 == new.0), "{scenario:?} is exact");
        }
        judge.sides = vec![(Side::Old, old), (Side::New, new)];
        judge
    }

    /// How many different disks have been recovered.
    pub(super) fn states(&self) -> usize {
        self.verdicts.len()
    }

    /// Recovers a disk. Gives the trace of that too, the first time that it sees this disk.
    pub(super) fn try_image(&mut self, image: Image) -> (Result<Verdict, Breach>, Option<Trace>) {
        let fingerprint = fingerprint(&image);
        if let Some(known) = self.verdicts.get(&fingerprint) {
            return (known.clone(), None);
        }
        let disk = Simulated::new(self.scenario.system, image);
        let verdict = self.try_disk(&disk);
        self.verdicts.insert(fingerprint, verdict.clone());
        (verdict, Some(disk.trace()))
    }

    pub(super) fn try_disk(&mut self, disk: &Simulated) -> Result<Verdict, Breach> {
        let was_pending = self.precious.is_none() && self.before_recovery(&disk.image())?;
        let recover = || self.scenario.recover(disk).map_err(|error| format!("recovery failed: {error}"));
        if recover()?.iter().any(|warning| warning.code() == "not-cleaned-up") {
            assert!(!self.before_recovery(&disk.image())?, "on a full disk only the cleaning may wait");
            disk.make_room();
            recover()?;
        }
        let image = disk.image();
        if let Some(precious) = self.precious {
            let places = places_of(&image, precious);
            let is_safe = places.iter().any(|path| !is_left_over(path) || path.contains("/kept/"));
            return is_safe.then_some(Verdict { side: Side::New, was_pending }).ok_or("a write is lost".into());
        }
        let mut left_over = Vec::new();
        image.walk(|path, _, _| left_over.extend(is_left_over(path).then(|| path.to_owned())));
        // A partial snapshot elsewhere may outlive its store's lock. Then it is the next run that deletes it.
        left_over.retain(|path| !path.starts_with("/c/"));
        if !left_over.is_empty() {
            return Err(format!("recovery left {left_over:?}"));
        }
        Ok(Verdict { side: self.side(&image)?, was_pending })
    }

    pub(super) fn shows_old(&self, image: &Image) -> bool {
        self.look(image)[0].view == self.sides[0].1[0].0
    }

    /// Readers look only for a journal, so a store without one must be whole. Gives whether any has one.
    fn before_recovery(&self, image: &Image) -> Result<bool, Breach> {
        let stores = self.look(image);
        let fits = |(_, side): &(Side, Vec<(View, usize)>)| {
            stores.iter().zip(side).all(|(found, (view, _))| found.is_pending || found.view == *view)
        };
        let is_pending = stores.iter().any(|found| found.is_pending);
        match self.sides.iter().any(fits) && !(is_pending && self.scenario.needs_no_recovery()) {
            true => Ok(is_pending),
            false => Err(format!("mixed before recovery: {}", self.differences(&stores))),
        }
    }

    /// The side that all stores are on. Their logs must agree, and each snapshot must be there and whole.
    pub(super) fn side(&mut self, image: &Image) -> Result<Side, Breach> {
        let stores = self.look(image);
        let fits = |side: &[(View, usize)]| {
            stores.iter().zip(side).all(|(found, (view, runs))| (&found.view, found.log.len()) == (view, *runs))
        };
        let side = self.sides.iter().find(|(_, side)| fits(side)).map(|(side, _)| *side);
        let side = side.ok_or_else(|| format!("mixed: {}", self.differences(&stores)))?;
        let mut snapshots = Vec::new();
        image.walk(|path, _, node| snapshots.extend(path.ends_with(".tar").then(|| (path.to_owned(), node))));
        snapshots.retain(|(path, _)| !is_left_over(path));
        for (path, node) in &snapshots {
            if node.mode != 0o444 {
                return Err(format!("{path} can be written to"));
            }
            if !self.sound_snapshots.contains(&node.writes) {
                let disk = Disk(Arc::new(Simulated::new(self.scenario.system, image.clone())));
                let checked = Snapshot::open(&disk, Path::new(path)).and_then(|snapshot| snapshot.verify(drop));
                checked.map_err(|error| error.to_string())?;
                self.sound_snapshots.insert(node.writes);
            }
        }
        for entry in stores.iter().filter_map(|found| found.log.last()) {
            let run: Run = serde_json::from_slice(&entry.bytes).map_err(|error| format!("the log: {error}"))?;
            if run.snapshot.is_some_and(|id| !snapshots.iter().any(|(path, _)| path.ends_with(&format!("{id}.tar")))) {
                return Err("a run's snapshot is missing".into());
            }
        }
        Ok(side)
    }

    fn look<'a>(&self, image: &'a Image) -> Vec<Found<'a>> {
        let mut stores: Vec<Found<'_>> = self.roots.iter().map(|_| Found::default()).collect();
        image.walk(|path, _, node| {
            for (root, found) in self.roots.iter().zip(&mut stores) {
                match path.strip_prefix(root) {
                    Some(".restow/journal") => found.is_pending = true,
                    Some(own) if own.starts_with(".restow/log/") => found.log.push(node),
                    Some(own) if own == ".restow" || own.starts_with(".restow/") => {}
                    Some(path) => drop(found.view.insert(path.into(), hash_of((&node.bytes, metadata(node))))),
                    // A root that the run creates has the usual mode, and may stay if the run does not count.
                    None if root.strip_suffix('/') == Some(path) && node.mode != 0o755 => {
                        found.view.insert(String::new(), metadata(node));
                    }
                    None => {}
                }
            }
        });
        stores
    }

    fn differences(&self, stores: &[Found<'_>]) -> String {
        let mut text = String::new();
        for (side, views) in &self.sides {
            for (found, (view, runs)) in stores.iter().zip(views) {
                let paths =
                    found.view.keys().chain(view.keys()).filter(|path| found.view.get(*path) != view.get(*path));
                let paths: HashSet<_> = paths.collect();
                text += &format!("\n  not {side:?}: {paths:?}, {} runs for {runs}", found.log.len());
            }
        }
        text
    }
}

/// The paths of the files that contain these bytes.
pub(super) fn places_of(image: &Image, bytes: &[u8]) -> Vec<String> {
    let mut places = Vec::new();
    image.walk(|path, _, node| {
        let is_candidate = node.kind == Kind::File && (node.bytes.len() < 100 || path.ends_with(".tar"));
        let is_there = is_candidate && node.bytes.windows(bytes.len()).any(|part| part == bytes);
        places.extend(is_there.then(|| path.to_owned()));
    });
    places
}

fn is_left_over(path: &str) -> bool {
    path.contains("/.") && ["staging-", "/journal", "/.partial", "/kept/"].iter().any(|work| path.contains(work))
}

fn metadata(node: &Node) -> u64 {
    let xattrs: Vec<_> = node.xattrs.iter().map(|xattr| (&xattr.name, &xattr.value)).collect();
    hash_of((node.kind, node.mode, node.owner, node.given_time(), xattrs))
}

/// Equal for disks that differ in nothing that recovery or the judge looks at.
fn fingerprint(image: &Image) -> u64 {
    let mut all = 0;
    image.walk(|path, inode, node| {
        if !path.ends_with("/lock") && !path.ends_with("/.gitignore") {
            let file = (node.kind == Kind::File).then_some((inode, node.writes));
            all = hash_of((all, path, file, metadata(node)));
        }
    });
    all
}

//! Everything that was asked of a simulated disk, from which follows what a power cut may leave of it.

use std::panic::Location;
use std::sync::Arc;

use super::image::{Change, Image, Inode, Node};

#[derive(Clone, Debug)]
pub(super) enum Event {
    /// An inode is set up. It is nowhere until a name leads to it.
    Allocated(Arc<Node>),
    Changed(Change),
    Synced(Synced),
}

#[derive(Clone, Debug)]
pub(crate) struct Synced {
    pub(super) inodes: Vec<Inode>,
    /// After a failed sync Linux marks a file's pages clean, so that no later sync writes them.
    pub(super) has_failed: bool,
    pub(crate) path: String,
    pub(crate) site: Option<&'static Location<'static>>,
}

#[derive(Clone)]
pub(crate) struct Trace {
    /// Durable.
    pub(super) start: Image,
    pub(super) events: Vec<Event>,
}

/// What a power cut does to a change that is not yet durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fate {
    Lost,
    /// For a write. Anything else is kept.
    Torn,
    Kept,
}

/// A fate for each event before the cut.
pub(crate) type Cut = Vec<Fate>;

/// When each change of a trace becomes certain to last.
pub(crate) struct Durability {
    /// The earlier changes that each one needs.
    needs: Vec<Vec<usize>>,
    /// The event that makes each change durable.
    settled_by: Vec<usize>,
}

impl Trace {
    pub(crate) fn len(&self) -> usize {
        self.events.len()
    }

    /// The trace of a process that was killed after this many events. Nothing is lost, and nothing more is durable.
    pub(crate) fn until(&self, moment: usize) -> Self {
        Self { start: self.start.clone(), events: self.events[..moment].into() }
    }

    pub(crate) fn syncs(&self) -> impl Iterator<Item = (usize, &Synced)> {
        self.events.iter().enumerate().filter_map(|(moment, event)| match event {
            Event::Synced(sync) => Some((moment, sync)),
            _ => None,
        })
    }

    fn change(&self, moment: usize) -> Option<&Change> {
        match &self.events[moment] {
            Event::Changed(change) => Some(change),
            _ => None,
        }
    }

    /// As if the sync at `skipped` had not been made.
    pub(crate) fn durability(&self, skipped: Option<usize>) -> Durability {
        let mut durability = Durability { needs: vec![Vec::new(); self.len()], settled_by: vec![0; self.len()] };
        let changes: Vec<_> = (0..self.len()).filter_map(|moment| Some((moment, self.change(moment)?))).collect();
        let syncs: Vec<_> = self.syncs().filter(|(at, _)| Some(*at) != skipped).collect();
        for (position, &(moment, change)) in changes.iter().enumerate() {
            let synced_at = |inode: Inode| {
                let counts = |sync: &Synced| !sync.has_failed || matches!(change, Change::Write { .. });
                let next = syncs.iter().find(|(at, sync)| *at > moment && sync.inodes.contains(&inode) && counts(sync));
                next.filter(|(_, sync)| !sync.has_failed).map_or(usize::MAX, |(at, _)| *at)
            };
            durability.settled_by[moment] = change.inodes().into_iter().map(synced_at).max().unwrap();
            let needed = changes[..position].iter().filter(|(_, earlier)| change.needs(earlier));
            durability.needs[moment] = needed.map(|(at, _)| *at).collect();
        }
        for moment in (0..self.len()).rev() {
            for &needed in &durability.needs[moment] {
                durability.settled_by[needed] = durability.settled_by[needed].min(durability.settled_by[moment]);
            }
        }
        durability
    }

    /// What the disk holds when the power is back.
    pub(crate) fn image(&self, cut: &[Fate]) -> Image {
        let mut image = self.start.clone();
        for (event, fate) in self.events.iter().zip(cut) {
            match (event, fate) {
                (Event::Allocated(node), _) => image.nodes.push(node.clone()),
                (Event::Changed(change), Fate::Kept) => image.apply(change),
                (Event::Changed(change), Fate::Torn) => image.apply(change.torn().as_ref().unwrap_or(change)),
                _ => {}
            }
        }
        image
    }

    pub(crate) fn describe(&self, cut: &[Fate]) -> String {
        let line = |(event, fate): (&Event, &Fate)| match event {
            Event::Allocated(_) => None,
            Event::Synced(sync) => Some(format!("     sync {}\n", sync.path)),
            Event::Changed(Change::Write { inode, offset, .. }) => {
                Some(format!("{fate:?} write {inode} at {offset}\n"))
            }
            Event::Changed(Change::Set(inode, setting)) => Some(format!("{fate:?} set {inode} {setting:?}\n")),
            Event::Changed(Change::Names { bindings, .. }) => {
                let names = bindings.iter().map(|name| (name.folder, &name.key, name.target.as_ref().map(|to| to.1)));
                Some(format!("{fate:?} names {:?}\n", names.collect::<Vec<_>>()))
            }
        };
        self.events.iter().zip(cut).filter_map(line).collect()
    }
}

impl Durability {
    /// The changes that a cut after this many events may lose.
    pub(crate) fn unsettled(&self, moment: usize) -> Vec<usize> {
        (0..moment).filter(|change| self.settled_by[*change] >= moment.max(1)).collect()
    }

    /// A cut that gives these changes their fate, and loses whatever needs a lost one.
    pub(crate) fn cut(&self, moment: usize, fates: impl IntoIterator<Item = (usize, Fate)>) -> Cut {
        let mut cut = vec![Fate::Kept; moment];
        fates.into_iter().for_each(|(change, fate)| cut[change] = fate);
        for change in 0..moment {
            if self.needs[change].iter().any(|needed| cut[*needed] == Fate::Lost) {
                cut[change] = Fate::Lost;
            }
        }
        cut
    }

    /// A cut that loses all it can but one change.
    pub(crate) fn cut_sparing(&self, moment: usize, spared: usize) -> Cut {
        let mut cut = self.cut(moment, self.unsettled(moment).into_iter().map(|change| (change, Fate::Lost)));
        let mut kept = vec![spared];
        while let Some(change) = kept.pop() {
            if std::mem::replace(&mut cut[change], Fate::Kept) == Fate::Lost {
                kept.extend(&self.needs[change]);
            }
        }
        cut
    }
}

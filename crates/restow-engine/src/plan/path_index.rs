//! A tree of paths with wildcards that tells, without comparing each pair, which ones meet.

use foldhash::HashMap;

use crate::path::Segment;

/// Marks paths, and answers with the greatest mark among those that stand in some relation to another path.
#[derive(Debug)]
pub struct PathIndex<T> {
    own: Option<T>,
    /// The greatest mark here or further down.
    within: Option<T>,
    children: HashMap<Segment, Self>,
}

impl<T> Default for PathIndex<T> {
    fn default() -> Self {
        Self { own: None, within: None, children: HashMap::default() }
    }
}

impl<T: Ord + Copy> PathIndex<T> {
    /// Marks a path.
    pub fn insert(&mut self, path: &[Segment], mark: T) {
        let mut node = self;
        for segment in path {
            node.within = node.within.max(Some(mark));
            node = node.children.entry(segment.clone()).or_default();
        }
        node.within = node.within.max(Some(mark));
        node.own = node.own.max(Some(mark));
    }

    /// Among the paths that can name the same node as this one, a node that holds it or one inside it.
    pub fn overlapping(&self, path: &[Segment]) -> Option<T> {
        let Some((first, rest)) = path.split_first().filter(|(first, _)| **first != Segment::Deep) else {
            return self.within;
        };
        let deep = self.children.get(&Segment::Deep).and_then(|child| child.within);
        self.own.max(deep).max(self.meeting(first).filter_map(|child| child.overlapping(rest)).max())
    }

    /// Among the paths that can name the same node as this one, or a node that holds it.
    pub fn holding(&self, path: &[Segment]) -> Option<T> {
        let deep = self.children.get(&Segment::Deep).and_then(|child| child.within);
        match path.split_first() {
            None => self.own,
            Some((Segment::Deep, _)) => self.within,
            Some((first, rest)) => {
                self.own.max(deep).max(self.meeting(first).filter_map(|child| child.holding(rest)).max())
            }
        }
    }

    /// Among the paths that can name the same node as this one.
    pub fn coinciding(&self, path: &[Segment]) -> Option<T> {
        let Some((first, rest)) = path.split_first() else { return self.own };
        self.meeting(first).filter_map(|child| child.coinciding(rest)).max()
    }

    /// Among the paths that name every node of this one, or an ancestor of each.
    pub fn covering(&self, path: &[Segment]) -> Option<T> {
        let Some((first, rest)) = path.split_first() else { return self.own };
        let wider = self.children.get(&Segment::Any).filter(|_| first.key().is_some());
        self.own.max(self.children.get(first).into_iter().chain(wider).filter_map(|child| child.covering(rest)).max())
    }

    /// The children that can stand for the same key as a segment.
    fn meeting(&self, segment: &Segment) -> impl Iterator<Item = &Self> {
        let all = (*segment == Segment::Any).then(|| self.children.values());
        let same = self.children.get(segment).filter(|_| all.is_none());
        let any = self.children.get(&Segment::Any).filter(|_| segment.key().is_some());
        all.into_iter().flatten().chain(same).chain(any)
    }
}

//! Which members of a collection stay, go and come.

use foldhash::{HashMap, HashSet};

use super::{New, Old};
use crate::assign::pair_items;
use crate::error::Problem;
use crate::layout::{Hiding, Layout, NodeId};
use crate::{Error, Value};

/// What becomes of one place in a collection.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    /// The member stays in place, though its key or value may change.
    Keep(Old<'a>, New<'a>),
    /// Text that is not in the tree stays as it is.
    Hidden(NodeId),
    Drop(NodeId),
    /// A member that is new, or is moved from elsewhere.
    Add(New<'a>),
}

impl Step<'_> {
    /// The node whose text it concerns.
    pub(crate) fn node(&self) -> Option<NodeId> {
        match *self {
            Self::Keep(Old { id, .. }, _) | Self::Hidden(id) | Self::Drop(id) => Some(id),
            Self::Add(_) => None,
        }
    }
}

/// The steps, in the order of the text, that turn a collection into `new`, of which `members` are to be written.
pub(crate) fn align<'a>(
    layout: &Layout,
    old: Old<'a>,
    new: &Value,
    members: impl Iterator<Item = New<'a>>,
) -> Result<Vec<Step<'a>>, Error> {
    let own = |member: New<'a>| {
        Some(Old { id: layout.find_child(old.id, member.origin)?, key: member.key, value: member.value })
    };
    let (mut olds, mut news) = (New::members(old.value).filter_map(own), members);
    let hidden = layout.hidden_in(old.id);
    let mut steps = Vec::with_capacity(old.value.as_map().map_or(0, |map| map.len() + 1));

    // Most edits leave most members where they are.
    let (next_old, next_new) = loop {
        match (olds.next(), news.next(), hidden) {
            (Some(old), Some(new), []) if layout.find(new.origin) == Some(old.id) => steps.push(Step::Keep(old, new)),
            (old, new, _) => break (old, new),
        }
    };
    let (olds, news) = (next_old.into_iter().chain(olds), next_new.into_iter().chain(news));
    if next_old.is_none() && hidden.is_empty() {
        steps.extend(news.map(Step::Add));
        return Ok(steps);
    }

    let (olds, mut news): (Vec<_>, Vec<_>) = (olds.collect(), news.collect());
    let mut partners = match (old.value.as_list(), new.as_list()) {
        (Some(old), Some(new)) => {
            pair_items(old.get(steps.len()..).unwrap_or_default(), new.get(steps.len()..).unwrap_or_default())
        }
        _ => pair_entries(layout, &olds, &news),
    };
    for at in out_of_order(&partners) {
        news[at].origin = partners[at].take().and_then(|partner| olds.get(partner)?.value.origin);
    }

    let mut places: Vec<_> = olds.iter().map(|old| Step::Drop(old.id)).collect();
    let kept = news.iter().zip(&partners).filter(|(new, partner)| partner.is_some_and(|at| olds[at].key == new.key));
    let kept: HashSet<_> = if hidden.is_empty() { HashSet::default() } else { kept.map(|(new, _)| new.key).collect() };
    for hidden in hidden {
        if let Hiding::Duplicate(key) = &hidden.reason
            && (old.value.get(key) != new.get(key) || !kept.contains(&Some(key)))
        {
            return Err(Problem::DuplicateKey(key.clone()).at(layout.node(hidden.node).key));
        }
        places.push(Step::Hidden(hidden.node));
    }
    places.sort_by_key(Step::node);

    let (mut places, mut added) = (places.as_slice(), Vec::new());
    for (new, partner) in news.into_iter().zip(partners) {
        let Some(&old) = partner.and_then(|at| olds.get(at)) else {
            added.push(new);
            continue;
        };
        let (gap, rest) = places.split_at(places.partition_point(|place| place.node() < Some(old.id)));
        fill_gap(layout, gap, added.drain(..), false, &mut steps);
        steps.push(Step::Keep(old, new));
        places = rest.get(1..).unwrap_or_default();
    }
    fill_gap(layout, places, added.drain(..), true, &mut steps);
    Ok(steps)
}

/// Orders what goes and what comes between two members that stay. A parent made by a move takes the moved key's place.
fn fill_gap<'a>(
    layout: &Layout,
    mut gap: &[Step<'a>],
    added: impl Iterator<Item = New<'a>>,
    is_last: bool,
    steps: &mut Vec<Step<'a>>,
) {
    for new in added {
        let moved = layout.find(new.innermost().origin);
        let place = gap.binary_search_by_key(&moved, Step::node).map(|at| at + 1);
        let (before, rest) = gap.split_at(place.unwrap_or(if is_last { gap.len() } else { 0 }));
        steps.extend_from_slice(before);
        steps.push(Step::Add(new));
        gap = rest;
    }
    steps.extend_from_slice(gap);
}

/// For each new entry, the old one that it continues: by its origin, else its key, else its value's origin.
fn pair_entries(layout: &Layout, olds: &[Old<'_>], news: &[New<'_>]) -> Vec<Option<usize>> {
    let (mut partners, mut is_taken) = (vec![None; news.len()], vec![false; olds.len()]);
    let mut pair = |find: &mut dyn FnMut(&New<'_>) -> Option<usize>| {
        for (partner, new) in partners.iter_mut().zip(news).filter(|(partner, _)| partner.is_none()) {
            *partner = find(new).filter(|&at| !std::mem::replace(&mut is_taken[at], true));
        }
    };
    let at_origin = |origin| olds.binary_search_by_key(&layout.find(origin)?, |old| old.id).ok();
    let is_unplaced = |new: &New<'_>| layout.find(new.origin).is_none();
    let mut keys: Option<HashMap<_, _>> = None;
    pair(&mut |new| at_origin(new.origin));
    pair(&mut |new| {
        let keys = keys.get_or_insert_with(|| olds.iter().enumerate().map(|(at, old)| (old.key, at)).collect());
        // An entry that has moved into its own child takes its text along, and its new parent has none.
        keys.get(&new.key).copied().filter(|&at| is_unplaced(new) && at_origin(new.innermost().origin) != Some(at))
    });
    pair(&mut |new| at_origin(new.value.origin).filter(|_| is_unplaced(new)));
    partners
}

/// The fewest members that must move for the others to be in their old order.
fn out_of_order(partners: &[Option<usize>]) -> Vec<usize> {
    if partners.iter().flatten().is_sorted() {
        return Vec::new();
    }
    // The longest increasing subsequence: `ends[n]` is the best last member for a length of n + 1.
    let (mut ends, mut previous) = (Vec::<usize>::new(), vec![None; partners.len()]);
    for (at, partner) in partners.iter().enumerate().filter(|(_, partner)| partner.is_some()) {
        let length = ends.partition_point(|&end| partners[end] < *partner);
        previous[at] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut stays = vec![false; partners.len()];
    std::iter::successors(ends.last().copied(), |&at| previous[at]).for_each(|at| stays[at] = true);
    (0..partners.len()).filter(|&at| partners[at].is_some() && !stays[at]).collect()
}

//! What each operation does to a record.

use std::ops::Range;

use restow_document::{Data, Entry, Text, Value};

use super::{Delivery, Handover, edges};
use crate::Diagnostic;
use crate::bindings::{Bindings, Resolver};
use crate::expr::Variable;
use crate::path::{Match, Path, Segment, scalar_text};
use crate::plan::{Action, IfExists, Operation, Position, RECORD_DEPTH, Source};
use crate::record::{Pseudo, Record};
use crate::run::{Hits, Step, Tally};
use crate::tree::{self, Edited};

/// Whether a record is still there after its operations.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Kept,
    Removed,
}

/// Where a record is found.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) store: Text,
    pub(crate) collection: Text,
    pub(crate) key: Text,
}

impl Address {
    pub(crate) fn of(record: &Record<'_>) -> Option<Self> {
        Some(Self { store: record.place.store.clone(), collection: record.collection.clone(), key: record.key()? })
    }
}

/// Runs the operations of a step on records, one at a time.
pub(crate) struct Operator<'o> {
    step: &'o Step<'o>,
    resolver: &'o dyn Resolver,
    tally: &'o mut Tally,
    /// The nodes that have left their records.
    pub(crate) deliveries: Vec<Delivery>,
    pub(crate) handovers: Vec<Handover>,
    /// If it is asked for: each operation that moved the record, with where from and where to.
    pub(crate) journey: Option<Vec<(usize, [Option<Address>; 2])>>,
}

impl<'o> Operator<'o> {
    pub(crate) fn new(step: &'o Step<'o>, resolver: &'o dyn Resolver, tally: &'o mut Tally) -> Self {
        Self { step, resolver, tally, deliveries: Vec::new(), handovers: Vec::new(), journey: None }
    }

    /// Runs those of a range of operations that name the record.
    pub(crate) fn run(&mut self, record: &mut Record<'_>, range: Range<usize>) -> Edited<Fate> {
        let operations = self.step.operations;
        let mut start = range.start;
        while let Some(at) = operations.next(start, || record.key()).filter(|at| *at < range.end) {
            start = at + 1;
            let operation = &operations.list()[at];
            if operation.target.0[0].admits(&record.collection) {
                let from = self.journey.as_ref().and_then(|_| Address::of(record));
                let fate =
                    self.apply(at, operation, record).map_err(|problem| problem.caused_by(operation.id.clone()))?;
                if let Some(journey) = &mut self.journey {
                    let to = Address::of(record).filter(|_| fate == Fate::Kept);
                    journey.extend((from != to).then_some((at, [from, to])));
                }
                if fate == Fate::Removed {
                    return Ok(fate);
                }
            }
        }
        Ok(Fate::Kept)
    }

    /// The nodes that an operation names and whose condition holds, in document order.
    fn select(&mut self, at: usize, operation: &Operation, record: &Record<'_>) -> Edited<Vec<Match>> {
        let (there, to_make) = operation.inner().split_at(operation.existing - RECORD_DEPTH);
        let needs_mapping = !to_make.is_empty() && there.last() == Some(&Segment::Deep);
        let (mut selected, mut hits) = (Vec::new(), 0);
        for (mut found, value) in record.find(there) {
            if needs_mapping && value.as_map().is_none() {
                continue;
            }
            hits += 1;
            found.keys.extend(to_make.iter().filter_map(Segment::key).cloned());
            if Bindings::new(record, self.resolver).of_match(&found).test(operation.condition.as_ref())? {
                selected.push(found);
            }
        }
        if hits > 0 {
            self.tally.hit(self.step.offset + at, Hits { found: hits, matched: selected.len() });
        }
        Ok(selected)
    }

    fn apply(&mut self, at: usize, operation: &Operation, record: &mut Record<'_>) -> Edited<Fate> {
        let mut matches = self.select(at, operation, record)?;
        let Some(first) = matches.first() else { return Ok(Fate::Kept) };
        record.through_aliases |= operation.through_aliases;
        match &operation.action {
            Action::Remove if first.keys.is_empty() => return Ok(Fate::Removed),
            Action::Remove => remove(record, &matches)?,
            Action::Add(source) => self.write(operation, source, operation.if_exists, record, &matches)?,
            Action::Set(source) => self.write(operation, source, Some(IfExists::Replace), record, &matches)?,
            Action::Transform { with, may_remove } => self.transform(operation, with, may_remove, record, &matches)?,
            Action::Rename(to) => return self.rename(at, operation, to, record, &mut matches),
            Action::AddEdge(to) => {
                each(record, matches.iter(), |record, keys| edges::add(record, keys, to, &operation.position))?
            }
            Action::RemoveEdge { to, redirected } => {
                each(record, matches.iter(), |record, keys| edges::remove(record, keys, to, *redirected))?;
            }
        }
        Ok(Fate::Kept)
    }

    /// The value that an operation writes, as seen through some bindings.
    pub(crate) fn value(
        operation: &Operation,
        source: &Source,
        bindings: Bindings<'_>,
        old: Option<&Value>,
    ) -> Edited<Value> {
        let value = match source {
            Source::Literal(value) => value.clone(),
            Source::Computed(expr) => bindings.eval(expr)?,
            Source::Mapped(map) => {
                let key = old.and_then(|old| scalar_text(old).or((old.data == Data::Null).then(|| "null".into())));
                key.and_then(|key| map.get(&key)).or(old).cloned().unwrap_or_default()
            }
        };
        if !operation.as_date || value.data == Data::Null {
            return Ok(value);
        }
        value.as_str().and_then(Value::date).ok_or_else(|| {
            Diagnostic::new("not-a-date", format!("{} is not a date", crate::canonical::brief(&value)))
                .with_hint("`as: date` takes a string such as 2024-05-31 or 2024-05-31T08:00:00Z")
        })
    }

    fn write(
        &self,
        operation: &Operation,
        source: &Source,
        if_exists: Option<IfExists>,
        record: &mut Record<'_>,
        matches: &[Match],
    ) -> Edited {
        // All values are computed first, so that none sees what another wrote.
        let mut writes = Vec::with_capacity(matches.len());
        for found in matches.iter().filter(|found| if_exists != Some(IfExists::Keep) || !record.holds(&found.keys)) {
            let value = Self::value(operation, source, Bindings::new(record, self.resolver).of_match(found), None);
            writes.push((found, value.map_err(|problem| record.locate(&found.keys, problem))?));
        }
        for (found, value) in writes.into_iter().rev() {
            let written = deposit(record, &found.keys, Entry::new("", value), if_exists, &operation.position);
            let written =
                written.and_then(|()| if found.keys.is_empty() { record.lift_pseudo_fields() } else { Ok(()) });
            written.map_err(|problem| record.locate(&found.keys, problem))?;
        }
        Ok(())
    }

    fn transform(
        &self,
        operation: &Operation,
        with: &Source,
        may_remove: &[Path],
        record: &mut Record<'_>,
        matches: &[Match],
    ) -> Edited {
        let reads_record = matches!(with, Source::Computed(expr) if expr.uses(Variable::Record));
        let nests = operation.target.0.contains(&Segment::Deep);
        let before = (reads_record && !nests && matches.len() > 1).then(|| record.clone());
        // Children first, so that under `**` a parent's expression sees them changed.
        each(record, matches.iter().rev(), |record, keys| {
            let seen = before.as_ref().unwrap_or(record);
            let old = seen.get(keys).unwrap_or_default();
            let new = Self::value(operation, with, Bindings::new(seen, self.resolver).of_value(keys), Some(&old))?;
            check_kept(&old, &new, may_remove)?;
            drop(old);
            record.set(keys, new, &Position::Natural)
        })
    }
}

fn each<'m>(
    record: &mut Record<'_>,
    mut matches: impl Iterator<Item = &'m Match>,
    mut change: impl FnMut(&mut Record<'_>, &[Text]) -> Edited,
) -> Edited {
    matches.try_for_each(|found| change(record, &found.keys).map_err(|problem| record.locate(&found.keys, problem)))
}

fn remove(record: &mut Record<'_>, matches: &[Match]) -> Edited {
    if matches.len() == 1 {
        return each(record, matches.iter(), |record, keys| record.take(keys).map(drop));
    }
    let paths: Vec<&[Text]> = matches.iter().map(|found| found.keys.as_slice()).collect();
    tree::remove_all(&mut record.data, &paths).map_err(|problem| record.locate(&[], problem))
}

pub(super) fn occupied(keys: &[Text]) -> Diagnostic {
    let what = if keys.is_empty() { "the record".to_owned() } else { format!("`{}`", Path::of(keys)) };
    Diagnostic::new("already-exists", format!("{what} is there already"))
        .with_hint("say what to do with `if-exists`: keep, replace or merge")
}

/// Puts an entry at some keys, whether or not something is there.
pub(crate) fn deposit(
    record: &mut Record<'_>,
    keys: &[Text],
    entry: Entry,
    if_exists: Option<IfExists>,
    position: &Position,
) -> Edited {
    if !record.holds(keys) {
        return record.insert(keys, entry, position);
    }
    let value = match if_exists.ok_or_else(|| occupied(keys))? {
        IfExists::Keep => return Ok(()),
        IfExists::Replace => entry.value,
        IfExists::Merge if Pseudo::of(keys).is_none() => {
            return tree::merge(tree::node_mut(&mut record.data, keys)?, entry.value);
        }
        IfExists::Merge => {
            return Err(Diagnostic::new("merge-conflict", format!("`{}` cannot be merged", Path::of(keys))));
        }
    };
    record.set(keys, value, position)
}

/// A reshape must not drop keys unless the plan says that it may.
fn check_kept(old: &Value, new: &Value, may_remove: &[Path]) -> Edited {
    let mut lost = Vec::new();
    tree::lost_keys(old, new, &mut Vec::new(), &mut |keys| {
        if lost.len() < 10 && !may_remove.iter().any(|allowed| allowed.contains(keys)) {
            lost.push(Path::of(keys).to_string().split_off(1));
        }
    });
    if lost.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::new("keys-lost", format!("the transform's result lacks `{}`", lost.join("`, `")))
        .with_hint(format!("carry them over, or allow it with `may-remove: [{}]`", lost.join(", "))))
}

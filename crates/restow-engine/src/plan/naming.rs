//! Which names an operation changes, and which it reads or writes in references.
//!
//! A rename also rewrites every reference to its node, so it meets operations whose paths are far from its own. The
//! answers may hold too many names, never too few.

use foldhash::HashMap;
use restow_document::{Text, Value};

use super::{Action, Operation, RECORD_DEPTH, Source};
use crate::expr::{Expr, Variable};
use crate::path::{Path, Segment, children, scalar_text};
use crate::schema::Landmarks;

/// A set of names, in whichever namespace.
#[derive(Clone, Default)]
pub(crate) struct Names {
    /// The plan alone does not tell which.
    are_all: bool,
    known: Vec<Text>,
}

impl Names {
    fn all_if(are_all: bool) -> Self {
        Self { are_all, known: Vec::new() }
    }

    fn add_step(&mut self, step: Option<&Segment>) {
        match step.and_then(Segment::key) {
            Some(name) => self.known.push(name.clone()),
            None => self.are_all = true,
        }
    }

    /// Adds what a text would name if it were a reference.
    fn add_text(&mut self, text: &str, landmarks: &Landmarks) {
        let ranges = landmarks.forms.iter().flat_map(|form| form.names_in(text));
        self.known.extend(ranges.map(|range| text[range].into()));
    }

    fn add_value(&mut self, value: &Value, landmarks: &Landmarks) {
        scalar_text(value).into_iter().for_each(|text| self.add_text(&text, landmarks));
        for (key, child) in children(value) {
            self.add_text(&key, landmarks);
            self.add_value(child, landmarks);
        }
    }

    /// Adds the keys in a path that are references.
    fn add_keys(&mut self, path: &Path, landmarks: &Landmarks) {
        for site in landmarks.key_sites.iter().filter(|site| site.holds_node_of(path)) {
            let steps = match [site, path].iter().any(|own| own.0.contains(&Segment::Deep)) {
                true => &path.0[RECORD_DEPTH..],
                false => &path.0[site.0.len() - 1..site.0.len()],
            };
            steps.iter().filter_map(Segment::key).for_each(|key| self.add_text(key, landmarks));
        }
    }

    #[must_use]
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.are_all |= other.are_all;
        self.known.extend(other.known);
        self
    }
}

/// Marks names, and answers with the greatest mark among those that a set can hold.
pub(crate) struct NameIndex<T> {
    on_all: Option<T>,
    on_any: Option<T>,
    by_name: HashMap<Text, T>,
}

impl<T> Default for NameIndex<T> {
    fn default() -> Self {
        Self { on_all: None, on_any: None, by_name: HashMap::default() }
    }
}

impl<T: Ord + Copy> NameIndex<T> {
    pub(crate) fn insert(&mut self, names: Names, mark: T) {
        self.on_all = self.on_all.max(names.are_all.then_some(mark));
        self.on_any = self.on_any.max((names.are_all || !names.known.is_empty()).then_some(mark));
        for name in names.known {
            self.by_name.entry(name).and_modify(|held| *held = mark.max(*held)).or_insert(mark);
        }
    }

    pub(crate) fn meeting(&self, names: &Names) -> Option<T> {
        let known = names.known.iter().map(|name| self.by_name.get(name).copied().max(self.on_all));
        if names.are_all { self.on_any } else { known.max().flatten() }
    }
}

impl Operation {
    /// Whether it can give another name to what is named at one of these canonical paths.
    pub(crate) fn changes_any(&self, names: &[Path]) -> bool {
        let holds_name = |path: &Path| names.iter().any(|name| path.holds_node_of(name));
        match self.action {
            Action::Rename(_) | Action::Set(_) | Action::Transform { .. } if holds_name(&self.target) => true,
            Action::Add(_) | Action::Rename(_) => self.if_exists.is_some() && self.fills().is_some_and(holds_name),
            _ => false,
        }
    }

    /// The names that it can give up, and those that it can give for them.
    pub(crate) fn renamed(&self, landmarks: &Landmarks) -> [Names; 2] {
        let changes = self.changes_any(&landmarks.names);
        match self.destination().filter(|_| changes && self.if_exists.is_none()) {
            Some(to) => [&self.target, to].map(|path| {
                let mut names = Names::default();
                names.add_step(path.0.last());
                names
            }),
            None => [changes; 2].map(Names::all_if),
        }
    }

    /// The names for which its result depends on how the references to them are spelled when it runs.
    pub(crate) fn names_read(&self, landmarks: &Landmarks) -> Names {
        let sees = |expr: &Expr, focus: usize| {
            let depth = if expr.uses(Variable::Record) { RECORD_DEPTH } else { focus };
            expr.follows() || landmarks.has_site(&Path(self.target.0[..depth].to_vec()))
        };
        let focus =
            self.target.0.iter().rposition(|step| step.key().is_none()).map_or(0, |at| at + 1).max(RECORD_DEPTH);
        let is_at_site = landmarks.has_site(&self.target);
        let looks = match &self.action {
            Action::Add(Source::Computed(expr)) | Action::Set(Source::Computed(expr)) => sees(expr, focus),
            Action::Transform { with: Source::Computed(expr), .. } => sees(expr, self.target.0.len()),
            Action::Transform { .. } => is_at_site,
            // What leaves the declared places follows no longer.
            Action::Rename(to) => is_at_site && !landmarks.has_site(&to.path),
            _ => false,
        };
        let merges = self.if_exists.is_some() && self.fills().is_some_and(|path| landmarks.has_site(path));
        let mut names = Names::all_if(looks || merges || self.condition.as_ref().is_some_and(|expr| sees(expr, focus)));
        self.writes().for_each(|path| names.add_keys(path, landmarks));
        if let Action::AddEdge(to) | Action::RemoveEdge { to, .. } = &self.action {
            names.known.extend(to.iter().skip(1).take(1).chain(to.last()).cloned());
        }
        names
    }

    /// The names to which it can make references.
    pub(crate) fn names_written(&self, landmarks: &Landmarks) -> Names {
        let mut names = Names::default();
        let Some(path) = self.fills().filter(|path| landmarks.has_site(path)) else { return names };
        names.add_keys(path, landmarks);
        match &self.action {
            Action::Add(Source::Literal(value)) | Action::Set(Source::Literal(value)) => {
                names.add_value(value, landmarks)
            }
            Action::AddEdge(to) => names.known.extend(to.last().cloned()),
            Action::RemoveEdge { .. } => {}
            Action::Rename(_) => names.are_all = !landmarks.has_site(&self.target),
            _ => names.are_all = true,
        }
        names
    }
}

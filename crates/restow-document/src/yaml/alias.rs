//! Anchors, aliases and merge keys: keeping them where they still hold, and refusing edits that reach through them.

use std::ops::Range;

use super::read::{merged_maps, property_end, skip_trivia};
use super::write::Writer;
use crate::error::Problem;
use crate::layout::{Hidden, Node, NodeId, Span, Style};
use crate::lines::Lines;
use crate::splice::{New, Old, Source, Step, align};
use crate::{Error, Map, Value};

/// What a mapping's `<<` keys will give it in the output.
struct Inheritance<'a> {
    values: Map,
    /// The first alias, for messages.
    alias: (&'a str, Span),
}

pub(super) fn is_core_tag(property: &str) -> bool {
    property == "!" || property.starts_with("!!") || property.starts_with("!<tag:yaml.org,")
}

/// The anchors and tags that start within a range.
fn properties_in(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut at = range.start;
    std::iter::from_fn(move || {
        let start = Some(skip_trivia(text, at)).filter(|&start| start < range.end)?;
        at = property_end(text, start).max(start + 1);
        Some(start..at)
    })
}

/// How many values of a tree were read from a YAML source with a tag outside the core schema.
pub(crate) fn count_tags(source: Source<'_>, value: &Value) -> usize {
    usize::from(own_tag(source, value).is_some())
        + value.children().map(|child| count_tags(source, child)).sum::<usize>()
}

/// The tag outside the core schema that a value was read with.
pub(crate) fn own_tag<'a>(source: Source<'a>, value: &Value) -> Option<&'a str> {
    let span = source.node(source.layout.find(value.origin)?).properties;
    let mut properties = properties_in(source.text, span.into()).map(|property| source.text.cut(property));
    properties.find(|property| property.starts_with('!') && !is_core_tag(property))
}

impl<'a> Writer<'a> {
    /// A node's anchor and tag, as written.
    pub(super) fn properties(&self, node: Node) -> impl Iterator<Item = &'a str> + use<'a> {
        let text = self.source.text;
        properties_in(text, node.properties.into()).map(|property| text.cut(property))
    }

    /// What is before an entry's key: its `?`, anchor and tag.
    pub(super) fn key_properties(&self, node: Node) -> impl Iterator<Item = Range<usize>> + use<'a> {
        properties_in(self.source.text, node.head.start()..node.key.start())
    }

    /// The properties that a node keeps when its value changes: all but a core tag, which may no longer be true.
    /// Also gives whether that is all of them.
    pub(super) fn lasting_properties(&self, old: Old<'_>, new: &Value) -> (String, bool) {
        let is_same_kind = old.value.kind() == new.kind() && !matches!(new.data, crate::Data::Number(_));
        let (lasting, lost): (Vec<_>, Vec<_>) =
            self.properties(self.source.node(old.id)).partition(|property| is_same_kind || !is_core_tag(property));
        (lasting.join(" "), lost.is_empty())
    }

    /// Notes the value that a node's anchor now names.
    pub(super) fn define_anchor(&mut self, node: Node, new: &'a Value) {
        if node.is_linked
            && let Some(name) = self.properties(node).find_map(|property| property.strip_prefix('&'))
        {
            self.anchors.insert(name, new.clone());
        }
    }

    /// Notes the anchors in old text that is copied without a look inside: a key, or a hidden entry.
    pub(super) fn define_old_anchors(&mut self, range: Range<usize>) {
        let (text, anchors) = (self.source.text, &self.source.layout.anchors);
        let from = anchors.partition_point(|(name, _)| name.start() < range.start);
        let within = anchors[from..].iter().take_while(|(name, _)| name.start() < range.end);
        self.anchors.extend(within.map(|(name, value)| (text.cut(*name), value.clone())));
    }

    fn alias_at(&self, id: NodeId) -> Option<(&'a str, Span)> {
        let node = self.source.node(id);
        (node.style == Style::Alias).then(|| (self.source.text.cut(node.value).onward(1), node.value))
    }

    /// Lets an alias follow its anchor to another value, if that is allowed.
    fn follow(&mut self, (name, span): (&str, Span)) -> Result<(), Error> {
        self.outcome.changed_aliases = true;
        if self.options.through_aliases { Ok(()) } else { Err(Problem::ThroughAlias(name.into()).at(span)) }
    }

    /// Whether a node is an alias that stays. One whose own value was changed is written out instead.
    pub(super) fn keeps_alias(&mut self, old: Old<'_>, new: &Value) -> Result<bool, Error> {
        let Some(alias @ (name, span)) = self.alias_at(old.id) else { return Ok(false) };
        match self.anchors.get(name) {
            Some(anchored) if anchored == new => Ok(true),
            _ if old.value != new => Ok(false),
            Some(_) => self.follow(alias).map(|()| true),
            None if self.options.through_aliases => Ok(false),
            None => Err(Problem::StrandedAlias(name.into()).at(span)),
        }
    }

    /// The aliases in a hidden entry, each with the value that it had. A mapping written in place has no alias.
    fn merge_sources(&self, merge: &'a Value) -> impl Iterator<Item = (Option<(&'a str, Span)>, &'a Value)> {
        let alias = |value: &Value| self.alias_at(self.source.layout.find(value.origin)?);
        let sources =
            if alias(merge).is_some() { std::slice::from_ref(merge) } else { merged_maps(merge).unwrap_or_default() };
        sources.iter().map(move |source| (alias(source), source))
    }

    fn merges(&self, parent: NodeId) -> impl Iterator<Item = (NodeId, &'a Value)> + use<'a> {
        self.source.layout.hidden_in(parent).iter().filter_map(|hidden| Some((hidden.node, hidden.merge()?)))
    }

    fn stranded_alias(&self, merge: &'a Value) -> Option<(&'a str, Span)> {
        self.merge_sources(merge).find_map(|(alias, _)| alias.filter(|(name, _)| !self.anchors.contains_key(name)))
    }

    /// Checks that a hidden entry can be written here, and notes its anchors.
    pub(super) fn check_hidden(&mut self, id: NodeId) -> Result<(), Error> {
        let node = self.source.node(id);
        self.define_old_anchors(node.head.start()..node.value.end());
        let hidden = self.source.layout.hidden_in(node.parent);
        let merge = hidden.get(hidden.partition_point(|hidden| hidden.node < id)).and_then(Hidden::merge);
        match merge.and_then(|merge| self.stranded_alias(merge)) {
            Some((name, span)) => Err(Problem::StrandedAlias(name.into()).at(span)),
            None => Ok(()),
        }
    }

    fn inheritance(&self, parent: NodeId) -> Option<Inheritance<'a>> {
        let (first, _) = self.merges(parent).next()?;
        let (mut values, mut first_alias) = (Map::default(), None);
        for (alias, old) in self.merges(parent).flat_map(|(_, merge)| self.merge_sources(merge)) {
            first_alias = first_alias.or(alias);
            let current = alias.and_then(|(name, _)| self.anchors.get(name)).unwrap_or(old);
            for entry in merged_maps(current).unwrap_or_default().iter().filter_map(Value::as_map).flat_map(Map::iter) {
                if values.entry(&entry.key).is_none() {
                    values.insert(entry.key.clone(), entry.value.clone());
                }
            }
        }
        Some(Inheritance { values, alias: first_alias.unwrap_or(("<<", self.source.node(first).key)) })
    }

    /// The steps for a collection. Entries that `<<` provides are not written, and changed ones override them.
    pub(super) fn steps(&mut self, old: Old<'a>, new: &'a Value) -> Result<Vec<Step<'a>>, Error> {
        let layout = self.source.layout;
        let (Some(inherited), Some(before), Some(after)) = (self.inheritance(old.id), old.value.as_map(), new.as_map())
        else {
            return align(layout, old, new, New::members(new));
        };
        let was_own =
            |key: &str| before.entry(key).is_some_and(|entry| layout.find_child(old.id, entry.origin).is_some());
        let dissolves =
            self.options.through_aliases && self.merges(old.id).any(|(_, merge)| self.stranded_alias(merge).is_some());
        let (mut members, mut overrides) = (Vec::new(), Vec::new());
        for entry in after.iter() {
            match before.get(&entry.key) {
                _ if was_own(&entry.key) || layout.find_child(old.id, entry.origin).is_some() => {
                    members.push(New::entry(entry))
                }
                _ if dissolves => members.push(New { origin: None, ..New::entry(entry) }),
                _ if inherited.values.get(&entry.key) == Some(&entry.value) => {}
                Some(value) if *value == entry.value => self.follow(inherited.alias)?,
                Some(_) => overrides.push(New { origin: None, ..New::entry(entry) }),
                None => members.push(New::entry(entry)),
            }
        }
        for entry in inherited.values.iter().filter(|entry| !dissolves && after.entry(&entry.key).is_none()) {
            let uncovers = was_own(&entry.key) && self.options.through_aliases;
            if before.entry(&entry.key).is_some() && !uncovers {
                return Err(Problem::InheritedKey(entry.key.clone()).at(inherited.alias.1));
            }
            self.follow(inherited.alias)?;
        }
        let mut steps = align(layout, old, new, members.into_iter().chain(overrides))?;
        for step in steps.iter_mut().filter(|_| dissolves) {
            if let Step::Hidden(id) = *step
                && self.source.text.cut(self.source.node(id).key) == "<<"
            {
                *step = Step::Drop(id);
            }
        }
        Ok(steps)
    }
}

//! The check that an output, parsed again, holds what was asked for.

use foldhash::HashSet;

use crate::error::Problem;
use crate::layout::{Layout, Style};
use crate::lines::Lines;
use crate::splice::Source;
use crate::{Data, Document, Entry, Error, Syntax, Value, date};

/// Parses an output and compares it. If aliases were allowed to change, what comes through them is not compared.
pub(crate) fn read_back(
    text: String,
    syntax: &Syntax,
    root: &Value,
    body: &str,
    changed_aliases: bool,
) -> Result<Document, Error> {
    let document = Document::parse(text, syntax).map_err(|error| match error.problem() {
        limit @ (Problem::TooLarge { .. } | Problem::TooDeep | Problem::AliasExpansion { .. }) => limit.clone(),
        other => Problem::Unfaithful(format!("the result would not be readable ({other})")),
    })?;
    let comparison = Comparison { skips_aliases: changed_aliases.then_some(&document.layout) };
    if !comparison.agree(root, document.root()) {
        let path = comparison.first_difference(root, document.root());
        return Err(Problem::Unfaithful(format!("the result would differ at `/{path}`")).into());
    }
    if document.body().is_some_and(|read| read != body) {
        return Err(Problem::Unfaithful("the body would differ".into()).into());
    }
    Ok(document)
}

/// Checks that a mapping which was spelled afresh did not lose the earlier values of a duplicate key.
pub(crate) fn keeps_duplicates(source: &Document, wanted: &Value, read: &Value) -> Result<(), Error> {
    let is_lost =
        |entry: &Entry| entry.is_duplicated && !read.as_map().is_some_and(|map| map.is_duplicated(&entry.key));
    if source.warnings().is_empty() {
        return Ok(());
    }
    for entry in wanted.as_map().iter().flat_map(|map| map.iter()) {
        if let Some(span) = entry.origin.filter(|_| is_lost(entry)).and_then(|origin| source.span(origin)) {
            return Err(Problem::DuplicateKey(entry.key.clone()).at(span));
        }
        read.get(&entry.key).map(|read| keeps_duplicates(source, &entry.value, read)).transpose()?;
    }
    let mut items = wanted.as_list().unwrap_or_default().iter().zip(read.as_list().unwrap_or_default());
    items.try_for_each(|(wanted, read)| keeps_duplicates(source, wanted, read))
}

/// Checks that a copy did not define an anchor a second time. YAML allows that, but common readers do not.
pub(crate) fn keeps_anchors_unique(source: &Document, output: &Document) -> Result<(), Error> {
    let repeats = |document| {
        let Source { text, layout, .. } = Source::of(document);
        layout.anchors.len() - layout.anchors.iter().map(|(name, _)| text.cut(*name)).collect::<HashSet<_>>().len()
    };
    match output.layout.anchors.len() > 1 && repeats(output) > repeats(source) {
        true => Err(Problem::Unfaithful("an anchor would be defined twice".into()).into()),
        false => Ok(()),
    }
}

struct Comparison<'a> {
    skips_aliases: Option<&'a Layout>,
}

impl Comparison<'_> {
    fn agree(&self, wanted: &Value, read: &Value) -> bool {
        if let Some(layout) = self.skips_aliases
            && let Some(id) = layout.find(read.origin)
        {
            let has_merge = layout.hidden_in(id).iter().any(|hidden| hidden.merge().is_some());
            match read.as_map() {
                _ if layout.node(id).style == Style::Alias => return true,
                Some(map) if has_merge => {
                    let mut own = map.iter().filter(|entry| layout.find_child(id, entry.origin).is_some());
                    return own
                        .all(|entry| wanted.get(&entry.key).is_some_and(|wanted| self.agree(wanted, &entry.value)));
                }
                _ => {}
            }
        }
        match (&wanted.data, &read.data) {
            (Data::Map(wanted), Data::Map(read)) => wanted.matches(read, |wanted, read| self.agree(wanted, read)),
            (Data::List(wanted), Data::List(read)) => {
                wanted.len() == read.len() && wanted.iter().zip(read).all(|(wanted, read)| self.agree(wanted, read))
            }
            // JSON has no dates and YAML no times of day, and YAML and TOML each have spellings that the other lacks.
            (Data::Date(wanted), Data::String(read)) => wanted == read,
            (Data::Date(wanted), Data::Date(read)) => {
                wanted == read || date::normalize(wanted).is_some_and(|normal| *read == normal)
            }
            (wanted, read) => wanted == read,
        }
    }

    fn first_difference(&self, wanted: &Value, read: &Value) -> String {
        let entries = wanted.as_map().into_iter().flat_map(|map| map.iter());
        let entries = entries.filter_map(|entry| Some((entry.key.to_string(), (&entry.value, read.get(&entry.key)?))));
        let items = wanted.as_list().unwrap_or_default().iter().zip(read.as_list().unwrap_or_default());
        let mut members = entries.chain(items.enumerate().map(|(at, pair)| (at.to_string(), pair)));
        match members.find(|(_, (wanted, read))| !self.agree(wanted, read)) {
            Some((name, (wanted, read))) => {
                format!("{name}/{}", self.first_difference(wanted, read)).trim_end_matches('/').to_owned()
            }
            None => String::new(),
        }
    }
}

//! What holds for every generated document and edit. `RESTOW_TEST_SEEDS=FROM..TO` tries other seeds.

use std::ops::Range;

use fastrand::Rng;
use restow_document::{Document, Edit, Entry, Error, Format, FrontMatter, Rewritten, Syntax, Value};

use crate::generate::sample;
use crate::mutate::{at, members, mutate, new_key, new_value, put, replace_entry, routes, take};
use crate::script::write;

type Verdict = Result<(), String>;

/// Reports the shortest documents that break a property.
fn for_all(property: impl Fn(&mut Rng, &Document) -> Verdict) {
    let seeds = std::env::var("RESTOW_TEST_SEEDS").unwrap_or("0..1500".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let mut faults = Vec::new();
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let mut rng = Rng::with_seed(seed);
        let sample = sample(&mut rng);
        let verdict = Document::parse(sample.text.clone(), &sample.syntax).map_err(|error| error.to_string()).and_then(
            |document| {
                require(*document.root() == sample.model, "misread", "")?;
                property(&mut rng, &document)
            },
        );
        faults.extend(verdict.err().map(|fault| format!("seed {seed}: {:?}\n{fault}\n", sample.text)));
    }
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults[..faults.len().min(8)].join("\n"));
}

fn require(holds: bool, fault: &str, output: &str) -> Verdict {
    if holds { Ok(()) } else { Err(format!("{fault}: {output:?}")) }
}

fn is_toml(document: &Document) -> bool {
    document.syntax().format == Format::Toml || document.front_matter() == Some(FrontMatter::Toml)
}

fn has_aliases(document: &Document) -> bool {
    document.text().contains('*')
}

/// The output, unless nothing changed or the edit was refused for a good reason.
fn accepted(
    document: &Document,
    root: &Value,
    result: Result<Option<Rewritten>, Error>,
) -> Result<Option<Rewritten>, String> {
    let fits_toml = root.as_map().is_some() && !root.to_json().contains("null");
    result.or_else(|error| match error.code() {
        "cannot-hold" if !fits_toml => Ok(None),
        "through-alias" | "stranded-alias" | "inherited-key" if has_aliases(document) => Ok(None),
        _ => Err(format!("{}\n{error}", root.to_json())),
    })
}

fn written(document: &Document, root: &Value) -> Result<Option<Document>, String> {
    Ok(accepted(document, root, write(document, root))?.map(|rewritten| rewritten.document))
}

fn comments(document: &Document) -> usize {
    let mut names: Vec<_> =
        document.text().split_whitespace().filter(|word| word.starts_with('c') && word.ends_with('_')).collect();
    names.sort_unstable();
    names.dedup();
    names.len()
}

fn any_syntax(rng: &mut Rng) -> Syntax {
    use Format::{Json, JsonLines, Jsonc, Markdown, Toml, Yaml};
    let front_matter = rng.choice([FrontMatter::Yaml, FrontMatter::Toml, FrontMatter::Json]);
    Syntax {
        front_matter,
        ..Syntax::new(rng.choice([Json, JsonLines, Jsonc, Markdown, Markdown, Toml, Yaml]).unwrap())
    }
}

/// Reads an output afresh. Order counts, except where TOML's tables or `<<` have their own say in it.
fn holds(source: &Document, output: &Document, model: &Value) -> Verdict {
    let read = Document::parse(output.text().into(), output.syntax()).map_err(|error| error.to_string())?;
    let as_json = |value: &Value| serde_json::from_str::<serde_json::Value>(&value.to_json()).unwrap();
    let keys = |value: &Value| {
        value
            .to_json()
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|word| word.ends_with('_'))
            .collect::<String>()
    };
    let is_ordered = is_toml(source) && is_toml(output) || has_aliases(source) || keys(read.root()) == keys(model);
    require(as_json(read.root()) == as_json(model) && is_ordered, &model.to_json(), output.text())
}

#[test]
fn the_output_parses_to_the_model() {
    for_all(|rng, document| {
        let mut root = document.root().clone();
        (0..rng.usize(1..5)).for_each(|_| mutate(rng, &mut root));
        if root.as_map().is_none() && document.front_matter().is_some() {
            return Ok(());
        }
        let Some(output) = written(document, &root)? else { return Ok(()) };
        require(output.body() == document.body(), "the body changed", output.text())?;
        require(
            !document.text().contains('\r') || !output.text().replace("\r\n", "").contains('\n'),
            "a line end is LF",
            output.text(),
        )?;
        holds(document, &output, &root)
    });
}

#[test]
fn a_conversion_parses_to_the_model_and_accounts_for_every_comment() {
    for_all(|rng, document| {
        let (mut root, syntax, edits) = (document.root().clone(), any_syntax(rng), rng.usize(..2));
        (0..edits).for_each(|_| mutate(rng, &mut root));
        if root.as_map().is_none() && syntax.format == Format::Markdown {
            return Ok(());
        }
        let result = document.rewrite(&Edit { root: &root, body: Some(""), syntax: &syntax, through_aliases: false });
        let Some(Rewritten { document: output, lost_comments, .. }) = accepted(document, &root, result)? else {
            return Ok(());
        };
        let is_counted = edits > 0 || comments(&output) + lost_comments == comments(document);
        require(is_counted, &format!("{lost_comments} comments are said to be lost"), output.text())?;
        let has_room = matches!(syntax.format, Format::Yaml | Format::Jsonc) && edits == 0 && !has_aliases(document);
        require(!has_room || lost_comments == 0, "comments are lost", output.text())?;
        holds(document, &output, &root)
    });
}

#[test]
fn any_part_makes_a_record() {
    for_all(|rng, document| {
        let (mut root, syntax) = (document.root().clone(), any_syntax(rng));
        let route = rng.choice(routes(&root)).unwrap();
        let part = &*at(&mut root, &route);
        match Document::create(part, None, &syntax, Some(document)) {
            Ok(created) => holds(document, &created, part),
            Err(error) => require(error.code() == "cannot-hold", &error.to_string(), &part.to_json()),
        }
    });
}

#[test]
fn adding_a_key_and_removing_it_restores_the_bytes() {
    for_all(|rng, document| {
        let mut root = document.root().clone();
        let route = rng.choice(routes(&root)).unwrap();
        if at(&mut root, &route).as_map().is_none() || has_aliases(document) {
            return Ok(());
        }
        let is_empty = members(at(&mut root, &route)).is_empty();
        let entry = Entry::new("added", new_value(rng, if is_empty { 0 } else { 2 }));
        put(rng, at(&mut root, &route), entry);
        let Some(added) = written(document, &root)? else { return Ok(()) };
        let mut root = added.root().clone();
        for route in routes(&root).iter().rev() {
            if let restow_document::Data::Map(map) = &mut at(&mut root, route).data {
                map.remove("added");
            }
        }
        let restored = written(&added, &root)?.ok_or("nothing was removed")?;
        require(restored.text() == document.text(), &format!("{:?}", added.text()), restored.text())
    });
}

#[test]
fn a_rename_changes_only_the_key() {
    for_all(|rng, document| {
        let (mut root, mut old) = (document.root().clone(), String::new());
        let route = rng.choice(routes(&root)).unwrap();
        replace_entry(&mut root, &route, |mut entry| {
            old = std::mem::replace(&mut entry.key, "renamed".into()).into();
            entry
        });
        let Some(output) = written(document, &root)?.filter(|_| !has_aliases(document)) else { return Ok(()) };
        require(output.text() == document.text().replace(&old, "renamed"), &old, output.text())
    });
}

#[test]
fn a_new_number_changes_only_the_old_scalar() {
    for_all(|rng, document| {
        let (mut root, text) = (document.root().clone(), document.text());
        let route = rng.choice(routes(&root)).unwrap();
        let old = at(&mut root, &route);
        let span = document.span(old.origin().unwrap()).unwrap();
        let is_simple = members(old).is_empty() && !route.is_empty() && !span.is_empty() && !has_aliases(document);
        if !is_simple || text[span.clone()].starts_with(['|', '>', '[']) || text[..span.start].ends_with("!!str ") {
            return Ok(());
        }
        old.assign(777.into());
        let output = written(document, &root)?.ok_or("nothing changed")?;
        require(
            output.text() == format!("{}777{}", &text[..span.start], &text[span.end..]),
            "more changed",
            output.text(),
        )
    });
}

/// The stretches of text that a member and everything in it were read from.
fn stretches(document: &Document, key: Option<&Entry>, value: &Value) -> Vec<Range<usize>> {
    let span = document.span(value.origin().unwrap()).unwrap();
    let start = key.map_or(span.start, |entry| document.span(entry.origin().unwrap()).unwrap().start.min(span.start));
    let entries = value.as_map().into_iter().flat_map(|map| map.iter()).map(|entry| (Some(entry), &entry.value));
    let below = entries.chain(value.as_list().unwrap_or_default().iter().map(|item| (None, item)));
    let below: Vec<_> = below.flat_map(|(key, member)| stretches(document, key, member)).collect();
    std::iter::once(start..span.end).chain(below).collect()
}

#[test]
fn lines_outside_the_edited_entry_stay() {
    for_all(|rng, document| {
        let (mut root, text) = (document.root().clone(), document.text());
        let route = rng.choice(routes(&root)).unwrap();
        let Some((&index, parent)) = route.split_last() else { return Ok(()) };
        let siblings = at(&mut root, parent).as_map().filter(|map| map.len() > 1 && !has_aliases(document));
        let Some(entry) = siblings.and_then(|map| map.iter().nth(index).cloned()) else { return Ok(()) };
        let mut edited = stretches(document, Some(&entry), &entry.value);
        let mut is_replaced = true;
        match rng.u8(..3) {
            0 => _ = take(&mut root, &route),
            1 => at(&mut root, &route).assign(new_value(rng, 2)),
            _ => {
                // A new entry may share a line with any of its neighbours.
                let new = Entry::new(new_key(rng), new_value(rng, 2));
                edited = vec![document.span(at(&mut root, parent).origin().unwrap()).unwrap()];
                put(rng, at(&mut root, parent), new);
                is_replaced = false;
            }
        }
        let Some(output) = written(document, &root)? else { return Ok(()) };
        if !is_replaced && !text[..=edited[0].start.min(text.len() - 1)].ends_with('{') {
            edited[0].end = edited[0].start;
        }
        // Commas and dashes pass to a neighbour.
        let bare = |line: &str| {
            line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).replace(',', "").replace('-', " ")
        };
        let (mut output_lines, mut start) = (output.text().split_inclusive('\n').map(bare), 0);
        for line in text.split_inclusive('\n') {
            let range = start..start + line.len();
            start = range.end;
            let is_edited = edited.iter().any(|span| span.start < range.end && range.start <= span.end);
            let is_within = is_replaced
                && (line.contains(&*entry.key) || line.trim().is_empty() || line.trim().starts_with(['#', '\u{feff}']));
            if !is_edited && !is_within {
                require(output_lines.any(|kept| kept == bare(line)), &format!("{line:?} is gone"), output.text())?;
            }
        }
        Ok(())
    });
}

/// A change that may well be postponed. Names and values are few, so that changes meet and undo each other.
fn small_change(rng: &mut Rng, read: &Value, root: &mut Value) {
    let route = rng.choice(routes(root)).unwrap();
    let key = rng.choice(["a", "b", "k1_", "k2_", "k3_", "no", "x y"]).unwrap();
    let value = match rng.u8(..8) {
        0 => new_value(rng, 1),
        1 => Some(&route)
            .filter(|route| routes(read).contains(route))
            .map_or(Value::default(), |route| crate::script::detached(at(&mut read.clone(), route))),
        _ => crate::script::value(rng.choice(["1", "31", "true", "x", "other", "a b", "'5'", "1.50"]).unwrap()),
    };
    match rng.u8(..9) {
        0 => mutate(rng, root),
        1 => _ = take(root, &route),
        2 | 3 => put(rng, at(root, &route[..route.len().saturating_sub(1)]), Entry::new(key, value)),
        4 | 5 => at(root, &route).assign(value),
        _ => replace_entry(root, &route, |mut entry| {
            entry.key = key.into();
            entry
        }),
    }
}

#[test]
fn postponed_edits_give_the_bytes_of_edits_written_one_by_one() {
    let postponed = std::cell::Cell::new(0);
    for_all(|rng, document| {
        let is_entry = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
        let tidied = document.text().split_inclusive('\n').filter(is_entry).collect();
        let tidied = Document::parse(tidied, document.syntax()).ok().filter(|_| rng.bool());
        let document = tidied.as_ref().unwrap_or(document);
        let (mut ahead, mut stepwise, mut steps) = (document.root().clone(), document.clone(), String::new());
        for _ in 0..24 {
            let [mut after, mut step] = [ahead.clone(), stepwise.root().clone()];
            let (seed, count) = (rng.u64(..), rng.usize(1..3));
            for root in [&mut after, &mut step] {
                let mut rng = Rng::with_seed(seed);
                (0..count).for_each(|_| small_change(&mut rng, document.root(), root));
            }
            if !document.can_postpone(&ahead, &after) {
                continue;
            }
            ahead = after;
            let text_of = |document: &Document, root| match write(document, root) {
                Ok(rewritten) => Ok(rewritten.map_or_else(|| document.clone(), |rewritten| rewritten.document)),
                Err(error) => Err(error.to_string()),
            };
            stepwise = text_of(&stepwise, &step)?;
            steps += &format!("{:?}\n", stepwise.text());
            let together = text_of(document, &ahead)?;
            let is_right = together.text() == stepwise.text()
                && *stepwise.root() == ahead
                && stepwise.root().to_json() == ahead.to_json();
            require(is_right, &format!("{:?}\n{steps}together", document.text()), together.text())?;
            postponed.set(postponed.get() + usize::from(together.text() != document.text()));
        }
        Ok(())
    });
    assert!(postponed.get() > 1000, "only {} edits were postponed", postponed.get());
}

#[test]
fn the_text_alone_is_that_of_the_whole_rewrite() {
    let quick = std::cell::Cell::new(0);
    for_all(|rng, document| {
        let mut root = document.root().clone();
        (0..rng.usize(1..5)).for_each(|_| mutate(rng, &mut root));
        let Some(text) = document.rewrite_text(&root) else { return Ok(()) };
        quick.set(quick.get() + 1);
        let whole = write(document, &root).map_err(|error| error.to_string())?;
        require(whole.as_ref().map_or(document, |whole| &whole.document).text() == text, "another text", &text)
    });
    assert!(quick.get() > 100, "only {} texts were had alone", quick.get());
}

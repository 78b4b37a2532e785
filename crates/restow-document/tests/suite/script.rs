//! Edits written as text, so that a test reads as given, edit, expected.
//!
//! Steps are separated by `;`: `set PATH VALUE`, `after PATH KEY VALUE`, `before PATH KEY VALUE`, `insert PATH VALUE`,
//! `remove PATH`, `rename PATH NAME`, `move PATH PATH`, `copy PATH PATH`, `reverse PATH`, `body VALUE` and
//! `through-aliases`. A value is YAML, `.` is the root, and `*` in a path is every member.

use restow_document::{
    Data, Document, Edit, Entry, Error, Format, Map, Place, Rewritten, Syntax, Value, append, split,
};

pub(crate) fn parse(format: Format, text: &str) -> Document {
    Document::parse(text.into(), &Syntax::new(format)).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A value that is from no document.
pub(crate) fn value(yaml: &str) -> Value {
    detached(parse(Format::Yaml, yaml).root())
}

pub(crate) fn detached(value: &Value) -> Value {
    match &value.data {
        Data::List(items) => items.iter().map(detached).collect::<Vec<_>>().into(),
        Data::Map(map) => map.iter().map(|entry| (entry.key.clone(), detached(&entry.value))).collect::<Map>().into(),
        scalar => scalar.clone().into(),
    }
}

/// Calls `change` on every value at a path.
pub(crate) fn each(value: &mut Value, path: &[&str], change: &mut dyn FnMut(&mut Value)) {
    let Some((&name, rest)) = path.split_first() else { return change(value) };
    match &mut value.data {
        Data::List(items) => {
            let named =
                items.make_mut().iter_mut().enumerate().filter(|(at, _)| name == "*" || name.parse() == Ok(*at));
            named.for_each(|(_, item)| each(item, rest, change));
        }
        Data::Map(map) => {
            let keys: Vec<_> =
                map.iter().map(|entry| entry.key.clone()).filter(|key| name == "*" || key == name).collect();
            keys.iter().for_each(|key| each(map.get_mut(key).unwrap(), rest, change));
        }
        _ => {}
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| *name != ".").collect()
}

fn in_parent(root: &mut Value, path: &str, mut change: impl FnMut(&mut Data, &str)) {
    let path = segments(path);
    let (name, parent) = path.split_last().unwrap();
    each(root, parent, &mut |parent| change(&mut parent.data, name));
}

fn take(root: &mut Value, path: &str) -> Option<Entry> {
    let mut taken = None;
    in_parent(root, path, |parent, name| match parent {
        Data::Map(map) => taken = map.remove(name),
        Data::List(items) => taken = Some(Entry::new(name, items.remove(name.parse().unwrap()))),
        _ => {}
    });
    taken
}

/// Puts an entry at a path, and makes the mappings on the way.
fn put(value: &mut Value, path: &[&str], mut entry: Entry) {
    match (&mut value.data, path) {
        (Data::List(items), [at]) => items.insert(at.parse().unwrap(), entry.value),
        (Data::List(items), [at, rest @ ..]) => put(&mut items.make_mut()[at.parse::<usize>().unwrap()], rest, entry),
        (Data::Map(map), [name]) => {
            entry.key = (*name).into();
            map.place(entry, Place::Last);
        }
        (Data::Map(map), [name, rest @ ..]) => {
            if map.get(name).is_none() {
                map.insert(*name, Map::default().into());
            }
            put(map.get_mut(name).unwrap(), rest, entry);
        }
        _ => panic!("nothing can be put at {path:?}"),
    }
}

fn find<'a>(root: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter()
        .try_fold(root, |value, name| value.get(name).or_else(|| value.as_list()?.get(name.parse::<usize>().ok()?)))
}

/// A parent that a move makes takes the moved key's place.
fn relocate(root: &mut Value, from: &str, to: &str) {
    let (source, target) = (segments(from), segments(to));
    let depth = source.len() - 1;
    let makes_sibling = target.len() > source.len()
        && source[..depth] == target[..depth]
        && (source[depth] == target[depth] || find(root, &target[..=depth]).is_none());
    if !makes_sibling {
        let entry = take(root, from).unwrap();
        return put(root, &target, entry);
    }
    in_parent(root, from, |parent, name| {
        let Data::Map(map) = parent else { panic!("{from} is not in a mapping") };
        let mut made = Map::default().into();
        put(&mut made, &target[depth + 1..], map.entry(name).unwrap().clone());
        map.replace(name, Entry::new(target[depth], made));
    });
}

fn set(root: &mut Value, path: &str, new: &Value) {
    if path == "." {
        return root.assign(new.clone());
    }
    if !path.contains('*') && find(root, &segments(path)).is_none() {
        return put(root, &segments(path), Entry::new("", new.clone()));
    }
    each(root, &segments(path), &mut |old| old.assign(new.clone()));
}

fn step(root: &mut Value, verb: &str, arguments: &str) {
    let (path, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    match verb {
        "set" => set(root, path, &value(rest)),
        "copy" => set(root, rest, &find(root, &segments(path)).unwrap().clone()),
        "insert" => put(root, &segments(path), Entry::new("", value(rest))),
        "remove" => _ = take(root, path),
        "move" => relocate(root, path, rest),
        "reverse" => each(root, &segments(path), &mut |list| match &mut list.data {
            Data::List(items) => items.make_mut().reverse(),
            _ => panic!("{path} is not a list"),
        }),
        "rename" => in_parent(root, path, |parent, name| {
            if let Data::Map(map) = parent
                && let Some(mut entry) = map.entry(name).cloned()
            {
                entry.key = rest.into();
                map.replace(name, entry);
            }
        }),
        "after" | "before" => in_parent(root, path, |parent, name| {
            let (Data::Map(map), Some((key, new))) = (parent, rest.split_once(' ')) else { panic!("{arguments}") };
            map.place(
                Entry::new(key, value(new)),
                if verb == "after" { Place::After(name) } else { Place::Before(name) },
            );
        }),
        _ => panic!("no step is called {verb}"),
    }
}

/// The script for the plain options of `restow edit`.
pub(crate) fn of_arguments(arguments: &[&str]) -> String {
    let step = |pair: &[&str]| {
        let (path, rest) = pair[1].split_once('=').unwrap_or((pair[1], ""));
        let verb = match pair[0] {
            "--add" => "set",
            "--rename" if rest.contains('/') => "move",
            option => &option[2..],
        };
        format!("{verb} {path} {rest};")
    };
    arguments.chunks(2).map(step).collect()
}

/// Runs a script on a record, and writes the result in a syntax.
pub(crate) fn run(document: &Document, script: &str, syntax: &Syntax) -> Result<Option<Rewritten>, Error> {
    let (mut root, mut body, mut through_aliases) = (document.root().clone(), None, false);
    for line in script.split(';').map(str::trim).filter(|line| !line.is_empty()) {
        match line.split_once(' ') {
            None if line == "through-aliases" => through_aliases = true,
            None => panic!("{line} needs arguments"),
            Some(("body", text)) => body = Some(value(text)),
            Some((verb, arguments)) => step(&mut root, verb, arguments),
        }
    }
    document.rewrite(&Edit { root: &root, body: body.as_ref().and_then(Value::as_str), syntax, through_aliases })
}

/// Changes every record of a file.
pub(crate) fn change_file(
    syntax: &Syntax,
    text: &str,
    mut change: impl FnMut(&Document) -> Result<Option<Rewritten>, Error>,
) -> Result<String, Error> {
    let mut out = String::new();
    for piece in split(text, syntax.format) {
        let old = &text[piece.range];
        let new = if piece.is_record { change(&Document::parse(old.into(), syntax)?)? } else { None };
        append(&mut out, new.as_ref().map_or(old, |new| new.document.text()), syntax.format);
    }
    Ok(out)
}

pub(crate) fn edit(syntax: &Syntax, text: &str, script: &str) -> Result<String, Error> {
    change_file(syntax, text, |document| run(document, script, syntax))
}

/// Writes a tree in a document's own syntax.
pub(crate) fn write(document: &Document, root: &Value) -> Result<Option<Rewritten>, Error> {
    document.rewrite(&Edit { root, body: None, syntax: document.syntax(), through_aliases: false })
}

/// Checks rows of given, edit and expected, as they are and with CRLF. A refusal is `!` and the error's code.
pub(crate) fn check_with(rows: &[[&str; 3]], edit: impl Fn(&str, &str) -> Result<String, Error>) {
    let mut wrong = String::new();
    for [given, script, expected] in rows {
        let has_twin = given.contains('\n') && !given.contains('\r');
        for newline in ["\n", "\r\n"].into_iter().take(1 + usize::from(has_twin)) {
            let (given, expected) = (given.replace('\n', newline), expected.replace('\n', newline));
            let got = edit(&given, script);
            if got.clone().unwrap_or_else(|error| format!("!{}", error.code())) != expected {
                let got = got.unwrap_or_else(|error| format!("!{}: {error}", error.code()));
                wrong += &format!("\n   given {given:?}\n    edit {script}\nexpected {expected:?}\n     got {got:?}\n");
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

pub(crate) fn check(format: Format, rows: &[[&str; 3]]) {
    check_with(rows, |given, script| edit(&Syntax::new(format), given, script));
}

//! The formats' own test suites, and files from public projects. They are found through `RESTOW_TEST_DATA`.

use std::fs;
use std::path::{Path, PathBuf};

use restow_document::{Data, Document, Entry, Error, Format, FrontMatter, Map, Place, Syntax, Value, decode, split};
use serde_json::Value as Json;

use crate::script::{change_file, each, edit, of_arguments, parse, run, write};

fn folder(name: &str) -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("RESTOW_TEST_DATA")?).join(name))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let paths = entries
        .flat_map(|entry| if entry.file_type().unwrap().is_dir() { files(&entry.path()) } else { vec![entry.path()] });
    let mut paths: Vec<_> = paths.collect();
    paths.sort();
    paths
}

fn syntax_of(path: &Path) -> Syntax {
    Syntax::new(Format::of_path(path.to_str().unwrap()).unwrap())
}

fn records(path: &Path) -> Result<Vec<Document>, Error> {
    let (text, syntax) = (decode(&fs::read(path).unwrap())?.to_owned(), syntax_of(path));
    let pieces = split(&text, syntax.format).filter(|piece| piece.is_record);
    pieces.map(|piece| Document::parse(text[piece.range].into(), &syntax)).collect()
}

/// Renames every key that is not duplicated.
fn rename_keys(value: &mut Value, rename: &impl Fn(&str) -> String) {
    match &mut value.data {
        Data::List(items) => items.make_mut().iter_mut().for_each(|item| rename_keys(item, rename)),
        Data::Map(map) => {
            for mut entry in map.iter().filter(|entry| !map.is_duplicated(&entry.key)).cloned().collect::<Vec<_>>() {
                let old = entry.key.clone();
                entry.key = rename(&old).into();
                rename_keys(&mut entry.value, rename);
                map.replace(&old, entry);
            }
        }
        _ => {}
    }
}

fn change_roots(syntax: &Syntax, text: &str, change: impl Fn(&mut Value)) -> Result<String, Error> {
    change_file(syntax, text, |document| {
        let mut root = document.root().clone();
        change(&mut root);
        write(document, &root)
    })
}

/// What goes wrong with a valid file when a key is added and removed, when its keys are renamed, or in conversion.
fn editing_faults(path: &Path) -> Vec<String> {
    let (text, syntax, mut faults) = (fs::read_to_string(path).unwrap(), syntax_of(path), Vec::new());
    let documents = records(path).unwrap();
    if documents
        .iter()
        .all(|document| document.root().as_map().is_some_and(|map| !map.is_empty() || syntax.format != Format::Yaml))
    {
        let restored = edit(&syntax, &text, "set zz 1").and_then(|added| edit(&syntax, &added, "remove zz"));
        if restored.as_ref() != Ok(&text) {
            faults.push(format!("{path:?}: add and remove: {restored:?}"));
        }
    }
    if let Err(error) = change_roots(&syntax, &text, |root| rename_keys(root, &|key| format!("{key}_zz")))
        && !error.code().ends_with("-alias")
    {
        faults.push(format!("{path:?}: rename: {error}"));
    }
    for target in [Format::Yaml, Format::Jsonc, Format::Toml] {
        let errors = documents.iter().filter_map(|document| run(document, "", &Syntax::new(target)).err());
        faults.extend(
            errors
                .filter(|error| !["cannot-hold", "duplicate-key"].contains(&error.code()))
                .map(|error| format!("{path:?}: to {target:?}: {error}")),
        );
    }
    faults
}

fn is_json(value: &Value, json: &Json) -> bool {
    match (&value.data, json) {
        (Data::Number(ours), Json::Number(theirs)) => Some(ours.as_f64()) == theirs.to_string().parse().ok(),
        (Data::List(ours), Json::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_json(ours, theirs))
        }
        (Data::Map(ours), Json::Object(theirs)) => {
            ours.len() == theirs.len()
                && theirs.iter().all(|(key, theirs)| ours.get(key).is_some_and(|ours| is_json(ours, theirs)))
        }
        _ => serde_json::to_value(value).unwrap() == *json,
    }
}

#[test]
fn yaml_suite() {
    /// Invalid only because a continuation line is not indented, as in real files.
    const TOLERATED: [&str; 3] = ["9C9N", "DK95/01", "QB6E"];
    let Some(suite) = folder("conformance/yaml") else { return };
    let cases: Vec<_> = files(&suite).into_iter().filter(|path| path.ends_with("in.yaml")).collect();
    let mut faults = Vec::new();
    for path in &cases {
        let is_tolerated = TOLERATED.iter().any(|name| path.parent().unwrap().ends_with(name));
        match (records(path), path.with_file_name("error").exists() && !is_tolerated) {
            (Err(_), true) => {}
            (Ok(_), true) => faults.push(format!("{path:?} is accepted")),
            (Err(error), false) => faults.push(format!("{path:?}: {error}")),
            (Ok(documents), false) => {
                faults.extend(editing_faults(path));
                let Ok(json) = fs::read_to_string(path.with_extension("json")) else { continue };
                // A document with nothing in it is null to the suite, and no record or an empty one here.
                let wanted = serde_json::Deserializer::from_str(&json).into_iter::<Json>().map(Result::unwrap);
                let wanted: Vec<_> = wanted.filter(|json| !json.is_null()).collect();
                let has_text =
                    |document: &&Document| !document.span(document.root().origin().unwrap()).unwrap().is_empty();
                let read: Vec<_> = documents
                    .iter()
                    .filter(has_text)
                    .map(Document::root)
                    .filter(|root| root.data != Data::Null)
                    .collect();
                if !is_tolerated && !is_json(&read.into_iter().cloned().collect::<Vec<_>>().into(), &wanted.into()) {
                    faults.push(format!("{path:?} is misread"));
                }
            }
        }
    }
    assert_eq!((cases.len(), faults.join("\n")), (402, String::new()));
}

/// Compares with the TOML suite's JSON, in which a scalar is its type and its text.
fn is_tagged_json(value: &Value, json: &Json) -> bool {
    let (kind, text) = (json["type"].as_str().unwrap_or_default(), json["value"].as_str().unwrap_or_default());
    let instant = |text: &str| {
        let mut instant: toml_datetime::Datetime = text.parse().unwrap();
        instant.time.iter_mut().for_each(|time| _ = (time.second.get_or_insert(0), time.nanosecond.get_or_insert(0)));
        instant
    };
    match &value.data {
        Data::Null => false,
        Data::Bool(flag) => kind == "bool" && text == flag.to_string(),
        Data::Number(number) if number.is_integer() => kind == "integer" && number.as_i64() == text.parse().ok(),
        Data::Number(number) => {
            kind == "float" && number.as_f64().to_string() == text.parse::<f64>().unwrap().to_string()
        }
        Data::String(string) => kind == "string" && string == text,
        Data::Date(date) => (kind.contains("date") || kind.contains("time")) && instant(date) == instant(text),
        Data::List(items) => {
            json.as_array().map(Vec::len) == Some(items.len())
                && items.iter().enumerate().all(|(at, item)| is_tagged_json(item, &json[at]))
        }
        Data::Map(map) => {
            json.as_object().map(|object| object.len()) == Some(map.len())
                && map.iter().all(|entry| is_tagged_json(&entry.value, &json[entry.key.as_str()]))
        }
    }
}

#[test]
fn toml_suite() {
    let Some(suite) = folder("conformance/toml") else { return };
    let listed = fs::read_to_string(suite.join("files-toml-1.1.0")).unwrap();
    let (mut faults, mut counts) = (Vec::new(), [0, 0]);
    for name in listed.lines().filter(|name| name.ends_with(".toml")) {
        let (path, is_valid) = (suite.join(name), name.starts_with("valid"));
        counts[usize::from(is_valid)] += 1;
        match (records(&path), is_valid) {
            (Err(_), false) => {}
            (Ok(_), false) => faults.push(format!("{name} is accepted")),
            (Err(error), true) => faults.push(format!("{name}: {error}")),
            (Ok(documents), true) => {
                let json = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
                faults.extend((!is_tagged_json(documents[0].root(), &json)).then(|| format!("{name} is misread")));
                faults.extend(editing_faults(&path));
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 200) && faults.is_empty(), "{counts:?}\n{}", faults.join("\n"));
}

#[test]
fn json_suite() {
    let Some(suite) = folder("conformance/json") else { return };
    let cases: Vec<_> = files(&suite).into_iter().filter(|path| !path.ends_with("LICENSE")).collect();
    for path in &cases {
        let json = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        assert!(is_json(records(path).unwrap()[0].root(), &json), "{path:?}");
        assert_eq!(editing_faults(path), [""; 0]);
    }
    assert_eq!(cases.len(), 95);
}

/// Gives each file of a commit, before and after, to `check`.
fn commit(name: &str, count: usize, check: impl Fn(&Path, &str, &str)) {
    let Some(commit) = folder(&format!("upstream/{name}")) else { return };
    let paths = files(&commit.join("before"));
    for path in &paths {
        let after = commit.join("after").join(path.strip_prefix(commit.join("before")).unwrap());
        check(path, &fs::read_to_string(path).unwrap(), &fs::read_to_string(after).unwrap());
    }
    assert_eq!(paths.len(), count);
}

fn replay(name: &str, count: usize, change: impl Fn(&Path, &mut Value)) {
    commit(name, count, |path, before, after| {
        assert_eq!(change_roots(&syntax_of(path), before, |root| change(path, root)).unwrap(), after, "{path:?}");
    });
}

fn replay_script(name: &str, count: usize, script: &str) {
    commit(name, count, |path, before, after| {
        assert_eq!(edit(&syntax_of(path), before, script).unwrap(), after, "{path:?}")
    });
}

#[test]
fn a_commit_that_changed_values() {
    replay("pypa-purl", 1893, |_, root| {
        each(root, &["affected", "*", "package", "purl"], &mut |purl| {
            purl.assign(purl.as_str().unwrap().replacen("pkg:pypi:", "pkg:pypi/", 1).into());
        });
    });
}

#[test]
fn a_commit_that_removed_a_key() {
    replay_script("hugo-related", 388, "remove params/functions_and_methods/related");
}

#[test]
fn a_commit_that_renamed_a_key() {
    replay_script("endoflife-link", 94, "rename link releasePolicyLink");
}

#[test]
fn a_commit_that_added_dates() {
    replay("blog-date", 584, |path, root| {
        let date = Value::date(&path.file_name().unwrap().to_str().unwrap()[..10]).unwrap();
        let Data::Map(map) = &mut root.data else { panic!("{path:?}") };
        map.place(Entry::new("date", date), Place::After("layout"));
    });
}

#[test]
fn a_commit_that_converted_front_matter() {
    let syntax = Syntax { front_matter: Some(FrontMatter::Toml), ..Syntax::new(Format::Markdown) };
    commit("blog-toml", 584, |path, before, after| {
        let (before, after) = (parse(Format::Markdown, before), parse(Format::Markdown, after));
        let converted = run(&before, "", &syntax).unwrap().unwrap().document;
        let entries = |map: &Map| map.iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect::<Vec<_>>();
        assert_eq!(converted.root().as_map().map(entries), after.root().as_map().map(entries), "{path:?}");
        assert_eq!((converted.front_matter(), converted.body()), (Some(FrontMatter::Toml), before.body()));
    });
}

#[test]
fn real_files_survive_renaming_every_key_and_back() {
    let Some(upstream) = folder("upstream") else { return };
    let is_record =
        |path: &PathBuf| path.components().any(|part| matches!(part.as_os_str().to_str(), Some("before" | "after")));
    let paths: Vec<_> = files(&upstream).into_iter().filter(is_record).collect();
    for path in &paths {
        let (text, syntax) = (fs::read_to_string(path).unwrap(), syntax_of(path));
        let renamed = change_roots(&syntax, &text, |root| rename_keys(root, &|key| format!("{key}_zz"))).unwrap();
        let restored = change_roots(&syntax, &renamed, |root| rename_keys(root, &|key| key[..key.len() - 3].into()));
        assert_ne!(renamed, text, "{path:?}");
        assert_eq!(restored.unwrap(), text, "{path:?}");
    }
    assert_eq!(paths.len(), 7086);
}

/// The command line of each case as a script, where that is more than a change of spelling.
fn script_of(name: &str, arguments: &[Json]) -> String {
    match name {
        "norwegian.yaml" => "set lang 'no'".into(),
        "swedish.yaml" => "set lang sv".into(),
        "heron.md" => "set tags/1 birds".into(),
        "Field Guide.md" => "set tags/0 birds".into(),
        "fleet.yaml" => "set copies 4".into(),
        _ => of_arguments(&arguments.iter().filter_map(Json::as_str).collect::<Vec<_>>()),
    }
}

#[test]
fn edits_that_other_tools_get_wrong() {
    let Some(path) = folder("edit-cases.json") else { return };
    let cases: Vec<Json> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    for case in cases.iter().filter(|case| case["args"][0] == "edit") {
        let edited = case["before"].as_object().unwrap().iter().map(|(name, text)| {
            let (syntax, script) =
                (syntax_of(Path::new(name)), script_of(name, &case["args"].as_array().unwrap()[2..]));
            let is_selected =
                |document: &Document| document.root().get("role").is_none_or(|role| role.as_str() == Some("worker"));
            let change = |document: &Document| run(document, if is_selected(document) { &script } else { "" }, &syntax);
            Some((name.clone(), change_file(&syntax, text.as_str().unwrap(), change).ok()?.into()))
        });
        assert_eq!(edited.collect::<Option<_>>().map_or(Json::Null, Json::Object), case["after"], "{}", case["name"]);
    }
}

//! A comment that goes from one file to another is kept or counted, whatever the formats.

use restow::{Counts, Migrator};

use crate::folder::{Folder, set};

/// Each `@` becomes a comment's own text. All are in or above the entries of `nodes`.
const SOURCES: [(&str, &str); 3] = [
    (
        "yaml",
        "nodes:\n  # @\n  a: # @\n    # @\n    x: &x 1 # @\n    l: # @\n      # @\n      - p # @\n      - q: 1 # @\n        # @\n\
         \x20     # @\n    f: [ # @\n      1, # @\n      # @\n    ] # @\n    t: | # @\n      text\n    # @\n  b:\n    y: *x # @\n    # @\n",
    ),
    (
        "toml",
        "# @\n[nodes.a] # @\n# @\nx = 1 # @\nf = [ # @\n  1, # @\n  # @\n] # @\n# @\n[nodes.a.sub] # @\ny = 1 # @\n\
         # @\n[[nodes.a.l]] # @\nq = 1 # @\n# @\n[nodes.b]\ny.z = 1 # @\n",
    ),
    (
        "jsonc",
        "{\"nodes\": {\n  // @\n  \"a\": { // @\n    \"x\": 1, // @\n    /* @ */ \"l\": [1 /* @ */, 2], // @\n    // @\n  }, // @\n\
         \x20 /* @ */ \"b\" /* @ */ : {\"y\": 2 /* @ */}\n}}\n",
    ),
];

const TARGETS: [(&str, &str); 5] =
    [("yaml", "k: 0\n"), ("toml", "k = 0\n"), ("jsonc", "{\"k\": 0}\n"), ("md", "---\nk: 0\n---\n"), ("json", "{}\n")];

fn migrate(files: &[(&str, &str)], target: &str, operations: &str) -> (String, Counts) {
    let collections = format!("collections: {{ old: {{ files: 'old/*' }}, new: {{ files: 'new/*.{target}' }} }}");
    let migrations = set(&[
        ("restow.yaml", "stores: { main: { assume-version: 1 } }"),
        ("schemas/1.yaml", &collections),
        ("migrations/2.yaml", &format!("{{ from: 1, to: 2, operations: [{operations}] }}")),
    ]);
    let folder = Folder::with(files);
    let counts = Migrator::new(&folder, &migrations).run().unwrap().counts;
    (folder.tree().into_values().collect(), counts)
}

#[test]
fn a_split_or_a_join_keeps_each_comment_once_or_counts_it() {
    const SPLIT: &str = "{ rename: /old/*/nodes/*, to: /new/* }, { remove: /old/* }";
    const JOIN: &str = "{ rename: /old/*, to: /new/all/* }";
    for ((source, template), newline) in SOURCES.into_iter().flat_map(|source| [(source, "\n"), (source, "\r\n")]) {
        let comments: Vec<_> = (0..template.matches('@').count()).map(|number| format!("note{number:02}")).collect();
        let text = comments.iter().fold(template.replace('\n', newline), |text, own| text.replacen('@', own, 1));
        for (target, host) in TARGETS {
            let (old, new) = (format!("old/a.{source}"), format!("new/all.{target}"));
            let files = [(&*old, &*text), (&*new, host)];
            for (files, operations) in [(&files[..1], SPLIT), (&files[..1], JOIN), (&files[..], JOIN)] {
                let (output, counts) = migrate(files, target, operations);
                let missing: Vec<_> = comments.iter().filter(|own| !output.contains(*own)).collect();
                let case = format!("{source} to {target}, {operations}: {missing:?}\n{output}");
                assert_eq!(output.matches("note").count(), comments.len() - missing.len(), "{case}");
                assert_eq!(counts.comments_lost, missing.len(), "{case}");
                assert!(missing.is_empty() || target == "json", "{case}");
            }
        }
    }
}

#[test]
fn what_a_value_leaves_behind_is_counted() {
    let files = [("old/a.yaml", "t: !Tag [x] # one\ntext: | # two\n  Body\n"), ("new/a.md", "+++\nk = 0\n+++\n")];
    let (_, counts) =
        migrate(&files, "md", "{ rename: /old/a/t, to: /new/a/t }, { rename: /old/a/text, to: /new/a/$body }");
    assert_eq!((counts.comments_lost, counts.tags_lost), (1, 1));
}

//! One run through a chain of migrations gives what a run for each gives.

use restow_engine::definition::Definition;
use restow_engine::expr::Functions;
use restow_engine::run::{KeptIds, Run, StoreState, Task, Texts, in_memory};
use restow_engine::signing::Keyring;
use restow_engine::{Chain, Checked};

use crate::support::{Inline, Random, seeds};

const RECORDS: [(&str, &str); 7] = [
    ("plain.md", "---\na: 1\nb: 'x'  # note\nm:\n  a: one\n  c: [p, \"q\"]\nd: 2020-01-02\n---\nBody\n"),
    ("loose.md", "---\n# about a\na: 0x1\n\n# about b\n\"b\": |\n  x\nm: {a: True}\n---\n"),
    ("bare.md", "Body\n"),
    ("crlf.yaml", "a: x\r\nm:\r\n    b: 1\r\nc: \"x\"\r\n---\r\nb: 1.0"),
    ("pretty.json", "{\n  \"a\": 1,\n  \"m\": {\"b\": \"\\u00e9\"},\n  \"c\": true\n}\n"),
    ("lines.jsonl", "{\"a\":1,\"b\":\"x\"}\n{\"c\": \"x\", \"m\": {}}\n"),
    ("table.toml", "a = 1_0 # note\nb = 'x'\n\n[m]\na = true\n"),
];

fn operation(random: &mut Random) -> String {
    let [from, to] = [(); 2].map(|()| random.pick(&["a", "b", "c", "d", "e", "m/a", "m/b", "no"]));
    let value = random.pick(&["1", "2", "x", "other", "true", "'1'", "two words", "1.0", "[1]", "2020-01-02"]);
    let if_exists = random.pick(&["keep", "replace"]);
    match random.below(10) {
        0 | 1 => format!("{{ add: /n/*/{from}, value: {value}, if-exists: keep }}"),
        2 | 3 => format!("{{ set: /n/*/{from}, value: {value} }}"),
        4 => format!("{{ remove: /n/*/{from} }}"),
        5 => format!("{{ transform: /n/*/{from}, with: 'tostring | upcase' }}"),
        6 => format!("{{ set: /n/*/{from}, compute: '$old.a // 0', where: .b != null }}"),
        7 if random.below(4) == 0 => format!("{{ add: /n/*/{from}, value: {value} }}"),
        _ => format!("{{ rename: /n/*/{from}, to: /n/*/{to}, if-exists: {if_exists} }}"),
    }
}

/// The files after a run from one position to another, and how often each operation matched.
fn migrate(chain: &Chain, version: usize, target: usize, files: &Texts) -> Checked<(Vec<usize>, Texts)> {
    let stores = [StoreState { name: "main".into(), version, ..StoreState::default() }];
    let (kept_ids, keyring) = (KeptIds::default(), Keyring::default());
    let run = Run::new(chain, &stores, Task::Migrate { target, kept_ids: &kept_ids }, &keyring)?;
    let (outcome, files) = in_memory(&run, files)?;
    Ok((outcome.operations.iter().map(|operation| operation.matches).collect(), files))
}

#[test]
fn one_run_gives_the_bytes_counts_and_errors_of_several() {
    const STEPS: usize = 8;
    let mut compared = 0;
    for seed in seeds(80) {
        let mut random = Random(seed);
        let stamp = random.pick(&["", "", ", stamp: /version"]);
        // With a reference, a run indexes all records first. The second one is a field that operations change.
        let references = random.pick(&["", "", "{ at: /see, to: n }", "{ at: /e, to: n, dangling: keep }"]);
        let text = format!("collections: {{ n: {{ files: '*', references: [{references}]{stamp} }} }}");
        let schema = Definition::parse("1.yaml", &text).unwrap();
        let texts: Vec<_> = (1..=STEPS)
            .map(|from| format!("from: {from}\nto: {}\noperations: [{}]", from + 1, operation(&mut random)))
            .collect();
        let plans: Vec<_> = texts.iter().map(|text| Definition::parse("plan.yaml", text).unwrap()).collect();
        let first = restow_engine::plan::Plan::versions(&plans[0]).unwrap().0;
        // Only a plan may be at fault below.
        crate::support::schema(&text).unwrap();
        let Ok(chain) = Chain::compile(&[(first, schema)], &plans, &Functions::default(), &Inline) else { continue };
        for (name, text) in RECORDS {
            let files = Texts::from([((0, name.to_owned()), text.to_owned())]);
            let several = (0..STEPS).try_fold((Vec::new(), files.clone()), |(earlier, files), version| {
                migrate(&chain, version, version + 1, &files).map(|(later, files)| ([earlier, later].concat(), files))
            });
            match (migrate(&chain, 0, STEPS, &files), several) {
                (Ok(one), Ok(several)) => {
                    assert_eq!(one, several, "seed {seed}: {texts:#?}");
                    compared += 1;
                }
                // Of a file's records, one may fail at a later step than another.
                (Err(one), Err(several)) => {
                    let is_found = one.iter().any(|problem| problem.message == several[0].message);
                    assert!(is_found, "seed {seed}: {one:?} {several:?}");
                }
                (one, several) => panic!("seed {seed}: {one:?} {several:?} {texts:#?}"),
            }
        }
    }
    assert!(compared > 200, "only {compared} chains ran to their end");
}

//! Seeded random plans, judged by a model or by another way to run them.

use std::collections::BTreeMap;

use restow_document::{Document, Format, Syntax, Value};
use restow_engine::Checked;
use restow_engine::run::Texts;

use crate::support::{Random, migrate, seeds};

fn run(schema: &str, suffix: &str, operations: &[String], files: &Texts) -> Checked<Texts> {
    let plan = format!("from{suffix}: 1\nto{suffix}: 2\noperations: [\n  {}\n  ]\n", operations.join(",\n  "));
    migrate(&[schema], &plan, files).map(|(_, files)| files)
}

const NOTES: &str = r#"collections:
  n:
    files: "**/*.md"
    references: [{ at: /see, to: n }, { at: /by/*, by: key, to: n }, { at: /uri, to: n, template: "n:{}" }]
"#;

/// Notes that each have four edges, written out under the keys that they have now.
fn notes(keys: &[&str], edges: &[[usize; 4]]) -> Texts {
    let notes = keys.iter().zip(edges).enumerate().map(|(number, (key, edges))| {
        let [see, by, uri, link] = edges.map(|target| keys[target]);
        let (folder, target_folder) =
            (key.rfind('/').map_or("", |at| &key[..=at]), link.rfind('/').map_or("", |at| &link[..=at]));
        let link = match folder == target_folder {
            true => link[folder.len()..].to_owned(),
            false => format!("{}{link}", "../".repeat(folder.matches('/').count())),
        };
        let text = format!(
            "---\nis: {number}\nsee: [{see}]\nby:\n  {by}: 1  # note\nuri: n:{uri}\n---\n[link]({link}.md#top)\n"
        );
        ((0, format!("{key}.md")), text)
    });
    notes.collect()
}

#[test]
fn edges_after_any_moves_are_the_edges_before_mapped() {
    const KEYS: [&str; 9] = ["a", "b", "c", "x/a", "x/b", "x/d", "z/a", "z/e", "f"];
    for seed in seeds(80) {
        let mut random = Random(seed);
        let mut keys = KEYS[..6].to_vec();
        let edges: Vec<[usize; 4]> = keys.iter().map(|_| [(); 4].map(|()| random.below(6))).collect();
        let before = notes(&keys, &edges);
        let mut operations = Vec::new();
        for _ in 0..=random.below(10) {
            let (note, new) = (random.below(6), random.pick(&KEYS));
            let (old, path) = (keys[note], |key: &str| format!("/n/{}", key.replace('/', "~1")));
            operations.push(match keys.iter().position(|key| *key == new) {
                Some(other) if other == note => continue,
                Some(other) => {
                    keys[other] = old;
                    format!("{{ transform: /n/*/$file, map: {{ {old}.md: {new}.md, {new}.md: {old}.md }} }}")
                }
                None if random.below(3) == 0 => format!("{{ set: {}/$file, value: {new}.md }}", path(old)),
                None => format!("{{ rename: {}, to: {} }}", path(old), path(new)),
            });
            keys[note] = new;
        }
        assert_eq!(run(NOTES, "", &operations, &before), Ok(notes(&keys, &edges)), "seed {seed}: {operations:#?}");
    }
}

/// Its references may dangle, so that a plan can also be run one operation at a time.
const MACHINES: &str = r#"collections:
  p:
    files: "*.yaml"
    references:
      - { at: /start, to: ./states, dangling: keep }
      - { at: /states/*/on/*/to, to: ./states, dangling: keep }
      - { at: /states/*/on/*, by: key, to: ./events, dangling: keep }
      - { at: /see, to: p, dangling: keep }
"#;

fn machines() -> Texts {
    let machine = "start: s\nsee: [a, b]\nevents: {E: 1, F: 2}\nstates:\n  s: {label: x, on: {E: {to: t}}}\n  t: {label: z, on: {E: {to: s}, F: {to: t}}}\n";
    ["a", "b"].map(|key| ((0, format!("{key}.yaml")), format!("is: {key}\n{machine}"))).into()
}

/// An operation that is often possible on those machines, with its phase.
fn operation(random: &mut Random) -> (u8, String) {
    let [record, other] = [(); 2].map(|()| random.pick(&["a", "a", "a", "b", "c"]));
    let [state, target] = [(); 2].map(|()| random.pick(&["s", "t", "u"]));
    let [event, new_event] = [(); 2].map(|()| random.pick(&["E", "F", "G"]));
    let node = format!("/states/{}", random.pick(&[state, state, state, "*"]));
    let (edge, new_state) = (
        format!("attribute: to, to: /p/{record}/states/{target}"),
        format!("value: {{ on: {{ {event}: {{ to: {target} }} }} }}"),
    );
    let (phase, kind, path, parameters) = match random.below(19) {
        0 => (1, "REMOVE_NODE", format!("/states/{state}"), String::new()),
        1 => (1, "REMOVE_NODE", format!("{node}/on/{event}"), String::new()),
        2 => (1, "REMOVE_NODE", "/states/*/on/*".into(), format!("where: '.to == \"{target}\"'")),
        3 => (1, "REMOVE_NODE", String::new(), String::new()),
        4 => (2, "ADD_NODE", format!("/states/{state}"), new_state),
        5 => (2, "ADD_NODE", format!("{node}/on/{event}"), format!("value: {{ to: {target} }}")),
        6 | 7 => (2, "RENAME_NODE", format!("/states/{state}"), format!("newName: {target}")),
        8 => (2, "RENAME_NODE", format!("/events/{event}"), format!("newName: {new_event}")),
        9 => (2, "RENAME_NODE", String::new(), format!("newName: {other}")),
        10 => (
            2,
            "RENAME_NODE",
            format!("/states/{state}"),
            format!("newName: {target}, ifExists: {}", random.pick(&["keep", "replace"])),
        ),
        11 => (2, "ADD_NODE", "/see/-".into(), format!("value: {other}")),
        12 => (3, "MODIFY_ATTRIBUTE", node, format!("attribute: label, newValue: {target}")),
        13 => (3, "MODIFY_ATTRIBUTE", String::new(), format!("attribute: start, newValue: {target}")),
        14 => (3, "MODIFY_ATTRIBUTE", String::new(), "attribute: copy, compute: '[.start, .see]'".into()),
        15 => (4, "TRANSFORM_VALUE", format!("{node}/label"), "expression: '. + \"!\"'".into()),
        16 => (4, "TRANSFORM_VALUE", "/start".into(), format!("map: {{ {state}: {target} }}")),
        17 => (5, "REMOVE_EDGE", format!("/states/{state}/on/{event}"), edge),
        _ => (5, "ADD_EDGE", String::new(), format!("attribute: see, to: /p/{other}")),
    };
    (phase, format!("{{ type: {kind}, targetPath: /p/{record}{path}, parameters: {{ {parameters} }} }}"))
}

fn data(files: &Texts) -> BTreeMap<&str, Value> {
    let parse = |text: &String| Document::parse(text.clone(), &Syntax::new(Format::Yaml)).unwrap().root().clone();
    files.iter().map(|((_, file), text)| (file.as_str(), parse(text))).collect()
}

/// Operations that succeed as migrations of their own, one after the other, and what those leave.
fn possible_operations(random: &mut Random, count: usize) -> (Vec<(u8, String)>, Texts) {
    let (mut operations, mut files) = (Vec::new(), machines());
    for (phase, operation) in (0..count).map(|_| operation(random)) {
        if let Ok(next) = run(MACHINES, "", std::slice::from_ref(&operation), &files) {
            operations.push((phase, operation));
            files = next;
        }
    }
    (operations, files)
}

fn texts(operations: &[(u8, String)]) -> Vec<String> {
    operations.iter().map(|(_, text)| text.clone()).collect()
}

#[test]
fn short_form_gives_what_its_operations_give_one_at_a_time() {
    let mut compared = 0;
    for seed in seeds(50) {
        let (operations, stepwise) = possible_operations(&mut Random(seed), 14);
        match run(MACHINES, "", &texts(&operations), &machines()) {
            Ok(files) => assert_eq!(data(&files), data(&stepwise), "seed {seed}: {:#?}", texts(&operations)),
            // Alone, an operation that matches nothing is a warning, and an edge outlives no later removal.
            Err(errors) if ["removed-then-modified", "edge-to-nothing"].contains(&errors[0].code) => continue,
            Err(errors) => panic!("seed {seed}: {errors:#?} {:#?}", texts(&operations)),
        }
        compared += 1;
    }
    assert!(compared > 40, "only {compared} plans ran");
}

#[test]
fn accepted_plan_gives_one_result_in_declared_order_and_in_phase_order() {
    let mut reordered = 0;
    for seed in seeds(200) {
        let (mut operations, declared) = possible_operations(&mut Random(seed), 5);
        let Ok(files) = run(MACHINES, "Version", &texts(&operations), &machines()) else { continue };
        assert_eq!(data(&files), data(&declared), "seed {seed}: {:#?}", texts(&operations));
        reordered += usize::from(!operations.is_sorted_by_key(|(phase, _)| *phase));
        operations.sort_by_key(|(phase, _)| *phase);
        assert_eq!(run(MACHINES, "Version", &texts(&operations), &machines()), Ok(files), "seed {seed}");
    }
    assert!(reordered > 10, "only {reordered} plans were out of phase order");
}

#[test]
fn results_and_errors_are_the_same_with_any_number_of_threads() {
    let pools = [1, 2, 7].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let mut files = machines();
    let copy = files.values().next().unwrap().clone();
    files.extend((0..20).map(|number| ((0, format!("m{number}.yaml")), copy.clone())));
    let mut refused = 0;
    for seed in seeds(30) {
        let mut random = Random(seed);
        let operations: Vec<_> =
            (0..3).map(|_| operation(&mut random).1.replace("targetPath: /p/a/", "targetPath: /p/*/")).collect();
        let [one, two, many] = pools.each_ref().map(|pool| pool.install(|| run(MACHINES, "", &operations, &files)));
        assert!(one == two && one == many, "seed {seed}: {operations:#?}");
        refused += u64::from(one.is_err());
    }
    assert!(refused > 0 && refused < seeds(30).end);
}

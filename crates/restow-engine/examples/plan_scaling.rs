//! Measures how the cost of a plan grows: 10,000 operations on 100,000 nodes, then ten times as many of both.
//!
//! `cargo run --release -p restow-engine --example plan_scaling [NAME [STATES]]`
//!
//! Each time runs from the texts of the plan and the graph to the text of the result. It includes conflict detection,
//! the rewriting of references and validation, and for one document the ChangeSet too.

#![allow(clippy::print_stdout, reason = "it reports to whoever runs it")]

use std::fmt::Write;
use std::time::{Duration, Instant};

use restow_engine::definition::{Definition, Includes};
use restow_engine::expr::Functions;
use restow_engine::run::{KeptIds, Run, StoreState, Task, Texts, in_memory};
use restow_engine::schema::Schema;
use restow_engine::signing::Keyring;
use restow_engine::{Chain, Checked, Diagnostic, Standalone};

const ROUNDS: usize = 3;

const ONE_DOCUMENT: &str = r#"
collections:
  machines:
    files: "*.yaml"
    stamp: /version
    references: [{ at: /states/*/on/*/to, to: ./states }, { at: /states/*/on/*, by: key, to: ./events }]
"#;

const MANY_RECORDS: &str = r#"
collections:
  states:
    files: "*.yaml"
    references: [{ at: /on/*/to, to: states }]
"#;

struct NoFiles;

impl Includes for NoFiles {
    fn read(&self, _: &str, path: &str) -> Result<(String, String), Diagnostic> {
        Err(Diagnostic::new("io", format!("there is no {path}")))
    }
}

/// Ten nodes, two of them references to other states.
fn state(number: usize, count: usize, indent: &str) -> String {
    let (next, far) = ((number + 1) % count, number * 7919 % count);
    let transitions = format!("on: {{ Next: {{ to: s{next} }}, Jump: {{ to: s{far} }} }}");
    ["label: state", "old: 1", "rank: 0", "note: text", &transitions].map(|line| format!("{indent}{line}\n")).concat()
}

/// As many operations as states, of all seven types. Each ten of them come together, against the order of the phases.
fn plan(states: &str, count: usize, is_long: bool) -> String {
    let mut operations = Vec::new();
    for first in (0..count).step_by(10) {
        let [a, b, c, d, e, f, g] = [0, 1, 2, 3, 4, 5, 6].map(|offset| format!("{states}/s{}", first + offset));
        let transform = if is_long { r#""map": {"state": "STATE"}"# } else { r#""expression": "ascii_upcase""# };
        let own = [
            ("REMOVE_EDGE", format!("{e}/on/Next"), format!(r#""attribute": "to", "to": "{f}""#)),
            ("ADD_EDGE", format!("{e}/on/Next"), format!(r#""attribute": "to", "to": "{g}""#)),
            ("TRANSFORM_VALUE", format!("{d}/label"), transform.to_owned()),
            ("MODIFY_ATTRIBUTE", d.clone(), r#""attribute": "rank", "newValue": 5"#.to_owned()),
            ("RENAME_NODE", a, format!(r#""newName": "t{first}""#)),
            ("RENAME_NODE", b, format!(r#""newName": "s{first}""#)),
            ("RENAME_NODE", c, format!(r#""newName": "u{first}""#)),
            (
                "ADD_NODE",
                format!("{states}/n{first}"),
                format!(r#""value": {{"on": {{"Next": {{"to": "u{first}"}}}}}}"#),
            ),
            ("ADD_NODE", format!("{f}/extra"), r#""value": [1, 2]"#.to_owned()),
            ("REMOVE_NODE", format!("{g}/old"), String::new()),
        ];
        let spell =
            |(kind, path, given)| format!(r#"{{"type": "{kind}", "targetPath": "{path}", "parameters": {{{given}}}}}"#);
        operations.extend(own.map(spell));
    }
    let suffix = if is_long { "Version" } else { "" };
    format!("{{\"from{suffix}\": 1, \"to{suffix}\": 2, \"operations\": [\n{}]}}", operations.join(",\n"))
}

fn one_document(count: usize, is_long: bool) -> Checked<Duration> {
    let mut text = "version: 1\nevents: { Next: {}, Jump: {} }\nstates:\n".to_owned();
    for number in 0..count {
        let _ = write!(text, "  s{number}:\n{}", state(number, count, "    "));
    }
    let (plan, start) = (plan("/machines/m/states", count, is_long), Instant::now());
    let schema = Schema::compile(&Definition::parse("1.yaml", ONE_DOCUMENT)?, &Functions::default(), &NoFiles)?;
    let document = Standalone::new("m.yaml", &text, Some(&schema))?;
    let applied = document.apply(&Definition::parse("plan.json", &plan)?, &NoFiles, None, &Keyring::default())?;
    let elapsed = start.elapsed();
    assert!(applied.text.contains("  t0:\n") && applied.text.contains("Next: { to: u0 }"));
    Ok(elapsed)
}

fn many_records(count: usize, is_long: bool) -> Checked<Duration> {
    let files: Texts = (0..count).map(|number| ((0, format!("s{number}.yaml")), state(number, count, ""))).collect();
    let (plan, start) = (plan("/states", count, is_long), Instant::now());
    let schemas = [(1.into(), Definition::parse("1.yaml", MANY_RECORDS)?)];
    let chain = Chain::compile(&schemas, &[Definition::parse("plan.json", &plan)?], &Functions::default(), &NoFiles)?;
    let (stores, kept_ids, keyring) = ([StoreState::default()], KeptIds::default(), Keyring::default());
    let (_, result) =
        in_memory(&Run::new(&chain, &stores, Task::Migrate { target: 1, kept_ids: &kept_ids }, &keyring)?, &files)?;
    let elapsed = start.elapsed();
    assert!(result[&(0, "s0.yaml".to_owned())].contains("Next: { to: u0 }"));
    Ok(elapsed)
}

fn main() -> Checked<()> {
    let mut arguments = std::env::args().skip(1);
    let wanted = arguments.next().unwrap_or_default();
    let small = arguments.next().and_then(|count| count.parse().ok()).unwrap_or(10_000);
    for (graph, measure) in [("document", one_document as fn(_, _) -> _), ("records", many_records)] {
        for (form, is_long) in [("long", true), ("short", false)] {
            let name = format!("{graph}-{form}");
            if !name.contains(&wanted) {
                continue;
            }
            let mut best = [f64::MAX; 2];
            for _ in 0..ROUNDS {
                for (best, count) in best.iter_mut().zip([small, 10 * small]) {
                    *best = best.min(measure(count, is_long)?.as_secs_f64());
                }
            }
            println!("{name:16} {:7.3} s {:7.3} s   ratio {:.1}", best[0], best[1], best[1] / best[0]);
        }
    }
    Ok(())
}

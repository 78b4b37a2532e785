//! The `rigor` preset.

use crate::sandbox::Sandbox;

const ORDER: &str = r#"rigor_spec_version: "0.1"
spec_version: "1.0.0"
process: order
context:
  total: integer
  tags: array<string>
  shipped_at: datetime?
events:
  Ship: { payload: { carrier: string, extra: integer } }
  Wait: {}
initial_state: open
states:
  open:
    label: Open
    emit_command: Pack
    on:
      Ship:
        to: shipped
        update_context: { shipped_at: now, total: context.total + event.payload.extra }
  shipped: { terminal: true }
"#;

const APPLY: [&str; 5] = ["--preset", "rigor", "apply", "plan.yaml", "order.yaml"];

fn with_plan(process: &str, operations: &str) -> Sandbox {
    Sandbox::new([
        ("order.yaml", process),
        ("plan.yaml", &format!("from: 1.0.0\nto: 2.0.0\noperations: [{operations}]\n")),
    ])
}

fn changed(old: &str, new: &str) -> String {
    assert!(ORDER.contains(old), "{old}");
    ORDER.replacen(old, new, 1)
}

#[test]
fn renames_reach_every_edge() {
    let renames =
        [("context/total", "sum"), ("events/Ship", "Send"), ("states/open", "new"), ("states/shipped", "sent")];
    let operations = renames.map(|(path, name)| format!("{{ rename: /processes/order/{path}, to: {name} }}"));
    let replacements = [
        ("total", "sum"),
        ("Ship", "Send"),
        ("open", "new"),
        ("shipped\n", "sent\n"),
        ("shipped:", "sent:"),
        ("1.0.0", "2.0.0"),
    ];
    let wanted = replacements.iter().fold(ORDER.to_owned(), |text, (old, new)| text.replace(old, new));
    assert_eq!(with_plan(ORDER, &operations.join(", ")).ok(&APPLY)["text"], wanted);
}

#[test]
fn invalid_process_is_refused() {
    let trap = "      Wait: { to: trap }\n  trap: { on: { Wait: { to: trap } } }\n  shipped:";
    for (old, new, part) in [
        ("\"0.1\"", "\"1.0\"", "version 0"),
        ("initial_state: open\n", "", "initial_state"),
        ("process: order\n", "process: order\nowner: me\n", "owner"),
        ("array<string>", "array<text>", "`tags` must be"),
        ("initial_state: open", "initial_state: none", "`none`"),
        ("to: shipped", "to: lost", "`lost`"),
        ("      Ship:", "      Sail:", "`Sail`"),
        ("shipped_at: now", "sailed_at: now", "`sailed_at`"),
        ("{ terminal: true }", "{ terminal: true, on: { Wait: { to: open } } }", "has transitions"),
        ("{ terminal: true }", "{ terminal: true, invoke: x }", "more than one"),
        ("{ terminal: true }", "{}", "no state is terminal"),
        ("shipped_at: now", "tags: now", "`tags` on `Ship`"),
        ("shipped_at: now", "shipped_at: increment", "does not fit"),
        ("shipped_at: now", "shipped_at: event.payload.carrier", "does not fit"),
        ("shipped_at: now", "tags: [1]", "does not fit"),
        ("event.payload.extra", "event.payload.carrier", "does not fit"),
        ("  shipped:", "  island: { terminal: true }\n  shipped:", "`island` cannot be reached"),
        ("  shipped:", trap, "reached from `trap`"),
    ] {
        let errors = with_plan(&changed(old, new), "").refused(&APPLY);
        assert!(errors.iter().any(|error| error["message"].as_str().unwrap().contains(part)), "{new}: {errors:#?}");
    }
}

#[test]
fn updates_that_fit_are_accepted() {
    for update in ["total: increment", "total: 5", "total: event.payload.extra", "total: context.total", "tags: [a]"] {
        with_plan(&changed("total: context.total + event.payload.extra", update), "").ok(&APPLY);
    }
}

#[test]
fn each_change_needs_the_bump_that_the_language_gives_it() {
    for (old, new, bump) in [
        ("  shipped: { terminal: true }\n", "", "major"),
        ("  Wait: {}\n", "", "major"),
        ("  total: integer\n", "", "major"),
        ("carrier: string, ", "", "major"),
        ("total: integer", "total: string", "major"),
        ("datetime?", "datetime", "major"),
        ("  total: integer\n", "  total: integer\n  note: string\n", "major"),
        ("Wait: {}", "Wait: { payload: { why: string } }", "major"),
        ("to: shipped", "to: open", "major"),
        ("shipped_at: now, ", "", "major"),
        ("        to: shipped\n", "        to: shipped\n        guard: paid\n", "major"),
        ("initial_state: open", "initial_state: shipped", "major"),
        ("  shipped:", "  lost: { terminal: true }\n  shipped:", "minor"),
        ("  Wait: {}\n", "  Wait: {}\n  Lose: {}\n", "minor"),
        ("  shipped:", "      Wait: { to: open }\n  shipped:", "minor"),
        ("{ terminal: true }", "{ on: { Wait: { to: open } } }", "minor"),
        ("  total: integer\n", "  total: integer\n  note: string?\n", "minor"),
        ("Wait: {}", "Wait: { payload: { why: 'string?' } }", "minor"),
        ("label: Open", "label: New", "patch"),
        ("    label: Open\n", "", "patch"),
        ("{ terminal: true }", "{ terminal: true, label: Done }", "patch"),
        ("  shipped_at: datetime?\n", "", "patch"),
        ("total: integer", "total: integer?", "patch"),
    ] {
        let sandbox = Sandbox::new([("a.yaml", ORDER), ("b.yaml", &changed(old, new))]);
        assert_eq!(sandbox.ok(&["--preset", "rigor", "diff", "a.yaml", "b.yaml"])["bump"], bump, "{old} -> {new}");
    }
}

#[test]
fn preset_passes_lint() {
    with_plan(ORDER, "").ok(&["--preset", "rigor", "lint"]);
}

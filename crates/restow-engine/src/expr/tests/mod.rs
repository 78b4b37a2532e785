use restow_document::{Document, Format, Syntax, Value};

use super::*;

struct Nothing;

impl Env for Nothing {
    fn variable(&self, which: Variable) -> Value {
        which.name().into()
    }

    fn follow(&self, _: &Value) -> Result<Value, String> {
        Ok(Value::default())
    }
}

fn evaluated(source: &str, input: &Value) -> Result<Value, ExprError> {
    Expr::compile(source, &Functions::default())?.eval(input, &Nothing)
}

#[test]
fn table_of_cases() {
    let cases = include_str!("cases.txt").lines().filter(|line| !line.starts_with('#'));
    let wrong = cases.filter_map(|line| line.rsplit_once(" => ")).filter_map(|(source, expected)| {
        let found =
            evaluated(source, &Value::default()).map_or_else(|error| format!("! {error}"), |value| value.to_json());
        let is_right = expected
            .strip_prefix("! ")
            .map_or(found == expected, |words| found.starts_with('!') && found.contains(words));
        (!is_right).then(|| format!("{source}\n  expected {expected}\n  found    {found}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn clock_environment_input_and_output_are_out_of_reach() {
    for source in [
        "now",
        "env",
        "$ENV",
        "input",
        "inputs",
        "halt",
        "debug",
        "stderr",
        "localtime",
        "$__loc__",
        r#"include "a"; ."#,
    ] {
        assert!(evaluated(source, &Value::default()).is_err(), "{source}");
    }
}

#[test]
fn runaway_expression_meets_a_limit_that_try_cannot_hide() {
    for source in
        ["def f: 1 + f; f", "try (def f: [f]; f) catch 0", r#""x" * 1e12"#, "reduce range(1000) as $i (0; [.])"]
    {
        let error = evaluated(source, &Value::default()).unwrap_err();
        assert!(error.to_string().contains("limit"), "{source}: {error}");
    }
    assert!(
        evaluated(&("[".repeat(50_000) + &"]".repeat(50_000)), &Value::default())
            .unwrap_err()
            .to_string()
            .contains("limit")
    );
}

#[test]
fn what_passes_through_keeps_its_order_its_spelling_and_its_origin() {
    let document =
        Document::parse("z: 0.50\nday: 2026-01-02\ngone: 1\na: [1]\n".into(), &Syntax::new(Format::Yaml)).unwrap();
    let result = evaluated("del(.gone) | .a += [2] | .day |= trim", document.root()).unwrap();
    assert_eq!(result.to_json(), r#"{"z":0.50,"day":"2026-01-02","a":[1,2]}"#);
    assert_eq!(result.get("day").unwrap().kind(), "a date");
    assert_eq!(result.get("z").unwrap().origin(), document.root().get("z").unwrap().origin());
}

#[test]
fn definitions_and_natives_are_callable_and_tell_what_they_use() {
    let double: NativeFunction = Arc::new(|value| Ok(value.to_json().repeat(2).into()));
    let functions = Functions::default()
        .with_native("twice", double)
        .with_definitions("def name: $file; def up: follow(.);")
        .unwrap();
    let expr = Expr::compile("[name, (12 | twice)]", &functions).unwrap();
    assert_eq!(expr.eval(&Value::default(), &Nothing).unwrap().to_json(), r#"["$file","1212"]"#);
    assert!(expr.uses(Variable::File) && !expr.uses(Variable::Old) && !expr.follows());
    assert!(Expr::compile("up", &functions).unwrap().follows());
}

#[test]
fn condition_that_assigns_is_refused() {
    let is_condition = |source| Expr::compile(source, &Functions::default()).unwrap().into_condition().is_ok();
    assert!([".a = 1", ".b and .a = 1", "$old | (.a = 1)"].into_iter().all(|source| !is_condition(source)));
    assert!([".a == 1", ".a = 1 | .b", "(.a = 1) == ."].into_iter().all(is_condition));
}

#[test]
fn normal_form_ignores_comments_and_spacing_but_not_strings() {
    assert_eq!(normalize(".a  |\n  slug # why"), normalize(".a|slug"));
    assert_ne!(normalize(r#""a  # b""#), normalize(r#""a # b""#));
}

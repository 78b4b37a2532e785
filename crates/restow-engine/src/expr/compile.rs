//! From source to a jaq filter, and from jaq's complaints to ours.

use std::sync::LazyLock;

use jaq_core::compile::Undefined;
use jaq_core::load::lex::{self, Token};
use jaq_core::load::parse::{self, BinaryOp, Parser};
use jaq_core::load::{Arena, File, Lexer, Loader};
use jaq_core::{Compiler, Filter};

use super::budget::{STACK_BASE, STACK_PER_LEVEL};
use super::builtins::{self, Jq};
use super::error::{ExprError, Fault};
use super::lower::{Def, Lowering, Needs, Term};
use super::source::count_tokens;
use super::{Functions, NativeFunction, Variable};

static PRELUDE: LazyLock<Vec<Def<'static>>> =
    LazyLock::new(|| jaq_core::load::parse(include_str!("prelude.jq"), |parser| parser.defs()).unwrap_or_default());

/// jq's functions whose result is not decided by the record alone, or that act outside the expression.
const WITHHELD: &str = "now localtime strflocaltime env $ENV input inputs input_filename input_line_number debug stderr \
                        halt halt_error import include";

pub(super) struct Program {
    pub(super) filter: Filter<Jq>,
    pub(super) natives: Vec<NativeFunction>,
    /// In the order in which the filter binds them.
    pub(super) variables: Vec<Variable>,
    pub(super) follows: bool,
    pub(super) height: usize,
    /// Whether its result is that of an `=`, which is true whatever is assigned.
    pub(super) assigns: bool,
}

pub(super) fn expression(source: &str, functions: &Functions) -> Result<Program, ExprError> {
    with_stack(source, functions, || link(parse(source, |parser| parser.term())?, source, functions, false))
}

pub(super) fn check_definitions(source: &str, functions: &Functions) -> Result<(), ExprError> {
    with_stack(source, functions, || {
        let main = Term::Def(parse(source, |parser| parser.defs())?, Box::default());
        link(main, source, functions, true).map(drop)
    })
}

/// Runs `compile` with stack enough for the deepest tree that the sources could hold.
fn with_stack<T>(
    source: &str,
    functions: &Functions,
    compile: impl FnOnce() -> Result<T, ExprError>,
) -> Result<T, ExprError> {
    let mut tokens = count_tokens(source).map_err(Fault::Limit)?;
    for definitions in &functions.definitions {
        tokens = tokens.max(count_tokens(definitions).map_err(Fault::Limit)?);
    }
    let stack = STACK_BASE + tokens * STACK_PER_LEVEL;
    stacker::maybe_grow(stack, stack, compile)
}

fn link<'s>(
    mut main: Term<'s>,
    source: &'s str,
    functions: &'s Functions,
    keep_unused: bool,
) -> Result<Program, ExprError> {
    let indexes: Vec<String> = (0..functions.natives.len()).map(|index| index.to_string()).collect();
    let mut added: Vec<Def<'_>> = Vec::new();
    for ((name, _), index) in functions.natives.iter().zip(&indexes) {
        added.push(Def { name, args: Vec::new(), body: Term::Call("!native", vec![Term::Num(index)]) });
    }
    for definitions in &functions.definitions {
        added.extend(parse(definitions, |parser| parser.defs())?);
    }
    let mut known: Vec<_> = added.iter().map(signature).collect();
    if let Term::Def(local, _) = &main {
        known.extend(local.iter().map(signature));
    }

    let assigns = assigns(&main);
    let mut needs: Needs<'_> = Lowering { keep_unused, ..Lowering::default() }.term(&mut main);
    Lowering::default().definitions(&mut added, &mut needs);
    let prelude = needed_prelude(&mut needs);
    let variables: Vec<_> = Variable::ALL.into_iter().filter(|it| needs.names.contains(&(it.name(), 0))).collect();

    // jaq takes a tree only as a definition, so the program is a call of one. The inner one, which no source can
    // name, keeps the expression from calling itself.
    let main = Def { name: "!main", args: Vec::new(), body: main };
    let entry = Def { name: "main", args: Vec::new(), body: Term::Call("!main", Vec::new()) };
    let arena = Arena::default();
    let modules = Loader::new(prelude.into_iter().chain(added).chain([main, entry]))
        .load(&arena, File { code: "main", path: () })
        .map_err(|errors| Fault::Failed(format!("the expression could not be loaded: {errors:?}")))?;
    let natives = builtins::all()
        .filter(|(name, args, _)| name.starts_with('!') || needs.names.contains(&(name, args.len())))
        .map(|(name, args, native)| (name as &str, args, native));
    let filter = Compiler::default()
        .with_funs(natives)
        .with_global_vars(variables.iter().map(|variable| variable.name()))
        .compile(modules)
        .map_err(|errors| {
            let errors = errors.into_iter().flat_map(|(_, errors)| errors);
            let (name, kind) = errors.min_by_key(|(name, _)| name.as_ptr()).unwrap_or(("", Undefined::Var));
            undefined(name, &kind, known).at(name, source)
        })?;
    Ok(Program {
        filter,
        natives: functions.natives.iter().map(|(_, function)| function.clone()).collect(),
        variables,
        follows: needs.names.contains(&("follow", 1)),
        height: needs.height,
        assigns,
    })
}

fn assigns(term: &Term<'_>) -> bool {
    match term {
        Term::BinOp(_, BinaryOp::Assign, _) => true,
        Term::BinOp(left, BinaryOp::And | BinaryOp::Or, right) => assigns(left) || assigns(right),
        Term::BinOp(_, BinaryOp::Pipe(_), last) => assigns(last),
        _ => false,
    }
}

fn needed_prelude<'s>(needs: &mut Needs<'s>) -> Vec<Def<'s>> {
    let mut needed = Vec::new();
    for def in PRELUDE.iter().rev() {
        if needs.claim(def) {
            let mut def: Def<'s> = def.clone();
            Lowering { built_in: true, ..Lowering::default() }.definition(&mut def, needs);
            needed.push(def);
        }
    }
    needed.reverse();
    needed
}

fn signature<'s>(def: &Def<'s>) -> (&'s str, usize) {
    (def.name, def.args.len())
}

fn parse<'s, T: Default>(
    source: &'s str,
    rule: impl for<'t> FnOnce(&mut Parser<'s, 't>) -> parse::Result<'s, 't, T>,
) -> Result<T, ExprError> {
    let tokens = Lexer::new(source.strip_prefix('\u{feff}').unwrap_or(source)).lex().map_err(|errors| {
        let (expected, rest) = errors.into_iter().next().unwrap_or((lex::Expect::Token, source));
        let found = &rest[..rest.ceil_char_boundary(1)];
        let expected = match expected {
            lex::Expect::Escape => {
                return syntax_error("an escape", found, Some(r#"write a backslash twice, as in "\\d+""#), source);
            }
            lex::Expect::Token => "an operator or a value",
            other => other.as_str(),
        };
        syntax_error(expected, found, quoting_hint(found), source)
    })?;
    Parser::new(&tokens).parse(rule).map_err(|errors| {
        let (expected, found) = errors.into_iter().next().unwrap_or((parse::Expect::Term, None));
        let found = Token::opt_as_str(found, source);
        let (expected, hint) = match expected {
            parse::Expect::Just(token) => (format!("`{token}`"), None),
            parse::Expect::Term => ("a value".to_owned(), Some(TEXT_HINT).filter(|_| !found.is_empty())),
            parse::Expect::Nothing => ("an operator or the end".to_owned(), Some(TEXT_HINT)),
            other => (other.as_str().to_owned(), None),
        };
        syntax_error(&expected, found, hint, source)
    })
}

const TEXT_HINT: &str = r#"text goes in double quotes, and so does a key with spaces or symbols: ."my key""#;

fn quoting_hint(found: &str) -> Option<&'static str> {
    match found {
        "" => None,
        "'" | "‘" | "“" | "`" => Some(r#"text goes in straight double quotes: "text""#),
        "&" => Some("write `and` for `&&`"),
        _ => Some(TEXT_HINT),
    }
}

fn syntax_error(expected: &str, found: &str, hint: Option<&'static str>, source: &str) -> ExprError {
    let message = match found.lines().next() {
        None if found.is_empty() => format!("expected {expected}, but the expression ends"),
        line => format!("expected {expected}, found `{:.30}`", line.unwrap_or_default()),
    };
    let hint = match found {
        "||" => Some("write `or` for `||`"),
        "!" => Some("write `| not` after what is to be negated"),
        _ => hint,
    };
    Fault::Syntax { message, hint }.at(found, source)
}

fn undefined(name: &str, kind: &Undefined, mut known: Vec<(&str, usize)>) -> Fault {
    let withheld = WITHHELD.split(' ').any(|withheld| withheld == name).then(|| {
        "expressions have no clock, time zone, environment, input or output, so that every run agrees".to_owned()
    });
    let &Undefined::Filter(given) = kind else {
        let variables = Variable::ALL.map(Variable::name);
        let hint = withheld
            .or_else(|| nearest(name, variables).map(|near| format!("did you mean `{near}`?")))
            .unwrap_or_else(|| format!("the variables are {}", variables.join(", ")));
        return Fault::UnknownVariable { name: name.to_owned(), hint };
    };
    known.extend(PRELUDE.iter().map(|def| (def.name, def.args.len())));
    known.extend(builtins::all().map(|(name, args, _)| (name, args.len())));
    known.retain(|(name, _)| !name.starts_with(['!', '_']));
    known.sort_unstable();
    known.dedup();
    let counts: Vec<_> = known.iter().filter(|(known, _)| *known == name).map(|(_, count)| count.to_string()).collect();
    if known.contains(&(name, given)) {
        let message = format!("`{name}` is called before it is defined");
        return Fault::UnknownFunction { message, hint: "move its definition up".to_owned() };
    }
    if !counts.is_empty() {
        let message = format!("the number of arguments to `{name}` is {}, not {given}", counts.join(" or "));
        let hint = "a function gets its input through `|`, and `;` separates its arguments".to_owned();
        return Fault::UnknownFunction { message, hint };
    }
    let near = nearest(name, known.iter().map(|(name, _)| *name)).map(|near| format!("did you mean `{near}`?"));
    let quoting = (given == 0).then(|| format!("a field is written `.{name}`, and text `\"{name}\"`"));
    let hint = withheld.unwrap_or_else(|| match (near, quoting) {
        (Some(near), Some(quoting)) => format!("{near} Otherwise, {quoting}"),
        (near, quoting) => near.or(quoting).unwrap_or_else(|| "define it with `def`".to_owned()),
    });
    Fault::UnknownFunction { message: format!("there is no function `{name}`"), hint }
}

fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_ascii_lowercase();
    let distances = known.into_iter().map(|known| (strsim::osa_distance(&name, known), known));
    distances.min().filter(|(distance, _)| *distance <= name.len().min(11) / 4).map(|(_, known)| known)
}

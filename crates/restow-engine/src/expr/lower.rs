//! Rewrites jaq's syntax tree before it is compiled.
//!
//! Unused definitions go, updates get jq's meaning, and whatever can loop or recurse is wrapped in a function that
//! checks the budget. Those functions' names start with `!`, which no source can spell.

use std::collections::BTreeSet;
use std::mem::take;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, BinaryOp, Pattern};
use jaq_core::path::Part;

pub(super) type Term<'s> = parse::Term<&'s str>;
pub(super) type Def<'s> = parse::Def<&'s str>;

/// The levels that the body of a built-in definition puts between a call and its argument.
const CALL_LEVELS: usize = 3;

/// What a term needs from around it.
#[derive(Default)]
pub(super) struct Needs<'s> {
    /// Functions with their number of arguments, and variables with none.
    pub(super) names: BTreeSet<(&'s str, usize)>,
    /// The most levels that the term, or a definition that it calls, is high.
    pub(super) height: usize,
}

impl<'s> Needs<'s> {
    fn add(&mut self, mut other: Self) {
        if other.names.len() > self.names.len() {
            std::mem::swap(&mut self.names, &mut other.names);
        }
        self.names.extend(other.names);
        self.height = self.height.max(other.height);
    }

    /// Whether `def` is needed, and so is the nearest definition of its name.
    pub(super) fn claim(&mut self, def: &Def<'s>) -> bool {
        self.names.remove(&(def.name, def.args.len()))
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lowering {
    /// Keep unused definitions, so that their faults are found.
    pub(super) keep_unused: bool,
    /// The term is part of the prelude, where only recursion needs a guard.
    pub(super) built_in: bool,
    /// The term is in a definition that takes functions, so its arguments can call on down a chain of such.
    pub(super) chains: bool,
}

impl Lowering {
    /// Lowers the definitions that `needs` calls, directly or not, and drops the others.
    pub(super) fn definitions<'s>(self, defs: &mut Vec<Def<'s>>, needs: &mut Needs<'s>) {
        for mut def in take(defs).into_iter().rev() {
            if needs.claim(&def) || self.keep_unused {
                self.definition(&mut def, needs);
                defs.push(def);
            }
        }
        defs.reverse();
    }

    pub(super) fn definition<'s>(self, def: &mut Def<'s>, needs: &mut Needs<'s>) {
        let chains = self.chains || (!self.built_in && def.args.iter().any(|arg| !arg.starts_with('$')));
        let mut inner = Self { chains, ..self }.term(&mut def.body);
        let recursive = inner.claim(def);
        if recursive || !self.built_in {
            wrap("!guard", &mut def.body);
        }
        for arg in &def.args {
            inner.names.remove(&(arg, 0));
            // In jq, but not in jaq, the parameter `$x` can be called as `x` too.
            if let Some(name) = arg.strip_prefix('$').filter(|name| inner.names.remove(&(name, 0))) {
                let alias = Def { name, args: Vec::new(), body: Term::Var(arg) };
                def.body = Term::Def(vec![alias], Box::new(take(&mut def.body)));
            }
        }
        inner.height += def.args.len();
        needs.add(inner);
    }

    pub(super) fn term<'s>(self, term: &mut Term<'s>) -> Needs<'s> {
        let branches = matches!(term, Term::BinOp(_, BinaryOp::Comma, _));
        let needs = self.unguarded(term);
        if branches && !self.built_in {
            wrap("!guard", term);
        }
        needs
    }

    fn unguarded<'s>(self, term: &mut Term<'s>) -> Needs<'s> {
        let mut needs = Needs::default();
        let mut lower = |term: &mut Term<'s>| needs.add(self.term(term));
        // jaq nests the parts of a string, a mapping, a path or an `if` one in another.
        let mut levels = 1;
        match term {
            Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Arr(None) => {}
            Term::Var(name) => _ = needs.names.insert((name, 0)),
            Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => lower(inner),
            Term::Str(format, parts) => {
                levels = parts.len();
                for part in parts {
                    if let StrPart::Term(term) = part {
                        lower(term);
                    }
                }
                needs.names.extend(format.map(|format| (format, 0)));
            }
            Term::Obj(entries) => {
                levels = entries.len();
                entries.iter_mut().flat_map(|(key, value)| [Some(key), value.as_mut()]).flatten().for_each(lower);
            }
            Term::TryCatch(body, handler) => {
                [Some(body), handler.as_mut()].into_iter().flatten().for_each(|t| lower(t))
            }
            Term::IfThenElse(branches, otherwise) => {
                levels = branches.len();
                branches
                    .iter_mut()
                    .flat_map(|(test, then)| [test, then])
                    .chain(otherwise.as_deref_mut())
                    .for_each(lower);
            }
            Term::Path(start, path) => {
                levels = path.0.len();
                lower(start);
                for (part, _) in &mut path.0 {
                    match part {
                        Part::Index(index) => lower(index),
                        Part::Range(from, to) => from.iter_mut().chain(to).for_each(&mut lower),
                    }
                }
            }
            Term::Call(name, args) => {
                levels = args.len() * CALL_LEVELS;
                args.iter_mut().for_each(lower);
                if self.chains {
                    args.iter_mut().for_each(|arg| wrap("!guard", arg));
                }
                needs.names.insert((name, args.len()));
            }
            Term::Def(defs, body) => {
                lower(body);
                self.definitions(defs, &mut needs);
            }
            Term::Fold(kind, items, pattern, args) => {
                // jaq holds on to every state whose stream it has not seen end.
                if let [init, update, rest @ ..] = args.as_mut_slice() {
                    rest.iter_mut().chain([&mut *update]).for_each(lower);
                    self.bind(pattern, &mut needs);
                    needs.add(self.term(init));
                    wrap("!eager", init);
                    wrap(if *kind == "reduce" { "!last" } else { "!eager" }, update);
                }
                needs.add(self.term(items));
                levels = CALL_LEVELS;
            }
            Term::BinOp(left, BinaryOp::Comma, right) => {
                needs.add(self.unguarded(left));
                needs.add(self.unguarded(right));
            }
            Term::BinOp(left, op, right) => {
                lower(right);
                if let BinaryOp::Pipe(Some(pattern)) = op {
                    self.bind(pattern, &mut needs);
                }
                needs.add(self.term(left));
                if let Some(update) = update(left, op, right) {
                    *term = update;
                    levels = CALL_LEVELS;
                }
            }
        }
        needs.height += levels;
        needs
    }

    /// Takes a pattern's variables out of `needs`, and adds what its keys need.
    fn bind<'s>(self, pattern: &mut Pattern<&'s str>, needs: &mut Needs<'s>) {
        let mut keys = Needs::default();
        let mut patterns = vec![pattern];
        while let Some(pattern) = patterns.pop() {
            needs.height += 1;
            match pattern {
                Pattern::Var(name) => _ = needs.names.remove(&(name, 0)),
                Pattern::Arr(items) => patterns.extend(items),
                Pattern::Obj(entries) => {
                    for (key, pattern) in entries {
                        keys.add(self.term(key));
                        patterns.push(pattern);
                    }
                }
            }
        }
        needs.add(keys);
    }
}

/// An assignment as a call of `!update`. jaq's own differs from jq's where one change moves the place of the next.
fn update<'s>(left: &mut Term<'s>, op: &BinaryOp<&'s str>, right: &mut Term<'s>) -> Option<Term<'s>> {
    const RIGHT: &str = "$!right";
    let combine = |op| Term::BinOp(Box::new(Term::Id), op, Box::new(Term::Var(RIGHT)));
    let new = match op {
        BinaryOp::Update => return Some(Term::Call("!update", vec![take(left), take(right)])),
        BinaryOp::Assign => Term::Var(RIGHT),
        BinaryOp::UpdateMath(op) => combine(BinaryOp::Math(*op)),
        BinaryOp::UpdateAlt => combine(BinaryOp::Alt),
        _ => return None,
    };
    let update = Term::Call("!update", vec![take(left), new]);
    Some(Term::BinOp(Box::new(take(right)), BinaryOp::Pipe(Some(Pattern::Var(RIGHT))), Box::new(update)))
}

fn wrap<'s>(function: &'s str, term: &mut Term<'s>) {
    *term = Term::Call(function, vec![take(term)]);
}

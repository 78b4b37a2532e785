//! Regular expressions, in the dialect that jq's users know.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};
use jaq_core::box_iter::box_once;
use jaq_core::native::run;
use jaq_core::{Bind, Error, ValX};

use super::text::changed;
use super::{Context, Function, Jq, halt};
use crate::expr::budget::{self, Limit};
use crate::expr::val::{Outcome, Val, fail};

type Captures<'t> = fancy_regex::Captures<'t, str>;

const BACKTRACKS: usize = 20_000_000;
const STEPS_TO_COMPILE: usize = 5_000;
const CACHED: usize = 256;

thread_local! {
    /// A cache for each thread, as threads that share a regex wait for its scratch space.
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

pub(super) fn all() -> Vec<Function> {
    vec![
        function!("test", |input, regex, flags| {
            let search = Search::new(&input, &regex, &flags)?;
            if search.skip_empty {
                return Ok(search.matches().next().transpose()?.is_some().into());
            }
            Ok(search.regex.is_match(search.text).map_err(gave_up)?.into())
        }),
        function!("_match", |input, regex, flags| {
            let search = Search::new(&input, &regex, &flags)?;
            let mut passed = (0, 0);
            search.matches().map(|found| search.describe(&found?, &mut passed)).collect()
        }),
        function!("_capture", |input, regex, flags| {
            let search = Search::new(&input, &regex, &flags)?;
            search.matches().map(|found| search.named(&found?)).collect()
        }),
        function!("split", |input, regex, flags| {
            let search = Search { global: true, ..Search::new(&input, &regex, &flags)? };
            let (mut pieces, mut end) = (Vec::new(), 0);
            for found in search.matches() {
                let range = range(&found?);
                pieces.push(Val::text(search.text.get(end..range.start).unwrap_or_default()));
                end = range.end;
            }
            Ok(pieces.into_iter().chain([Val::text(&search.text[end..])]).collect())
        }),
        run::<Jq>(("_sub", [Bind::Var(()), Bind::Var(()), Bind::Fun(())].into(), |(context, input)| {
            box_once(substitute(context, &input))
        })),
    ]
}

struct Search<'t> {
    text: &'t str,
    regex: Rc<Regex>,
    global: bool,
    skip_empty: bool,
}

impl<'t> Search<'t> {
    fn new(input: &'t Val, pattern: &Val, flags: &Val) -> Outcome<Self> {
        let text = input.string()?;
        budget::steps(text.len() / 8)?;
        let flags = if flags.is_null() { "" } else { flags.string()? };
        let mut source = String::new();
        for flag in flags.chars() {
            source.push_str(match flag {
                'i' => "(?i)",
                'x' => "(?x)",
                'p' => "(?s)",
                'g' | 'n' | 's' => "",
                _ => return Err(fail(format_args!("`{flag}` is not one of the regex flags g, i, n, p, s and x"))),
            });
        }
        translate(pattern.string()?, text.ends_with('\n'), &mut source);
        let regex = compiled(source, pattern)?;
        Ok(Self { text, regex, global: flags.contains('g'), skip_empty: flags.contains('n') })
    }

    fn matches(&self) -> impl Iterator<Item = Outcome<Captures<'t>>> {
        let matches = self.regex.captures_iter(self.text).map(|found| {
            budget::steps(2 + self.regex.captures_len())?;
            budget::items(1)?;
            found.map_err(gave_up)
        });
        let unwanted =
            |found: &Outcome<Captures<'t>>| self.skip_empty && found.as_ref().is_ok_and(|it| range(it).is_empty());
        matches.filter(move |found| !unwanted(found)).take(if self.global { usize::MAX } else { 1 })
    }

    fn named(&self, found: &Captures<'_>) -> Outcome {
        let groups = self.regex.capture_names().zip(found.iter());
        Val::from_entries(groups.filter_map(|(name, group)| Some((name?, optional(group.map(|it| it.as_str()))))))
    }

    /// jq's match object. `passed` holds the bytes and code points before the last match, so that counting is linear.
    fn describe(&self, found: &Captures<'_>, passed: &mut (usize, usize)) -> Outcome {
        let count = |from, to| self.text.get(from..to).map_or(0, |text: &str| text.chars().count());
        let start = range(found).start;
        *passed = (start, passed.1 + count(passed.0, start));
        let describe = |group: Option<fancy_regex::Match<'_>>, last: (&'static str, Val)| {
            let offset = group.map(|it| (passed.1 + count(start, it.start())).saturating_sub(count(it.start(), start)));
            Val::from_entries([
                ("offset", offset.map_or(Val::from(-1_isize), Val::from)),
                ("length", group.map_or(0, |it| it.as_str().chars().count()).into()),
                ("string", optional(group.map(|it| it.as_str()))),
                last,
            ])
        };
        let groups = self.regex.capture_names().zip(found.iter()).skip(1);
        let groups = groups.map(|(name, group)| describe(group, ("name", optional(name)))).collect::<Outcome>()?;
        describe(found.get(0), ("captures", groups))
    }
}

fn range(found: &Captures<'_>) -> std::ops::Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

fn optional(text: Option<&str>) -> Val {
    text.map(Val::text).unwrap_or_default()
}

fn gave_up(_: fancy_regex::Error) -> Error<Val> {
    budget::pass(Limit::Backtracking).into()
}

/// Replaces each match by what the filter makes of its named groups.
fn substitute<'a>(mut context: Context<'a>, input: &Val) -> ValX<'a, Val> {
    let (new, new_context) = context.pop_fun();
    let (flags, pattern) = (context.pop_var(), context.pop_var());
    let search = Search::new(input, &pattern, &flags)?;
    let (mut result, mut end) = (String::new(), 0);
    for found in search.matches() {
        let found = found?;
        let mut results = new.run((new_context.clone(), search.named(&found)?));
        let (Some(new), None) = (results.next().transpose()?, results.next().transpose()?) else {
            return Err(fail("the replacement for a match must be exactly one string").into());
        };
        result.push_str(search.text.get(end..range(&found).start).unwrap_or_default());
        if !new.is_null() {
            result.push_str(new.string()?);
        }
        budget::fits_text(result.len()).map_err(halt)?;
        end = range(&found).end;
    }
    result.push_str(&search.text[end..]);
    Ok(changed(input, &result))
}

fn compiled(source: String, pattern: &Val) -> Outcome<Rc<Regex>> {
    COMPILED.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(&source) {
            return Ok(regex.clone());
        }
        budget::steps(STEPS_TO_COMPILE + source.len() * 64)?;
        let regex = RegexBuilder::new(&source).oniguruma_mode(true).backtrack_limit(BACKTRACKS).build();
        let regex =
            regex.map_err(|error| fail(format_args!("cannot use {pattern} as a regular expression: {error}")))?;
        if cache.len() >= CACHED {
            cache.clear();
        }
        Ok(cache.entry(source).or_insert(Rc::new(regex)).clone())
    })
}

/// Rewrites what jq reads differently: POSIX classes cover all of Unicode, and `$` also matches before a final newline.
/// The latter needs backtracking, so it is done only for a text that has one.
fn translate(pattern: &str, final_newline: bool, out: &mut String) {
    const CLASSES: [(&str, &str); 8] = [
        ("[:alpha:]", r"\p{Alphabetic}"),
        ("[:alnum:]", r"\p{Alphabetic}\d"),
        ("[:upper:]", r"\p{Uppercase}"),
        ("[:lower:]", r"\p{Lowercase}"),
        ("[:digit:]", r"\d"),
        ("[:space:]", r"\s"),
        ("[:word:]", r"\w"),
        ("[:punct:]", r"\p{P}[:punct:]"),
    ];
    let (mut rest, mut in_class) = (pattern, false);
    while let Some(first) = rest.chars().next() {
        let posix = CLASSES.iter().find(|(name, _)| in_class && rest.starts_with(name));
        let (length, new) = match (first, posix) {
            (_, Some((name, class))) => (name.len(), Some(*class)),
            ('\\', _) => (rest.ceil_char_boundary(2), None),
            ('$', _) if final_newline && !in_class => (1, Some(r"(?:$|(?=\n\z))")),
            ('[', _) if !in_class => {
                in_class = true;
                // A `]` that comes first is a member.
                (["[^]", "[]"].into_iter().find(|open| rest.starts_with(open)).map_or(1, str::len), None)
            }
            ('[', _) if rest.starts_with("[:") => (rest.find(":]").map_or(1, |at| at + 2), None),
            ('[', _) => (1, Some(r"\[")),
            _ => {
                in_class &= first != ']';
                (first.len_utf8(), None)
            }
        };
        let (old, after) = rest.split_at(length);
        out.push_str(new.unwrap_or(old));
        rest = after;
    }
}

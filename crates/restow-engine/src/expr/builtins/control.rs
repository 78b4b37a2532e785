//! Loops, updates, and the checks that `lower` inserts.

use std::cmp::Ordering;
use std::iter;

use jaq_core::box_iter::box_once;
use jaq_core::native::{run, v};
use jaq_core::{Bind, Error, Native, ValX, ValXs};

use super::{Context, Function, Jq, halt};
use crate::expr::budget::{self, Limit, MAX_NESTING};
use crate::expr::paths;
use crate::expr::val::Val;

type Stream<'a, T> = ValXs<'a, T, Val>;

/// A function of one filter, which works on values and, inside `path(...)`, on values with their paths.
macro_rules! combinator {
    ($name:literal, $combine:ident) => {{
        let native = Native::<Jq>::new(|(mut context, input)| {
            let (filter, context) = context.pop_fun();
            $combine(input, move |input| filter.run((context.clone(), input)))
        });
        let native = native.with_paths(|(mut context, input)| {
            let (filter, context) = context.pop_fun();
            $combine(input, move |input| {
                // jaq drops a path recursively, so none may grow without end.
                Box::new(filter.paths((context.clone(), input)).map(|found| match found {
                    Ok((_, path)) if path.get(MAX_NESTING).is_some() => Err(halt(budget::pass(Limit::Nesting))),
                    found => found,
                }))
            })
        });
        ($name, [Bind::Fun(())].into(), native)
    }};
}

pub(super) fn all() -> Vec<Function> {
    vec![
        combinator!("!guard", guard),
        combinator!("!eager", eager),
        combinator!("!last", last),
        combinator!("recurse", recurse),
        run::<Jq>(("!update", [Bind::Fun(()), Bind::Fun(())].into(), |(context, input)| {
            box_once(update(context, input))
        })),
        run::<Jq>(("range", v(3), |(context, _)| range(context))),
        ("empty", v(0), Native::new(|_| Box::new(iter::empty())).with_paths(|_| Box::new(iter::empty()))),
        (
            "error",
            v(0),
            Native::<Jq>::new(|(_, input)| box_once(Err(Error::new(input).into())))
                .with_paths(|(_, (input, _))| box_once(Err(Error::new(input).into()))),
        ),
        function!("null", |_| Ok(Val::default())),
        function!("true", |_| Ok(true.into())),
        function!("false", |_| Ok(false.into())),
        function!("not", |input| Ok((!input.is_true()).into())),
    ]
}

/// Checks the budget and the stack whenever the filter is started, resumed or dropped.
fn guard<'a, T: 'a>(input: T, filter: impl Fn(T) -> Stream<'a, T>) -> Stream<'a, T> {
    budget::deeper(move || {
        if let Err(limit) = budget::check() {
            return box_once(Err(halt(limit)));
        }
        let mut stream = filter(input);
        // jaq hands a value on without sharing it only if it can see that no other follows.
        if stream.size_hint().1 == Some(1) {
            Box::new(stream.next().into_iter())
        } else {
            Box::new(Guarded(Some(stream)))
        }
    })
}

struct Guarded<'a, T>(Option<Stream<'a, T>>);

impl<'a, T> Iterator for Guarded<'a, T> {
    type Item = ValX<'a, T, Val>;

    fn next(&mut self) -> Option<Self::Item> {
        budget::deeper(|| {
            let mut stream = self.0.take()?;
            if let Err(limit) = budget::steps(1) {
                return Some(Err(halt(limit)));
            }
            let item = stream.next()?;
            self.0 = Some(stream);
            Some(item)
        })
    }
}

impl<T> Drop for Guarded<'_, T> {
    fn drop(&mut self) {
        if let Some(stream) = self.0.take() {
            budget::deeper(|| drop(stream));
        }
    }
}

/// Runs the filter to its end or its first error.
fn eager<'a, T: 'a>(input: T, filter: impl Fn(T) -> Stream<'a, T>) -> Stream<'a, T> {
    let mut results = Vec::new();
    for result in filter(input) {
        let paid = if results.is_empty() { Ok(()) } else { budget::items(1) };
        results.push(paid.map_err(halt).and(result));
        if results.last().is_some_and(Result::is_err) {
            break;
        }
    }
    Box::new(results.into_iter())
}

fn last<'a, T: 'a>(input: T, filter: impl Fn(T) -> Stream<'a, T>) -> Stream<'a, T> {
    Box::new(filter(input).try_fold(None, |_, result| result.map(Some)).transpose().into_iter())
}

/// `def recurse(f): ., (f | recurse(f));` with its stack on the heap.
fn recurse<'a, T: Clone + 'a>(input: T, filter: impl Fn(T) -> Stream<'a, T> + 'a) -> Stream<'a, T> {
    /// About what a suspended stream holds.
    const BYTES_PER_STREAM: usize = 1024;
    let mut streams = vec![box_once(Ok(input))];
    let (mut parent, mut deepest) = (None, 1);
    Box::new(iter::from_fn(move || {
        streams.extend(parent.take().map(&filter));
        let growth = streams.len().saturating_sub(deepest);
        deepest += growth;
        while let Some(mut stream) = streams.pop() {
            if let Err(limit) = budget::steps(1).and_then(|()| budget::bytes(growth * BYTES_PER_STREAM)) {
                streams.clear();
                return Some(Err(halt(limit)));
            }
            let Some(item) = stream.next() else { continue };
            if stream.size_hint().1 != Some(0) {
                streams.push(stream);
            }
            parent = item.as_ref().ok().cloned();
            return Some(item);
        }
        None
    }))
}

fn range(mut context: Context<'_>) -> Stream<'_, Val> {
    let (by, to, from) = (context.pop_var(), context.pop_var(), context.pop_var());
    if let Some(error) = [&from, &to, &by].into_iter().find_map(|bound| bound.number().err()) {
        return box_once(Err(error.into()));
    }
    let short_of_end = Val::from(0_usize).partial_cmp(&by).filter(|&order| order != Ordering::Equal);
    let mut next = Some(Ok(from));
    Box::new(iter::from_fn(move || match (next.take()?, budget::steps(1)) {
        (_, Err(limit)) => Some(Err(halt(limit))),
        (Err(error), _) => Some(Err(Error::into(error))),
        (Ok(at), _) => (at.partial_cmp(&to)? == short_of_end?).then(|| {
            next = Some(at.clone() + by.clone());
            Ok(at)
        }),
    }))
}

/// `places |= change`, as in jq: each place gets the first result, and those that get none are deleted at the end.
fn update(mut context: Context<'_>, mut value: Val) -> ValX<'_, Val> {
    let (change, change_context) = context.pop_fun();
    let (places, places_context) = context.pop_fun();
    let mut found = Vec::new();
    for place in places.paths((places_context, (value.clone(), Default::default()))) {
        let mut path: Vec<Val> = place?.1.iter().cloned().collect();
        budget::items(path.len() + 1).map_err(halt)?;
        path.reverse();
        found.push(path);
    }
    let mut doomed = Vec::new();
    for path in found {
        let mut kept = true;
        value = paths::update(value, &path, |old| {
            change.run((change_context.clone(), old)).next().transpose().inspect(|new| kept = new.is_some())
        })?;
        doomed.extend((!kept).then_some(path));
    }
    Ok(if doomed.is_empty() { value } else { paths::delete(value, &doomed)? })
}

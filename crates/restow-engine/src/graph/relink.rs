//! Makes the links in Markdown follow the files that a change has moved.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use restow_document::{Format, Map, Text, Value};

use super::row::{Kind, Row, RowId, State};
use super::table::{Pass, Table};
use crate::bindings::{Bindings, Isolated};
use crate::expr::Expr;
use crate::links::{LinkError, LinkPlace, Relinker, Site, SiteFile};
use crate::path::scalar_text;
use crate::plan::Position;
use crate::record::Place;
use crate::run::{Tally, Task, blame_link};
use crate::{Checked, Diagnostic};

fn is_markdown(kind: Kind<'_>) -> bool {
    matches!(kind, Kind::Record(syntax) if syntax.format == Format::Markdown)
}

impl<'a> Table<'a> {
    /// Relinks from the given states, or those at the start of the step. Gives the states that links agree with now, if
    /// those are other ones.
    pub(super) fn relink(&mut self, since: Option<&[State<'a>]>) -> Pass<Option<Vec<State<'a>>>> {
        let had_links = || self.before.iter().any(|earlier| is_markdown(earlier.kind));
        if !self.run.reads_links || !(self.rows.iter().any(|row| self.has_links(row)) || had_links()) {
            return Ok(None);
        }
        let before = &*since.map_or_else(|| Cow::Owned(self.states_before()), Cow::Borrowed);
        let has_shifted = |(row, old): (&Row<'a>, &State<'a>)| {
            row.state.file() != old.file()
                || row.state.is_gone() != old.is_gone()
                || (row.state.text != old.text && self.url(row, &row.state).is_some())
        };
        if self.rows.len() == before.len() && !self.rows.iter().zip(before).any(has_shifted) {
            return Ok(None);
        }
        let mut relinkers = HashMap::default();
        let stores = |at| Some((&self.written_at(at, before)?.store, &self.row(at).state.place.store));
        for (from, to) in self.all().filter_map(stores).collect::<HashSet<_>>() {
            let (old, new) = (self.site(from, Some(before))?, self.site(to, None)?);
            relinkers.insert((from.clone(), to.clone()), Relinker::new(old, new, self.moves(before, from, to)));
        }
        let rewritten = self.each(self.all(), |at, rewritten, tally| {
            let (row, Some(old)) = (self.row(at), self.written_at(at, before)) else { return Ok(()) };
            if let Some(relinker) = relinkers.get(&(old.store.clone(), row.state.place.store.clone())) {
                let broken = tally.counts.links_broken;
                rewritten.extend(self.relink_row(relinker, row, &old.file, tally)?.map(|row| (at, row)));
                if since.is_some() {
                    tally.counts.links_broken = broken;
                }
            }
            Ok(())
        });
        self.replace(rewritten);
        self.checkpoint().map(|()| Some(self.rows.iter().map(|row| row.state.clone()).collect()))
    }

    fn states_before(&self) -> Vec<State<'a>> {
        (0..self.before.len() as RowId).map(|at| self.state_before(at)).collect()
    }

    /// Rewrites the links in values that go from one page to another, as if they had been written there.
    pub(super) fn relink_arrivals(&self, arrivals: Vec<(RowId, RowId, &mut Value)>) -> Pass {
        if !self.run.reads_links || arrivals.is_empty() {
            return Ok(());
        }
        let before = self.states_before();
        let arrivals = arrivals.into_iter().filter_map(|(from, to, value)| {
            let (old, new) = (self.first_state(from, &before)?, self.first_state(to, &before)?);
            self.carries_links((self.row(from), old), (self.row(to), new)).then_some((&old.place, &new.place, value))
        });
        let (arrivals, mut relinkers) = (arrivals.collect::<Vec<_>>(), HashMap::default());
        for stores in arrivals.iter().map(|(from, to, _)| [&from.store, &to.store]).collect::<HashSet<_>>() {
            let [old, new] = stores.map(|store| self.site(store, Some(&before)));
            relinkers.insert(stores, Relinker::new(old?, new?, []));
        }
        self.each(arrivals, |(from, to, value), _: &mut Vec<()>, tally| {
            let relinked = relinkers[&[&from.store, &to.store]].relink(&from.file, &to.file, value, "");
            let blame = |error: &LinkError| Diagnostic::from(error).at(from.location());
            let relinked = relinked.map_err(|errors| errors.iter().map(blame).collect::<Vec<_>>())?;
            tally.counts.links_rewritten += relinked.rewritten;
            relinked.data.into_iter().for_each(|data| *value = data);
            Ok(())
        });
        self.checkpoint()
    }

    /// The place that a row's links were written for.
    fn written_at<'s>(&self, at: RowId, before: &'s [State<'a>]) -> Option<&'s Place> {
        let (row, first) = (self.row(at), self.first_state(at, before)?);
        let is_due = self.has_links(row) || (self.is_open(row) && self.carries_links((row, first), (row, &row.state)));
        is_due.then_some(&first.place)
    }

    /// Whether text that goes from one place to another has links. It has if it is Markdown at either end.
    fn carries_links(&self, from: (&Row<'a>, &State<'a>), to: (&Row<'a>, &State<'a>)) -> bool {
        let ends = [from, to];
        ends.iter().all(|(row, state)| state.is_record() && self.allows_links(row, state))
            && ends.iter().any(|(_, state)| is_markdown(state.kind))
    }

    /// A row's state among earlier ones, or that of the record that it was cut from.
    fn first_state<'s>(&self, at: RowId, before: &'s [State<'a>]) -> Option<&'s State<'a>> {
        let cut_from = || {
            let read = &self.rows[..self.rows.partition_point(|own| !own.is_new)];
            before.get(read.binary_search_by_key(&self.row(at).source, |own| own.source).ok()?)
        };
        before.get(at as usize).or_else(cut_from)
    }

    fn is_open(&self, row: &Row<'a>) -> bool {
        self.store(&row.state.place.store).is_some_and(|store| !self.run.stores[store].is_frozen)
    }

    fn has_links(&self, row: &Row<'a>) -> bool {
        let is_page = matches!(row.state.kind, Kind::Page | Kind::Undecodable);
        (is_page || (is_markdown(row.state.kind) && self.allows_links(row, &row.state))) && self.is_open(row)
    }

    fn allows_links(&self, row: &Row<'a>, state: &State<'a>) -> bool {
        self.schemas(row).collections(&state.collection).all(|own| own.links)
    }

    /// The files that went from one store to another, or within one. A merged record's goes to that of its survivor.
    fn moves(&self, before: &[State<'a>], from: &str, to: &str) -> Vec<(Text, Text)> {
        let (mut stays, mut moves) = (HashSet::default(), HashMap::default());
        for (at, old) in (0..)
            .zip(before)
            .filter(|(_, old)| !old.is_gone() && !matches!(old.kind, Kind::Filler) && old.place.store == from)
        {
            let new = &self.row(self.survivor(at)).state;
            match new.file() {
                _ if new.is_gone() => {}
                file if file == old.file() => drop(stays.insert(&old.place.file)),
                (store, _) if store == to => drop(moves.entry(&old.place.file).or_insert(&new.place.file)),
                _ => {}
            }
        }
        moves.into_iter().filter(|(old, _)| !stays.contains(old)).map(|(old, new)| (old.clone(), new.clone())).collect()
    }

    /// What gives a row's address.
    fn url(&self, row: &Row<'a>, state: &State<'a>) -> Option<&'a Expr> {
        let (declared, is_page) = match state.kind {
            Kind::Record(syntax) => {
                let mut definitions: Vec<_> = self.schemas(row).collections(&state.collection).collect();
                // A record that has not been through the step is described by the schema before it.
                if !std::ptr::eq(state, &row.state) {
                    definitions.reverse();
                }
                (definitions.iter().find_map(|own| own.url.as_ref()), syntax.format == Format::Markdown)
            }
            kind => (None, matches!(kind, Kind::Page)),
        };
        match self.run.task {
            Task::Move { url, .. } if is_page => declared.or(url),
            _ => declared,
        }
    }

    /// The files of each store.
    pub(super) fn sites(&self) -> Pass<Vec<Site>> {
        self.run.stores.iter().map(|store| self.site(&store.name, None)).collect()
    }

    /// A store's files, in some earlier states or else now.
    fn site(&self, store: &str, states: Option<&[State<'a>]>) -> Pass<Site> {
        let files = self.each(0..states.map_or(self.rows.len(), <[_]>::len), |at, files, _| {
            let row = &self.rows[at];
            let state = states.map_or(&row.state, |states| &states[at]);
            if state.is_gone() || state.place.store != store {
                return Ok(());
            }
            let record =
                self.url(row, state).and_then(|url| Some((url, self.record_in(state, self.schemas(row), row).ok()?)));
            let url = record.map(|(url, record)| Bindings::new(&record, &Isolated).eval(url)).transpose()?;
            files.push(SiteFile { path: state.place.file.clone(), url: url.as_ref().and_then(scalar_text) });
            Ok(())
        });
        let mut seen = HashSet::default();
        let files = files.into_iter().filter(|file| seen.insert(file.path.clone()));
        self.checkpoint().map(|()| self.run.site(self.store(store).unwrap_or_default(), files))
    }

    fn relink_row(
        &self,
        relinker: &Relinker,
        row: &Row<'a>,
        old_file: &str,
        tally: &mut Tally,
    ) -> Checked<Option<Row<'a>>> {
        let mut relink = |data: &Value, body: &str| {
            relinker.relink(old_file, &row.state.place.file, data, body).inspect(|relinked| {
                tally.counts.links_rewritten += relinked.rewritten;
                tally.counts.links_broken += relinked.already_broken;
            })
        };
        let parsed = self
            .record_in(&row.state, self.schemas(row), row)
            .ok()
            .filter(|_| !matches!(row.state.kind, Kind::Undecodable));
        if let Some(mut record) = parsed {
            let relinked = relink(&record.data, record.body().unwrap_or_default());
            let relinked = relinked.map_err(|errors| {
                errors.iter().map(|error| blame_link(&record, &error.at, error.into())).collect::<Vec<_>>()
            })?;
            if relinked.rewritten == 0 {
                return Ok(None);
            }
            relinked.data.into_iter().for_each(|data| record.data = data);
            relinked
                .body
                .into_iter()
                .try_for_each(|body| record.set(&["$body".into()], body.into(), &Position::Natural))?;
            record.through_aliases = true;
            return Ok(Some(self.save(row.clone(), &mut record, tally)?));
        }
        // A page with front matter that cannot be read is all text, as it is to the programs that show it.
        let text = self.host.unspool(row.state.text)?;
        let blame = |error: &LinkError| {
            let span = if let LinkPlace::Body(span) = &error.at { Some(span.clone()) } else { None };
            Diagnostic::from(error).at(self.location(row).narrowed(&text, span, 1))
        };
        match relink(&Map::default().into(), &text).map_err(|errors| errors.iter().map(blame).collect::<Vec<_>>())?.body
        {
            None => Ok(None),
            Some(_) if matches!(row.state.kind, Kind::Undecodable) => {
                let problem =
                    Diagnostic::new("not-utf8", "the file has a link that must change, and its text is not UTF-8");
                Err(problem.with_hint("save it as UTF-8 first").at(self.location(row)).into())
            }
            Some(text) => Ok(Some(Row {
                state: State { text: self.host.spool(&text)?, ..row.state.clone() },
                is_edited: true,
                ..row.clone()
            })),
        }
    }
}

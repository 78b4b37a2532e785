//! A run in which each record stands alone: one read of each file, and nothing kept of it.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use restow_document::{Format, Text};

use super::pieces::{Chunk, Chunker, decode, pieces};
use super::sequence::{Progress, advance};
use super::{Brake, Claims, FileRef, Host, Run, Tally, Task, render};
use crate::bindings::Isolated;
use crate::diagnostic::refuse;
use crate::links::{Site, SiteFile};
use crate::migrate::Fate;
use crate::record::{Place, Record, Schemas};
use crate::validate::is_mendable;
use crate::{Checked, Diagnostic};

/// A JSON Lines file can have millions of bad lines, and a list of them helps nobody.
const MOST_PER_FILE: usize = 1000;

pub(super) fn run(run: &Run<'_>, host: &dyn Host, listings: &[Vec<Text>]) -> Tally {
    let (has_failed, brake) = (AtomicBool::new(false), Brake::new(run));
    let (mut total, mut files_before) = (Tally::default(), 0);
    for (store, files) in listings.iter().enumerate().filter(|(store, _)| !run.stores[*store].is_frozen) {
        let site = run
            .reads_links
            .then(|| run.site(store, files.iter().map(|path| SiteFile { path: path.clone(), url: None })));
        let stream = Stream { run, host, site, has_failed: &has_failed, brake: &brake };
        let numbered = (files_before..files_before + files.len()).into_par_iter().zip(files);
        let wanted = numbered.filter(|(number, _)| brake.admits(*number) && host.proceed().is_ok());
        let tallies = wanted.fold(Tally::default, |total, (number, path)| {
            let own = stream.file(FileRef { store, path, is_record: true });
            brake.watch(number, &own.errors);
            total.plus(own)
        });
        total.add(tallies.reduce(Tally::default, Tally::plus));
        files_before += files.len();
    }
    brake.conclude(&mut total);
    total
}

struct Stream<'a> {
    run: &'a Run<'a>,
    host: &'a dyn Host,
    site: Option<Site>,
    /// From then on files are only checked.
    has_failed: &'a AtomicBool,
    brake: &'a Brake,
}

/// What becomes of a record's text.
enum Output {
    Same,
    Changed(String),
    Removed,
}

impl<'a> Stream<'a> {
    fn file(&self, file: FileRef<'_>) -> Tally {
        let mut tally = Tally::default();
        let start = Place::new(self.run.stores[file.store].name.clone(), file.path.clone());
        let claims = self.run.needs(file.store, file.path).then(|| Claims::on(self.run, file.store, file.path));
        let staged = match claims.and_then(|claims| tally.note(claims)).flatten() {
            None => Ok(()),
            Some(claims) if claims.format() == Format::JsonLines => self.lines(file, &claims, start, &mut tally),
            Some(claims) => self.whole(file, &claims, &start, &mut tally),
        };
        self.host.advance();
        if self.run.skips_invalid() && !tally.errors.is_empty() && self.brake.cause_in(&tally.errors).is_none() {
            let problem = tally.errors.swap_remove(0);
            tally = Tally::default();
            tally.skip(problem);
        }
        tally.note(staged);
        if !tally.errors.is_empty() {
            self.has_failed.store(true, Ordering::Relaxed);
        }
        tally
    }

    /// Fails if the result cannot be staged. That the file cannot be read is a problem of its own, like any in its text.
    fn whole(&self, file: FileRef<'_>, claims: &Claims<'a>, start: &Place, tally: &mut Tally) -> Checked<()> {
        let mut is_read = false;
        let edited = self.host.edit(file, &mut |bytes| {
            is_read = true;
            self.text(file, claims, bytes, start, tally).filter(|_| self.may_stage(tally))
        });
        if is_read {
            return edited;
        }
        tally.note(edited);
        Ok(())
    }

    fn may_stage(&self, tally: &Tally) -> bool {
        tally.errors.is_empty() && self.run.writes() && !self.has_failed.load(Ordering::Relaxed)
    }

    fn lines(&self, file: FileRef<'_>, claims: &Claims<'a>, start: Place, tally: &mut Tally) -> Checked<()> {
        let (mut source, mut chunker, mut is_rewriting) = (self.host.lines(file)?, Chunker::new(start.clone()), false);
        let batch_length = 8 * rayon::current_num_threads().min(16);
        loop {
            self.host.proceed()?;
            let (mut batch, mut bytes) = (Vec::<Chunk>::new(), 0);
            while batch.len() < batch_length
                && bytes < 32 << 20
                && let Some(chunk) = chunker.next(source.source())?
            {
                bytes += chunk.bytes.len();
                batch.push(chunk);
            }
            if batch.is_empty() {
                return if tally.errors.is_empty() { source.finish() } else { Ok(()) };
            }
            let brake = Brake::new(self.run);
            let results = batch.par_iter().enumerate().with_max_len(1).map(|(number, chunk)| {
                let mut own = Tally::default();
                let changed =
                    brake.admits(number).then(|| self.text(file, claims, &chunk.bytes, &chunk.start, &mut own));
                brake.watch(number, &own.errors);
                (changed.flatten(), own)
            });
            let results: Vec<_> = results.collect();
            brake.conclude(tally);
            if tally.is_cut_short {
                return Ok(());
            }
            for (chunk, (changed, own)) in batch.iter().zip(results) {
                tally.add(own);
                tally.warnings.truncate(MOST_PER_FILE);
                is_rewriting |= changed.is_some();
                if is_rewriting && self.may_stage(tally) {
                    source.write(
                        chunk.offset,
                        changed.as_deref().map_or_else(|| decode(&chunk.bytes, &chunk.start), Ok)?,
                    )?;
                }
                if tally.errors.len() > MOST_PER_FILE {
                    tally.errors.truncate(MOST_PER_FILE);
                    let message = format!("the file has more than {MOST_PER_FILE} problems; the rest are not listed");
                    tally.errors.push(Diagnostic::new("too-many-problems", message).at(start.location()));
                    return Ok(());
                }
            }
        }
    }

    /// The new text of a file or of a chunk, if any byte changes.
    fn text(
        &self,
        file: FileRef<'_>,
        claims: &Claims<'a>,
        bytes: &[u8],
        start: &Place,
        tally: &mut Tally,
    ) -> Option<String> {
        let text = tally.note(decode(bytes, start))?;
        let (mut output, mut offset) = (None::<String>, 0);
        for (piece, place) in pieces(text, claims.format(), start) {
            let result = place.map_or(Ok(Output::Same), |place| self.record(file, claims, place, piece, tally));
            if result.as_ref().is_err_and(|problems| self.brake.cause_in(problems).is_some()) {
                return tally.note(result).and(None);
            }
            let start = || String::with_capacity(text.len() + text.len() / 8 + 64) + &text[..offset];
            match tally.note(result).unwrap_or(Output::Same) {
                Output::Same => output.iter_mut().for_each(|output| output.push_str(piece)),
                Output::Changed(new) if piece.len() == text.len() => return Some(new),
                Output::Changed(new) => output.get_or_insert_with(start).push_str(&new),
                Output::Removed => _ = output.get_or_insert_with(start),
            }
            offset += piece.len();
        }
        output
    }

    fn record(
        &self,
        file: FileRef<'_>,
        claims: &Claims<'a>,
        place: Place,
        text: &str,
        tally: &mut Tally,
    ) -> Checked<Output> {
        let run = self.run;
        let (mut record, first_version) = claims.read(place, text)?;
        run.admit(&record, file.store, first_version, tally)?;
        let (known, fatal): (Vec<_>, _) =
            run.check(&record, &Isolated).into_iter().partition(|problem| run.is_one_off() && is_mendable(problem));
        refuse(fatal)?;
        let reject = |record: &Record<'_>| self.host.reject(file, record.text());
        let Progress { version, mut is_changed, fate, is_unwritten } =
            advance(run, &run.steps, &mut record, first_version, tally, reject)?;
        if fate == Fate::Removed {
            tally.counts.removed += 1;
            return Ok(Output::Removed);
        }
        let target = Schemas::only(run.schema(version));
        if is_unwritten {
            if let Some(new) = known.is_empty().then(|| self.final_text(&mut record, target)).flatten() {
                tally.counts.changed += usize::from(new != text);
                return Ok(if new == text { Output::Same } else { Output::Changed(new) });
            }
            is_changed |= render(&mut record, tally)?;
        }
        record.schemas = target;
        if is_changed || !std::ptr::eq(run.schema(version), run.schema(first_version)) {
            let is_known = |problem: &Diagnostic| known.iter().any(|old| old.message == problem.message);
            let (remaining, new): (Vec<_>, _) = run.check(&record, &Isolated).into_iter().partition(is_known);
            tally.warnings.extend(remaining);
            refuse(run.of_result(new)).inspect_err(|_| reject(&record))?;
        } else {
            tally.warnings.extend(known);
        }
        self.site.iter().for_each(|site| super::note_broken_links(site, &record, tally));
        if matches!(run.task, Task::Read { .. } | Task::Verify) {
            self.host.visit(&record);
        }
        let is_changed = is_changed && record.text() != text;
        tally.counts.changed += usize::from(is_changed);
        Ok(if is_changed { Output::Changed(record.into_text()) } else { Output::Same })
    }

    /// The text of a valid result, if there is a quick way to it. A message would need the text's tree for its line.
    fn final_text(&self, record: &mut Record<'a>, target: Schemas<'a>) -> Option<String> {
        let text = self.run.writes().then(|| record.render_text())??;
        let own = std::mem::replace(&mut record.schemas, target);
        let is_valid = self.run.check(record, &Isolated).is_empty();
        record.schemas = own;
        is_valid.then_some(text)
    }
}

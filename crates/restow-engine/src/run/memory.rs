//! Stores that are held in memory.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::Mutex;

use super::{Change, FileRef, Host, Lines, Outcome, Run, Spooled};
use crate::{Checked, Diagnostic, locked};

/// The texts of some stores' files, by each store's position and the path in it.
pub type Texts = BTreeMap<(usize, String), String>;

/// Runs a task on stores in memory. The source is not changed.
pub fn in_memory(run: &Run<'_>, source: &Texts) -> Checked<(Outcome, Texts)> {
    let host = Memory { source, written: Mutex::default(), removed: Mutex::default(), spool: Mutex::default() };
    let scopes: Vec<_> = (0..run.stores.len()).map(|store| run.scope(store)).collect();
    let mut listings = vec![Vec::new(); run.stores.len()];
    for (store, path) in source.keys().filter(|(store, path)| scopes[*store].selects(path)) {
        listings[*store].push(path.into());
    }
    let outcome = run.execute(&host, &listings).map_err(|failure| failure.errors)?;
    let mut result = source.clone();
    locked(&host.removed).iter().for_each(|file| drop(result.remove(file)));
    result.append(&mut locked(&host.written));
    Ok((outcome, result))
}

struct Memory<'m> {
    source: &'m Texts,
    written: Mutex<Texts>,
    removed: Mutex<Vec<(usize, String)>>,
    spool: Mutex<Vec<String>>,
}

fn name(file: FileRef<'_>) -> (usize, String) {
    (file.store, file.path.to_string())
}

impl Memory<'_> {
    fn text(&self, file: FileRef<'_>) -> &str {
        self.source.get(&name(file)).map_or("", String::as_str)
    }
}

impl Host for Memory<'_> {
    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Checked<()> {
        if let Some(text) = edit(self.text(file).as_bytes()) {
            locked(&self.written).insert(name(file), text);
        }
        Ok(())
    }

    fn lines(&self, file: FileRef<'_>) -> Checked<Box<dyn Lines + '_>> {
        let source = self.text(file);
        Ok(Box::new(MemoryLines { host: self, name: name(file), source, rest: source.as_bytes(), output: None }))
    }

    fn stage(&self, change: Change<'_>) -> Checked<()> {
        let (written, removed) = match change {
            Change::Write { file, parts, .. } => (Some((name(file), parts.collect::<Result<_, _>>()?)), None),
            Change::Move { from, to } => (Some((name(to), self.text(from).to_owned())), Some(name(from))),
            Change::Remove(file) => (None, Some(name(file))),
        };
        locked(&self.written).extend(written);
        locked(&self.removed).extend(removed);
        Ok(())
    }

    fn spool(&self, text: &str) -> Result<Spooled, Diagnostic> {
        let mut spool = locked(&self.spool);
        spool.push(text.to_owned());
        Ok(Spooled { offset: spool.len() as u64 - 1, length: text.len() as u32 })
    }

    fn unspool(&self, spooled: Spooled) -> Result<String, Diagnostic> {
        Ok(locked(&self.spool).get(spooled.offset as usize).cloned().unwrap_or_default())
    }
}

struct MemoryLines<'m> {
    host: &'m Memory<'m>,
    name: (usize, String),
    source: &'m str,
    rest: &'m [u8],
    output: Option<String>,
}

impl Lines for MemoryLines<'_> {
    fn source(&mut self) -> &mut dyn BufRead {
        &mut self.rest
    }
    fn write(&mut self, unchanged: u64, text: &str) -> Checked<()> {
        let start = || self.source.get(..unchanged as usize).unwrap_or_default().to_owned();
        self.output.get_or_insert_with(start).push_str(text);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Checked<()> {
        let Self { host, name, output, .. } = *self;
        locked(&host.written).extend(output.map(|text| (name, text)));
        Ok(())
    }
}

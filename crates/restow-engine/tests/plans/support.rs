use restow_engine::definition::{Definition, Includes};
use restow_engine::expr::Functions;
use restow_engine::run::{KeptIds, Outcome, Run, StoreState, Task, Texts, in_memory};
use restow_engine::schema::Schema;
use restow_engine::signing::Keyring;
use restow_engine::{Chain, Checked, Diagnostic};

pub(crate) const STORES: [&str; 2] = ["main", "archive"];

/// An included file is its own name, so that a case can write `functions: "def f: 1;"`.
pub(crate) struct Inline;

impl Includes for Inline {
    fn read(&self, _: &str, path: &str) -> Result<(String, String), Diagnostic> {
        Ok(("included".into(), path.into()))
    }
}

pub(crate) fn schema(text: &str) -> Checked<Schema> {
    Schema::compile(&Definition::parse("schema.yaml", text)?, &Functions::default(), &Inline)
}

/// Runs one migration, between two schemas or within one.
pub(crate) fn migrate(schemas: &[&str], migration: &str, files: &Texts) -> Checked<(Outcome, Texts)> {
    let migration = Definition::parse("migration.yaml", migration)?;
    let (from, to) = restow_engine::plan::Plan::versions(&migration)?;
    let schemas: Vec<_> = [from, to]
        .into_iter()
        .zip(schemas)
        .map(|(version, text)| (version, Definition::parse("schema.yaml", text).unwrap()))
        .collect();
    let chain = Chain::compile(&schemas, &[migration], &Functions::default(), &Inline)?;
    let stores = STORES.map(|name| StoreState { name: name.into(), ..StoreState::default() });
    let (kept_ids, keyring) = (KeptIds::default(), Keyring::default());
    in_memory(&Run::new(&chain, &stores, Task::Migrate { target: 1, kept_ids: &kept_ids }, &keyring)?, files)
}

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

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % count
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("RESTOW_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

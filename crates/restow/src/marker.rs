//! `.restow-version`: a store's version, and a checksum of each migration that has been applied to it.

use std::collections::BTreeMap;

use restow_document::decode;
use restow_engine::definition::Definition;
use restow_engine::run::StoreState;
use restow_engine::{Chain, Diagnostic, Version};
use serde::Deserialize;

use crate::Migrations;
use crate::error::{Error, Result, location};
use crate::lifecycle::{self, MARKER};
use crate::stores::Located;

/// No marker comes near this.
pub(crate) const LARGEST_MARKER: u64 = 16 << 20;

#[derive(Clone, Deserialize)]
pub(crate) struct Marker {
    pub(crate) version: Version,
    /// By the version that each migration leads to.
    #[serde(default)]
    applied: BTreeMap<Version, String>,
}

impl Marker {
    pub(crate) fn parse(store: &Located, bytes: &[u8]) -> Result<Self> {
        let path = store.root().join(MARKER);
        let text = decode(bytes).map_err(|error| Diagnostic::new(error.code(), error).at(location(&path)));
        let marker = text
            .and_then(|text| Definition::parse(&path.to_string_lossy(), text))
            .and_then(|file| file.decode(file.root()));
        marker.map_err(|problem| {
            problem.with_hint("`restow baseline VERSION` checks the store and writes a new marker").into()
        })
    }

    /// The marker of a store at some position. It keeps what an earlier one says of migrations that have been deleted.
    pub(crate) fn at(chain: &Chain, position: usize, earlier: Option<&Self>) -> Self {
        let mut applied = earlier.map(|marker| marker.applied.clone()).unwrap_or_default();
        applied.retain(|version, _| *version <= chain.versions()[0]);
        applied.extend(chain.plans()[..position].iter().map(|plan| (plan.to.clone(), plan.checksum.clone())));
        Self { version: chain.versions()[position].clone(), applied }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = format!("version: {}\n", self.version.to_value().to_json());
        if !self.applied.is_empty() {
            text += "applied:\n";
            text.extend(self.applied.iter().map(|(version, checksum)| format!("  \"{version}\": \"{checksum}\"\n")));
        }
        text
    }

    fn position(&self, store: &Located, chain: &Chain) -> Result<usize> {
        let latest = &chain.versions()[chain.latest()];
        if self.version > *latest {
            let (found, latest) = (self.version.clone().into(), latest.clone().into());
            return Err(Error::StorageTooNew { path: store.root().to_owned(), found, latest });
        }
        let position =
            chain.position(&self.version).map_err(|problem| problem.at(location(&store.root().join(MARKER))))?;
        let changed = chain.plans()[..position]
            .iter()
            .filter(|plan| self.applied.get(&plan.to).is_some_and(|sum| *sum != plan.checksum));
        let problems = changed.map(|plan| {
            let message = format!("the migration to {} has changed since it was applied to {}", plan.to, store.root().display());
            let hint = format!("undo the change and put it in a new migration; if the store is right as it is, run `restow baseline {}`", self.version);
            plan.operations.file().blame(None, Diagnostic::new("migration-changed", message).with_hint(hint))
        });
        restow_engine::diagnostic::refuse(problems.collect())?;
        Ok(position)
    }
}

/// How a run is to see a store that is at some position.
pub(crate) fn state_at(store: &Located, version: usize) -> StoreState {
    StoreState {
        name: store.dir.name.as_str().into(),
        version,
        is_mixed: store.entry.mixed,
        is_frozen: store.is_left_out,
        is_vault: store.root().join(".obsidian").is_dir(),
    }
}

/// Reads each store's marker with `read`, and checks it against the migration set.
pub(crate) fn survey(
    stores: &[Located],
    migrations: &Migrations,
    read: impl Fn(usize) -> Result<Option<Vec<u8>>, lifecycle::Error>,
) -> Result<Vec<(StoreState, Option<Marker>)>> {
    check_any_exists(stores)?;
    let chain = &migrations.compiled()?.chain;
    let survey = |(at, store): (usize, &Located)| {
        let marker = migrations.source.as_ref().and_then(|_| read(at).transpose()).transpose()?;
        let marker = marker.map(|bytes| Marker::parse(store, &bytes)).transpose()?;
        let version = match &marker {
            Some(marker) => marker.position(store, chain)?,
            // A store that is not there has nothing to migrate.
            None if migrations.source.is_none() || !store.exists() => chain.latest(),
            None => assumed(store, chain)?,
        };
        Ok((state_at(store, version), marker))
    };
    stores.iter().enumerate().map(survey).collect()
}

/// Some of a set's stores may be absent. If all are, the path is more likely wrong.
pub(crate) fn check_any_exists(stores: &[Located]) -> Result<()> {
    let absent = |store: &Located| {
        Diagnostic::new("no-such-store", format!("the store `{}` is not at {}", store.dir.name, store.root().display()))
            .with_hint("check its `path` in restow.yaml, or name it with --store NAME=PATH")
    };
    if stores.iter().any(Located::exists) { Ok(()) } else { Err(stores.iter().map(absent).collect::<Vec<_>>().into()) }
}

fn assumed(store: &Located, chain: &Chain) -> Result<usize> {
    let missing = |why: String, hint: String| {
        let message = format!("{} has no {MARKER}{why}", store.root().display());
        Err(Diagnostic::new("missing-marker", message).with_hint(hint).into())
    };
    if let Some(run) = lifecycle::last_run(&store.dir)?.filter(|run| run.has_marker) {
        let version = run.version_after.unwrap_or_else(|| "VERSION".into());
        return missing(
            ", though its last run left one".into(),
            format!("restore the file, or run `restow baseline {version}`"),
        );
    }
    match &store.entry.assume_version {
        Some(version) => Ok(chain.position(version).map_err(|problem| problem.prefixed("`assume-version`: "))?),
        None if store.entry.mixed => Ok(0),
        None => missing(
            ", so its version is not known".into(),
            "run `restow baseline VERSION`, or give the store an `assume-version` in restow.yaml".into(),
        ),
    }
}

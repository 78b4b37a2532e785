//! Moving files and folders, with every link following.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use restow_document::{Format, Text};
use restow_engine::Diagnostic;
use restow_engine::expr::Expr;
use restow_engine::file_path::{ancestors, base_name, is_within, split_folder};
use restow_engine::run::{Run, Task};
use restow_engine::schema::Schema;

use super::arguments::Argument;
use super::{Migrator, Report, Session};
use crate::error::{Result, location};
use crate::lifecycle::{Below, MARKER, RunKind};
use crate::pipeline::SIGNPOSTS;
use crate::stores::Located;

impl Migrator<'_> {
    /// Moves files and folders as `mv` does, creating parents and overwriting nothing. Links and references follow.
    ///
    /// `url` is a jq expression for each page's address, on a site that links by address.
    pub fn move_files(
        &self,
        sources: &[impl AsRef<Path>],
        destination: impl AsRef<Path>,
        url: Option<&str>,
    ) -> Result<Report> {
        let (stores, destination) = (self.locate()?, destination.as_ref());
        let base = self.base(&stores)?;
        let arguments: Vec<Argument> =
            sources.iter().map(AsRef::as_ref).chain([destination]).map(|path| Argument::path(&base, path)).collect();
        self.in_store_of(stores, &arguments, |migrator, stores, store| {
            let mut paths =
                arguments.iter().map(|argument| argument.within(&stores[store])).collect::<Result<Vec<_>>>()?;
            let to = paths.pop().unwrap_or_default();
            // Where letter case is ignored, a folder that only changes its case seems to be there already.
            let is_folder = base.join(destination).is_dir()
                && !paths
                    .iter()
                    .any(|from| *from != to && from.eq_ignore_ascii_case(&to) && !has_entry(stores[store].root(), &to));
            // As in a shell, `mv old/ new/` renames a folder.
            let ends_as_folder = destination.to_string_lossy().ends_with(std::path::is_separator);
            let goes_inside = is_folder || paths.len() > 1 || (ends_as_folder && !arguments[0].path.is_dir());
            let new_path = |from: &str| match goes_inside {
                true => format!("{to}/{}", base_name(from)).trim_start_matches('/').to_owned(),
                false => to.clone(),
            };
            let pairs: Vec<(&str, String)> = paths.iter().map(|from| (from.as_str(), new_path(from))).collect();
            let description = format!(
                "{}{} to {to}",
                paths.first().map_or("", String::as_str),
                if paths.len() > 1 { " ..." } else { "" }
            );
            migrator.transact(stores, self.options(RunKind::Mv, description), &|session| {
                session.move_all(store, &pairs, url)
            })
        })
    }
}

/// Whether a path's folder lists it under exactly that name.
fn has_entry(root: &Path, path: &str) -> bool {
    let (folder, name) = split_folder(path);
    std::fs::read_dir(root.join(folder)).is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() == name))
}

/// A warning for a move that changes what a file is taken for.
fn surprise(schema: &Schema, store: &Located, from: &str, to: &str) -> Option<Diagnostic> {
    let collection = |path| schema.collection_of(&store.dir.name, path).ok().flatten();
    let problem = match (collection(from), Format::of_path(from), Format::of_path(to)) {
        (Some(old), ..) if collection(to).is_none() => {
            Diagnostic::new("leaves-collection", format!("as `{to}` it is no record of `{}` any more", old.name))
        }
        (None, Some(old), Some(new)) if old.name() != new.name() => {
            Diagnostic::new("not-converted", format!("`{to}` will still hold {}", old.name()))
                .with_hint("to convert a file, set its `$file` with `restow edit`")
        }
        _ => return None,
    };
    Some(problem.at(location(&store.root().join(from))))
}

impl Session<'_> {
    fn move_all(&mut self, store: usize, pairs: &[(&str, String)], url: Option<&str>) -> Result<()> {
        let (mut states, _) = self.survey()?;
        let root = self.stores[store].root();
        let is_vault = |folder: &str| root.join(folder).join(".obsidian").is_dir();
        let vault = pairs.first().and_then(|(from, _)| ancestors(from).find(|folder| is_vault(folder)));
        states[store].is_vault |= vault.is_some();
        let mut moves = BTreeMap::new();
        pairs.iter().try_for_each(|(from, to)| self.plan_move(store, from, to, &mut moves))?;
        let url = url.map(|url| Expr::compile(url, &self.chain.schemas()[states[store].version].functions)).transpose();
        let url = url.map_err(|error| Diagnostic::from(error).prefixed("in the address: "))?;
        let run = Run::new(self.chain, &states, Task::Move { moves: &moves, url: url.as_ref() }, self.keyring)?;
        let mut listings = self.list(&run)?;
        // A name in one vault never means a note of the vault beside it.
        if let Some(own) = vault {
            let folders: BTreeSet<&str> = listings[store].iter().flat_map(|file| ancestors(file)).collect();
            let is_involved = |folder: &str| {
                is_within(folder, own)
                    || pairs.iter().any(|(from, to)| is_within(from, folder) || is_within(to, folder))
            };
            let others: Vec<String> = folders
                .into_iter()
                .filter(|folder| !is_involved(folder) && is_vault(folder))
                .map(str::to_owned)
                .collect();
            listings[store].retain(|file| !others.iter().any(|other| is_within(file, other)));
        }
        let schema = &self.chain.schemas()[states[store].version];
        self.report
            .warnings
            .extend(moves.iter().filter_map(|(from, to)| surprise(schema, &self.stores[store], from, to)));
        self.execute(&run, &listings, None)
    }

    fn plan_move(&self, store: usize, from: &str, to: &str, moves: &mut BTreeMap<Text, Text>) -> Result<()> {
        let located = &self.stores[store];
        let refuse = |code, path: &str, message: String| {
            Err(Diagnostic::new(code, message).at(location(&located.root().join(path))).into())
        };
        if is_within(to, from) {
            return refuse(
                "invalid-move",
                from,
                format!("`{from}` cannot move {}", if to == from { "to where it is" } else { "into itself" }),
            );
        }
        if from == MARKER || located.own_paths.iter().any(|own| is_within(own, from) || is_within(from, own)) {
            return refuse("invalid-move", from, format!("`{from}` is part of the migration set or holds some of it"));
        }
        let walk = self.access.scan(store, Arc::new(Below(from.to_owned())))?;
        if let Some(link) = walk.skipped_links.first() {
            return refuse(
                "symbolic-link",
                link,
                format!("`{link}` is a symbolic link, which restow does not move; move it first"),
            );
        }
        if let Some(file) = walk.files.iter().find(|file| SIGNPOSTS.contains(&base_name(file))) {
            return refuse(
                "invalid-move",
                file,
                format!("`{file}` belongs to another store or migration set; move that without restow"),
            );
        }
        let folders: Vec<&String> = walk.folders.iter().filter(|folder| is_within(folder, from)).collect();
        if walk.files.is_empty() && folders.is_empty() {
            return refuse("no-files", from, format!("there is no file or folder `{from}`"));
        }
        let moved = |path: &str| format!("{to}{}", &path[from.len()..]);
        moves.extend(walk.files.iter().map(|file| (file.clone(), moved(file).into())));
        Ok(folders.into_iter().try_for_each(|folder| self.access.move_folder(store, folder, &moved(folder)))?)
    }
}

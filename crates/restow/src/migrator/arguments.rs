//! From paths and globs as the user gave them to those in a store.

use std::path::{Path, PathBuf};

use restow_engine::Diagnostic;
use restow_engine::globs::Globs;

use super::Migrator;
use crate::error::{Result, cannot};
use crate::stores::{Located, normalize, relative};
use crate::{Migrations, Stores};

/// An argument that names files.
pub(super) struct Argument {
    /// The part before any wildcard: absolute, and with the links in its folders resolved.
    pub(super) path: PathBuf,
    /// The rest.
    glob: Option<String>,
    excludes: bool,
}

impl Argument {
    pub(super) fn path(base: &Path, path: &Path) -> Self {
        let path = base.join(path);
        // The last step stays as it is, so that a symbolic link is seen for what it is.
        let resolved = path
            .ancestors()
            .skip(usize::from(path.file_name().is_some()))
            .find_map(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
        Self { path: normalize(&resolved.unwrap_or(path)), glob: None, excludes: false }
    }

    /// The name of a file that exists is never a glob, since a shell may have expanded one to it.
    pub(super) fn glob(base: &Path, text: &str) -> Self {
        let exists = |text: &str| base.join(text).symlink_metadata().is_ok();
        let (excludes, text) =
            text.strip_prefix('!').filter(|_| !exists(text)).map_or((false, text), |rest| (true, rest));
        let wildcard = text.find(['*', '?', '[', '{']).filter(|_| !exists(text));
        let (fixed, glob) = match wildcard {
            Some(at) => text.split_at(text[..at].rfind('/').map_or(0, |slash| slash + 1)),
            None if !excludes && base.join(text).is_dir() => (text, "**/*"),
            None => return Self { excludes, ..Self::path(base, text.as_ref()) },
        };
        Self {
            path: Self::path(base, &Path::new(fixed).join("*")).path.with_file_name(""),
            glob: Some(glob.to_owned()),
            excludes,
        }
    }

    /// The path in a store.
    pub(super) fn within(&self, store: &Located) -> Result<String> {
        relative(&self.path, store.root()).ok_or_else(|| {
            Diagnostic::new(
                "outside-store",
                format!("{} is outside the store {}", self.path.display(), store.root().display()),
            )
            .with_hint("a run stays in one store: run it from a folder that holds all its files, or choose one with -C")
            .into()
        })
    }
}

/// The globs for some arguments in a store.
pub(super) fn globs(arguments: &[Argument], store: &Located) -> Result<Globs> {
    let mut globs = Globs::default();
    for argument in arguments {
        let (path, sign) = (argument.within(store)?, if argument.excludes { "!" } else { "./" });
        match &argument.glob {
            None if !argument.excludes => globs.add_name(&path),
            None => globs.add(&format!("!{}", globset::escape(&path)))?,
            Some(glob) if path.is_empty() => globs.add(&format!("{sign}{glob}"))?,
            Some(glob) => globs.add(&format!("{sign}{}/{glob}", globset::escape(&path)))?,
        }
    }
    Ok(globs)
}

pub(super) fn working_directory() -> Result<PathBuf> {
    std::env::current_dir()
        .and_then(|folder| folder.canonicalize())
        .map_err(|error| cannot("open", ".".as_ref(), &error).into())
}

impl Migrator<'_> {
    /// The folder that relative arguments start from: the working directory if the caller says so, else the first store.
    pub(super) fn base(&self, stores: &[Located]) -> Result<PathBuf> {
        match stores.iter().find(|store| !store.is_left_out).filter(|_| !self.is_relative_to_working_directory) {
            Some(store) => Ok(store.root().to_owned()),
            None => working_directory(),
        }
    }

    /// Runs a one-off change in the store that holds its arguments, with every other store left out. Outside all
    /// configured stores, it runs as it would with no migration set.
    pub(super) fn in_store_of<T>(
        &self,
        mut stores: Vec<Located>,
        arguments: &[Argument],
        change: impl FnOnce(&Migrator<'_>, &[Located], usize) -> Result<T>,
    ) -> Result<T> {
        let included = || arguments.iter().filter(|argument| !argument.excludes);
        let holds =
            |store: &Located| !store.is_left_out && included().any(|argument| argument.path.starts_with(store.root()));
        let holder = stores
            .iter()
            .enumerate()
            .filter(|(_, store)| holds(store))
            .max_by_key(|(_, store)| store.root().as_os_str().len());
        if let Some(at) = holder
            .map(|(at, _)| at)
            .or((self.migrations.source.is_none() || !self.is_relative_to_working_directory).then_some(0))
        {
            stores.iter_mut().enumerate().for_each(|(other, store)| store.is_left_out = other != at);
            return change(self, &stores, at);
        }
        let none = Migrations::none();
        let outside = Migrator { stores: Stores::around(&working_directory()?), migrations: &none, ..self.clone() };
        let mut around = outside.locate()?;
        let reached = globs(arguments, &around[0])?;
        // Its records would be changed without its lock or its schema.
        let is_reached = |store: &&Located| {
            let is_named =
                included().any(|argument| argument.glob.is_none() && store.root().starts_with(&argument.path));
            is_named || relative(store.root(), around[0].root()).is_some_and(|root| reached.enters(&root))
        };
        if let Some(store) = stores.iter().find(is_reached) {
            let message = format!("the paths reach into the store `{}` from outside it", store.dir.name);
            let hint = format!(
                "start them with {}, or exclude that folder with a glob that starts with `!`",
                store.root().display()
            );
            return Err(Diagnostic::new("outside-store", message).with_hint(hint).into());
        }
        // A move out here must not touch the stores either.
        around[0].own_paths = stores.iter().filter_map(|store| relative(store.root(), around[0].root())).collect();
        change(&outside, &around, 0)
    }
}

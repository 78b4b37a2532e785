//! The files of a migration set, on disk or compiled in.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use restow_document::{Format, MAX_DOCUMENT_BYTES, Text, decode};
use restow_engine::definition::{Definition, Includes};
use restow_engine::file_path::{base_name, split_folder};
use restow_engine::{Diagnostic, Location};

use super::{CONFIG, ConfigFile};
use crate::error::cannot;
use crate::lifecycle::{Below, Files};

pub(crate) enum Source {
    Folder {
        folder: PathBuf,
        config: String,
        /// The path and text of a file that counts as there.
        draft: Option<(String, String)>,
    },
    Memory(BTreeMap<String, Cow<'static, [u8]>>),
}

/// Reads a set's files by their paths in it, and remembers which ones it was asked for.
pub(crate) struct Reader<'s> {
    source: &'s Source,
    read: RefCell<Vec<String>>,
}

impl<'s> Reader<'s> {
    pub(crate) fn new(source: &'s Source) -> Self {
        Self { source, read: RefCell::default() }
    }

    /// What messages call a file.
    pub(crate) fn name(&self, path: &str) -> String {
        match self.source {
            Source::Folder { folder, .. } => folder.join(path).to_string_lossy().into_owned(),
            Source::Memory(_) => path.to_owned(),
        }
    }

    fn config_path(&self) -> &str {
        match self.source {
            Source::Folder { config, .. } => config,
            Source::Memory(_) => CONFIG,
        }
    }

    pub(crate) fn config_name(&self) -> String {
        self.name(self.config_path())
    }

    pub(crate) fn has_read(&self, path: &str) -> bool {
        self.read.borrow().iter().any(|read| self.name(read) == self.name(path))
    }

    /// A file's text, if it is there.
    pub(crate) fn text(&self, path: &str) -> Result<Option<String>, Diagnostic> {
        let name = self.name(path);
        let bytes = match self.source {
            Source::Memory(files) => files.get(path).map(|bytes| Cow::from(&**bytes)),
            Source::Folder { draft: Some((own, text)), .. } if own == path => Some(text.as_bytes().into()),
            Source::Folder { .. } => match std::fs::read(&name) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                read => Some(read.map_err(|error| cannot("read", name.as_ref(), &error))?.into()),
            },
        };
        let Some(bytes) = bytes else { return Ok(None) };
        self.read.borrow_mut().push(path.to_owned());
        let failed =
            |error| Diagnostic::of_document(&error, Location::file(&name), &String::from_utf8_lossy(&bytes), 1);
        decode(&bytes).map(|text| Some(text.to_owned())).map_err(failed)
    }

    pub(crate) fn definition(&self, path: &str) -> Result<Definition, Diagnostic> {
        Definition::parse(&self.name(path), &self.text(path)?.unwrap_or_default())
    }

    /// A program that gives the store's path itself needs no `restow.yaml`.
    pub(crate) fn config(&self) -> Result<ConfigFile, Diagnostic> {
        let file = self.definition(self.config_path())?;
        file.decode(file.root())
    }

    /// The paths of the YAML and JSON files directly in a folder of the set, sorted.
    pub(crate) fn definitions(&self, folder: &str) -> Result<Vec<String>, Diagnostic> {
        let mut paths: Vec<String> = match self.source {
            Source::Memory(files) => {
                files.keys().filter(|path| split_folder(path).0.strip_suffix('/') == Some(folder)).cloned().collect()
            }
            Source::Folder { folder: root, .. } => {
                let listed = std::fs::read_dir(root.join(folder)).and_then(|entries| {
                    entries.map(|entry| Ok(format!("{folder}/{}", entry?.file_name().to_string_lossy()))).collect()
                });
                match listed {
                    Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                    listed => listed.map_err(|error| cannot("list", &root.join(folder), &error))?,
                }
            }
        };
        let is_definition =
            |path: &String| matches!(Format::of_path(path), Some(Format::Yaml | Format::Json | Format::Jsonc));
        paths.retain(|path| is_definition(path) && !base_name(path).starts_with('.'));
        if let Source::Folder { draft: Some((path, _)), .. } = self.source {
            paths.extend(path.starts_with(folder).then(|| path.clone()));
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Every file below a folder of the set, by its path from there.
    pub(crate) fn tree(&self, folder: &str) -> crate::Result<Vec<(String, Vec<u8>)>> {
        match self.source {
            Source::Memory(files) => {
                let below = |path: &str| Some(path.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
                Ok(files.iter().filter_map(|(path, bytes)| Some((below(path)?, bytes.to_vec()))).collect())
            }
            Source::Folder { folder: root, .. } => {
                let files = Files::at(&root.join(folder))?;
                let read = |path: Text| Ok((path.to_string(), files.read(&path, MAX_DOCUMENT_BYTES as u64)?));
                files.walk(&Below(String::new()))?.files.into_iter().map(read).collect()
            }
        }
    }

    /// The files that were read and the folders that are the set's, if it is on disk.
    pub(crate) fn into_own_paths(self) -> Vec<PathBuf> {
        let Source::Folder { folder, .. } = self.source else { return Vec::new() };
        let folders = ["schemas", "migrations", "fixtures"].map(str::to_owned);
        self.read
            .into_inner()
            .into_iter()
            .chain(folders)
            .map(|path| crate::stores::normalize(&folder.join(path)))
            .collect()
    }
}

impl Includes for Reader<'_> {
    /// A path starts at the file that names it, or else at the set's root.
    fn read(&self, from: &str, path: &str) -> Result<(String, String), Diagnostic> {
        let beside = crate::stores::normalize(&Path::new(from).with_file_name(path));
        for candidate in [beside.to_string_lossy().replace('\\', "/"), path.to_owned()] {
            if let Some(text) = self.text(&candidate)? {
                return Ok((self.name(&candidate), text));
            }
        }
        Err(Diagnostic::new("missing-file", format!("there is no file `{path}`"))
            .with_hint("the path starts at this file's folder, or at that of restow.yaml"))
    }
}

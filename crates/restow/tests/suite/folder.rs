//! A scratch folder, and migration sets made in memory.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use restow::Migrations;

pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), text).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// The text of every file outside `.restow`.
    pub(crate) fn tree(&self) -> BTreeMap<String, String> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(self.path(&folder)).unwrap().map(Result::unwrap) {
                let path = format!("{folder}{}", entry.file_name().to_str().unwrap());
                if !entry.path().is_dir() {
                    files.insert(path.clone(), self.read(&path));
                } else if entry.file_name() != ".restow" {
                    folders.push(path + "/");
                }
            }
        }
        files
    }
}

impl AsRef<Path> for Folder {
    fn as_ref(&self) -> &Path {
        self.0.path()
    }
}

pub(crate) fn set(files: &[(&str, &str)]) -> Migrations {
    Migrations::from_files(files.iter().map(|(path, text)| (*path, text.as_bytes().to_vec())))
}

/// A set with one version, which a store has without a marker.
pub(crate) fn schema(collections: &str) -> Migrations {
    set(&[
        ("restow.yaml", "stores: { main: { assume-version: 1 } }"),
        ("schemas/1.yaml", &format!("collections: {collections}")),
    ])
}

/// Markdown notes with a title, whose `tags` become `keywords` in version 2.
pub(crate) fn notes() -> Migrations {
    restow::embed!("tests/notes")
}

/// The code of a call's first error.
#[track_caller]
pub(crate) fn code<T: Debug>(result: restow::Result<T>) -> &'static str {
    result.unwrap_err().into_problems().errors[0].code
}

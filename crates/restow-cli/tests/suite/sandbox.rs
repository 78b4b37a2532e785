//! A scratch folder to run the binary in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) const RESTOW: &str = env!("CARGO_BIN_EXE_restow");

pub(crate) type Tree = BTreeMap<String, String>;

pub(crate) struct Sandbox {
    folder: tempfile::TempDir,
}

pub(crate) struct Done {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Sandbox {
    pub(crate) fn new<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::create_dir(sandbox.path("")).unwrap();
        files.into_iter().for_each(|(path, bytes)| sandbox.write(path.as_ref(), bytes));
        sandbox
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("work").join(path)
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Every file but restow's work files.
    pub(crate) fn tree(&self) -> Tree {
        tree(&self.path(""))
    }

    /// A program that starts here, with a home folder of its own and no settings from outside.
    pub(crate) fn command(&self, program: &str) -> Command {
        let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let path = std::env::join_paths([Path::new(RESTOW).with_file_name("")].into_iter().chain(folders)).unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.path("")).stdin(Stdio::null()).env("PATH", path).env("TZ", "UTC");
        command.env("HOME", self.folder.path()).env("USERPROFILE", self.folder.path());
        let tur = ["TUR_HOME", "TUR_DATA_DIR", "TUR_PROJECT_DIR"];
        for name in ["XDG_CONFIG_HOME", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "CI"].into_iter().chain(tur) {
            command.env_remove(name);
        }
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Done {
        let output = self.command(RESTOW).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs with `--json`, and requires an exit status.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str], status: i32) -> Value {
        let done = self.run(&[&["--json"], arguments].concat());
        assert_eq!(done.status, status, "{arguments:?}\n{}{}", done.stdout, done.stderr);
        serde_json::from_str(&done.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn ok(&self, arguments: &[&str]) -> Value {
        self.json(arguments, 0)
    }

    /// Requires a refusal that changes no file, and gives the errors.
    #[track_caller]
    pub(crate) fn refused(&self, arguments: &[&str]) -> Vec<Value> {
        let before = self.tree();
        let report = self.json(arguments, 1);
        assert_eq!(self.tree(), before, "{arguments:?}");
        report["errors"].as_array().unwrap().clone()
    }
}

pub(crate) fn tree(root: &Path) -> Tree {
    let (mut files, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in
            std::fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".restow")
        {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            let name = path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                files.insert(name, String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned());
            }
        }
    }
    files
}

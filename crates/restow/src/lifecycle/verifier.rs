//! Running a program's own verifier on a disposable copy of the result.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use foldhash::HashSet;
use rayon::prelude::*;

use super::error::{Context, Error, Result};
use super::verify::{Part, Verified};
use super::{Options, names};
use crate::fs::{Attribute, Cursor, Kind, Open};

/// How much of the end of a verifier's output is reported.
const OUTPUT_LIMIT: i64 = 16 << 10;

/// Each command gets a copy of its own, since a verifier may write.
pub(super) fn run_all(verified: &Verified, commands: &[String]) -> Result<()> {
    let mut failures = Vec::new();
    let Some(host) = verified.parts.iter().find(|part| part.is_changed()).map(|part| &part.workspace) else {
        return Ok(());
    };
    for command in commands {
        host.prepare()?;
        let folder = host.staging.join("verify");
        let mut shell = shell(command);
        for (position, part) in verified.parts.iter().enumerate() {
            let store = &part.workspace.store;
            let copy = folder.join(position.to_string()).join(store.root.file_name().unwrap_or("store".as_ref()));
            copy_result(part, &copy)?;
            let name = store.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
            shell.env(format!("RESTOW_STORE_{name}"), &copy);
            if position == 0 {
                shell.current_dir(&copy).env("PWD", &copy).env("RESTOW_STORE", &copy);
            }
        }
        // Otherwise git would look upward from the copy, and find the real store's repository.
        shell.env("GIT_CEILING_DIRECTORIES", &folder);
        let failure = run(shell, &folder, &host.options).cannot("run a verifier in", &folder)?;
        host.options.check_cancelled()?;
        host.store.disk.delete_tree(&folder)?;
        failures.extend(failure.map(|(status, output)| Error::VerifierFailed {
            command: command.clone(),
            status,
            output,
        }));
    }
    Error::all(failures).inspect_err(|error| drop(verified.transaction.quarantine([], &error.to_string())))
}

#[cfg(unix)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command);
    shell
}

#[cfg(windows)]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(shell.arg("/C"), command);
    shell
}

/// Gives the status and output of a command that failed.
fn run(mut shell: Command, folder: &Path, options: &Options) -> io::Result<Option<(String, String)>> {
    // A file, unlike a pipe, neither fills up nor waits for something that the command left running.
    let mut output = tempfile::tempfile_in(folder)?;
    let mut child = shell.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
    let status = loop {
        if options.check_cancelled().is_err() {
            child.kill()?;
        }
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(None),
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    };
    let mut end = Vec::new();
    output.seek(io::SeekFrom::End(-OUTPUT_LIMIT)).or_else(|_| output.seek(io::SeekFrom::Start(0)))?;
    output.take(OUTPUT_LIMIT as u64).read_to_end(&mut end)?;
    Ok(Some((status.to_string(), String::from_utf8_lossy(&end).trim_end().into())))
}

/// Copies the store as the commit would leave it, without `.git` and restow's own folders.
fn copy_result(part: &Part, copy: &Path) -> Result<()> {
    let (workspace, store, disk) = (&part.workspace, &part.workspace.store, &part.workspace.store.disk);
    let gone = part.changes().map(|(path, ..)| path).chain(part.removed_folders.iter().map(|line| &*line.path));
    let gone: HashSet<&Path> = gone.map(Path::new).collect();
    let is_copied = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !gone.contains(path) && !names::is_own(&name) && name != ".git" && store.root.join(path) != store.backups
    };
    disk.make_folders(copy, 0o700)?;
    let mut files: Vec<(PathBuf, PathBuf)> = Vec::new();
    for entry in disk.tree(&store.root, is_copied)? {
        let (from, to) = (store.root.join(&entry.path), copy.join(&entry.path));
        match entry.kind {
            Kind::Folder => disk.make_folder(&to, 0o700).cannot("create", &to)?,
            Kind::File => files.push((from, to)),
            Kind::Link => {
                let target = disk.read_link(&from).cannot("read", &from)?;
                // A link back into the store would let the verifier write to it.
                let inside = target.is_absolute().then(|| disk.locate(&target).ok()).flatten();
                let inside = inside.and_then(|real| Some(copy.join(real.strip_prefix(&store.root).ok()?)));
                disk.make_link(&inside.unwrap_or(target), &to).cannot("create", &to)?;
            }
            Kind::Other => {}
        }
    }
    for (line, _) in &part.created_folders {
        disk.make_folders(&copy.join(&line.path), 0o700)?;
    }
    let staged = part.changes().filter(|(path, ..)| *path != names::IDS);
    files.extend(
        staged.filter_map(|(path, entry, _)| Some((workspace.slot(entry.staged.as_ref()?.slot), copy.join(path)))),
    );
    files.par_iter().try_for_each(|(from, to)| {
        let Some((source, stat)) = disk.open_file(from)? else { return Ok(()) };
        let target = disk.open(to, Open::Create(stat.mode & 0o777)).cannot("create", to)?;
        let source = workspace.options.interruptible(Cursor { file: source, offset: 0 });
        super::digest::copy(source, Cursor { file: &*target, offset: 0 }, stat.size).cannot("copy", from)?;
        target.set(Attribute::Modified(stat.modified)).cannot("copy", from)
    })
}

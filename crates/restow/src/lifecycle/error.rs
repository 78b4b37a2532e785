//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Unless [`Error::needs_recovery`] or its message says otherwise, the stores are as they were.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}", file.display())]
    Io { action: &'static str, file: PathBuf, source: io::Error },
    #[error("{} has {size} bytes, and the limit is {limit}", file.display())]
    TooLarge { file: PathBuf, size: u64, limit: u64 },
    #[error("the name of {} is not UTF-8", file.display())]
    NameNotUtf8 { file: PathBuf },
    #[error("the path {path:?} is not allowed: {reason}")]
    ForbiddenPath { path: String, reason: &'static str },
    #[error("{} is a symbolic link, and restow does not follow those", file.display())]
    SymbolicLink { file: PathBuf },
    #[error("{} is not a regular file", file.display())]
    NotAFile { file: PathBuf },
    #[error("{} is not a folder", file.display())]
    NotAFolder { file: PathBuf },
    #[error("{} already exists", file.display())]
    AlreadyExists { file: PathBuf },
    #[error("the run would write {} twice", file.display())]
    WrittenTwice { file: PathBuf },
    #[error("{} and {} would be one name on a case-insensitive file system", file.display(), other.display())]
    NameCollision { file: PathBuf, other: PathBuf },
    #[error("cannot keep the {what} of {}: {source}", file.display())]
    MetadataNotKept { what: &'static str, file: PathBuf, source: io::Error },
    #[error("{} cannot be changed: {reason}", file.display())]
    NotReplaceable { file: PathBuf, reason: String },
    #[error("{} is locked by {holder}", file.display())]
    Locked { file: PathBuf, holder: String },
    #[error("the lock pattern {pattern:?} is not valid: {reason}")]
    InvalidLockPattern { pattern: String, reason: String },
    #[error("another program {what} {} during the run", file.display())]
    OtherWriter { file: PathBuf, what: &'static str },
    #[error("the staged copy of {} does not hold what was written to it", file.display())]
    StagedCopyDiffers { file: PathBuf },
    #[error("the verifier `{command}` failed ({status}){}{output}", if output.is_empty() { "" } else { ":\n" })]
    VerifierFailed { command: String, status: String, output: String },
    #[error("interrupted before anything was changed")]
    Interrupted,
    #[error("a run in {} has not finished its commit", file.display())]
    JournalPending { file: PathBuf },
    #[error("the run is committed but could not be finished: {source}")]
    CommitUnfinished { source: Box<Error> },
    #[error("the journal {} was made for {made_in}", file.display())]
    JournalFromElsewhere { file: PathBuf, made_in: String },
    #[error("the journal {} cannot be used: {reason}", file.display())]
    JournalDamaged { file: PathBuf, reason: String },
    #[error("the store `{store}` at {} decides whether the interrupted run counts, and it is missing", file.display())]
    DecidingStoreMissing { store: String, file: PathBuf },
    #[error("recovery finished the run except for {}, whose staged copy is gone or damaged", file.display())]
    StagedCopyLost { file: PathBuf },
    #[error("the log entry {} cannot be read: {reason}", file.display())]
    LogDamaged { file: PathBuf, reason: String },
    #[error("the snapshot {} is damaged: {reason}", file.display())]
    SnapshotDamaged { file: PathBuf, reason: String },
    #[error("{} has format {found}, which this version of restow does not know", file.display())]
    UnknownFormat { file: PathBuf, found: u32 },
    #[error("there is no snapshot {name}")]
    SnapshotNotFound { name: String },
    #[error("the snapshot {} is of another store, `{store}`", file.display())]
    SnapshotOfOtherStore { file: PathBuf, store: String },
    #[error("there is no run left to undo")]
    NothingToUndo,
    #[error("{} was {what} after the run, and a rollback would discard that", file.display())]
    LaterWork { file: PathBuf, what: &'static str },
    #[error("{} was created after the run, and would stay at the newer version", file.display())]
    LaterRecord { file: PathBuf },
    #[error("the run also changed the store `{store}`, which is left out here or was another folder")]
    StoreLeftOut { store: String },
    #[error("the run cannot go on, because an earlier part of it failed")]
    Incomplete,
    #[error("the transaction has no store number {0}")]
    NoSuchStore(usize),
    /// Two or more problems, in a fixed order. See [`Error::problems`].
    #[error("{}", .0.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))]
    Several(Vec<Error>),
}

impl Error {
    /// A stable name for the kind of failure; for several, the first one's.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Io { .. } if self.is_disk_full() => "disk-full",
            Self::Io { .. } => "io",
            Self::TooLarge { .. } => "file-too-large",
            Self::NameNotUtf8 { .. } => "name-not-utf8",
            Self::ForbiddenPath { .. } => "forbidden-path",
            Self::SymbolicLink { .. } => "symbolic-link",
            Self::NotAFile { .. } => "not-a-file",
            Self::NotAFolder { .. } => "not-a-folder",
            Self::AlreadyExists { .. } => "file-exists",
            Self::WrittenTwice { .. } => "written-twice",
            Self::NameCollision { .. } => "name-collision",
            Self::MetadataNotKept { .. } => "metadata-not-kept",
            Self::NotReplaceable { .. } => "not-replaceable",
            Self::Locked { .. } => "locked",
            Self::InvalidLockPattern { .. } => "invalid-lock-pattern",
            Self::OtherWriter { .. } => "changed-during-run",
            Self::StagedCopyDiffers { .. } => "staged-copy-differs",
            Self::VerifierFailed { .. } => "verifier-failed",
            Self::Interrupted => "interrupted",
            Self::JournalPending { .. } => "recovery-required",
            Self::CommitUnfinished { .. } => "commit-unfinished",
            Self::JournalFromElsewhere { .. } => "journal-from-elsewhere",
            Self::JournalDamaged { .. } => "journal-damaged",
            Self::DecidingStoreMissing { .. } => "deciding-store-missing",
            Self::StagedCopyLost { .. } => "staged-copy-lost",
            Self::LogDamaged { .. } => "log-damaged",
            Self::SnapshotDamaged { .. } => "snapshot-damaged",
            Self::UnknownFormat { .. } => "unknown-format",
            Self::SnapshotNotFound { .. } => "snapshot-not-found",
            Self::SnapshotOfOtherStore { .. } => "snapshot-of-other-store",
            Self::NothingToUndo => "nothing-to-undo",
            Self::LaterWork { .. } => "would-discard-work",
            Self::LaterRecord { .. } | Self::StoreLeftOut { .. } => "would-mix-versions",
            Self::Incomplete => "incomplete-run",
            Self::NoSuchStore(_) => "no-such-store",
            Self::Several(all) => all.first().map_or("io", Self::code),
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Io { .. } if self.is_disk_full() => "free some space; `restow backups prune` deletes old snapshots",
            Self::NameNotUtf8 { .. } => "rename it, or exclude it from the globs",
            Self::SymbolicLink { .. } => "use the real path, or replace the link with what it points to",
            Self::AlreadyExists { .. } | Self::WrittenTwice { .. } | Self::NameCollision { .. } => {
                "give each file a name of its own"
            }
            Self::MetadataNotKept { .. } => "run restow as the file's owner",
            Self::Locked { .. } => "try again when that has finished",
            Self::OtherWriter { .. } => "nothing was changed; run the command again",
            Self::StagedCopyDiffers { .. } => "nothing was changed; check the disk",
            Self::VerifierFailed { .. } => "nothing was changed; the report is in .restow/quarantine",
            Self::JournalPending { .. } => "run `restow recover`",
            Self::CommitUnfinished { .. } => "remove the cause, then run `restow recover`",
            Self::JournalFromElsewhere { .. } => "if the store was moved or copied on purpose, run `restow recover`",
            Self::JournalDamaged { .. } => {
                "move the journal away, then run `restow rollback --force --snapshot` with the newest snapshot"
            }
            Self::DecidingStoreMissing { .. } => "make it available, or run `restow recover` with `--store NAME=PATH`",
            Self::StagedCopyLost { .. } => {
                "run `restow rollback --snapshot` with the newest snapshot, then repeat the run"
            }
            Self::LogDamaged { .. } => "move the entry away; its snapshot can still be named with `--snapshot`",
            Self::SnapshotDamaged { .. } => "nothing was restored; `restow backups verify` checks the other snapshots",
            Self::UnknownFormat { .. } => "use the newer restow that wrote it",
            Self::SnapshotNotFound { .. } | Self::NothingToUndo => "`restow backups list` shows the snapshots",
            Self::LaterWork { .. } | Self::LaterRecord { .. } => {
                "`--force` rolls back anyway, and takes a snapshot first"
            }
            Self::StoreLeftOut { .. } => "roll back where the run was made, with all its stores; or use `--force`",
            Self::Several(all) => return all.first()?.hint(),
            _ => return None,
        })
    }

    /// The file concerned, as an absolute path; for several problems, the first one's.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Io { file, .. }
            | Self::TooLarge { file, .. }
            | Self::NameNotUtf8 { file }
            | Self::SymbolicLink { file }
            | Self::NotAFile { file }
            | Self::NotAFolder { file }
            | Self::AlreadyExists { file }
            | Self::WrittenTwice { file }
            | Self::NameCollision { file, .. }
            | Self::MetadataNotKept { file, .. }
            | Self::NotReplaceable { file, .. }
            | Self::Locked { file, .. }
            | Self::OtherWriter { file, .. }
            | Self::StagedCopyDiffers { file }
            | Self::JournalPending { file }
            | Self::JournalFromElsewhere { file, .. }
            | Self::JournalDamaged { file, .. }
            | Self::DecidingStoreMissing { file, .. }
            | Self::StagedCopyLost { file }
            | Self::LogDamaged { file, .. }
            | Self::SnapshotDamaged { file, .. }
            | Self::UnknownFormat { file, .. }
            | Self::SnapshotOfOtherStore { file, .. }
            | Self::LaterWork { file, .. }
            | Self::LaterRecord { file } => Some(file),
            Self::CommitUnfinished { source } => source.file(),
            Self::Several(all) => all.first()?.file(),
            _ => None,
        }
    }

    /// Whether a store may be part old and part new until it is recovered.
    pub fn needs_recovery(&self) -> bool {
        self.problems().iter().any(|problem| {
            matches!(
                problem,
                Self::JournalPending { .. }
                    | Self::CommitUnfinished { .. }
                    | Self::JournalFromElsewhere { .. }
                    | Self::JournalDamaged { .. }
                    | Self::DecidingStoreMissing { .. }
                    | Self::StagedCopyLost { .. }
            )
        })
    }

    /// Whether the rest of the run would only fail in the same way, so that there is no point in collecting more.
    pub fn stops_the_run(&self) -> bool {
        matches!(self, Self::Interrupted) || self.is_disk_full()
    }

    /// Each single problem. None of them is [`Error::Several`].
    pub fn problems(&self) -> &[Error] {
        match self {
            Self::Several(all) => all,
            one => std::slice::from_ref(one),
        }
    }

    pub(super) fn is_caused_by_full_disk(&self) -> bool {
        self.is_disk_full() || matches!(self, Self::CommitUnfinished { source } if source.is_disk_full())
    }

    pub(super) fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), StorageFull | QuotaExceeded))
    }

    /// Fails with all the problems, if there are any.
    pub(super) fn all(problems: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut all = Vec::new();
        for problem in problems {
            match problem {
                Self::Several(more) => all.extend(more),
                one if one.stops_the_run() => return Err(one),
                one => all.push(one),
            }
        }
        all.sort_by(|a, b| a.file().cmp(&b.file()));
        all.dedup_by(|a, b| a.to_string() == b.to_string());
        if all.len() > 1 { Err(Self::Several(all)) } else { all.pop().map_or(Ok(()), Err) }
    }
}

/// Says what was being done to which file.
pub(super) trait Context<T> {
    fn cannot(self, action: &'static str, file: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, action: &'static str, file: &Path) -> Result<T> {
        self.map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(source) => Error::Io { action, file: file.to_owned(), source },
        })
    }
}

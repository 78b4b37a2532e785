//! What a run needs of the world outside the engine.

use std::io::BufRead;

use restow_document::Text;

use crate::{Checked, Diagnostic, Record};

/// A file in one of a run's stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileRef<'f> {
    /// The store's position in the run.
    pub store: usize,
    /// The path from the store's root.
    pub path: &'f Text,
    /// Whether it holds records.
    pub is_record: bool,
}

/// A change to a store's files.
pub enum Change<'c> {
    /// Writes a file.
    Write {
        /// The file.
        file: FileRef<'c>,
        /// Its text. Only a large JSON Lines file comes in more than one part.
        parts: &'c mut dyn Iterator<Item = Result<String, Diagnostic>>,
        /// The file that it stems from. Unless that is the file itself, the name must be free after the run.
        like: Option<FileRef<'c>>,
    },
    /// Moves a file with its bytes unchanged.
    Move {
        /// Where it is.
        from: FileRef<'c>,
        /// Where it goes.
        to: FileRef<'c>,
    },
    /// Removes a file.
    Remove(FileRef<'c>),
}

/// Where a [`Host`] has put a text aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spooled {
    /// Where it starts, in the host's own terms.
    pub offset: u64,
    /// Its length in bytes.
    pub length: u32,
}

/// A file of any size, read in order and perhaps replaced.
pub trait Lines {
    /// The bytes that are still to be read.
    fn source(&mut self) -> &mut dyn BufRead;
    /// Adds to the replacement. The first call starts it with the first `unchanged` bytes of the file.
    fn write(&mut self, unchanged: u64, text: &str) -> Checked<()>;

    /// Stages the replacement, if there is one.
    fn finish(self: Box<Self>) -> Checked<()>;
}

/// Reads and stages files for a run, from many threads at once. Reads never see what has been staged.
pub trait Host: Sync {
    /// Calls `edit` with a file's bytes, and stages the text that it gives, if any, in their place.
    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Checked<()>;

    /// Opens a JSON Lines file.
    fn lines(&self, file: FileRef<'_>) -> Checked<Box<dyn Lines + '_>>;

    /// Stages a change.
    fn stage(&self, change: Change<'_>) -> Checked<()>;

    /// Puts a text aside, so that the run need not hold it in memory.
    fn spool(&self, text: &str) -> Result<Spooled, Diagnostic>;

    /// Gives back what was put aside.
    fn unspool(&self, spooled: Spooled) -> Result<String, Diagnostic>;

    /// Hears of a result that its schema refuses, with its text.
    fn reject(&self, _file: FileRef<'_>, _text: &str) {}

    /// Sees each valid record of a run that only reads.
    fn visit(&self, _record: &Record<'_>) {}

    /// Hears that one more file has been read.
    fn advance(&self) {}

    /// Fails once there is no point in going on, as after an interrupt.
    fn proceed(&self) -> Result<(), Diagnostic> {
        Ok(())
    }
}

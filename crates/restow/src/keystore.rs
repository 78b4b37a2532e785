//! Reads signing keys from files and folders.

use std::fs::{self, File};
use std::io::{self, Read as _};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use restow_engine::signing::{KeyError, KeyProblem, Keyring};
use zeroize::Zeroizing;

/// A larger file is no key file, and is not read further.
const LARGEST_KEY_FILE: usize = 64 * 1024;

/// Signing keys could not be loaded.
#[derive(Debug, thiserror::Error)]
pub(crate) enum KeystoreError {
    /// A file or folder could not be read.
    #[error("cannot read signing keys from {}: {error}", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// A file holds a private key that cannot be used.
    #[error("the key in {} {}", path.display(), error.problem)]
    Unusable {
        /// The key file.
        path: PathBuf,
        /// What is wrong with it.
        error: KeyError,
    },
    /// A key file is also a record, which a run would copy to its snapshot and show in its diff.
    #[error("the key in {} is among the store's records", path.display())]
    InStore {
        /// The key file.
        path: PathBuf,
    },
    /// A path that was given holds no private key.
    #[error("{} holds no private key", path.display())]
    NoKey {
        /// The file or folder.
        path: PathBuf,
    },
}

impl KeystoreError {
    /// A stable name for the kind of error.
    pub(crate) fn code(&self) -> &'static str {
        match self {
            Self::Unreadable { .. } => "key-unreadable",
            Self::Unusable { error, .. } => error.code(),
            Self::InStore { .. } => "key-in-store",
            Self::NoKey { .. } => "no-key",
        }
    }

    /// What to do about it.
    pub(crate) fn hint(&self) -> Option<String> {
        match self {
            Self::Unreadable { .. } => None,
            Self::Unusable { error, .. } => error.hint(),
            Self::InStore { .. } => Some("keep keys outside the store, or a snapshot would hold a copy".to_owned()),
            Self::NoKey { .. } => Some(
                "give an Ed25519 private key (OpenSSH, PKCS#8, JSON or a 32-byte seed), an HMAC secret in a file \
                 named `SIGNER.hmac`, or the folder that holds such files"
                    .to_owned(),
            ),
        }
    }
}

/// Loads keys. Each path is a key file or a folder of them, and must give at least one key.
///
/// In a folder, subfolders, keys of other algorithms and files that hold no private key are passed over.
pub(crate) fn load(paths: &[PathBuf]) -> Result<Keyring, KeystoreError> {
    let mut keyring = Keyring::default();
    for path in paths {
        let found = if path.is_dir() { add_folder(&mut keyring, path)? } else { add_file(&mut keyring, path)? };
        if !found {
            return Err(KeystoreError::NoKey { path: path.clone() });
        }
    }
    Ok(keyring)
}

/// Fails if a file that [`load`] takes a key from is a record of the store at `root`.
pub(crate) fn check_apart(
    paths: &[PathBuf],
    root: &Path,
    is_record: impl Fn(&str) -> bool,
) -> Result<(), KeystoreError> {
    let Ok(root) = root.canonicalize() else { return Ok(()) };
    for given in paths {
        for path in if given.is_dir() { files_in(given)? } else { vec![given.clone()] } {
            let inside = path.canonicalize().ok().and_then(|path| Some(path.strip_prefix(&root).ok()?.to_owned()));
            if inside.is_some_and(|inside| is_record(&inside.to_string_lossy().replace(MAIN_SEPARATOR, "/")))
                && add_file(&mut Keyring::default(), &path).unwrap_or(true)
            {
                return Err(KeystoreError::InStore { path });
            }
        }
    }
    Ok(())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, KeystoreError> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(unreadable(folder))?;
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}

fn add_folder(keyring: &mut Keyring, folder: &Path) -> Result<bool, KeystoreError> {
    let mut found = false;
    for path in &files_in(folder)? {
        match add_file(keyring, path) {
            Err(KeystoreError::Unusable { error, .. }) if error.problem == KeyProblem::OtherAlgorithm => {}
            added => found |= added?,
        }
    }
    Ok(found)
}

fn add_file(keyring: &mut Keyring, path: &Path) -> Result<bool, KeystoreError> {
    // The buffer never grows, which would leave a copy behind. The size is not asked for: a pipe has none.
    let limit = LARGEST_KEY_FILE + 1;
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 1));
    File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).map_err(unreadable(path))?;
    if bytes.len() > LARGEST_KEY_FILE {
        return Ok(false);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    keyring.add(&name, &bytes).map_err(|error| KeystoreError::Unusable { path: path.to_owned(), error })
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> KeystoreError {
    move |error| KeystoreError::Unreadable { path: path.to_owned(), error }
}

#[cfg(test)]
mod tests {
    use restow_engine::signing::{Algorithm, Encoding};

    use super::*;

    const OTHER_ALGORITHM: &str = r#"{"alg":"p256","seed":""}"#;

    fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        folder
    }

    fn holds(keyring: &Keyring, algorithm: Algorithm, signer: &str) -> bool {
        keyring.sign(algorithm, Encoding::Hex, signer, b"").unwrap().is_some()
    }

    #[test]
    fn loads_folders_and_files() {
        let first = folder(&[("ci.hmac", "one"), ("README", "Keys."), ("other", OTHER_ALGORITHM)]);
        fs::create_dir(first.path().join("old")).unwrap();
        let second = folder(&[("bot.hmac", "two"), ("unnamed.hmac", "three")]);
        let keyring = load(&[first.path().into(), second.path().join("bot.hmac")]).unwrap();
        let held = ["ci", "bot", "unnamed"].map(|signer| holds(&keyring, Algorithm::HmacSha256, signer));
        assert_eq!(held, [true, true, false]);
    }

    #[test]
    fn every_path_must_give_a_key() {
        let large = "x".repeat(LARGEST_KEY_FILE + 1);
        let good = folder(&[("ci.hmac", "one")]);
        let bad = folder(&[("a.pub", &"ab".repeat(32)), ("other", OTHER_ALGORITHM), ("large.hmac", &large)]);
        let code = |name| load(&[good.path().into(), bad.path().join(name)]).unwrap_err().code();
        assert_eq!(["", "a.pub", "large.hmac"].map(code), ["no-key"; 3]);
        assert_eq!(["other", "absent"].map(code), ["key-unsupported", "key-unreadable"]);
    }

    #[test]
    fn a_damaged_key_in_a_folder_is_not_passed_over() {
        let keys = folder(&[("ci.hmac", "one"), ("cut", r#"{"alg":"ed25519","seed":"AAAA"#)]);
        let message = load(&[keys.path().into()]).unwrap_err().to_string();
        assert!(message.ends_with("cut is not a valid JSON key"), "{message}");
    }

    #[test]
    fn reads_keys_that_pointbreak_wrote() {
        let Some(data) = std::env::var_os("RESTOW_TEST_DATA") else { return };
        let keys = Path::new(&data).join("pointbreak/legacy/keys");
        let keyring = load(std::slice::from_ref(&keys)).unwrap();
        for name in ["ada.pub", "ben.pub", "bot.pub", "solo.pub"] {
            assert!(holds(&keyring, Algorithm::Ed25519, &fs::read_to_string(keys.join(name)).unwrap()), "{name}");
        }
    }
}

//! What goes wrong with keys and signatures. No error holds any part of a key file.

use super::Encoding;

/// A file holds a private key that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key in `{file_name}` {problem}")]
pub struct KeyError {
    /// The key file's name.
    pub file_name: String,
    /// What is wrong with it.
    pub problem: KeyProblem,
}

/// Why a private key cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyProblem {
    /// An OpenSSH key has a passphrase.
    #[error("is protected by a passphrase")]
    EncryptedOpenSsh,
    /// A PKCS#8 key has a passphrase.
    #[error("is protected by a passphrase")]
    EncryptedPkcs8,
    /// It is a key of another kind, such as RSA.
    #[error("is not an Ed25519 key")]
    OtherAlgorithm,
    /// It starts like a key in this format, but is none.
    #[error("is not a valid {0} key")]
    Malformed(&'static str),
    /// An HMAC secret has no bytes.
    #[error("is empty")]
    Empty,
    /// Two files of one name hold different HMAC secrets.
    #[error("differs from the one in another file of that name")]
    SecondSecret,
}

impl KeyError {
    /// A stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match self.problem {
            KeyProblem::EncryptedOpenSsh | KeyProblem::EncryptedPkcs8 => "key-encrypted",
            KeyProblem::OtherAlgorithm => "key-unsupported",
            KeyProblem::Malformed(_) | KeyProblem::Empty => "key-malformed",
            KeyProblem::SecondSecret => "key-conflict",
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self.problem {
            KeyProblem::EncryptedOpenSsh => {
                "copy it to a private folder, run `ssh-keygen -p -N '' -f COPY`, and delete the copy after the run"
            }
            KeyProblem::EncryptedPkcs8 => {
                "run `openssl pkey -in KEY -out COPY` in a private folder, and delete the copy after the run"
            }
            KeyProblem::OtherAlgorithm => "give an Ed25519 key, or an HMAC secret in a file named `SIGNER.hmac`",
            KeyProblem::Malformed(_) | KeyProblem::Empty => "check that the file was copied whole",
            KeyProblem::SecondSecret => "a signer has one secret: give only the file with the right one",
        };
        Some(hint.to_owned())
    }
}

/// A signer or a signature is not written as one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SigningError {
    /// The signer names no public key.
    #[error("the signer {0:?} is not an Ed25519 public key")]
    MalformedSigner(String),
    /// The signature is in another encoding, or of another length.
    #[error("the signature is not {length} bytes in {encoding}")]
    MalformedSignature {
        /// The declared encoding.
        encoding: Encoding,
        /// How many bytes the algorithm's signatures have.
        length: usize,
    },
}

impl SigningError {
    /// A stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::MalformedSigner(_) => "signer-malformed",
            Self::MalformedSignature { .. } => "signature-malformed",
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::MalformedSigner(_) => "a signer is `did:key:z6Mk...`, `ssh-ed25519 AAAA...` or 64 hex digits",
            Self::MalformedSignature { .. } => {
                "check the schema's `algorithm` and `encoding` (base64, base64url or hex)"
            }
        };
        Some(hint.to_owned())
    }
}

//! Makes and checks signatures with the keys that the operator holds.

mod error;
mod key_file;
mod signer;
#[cfg(test)]
mod tests;

use std::fmt;

use data_encoding::{BASE64, BASE64_NOPAD, BASE64URL_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use ed25519_dalek::{PUBLIC_KEY_LENGTH, Signature, Signer as _, SigningKey};
use foldhash::HashMap;
use hmac::{Hmac, KeyInit as _, Mac as _};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::Sha256;
use zeroize::Zeroizing;

pub use self::error::{KeyError, KeyProblem, SigningError};
use self::key_file::Secret;
use self::signer::PublicKeys;

/// How a message is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Algorithm {
    /// Ed25519 (RFC 8032). The signer is the public key: `did:key:z...`, `ssh-ed25519 AAAA...` or hex.
    #[serde(rename = "ed25519")]
    Ed25519,
    /// HMAC with SHA-256. The secret of the signer `NAME` is in the key file `NAME.hmac`.
    #[serde(rename = "hmac-sha256")]
    HmacSha256,
}

/// How a signature is written. Padding and the case of hex digits do not matter when one is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Standard base64, with padding.
    #[default]
    Base64,
    /// URL-safe base64, without padding.
    Base64Url,
    /// Lower-case hex.
    Hex,
}

impl Encoding {
    fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Base64 => BASE64.encode(bytes),
            Self::Base64Url => BASE64URL_NOPAD.encode(bytes),
            Self::Hex => HEXLOWER.encode(bytes),
        }
    }

    /// Decodes exactly `N` bytes. They may be a key, so no copy stays behind.
    fn decode<const N: usize>(self, text: &str) -> Option<Zeroizing<[u8; N]>> {
        let (alphabet, text) = match self {
            Self::Base64 => (&BASE64_NOPAD, text.trim_end_matches('=')),
            Self::Base64Url => (&BASE64URL_NOPAD, text.trim_end_matches('=')),
            Self::Hex => (&HEXLOWER_PERMISSIVE, text),
        };
        let mut bytes = Zeroizing::new([0; N]);
        (alphabet.decode_len(text.len()) == Ok(N) && alphabet.decode_mut(text.as_bytes(), &mut *bytes).is_ok())
            .then_some(bytes)
    }

    fn signature<const N: usize>(self, text: &str) -> Result<Zeroizing<[u8; N]>, SigningError> {
        self.decode(text).ok_or(SigningError::MalformedSignature { encoding: self, length: N })
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Base64 => "base64",
            Self::Base64Url => "base64url",
            Self::Hex => "hex",
        })
    }
}

/// What checking a signature found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The signer signed this message.
    Valid,
    /// The signature is of another message, or by another key.
    Invalid,
    /// It is an HMAC, which cannot be checked without the signer's secret.
    KeyNotHeld,
}

/// The private keys that are held. They are wiped from memory when it is dropped.
#[derive(Default)]
pub struct Keyring {
    // Boxed, because a table that grows would leave copies of inline keys in freed memory.
    ed25519: HashMap<[u8; PUBLIC_KEY_LENGTH], Box<SigningKey>>,
    hmac: HashMap<String, Zeroizing<Vec<u8>>>,
    public_keys: PublicKeys,
}

impl Keyring {
    /// Holds the key in a key file, given the file's base name and content. False if it has no private key.
    ///
    /// An Ed25519 key is a 32-byte seed (binary, hex or base64), PKCS#8 (PEM or DER), an OpenSSH key, or
    /// `{"alg":"ed25519","seed":BASE64}`. A file named `NAME.hmac` is the HMAC secret of the signer `NAME`: its bytes
    /// as they are, less a byte order mark and the final line end if it is text.
    pub fn add(&mut self, file_name: &str, bytes: &[u8]) -> Result<bool, KeyError> {
        let error = |problem| KeyError { file_name: file_name.to_owned(), problem };
        match key_file::read(file_name, bytes).map_err(error)? {
            None => return Ok(false),
            Some(Secret::Ed25519(key)) => {
                self.ed25519.insert(key.verifying_key().to_bytes(), key);
            }
            Some(Secret::Hmac { signer, secret }) => {
                let held = self.hmac.entry(signer.to_owned()).or_insert_with(|| Zeroizing::new(secret.to_vec()));
                if held.as_slice() != secret {
                    return Err(error(KeyProblem::SecondSecret));
                }
            }
        }
        Ok(true)
    }

    /// Signs a message as `signer`. None if that signer's key is not held.
    pub fn sign(
        &self,
        algorithm: Algorithm,
        encoding: Encoding,
        signer: &str,
        message: &[u8],
    ) -> Result<Option<String>, SigningError> {
        Ok(match algorithm {
            Algorithm::Ed25519 => {
                let key = self.ed25519.get(self.public_keys.get(signer)?.as_bytes());
                key.map(|key| encoding.encode(&key.sign(message).to_bytes()))
            }
            Algorithm::HmacSha256 => self.mac(signer, message).map(|mac| encoding.encode(&mac.finalize().into_bytes())),
        })
    }

    /// Checks that `signer` signed a message. An Ed25519 key or signature of small order is never valid.
    pub fn verify(
        &self,
        algorithm: Algorithm,
        encoding: Encoding,
        signer: &str,
        message: &[u8],
        signature: &str,
    ) -> Result<Verdict, SigningError> {
        let valid = match algorithm {
            Algorithm::Ed25519 => {
                let signature = Signature::from_bytes(&*encoding.signature(signature)?);
                let public = self.public_keys.get(signer)?;
                // Signing takes less than half the time of verifying, and one message nearly always has one signature.
                // BLAKE3's hashes compare in constant time, which keeps the right one from whoever times a wrong one.
                let digest = |signature: Signature| blake3::hash(&signature.to_bytes());
                self.ed25519.get(public.as_bytes()).is_some_and(|key| digest(key.sign(message)) == digest(signature))
                    || public.verify_strict(message, &signature).is_ok()
            }
            Algorithm::HmacSha256 => {
                let tag = encoding.signature::<32>(signature)?;
                let Some(mac) = self.mac(signer, message) else { return Ok(Verdict::KeyNotHeld) };
                mac.verify_slice(&*tag).is_ok()
            }
        };
        Ok(if valid { Verdict::Valid } else { Verdict::Invalid })
    }

    fn mac(&self, signer: &str, message: &[u8]) -> Option<Hmac<Sha256>> {
        // HMAC takes a key of any length, so only the lookup can fail.
        Some(Hmac::new_from_slice(self.hmac.get(signer)?).ok()?.chain_update(message))
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").field("ed25519", &self.ed25519.len()).field("hmac", &self.hmac.len()).finish()
    }
}

//! From a signer's name to its public key.

use std::sync::{PoisonError, RwLock};

use ed25519_dalek::{PUBLIC_KEY_LENGTH, VerifyingKey};
use foldhash::HashMap;

use super::{Encoding, SigningError};

/// The multicodec prefix of an Ed25519 public key.
const ED25519_PUB: [u8; 2] = [0xed, 0x01];

/// Bounds memory in a store where every record has a signer of its own.
const REMEMBERED_SIGNERS: usize = 4096;

/// Remembers signers' keys, because decompressing one costs a tenth of a verification.
#[derive(Default)]
pub(super) struct PublicKeys(RwLock<HashMap<String, VerifyingKey>>);

impl PublicKeys {
    pub(super) fn get(&self, signer: &str) -> Result<VerifyingKey, SigningError> {
        if let Some(key) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(signer) {
            return Ok(*key);
        }
        let key = key_bytes(signer.trim())
            .and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok())
            .ok_or_else(|| SigningError::MalformedSigner(signer.chars().take(100).collect()))?;
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if known.len() < REMEMBERED_SIGNERS {
            known.insert(signer.to_owned(), key);
        }
        Ok(key)
    }
}

fn key_bytes(signer: &str) -> Option<[u8; PUBLIC_KEY_LENGTH]> {
    if let Some(identifier) = signer.strip_prefix("did:key:z") {
        // A verification method's id repeats the key after a `#`.
        let base58 = identifier.split('#').next()?;
        let mut bytes = [0; ED25519_PUB.len() + PUBLIC_KEY_LENGTH];
        let length = bs58::decode(base58).onto(&mut bytes).ok()?;
        bytes.get(..length)?.strip_prefix(&ED25519_PUB)?.try_into().ok()
    } else if signer.starts_with("ssh-ed25519") {
        Some(ssh_key::PublicKey::from_openssh(signer).ok()?.key_data().ed25519()?.0)
    } else {
        Encoding::Hex.decode(signer).map(|bytes| *bytes)
    }
}

//! Tells which private key a file holds.

use ed25519_dalek::pkcs8::spki::der::SecretDocument;
use ed25519_dalek::pkcs8::{ALGORITHM_OID, PrivateKeyInfoRef};
use ed25519_dalek::{SECRET_KEY_LENGTH, SigningKey};
use serde::Deserialize;
use zeroize::Zeroizing;

use super::{Encoding, KeyProblem};

pub(super) enum Secret<'a> {
    Ed25519(Box<SigningKey>),
    Hmac { signer: &'a str, secret: &'a [u8] },
}

type Found = Result<Option<SigningKey>, KeyProblem>;

pub(super) fn read<'a>(file_name: &'a str, bytes: &'a [u8]) -> Result<Option<Secret<'a>>, KeyProblem> {
    let text = str::from_utf8(bytes).ok().map(|text| text.trim_start_matches('\u{feff}'));
    match file_name.rsplit_once('.') {
        // A raw public key looks just like a seed.
        Some((_, extension)) if extension.eq_ignore_ascii_case("pub") => Ok(None),
        Some((signer, extension)) if extension.eq_ignore_ascii_case("hmac") => {
            let line = text.map(|text| text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text));
            match line.map_or(bytes, str::as_bytes) {
                [] => Err(KeyProblem::Empty),
                secret => Ok(Some(Secret::Hmac { signer, secret })),
            }
        }
        _ => {
            let key = match (<&[u8; SECRET_KEY_LENGTH]>::try_from(bytes), text) {
                (Ok(seed), _) => Some(SigningKey::from_bytes(seed)),
                (_, Some(text)) => from_text(text.trim())?,
                (_, None) => PrivateKeyInfoRef::try_from(bytes).ok().map(from_pkcs8).transpose()?,
            };
            Ok(key.map(|key| Secret::Ed25519(Box::new(key))))
        }
    }
}

fn from_text(text: &str) -> Found {
    if text.starts_with('{') {
        return from_json(text);
    }
    let Some((label, block)) = private_pem_block(text) else { return Ok(from_seed(text)) };
    match label {
        "OPENSSH PRIVATE KEY" => from_openssh(block).map(Some),
        "PRIVATE KEY" => {
            let malformed = KeyProblem::Malformed("PKCS#8");
            let (_, der) = SecretDocument::from_pem(block).map_err(|_| malformed)?;
            from_pkcs8(der.decode_msg().map_err(|_| malformed)?).map(Some)
        }
        "ENCRYPTED PRIVATE KEY" => Err(KeyProblem::EncryptedPkcs8),
        _ => Err(KeyProblem::OtherAlgorithm),
    }
}

/// The label and the text of the first private key among PEM blocks, which may come with certificates and notes.
fn private_pem_block(text: &str) -> Option<(&str, &str)> {
    text.match_indices("-----BEGIN ").find_map(|(start, begin)| {
        let rest = text.get(start..)?;
        let label = rest.strip_prefix(begin)?.split_once("-----")?.0;
        let end = format!("-----END {label}-----");
        label.ends_with("PRIVATE KEY").then(|| (label, rest.split_inclusive(&end).next().unwrap_or(rest)))
    })
}

fn from_seed(text: &str) -> Option<SigningKey> {
    let seed = [Encoding::Hex, Encoding::Base64, Encoding::Base64Url].iter().find_map(|form| form.decode(text))?;
    Some(SigningKey::from_bytes(&seed))
}

fn from_json(text: &str) -> Found {
    #[derive(Deserialize)]
    struct KeyFile {
        alg: String,
        seed: Zeroizing<String>,
    }

    let malformed = KeyProblem::Malformed("JSON");
    match serde_json::from_str::<KeyFile>(text) {
        Ok(file) if file.alg.eq_ignore_ascii_case("ed25519") => from_seed(&file.seed).map(Some).ok_or(malformed),
        Ok(_) => Err(KeyProblem::OtherAlgorithm),
        Err(_) if text.contains("\"seed\"") => Err(malformed),
        Err(_) => Ok(None),
    }
}

fn from_pkcs8(info: PrivateKeyInfoRef<'_>) -> Result<SigningKey, KeyProblem> {
    if info.algorithm.oid != ALGORITHM_OID {
        return Err(KeyProblem::OtherAlgorithm);
    }
    SigningKey::try_from(info).map_err(|_| KeyProblem::Malformed("PKCS#8"))
}

fn from_openssh(pem: &str) -> Result<SigningKey, KeyProblem> {
    let malformed = KeyProblem::Malformed("OpenSSH");
    let file = ssh_key::PrivateKey::from_openssh(pem).map_err(|error| match error {
        ssh_key::Error::AlgorithmUnknown | ssh_key::Error::AlgorithmUnsupported { .. } => KeyProblem::OtherAlgorithm,
        _ => malformed,
    })?;
    let public = file.public_key().key_data().ed25519().ok_or(KeyProblem::OtherAlgorithm)?;
    let pair = file.key_data().ed25519().ok_or(KeyProblem::EncryptedOpenSsh)?;
    let key = SigningKey::from_bytes(pair.private.as_ref());
    if *key.verifying_key().as_bytes() == public.0 { Ok(key) } else { Err(malformed) }
}

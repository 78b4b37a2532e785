use super::Algorithm::{Ed25519, HmacSha256};
use super::Encoding::{Base64, Base64Url, Hex};
use super::*;

/// RFC 8032, section 7.1, tests 1 to 3: seed, public key, message, signature.
const RFC_8032: [[&str; 4]; 3] = [
    [
        "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
        "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
        "",
        "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155\
         5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b",
    ],
    [
        "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
        "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
        "72",
        "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da\
         085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
    ],
    [
        "c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7",
        "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025",
        "af82",
        "6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac\
         18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a",
    ],
];
const SEED: &str = RFC_8032[0][0];
const PUBLIC: &str = RFC_8032[0][1];
const SIGNATURE: &str = RFC_8032[0][3];

fn hex(text: &str) -> Vec<u8> {
    HEXLOWER.decode(text.as_bytes()).unwrap()
}

fn holding(name: &str, bytes: &[u8]) -> Keyring {
    let mut keyring = Keyring::default();
    assert_eq!(keyring.add(name, bytes), Ok(true), "{:?}", String::from_utf8_lossy(bytes));
    keyring
}

fn pem(label: &str, width: usize, bytes: &[u8]) -> String {
    let base64 = BASE64.encode(bytes);
    let lines: Vec<_> = base64.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

fn pkcs8() -> Vec<u8> {
    hex(&format!("302e020100300506032b657004220420{SEED}"))
}

fn ssh_strings(strings: &[&[u8]]) -> Vec<u8> {
    strings.iter().flat_map(|bytes| [&(bytes.len() as u32).to_be_bytes(), *bytes].concat()).collect()
}

fn ssh_public() -> Vec<u8> {
    ssh_strings(&[b"ssh-ed25519", &hex(PUBLIC)])
}

/// Lays out the key as OpenSSH's PROTOCOL.key describes.
fn openssh(seed: &str, cipher: &[u8], kdf: &[u8], options: &[u8]) -> String {
    let pair = hex(&format!("{seed}{PUBLIC}"));
    let private = [vec![7; 8], ssh_public(), ssh_strings(&[&pair, b"key"]), (1..=10).collect()].concat();
    let private = &private[..if cipher == b"none" { 136 } else { 144 }];
    let parts = [ssh_strings(&[cipher, kdf, options]), vec![0, 0, 0, 1], ssh_strings(&[&ssh_public(), private])];
    pem("OPENSSH PRIVATE KEY", 70, &[b"openssh-key-v1\0".to_vec(), parts.concat()].concat())
}

#[test]
fn agrees_with_rfc_8032() {
    for [seed, public, message, signature] in RFC_8032 {
        let signed = holding("key", seed.as_bytes()).sign(Ed25519, Hex, public, &hex(message));
        assert_eq!(signed, Ok(Some(signature.to_owned())));
        let empty = Keyring::default();
        assert_eq!(empty.sign(Ed25519, Hex, public, b""), Ok(None));
        assert_eq!(empty.verify(Ed25519, Hex, public, &hex(message), signature), Ok(Verdict::Valid));
        assert_eq!(empty.verify(Ed25519, Hex, public, b"other", signature), Ok(Verdict::Invalid));
    }
}

#[test]
fn agrees_with_rfc_4231() {
    let long = b"Test Using Larger Than Block-Size Key - Hash Key First";
    let cases: [(&[u8], &[u8], &str); 5] = [
        (&[0x0b; 20], b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
        (b"Jefe", b"what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"),
        (&[0xaa; 20], &[0xdd; 50], "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe"),
        (&Vec::from_iter(1..=25), &[0xcd; 50], "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b"),
        (&[0xaa; 131], long, "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54"),
    ];
    for (secret, message, tag) in cases {
        let keyring = holding("ci.bot.hmac", secret);
        assert_eq!(keyring.sign(HmacSha256, Hex, "ci.bot", message), Ok(Some(tag.to_owned())));
        assert_eq!(keyring.sign(HmacSha256, Hex, "ci", message), Ok(None));
        assert_eq!(keyring.verify(HmacSha256, Hex, "ci.bot", message, tag), Ok(Verdict::Valid));
        assert_eq!(keyring.verify(HmacSha256, Hex, "ci.bot", b"other", tag), Ok(Verdict::Invalid));
        assert_eq!(keyring.verify(HmacSha256, Hex, "ci", message, tag), Ok(Verdict::KeyNotHeld));
    }
}

#[test]
fn reads_a_key_in_every_form_however_it_was_saved() {
    let base64 = BASE64.encode(&hex(SEED));
    let texts = [
        SEED.to_uppercase(),
        format!("{base64}\n"),
        BASE64URL_NOPAD.encode(&hex(SEED)),
        format!("{{\"version\":1,\"alg\":\"ed25519\",\"seed\":\"{}\"}}\n", base64.replace('/', "\\/")),
        pem("PRIVATE KEY", 64, &pkcs8()),
        format!("{}Notes\n{}More notes\n", pem("CERTIFICATE", 64, b"x"), pem("PRIVATE KEY", 64, &pkcs8())),
        openssh(SEED, b"none", b"none", b""),
    ];
    let saved = texts.iter().flat_map(|text| [text.clone(), format!("\u{feff}\n{text}\n").replace('\n', "\r\n")]);
    for bytes in saved.map(String::into_bytes).chain([hex(SEED), pkcs8()]) {
        assert_eq!(holding("key", &bytes).sign(Ed25519, Hex, PUBLIC, b""), Ok(Some(SIGNATURE.to_owned())));
    }
}

#[test]
fn passes_over_what_is_no_private_key() {
    let public_pem = pem("PUBLIC KEY", 64, &hex(&format!("302a300506032b6570032100{PUBLIC}")));
    for (name, text) in [("key.pub", PUBLIC), ("key.pem", &public_pem), ("trust.json", "{\"a\":1}"), ("empty", "")] {
        assert_eq!(Keyring::default().add(name, text.as_bytes()), Ok(false), "{name}");
    }
    assert_eq!(Keyring::default().add(".DS_Store", &[0xff; 100]), Ok(false));
}

#[test]
fn says_why_a_key_cannot_be_used() {
    let salt_and_rounds = [ssh_strings(&[&[1; 16]]), vec![0, 0, 0, 16]].concat();
    let x25519 = hex(&format!("302e020100300506032b656e04220420{SEED}"));
    let cases = [
        (openssh(SEED, b"aes256-ctr", b"bcrypt", &salt_and_rounds), KeyProblem::EncryptedOpenSsh),
        (openssh(RFC_8032[1][0], b"none", b"none", b""), KeyProblem::Malformed("OpenSSH")),
        (openssh(SEED, b"none", b"none", b"")[..200].to_owned(), KeyProblem::Malformed("OpenSSH")),
        (pem("ENCRYPTED PRIVATE KEY", 64, b"x"), KeyProblem::EncryptedPkcs8),
        (pem("RSA PRIVATE KEY", 64, b"x"), KeyProblem::OtherAlgorithm),
        (pem("PRIVATE KEY", 64, &x25519), KeyProblem::OtherAlgorithm),
        (pem("PRIVATE KEY", 64, &pkcs8()[..40]), KeyProblem::Malformed("PKCS#8")),
        (format!("{{\"alg\":\"ed25519\",\"seed\":\"{SEED}00\"}}"), KeyProblem::Malformed("JSON")),
    ];
    for (text, problem) in cases {
        assert_eq!(Keyring::default().add("key", text.as_bytes()), Err(KeyError { file_name: "key".into(), problem }));
    }
}

#[test]
fn a_signer_has_one_secret_which_is_never_shown() {
    let mut keyring = holding("ci.hmac", b"secret");
    assert_eq!(keyring.add("ci.hmac", b"secret\n"), Ok(true));
    assert_eq!(keyring.add("ci.hmac", "\u{feff}secret\r\n".as_bytes()), Ok(true));
    assert_eq!(keyring.add("ci.hmac", b"other").unwrap_err().code(), "key-conflict");
    assert_eq!(keyring.add("new.hmac", b"\n").unwrap_err().problem, KeyProblem::Empty);
    assert_eq!(holding("ci.hmac", b"\xff\n").add("ci.hmac", b"\xff").unwrap_err().code(), "key-conflict");
    assert_eq!(format!("{keyring:?}"), "Keyring { ed25519: 0, hmac: 1 }");
}

#[test]
fn every_name_of_a_signer_and_every_encoding_works() {
    let keyring = holding("key", SEED.as_bytes());
    let did = "did:key:z6MktwupdmLXVVqTzCw4i46r4uGyosGXRnR3XjN4Zq7oMMsw";
    let ssh = format!("ssh-ed25519 {}", BASE64.encode(&ssh_public()));
    let encodings = [(Base64, BASE64.encode(&hex(SIGNATURE))), (Base64Url, BASE64URL_NOPAD.encode(&hex(SIGNATURE)))];
    for signer in [did, &format!("{did}#{}", &did[8..]), &ssh, &format!("{ssh} a comment\n"), &PUBLIC.to_uppercase()] {
        for (encoding, signature) in &encodings {
            assert_eq!(keyring.sign(Ed25519, *encoding, signer, b""), Ok(Some(signature.clone())));
            assert_eq!(keyring.verify(Ed25519, *encoding, signer, b"", signature), Ok(Verdict::Valid));
        }
    }
    for signer in ["", "ci", &did[..40], &format!("{did}w"), "ssh-ed25519 AAAA"] {
        assert_eq!(keyring.sign(Ed25519, Hex, signer, b""), Err(SigningError::MalformedSigner(signer.into())));
    }
    let error = keyring.verify(Ed25519, Base64, PUBLIC, b"", SIGNATURE).unwrap_err();
    assert_eq!(error.to_string(), "the signature is not 64 bytes in base64");
}

#[test]
fn a_key_of_small_order_signs_nothing() {
    // The neutral point, with R neutral and s zero, meets the plain equation for every message.
    let neutral = format!("01{}", "00".repeat(31));
    let signature = format!("{neutral}{}", "00".repeat(32));
    assert_eq!(Keyring::default().verify(Ed25519, Hex, &neutral, b"any", &signature), Ok(Verdict::Invalid));
}

//! Functions of strings: conversions, encodings and digests.

use data_encoding::{BASE32, BASE64, BASE64_NOPAD, Encoding, HEXLOWER};
use jaq_core::ValT;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use restow_document::Data;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Function;
use crate::canonical::{compact_json, jcs, sorted_json};
use crate::expr::arithmetic::{parse, split};
use crate::expr::budget::{self, Size};
use crate::expr::val::{Outcome, Val, fail};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn all() -> Vec<Function> {
    vec![
        function!("tostring", |input| input.into_text()),
        function!("tonumber", |input| match input.data {
            Data::Number(_) => Ok(input),
            _ => parse(input.string()?.trim()).ok_or_else(|| fail(format_args!("cannot read {input} as a number"))),
        }),
        function!("toboolean", |input| match (&input.data, input.as_str()) {
            (Data::Bool(_), _) => Ok(input),
            (_, Some(text @ ("true" | "false"))) => Ok((text == "true").into()),
            _ => Err(fail(format_args!("cannot read {input} as a boolean"))),
        }),
        function!("tojson", |input| input.to_json(compact_json)),
        function!("sorted_json", |input| input.to_json(sorted_json)),
        function!("jcs", |input| {
            Size::written(&input)?;
            jcs(&input).map(Val::text).map_err(fail)
        }),
        function!("utf8bytelength", |input| Ok(input.string()?.len().into())),
        function!("explode", |input| Ok(input.string()?.chars().map(|c| Val::from(c as usize)).collect())),
        function!("implode", |input| input
            .items()?
            .map(|code| character(&code))
            .collect::<Outcome<String>>()
            .map(Val::text)),
        function!("split", |input, separator| split(&input, &separator)),
        function!("join", |input, separator| join(input, &separator)),
        function!("startswith", |input, part| Ok(input.string()?.starts_with(part.string()?).into())),
        function!("endswith", |input, part| Ok(input.string()?.ends_with(part.string()?).into())),
        function!("ltrimstr", |input, part| strip(&input, &part, |text, part| text.strip_prefix(part))),
        function!("rtrimstr", |input, part| strip(&input, &part, |text, part| text.strip_suffix(part))),
        function!("trim", |input| Ok(changed(&input, input.string()?.trim()))),
        function!("ltrim", |input| Ok(changed(&input, input.string()?.trim_start()))),
        function!("rtrim", |input| Ok(changed(&input, input.string()?.trim_end()))),
        function!("ascii_downcase", |input| convert(&input, str::to_ascii_lowercase)),
        function!("ascii_upcase", |input| convert(&input, str::to_ascii_uppercase)),
        function!("downcase", |input| convert(&input, str::to_lowercase)),
        function!("upcase", |input| convert(&input, str::to_uppercase)),
        function!("nfc", |input| convert(&input, |text| text.nfc().collect())),
        function!("nfd", |input| convert(&input, |text| text.nfd().collect())),
        // YAML reads a title such as 1984 as a number.
        function!("slug", |input| match input.data {
            Data::Number(_) => convert(&input.into_text()?, slug),
            _ => convert(&input, slug),
        }),
        function!("sha256", |input| Ok(HEXLOWER.encode(&Sha256::digest(input.string()?)).into())),
        function!("blake3", |input| Ok(Val::text(blake3::hash(input.string()?.as_bytes()).to_hex().as_str()))),
        function!("@base64", |input| convert(&input.into_text()?, |text| BASE64.encode(text.as_bytes()))),
        function!("@base32", |input| convert(&input.into_text()?, |text| BASE32.encode(text.as_bytes()))),
        function!("@base64d", |input| decode(&input, input.string()?.trim_end_matches('='), &BASE64_NOPAD)),
        function!("@base32d", |input| decode(&input, input.string()?, &BASE32)),
        function!("@uri", |input| convert(&input.into_text()?, |text| utf8_percent_encode(text, RESERVED).collect())),
        function!("@urid", |input| utf8(&input, percent_decode_str(input.string()?).collect())),
    ]
}

/// The new text, or the input itself if that is the same, so that it keeps its spelling and a date stays one.
pub(super) fn changed(input: &Val, new: &str) -> Val {
    if input.as_str() == Some(new) { input.clone() } else { Val::text(new) }
}

fn convert(input: &Val, function: impl FnOnce(&str) -> String) -> Outcome {
    let text = input.string()?;
    // These look at each character, which is slower than copying.
    budget::steps(text.len() / 4)?;
    Ok(changed(input, &function(text)))
}

fn strip(input: &Val, part: &Val, function: impl for<'a> Fn(&'a str, &str) -> Option<&'a str>) -> Outcome {
    if input.as_str().is_none() || part.as_str().is_none() {
        return Ok(input.clone());
    }
    Ok(function(input.string()?, part.string()?).map_or_else(|| input.clone(), |rest| changed(input, rest)))
}

fn character(code: &Val) -> Outcome<char> {
    code.number()?
        .as_i64()
        .and_then(|code| char::from_u32(code.try_into().ok()?))
        .ok_or_else(|| code.is_not("a code point"))
}

fn join(input: Val, separator: &Val) -> Outcome {
    let mut joined = String::new();
    for (index, item) in input.values().enumerate() {
        let item = item?;
        let item = match item.data {
            Data::Null => Val::given(""),
            Data::List(_) | Data::Map(_) => return Err(fail(format_args!("cannot join {item}"))),
            _ => item.into_text()?,
        };
        if index > 0 {
            joined.push_str(separator.string()?);
        }
        joined.push_str(item.string()?);
        budget::fits_text(joined.len())?;
    }
    Ok(joined.into())
}

fn decode(input: &Val, text: &str, encoding: &Encoding) -> Outcome {
    utf8(input, encoding.decode(text.as_bytes()).map_err(|error| fail(format_args!("cannot decode {input}: {error}")))?)
}

fn utf8(input: &Val, bytes: Vec<u8>) -> Outcome {
    String::from_utf8(bytes).map(Val::text).map_err(|_| fail(format_args!("{input} does not decode to UTF-8 text")))
}

/// Lower-case words joined by hyphens. Latin letters lose their accents; other scripts stay as they are.
fn slug(text: &str) -> String {
    let mut slug = String::with_capacity(text.len());
    // Symbols go first, as some decompose into letters: `™` is not part of a word.
    let letters = text.chars().filter(|c| !"'’ʼ\u{ad}".contains(*c));
    let letters: String =
        letters.map(|c| if c.is_alphanumeric() || is_combining_mark(c) { c } else { ' ' }).nfkd().collect();
    for c in letters.to_lowercase().chars() {
        let spelled = match c {
            'ß' => "ss",
            'æ' => "ae",
            'œ' => "oe",
            'þ' => "th",
            'ø' => "o",
            'đ' | 'ð' => "d",
            'ħ' => "h",
            'ı' => "i",
            'ł' => "l",
            _ if is_combining_mark(c) => {
                slug.extend(slug.ends_with(|last: char| !last.is_ascii()).then_some(c));
                continue;
            }
            _ if c.is_alphanumeric() => {
                slug.push(c);
                continue;
            }
            _ if slug.is_empty() || slug.ends_with('-') => continue,
            _ => "-",
        };
        slug.push_str(spelled);
    }
    slug.trim_end_matches('-').nfc().collect()
}

//! What an unquoted YAML scalar means.

use crate::number::split_sign;
use crate::{Data, Number, YamlVersion, date};

/// The value of a plain scalar, unless it is a string.
pub(super) fn plain(text: &str, version: YamlVersion) -> Option<Data> {
    let is_old = version != YamlVersion::V1_2;
    if version == YamlVersion::PyYaml && is_string_to_pyyaml(text) {
        return None;
    }
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "true" | "True" | "TRUE" => Data::Bool(true),
        "false" | "False" | "FALSE" => Data::Bool(false),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if is_old => Data::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if is_old => Data::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Data::Number(f64::INFINITY.into()),
        "-.inf" | "-.Inf" | "-.INF" => Data::Number(f64::NEG_INFINITY.into()),
        ".nan" | ".NaN" | ".NAN" => Data::Number(f64::NAN.into()),
        _ if !matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'-' | b'+' | b'.')) => return None,
        _ if date::is_yaml(text) => Data::Date(text.into()),
        _ if is_old => Data::Number(number_1_1(text)?),
        _ => Data::Number(number_1_2(text)?),
    })
}

fn is_string_to_pyyaml(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        b"y" | b"Y" | b"n" | b"N" | [b'-' | b'+', b'.', b'0'..=b'9' | b'_', ..] | [b'.', b'_', ..]
    )
}

/// The value of a scalar with one of the core schema's tags, if it fits the tag.
pub(super) fn tagged(tag: &str, text: &str, version: YamlVersion) -> Option<Data> {
    let data = plain(text, version).or_else(|| plain(text, YamlVersion::V1_1));
    match (tag, data) {
        ("str", _) => Some(Data::String(text.into())),
        ("float", Some(Data::Number(number))) if number.is_integer() => {
            Number::parse(&format!("{number}.0")).map(Data::Number)
        }
        ("int", Some(Data::Number(number))) if !number.is_integer() => None,
        ("null", data @ Some(Data::Null)) | ("bool", data @ Some(Data::Bool(_))) => data,
        ("int" | "float", data @ Some(Data::Number(_))) => data,
        _ => None,
    }
}

fn number_1_2(text: &str) -> Option<Number> {
    match text.split_at_checked(2) {
        Some(("0x", digits)) => Number::parse_radix(false, digits, 16),
        Some(("0o", digits)) => Number::parse_radix(false, digits, 8),
        _ => Number::parse_loose(text),
    }
}

fn number_1_1(text: &str) -> Option<Number> {
    let (negative, unsigned) = split_sign(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    match digits.split_at_checked(2) {
        Some(("0x", digits)) => Number::parse_radix(negative, digits, 16),
        Some(("0b", digits)) => Number::parse_radix(negative, digits, 2),
        _ if digits.contains(':') => sexagesimal(negative, &digits),
        _ if digits.starts_with('0') && !digits.contains('.') => Number::parse_radix(negative, &digits, 8),
        _ => {
            // A float has a point, and its exponent has a sign.
            let exponent = digits.split_once(['e', 'E']);
            let fits = exponent.is_none_or(|(mantissa, power)| mantissa.contains('.') && power.starts_with(['-', '+']));
            Number::parse_loose(&text.replace('_', "")).filter(|_| fits)
        }
    }
}

/// Base 60, as in `1:30` for 90.
fn sexagesimal(negative: bool, text: &str) -> Option<Number> {
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    if whole.starts_with('0') && fraction.is_empty() || !whole.bytes().all(|byte| byte.is_ascii_digit() || byte == b':')
    {
        return None;
    }
    let mut places = whole.split(':');
    let mut total: u128 = places.next()?.parse().ok()?;
    for place in places {
        let place = place.parse::<u8>().ok().filter(|&value| value < 60 && place.len() <= 2)?;
        total = total.checked_mul(60)?.checked_add(place.into())?;
    }
    Number::parse_loose(&format!("{}{total}{fraction}", if negative { "-" } else { "" }))
}

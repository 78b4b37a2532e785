//! Dates and times as YAML and TOML write them.

use toml_datetime::Datetime;

/// A valid YAML or TOML date, time or both in RFC 3339's syntax, which both formats read.
pub(crate) fn normalize(text: &str) -> Option<String> {
    let mut datetime: Datetime = text.parse().ok().or_else(|| yaml_timestamp(text))?;
    if let Some(time) = &mut datetime.time {
        time.second.get_or_insert(0);
    }
    Some(datetime.to_string())
}

pub(crate) fn is_toml(text: &str) -> bool {
    text.parse::<Datetime>().is_ok()
}

pub(crate) fn is_yaml(text: &str) -> bool {
    yaml_timestamp(text).is_some()
}

/// Reads YAML's `timestamp` type, which allows one-digit fields and spaces before the zone.
fn yaml_timestamp(text: &str) -> Option<Datetime> {
    let mut rest = text;
    let year = field(&mut rest, "", 4)?;
    let (month, day) = (field(&mut rest, "-", 1)?, field(&mut rest, "-", 1)?);
    if rest.is_empty() {
        return text.parse().ok();
    }
    rest = rest.strip_prefix(['T', 't']).or_else(|| Some(rest.strip_prefix([' ', '\t'])?.trim_ascii_start()))?;
    let (hour, minute, second) = (field(&mut rest, "", 1)?, field(&mut rest, ":", 2)?, field(&mut rest, ":", 2)?);
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-', ' ', '\t']).unwrap_or(rest.len()));
    let zone = match zone.trim_ascii_start() {
        zone @ ("" | "Z") => zone.to_owned(),
        offset => {
            let (sign, mut rest) = offset.split_at_checked(1)?;
            let hours = field(&mut rest, "", 1)?;
            format!("{sign}{hours:0>2}{}", if rest.is_empty() { ":00" } else { rest })
        }
    };
    format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}:{second}{fraction}{zone}").parse().ok()
}

/// Takes a separator and at least `least` digits off the text.
fn field<'a>(text: &mut &'a str, separator: &str, least: usize) -> Option<&'a str> {
    let rest = text.strip_prefix(separator)?;
    let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (digits.len() >= least).then_some(digits)
}

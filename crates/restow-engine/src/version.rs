//! Versions of a store: integers or SemVer.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use restow_document::{Data, Number, Text, Value};

use crate::Diagnostic;
use crate::path::scalar_text;

/// A version. `2` equals `2.0.0`, and each prints as it was written.
#[derive(Clone, Debug)]
pub struct Version {
    number: semver::Version,
    written: Text,
}

/// How far a version moves, or must move.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    /// Nothing that a reader relies on changes.
    Patch,
    /// Something is added.
    Minor,
    /// Something breaks.
    Major,
}

impl Version {
    /// Reads a version from a number or a string.
    pub fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        scalar_text(value).unwrap_or_else(|| value.kind().into()).parse()
    }

    /// The version as a document holds it: a number if it is written as one, else a string.
    pub fn to_value(&self) -> Value {
        Number::parse(&self.written).filter(Number::is_integer).map_or_else(|| self.written.clone().into(), Value::from)
    }

    /// The version in the type of a stamp that it replaces, so that a program reading strings still finds one.
    pub(crate) fn to_value_like(&self, stamp: Option<&Value>) -> Value {
        match stamp.map(|stamp| &stamp.data) {
            Some(Data::String(_)) => self.written.clone().into(),
            _ => self.to_value(),
        }
    }

    /// The bump from this version to a later one; none if `later` is not later.
    pub fn bump_to(&self, later: &Self) -> Option<Bump> {
        let (old, new) = (&self.number, &later.number);
        (self < later).then_some(match () {
            () if old.major != new.major => Bump::Major,
            () if old.minor != new.minor => Bump::Minor,
            () => Bump::Patch,
        })
    }

    /// Whether the step to a later version is large enough for changes that need a bump.
    ///
    /// As in Cargo, the parts of `0.y.z` count one place higher. A pre-release promises nothing.
    pub fn allows(&self, later: &Self, needed: Bump) -> bool {
        self.bump_to(later).is_some_and(|bump| bump >= self.in_force(needed) || !self.number.pre.is_empty())
    }

    fn in_force(&self, needed: Bump) -> Bump {
        match (self.number.major, needed) {
            (0, Bump::Major) if self.written.contains('.') => Bump::Minor,
            (0, Bump::Minor) => Bump::Patch,
            _ => needed,
        }
    }

    /// The nearest later version that allows a bump.
    #[must_use]
    pub fn bumped(&self, needed: Bump) -> Self {
        let semver::Version { major, minor, patch, .. } = self.number;
        let number = match self.in_force(needed) {
            Bump::Major => return self.next_major(),
            Bump::Minor => semver::Version::new(major, minor.saturating_add(1), 0),
            Bump::Patch => semver::Version::new(major, minor, patch.saturating_add(1)),
        };
        Self { written: number.to_string().into(), number }
    }

    /// The next major version, written like this one.
    #[must_use]
    pub fn next_major(&self) -> Self {
        let number = semver::Version::new(self.number.major.saturating_add(1), 0, 0);
        let written = if self.written.contains('.') { number.to_string() } else { number.major.to_string() };
        Self { number, written: written.into() }
    }

    /// The full SemVer form, which is the same for equal versions.
    pub fn canonical(&self) -> String {
        self.number.to_string()
    }
}

impl From<u64> for Version {
    fn from(major: u64) -> Self {
        Self { number: semver::Version::new(major, 0, 0), written: major.to_string().into() }
    }
}

impl FromStr for Version {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let parts: Option<Vec<u64>> = text.split('.').map(|part| part.parse().ok()).collect();
        let number = match parts.as_deref() {
            Some(&[major]) => Ok(semver::Version::new(major, 0, 0)),
            Some(&[major, minor]) => Ok(semver::Version::new(major, minor, 0)),
            _ => text.parse(),
        };
        number.map(|number| Self { number, written: text.into() }).map_err(|_| {
            Diagnostic::new("invalid-version", format!("`{text}` is not a version"))
                .with_hint("write an integer such as 2, or SemVer such as 1.4.0")
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.written)
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        })
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number.cmp_precedence(&other.number)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Version {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_value(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Version {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Version".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "An integer or SemVer.", "type": ["number", "string"] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn integer_equals_its_semver() {
        assert_eq!(version("2"), version("2.0.0"));
        assert_eq!(version("2").to_string(), "2");
        assert!(version("10") > version("9.9.9"));
        assert!("two".parse::<Version>().is_err());
    }

    #[test]
    fn bump_is_the_first_part_that_differs() {
        let bump = |old, new| version(old).bump_to(&version(new));
        assert_eq!(bump("1", "2"), Some(Bump::Major));
        assert_eq!(bump("1.0.0", "1.1.0"), Some(Bump::Minor));
        assert_eq!(bump("1.1.0", "1.1.1"), Some(Bump::Patch));
        assert_eq!(bump("1.0.0", "0.5.0"), None);
    }
}

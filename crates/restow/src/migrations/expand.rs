//! `~` and `${VAR:-default}` in a configured path. Defaults nest, as in a shell.

use std::ffi::OsString;
use std::path::PathBuf;

use restow_engine::Diagnostic;

pub(crate) fn expand(path: &str) -> Result<PathBuf, Diagnostic> {
    let lookup = |name: &str| match name {
        "~" => std::env::home_dir().map(PathBuf::into_os_string),
        _ => std::env::var_os(name),
    };
    expand_with(path, &lookup)
        .map(PathBuf::from)
        .map_err(|why| Diagnostic::new("invalid-store-path", format!("the path `{path}` {why}")))
}

fn expand_with(text: &str, lookup: &dyn Fn(&str) -> Option<OsString>) -> Result<OsString, String> {
    let (mut expanded, mut rest) = (OsString::new(), text);
    if text == "~" || text.starts_with("~/") {
        (expanded, rest) = (lookup("~").ok_or("needs a home folder, and there is none")?, &text[1..]);
    }
    while let Some((before, inner)) = rest.split_once("${") {
        let mut depth = 1;
        let closes = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        };
        let (inner, after) = inner.split_once(closes).ok_or("has a `${` that is never closed")?;
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        expanded.push(before);
        expanded.push(match (lookup(name).filter(|value| !value.is_empty()), default) {
            (Some(value), _) => value,
            (None, Some(default)) => expand_with(default, lookup)?,
            (None, None) => return Err(format!("needs the variable {name}, which is not set")),
        });
        rest = after;
    }
    expanded.push(rest);
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Result<OsString, String> {
        let known = [("~", "/home/a"), ("SET", "${x}/~"), ("EMPTY", "")];
        expand_with(text, &|name| known.iter().find(|(own, _)| *own == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn defaults_nest_and_values_stay_text() {
        assert_eq!(expanded("${UNSET:-${EMPTY:-~/.app}}/data").unwrap(), "/home/a/.app/data");
        assert_eq!(expanded("a/${SET:-${UNSET}}").unwrap(), "a/${x}/~");
        assert_eq!(expanded("~notes/$5").unwrap(), "~notes/$5");
    }

    #[test]
    fn unset_variable_is_named() {
        assert!(expanded("${UNSET}/data").unwrap_err().contains("UNSET"));
        assert!(expanded("${SET").unwrap_err().contains("never closed"));
    }
}

mod book;
mod cases;
mod manual;
mod property;

use restow_document::{Text, Value};

use super::*;

/// A site of these paths. `PATH => URL` gives a file an address.
fn site<'a>(files: impl IntoIterator<Item = &'a str>) -> Site {
    Site::new(files.into_iter().map(|file| {
        let (path, url) = file.split_once(" => ").map_or((file, None), |(path, url)| (path, Some(url.into())));
        SiteFile { path: path.into(), url }
    }))
}

/// Where a path is after each file or folder has moved.
fn moved(path: &str, moves: &[(&str, &str)]) -> String {
    let apply = |(old, new): &(&str, &str)| {
        path.strip_prefix(old)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .map(|rest| format!("{new}{rest}"))
    };
    moves.iter().find_map(apply).unwrap_or(path.to_owned())
}

/// A move to the empty path removes the file.
fn relinker(files: &[&str], moves: &[(&str, &str)]) -> Relinker {
    let after: Vec<String> = files.iter().map(|path| moved(path, moves)).collect();
    let pairs = files.iter().zip(&after).filter(|(old, new)| old != new && !new.is_empty());
    Relinker::new(
        site(files.iter().copied()),
        site(after.iter().map(String::as_str).filter(|path| !path.is_empty())),
        pairs.map(|(old, new)| (Text::from(*old), Text::from(new.as_str()))),
    )
}

fn relink(relinker: &Relinker, old_page: &str, new_page: &str, body: &str) -> String {
    match relinker.relink(old_page, new_page, &Value::default(), body) {
        Ok(relinked) => relinked.body.unwrap_or(body.to_owned()),
        Err(errors) => errors.iter().map(LinkError::code).collect::<Vec<_>>().join(" "),
    }
}

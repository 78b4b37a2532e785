//! Proposes paths to a target in the form that a link was written in.

use foldhash::HashMap;

use super::moves::Moves;
use super::paths;
use super::resolve::{Base, Ending, Resolved, Target};
use super::scan::{Link, Syntax};
use super::site::{self, Page};
use crate::file_path;

/// One way to name the target, from the store's root or the site's.
struct Naming {
    path: String,
    is_folder: bool,
    final_slash: bool,
}

/// The decoded paths that may lead from `page` to `wanted`, closest to the old form first.
pub(super) fn proposals(
    moves: &Moves,
    page: &Page<'_>,
    link: &Link<'_>,
    old: &Resolved,
    wanted: &Target,
) -> Vec<String> {
    let namings = match old.base {
        Base::Address | Base::PageAddress => address(moves, link, wanted).into_iter().collect(),
        _ => namings(moves.path(wanted), link, old, wanted),
    };
    let mut proposals = Vec::new();
    for naming in &namings {
        let slash = if link.path.starts_with('/') { "/" } else { "" };
        let first = proposals.len();
        match &old.base {
            Base::Folder => proposals.push(relative(page.folder, naming, link)),
            Base::Page => proposals.push(relative(page.as_folder(), naming, link)),
            Base::PageAddress => proposals.extend(page.address_folder.iter().map(|it| relative(it, naming, link))),
            Base::Address => {}
            Base::Root(root) => {
                for rest in [root, moves.folder(root)].into_iter().filter_map(|root| within(root, &naming.path)) {
                    proposals.extend([format!("{slash}{rest}"), format!("/{rest}")]);
                }
            }
            Base::Name => {
                let depth = link.path.matches('/').count().min(naming.path.matches('/').count());
                proposals.extend(paths::tails(&naming.path).skip(depth).map(str::to_owned));
            }
        }
        if matches!(old.base, Base::Address | Base::PageAddress | Base::Name) {
            proposals.push(format!("/{}", naming.path));
        }
        for proposal in proposals.iter_mut().skip(first).filter(|path| naming.final_slash && !path.ends_with('/')) {
            proposal.push('/');
        }
    }
    if link.syntax == Syntax::Wiki {
        return proposals.into_iter().flat_map(|path| [in_case_of(&link.path, &path), path]).collect();
    }
    proposals
}

/// A wikilink's path is also its text, so the segments that stay keep the author's letter case.
fn in_case_of(old: &str, new: &str) -> String {
    let known: HashMap<_, _> = old.split('/').map(|segment| (paths::fold(segment), segment)).collect();
    let segments = new.split('/').map(|segment| known.get(&paths::fold(segment)).copied().unwrap_or(segment));
    segments.collect::<Vec<_>>().join("/")
}

fn namings(path: &str, link: &Link<'_>, old: &Resolved, wanted: &Target) -> Vec<Naming> {
    let final_slash = link.path.ends_with('/');
    let file = |path: String| Naming { path, is_folder: false, final_slash: false };
    let folder = |path: &str, final_slash| Naming { path: path.to_owned(), is_folder: true, final_slash };
    if !matches!(wanted, Target::File(_)) && old.ending == Ending::Folder {
        // Without the slash, a page of the same name would take the link.
        return vec![folder(path, final_slash), folder(path, true)];
    }
    let is_served =
        old.base.is_served() || final_slash && (old.ending == Ending::NoExtension || link.path.starts_with('/'));
    let index_of = paths::is_index(path).then(|| file_path::parent(path));
    let stem = paths::page_stem(path);
    let as_index = index_of.into_iter().flat_map(|path| [folder(path, final_slash), folder(path, true)]);
    let as_stem = stem.map(|stem| Naming { path: stem.to_owned(), is_folder: false, final_slash });
    let mut namings: Vec<Naming> = match old.ending {
        Ending::FileName => Vec::new(),
        Ending::NoExtension | Ending::Folder if is_served => as_index.chain(as_stem).collect(),
        Ending::NoExtension => as_stem.into_iter().collect(),
        Ending::Folder => as_index.collect(),
        Ending::Html => {
            let index = index_of.map(|folder| paths::join(folder, "index.html"));
            index.into_iter().chain(stem.map(|stem| format!("{stem}.html"))).map(file).collect()
        }
    };
    // A built site does not serve a page under the name of its source.
    if namings.is_empty() || !is_served || link.syntax == Syntax::HugoRef {
        namings.push(file(path.to_owned()));
    }
    namings
}

fn address(moves: &Moves, link: &Link<'_>, wanted: &Target) -> Option<Naming> {
    let Target::File(id) = wanted else { return None };
    let url = moves.after.files[*id].url.as_ref()?;
    let path = site::address(url);
    let is_folder = url.ends_with('/') || url.ends_with("/index.html");
    let final_slash =
        !path.ends_with(".html") && (link.path.ends_with('/') || is_folder && link.path.ends_with(".html"));
    Some(Naming { path, is_folder, final_slash })
}

fn relative(from: &str, to: &Naming, link: &Link<'_>) -> String {
    let path = match to.is_folder {
        true => paths::way(from, &to.path).trim_end_matches('/').to_owned(),
        false => paths::way(from, file_path::parent(&to.path)) + file_path::base_name(&to.path),
    };
    let wants_dot = link.path.starts_with("./") || link.syntax == Syntax::Wiki || paths::is_external(&path);
    match path.split('/').next() {
        Some("") => ".".to_owned(),
        Some(first) if wants_dot && first != ".." => format!("./{path}"),
        _ => path,
    }
}

fn within<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(root)?;
    if root.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

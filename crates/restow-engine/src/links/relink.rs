//! Rewrites the links of a page so that they lead where they did.

use std::ops::Range;

use restow_document::{Text, Value};

use super::error::{LinkError, LinkPlace, LinkProblem};
use super::moves::Moves;
use super::resolve::{Base, Resolved};
use super::scan::{self, Link};
use super::site::{Page, Site};
use super::{fields, forms, paths, spelling};

/// Makes links follow one set of moves.
pub(crate) struct Relinker(Moves);

/// A page with its links rewritten.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Relinked {
    /// The data, if it changed. Every value keeps its origin.
    pub data: Option<Value>,
    /// The body, if it changed.
    pub body: Option<String>,
    /// How many links changed.
    pub rewritten: usize,
    /// How many links led to nothing before. They are left as they are.
    pub already_broken: usize,
}

impl Relinker {
    /// Takes the store before and after, and the old and new path of each file that moves.
    /// A file of `before` that neither moves nor is in `after` is removed.
    pub(crate) fn new(before: Site, after: Site, moves: impl IntoIterator<Item = (Text, Text)>) -> Self {
        Self(Moves::new(before, after, moves))
    }

    /// Rewrites the links of the page that goes from `old_page` to `new_page`, which may be the same.
    pub(crate) fn relink(
        &self,
        old_page: &str,
        new_page: &str,
        data: &Value,
        body: &str,
    ) -> Result<Relinked, Vec<LinkError>> {
        let moves = &self.0;
        let (old_page, new_page) = (moves.before.page(old_page), moves.after.page(new_page));
        let mut pass = Pass {
            page_stays: old_page == new_page,
            moves,
            old_page,
            new_page,
            rewritten: 0,
            already_broken: 0,
            errors: Vec::new(),
        };
        let data = fields::rewrite(data, &mut |text, origin| pass.rewrite(text, |_| LinkPlace::Field(origin)));
        let body = pass.rewrite(body, LinkPlace::Body);
        let Pass { rewritten, already_broken, errors, .. } = pass;
        if errors.is_empty() { Ok(Relinked { data, body, rewritten, already_broken }) } else { Err(errors) }
    }
}

/// What becomes of one link.
enum Fate {
    Holds,
    WasBroken,
    Becomes(NewPath),
    Breaks(LinkProblem),
}

struct NewPath {
    decoded: String,
    written: String,
}

/// The work on one page.
struct Pass<'a> {
    moves: &'a Moves,
    old_page: Page<'a>,
    new_page: Page<'a>,
    page_stays: bool,
    rewritten: usize,
    already_broken: usize,
    errors: Vec<LinkError>,
}

impl Pass<'_> {
    fn rewrite(&mut self, text: &str, place: impl Fn(Range<usize>) -> LinkPlace) -> Option<String> {
        let mut links = scan::candidates(text);
        let fates = links.iter().map(|link| ((link.start, link.syntax), self.fate(link)));
        let fates: Vec<_> = fates.filter(|(_, fate)| !matches!(fate, Fate::Holds)).collect();
        // Most pages end here, without being parsed as Markdown.
        if fates.is_empty() {
            return None;
        }
        scan::confirm(text, &mut links);

        let mut fail = Vec::new();
        let mut changes = Vec::new();
        for ((start, syntax), fate) in fates {
            let index = links.partition_point(|link| link.start < start);
            let Some(link) = links.get(index).filter(|link| (link.start, link.syntax) == (start, syntax)) else {
                continue;
            };
            match fate {
                Fate::Holds => {}
                Fate::WasBroken => self.already_broken += 1,
                Fate::Becomes(path) => changes.push((index, path)),
                Fate::Breaks(problem) => fail.push((link, problem)),
            }
        }
        let new_text = (!changes.is_empty()).then(|| splice(text, &links, &changes));
        if let Some((link, path)) = new_text.as_ref().and_then(|text| first_misread(text, &links, &changes)) {
            fail.push((link, unspellable(link, path)));
        }
        self.rewritten += changes.len();
        let error = |(link, problem): (&Link<'_>, _)| LinkError {
            destination: link.written.to_owned(),
            at: place(link.span()),
            problem,
        };
        self.errors.extend(fail.into_iter().map(error));
        new_text
    }

    fn fate(&self, link: &Link<'_>) -> Fate {
        let moves = self.moves;
        let Some(old) = moves.before.resolve(&self.old_page, link.syntax, &link.path) else { return Fate::WasBroken };
        if self.page_stays && moves.cannot_affect(&link.path, &old) {
            return Fate::Holds;
        }
        let wanted = match moves.follow(&old.target) {
            Ok(wanted) => wanted,
            Err(problem) => return Fate::Breaks(problem),
        };
        let reaches = |path: &str, accepts: &dyn Fn(&Resolved) -> bool| {
            // A path from a site's root means the same wherever the page goes.
            let old_page = matches!(&old.base, Base::Root(root) if !root.is_empty()).then_some(&self.old_page);
            let new =
                [&self.new_page].into_iter().chain(old_page).find_map(|it| moves.after.resolve(it, link.syntax, path));
            new.is_some_and(|new| moves.arrives(&new.target, &wanted) && accepts(&new))
        };
        let is_as_good = |new: &Resolved| {
            let same_base = match (&old.base, &new.base) {
                (Base::Root(old), Base::Root(new)) => {
                    old == new || moves.folder(old) == new || paths::is_served_as_root(new, old)
                }
                (old, new) => old == new,
            };
            same_base && new.ending == old.ending && (old.is_loose || !new.is_loose)
        };
        if reaches(&link.path, &is_as_good) {
            return Fate::Holds;
        }
        let mut problem = LinkProblem::OutOfReach(moves.path(&wanted).clone());
        for decoded in forms::proposals(moves, &self.new_page, link, &old, &wanted) {
            if reaches(&decoded, &|new| !new.is_loose) {
                match spelling::write(link, &decoded) {
                    _ if decoded == link.path => return Fate::Holds,
                    Some(written) => return Fate::Becomes(NewPath { decoded, written }),
                    None => problem = unspellable(link, moves.path(&wanted)),
                }
            }
        }
        Fate::Breaks(problem)
    }
}

fn unspellable(link: &Link<'_>, path: &str) -> LinkProblem {
    LinkProblem::Unspellable { syntax: link.syntax.name(), path: path.into() }
}

fn splice(text: &str, links: &[Link<'_>], changes: &[(usize, NewPath)]) -> String {
    let mut spliced = String::with_capacity(text.len());
    let mut copied = 0;
    for (index, path) in changes {
        let link = &links[*index];
        spliced.extend([text.get(copied..link.start).unwrap_or_default(), &path.written]);
        copied = link.path_end();
    }
    spliced + text.get(copied..).unwrap_or_default()
}

/// Reads the new text again. If its links are not those intended, blames the last change up to the first difference.
fn first_misread<'a, 'text>(
    new_text: &str,
    links: &'a [Link<'text>],
    changes: &'a [(usize, NewPath)],
) -> Option<(&'a Link<'text>, &'a str)> {
    let mut found = scan::candidates(new_text);
    scan::confirm(new_text, &mut found);
    let mut intended: Vec<_> = links.iter().map(|link| (link.syntax, &*link.path)).collect();
    for (index, path) in changes {
        intended[*index].1 = &path.decoded;
    }
    let found: Vec<_> = found.iter().map(|link| (link.syntax, &*link.path)).collect();
    if found == intended {
        return None;
    }
    let difference = found.iter().zip(&intended).take_while(|(found, intended)| found == intended).count();
    let (index, path) = changes.iter().rfind(|(index, _)| *index <= difference).or(changes.first())?;
    Some((&links[*index], &path.decoded))
}

//! The changes between two schemas.

use std::collections::BTreeSet;

use restow_document::{Format, Text};

use super::ChangeKind::{Added, Changed, Narrowed, Rederived, Redirected, Removed, Renamed, Retyped, Widened};
use super::{Change, ChangeKind, ChangeSet, shape};
use crate::expr::Expr;
use crate::path::{Path, Segment};
use crate::schema::{Collection, Dangling, Derived, Recipe, Reference, Rule, RuleTest, Schema, Target};
use crate::{Bump, Checked};

impl ChangeSet {
    /// The changes from one schema to another. Their paths use the old names of collections, as operations do.
    pub fn between_schemas(old: &Schema, new: &Schema) -> Checked<Self> {
        let mut changes = Vec::new();
        if std::ptr::eq(old, new) {
            return Ok(Self::default());
        }
        let schemas = Schemas { old, new };
        for before in &old.collections {
            let after = schemas.heir(before);
            let mut own = match after {
                Some(after) => Comparison { schemas, old: before, new: after, changes: Vec::new() }.run(),
                None => {
                    let removal = Change::new(Removed, before.records(), "the collection");
                    let is_automatic = schemas.orphaned_globs(before).is_empty();
                    vec![Change { is_automatic, ..removal }.caused_by([file_of(before)])]
                }
            };
            for change in &mut own {
                change.reclassify(new, &after.unwrap_or(before).name)?;
            }
            changes.append(&mut own);
        }
        let is_heir = |after: &Collection| {
            old.collections.iter().any(|before| schemas.heir(before).is_some_and(|heir| heir.name == after.name))
        };
        let added = new.collections.iter().filter(|after| !is_heir(after));
        changes.extend(added.map(|after| Change::new(Added, after.records(), "the collection")));
        changes.sort_by(|left, right| left.path.cmp(&right.path));
        changes.dedup_by(|left, right| (&left.path, &left.detail) == (&right.path, &right.detail));
        Ok(Self { changes, unwritten: 0 })
    }
}

fn file_of(collection: &Collection) -> Path {
    collection.records().join(&Path::of(&["$file"]).0)
}

#[derive(Clone, Copy)]
struct Schemas<'s> {
    old: &'s Schema,
    new: &'s Schema,
}

impl<'s> Schemas<'s> {
    /// The new collection of the same name, or else the one that takes over exactly the same files.
    fn heir(self, before: &Collection) -> Option<&'s Collection> {
        let takes_over = |after: &&Collection| {
            !self.old.has(&after.name)
                && after.files.included() == before.files.included()
                && after.stores == before.stores
        };
        self.new.collection(&before.name).or_else(|| self.new.all().find(takes_over))
    }

    /// The globs of a collection whose files may be in none under the new schema.
    fn orphaned_globs(self, before: &Collection) -> Vec<&str> {
        let globs = before.files.included().iter().map(String::as_str);
        globs.filter(|glob| !self.new.all().any(|after| after.files.covers(glob))).collect()
    }

    /// A target as the new schema would write it.
    fn renamed(self, target: &Target) -> Target {
        let heir = target.collection().and_then(|name| self.heir(self.old.collection(name)?));
        match (target, heir) {
            (Target::Keys(_), Some(heir)) => Target::Keys(heir.name.clone()),
            (Target::Values(_, path), Some(heir)) => Target::Values(heir.name.clone(), path.clone()),
            _ => target.clone(),
        }
    }
}

/// One collection in the two schemas.
struct Comparison<'s> {
    schemas: Schemas<'s>,
    old: &'s Collection,
    new: &'s Collection,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    fn run(mut self) -> Vec<Change> {
        self.files();
        self.syntax();
        self.keys();
        self.derived();
        self.references();
        self.rules();
        self.retired();
        self.shape();
        if self.old.name != self.new.name {
            for change in &mut self.changes {
                change.causes.push(self.new.records().join(&change.path.0[2..]));
            }
            self.changes.push(self.change(Renamed, &[], format!("the collection is `{}`", self.new.name)).automatic());
        }
        self.changes
    }

    fn change(&self, kind: ChangeKind, inner: &[Segment], detail: impl std::fmt::Display) -> Change {
        Change::new(kind, self.old.records().join(inner), detail)
    }

    fn at_field<K: Into<Text> + Clone>(&self, kind: ChangeKind, field: &[K], detail: impl std::fmt::Display) -> Change {
        self.change(kind, &Path::of(field).0, detail)
    }

    /// Whether two expressions, one of each schema, differ in themselves or in the functions that they call.
    fn differ(&self, old: Option<&Expr>, new: Option<&Expr>) -> bool {
        old.map(|expr| self.schemas.old.functions.meaning(expr))
            != new.map(|expr| self.schemas.new.functions.meaning(expr))
    }

    fn files(&mut self) {
        let (old, new) = (&self.old.files, &self.new.files);
        let orphaned = self.schemas.orphaned_globs(self.old);
        let mut found = Vec::new();
        for glob in old.included().iter().filter(|glob| !new.covers(glob)) {
            let change = self.at_field(Renamed, &["$file"], format!("`{glob}` no longer holds its records"));
            found.push(Change { is_automatic: !orphaned.contains(&glob.as_str()), ..change });
        }
        for glob in new.included().iter().filter(|glob| !old.covers(glob)) {
            found.push(self.at_field(Widened, &["$file"], format!("`{glob}` holds records")));
        }
        let [before, after] = [old, new].map(|globs| globs.excluded().collect::<BTreeSet<_>>());
        for glob in after.symmetric_difference(&before) {
            let (kind, word) = if after.contains(glob) { (Narrowed, "is") } else { (Widened, "is no longer") };
            found.push(self.at_field(kind, &["$file"], format!("`{glob}` {word} excluded")).automatic());
        }
        let spans_all = |one: &Collection, other: &Collection| match &other.stores {
            Some(stores) => stores.iter().all(|store| one.spans(store)),
            None => one.stores.is_none(),
        };
        if !spans_all(self.new, self.old) {
            found.push(self.at_field(Narrowed, &["$store"], "the collection leaves a store"));
        } else if !spans_all(self.old, self.new) {
            found.push(self.at_field(Widened, &["$store"], "the collection spans more stores"));
        }
        self.changes.append(&mut found);
    }

    fn syntax(&mut self) {
        let formats = |collection: &Collection, glob: &str| collection.format.or_else(|| Format::of_path(glob));
        let is_converted =
            self.new.files.included().iter().any(|glob| formats(self.old, glob) != formats(self.new, glob));
        if is_converted {
            self.changes.push(self.change(Retyped, &[], "the format").automatic());
        }
        if self.old.syntaxes != self.new.syntaxes {
            self.changes.push(self.change(Retyped, &[], "the front matter, or the version of YAML").automatic());
        }
        let (old, new) = (self.old, self.new);
        let merges = [old, new].map(|own| own.merge.as_ref());
        let settings = [
            ("links", old.links != new.links),
            ("url", self.differ(old.url.as_ref(), new.url.as_ref())),
            ("detect", self.differ(old.detect.as_ref(), new.detect.as_ref())),
            (
                "merge",
                self.differ(merges[0].map(|merge| &merge.same), merges[1].map(|merge| &merge.same))
                    || self.differ(
                        merges[0].and_then(|merge| merge.first.as_ref()),
                        merges[1].and_then(|merge| merge.first.as_ref()),
                    ),
            ),
        ];
        for (name, _) in settings.into_iter().filter(|(_, differs)| *differs) {
            self.changes.push(self.change(Changed, &[], format!("`{name}`")).automatic());
        }
    }

    fn keys(&mut self) {
        let (old, new) = (self.old, self.new);
        if old.key != new.key {
            let [from, to] = [old, new].map(|own| Path(own.key_path().0.split_off(2)));
            let change = self.change(Rederived, &to.0, format!("the key was `{from}`")).caused_by([old.key_path()]);
            self.changes.push(Change { is_automatic: new.derives_key(), ..change });
        }
        if self.differ(old.scope.as_ref(), new.scope.as_ref()) {
            self.changes.push(self.change(Rederived, &[], "the scope of its keys").automatic());
        }
        if self.differ(old.filename.as_ref(), new.filename.as_ref()) {
            let kind = if new.filename.is_some() { Rederived } else { Widened };
            self.changes.push(self.at_field(kind, &["$file"], "the file's name").automatic());
        }
        if old.stamp != new.stamp {
            for (kind, field) in [(Removed, &old.stamp), (Added, &new.stamp)] {
                self.changes.extend(field.as_ref().map(|field| self.at_field(kind, field, "the stamp").automatic()));
            }
        }
    }

    fn derived(&mut self) {
        let recipes = |schema: &Schema, collection: &Collection, field: &[Text]| -> Vec<_> {
            let meaning = |expr: &Expr| schema.functions.meaning(expr);
            let recipe = |derived: &Derived| match &derived.recipe {
                Recipe::Compute { value, .. } => meaning(value),
                Recipe::Sign(own) => {
                    format!("{:?} {:?} {:?}", own.algorithm, own.encoding, [&own.signer, &own.message].map(meaning))
                }
            };
            let own = collection.derived.iter().filter(|derived| derived.field == field);
            own.map(|derived| (derived.condition.as_ref().map(meaning), recipe(derived))).collect()
        };
        let fields: BTreeSet<_> = self.old.derived.iter().chain(&self.new.derived).map(|own| &own.field).collect();
        for field in fields {
            let (old, new) = (recipes(self.schemas.old, self.old, field), recipes(self.schemas.new, self.new, field));
            let (kind, detail) = match () {
                () if old == new => continue,
                () if new.is_empty() => (Widened, "it is no longer derived"),
                () if old.is_empty() && self.new.key.as_ref() != Some(field) => (Added, "a derived field"),
                () => (Rederived, "its recipe"),
            };
            self.changes.push(self.at_field(kind, field, detail).automatic());
        }
    }

    fn references(&mut self) {
        let mut arrivals: Vec<&Reference> = self.new.references.iter().collect();
        let listed =
            |targets: &[Target]| targets.iter().map(|target| format!("`{target}`")).collect::<Vec<_>>().join(", ");
        let mut unpaired = Vec::new();
        for old in &self.old.references {
            let continues = |new: &&Reference| {
                new.at == old.at
                    && (new.by_key, &new.form) == (old.by_key, &old.form)
                    && !self.differ(old.condition.as_ref(), new.condition.as_ref())
                    && old.targets.iter().all(|target| new.targets.contains(&self.schemas.renamed(target)))
            };
            let Some(new) = arrivals.iter().position(continues).map(|at| arrivals.remove(at)) else {
                unpaired.push(old);
                continue;
            };
            if new.targets.len() > old.targets.len() {
                self.changes.push(self.change(Widened, &old.at.0, format!("it may refer to {}", listed(&new.targets))));
            }
            match (&old.dangling, &new.dangling) {
                (before, after) if before == after => {}
                (Dangling::Refuse, _) | (_, Dangling::Keep) => {
                    self.changes.push(self.change(Widened, &old.at.0, "its target may be missing"));
                }
                _ => self.changes.push(self.change(Narrowed, &old.at.0, "its target must be there")),
            }
        }
        for old in unpaired {
            let detail = match arrivals.iter().position(|new| new.at == old.at).map(|at| arrivals.remove(at)) {
                Some(new) if new.targets == old.targets => "the reference is written in another way".to_owned(),
                Some(new) => format!("it refers to {}, not {}", listed(&new.targets), listed(&old.targets)),
                None => format!("it no longer refers to {}", listed(&old.targets)),
            };
            let names = old.targets.iter().map(|target| match target {
                Target::Keys(name) => self.schemas.old.collection(name).map(Collection::key_path).unwrap_or_default(),
                _ => target.path(&self.old.name),
            });
            self.changes.push(self.change(Redirected, &old.at.0, detail).caused_by(names));
        }
        for new in arrivals {
            self.changes.push(self.change(Added, &new.at.0, format!("a reference to {}", listed(&new.targets))));
        }
    }

    fn rules(&mut self) {
        let is_same = |old: &Rule, new: &Rule| match (&old.test, &new.test) {
            (RuleTest::Assert(ours), RuleTest::Assert(theirs))
            | (RuleTest::Offenders(ours), RuleTest::Offenders(theirs)) => {
                old.at == new.at && !self.differ(Some(ours), Some(theirs))
            }
            _ => false,
        };
        let come = self.new.rules.iter().filter(|new| !self.old.rules.iter().any(|old| is_same(old, new)));
        let gone = self.old.rules.iter().filter(|old| !self.new.rules.iter().any(|new| is_same(old, new)));
        let rules = come.map(|rule| (Narrowed, "the", rule)).chain(gone.map(|rule| (Widened, "no", rule)));
        let changes =
            rules.map(|(kind, word, rule)| self.change(kind, &rule.at.0, format!("{word} rule \"{}\"", rule.message)));
        self.changes.extend(changes.collect::<Vec<_>>());
    }

    fn retired(&mut self) {
        let tokens = |collection: &Collection| -> BTreeSet<Text> {
            collection.retired.iter().flat_map(|retired| retired.keys.iter().chain(&retired.values)).cloned().collect()
        };
        let new: Vec<Text> = tokens(self.new).difference(&tokens(self.old)).cloned().collect();
        if !new.is_empty() {
            self.changes.push(self.change(Narrowed, &[], format!("it retires `{}`", new.join("`, `"))));
        }
    }

    fn shape(&mut self) {
        let [old, new] = [self.old, self.new].map(|own| own.shape.as_ref().map(|(source, _)| source));
        let field = |keys: &Vec<Text>| self.old.records().join(&Path::of(keys).0);
        let stamp = self.new.stamp.as_ref().map(field);
        let derived: Vec<Path> = self.new.derived.iter().map(|derived| field(&derived.field)).collect();
        for mut change in shape::changes(old, new, &self.old.records()) {
            if stamp.as_ref() == Some(&change.path) {
                continue;
            }
            let is_field = change.path.wildcards() == 1 && change.path.0.len() > 2;
            change.is_automatic = change.bump == Bump::Major
                && change.kind != Removed
                && derived
                    .iter()
                    .any(|field| change.path.0.starts_with(&field.0) || (is_field && field.overlaps(&change.path)));
            self.changes.push(change);
        }
    }
}

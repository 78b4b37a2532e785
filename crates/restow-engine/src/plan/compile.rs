//! From an operation as written, in either form, to an [`Operation`].

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use restow_document::{Map, Origin, Text, Value};

use super::written::{AnyOperation, LongOperation, Parameters, VERBS, short_name, word};
use super::{Action, Destination, Operation, OperationType, Position, RECORD_DEPTH, Source};
use crate::definition::{Definition, Written};
use crate::expr::{Expr, Functions};
use crate::path::{Path, Segment};
use crate::{Diagnostic, OperationId};

type Compiled<T> = Result<T, Diagnostic>;

/// Compiles the operations of one file.
pub(super) struct Compiler<'a> {
    pub(super) file: &'a Definition,
    functions: &'a Functions,
    /// Where the file's absolute paths start.
    root: &'a Path,
    /// A plan that a program wrote may repeat a few expressions many times.
    expressions: RefCell<HashMap<Text, Expr>>,
}

/// An operation in the long form, and how its author wrote it, for messages.
struct Draft {
    long: LongOperation,
    is_short: bool,
    origin: Option<Origin>,
}

fn optional_parameters(kind: OperationType) -> &'static [&'static str] {
    match kind {
        OperationType::RemoveNode | OperationType::RemoveEdge => &[],
        OperationType::AddNode => &["after", "before", "as", "ifExists"],
        OperationType::RenameNode => &["after", "before", "ifExists"],
        OperationType::ModifyAttribute => &["after", "before", "as"],
        OperationType::TransformValue => &["as", "mayRemove"],
        OperationType::AddEdge => &["after", "before"],
    }
}

/// Exactly one parameter of each group must be given.
fn required_parameters(kind: OperationType, is_short: bool) -> &'static [&'static [&'static str]] {
    match kind {
        OperationType::RemoveNode => &[],
        OperationType::AddNode => &[&["value", "compute"]],
        OperationType::RenameNode => &[&["newName", "newPath"]],
        OperationType::ModifyAttribute if is_short => &[&["newValue", "compute"]],
        OperationType::ModifyAttribute => &[&["attribute"], &["newValue", "compute"]],
        OperationType::TransformValue => &[&["expression", "map"]],
        OperationType::AddEdge | OperationType::RemoveEdge => &[&["attribute"], &["to"]],
    }
}

impl Draft {
    fn name<'n>(&self, parameter: &'n str) -> &'n str {
        if self.is_short { short_name(parameter) } else { parameter }
    }

    fn verb(&self) -> Text {
        let verb = VERBS.iter().find(|(_, kind)| self.is_short && *kind == self.long.kind);
        verb.map_or_else(|| word(&self.long.kind).as_str().unwrap_or_default().into(), |(verb, _)| (*verb).into())
    }

    fn check(&self, given: &Map) -> Result<(), String> {
        let (required, verb) = (required_parameters(self.long.kind, self.is_short), self.verb());
        for group in required {
            let mut names: Vec<&str> = group.iter().map(|parameter| self.name(parameter)).collect();
            names.dedup();
            match group.iter().filter(|parameter| given.get(parameter).is_some()).count() {
                0 => return Err(format!("`{verb}` needs `{}`", names.join("` or `"))),
                1 => {}
                _ => return Err(format!("`{verb}` takes `{}`, not both", names.join("` or `"))),
            }
        }
        let allowed = [&required.concat(), optional_parameters(self.long.kind), &["where", "throughAliases"]].concat();
        match given.iter().find(|entry| !allowed.contains(&entry.key.as_str())) {
            Some(extra) => Err(format!("`{verb}` does not take `{}`", self.name(&extra.key))),
            None => Ok(()),
        }
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn new(file: &'a Definition, functions: &'a Functions, root: &'a Path) -> Self {
        Self { file, functions, root, expressions: RefCell::default() }
    }

    fn expr(&self, written: &Written) -> Compiled<Expr> {
        Ok(match self.expressions.borrow_mut().entry(written.text.clone()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => unknown.insert(self.file.expr(written, self.functions)?).clone(),
        })
    }

    /// The operation, and its meaning for the checksum.
    pub(super) fn operation(&self, index: usize, written: &Value) -> Compiled<(Operation, Value)> {
        let path = VERBS.iter().map(|(verb, _)| *verb).chain(["targetPath"]).find_map(|key| written.get(key)?.as_str());
        let id = OperationId { index, target_path: path.unwrap_or_default().to_owned() };
        let compiled = self.draft(written).and_then(|draft| {
            let given = draft.long.parameters.meaning();
            draft.check(&given).map_err(|message| self.invalid(draft.origin, message))?;
            let meaning = vec![word(&draft.long.kind), draft.long.target_path.text.clone().into(), given.into()];
            Ok((self.build(id.clone(), &draft)?, meaning.into()))
        });
        compiled.map_err(|problem| problem.caused_by(id))
    }

    fn invalid(&self, origin: Option<Origin>, message: impl std::fmt::Display) -> Diagnostic {
        self.file.blame(origin, Diagnostic::new("invalid-operation", message))
    }

    fn draft(&self, written: &Value) -> Compiled<Draft> {
        let is_long = ["type", "targetPath"].iter().any(|key| written.get(key).is_some());
        let any = match is_long {
            true => AnyOperation::Long(self.file.decode(written)?),
            false => AnyOperation::Short(self.file.decode(written)?),
        };
        let long = match any {
            AnyOperation::Long(long) => long,
            AnyOperation::Short(short) => short.lengthen().ok_or_else(|| {
                self.invalid(
                    written.origin(),
                    "an operation has exactly one of `rename`, `add`, `remove`, `set` and `transform`",
                )
                .with_hint("start each operation with its own `- `")
            })?,
        };
        Ok(Draft { origin: long.target_path.origin, long, is_short: !is_long })
    }

    /// The canonical form of an absolute path, in which the first two segments name records.
    pub(super) fn canonical(&self, written: &Written) -> Compiled<Path> {
        // It is more likely an unset variable in a script than a wish to change whole records.
        if written.text.is_empty() {
            return Err(self.invalid(written.origin, "the path is empty").with_hint("the record itself is `/`"));
        }
        let mut path = self.root.join(&self.file.path(written)?.0);
        while let Some(at) = path.0.iter().take(RECORD_DEPTH).position(|segment| *segment == Segment::Deep) {
            path.0.insert(at, Segment::Any);
        }
        if path.0.len() < RECORD_DEPTH {
            let hint = "a path is /COLLECTION/KEY/FIELD; write * as the key for every record";
            return Err(self.invalid(written.origin, format!("`{}` names no record", written.text)).with_hint(hint));
        }
        Ok(path)
    }

    fn build(&self, id: OperationId, draft: &Draft) -> Compiled<Operation> {
        let LongOperation { kind, target_path, parameters } = &draft.long;
        let mut target = self.canonical(target_path)?;
        let creates_parents =
            *kind == OperationType::AddNode || (*kind == OperationType::ModifyAttribute && draft.is_short);
        let last_wildcard = target.0.iter().rposition(|segment| segment.key().is_none());
        let existing =
            if creates_parents { last_wildcard.map_or(0, |at| at + 1).max(RECORD_DEPTH) } else { target.0.len() };
        target.0.extend(parameters.attribute.iter().map(|attribute| Segment::Key(attribute.text.clone())));
        let operation = Operation {
            id,
            origin: draft.origin,
            action: self.action(draft, &target)?,
            target,
            existing,
            condition: parameters
                .condition
                .as_ref()
                .map(|written| self.file.condition(written, self.expr(written)?))
                .transpose()?,
            position: Position::of(self.file, parameters.after.as_ref(), parameters.before.as_ref())?,
            if_exists: parameters.if_exists,
            as_date: parameters.written_as.is_some(),
            through_aliases: parameters.through_aliases.unwrap_or_default(),
        };
        if operation.renames_record() && operation.if_exists.is_some() {
            let message = "a record cannot be renamed onto another, so `if-exists` does not apply";
            return Err(self
                .invalid(draft.origin, message)
                .with_hint("move the fields to keep, then remove one of the two"));
        }
        Ok(operation)
    }

    fn action(&self, draft: &Draft, target: &Path) -> Compiled<Action> {
        let parameters = &draft.long.parameters;
        let edge = || {
            let to = parameters.to.as_ref().map(|to| self.canonical(to)).transpose()?.and_then(|to| to.keys());
            to.ok_or_else(|| self.invalid(draft.origin, "an edge leads to one node, so `to` has no wildcard"))
        };
        Ok(match draft.long.kind {
            OperationType::RemoveNode => Action::Remove,
            OperationType::AddNode => Action::Add(self.source(parameters)?),
            OperationType::RenameNode => Action::Rename(self.destination(parameters, target, draft.origin)?),
            OperationType::ModifyAttribute => Action::Set(self.source(parameters)?),
            OperationType::TransformValue => {
                let may_remove = parameters.may_remove.iter().flat_map(|keys| &keys.0).map(|key| {
                    let path = self.file.path(key)?;
                    Ok(if key.text.contains('/') { path } else { Path(vec![Segment::Deep]).join(&path.0) })
                });
                Action::Transform { with: self.source(parameters)?, may_remove: may_remove.collect::<Compiled<_>>()? }
            }
            OperationType::AddEdge => Action::AddEdge(edge()?),
            OperationType::RemoveEdge => Action::RemoveEdge { to: edge()?, redirected: false },
        })
    }

    fn source(&self, parameters: &Parameters) -> Compiled<Source> {
        if let Some(code) = parameters.compute.as_ref().or(parameters.expression.as_ref()) {
            return self.expr(code).map(Source::Computed);
        }
        if let Some(map) = &parameters.map {
            let not_a_map = || self.invalid(map.origin(), "`map` is a mapping from old values to new ones");
            return map.as_map().cloned().map(Source::Mapped).ok_or_else(not_a_map);
        }
        Ok(Source::Literal(parameters.value.as_ref().or(parameters.new_value.as_ref()).cloned().unwrap_or_default()))
    }

    fn destination(&self, parameters: &Parameters, source: &Path, origin: Option<Origin>) -> Compiled<Destination> {
        let mut path = source.clone();
        path.0.pop();
        path.0.extend(parameters.new_name.iter().map(|name| Segment::Key(name.text.clone())));
        // The parent that a relative path starts from is the source's, whatever wildcards it has.
        let mut shared = path.0.len();
        match &parameters.new_path {
            Some(to) if to.text.starts_with('/') => {
                path = self.canonical(to)?;
                shared = path.0.iter().zip(&source.0).take_while(|(new, old)| new == old).count();
                // Many nodes cannot each become the record that holds them, so each becomes one of its own.
                if path.0.len() == RECORD_DEPTH && source.0[RECORD_DEPTH..].contains(&Segment::Any) {
                    shared = shared.min(1);
                }
            }
            Some(to) if to.text.is_empty() => return Err(self.invalid(to.origin, "the new name is empty")),
            Some(to)
                if source.0.len() == RECORD_DEPTH
                    && to.text.contains('/')
                    && !to.text.contains('*')
                    && !to.text.starts_with("../") =>
            {
                let hint = format!(
                    "write `{}` for a key with a folder, or the whole path for a field",
                    to.text.replace("/", "~1")
                );
                return Err(self
                    .invalid(to.origin, format!("`{}` could be a key, or a field of another record", to.text))
                    .with_hint(hint));
            }
            Some(to) => {
                for segment in self.file.path(to)?.0 {
                    if segment.key().is_some_and(|key| key == "..") {
                        path.0.pop();
                        shared = shared.min(path.0.len());
                    } else {
                        path.0.push(segment);
                    }
                }
            }
            None => {}
        }
        let bound = path.0.iter().take(shared).filter(|segment| segment.key().is_none()).count();
        // The other wildcards repeat the source's last ones, so that `/graph/*/nodes/*` can become `/concepts/*`.
        let unused = source.wildcards().checked_sub(path.wildcards());
        let unused = unused.ok_or_else(|| self.invalid(origin, "the new path has more wildcards than the old one"))?;
        if path.0.len() < RECORD_DEPTH {
            return Err(self.invalid(origin, "the new path names no record"));
        }
        let repeats: Vec<_> = (0..path.wildcards()).map(|at| if at < bound { at } else { at + unused }).collect();
        let [old, new] =
            [source, &path].map(|path| path.0.iter().filter(|step| step.key().is_none()).collect::<Vec<_>>());
        let in_record_name = path.0[..RECORD_DEPTH].iter().filter(|step| step.key().is_none()).count();
        if (0..in_record_name).any(|at| [new[at], old[repeats[at]]].contains(&&Segment::Deep)) {
            return Err(self.invalid(origin, "a record's key is one step, so it cannot be what `**` matches"));
        }
        Ok(Destination { path, repeats })
    }
}

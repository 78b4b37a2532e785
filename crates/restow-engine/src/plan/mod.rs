//! Migrations: the operations that lead from one version to the next, compiled and checked.

mod compile;
mod conflict;
mod naming;
mod operation;
mod path_index;
mod written;

use foldhash::{HashMap, HashSet};
use restow_document::{Text, Value};
use sha2::{Digest, Sha256};

pub(crate) use naming::NameIndex;
pub use operation::{Action, Destination, IfExists, Operation, OperationType, Position, RECORD_DEPTH, Source};
pub use path_index::PathIndex;
pub use written::{MigrationFile, VERBS};

use crate::definition::{Definition, Includes};
use crate::diagnostic::{all, refuse};
use crate::expr::{Functions, normalize};
use crate::path::{Path, Segment};
use crate::{Checked, Diagnostic, Version};

/// The version of the set of operations.
const PLAN_VERSION: &str = "1";

/// How many problems of a plan are reported. More would only bury the first, and finding a line costs a pass.
pub(crate) const MOST_REPORTED: usize = 100;

/// A checked migration. Only [`Plan::compile`] makes one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The version that it starts from.
    pub from: Version,
    /// The version that it leads to.
    pub to: Version,
    /// What it is for.
    pub description: Option<String>,
    /// What it does.
    pub operations: Operations,
    /// Canonical paths that must come through unchanged.
    pub preserve: Vec<Path>,
    /// Canonical paths of breaking changes that the data meets already.
    pub holds: Vec<Path>,
    /// A digest of its meaning, which comments and layout do not change.
    pub checksum: String,
}

/// Operations in the order in which they run, free of conflicts and indexed by the record that they name.
#[derive(Clone, Debug)]
pub struct Operations {
    list: Vec<Operation>,
    file: Definition,
    is_phased: bool,
    for_any_key: Vec<usize>,
    by_key: HashMap<Text, Vec<usize>>,
}

impl Plan {
    /// Its description, or else its file's name.
    pub fn title(&self) -> &str {
        self.description
            .as_deref()
            .unwrap_or_else(|| self.operations.file.name().rsplit(['/', '\\']).next().unwrap_or_default())
    }

    /// The versions that a migration file leads from and to.
    pub fn versions(file: &Definition) -> Result<(Version, Version), Diagnostic> {
        file.decode(file.root()).map(|written: MigrationFile| (written.from, written.to))
    }

    /// Compiles a migration file in either form. Its absolute paths start at `root`.
    pub fn compile(file: &Definition, functions: &Functions, includes: &dyn Includes, root: &Path) -> Checked<Self> {
        let written: MigrationFile = file.decode(file.root())?;
        if let Some(version) = written.plan_version.as_ref().filter(|version| version.text != PLAN_VERSION) {
            let message = format!(
                "the plan needs version {} of the operations, and this is version {PLAN_VERSION}",
                version.text
            );
            return Err(file
                .blame(version.origin, Diagnostic::new("plan-too-new", message).with_hint("upgrade restow"))
                .into());
        }
        let (functions, definitions) = file.functions(written.functions.as_ref(), functions, includes)?;
        let compiler = compile::Compiler::new(file, &functions, root);
        let is_phased = file.root().get("fromVersion").is_some();
        let (operations, meanings) = Operations::compile(&compiler, &written.operations, is_phased)?;
        let preserve = all(written.preserve.0.iter().map(|path| compiler.canonical(path)))?;
        let holds = file.paths(&written.holds)?.iter().map(|path| root.join(&path.0)).collect();
        let meaning: Vec<Value> = vec![
            written.from.canonical().into(),
            written.to.canonical().into(),
            normalize(&definitions).into(),
            meanings.into(),
        ];
        let checksum = data_encoding::HEXLOWER.encode(&Sha256::digest(Value::from(meaning).to_json()));
        Ok(Self {
            from: written.from,
            to: written.to,
            description: written.description,
            operations,
            preserve,
            holds,
            checksum,
        })
    }
}

impl Operations {
    /// Compiles a list of short-form operations whose paths start at the record, for a one-off edit.
    pub fn for_every_record(file: &Definition, functions: &Functions) -> Checked<Self> {
        let root = Path(vec![Segment::Any; RECORD_DEPTH]);
        let compiler = compile::Compiler::new(file, functions, &root);
        Ok(Self::compile(&compiler, file.root().as_list().unwrap_or_default(), false)?.0)
    }

    /// The operations, and their meanings in the order in which they run.
    fn compile(compiler: &compile::Compiler<'_>, written: &[Value], is_phased: bool) -> Checked<(Self, Vec<Value>)> {
        let mut failures = 0;
        let compiled = written.iter().enumerate().map(|(index, written)| compiler.operation(index, written));
        let mut compiled = all(compiled.take_while(|result| {
            failures += usize::from(result.is_err());
            failures <= MOST_REPORTED
        }))?;
        if is_phased {
            compiled.sort_by_cached_key(|(operation, _)| operation.phase());
        }
        let (mut list, meanings): (Vec<_>, _) = compiled.into_iter().unzip();
        mark_redirections(&mut list);
        let (mut for_any_key, mut by_key) = (Vec::new(), HashMap::<Text, Vec<usize>>::default());
        for (at, operation) in list.iter().enumerate() {
            match operation.target.0.get(1).and_then(Segment::key) {
                Some(key) => by_key.entry(key.clone()).or_default().push(at),
                None => for_any_key.push(at),
            }
        }
        let operations = Self { list, file: compiler.file.clone(), is_phased, for_any_key, by_key };
        refuse(conflict::among(&operations))?;
        Ok((operations, meanings))
    }

    /// The operations, in the order in which they run.
    pub fn list(&self) -> &[Operation] {
        &self.list
    }

    /// The file that they are from.
    pub fn file(&self) -> &Definition {
        &self.file
    }

    /// Places a problem at an operation of this file.
    pub fn blame(&self, operation: &Operation, problem: Diagnostic) -> Diagnostic {
        self.file.blame(operation.origin, problem).caused_by(operation.id.clone())
    }

    /// The first operation from `start` on that can name a record with this key. `key` is asked only if that matters.
    pub(crate) fn next(&self, start: usize, key: impl FnOnce() -> Option<Text>) -> Option<usize> {
        let first = |places: &Vec<usize>| places.get(places.partition_point(|at| *at < start)).copied();
        let named = if self.by_key.is_empty() { None } else { key().and_then(|key| first(self.by_key.get(&key)?)) };
        named.into_iter().chain(first(&self.for_any_key)).min()
    }
}

fn mark_redirections(operations: &mut [Operation]) {
    let mut filled_later = HashSet::default();
    for operation in operations.iter_mut().rev() {
        match &mut operation.action {
            Action::AddEdge(_) if operation.condition.is_none() => drop(filled_later.insert(operation.target.clone())),
            Action::RemoveEdge { redirected, .. } => *redirected = filled_later.remove(&operation.target),
            _ => {}
        }
    }
}

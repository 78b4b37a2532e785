//! Where in a store the two ends of its references are, as canonical paths.

use super::{Collection, Schema, Target};
use crate::path::{Path, Segment};

/// The nodes that references name, and those where references stand.
#[derive(Default)]
pub struct Landmarks {
    /// The nodes whose key or value is a name.
    pub names: Vec<Path>,
    /// The nodes that hold references.
    pub sites: Vec<Path>,
}

impl Landmarks {
    /// Those of some schemas together.
    pub fn of<'s>(schemas: impl IntoIterator<Item = &'s Schema>) -> Self {
        let (mut names, mut sites) = (Vec::new(), Vec::new());
        for schema in schemas {
            for (holder, reference) in schema.references() {
                sites.push(holder.records().join(&reference.at.0));
                names.extend(reference.namespaces().filter_map(|target| match target {
                    Target::Keys(name) => schema.collection(name).map(Collection::key_path),
                    _ => Some(target.path(&holder.name).join(&[Segment::Any])),
                }));
            }
        }
        for paths in [&mut names, &mut sites] {
            paths.sort();
            paths.dedup();
        }
        Self { names, sites }
    }
}

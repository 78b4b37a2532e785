//! Where in a store the two ends of its references are, as canonical paths.

use restow_document::Text;

use super::{Collection, Form, Schema, Target};
use crate::path::{Path, Segment};
use crate::plan::RECORD_DEPTH;

/// The nodes that references name, and those where references stand.
#[derive(Default)]
pub struct Landmarks {
    /// The nodes whose key or value is a name.
    pub names: Vec<Path>,
    /// The nodes that hold references.
    sites: Vec<Path>,
    /// Those of them whose key is the reference.
    pub(crate) key_sites: Vec<Path>,
    /// The ways in which references are written.
    pub(crate) forms: Vec<Form>,
}

impl Landmarks {
    /// Those of some schemas together.
    pub fn of<'s>(schemas: impl IntoIterator<Item = &'s Schema>) -> Self {
        let mut all = Self::default();
        for schema in schemas {
            for (holder, reference) in schema.references() {
                let site = holder.records().join(&reference.at.0);
                all.key_sites.extend(reference.by_key.then(|| site.clone()));
                all.sites.push(site);
                all.forms.extend((!all.forms.contains(&reference.form)).then(|| reference.form.clone()));
                all.names.extend(reference.namespaces().filter_map(|target| match target {
                    Target::Keys(name) => schema.collection(name).map(Collection::key_path),
                    _ => Some(target.path(&holder.name).join(&[Segment::Any])),
                }));
            }
        }
        for paths in [&mut all.names, &mut all.sites, &mut all.key_sites] {
            paths.sort();
            paths.dedup();
        }
        all
    }

    /// Whether a reference can stand at the nodes of a path, above them or inside them.
    pub(crate) fn has_site(&self, path: &Path) -> bool {
        self.sites.iter().any(|site| site.overlaps(path))
    }

    /// Whether references would call the node at a canonical path by its last key.
    pub(crate) fn is_named(&self, keys: &[Text]) -> bool {
        keys.len() == RECORD_DEPTH
            || self.names.iter().any(|name| name.0.last() == Some(&Segment::Any) && name.matches(keys))
    }
}

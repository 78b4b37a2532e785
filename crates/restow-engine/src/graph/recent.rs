//! The last large document that was parsed. Where one document is most of a graph, every pass would parse it again.

use std::sync::{Arc, Mutex};

use restow_document::{Document, Syntax};

use crate::locked;
use crate::record::Record;
use crate::run::Spooled;

/// Smaller ones are not worth a lock that all threads share.
const LEAST_BYTES: u32 = 64 << 10;

#[derive(Default)]
pub(super) struct RecentDocument(Mutex<Option<(Spooled, Arc<Document>)>>);

impl RecentDocument {
    pub(super) fn get(&self, text: Spooled, syntax: &Syntax) -> Option<Arc<Document>> {
        let held = (text.length >= LEAST_BYTES).then(|| locked(&self.0).clone())??;
        Some(held.1).filter(|document| held.0 == text && document.syntax() == syntax)
    }

    /// Keeps the document of a record whose text has been put aside.
    pub(super) fn keep(&self, text: Spooled, record: &Record<'_>) {
        if let Some(document) = record.document().filter(|_| text.length >= LEAST_BYTES) {
            // The one before is freed after the lock.
            let _before = locked(&self.0).replace((text, document.clone()));
        }
    }
}

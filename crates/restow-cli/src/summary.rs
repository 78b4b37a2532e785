//! A run's report, in words and as JSON.

use restow::Report;
use restow::RunKind;
use serde_json::{Value, json};

use crate::diagnostics::printable;

/// A plan that a program wrote can have thousands.
const OPERATIONS_LISTED: usize = 30;

/// A count with its noun, such as `1 file` or `1,024 files`.
pub(crate) fn plural(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", indicatif::HumanCount(count as u64))
}

pub(crate) fn json(report: &Report, is_dry_run: bool) -> Value {
    json!({
        "dryRun": is_dry_run,
        "stores": report.stores,
        "operationsExecuted": report.operations.len(),
        "operations": report.operations,
        "durationMs": report.duration.as_millis() as u64,
        "snapshot": report.snapshot,
        "merkleRoot": report.stores.first().and_then(|store| store.merkle_root),
        "files": report.files,
        "counts": report.counts,
    })
}

/// The versions, the operations and the counts that are not zero.
pub(crate) fn details(report: &Report) -> String {
    let mut lines = Vec::new();
    lines.extend(report.undoes.iter().map(|run| match run.kind {
        RunKind::Rollback => format!("Undo the rollback of {}", crate::commands::local_time(&run.time)),
        kind => format!("Undo `{kind} {}` of {}", run.description, crate::commands::local_time(&run.time)),
    }));
    for store in report.stores.iter().filter(|store| store.from != store.to) {
        let [from, to] =
            [&store.from, &store.to].map(|version| version.as_ref().map_or("none".to_owned(), ToString::to_string));
        lines.push(format!("{}: version {from} -> {to}", store.name));
    }
    let operations = &report.operations[..report.operations.len().min(OPERATIONS_LISTED)];
    let names: Vec<String> =
        operations.iter().map(|operation| format!("{} {}", operation.verb, operation.target_path)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    lines.extend(
        names
            .iter()
            .zip(operations)
            .map(|(name, operation)| format!("  {name:width$}  {}", plural(operation.matches, "match"))),
    );
    if report.operations.len() > operations.len() {
        lines.push(format!("  ... and {}", plural(report.operations.len() - operations.len(), "more operation")));
    }
    let counts = &report.counts;
    let groups: [(&str, &[(usize, &str)]); 7] = [
        (
            "Records",
            &[
                (counts.read, "read"),
                (counts.changed, "changed"),
                (counts.created, "created"),
                (counts.removed, "removed"),
                (counts.rekeyed, "with a new key"),
                (counts.merged, "merged"),
                (counts.front_matter_created, "given front matter"),
                (counts.content_removed, "removed earlier on purpose"),
            ],
        ),
        ("Signatures", &[(counts.signatures_remade, "made again"), (counts.signatures_lost, "LOST")]),
        (
            "Co-signatures",
            &[
                (counts.cosignatures_kept, "kept"),
                (counts.cosignatures_remade, "made again"),
                (counts.cosignatures_dropped, "DROPPED"),
            ],
        ),
        ("Links", &[(counts.links_rewritten, "rewritten"), (counts.links_broken, "broken already")]),
        ("Comments", &[(counts.comments_lost, "LOST in conversion")]),
        ("YAML tags", &[(counts.tags_lost, "LOST in conversion")]),
        ("Files skipped", &[(counts.files_skipped, "invalid"), (counts.files_ignored, "ignored by git")]),
    ];
    for (title, parts) in groups {
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<String> =
            parts.map(|(count, what)| format!("{} {what}", indicatif::HumanCount(*count as u64))).collect();
        lines.extend((!parts.is_empty()).then(|| format!("{title}: {}", parts.join(", "))));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// What a run that has not been committed would do.
pub(crate) fn proposed(report: &Report) -> String {
    format!("{}{} would change.\n", details(report), plural(report.files, "file"))
}

/// The last line of a run.
pub(crate) fn committed(report: &Report) -> String {
    let files = plural(report.files, "file");
    match (&report.snapshot, &report.undoes) {
        (None, _) if report.files == 0 => "Nothing to change.\n".to_owned(),
        (None, _) => format!("Changed {files}.\n"),
        (Some(_), None) => {
            format!("Changed {files} in {:.2} s. `restow rollback` undoes it.\n", report.duration.as_secs_f64())
        }
        (Some(snapshot), Some(_)) => format!("Restored {files}. To undo that: restow rollback --snapshot {snapshot}\n"),
    }
}

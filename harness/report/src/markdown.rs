//! A summary that fits on a CI job's page.

use crate::text::{self, legal};
use crate::{Report, covered};

const MAX_ROWS: usize = 50;
const MAX_CELL_CHARS: usize = 200;

pub fn summary(report: &Report) -> String {
    let new = report.new.iter().map(|finding| {
        let place = finding.locations.first().map(ToString::to_string).unwrap_or_default();
        let (kind, confirmed) = (finding.kind.name().into(), finding.confirmed.name().into());
        vec![code(finding.id.as_str()), kind, confirmed, code(&finding.title), code(&place)]
    });
    let fixed = report.fixed.iter().map(|(id, title)| vec![code(id.as_str()), code(title)]);
    let coverage = covered(&report.runs).into_iter().map(|group| {
        vec![code(&group.label), text::share(group.coverage.covered(), group.coverage.enabled())]
    });
    let runs = report.runs.iter().map(|run| {
        let time = text::duration(run.seconds) + if run.is_finished { "" } else { ", interrupted" };
        vec![
            code(&crate::label(run)),
            run.seed.to_string(),
            run.shard.to_string(),
            time,
            code(&text::totals(run)),
        ]
    });
    [
        format!("# insnfuzz: {}\n", report.headline()),
        table("New", &["ID", "Kind", "Confirmed in", "Finding", "Place"], new.collect()),
        table("Fixed", &["ID", "Finding"], fixed.collect()),
        table("Coverage", &["Campaign", "Patterns"], coverage.collect()),
        table("Runs", &["Run", "Seed", "Shard", "Time", "Counts"], runs.collect()),
    ]
    .concat()
}

fn table(heading: &str, columns: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut text =
        format!("\n## {heading}\n\n| {} |\n{}|\n", columns.join(" | "), "|---".repeat(columns.len()));
    text.extend(rows.iter().take(MAX_ROWS).map(|cells| format!("| {} |\n", cells.join(" | "))));
    text.extend(
        (rows.len() > MAX_ROWS).then(|| format!("\n`index.html` has {} more.\n", rows.len() - MAX_ROWS)),
    );
    text
}

/// A code span in a table's cell, where nothing is markup.
fn code(text: &str) -> String {
    let text: String = legal(text).replace(char::is_whitespace, " ").chars().take(MAX_CELL_CHARS).collect();
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    // With a backslash of the text's own before it, an escaped bar would end the cell after all.
    format!("{fence} {} {fence}", text.replace("\\|", "\\ |").replace('|', "\\|"))
}

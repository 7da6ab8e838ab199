//! Pieces of text that several formats share. Each format does its own quoting.

use std::time::{Duration, SystemTime};

use insnfuzz_harness::campaign::Run;
use insnfuzz_harness::finding::Finding;

/// Of a longer text, a report shows only the start. The finding's folder has it all.
const MAX_SHOWN_BYTES: usize = 32 << 10;
/// The last second of the year 9999.
const LATEST_TIME: u64 = 253_402_300_799;

/// Cut to length, and without the characters that XML forbids.
pub fn shown(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
    legal(start) + if start.len() < text.len() { "\n[...]" } else { "" }
}

pub fn legal(text: &str) -> String {
    let is_forbidden = |c: char| c.is_control() && !"\t\n\r".contains(c) || "\u{fffe}\u{ffff}".contains(c);
    text.replace(is_forbidden, "\u{fffd}")
}

/// What a shell needs in order to show the finding, from the campaign's folder.
pub fn command(finding: &Finding) -> Option<String> {
    let words = shlex::try_join(finding.command.iter().map(String::as_str)).ok();
    words.filter(|words| !words.is_empty()).map(|words| format!("cd findings/{} && {words}", finding.id))
}

/// As in `2026-01-31T02:00:00`, in UTC.
pub fn time(seconds_since_1970: u64) -> String {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds_since_1970.min(LATEST_TIME));
    humantime::format_rfc3339_seconds(time).to_string().replace('Z', "")
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", (seconds * 10.0).round() / 10.0),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

pub fn share(part: usize, whole: usize) -> String {
    // Rounding up could claim everything.
    format!("{part} of {whole} ({:.1}%)", (percent(part, whole) * 10.0).floor() / 10.0)
}

/// A run's totals that are not zero. Counts with a colon in their names break a total down.
pub fn totals(run: &Run) -> String {
    let totals = run.counts.ranked().into_iter().filter(|(name, count)| *count > 0 && !name.contains(':'));
    totals.map(|(name, count)| format!("{count} {}", name.replace('_', " "))).collect::<Vec<_>>().join(", ")
}

//! SARIF 2.1.0, with paths from the root of the GCC tree.

use insnfuzz_harness::finding::{Confirmed, Finding, FindingKind, Location};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Report;
use crate::text::shown;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

const RULES: [(FindingKind, &str); 5] = [
    (FindingKind::WrongCode, "The compiler produces wrong code"),
    (FindingKind::Ice, "The compiler stops with an internal error"),
    (FindingKind::Assembler, "The assembler refuses the compiler's output"),
    (FindingKind::Mismatch, "Two answers to one question differ"),
    (FindingKind::UndefinedBehaviour, "The port's code makes an invalid access"),
];

pub fn log(report: &Report) -> Value {
    let rules = RULES.map(|(kind, text)| json!({ "id": kind.name(), "shortDescription": { "text": text } }));
    let results: Vec<Value> = report.findings().map(|(finding, is_new)| result(finding, is_new)).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "insnfuzz", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": results,
        }],
    })
}

fn result(finding: &Finding, is_new: bool) -> Value {
    let mut places: Vec<&Location> = Vec::new();
    for place in &finding.locations {
        places.extend((!places.contains(&place)).then_some(place));
    }
    // Viewers show a result at its first location only.
    places.sort_by_key(|place| !place.file.ends_with(".md"));
    let mut places = places.into_iter().map(|place| location(&place.file, place.line));
    let reproducer = format!("findings/{}/{}", finding.id, finding.reproducer);
    let is_grave = finding.confirmed != Confirmed::None || finding.kind == FindingKind::Mismatch;
    let explanation = finding.report.strip_prefix(&finding.title).unwrap_or(&finding.report).trim();
    json!({
        "ruleId": finding.kind.name(),
        "level": if is_grave { "error" } else { "warning" },
        "message": { "text": literal(format!("{}\n\n{explanation}", finding.title).trim_end()) },
        "locations": [places.next().unwrap_or_else(|| location(&reproducer, 1))],
        "relatedLocations": places.collect::<Vec<_>>(),
        "partialFingerprints": { "insnfuzzId/v1": finding.id },
        "baselineState": if is_new { "new" } else { "unchanged" },
        "properties": {
            "compiler": finding.compiler,
            "flags": finding.flags,
            "confirmed": finding.confirmed,
            "blame": finding.blame,
            "reproducer": reproducer,
        },
    })
}

fn location(file: &str, line: u32) -> Value {
    let uri = utf8_percent_encode(file, NOT_IN_PATHS).to_string();
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } } })
}

/// In a message, braces mark a placeholder and `[text](target)` is a link.
fn literal(text: &str) -> String {
    shown(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

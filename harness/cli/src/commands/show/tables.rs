//! `insnfuzz show modes` and `insnfuzz show ifn`.

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_inspect::functions::{InternalFunction, Support};
use insnfuzz_inspect::modes::{ModeRow, NamedPattern};
use serde_json::json;

use super::wrapped;
use crate::commands::optab::mode_named;
use crate::console::{Console, Style};

pub fn modes(engine: &Engine, rows: &[ModeRow], name: Option<&str>, console: &Console) -> Result<()> {
    let chosen = name.map(|name| mode_named(engine.rtl.modes(), name)).transpose()?;
    let columns = |[mode, class, size, bits, units, inner, align]: [&str; 7]| {
        format!("{mode:14} {class:13} {size:>11} {bits:>13} {units:>11} {inner:6} {align:>5}  ")
    };
    if !console.json {
        let heading = columns(["mode", "class", "bytes", "precision", "units", "inner", "align"]) + "move";
        console.line(console.paint(Style::Strong, heading))?;
    }
    for row in chosen.map_or(rows, |mode| &rows[mode.index()..=mode.index()]) {
        let text = || {
            let [size, bits, units] = [row.size, row.precision, row.units].map(|number| number.to_string());
            let (class, align) = (format!("{:?}", row.class), row.alignment.to_string());
            let pattern = match &row.move_pattern {
                Some(NamedPattern { pattern, false_condition: Some(condition), .. }) => {
                    console.paint(Style::Faint, format_args!("none: {pattern} needs `{condition}`"))
                }
                Some(NamedPattern { pattern, source, .. }) => {
                    format!("{pattern}  {}", console.paint(Style::Faint, source))
                }
                None => console.paint(Style::Faint, "none"),
            };
            columns([&row.mode, &class, &size, &bits, &units, &row.inner, &align]) + &pattern
        };
        console.result(|| json!(row), text)?;
    }
    Ok(())
}

/// In `detail` each mode has a line with its pattern.
pub fn functions(functions: &[InternalFunction], detail: bool, console: &Console) -> Result<()> {
    functions
        .iter()
        .try_for_each(|function| console.result(|| json!(function), || for_people(function, detail, console)))
}

fn for_people(function: &InternalFunction, detail: bool, console: &Console) -> String {
    let sign = function.sign.map(|sign| format!(" ({sign})")).unwrap_or_default();
    let source = console.paint(Style::Faint, function.source.as_deref().unwrap_or(""));
    let title = console.paint(Style::Strong, format_args!("{:32}", format!("IFN_{}{sign}", function.ifn)));
    let mut lines = vec![format!("{title} {:28} {source}", format!("{}_optab", function.optab))];
    let modes = |support: &Support| support.modes.join(",");
    let why_not = |support: &Support| match &support.pattern.false_condition {
        Some(condition) => format!("`{condition}` is false"),
        None => "TARGET_OPTAB_SUPPORTED_P refuses it".into(),
    };
    if detail {
        let line = |support: &Support, verdict: String| {
            let NamedPattern { pattern, source, .. } = &support.pattern;
            format!("    {:20} {verdict}  {pattern}  {}", modes(support), console.paint(Style::Faint, source))
        };
        lines.extend(
            function.supported.iter().map(|support| line(support, console.paint(Style::Good, "yes"))),
        );
        let no = |support| format!("{} {}", console.paint(Style::Doubtful, "no:"), why_not(support));
        lines.extend(function.unsupported.iter().map(|support| line(support, no(support))));
    } else {
        if !function.supported.is_empty() {
            lines.push(wrapped("    yes:".into(), function.supported.iter().map(modes)));
        }
        let mut reasons = std::collections::BTreeMap::<_, Vec<_>>::new();
        function
            .unsupported
            .iter()
            .for_each(|support| reasons.entry(why_not(support)).or_default().push(modes(support)));
        lines.extend(
            reasons.into_iter().map(|(reason, modes)| wrapped("    no: ".into(), modes) + ": " + &reason),
        );
    }
    let has_patterns = !function.supported.is_empty() || !function.unsupported.is_empty();
    if detail || !has_patterns {
        let (which, name) = (
            if has_patterns { "in other modes" } else { "in any mode" },
            function.pattern_name.as_deref().unwrap_or("for it"),
        );
        lines.push(format!("    no pattern is named {name} {which}"));
    }
    lines.join("\n")
}

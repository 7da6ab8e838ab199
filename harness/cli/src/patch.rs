//! Patch mode, as `diff` and `hunt` show it.

use anyhow::{Result, ensure};
use insnfuzz_harness::diff::Steering;
use insnfuzz_harness::session::Setup;
use insnfuzz_patch::{Change, Patch};
use serde_json::json;

use crate::console::{Console, Style};

/// Of a longer list, people see only the start.
const LISTED: usize = 8;

/// Finds the patch, if there is one, and says what it touches.
pub fn open(setup: &Setup, revision: Option<&str>, console: &Console) -> Result<Option<Patch>> {
    let Some(patch) = Patch::open(setup, revision)? else {
        ensure!(
            revision.is_none(),
            "no definition of the port has changed since {}",
            revision.unwrap_or_default()
        );
        return Ok(None);
    };
    let change = |change: &Change| match change.is_removed {
        true => format!("{} (removed)", change.name),
        false => format!("{} ({})", change.name, change.location),
    };
    let text = || {
        let line = |label: &str, items: Vec<String>| {
            let more = if items.len() > LISTED {
                format!(" and {} more", items.len() - LISTED)
            } else {
                String::new()
            };
            let start = if items.is_empty() {
                "none by name".into()
            } else {
                items[..items.len().min(LISTED)].join(", ")
            };
            format!("{} {start}{more}\n", console.paint(Style::Strong, label))
        };
        line("changed:", patch.changes.iter().map(change).collect())
            + &line("patterns touched:", patch.touched.names.clone())
    };
    let as_json = || json!({ "changed": patch.changes, "touched": patch.touched.names, "flag_sets": patch.flag_sets() });
    console.result(as_json, text)?;
    Ok(Some(patch))
}

//! Patch mode, as `diff` and `hunt` show it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use insnfuzz_harness::campaign::{Campaign, Plan};
use insnfuzz_harness::diff::{Checks, Diff, DiffOptions, Steering, Topic};
use insnfuzz_harness::finding::{Finding, FindingId, FindingKind};
use insnfuzz_harness::session::Setup;
use insnfuzz_patch::{Change, Patch};
use serde_json::json;

use crate::console::{Console, Style};

/// Of a longer list, people see only the start.
const LISTED: usize = 8;

/// Finds the patch, if there is one, and says what it touches. With a revision, the set-up comes to name its tree.
pub fn open(setup: &mut Setup, revision: Option<&str>, console: &Console) -> Result<Option<Patch>> {
    if revision.is_some() && setup.source.is_none() {
        setup.source = Some(setup.compiler()?.source(None)?.root);
    }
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

/// A port has invalid accesses of its own, which would bury what the patch does.
pub fn is_effect(patch: &Patch, finding: &Finding) -> bool {
    let is_changed = |place| patch.changes.iter().any(|change| change.holds(place));
    finding.kind != FindingKind::UndefinedBehaviour || finding.locations.iter().any(is_changed)
}

/// Makes the quick look of `diff` at the start of another campaign, which gets its findings. Returns their IDs.
pub fn look(
    patch: &Patch,
    setup: &Setup,
    whole: &Campaign,
    console: &Console,
) -> Result<BTreeSet<FindingId>> {
    let scratch = tempfile::tempdir()?;
    let plan = Plan {
        seed: Some(whole.seed),
        count: Some(patch.quick_count()),
        time: whole.plan.time.map(|time| time / 2),
        out: Some(scratch.path().into()),
        ..whole.plan.clone()
    };
    let announce = |finding: &Finding, _: &Path| {
        if is_effect(patch, finding) {
            let folder = whole.store.save(finding)?;
            console.note(format_args!(
                "{} ({})",
                console.paint(Style::Doubtful, &finding.title),
                folder.display()
            ));
        }
        Ok(())
    };
    let topics = vec![Topic::Insns, Topic::Optab, Topic::Expand, Topic::Split];
    let diff = Diff {
        setup,
        options: &DiffOptions { topics, checks: Checks::All },
        campaign: &Campaign::open("diff", "", setup, plan)?,
        steering: Some(patch),
        announce: &announce,
        progress: &|_, flags| console.progress(format!("looking at the patch; {flags}")),
    };
    diff.generated().map(|_| whole.store.saved())
}

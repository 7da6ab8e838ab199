//! Merges campaigns, and writes their reports. It reads a campaign's folder alone, and needs no compiler or tree.

mod html;
mod junit;
mod markdown;
mod merge;
mod plot;
mod sarif;
mod source;
mod text;

pub use merge::merge;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use insnfuzz_harness::campaign::{Baseline, Coverage, Run, check_folder};
use insnfuzz_harness::finding::{Confirmed, Finding, FindingId, FindingStore};
use insnfuzz_harness::stored;
use insnfuzz_harness::tally::Counts;

/// What a campaign's folder holds, set against a baseline.
pub struct Report {
    /// Each list has the gravest first.
    pub new: Vec<Finding>,
    pub known: Vec<Finding>,
    /// The titles of known findings whose reproducers now pass.
    pub fixed: BTreeMap<FindingId, String>,
    /// The titles of the baseline's other findings, which were neither met nor shown to be fixed.
    pub unseen: BTreeMap<FindingId, String>,
    pub runs: Vec<Run>,
    /// Of other nights, for the plot.
    pub earlier_runs: Vec<Run>,
}

/// What one command covered in one compiler, over all its runs.
struct Covered {
    label: String,
    coverage: Coverage,
}

impl Report {
    /// Without a baseline, a finding is known if a run's own baseline knew it.
    pub fn load(out: &Path, baseline: Option<&Baseline>) -> Result<Report> {
        check_folder(out)?;
        let (mut findings, runs) = (FindingStore::new(out).load_all()?, Run::load_all(out)?);
        let mut fixed: BTreeMap<_, _> = runs.iter().flat_map(|run| run.fixed.clone()).collect();
        let listed = baseline.iter().flat_map(|baseline| &baseline.0);
        let mut unseen: BTreeMap<_, _> =
            listed.map(|(id, known)| (id.clone(), known.title.clone())).collect();
        for finding in &findings {
            fixed.remove(&finding.id);
            unseen.remove(&finding.id);
        }
        unseen.retain(|id, _| !fixed.contains_key(id));
        findings.sort_by_key(|finding| (finding.kind, std::cmp::Reverse(finding.confirmed)));
        let (known, new) = findings.into_iter().partition(|finding| match baseline {
            Some(baseline) => baseline.knows(&finding.id),
            None => runs.iter().any(|run| run.known.contains(&finding.id)),
        });
        Ok(Report { new, known, fixed, unseen, runs, earlier_runs: Vec::new() })
    }

    /// Returns the files' paths.
    pub fn write(&self, out: &Path) -> Result<Vec<PathBuf>> {
        let files = [
            ("index.html", html::page(self)),
            ("summary.md", markdown::summary(self)),
            ("junit.xml", junit::suites(self)),
            ("results.sarif", format!("{:#}\n", sarif::log(self))),
            ("baseline.txt", Baseline::listing(self.findings().map(|(finding, _)| finding)).to_string()),
        ];
        let write = |(name, text): (&str, String)| {
            stored::replace(&out.join(name), text.as_bytes()).map(|()| out.join(name))
        };
        files.into_iter().map(write).collect()
    }

    /// Whether a finding fails a run if it is new. What only `hunt` suspects, and could not confirm, does not.
    pub fn is_failure(&self, finding: &Finding) -> bool {
        let meeting = || self.runs.iter().filter(|run| run.findings.contains(&finding.id));
        let is_hunted = meeting().next().is_some() && meeting().all(|run| run.command == "hunt");
        finding.confirmed != Confirmed::None || !is_hunted
    }

    pub fn failures(&self) -> usize {
        self.new.iter().filter(|finding| self.is_failure(finding)).count()
    }

    /// Over all runs.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.runs.iter().for_each(|run| counts.merge(&run.counts));
        counts
    }

    pub fn headline(&self) -> String {
        let Report { new, known, fixed, .. } = self;
        let noun = if new.len() == 1 { "finding" } else { "findings" };
        format!("{} new {noun}, {} known, {} fixed", new.len(), known.len(), fixed.len())
    }

    /// Each with whether it is new.
    fn findings(&self) -> impl Iterator<Item = (&Finding, bool)> {
        self.new
            .iter()
            .map(|finding| (finding, true))
            .chain(self.known.iter().map(|finding| (finding, false)))
    }
}

fn label(run: &Run) -> String {
    format!("{} on {}", run.command, run.compiler)
}

/// Runs on other revisions of a tree number their patterns otherwise, so they stay apart.
fn covered<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<Covered> {
    let mut groups: Vec<Covered> = Vec::new();
    for run in runs.into_iter().filter(|run| run.coverage.enabled() > 0) {
        let (label, coverage) = (label(run), run.coverage.clone());
        match groups
            .iter_mut()
            .find(|group| group.label == label && group.coverage.is_of_same_text(&coverage))
        {
            Some(group) => group.coverage.merge(coverage),
            None => groups.push(Covered { label, coverage }),
        }
    }
    groups
}

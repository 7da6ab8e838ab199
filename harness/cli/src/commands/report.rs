//! `insnfuzz merge` and `insnfuzz report`.

use std::path::PathBuf;

use anyhow::Result;
use insnfuzz_harness::campaign::{Baseline, Run, check_folder};
use insnfuzz_report::Report;
use serde_json::{Value, json};

use super::Finished;
use crate::console::{Console, Style};

#[derive(clap::Args)]
pub struct MergeArgs {
    /// What `diff` or `hunt` wrote with --out
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder to add them to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also keep this earlier campaign's findings, but for those that a run showed to be fixed
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// What `diff`, `hunt` or `merge` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Exit 1 if a finding is not in this earlier campaign's folder, or list of IDs
    #[arg(long, value_name = "DIR|FILE")]
    baseline: Option<PathBuf>,
    /// Earlier campaigns, for the plot of coverage by day
    #[arg(long, value_name = "DIR", num_args = 1..)]
    earlier: Vec<PathBuf>,
}

pub fn merge(args: MergeArgs, console: &Console) -> Result<Finished> {
    let baseline = args.baseline.as_deref().map(Baseline::load).transpose()?;
    insnfuzz_report::merge(&args.folders, baseline.as_ref(), &args.out)?;
    let report = Report::load(&args.out, baseline.as_ref())?;
    let (findings, runs) = (report.new.len() + report.known.len(), report.runs.len());
    let text = || {
        let counts = report.counts();
        let totals = counts.ranked().into_iter().filter(|(name, _)| !name.contains(':'));
        let totals: String = totals.map(|(name, count)| format!("{count:12}  {name}\n")).collect();
        format!("{totals}{findings} findings and {runs} runs in {}", args.out.display())
    };
    console.result(|| summary(&report), text)?;
    Ok(Finished::Clean)
}

pub fn report(args: ReportArgs, console: &Console) -> Result<Finished> {
    let baseline = args.baseline.as_deref().map(Baseline::load).transpose()?;
    let mut report = Report::load(&args.folder, baseline.as_ref())?;
    for folder in &args.earlier {
        check_folder(folder)?;
        report.earlier_runs.extend(Run::load_all(folder)?);
    }
    let files = report.write(&args.folder)?;
    let fails = baseline.is_some() && report.failures() > 0;
    let text = || {
        let files: String = files.iter().map(|file| format!("wrote {}\n", file.display())).collect();
        files
            + &console.paint(if report.new.is_empty() { Style::Good } else { Style::Bad }, report.headline())
    };
    console.result(|| summary(&report), text)?;
    Ok(if fails { Finished::Found } else { Finished::Clean })
}

fn summary(report: &Report) -> Value {
    let mut object = json!(report.counts());
    object["runs"] = json!(report.runs.len());
    object["findings"] = json!(report.new.len() + report.known.len());
    object["new"] = report.new.iter().map(|finding| json!(finding.id)).collect();
    object["known"] = report.known.iter().map(|finding| json!(finding.id)).collect();
    object["fixed"] = report.fixed.keys().map(|id| json!(id)).collect();
    object
}

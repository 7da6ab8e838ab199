//! The options of the commands that generate inputs, and what they say of a baseline.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use insnfuzz_harness::campaign::{self, Baseline, Campaign, Plan, Rechecker, Run, Shard, StillFails};
use insnfuzz_harness::finding::Finding;
use insnfuzz_harness::session::Setup;
use serde_json::json;

use crate::commands::Finished;
use crate::console::{Console, Style};

#[derive(clap::Args)]
#[command(next_help_heading = "Campaign options")]
pub struct CampaignArgs {
    /// Stop after this long, as in 30s or 5m
    #[arg(long, value_parser = parse_time)]
    pub time: Option<Duration>,
    /// Stop after this many inputs, counted over all shards
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    pub count: Option<u64>,
    /// Repeat an earlier run [default: a new one each time]
    #[arg(long)]
    pub seed: Option<u64>,
    /// How many engines to run, each with a compiler of its own [default: 1]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
    /// Do the Ith of N parts of the campaign; `merge` joins them
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Where to save findings, and the record from which a killed run resumes [default: insnfuzz-out, no record]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Fail only on findings that are not in this earlier campaign's folder, or list of IDs
    #[arg(long, value_name = "DIR|FILE")]
    pub baseline: Option<PathBuf>,
}

/// A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl CampaignArgs {
    /// `default_time` holds if the user gave no limit.
    pub fn plan(&self, default_time: Option<Duration>) -> Plan {
        Plan {
            seed: self.seed,
            count: self.count,
            time: self.time.or(default_time.filter(|_| self.count.is_none())),
            jobs: self.jobs.unwrap_or(1).into(),
            shard: self.shard.unwrap_or_default(),
            out: self.out.clone(),
        }
    }

    /// To be read before the run, which may add to the same folder.
    pub fn baseline(&self) -> Result<Option<Baseline>> {
        self.baseline.as_deref().map(Baseline::load).transpose()
    }
}

/// [`Campaign::open`], for a user who may press Ctrl-C.
pub fn open(command: &str, settings: &str, setup: &Setup, plan: Plan, console: &Console) -> Result<Campaign> {
    let campaign = Campaign::open(command, settings, setup, plan)?;
    campaign::stop_on_signals()?;
    if let Some(run) = &campaign.resumed {
        console.note(format_args!("resuming the run with seed {} after {:.0} s", run.seed, run.seconds));
    }
    Ok(campaign)
}

/// Ends a campaign, and returns its record. With a baseline it also says what is new and what is fixed, and returns
/// the exit status, for which only new findings count. `try_again` is for the findings that this command makes.
pub fn finish(
    campaign: &Campaign,
    baseline: Option<&Baseline>,
    setup: &Setup,
    console: &Console,
    mut try_again: impl FnMut(&mut Rechecker, &Finding, &Path) -> Result<StillFails>,
) -> Result<(Run, Option<Finished>)> {
    if let Some(baseline) = baseline {
        console.progress("trying the baseline's findings again");
        let mut rechecker = Rechecker::new(setup)?;
        let triple = rechecker.workspace.compiler()?.triple.clone();
        campaign.recheck(baseline, &triple, |finding, folder| try_again(&mut rechecker, finding, folder))?;
    }
    console.end_progress();
    let run = campaign.finish()?;
    if !run.is_finished && campaign.plan.out.is_some() {
        console.note("interrupted; the same command goes on from here");
    }
    let judged = baseline.map(|_| judge(&run, console)).transpose()?;
    Ok((run, judged))
}

fn judge(run: &Run, console: &Console) -> Result<Finished> {
    let new: Vec<_> = run.findings.difference(&run.known).collect();
    let text = || {
        let fixed: String = run.fixed.iter().map(|(id, title)| format!("fixed: {id} {title}\n")).collect();
        let counts = format!("{} new, {} known, {} fixed", new.len(), run.known.len(), run.fixed.len());
        fixed + &console.paint(if new.is_empty() { Style::Good } else { Style::Bad }, counts)
    };
    let fixed: Vec<_> = run.fixed.keys().collect();
    console.result(|| json!({ "new": new, "known": run.known, "fixed": fixed }), text)?;
    Ok(if new.is_empty() { Finished::Clean } else { Finished::Found })
}

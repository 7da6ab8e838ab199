//! `insnfuzz diff`.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use insnfuzz_harness::c_program::ProgramSource;
use insnfuzz_harness::campaign::Rechecker;
use insnfuzz_harness::diff::{Checks, Diff, DiffOptions, RequestReach, Summary, Topic};
use insnfuzz_harness::finding::{Finding, FindingKind};
use insnfuzz_harness::replay::ProgramStage;
use insnfuzz_harness::session::Route;
use insnfuzz_harness::tally::{Counts, Tally, VERDICTS};
use insnfuzz_patch::Patch;
use serde_json::json;

use super::Finished;
use crate::campaign::{self, CampaignArgs};
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};
use crate::patch;

const DEFAULT_TIME: Duration = Duration::from_secs(10);
/// Someone is waiting for a quick look at a patch, so it takes several cores.
const MOST_QUICK_JOBS: usize = 4;
/// One cause can show in hundreds of patterns. Beyond this many reports, a finding gets a line.
const FULL_REPORTS: u64 = 5;
/// Of a longer list, the summary for people shows only the start.
const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// C files, dumps, bare RTL or saved cases [default: generate insns]
    #[arg(conflicts_with_all = ["time", "count", "seed", "shard"])]
    files: Vec<PathBuf>,
    /// Compare the compiler with this one, and not with the engine
    #[arg(long, value_name = "GCC")]
    against: Option<String>,
    /// Aim at what the tree has changed since this Git revision [default: at how --source differs from the compiler's tree]
    #[arg(long, value_name = "REV", conflicts_with_all = ["files", "against"])]
    changed: Option<String>,
    /// Check C programs: `generated` ones, those of `csmith`, or picks from a folder
    #[arg(long, value_name = "SOURCE", num_args = 0..=1, default_missing_value = "generated", conflicts_with_all = ["files", "against", "changed"])]
    programs: Option<String>,
    /// The stages to check [default: all]
    #[arg(long, value_delimiter = ',')]
    check: Vec<Check>,
    #[command(flatten)]
    gcc_flags: GccFlags,
    #[command(flatten)]
    campaign: CampaignArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    /// The pattern and the operands
    Recog,
    /// After reload: also the alternative, the length and the text
    Asm,
    /// The pattern and the library function of each entry of the optabs
    Optab,
    /// The insns that named patterns and the middle end's operations emit
    Expand,
    /// The insns that splits and peepholes leave
    Split,
}

fn topics(args: &Args, route: Route) -> Vec<Topic> {
    let all = [
        (Topic::Insns, &[Check::Recog, Check::Asm][..]),
        (Topic::Optab, &[Check::Optab]),
        (Topic::Expand, &[Check::Expand]),
        (Topic::Split, &[Check::Split]),
        (Topic::Stages, &[]),
    ];
    let is_wanted = |(topic, checks): &(Topic, &[Check])| match args.check[..] {
        [] if args.programs.is_some() => matches!(topic, Topic::Insns | Topic::Stages),
        [] if *topic == Topic::Stages => !args.files.is_empty() && args.against.is_none(),
        [] => {
            *topic == Topic::Insns
                || route == Route::Server && args.files.is_empty() && args.against.is_none()
        }
        _ => checks.iter().any(|check| args.check.contains(check)),
    };
    all.into_iter().filter(is_wanted).map(|(topic, _)| topic).collect()
}

pub fn run(mut args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let mut setup = options.setup(std::mem::take(&mut args.gcc_flags));
    let topics = topics(&args, setup.route);
    ensure!(args.against.is_none() || topics == [Topic::Insns], "--against checks only `recog` and `asm`");
    let programs = args.programs.as_deref().map(ProgramSource::from_str).transpose().context("--programs")?;
    ensure!(programs.is_none() || !topics.contains(&Topic::Optab), "--programs has no stage `optab`");
    let is_aimed = args.files.is_empty() && args.against.is_none() && programs.is_none();
    let patch = if is_aimed { patch::open(&mut setup, args.changed.as_deref(), console)? } else { None };
    let has_no_end = args.files.is_empty() && topics != [Topic::Optab];
    let mut plan = args.campaign.plan(None);
    if has_no_end && plan.time.is_none() && plan.count.is_none() {
        plan.count = patch.as_ref().filter(|_| setup.route == Route::Server).map(Patch::quick_count);
        plan.time = plan.count.is_none().then_some(DEFAULT_TIME);
        if plan.count.is_some() && args.campaign.jobs.is_none() {
            plan.jobs =
                std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_QUICK_JOBS));
        }
    }
    let diff_options = DiffOptions {
        topics,
        checks: match [Check::Recog, Check::Asm].map(|check| args.check.contains(&check)) {
            [true, false] => Checks::Recog,
            [false, true] => Checks::Asm,
            _ => Checks::All,
        },
    };
    let baseline = args.campaign.baseline()?;
    let mut settings = format!("{:?} {:?} {:?}", diff_options.topics, diff_options.checks, setup.route);
    settings.extend(args.against.iter().map(|other| format!(" --against {other}")));
    settings.extend(args.changed.iter().map(|revision| format!(" --changed {revision}")));
    settings.extend(args.programs.iter().map(|source| format!(" --programs {source}")));
    settings.extend(args.files.iter().map(|file| format!(" {}", file.display())));
    let campaign = campaign::open("diff", &settings, &setup, plan, console)?;
    let (reports, warnings) = (AtomicU64::new(0), AtomicU64::new(0));
    let announce = |finding: &Finding, folder: &Path| {
        if baseline.as_ref().is_some_and(|baseline| baseline.knows(&finding.id)) {
            return Ok(());
        }
        if !console.json && patch.as_ref().is_some_and(|patch| !patch::is_effect(patch, finding)) {
            return Ok(());
        }
        warnings.fetch_add(u64::from(finding.kind == FindingKind::Ice), Ordering::Relaxed);
        let in_full = finding.kind != FindingKind::UndefinedBehaviour || !args.files.is_empty();
        announce(console, finding, folder, in_full && reports.fetch_add(1, Ordering::Relaxed) < FULL_REPORTS)
    };
    let progress = |checked: u64, what: &str| console.progress(format!("{checked} checked; {what}"));
    let diff = Diff {
        setup: &setup,
        options: &diff_options,
        campaign: &campaign,
        steering: patch.as_ref().map(|patch| patch as _),
        announce: &announce,
        progress: &progress,
    };

    console.progress("starting");
    let summary = match &args.against {
        Some(other) => diff.against(other, &args.files)?,
        None if let Some(source) = &programs => diff.programs(source)?,
        None if args.files.is_empty() => diff.generated()?,
        None => diff.files(&args.files)?,
    };
    let (seconds, seed) = (campaign.elapsed().as_secs_f64(), args.files.is_empty().then_some(campaign.seed));
    let replay =
        |rechecker: &mut Rechecker, finding: &Finding, folder: &Path| rechecker.replay(finding, folder);
    let (_, judged) = campaign::finish(&campaign, baseline.as_ref(), &setup, console, replay)?;
    console.result(
        || summary_json(&summary, seconds, seed),
        || summary_text(console, &summary, seconds, seed),
    )?;
    let tally = &summary.tally;
    // Generated insns reach faults in GCC's code that no program does, so only the user's own count against it.
    let found = tally.mismatched
        + warnings.into_inner()
        + if seed.is_none() || programs.is_some() { tally.faults } else { 0 };
    Ok(judged.unwrap_or(if found > 0 { Finished::Found } else { Finished::Clean }))
}

fn announce(console: &Console, finding: &Finding, folder: &Path, in_full: bool) -> Result<()> {
    let reproducer = folder.join(&finding.reproducer);
    let as_json = || json!({ "finding": finding, "folder": folder.to_string_lossy() });
    let as_text = || {
        if !in_full {
            return format!("{} ({})", console.paint(Style::Doubtful, &finding.title), reproducer.display());
        }
        let paint = |(index, line): (usize, &str)| match line.bytes().next() {
            _ if index == 0 => console.paint(Style::Strong, line),
            Some(b'-') => console.paint(Style::Bad, line),
            Some(b'+') => console.paint(Style::Good, line),
            _ => line.into(),
        };
        let lines: Vec<String> = finding.report.lines().enumerate().map(paint).collect();
        format!("{}\n\nsaved as {}\n", lines.join("\n"), reproducer.display())
    };
    console.result(as_json, as_text)?;
    console.flush()
}

fn summary_json(summary: &Summary, seconds: f64, seed: Option<u64>) -> serde_json::Value {
    let mut object = json!(summary.tally);
    let mut stages = ProgramStage::ALL.map(ProgramStage::name).into_iter();
    object["first_differing_stage"] =
        json!(stages.find(|stage| summary.tally.first_differences.get(stage) > 0));
    object["seconds"] = json!(seconds);
    object["flag_sets"] = json!(summary.flag_sets);
    if let Some(seed) = seed {
        let reach = &summary.reach;
        object["seed"] = json!(seed);
        object["enabled_patterns"] = json!(reach.enabled());
        object["reached_patterns"] = json!(reach.reached());
        object["shadowed_patterns"] = json!(reach.shadowed());
        object["unreached"] = json!(reach.unreached().collect::<Vec<_>>());
        let requests = &summary.requests;
        object["enabled_optab_patterns"] = json!(requests.optab_patterns.len());
        object["unsupported_optab_patterns"] = json!(requests.patterns_with(false, true));
        object["partly_unsupported_optab_patterns"] = json!(requests.patterns_with(true, true));
        object["unasked_optab_patterns"] = json!(requests.patterns_with(false, false));
        object["enabled_splits"] = json!(requests.enabled_splits.len());
        object["unreached_splits"] =
            json!(requests.enabled_splits.difference(&requests.reached_splits).collect::<Vec<_>>());
    }
    object
}

fn summary_text(console: &Console, summary: &Summary, seconds: f64, seed: Option<u64>) -> String {
    let Summary { tally, reach, flag_sets, .. } = summary;
    let share = |count: u64| 100.0 * count as f64 / tally.checked.max(1) as f64;
    let mut lines = Vec::new();
    let mut list = |title: &str, counts: &Counts| {
        let ranked = counts.ranked();
        lines.extend((!ranked.is_empty()).then(|| format!("{title}:")));
        lines.extend(ranked.iter().take(LISTED).map(|(name, count)| format!("{count:10}  {name}")));
        lines.extend(
            (ranked.len() > LISTED)
                .then(|| format!("{:10}  and {} more; --json lists all", "", ranked.len() - LISTED)),
        );
    };
    list("unsupported", &tally.unsupported_reasons);
    list("invalid accesses in GCC's code", &tally.fault_places);
    list("in the dump, but refused by a fresh recog", &tally.refused_patterns);
    list("assumed", &tally.assumed);
    list("not compiled", &tally.uncompiled_files);
    lines.extend(stage_lines(console, tally));
    if let Some(seed) = seed {
        let (reached, enabled, shadowed) = (reach.reached(), reach.enabled(), reach.shadowed());
        lines.extend((enabled > 0).then(|| format!(
            "reached {reached} of {enabled} enabled patterns; {shadowed} more are shadowed by earlier ones"
        )));
        lines.extend(request_lines(&summary.requests));
        let flags = match flag_sets.first() {
            Some(flags) if flag_sets.len() == 1 => format!("flags {}", flags.join(" ")),
            _ => format!("{} sets of flags", flag_sets.len()),
        };
        lines.push(format!("seed {seed}, {flags}"));
    }
    let rate = tally.checked as f64 / seconds;
    lines
        .push(format!("{seconds:.1} s, {rate:.0} checks a second, {:.0}% recognized", share(tally.accepted)));
    let mut last = format!(
        "{} checked, {} agreed, {} mismatched, {} unsupported",
        tally.checked, tally.agreed, tally.mismatched, tally.unsupported
    );
    let others = [
        (tally.faults, "stopped at an invalid access"),
        (tally.source_differences, "in patterns that the source tree changes"),
        (tally.stale, "had a stale code in the dump"),
    ];
    last.extend(
        others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")),
    );
    lines.push(console.paint(if tally.mismatched > 0 { Style::Bad } else { Style::Good }, last));
    lines.join("\n")
}

/// For C: the checks of each stage, and the first stage at which the two sides part.
fn stage_lines(console: &Console, tally: &Tally) -> Vec<String> {
    let mut lines = Vec::new();
    for stage in ProgramStage::ALL.map(ProgramStage::name) {
        let counts = VERDICTS.map(|verdict| (tally.stages.get(&format!("{stage} {verdict}")), verdict));
        if counts.iter().any(|&(count, _)| count > 0) {
            lines.push(format!(
                "{stage:8}{}",
                counts.map(|(count, verdict)| format!("{count:10} {verdict}")).concat()
            ));
        }
    }
    let Tally { statements, expanded_statements, calls, expanded_calls, functions, .. } = *tally;
    lines.extend((functions > 0).then(|| {
        format!("in {functions} functions, expanded {expanded_calls} of {calls} calls and {expanded_statements} of {statements} other statements")
    }));
    for stage in ProgramStage::ALL.map(ProgramStage::name) {
        let files = tally.first_differences.get(stage);
        let several = if files > 1 { format!(" in {files} files") } else { String::new() };
        lines.extend((files > 0).then(|| {
            console.paint(Style::Bad, format_args!("the first stage that differs{several}: {stage}"))
        }));
    }
    lines
}

fn request_lines(reach: &RequestReach) -> impl Iterator<Item = String> {
    let (patterns, splits) = (reach.optab_patterns.len(), reach.enabled_splits.len());
    let [always, at_times, unasked] = [(false, true), (true, true), (false, false)]
        .map(|(answered, unsupported)| reach.patterns_with(answered, unsupported).len());
    let about_patterns = format!(
        "expanded {} of {patterns} enabled optab patterns; {always} are unsupported, and {at_times} more for some operands",
        patterns - unasked - always
    );
    let about_splits = format!("ran {} of {splits} enabled splits and peepholes", reach.reached_splits.len());
    (patterns > 0).then_some(about_patterns).into_iter().chain((splits > 0).then_some(about_splits))
}

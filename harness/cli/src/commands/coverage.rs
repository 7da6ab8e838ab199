//! `insnfuzz coverage`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use insnfuzz_harness::campaign::Plan;
use insnfuzz_harness::stored;
use insnfuzz_hunt::coverage::{self, PatternCoverage, Report};
use serde_json::json;

use super::Finished;
use crate::campaign::{self, parse_time};
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};

const DEFAULT_TIME: Duration = Duration::from_secs(60);
/// Of a definition's patterns, the text names this many.
const NAMED: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// C and C++ files, or folders of them [default: generate insns]
    files: Vec<PathBuf>,
    /// Show instead which patterns `hunt` checks by their meaning
    #[arg(long, conflicts_with_all = ["files", "lcov", "out", "jobs"])]
    meaning: bool,
    /// Stop after this long, as in 30s or 5m [default: 60s for generated insns]
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// Stop after this many insns
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..), conflicts_with = "files")]
    count: Option<u64>,
    /// Repeat an earlier run [default: a new one each time]
    #[arg(long, conflicts_with = "files")]
    seed: Option<u64>,
    /// How many compilers to run
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Write the coverage in lcov's format, for genhtml or a CI service
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// The same as --lcov DIR/coverage.info
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let Args { files, meaning, time, count, seed, jobs, lcov, out, gcc_flags } = args;
    let setup = options.setup(gcc_flags);
    let time = time.or((files.is_empty() && count.is_none()).then_some(DEFAULT_TIME));
    let campaign = campaign::open(
        "coverage",
        "",
        &setup,
        Plan { seed, count, time, jobs: jobs.into(), ..Plan::default() },
        console,
    )?;
    if meaning {
        return super::meaning::run(&setup, &campaign, options, console);
    }
    // A file that cannot be written is refused before the run, not after it.
    let outputs: Vec<PathBuf> =
        lcov.into_iter().chain(out.map(|folder| folder.join("coverage.info"))).collect();
    outputs.iter().try_for_each(|path| stored::replace(path, b""))?;
    let progress = |what: &str| console.progress(what);
    let report = match files.is_empty() {
        true => coverage::of_generated(&setup, &campaign, &progress)?,
        false => coverage::of_files(&setup, &campaign, &coverage::sources_in(&files)?, &progress)?,
    };
    console.end_progress();
    outputs.iter().try_for_each(|path| stored::replace(path, report.lcov()?.as_bytes()))?;
    for (file, error) in &report.failures {
        console.note(format_args!("warning: {} does not compile: {error}", file.display()));
    }
    match console.json {
        true => report.patterns.iter().try_for_each(|pattern| console.line(json!(pattern)))?,
        false => print_places(&report, console)?,
    }
    let [enabled, covered, enabled_alternatives, covered_alternatives] =
        totals(&report.patterns.iter().collect::<Vec<_>>());
    let shadowed = report.patterns.iter().filter(|pattern| pattern.shadowed_by.is_some()).count();
    let as_json = || {
        json!({
            "enabled_patterns": enabled, "covered_patterns": covered, "shadowed_patterns": shadowed,
            "enabled_alternatives": enabled_alternatives, "covered_alternatives": covered_alternatives,
            "failed_files": report.failures.len(), "seed": files.is_empty().then_some(campaign.seed),
        })
    };
    let share = |part: usize, whole: usize| {
        format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
    };
    let as_text = || {
        format!(
            "patterns: {}; alternatives: {}",
            share(covered, enabled),
            share(covered_alternatives, enabled_alternatives)
        )
    };
    console.result(as_json, || console.paint(Style::Strong, as_text()))?;
    Ok(Finished::Clean)
}

/// The enabled and the covered patterns, and alternatives likewise.
fn totals(patterns: &[&PatternCoverage]) -> [usize; 4] {
    let sum = |count: fn(&PatternCoverage) -> usize| patterns.iter().map(|pattern| count(pattern)).sum();
    [
        patterns.len(),
        sum(|pattern| pattern.is_covered().into()),
        sum(|pattern| pattern.enabled_alternatives.len()),
        sum(|pattern| pattern.covered_alternatives.len()),
    ]
}

fn print_places(report: &Report, console: &Console) -> Result<()> {
    let (mut unreached, mut shadowed, mut table) = (Vec::new(), Vec::new(), Vec::new());
    for (file, lines) in report.by_place() {
        let [enabled, covered, alternatives, reached] =
            totals(&lines.values().flatten().copied().collect::<Vec<_>>());
        table.push(format!("{covered:6} of {enabled:<6} {reached:6} of {alternatives:<6} {file}"));
        for (line, patterns) in lines {
            let open = patterns.iter().filter(|pattern| !pattern.is_covered());
            let name = |pattern: &&PatternCoverage| match &pattern.shadowed_by {
                Some(earlier) => format!("{} by {earlier}", pattern.pattern),
                None => pattern.pattern.clone(),
            };
            for (list, is_shadowed) in [(&mut unreached, false), (&mut shadowed, true)] {
                let names: Vec<String> = open
                    .clone()
                    .filter(|pattern| pattern.shadowed_by.is_some() == is_shadowed)
                    .map(name)
                    .collect();
                let more = if names.len() > NAMED {
                    format!(" and {} more", names.len() - NAMED)
                } else {
                    String::new()
                };
                list.extend((!names.is_empty()).then(|| {
                    format!("  {file}:{line}: {}{more}", names[..names.len().min(NAMED)].join(", "))
                }));
            }
        }
    }
    let parts = [
        ("Never reached", unreached),
        ("Shadowed by an earlier pattern", shadowed),
        ("    patterns      alternatives", table),
    ];
    for (heading, lines) in parts.iter().filter(|(_, lines)| !lines.is_empty()) {
        console.line(format_args!("{}\n{}\n", console.paint(Style::Strong, heading), lines.join("\n")))?;
    }
    Ok(())
}

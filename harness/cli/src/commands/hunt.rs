//! `insnfuzz hunt`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use insnfuzz_harness::campaign::{Campaign, Run};
use insnfuzz_harness::diff::Steering;
use insnfuzz_harness::finding::{Confirmed, Finding, FindingKind};
use insnfuzz_hunt::{Hunt, Quarry};
use serde_json::json;

use super::Finished;
use crate::campaign::{self, CampaignArgs};
use crate::console::{Console, Style};
use crate::options::{GccFlags, Options};
use crate::patch;

const DEFAULT_TIME: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
#[command(mut_arg("jobs", |jobs| jobs.default_value("2")))]
pub struct Args {
    /// Aim at what the tree has changed since this Git revision
    #[arg(long, value_name = "REV")]
    changed: Option<String>,
    /// Look for one kind of bug alone
    #[arg(long, value_enum, value_name = "KIND")]
    only: Option<Only>,
    #[command(flatten)]
    campaign: CampaignArgs,
    #[command(flatten)]
    gcc_flags: GccFlags,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Only {
    /// Internal errors, and assembly that the assembler refuses
    Failures,
    WrongCode,
}

pub fn run(args: Args, options: &Options, console: &Console) -> Result<Finished> {
    let (mut setup, assembler) = (options.setup(args.gcc_flags), options.assembler.as_deref());
    let baseline = args.campaign.baseline()?;
    let revision = args.changed.as_deref();
    let patch = if revision.is_some() { patch::open(&mut setup, revision, console)? } else { None };
    let mut settings = assembler.map(|path| format!("--as {}", path.display())).unwrap_or_default();
    settings.extend(revision.map(|revision| format!(" --changed {revision}")));
    let (simulator, only) = (
        options.simulator.as_deref(),
        args.only.map(|only| [Quarry::Failures, Quarry::WrongCode][only as usize]),
    );
    settings.extend(simulator.map(|words| format!(" --simulator {}", words.join(" "))));
    settings.extend(only.map(|only| format!(" --only {only:?}")));
    let campaign =
        campaign::open("hunt", &settings, &setup, args.campaign.plan(Some(DEFAULT_TIME)), console)?;
    // The list at the end has the others.
    let announce = |finding: &Finding, folder: &Path| {
        if finding.confirmed != Confirmed::None {
            console.note(format_args!("found {}", line(console, finding, folder)));
        }
        Ok(())
    };
    let progress =
        |flags: &str| console.progress(format!("{} findings; {flags}", campaign.store.saved().len()));
    console.progress("starting");
    let remark = |remark: &str| console.note(format_args!("note: {remark}"));
    let unseen = patch.as_ref().filter(|_| campaign.resumed.is_none());
    let effects =
        unseen.map_or(Ok(BTreeSet::new()), |patch| patch::look(patch, &setup, &campaign, console))?;
    let aim = patch.as_ref().map(|patch| patch.touched.aim()).filter(|aim| !aim.patterns.is_empty());
    Hunt {
        setup: &setup,
        campaign: &campaign,
        assembler,
        simulator,
        only,
        aim: aim.as_ref(),
        flag_sets: patch.as_ref().map_or(&[], Steering::flag_sets),
        announce: &announce,
        remark: &remark,
        progress: &progress,
    }
    .run()?;
    let (run, _) =
        campaign::finish(&campaign, baseline.as_ref(), &setup, console, |rechecker, finding, folder| {
            match finding.kind {
                FindingKind::WrongCode => insnfuzz_hunt::runs_wrongly(
                    rechecker.workspace.compiler()?,
                    finding,
                    assembler,
                    simulator,
                ),
                _ => rechecker.compile(finding, folder, assembler),
            }
        })?;

    let mut findings = campaign.store.load_all()?;
    findings.retain(|finding| run.findings.contains(&finding.id));
    findings.sort_by_key(|finding| (Reverse(finding.confirmed), finding.kind, finding.title.clone()));
    list(&campaign, &findings, console)?;
    summarize(&run, &findings, console)?;
    let counts = |finding: &Finding| finding.confirmed != Confirmed::None || effects.contains(&finding.id);
    let is_found = findings.iter().any(|finding| counts(finding) && !run.known.contains(&finding.id));
    Ok(if is_found { Finished::Found } else { Finished::Clean })
}

fn line(console: &Console, finding: &Finding, folder: &Path) -> String {
    let style = if finding.confirmed == Confirmed::None { Style::Doubtful } else { Style::Bad };
    let how = format!("{} {}", finding.flags.join(" "), folder.join(&finding.reproducer).display());
    format!(
        "{}: {}\n    {}",
        console.paint(style, finding.kind.name()),
        finding.title,
        console.paint(Style::Faint, how)
    )
}

fn list(campaign: &Campaign, findings: &[Finding], console: &Console) -> Result<()> {
    for group in findings.chunk_by(|a, b| a.confirmed == b.confirmed) {
        let heading = match group[0].confirmed {
            Confirmed::C => "Confirmed in C",
            Confirmed::Gimple => "Confirmed in __GIMPLE",
            Confirmed::Rtl => "Confirmed in __RTL, which no C program need lead to",
            Confirmed::None => "Not confirmed",
        };
        if !console.json {
            console.line(format_args!("\n{}", console.paint(Style::Strong, heading)))?;
        }
        for finding in group {
            let folder = campaign.store.folder(&finding.id);
            let short = || format!("{}  {}", finding.id, finding.title);
            let text = || {
                if finding.confirmed == Confirmed::None { short() } else { line(console, finding, &folder) }
            };
            console.result(|| json!({ "finding": finding, "folder": folder.to_string_lossy() }), text)?;
        }
    }
    Ok(())
}

fn summarize(run: &Run, findings: &[Finding], console: &Console) -> Result<()> {
    let with = |level| findings.iter().filter(|finding| finding.confirmed == level).count();
    let [c, gimple, rtl, unconfirmed] =
        [Confirmed::C, Confirmed::Gimple, Confirmed::Rtl, Confirmed::None].map(with);
    let (covered, enabled, count) =
        (run.coverage.covered(), run.coverage.enabled(), |name| run.counts.get(name));
    let as_json = || {
        let mut object = json!({
            "seed": run.seed, "seconds": run.seconds, "enabled_patterns": enabled, "covered_patterns": covered,
            "confirmed_c": c, "confirmed_gimple": gimple, "confirmed_rtl": rtl, "unconfirmed": unconfirmed,
        });
        run.counts.iter().for_each(|(name, count)| object[name] = json!(count));
        object
    };
    let as_text = || {
        let undefined =
            findings.iter().filter(|finding| finding.kind == FindingKind::UndefinedBehaviour).count();
        let last = format!(
            "{c} confirmed in C, {gimple} in __GIMPLE, {rtl} in __RTL; {unconfirmed} not confirmed, {undefined} of them undefined behaviour"
        );
        format!(
            "\nseed {}, {:.0} s, {} sets of flags; {covered} of {enabled} enabled patterns covered\n\
             {} insns, {} expansions, {} splits, and {} C functions of which the compiler refused {}\n\
             by their meaning: {} insns run, {} sequences interpreted, {} functions and {} programs run\n{}",
            run.seed,
            run.seconds,
            count("flag_sets"),
            count("insns"),
            count("expansions"),
            count("splits"),
            count("functions"),
            count("functions_refused"),
            count("insns_run"),
            count("sequences_interpreted"),
            count("functions_run"),
            count("programs_run"),
            console.paint(if c + gimple + rtl > 0 { Style::Bad } else { Style::Good }, last)
        )
    };
    console.result(as_json, as_text)
}

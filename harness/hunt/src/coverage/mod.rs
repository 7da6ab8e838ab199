//! The patterns and alternatives that the real compiler recognized, and then printed or split.

mod report;

pub use report::{PatternCoverage, Report};

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use insnfuzz_harness::campaign::Campaign;
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Obstacle, Stream};
use insnfuzz_harness::session::{Session, Setup, Workspace};
use insnfuzz_rtl::{Icode, Phase};

use crate::rtl::{Covered, Target, Trial};

const BATCH: usize = 512;
/// The search ends after this many sweeps in a row that cover nothing new.
const PATIENCE: u32 = 3000;

/// For insns that are generated until all is covered, nothing new comes, or the campaign ends. Jobs share the patterns out.
pub fn of_generated(setup: &Setup, campaign: &Campaign, progress: &(dyn Fn(&str) + Sync)) -> Result<Report> {
    let (next_job, jobs) = (AtomicUsize::new(0), campaign.plan.jobs.max(1));
    let work = || {
        let (job, workspace) = (next_job.fetch_add(1, Ordering::Relaxed), Workspace::open(setup)?);
        let mut session = workspace.session(&setup.flags)?;
        let mut generator = Generator::new(&mut session.engine, Effort::Gradual);
        let mut covered = Covered::new(&mut session.engine, generator.enabled());
        let (mut stream, mut idle, mut last) = (Stream::for_part(campaign.seed, job as u64), 0, usize::MAX);
        let mut allowed = campaign.plan.count.map_or(usize::MAX, |count| (count as usize).div_ceil(jobs));
        for sweep in 0.. {
            // Patterns come before their further alternatives.
            let is_due = |&index: &usize| sweep % 3 == 2 || !covered.has(covered.patterns[index]);
            let own = (job..covered.patterns.len()).step_by(jobs);
            let open = own.clone().flat_map(|index| covered.open_targets(index)).count();
            (idle, last) = (if open == last { idle + 1 } else { 0 }, open);
            if open == 0 || idle == PATIENCE || allowed == 0 || sweep > 0 && campaign.is_over() {
                break;
            }
            progress(&format!("{open} alternatives to go"));
            let targets: Vec<Target> =
                own.filter(is_due).flat_map(|index| covered.open_targets(index)).take(allowed).collect();
            allowed -= targets.len();
            for batch in targets.chunks(BATCH).take_while(|_| !campaign.is_over()) {
                try_targets(&mut session, &mut generator, &mut stream, batch)?
                    .iter()
                    .for_each(|&(icode, alternative)| covered.add(icode, alternative));
            }
        }
        let shadower = |index| {
            if let Obstacle::Shadowed(earlier) = generator.obstacle(index) { Some(earlier) } else { None }
        };
        Ok(Report::new(&workspace, &session.engine.port, &covered, shadower))
    };
    Ok(Report::merged(campaign.in_jobs(work)?))
}

fn try_targets(
    session: &mut Session,
    generator: &mut Generator,
    stream: &mut Stream,
    targets: &[Target],
) -> Result<Vec<(Icode, u8)>> {
    let mark = session.engine.rtl.mark();
    let draw = |&target: &Target| {
        let bytes = stream.bytes::<BYTES_PER_INSN>();
        let dice = &mut Dice::new(&bytes);
        let phase = if dice.one_in(3) { Phase::BeforeReload } else { Phase::AfterReload };
        (generator.aimed(&mut session.engine, dice, phase, target), phase)
    };
    let insns: Vec<_> = targets.iter().map(draw).collect();
    let reached = Trial::run(session, &insns)?.iter().filter_map(Trial::covers).collect();
    session.engine.rtl.release(mark);
    Ok(reached)
}

/// For the user's C and C++ files.
pub fn of_files(
    setup: &Setup,
    campaign: &Campaign,
    files: &[PathBuf],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Report> {
    let next = AtomicUsize::new(0);
    let work = || {
        let workspace = Workspace::open(setup)?;
        let mut session = workspace.session(&setup.flags)?;
        let port = session.engine.port.clone();
        let enabled: Vec<Icode> = port
            .md
            .insns()
            .map(|(icode, _)| icode)
            .filter(|&icode| session.engine.is_enabled(icode))
            .collect();
        let (mut covered, mut failures) = (Covered::new(&mut session.engine, &enabled), Vec::new());
        while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !campaign.is_over())
        {
            progress(&file.to_string_lossy());
            let (usage, output) = session.compiler.usage_in(&setup.flags, file)?;
            covered.add_usage(&session, &usage);
            let error = output
                .stderr
                .lines()
                .find(|line| line.contains("error"))
                .map_or_else(|| output.ending.to_string(), String::from);
            failures.extend((!output.succeeded()).then(|| (file.clone(), error)));
        }
        Ok(Report { failures, ..Report::new(&workspace, &port, &covered, |_| None) })
    };
    let report = Report::merged(campaign.in_jobs(work)?);
    ensure!(
        report.failures.len() < files.len(),
        "nothing compiles: {}",
        report.failures.first().map_or("there is no C file", |(_, error)| error)
    );
    Ok(report)
}

/// A folder stands for the C and C++ files below it.
pub fn sources_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()) {
        let entry = entry?;
        let is_source = entry
            .path()
            .extension()
            .is_some_and(|end| ["c", "i", "cc", "cpp", "cxx", "C", "ii"].iter().any(|known| end == *known));
        files
            .extend((!entry.path().is_dir() && (is_source || entry.depth() == 0)).then(|| entry.into_path()));
    }
    Ok(files)
}

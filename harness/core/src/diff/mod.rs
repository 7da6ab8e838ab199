//! Runs insns through the engine and the real compiler, on several threads if asked.

mod files;
mod generated;
mod programs;
mod requests;

pub use generated::{Quota, Rounds, seeded_generator};
pub use requests::{BYTES_PER_REQUEST, RequestReach, RequestRound};

use crate::campaign::{Campaign, Unit, Work};
use crate::check::{Announce, Checker};
use crate::generate::{Dice, Generator, Stream};
use crate::reach::Reach;
use crate::session::{Session, Setup, Workspace};
use crate::tally::Tally;
use anyhow::{Result, ensure};
use insnfuzz_backend::Engine;
use insnfuzz_rtl::{Icode, Phase, Query, Stage};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

pub use crate::campaign::STACK_BYTES;

/// A kind of question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Recog, constraints and output, as far as [`Checks`] says.
    Insns,
    /// The entries of the optabs. These alone come to an end.
    Optab,
    Expand,
    /// Splits and peepholes.
    Split,
    /// For C, every stage that the route to the compiler allows.
    Stages,
}

/// Which stages to check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    /// The pattern and the operands, before reload and after.
    Recog,
    /// After reload: also the alternative, the length and the text.
    Asm,
    /// Before reload up to the alternative, and after it up to the text.
    #[default]
    All,
}

impl Checks {
    /// How far to take an insn that could go up to `stage`; `None` if it is of no interest.
    pub fn limit(self, stage: Stage) -> Option<Stage> {
        match self {
            Checks::Recog => Some(Stage::Recog),
            Checks::Asm => Some(stage).filter(|&stage| stage == Stage::Output),
            Checks::All => Some(stage),
        }
    }

    pub fn query(self, generator: &mut Generator, engine: &mut Engine, dice: &mut Dice) -> Query {
        let (phase, stage) = match (self, dice.one_in(2)) {
            (Checks::Recog, false) => (Phase::BeforeReload, Stage::Recog),
            (Checks::Recog, true) => (Phase::AfterReload, Stage::Recog),
            (Checks::All, false) => (Phase::BeforeReload, Stage::Constrain),
            _ => (Phase::AfterReload, Stage::Output),
        };
        Query { insn: generator.insn(engine, dice, phase), phase, stage }
    }
}

#[derive(Clone, Debug)]
pub struct DiffOptions {
    /// In their own order.
    pub topics: Vec<Topic>,
    pub checks: Checks,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub tally: Tally,
    pub reach: Reach,
    pub requests: RequestReach,
    pub flag_sets: BTreeSet<Vec<String>>,
}

impl Summary {
    fn merge(&mut self, other: Summary) {
        self.tally.merge(&other.tally);
        self.reach.merge(other.reach);
        self.requests.merge(other.requests);
        self.flag_sets.extend(other.flag_sets);
    }
}

/// Is told after each batch how many insns the run has checked, and what it is working on.
pub type Progress<'a> = &'a (dyn Fn(u64, &str) + Sync);

/// Turns a generated run towards some of the patterns.
pub trait Steering: Sync {
    /// In place of the target's. The first turn through them adds no variations.
    fn flag_sets(&self) -> &[Vec<String>];

    /// Each job opens this too, and hands it to [`Steering::begin`].
    fn base(&self) -> &Setup;

    /// Aims the generator at the start of each round, and does work of its own. Its checks count towards the round's.
    fn begin(&self, base: &Workspace, round: Round, most_checks: u64) -> Result<()>;
}

/// What a round works with.
pub struct Round<'a, 'c> {
    pub options: &'a DiffOptions,
    pub session: &'a mut Session,
    pub generator: &'a mut Generator,
    pub checker: &'a mut Checker<'c>,
    pub stream: &'a mut Stream,
}

pub struct Diff<'a> {
    pub setup: &'a Setup,
    pub options: &'a DiffOptions,
    pub campaign: &'a Campaign,
    pub steering: Option<&'a dyn Steering>,
    pub announce: Announce<'a>,
    pub progress: Progress<'a>,
}

/// How many checks the jobs have made together.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    /// Returns the new total.
    fn add(&self, checked: u64) -> u64 {
        self.0.fetch_add(checked, Ordering::Relaxed) + checked
    }
}

impl Diff<'_> {
    pub(crate) fn in_jobs(&self, job: impl Fn(&Counter) -> Result<Summary> + Sync) -> Result<Summary> {
        let (counter, mut summary) = (Counter::default(), Summary::default());
        self.campaign.in_jobs(|| job(&counter))?.into_iter().for_each(|part| summary.merge(part));
        Ok(summary)
    }

    /// Completes the summary of a generated run with what was done before an interruption. A run on `files` is one
    /// unit, and always starts afresh.
    pub(crate) fn add_up(&self, summary: &mut Summary, files: &[PathBuf]) -> Result<()> {
        if !files.is_empty() {
            ensure!(summary.tally.checked > 0, "there was no insn to check");
            if self.campaign.is_stopped() {
                return Ok(());
            }
            let work = Work { counts: summary.tally.clone().into_counts(), ..Work::default() };
            return self.campaign.complete(Unit { seed: self.campaign.seed, number: 0 }, work);
        }
        if let Some(earlier) = &self.campaign.resumed {
            summary.tally.add_counts(&earlier.counts);
            let covered = earlier.coverage.definitions().flat_map(|definition| &definition.covered);
            summary.reach.add_reached(covered.map(|&code| Icode(code)));
        }
        Ok(())
    }

    fn final_tally(&self, mut tally: Tally) -> Tally {
        if self.setup.source.is_some() {
            // Whoever names a tree wants to see what it changes.
            tally.mismatched += tally.source_differences;
        }
        tally
    }
}

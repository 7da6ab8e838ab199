//! Runs insns through the engine and the real compiler, on several threads if asked.

mod files;
mod generated;
mod requests;

pub use generated::seeded_generator;
pub use requests::{BYTES_PER_REQUEST, RequestReach, RequestRound};

use crate::check::Announce;
use crate::finding::FindingStore;
use crate::generate::{Dice, Generator};
use crate::reach::Reach;
use crate::session::{Session, Setup};
use crate::tally::Tally;
use anyhow::{Result, anyhow};
use insnfuzz_rtl::{Phase, Query, Stage};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The readers and the evaluator recurse as deep as their limits allow.
pub const STACK_BYTES: usize = 256 << 20;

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

    pub fn query(self, generator: &mut Generator, session: &mut Session, dice: &mut Dice) -> Query {
        let (phase, stage) = match (self, dice.one_in(2)) {
            (Checks::Recog, false) => (Phase::BeforeReload, Stage::Recog),
            (Checks::Recog, true) => (Phase::AfterReload, Stage::Recog),
            (Checks::All, false) => (Phase::BeforeReload, Stage::Constrain),
            _ => (Phase::AfterReload, Stage::Output),
        };
        Query { insn: generator.insn(&mut session.engine, dice, phase), phase, stage }
    }
}

/// A run on generated insns ends at the first of its limits; without any, it does not end.
#[derive(Clone, Debug)]
pub struct DiffOptions {
    pub seed: u64,
    pub count: Option<u64>,
    pub time: Option<Duration>,
    pub jobs: usize,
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

pub struct Diff<'a> {
    pub setup: &'a Setup,
    pub options: &'a DiffOptions,
    pub store: &'a FindingStore,
    pub announce: Announce<'a>,
    pub progress: Progress<'a>,
}

/// What the jobs share.
struct Run {
    started: Instant,
    checked: AtomicU64,
    has_failed: AtomicBool,
}

impl Run {
    /// Adds to the number of insns checked, and returns it.
    fn count(&self, checked: u64) -> u64 {
        self.checked.fetch_add(checked, Ordering::Relaxed) + checked
    }

    fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }
}

impl Diff<'_> {
    fn in_jobs(&self, job: impl Fn(&Run, u64) -> Result<Summary> + Sync) -> Result<Summary> {
        let run = &Run { started: Instant::now(), checked: 0.into(), has_failed: false.into() };
        std::thread::scope(|scope| {
            let start = |number| {
                let job = &job;
                let work =
                    move || job(run, number).inspect_err(|_| run.has_failed.store(true, Ordering::Relaxed));
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
            };
            let jobs: Vec<_> = (0..self.options.jobs as u64).map(start).collect();
            let mut summary = Summary::default();
            for job in jobs {
                summary.merge(job?.join().map_err(|_| anyhow!("this is a bug in insnfuzz"))??);
            }
            if self.setup.source.is_some() {
                // Whoever names a tree wants to see what it changes.
                summary.tally.mismatched += summary.tally.source_differences;
            }
            Ok(summary)
        })
    }
}

//! Hands numbered units of work to jobs, and keeps a record from which a killed run goes on.
//!
//! What a unit does must depend on its number and the seed alone. Then the jobs, the shards and the moments of
//! interruption do not change what a campaign finds.

mod baseline;
mod coverage;
mod recheck;
mod run;
mod shard;

pub use crate::finding::Unit;
pub use baseline::{Baseline, Known};
pub use coverage::{Coverage, CoveredFile, Definition};
pub use recheck::{Rechecker, StillFails};
pub use run::{Run, Sample, check_folder};
pub use shard::Shard;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::finding::{DEFAULT_OUT, FindingStore};
use crate::generate::Stream;
use crate::session::Setup;
use crate::tally::Counts;

/// The readers and the evaluator recurse as deep as their limits allow.
pub const STACK_BYTES: usize = 256 << 20;
const TIME_BETWEEN_RECORDS: Duration = Duration::from_secs(1);

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C or SIGTERM ends campaigns in good order. A second one ends the process.
pub fn stop_on_signals() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, IS_INTERRUPTED.clone())?;
        signal_hook::flag::register(signal, IS_INTERRUPTED.clone())?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

impl Unit {
    pub fn stream(self) -> Stream {
        Stream::for_part(self.seed, self.number)
    }
}

/// What the user asked for. A run ends at the first of its limits; without any, it does not end.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Without one, that of an unfinished run with the same settings, or else a new one.
    pub seed: Option<u64>,
    /// Of all shards together. The command says what it counts, and calls [`Campaign::limit_units`].
    pub count: Option<u64>,
    pub time: Option<Duration>,
    pub jobs: usize,
    pub shard: Shard,
    /// Without one, findings go to [`DEFAULT_OUT`] and no record is kept.
    pub out: Option<PathBuf>,
}

/// What one unit did.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub counts: Counts,
    pub coverage: Coverage,
}

pub struct Campaign {
    pub plan: Plan,
    pub seed: u64,
    pub store: FindingStore,
    /// The record as it was when this process took it up.
    pub resumed: Option<Run>,
    started: Instant,
    units: AtomicU64,
    has_failed: AtomicBool,
    state: Mutex<State>,
    /// Keeps other processes from the record.
    _lock: Option<File>,
}

struct State {
    run: Run,
    /// Counts within the shard.
    next_turn: u64,
    last_recorded: Option<Instant>,
}

impl Campaign {
    /// `settings` names all else that changes what a unit does, beside the set-up and the plan.
    pub fn open(command: &str, settings: &str, setup: &Setup, plan: Plan) -> Result<Campaign> {
        let store = FindingStore::new(plan.out.as_deref().unwrap_or(Path::new(DEFAULT_OUT)));
        let seed = plan.seed.unwrap_or(since_epoch().subsec_nanos().into());
        let (mut run, mut lock) = (Run { seed, shard: plan.shard, ..Run::default() }, None);
        if let Some(out) = &plan.out {
            store.create()?;
            run.describe(command, settings, setup, &plan)?;
            lock = Some(run.take_up(out, plan.seed.is_some())?);
        }
        Ok(Campaign {
            seed: run.seed,
            resumed: (!run.history.is_empty()).then(|| run.clone()),
            started: Instant::now(),
            units: u64::MAX.into(),
            has_failed: false.into(),
            state: State { run, next_turn: 0, last_recorded: None }.into(),
            _lock: lock,
            store,
            plan,
        })
    }

    /// The whole campaign has only this many units. A job may say so, once it knows the port.
    pub fn limit_units(&self, units: u64) {
        self.units.fetch_min(units, Ordering::Relaxed);
    }

    /// With the time before an interruption.
    pub fn elapsed(&self) -> Duration {
        let before = self.resumed.as_ref().and_then(|run| Duration::try_from_secs_f64(run.seconds).ok());
        self.started.elapsed().saturating_add(before.unwrap_or_default())
    }

    pub fn is_late(&self) -> bool {
        self.plan.time.is_some_and(|time| self.elapsed() >= time)
    }

    /// The user has interrupted the run, or a job has failed.
    pub fn is_stopped(&self) -> bool {
        is_interrupted() || self.has_failed.load(Ordering::Relaxed)
    }

    /// A long unit should ask now and then.
    pub fn is_over(&self) -> bool {
        self.is_stopped() || self.is_late()
    }

    /// However short the time, a new run gets one unit.
    pub fn next_unit(&self) -> Option<Unit> {
        let state = &mut *self.state();
        if self.is_stopped() || self.is_late() && (state.next_turn > 0 || self.resumed.is_some()) {
            return None;
        }
        let turn = state.run.first_undone_from(state.next_turn);
        state.next_turn = turn + 1;
        let number = self.plan.shard.unit(turn);
        (number < self.units.load(Ordering::Relaxed)).then_some(Unit { seed: self.seed, number })
    }

    /// Takes the result of a unit, whose findings must be saved already. A unit that a stop may have cut short is
    /// left for the next start.
    pub fn complete(&self, unit: Unit, work: Work) -> Result<()> {
        if self.is_stopped() && self.plan.count.is_some() {
            return Ok(());
        }
        let state = &mut *self.state();
        state.run.add(self.plan.shard.turn(unit.number), work);
        if state.last_recorded.is_none_or(|then| then.elapsed() >= TIME_BETWEEN_RECORDS) {
            self.record(&mut state.run)?;
            state.last_recorded = Some(Instant::now());
        }
        Ok(())
    }

    /// Calls `job` on each of the plan's threads. If one fails, the others get no more units.
    pub fn in_jobs<T: Send>(&self, job: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
        let work = || {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&job));
            let result = result.unwrap_or_else(|_| Err(anyhow!("this is a bug in insnfuzz")));
            result.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
        };
        std::thread::scope(|scope| {
            let start = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let jobs: Vec<_> = (0..self.plan.jobs.max(1)).map(start).collect();
            jobs.into_iter().map(|job| job?.join().ok().context("a job was lost")?).collect()
        })
    }

    /// Writes the record for the last time. After an interruption, the same command resumes it.
    pub fn finish(&self) -> Result<Run> {
        let run = &mut self.state().run;
        run.is_finished = !self.is_stopped();
        self.record(run)?;
        Ok(run.clone())
    }

    fn record(&self, run: &mut Run) -> Result<()> {
        run.findings.extend(self.store.saved());
        run.sample(self.elapsed());
        self.plan.out.as_deref().map_or(Ok(()), |out| run.save(out))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

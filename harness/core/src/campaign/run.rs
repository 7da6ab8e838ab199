//! The record of one run of one shard, in `OUT/runs/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use walkdir::WalkDir;

use super::{Coverage, Plan, Shard, Work, since_epoch};
use crate::finding::FindingId;
use crate::session::{Setup, Workspace};
use crate::stored;
use crate::tally::Counts;

/// A longer history is thinned out.
const MAX_SAMPLES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub command: String,
    /// Its target and version.
    pub compiler: String,
    /// Empty if the command chose them.
    pub flags: Vec<String>,
    /// Whatever else decides what the units do.
    pub settings: String,
    pub seed: u64,
    pub shard: Shard,
    /// In seconds since 1970.
    pub started: u64,
    pub seconds: f64,
    pub is_finished: bool,
    pub counts: Counts,
    pub findings: BTreeSet<FindingId>,
    /// Those of `findings` that the baseline had.
    pub known: BTreeSet<FindingId>,
    /// The titles of the baseline's findings whose reproducers now pass.
    pub fixed: BTreeMap<FindingId, String>,
    pub history: Vec<Sample>,
    /// Changes with the compiler, the tree and insnfuzz. Work that was done under another is not resumed.
    pub(super) stamp: String,
    /// All of the shard's turns before this one are done, and some after it.
    pub(super) done_before: u64,
    pub(super) done_later: BTreeSet<u64>,
    pub coverage: Coverage,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub covered: usize,
    pub findings: usize,
}

impl Run {
    /// The same for the same work, so that a merge counts it once.
    pub fn name(&self) -> String {
        let Run { command, compiler, flags, settings, seed, shard, .. } = self;
        let key = json!([command, compiler, flags, settings, seed, shard]).to_string();
        blake3::hash(key.as_bytes()).to_hex()[..16].into()
    }

    fn path(&self, out: &Path) -> PathBuf {
        out.join("runs").join(self.name() + ".json")
    }

    /// Every record in a campaign's folder, with the sources that its coverage is of; the oldest first.
    pub fn load_all(out: &Path) -> Result<Vec<Run>> {
        let mut runs: Vec<Run> = records(out)?.map(|path| stored::read(&path)).collect::<Result<_>>()?;
        runs.iter_mut().for_each(|run| run.coverage.load_sources(out));
        runs.sort_by_key(|run| run.started);
        Ok(runs)
    }

    pub fn save(&self, out: &Path) -> Result<()> {
        self.coverage.save_sources(out)?;
        stored::replace(&self.path(out), stored::to_json(self)?.as_bytes())
    }

    pub(super) fn describe(
        &mut self,
        command: &str,
        settings: &str,
        setup: &Setup,
        plan: &Plan,
    ) -> Result<()> {
        let workspace = Workspace::open(setup)?;
        let compiler = workspace.compiler()?;
        self.command = command.into();
        self.compiler = format!("{} {}", compiler.triple, compiler.version);
        self.flags = setup.flags.clone();
        self.settings = format!("--gcc {} {settings}", compiler.name).trim_end().into();
        self.settings.extend(setup.source.as_ref().map(|tree| format!(" --source {}", tree.display())));
        self.settings.extend(plan.count.map(|count| format!(" --count {count}")));
        self.started = since_epoch().as_secs();
        self.stamp = stamp(&workspace)?;
        Ok(())
    }

    /// Becomes the unfinished run in `out` that has these settings, if there is one. Returns the record's lock.
    pub(super) fn take_up(&mut self, out: &Path, has_own_seed: bool) -> Result<File> {
        stored::create_folder(&out.join("runs"))?;
        let candidates = if has_own_seed { vec![self.path(out)] } else { records(out)?.collect() };
        // A record that cannot be read is only work to do again.
        for earlier in candidates.iter().filter_map(|path| stored::read::<Run>(path).ok()) {
            let is_alike = Run { seed: earlier.seed, ..self.clone() }.name() == earlier.name();
            if is_alike
                && !earlier.is_finished
                && (earlier.done_before > 0 || !earlier.done_later.is_empty())
                && earlier.stamp == self.stamp
                && let Some(lock) = earlier.try_lock(out)?
            {
                *self = earlier;
                return Ok(lock);
            }
        }
        let is_running = || format!("another process is doing the same run in {}", out.display());
        let lock = self.try_lock(out)?.with_context(is_running)?;
        self.save(out)?;
        Ok(lock)
    }

    fn try_lock(&self, out: &Path) -> Result<Option<File>> {
        let file = stored::lock_file(&out.join("runs").join(format!(".{}.lock", self.name())))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(Some(locked.map(|()| file).context("cannot lock the run's record")?)),
        }
    }

    pub(super) fn first_undone_from(&self, turn: u64) -> u64 {
        (turn.max(self.done_before)..u64::MAX).find(|turn| !self.done_later.contains(turn)).unwrap_or(turn)
    }

    pub(super) fn add(&mut self, turn: u64, work: Work) {
        self.counts.merge(&work.counts);
        self.coverage.merge(work.coverage);
        self.done_later.insert(turn);
        while self.done_later.remove(&self.done_before) {
            self.done_before += 1;
        }
    }

    pub(super) fn sample(&mut self, elapsed: Duration) {
        self.seconds = elapsed.as_secs_f64();
        // The newest sample stands in until it is far enough from the one before.
        if let [.., before, newest] = self.history[..]
            && newest.seconds - before.seconds < self.seconds / MAX_SAMPLES as f64
        {
            self.history.pop();
        }
        if self.history.len() >= 2 * MAX_SAMPLES {
            self.history = self.history.iter().step_by(2).copied().collect();
        }
        let (covered, findings) = (self.coverage.covered(), self.findings.len());
        self.history.push(Sample { seconds: self.seconds, covered, findings });
    }
}

/// Fails unless a campaign wrote this folder. An empty one counts, as a campaign that found nothing.
pub fn check_folder(out: &Path) -> Result<()> {
    ensure!(out.is_dir(), "there is no folder {}", out.display());
    let is_campaign = ["findings", "runs", "results.sarif"].iter().any(|part| out.join(part).exists());
    ensure!(
        is_campaign || stored::entries(out)?.is_empty(),
        "{} is not a campaign's folder: it has no findings/",
        out.display()
    );
    Ok(())
}

fn records(out: &Path) -> Result<impl Iterator<Item = PathBuf>> {
    let entries = stored::entries(&out.join("runs"))?.into_iter();
    Ok(entries.filter(|path| path.extension() == Some("json".as_ref())))
}

/// From sizes and times. A file that was only touched makes a run start again, which is the safe way to err.
fn stamp(workspace: &Workspace) -> Result<String> {
    let cc1 =
        workspace.compiler()?.command(&workspace.setup.flags).arg("-print-prog-name=cc1").output()?.stdout;
    let gcc = workspace.tree.root.join("gcc");
    let walks =
        [WalkDir::new(&gcc).max_depth(1), WalkDir::new(gcc.join("config")), WalkDir::new(gcc.join("common"))];
    let sources = walks.into_iter().flat_map(|walk| walk.sort_by_file_name()).flatten();
    let programs = [cc1.trim_end().into(), std::env::current_exe()?];
    let mut hasher = blake3::Hasher::new();
    for path in sources.map(|entry| entry.into_path()).chain(programs) {
        let state = path.metadata().map(|file| (file.len(), file.modified().ok())).ok();
        hasher.update(format!("{path:?} {state:?}\n").as_bytes());
    }
    Ok(hasher.finalize().to_hex()[..16].into())
}

//! Compares two real compilers, by pattern name and assembly. The engine only makes and reads the insns.

mod pair;
mod programs;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, ensure};
use insnfuzz_oracle::Compiler;

use self::pair::Pair;
use crate::campaign::{Unit, Work};
use crate::check::Checker;
use crate::diff::{Diff, Rounds, Summary};
use crate::finding::cpu_of;
use crate::generate::{BYTES_PER_INSN, Dice, Effort, Generator};
use crate::replay::{Input, questions};
use crate::session::{Route, Setup, Workspace};

const SERVER_BATCH: u64 = 512;
const DUMPS_BATCH: u64 = 16;

impl Diff<'_> {
    /// On generated insns, or else on `files`.
    pub fn against(&self, other: &str, files: &[PathBuf]) -> Result<Summary> {
        let inputs = Input::expand(files)?;
        let queue = Mutex::new(inputs.iter());
        let mut summary = self.in_jobs(|_| match files {
            [] => self.generate_for(&self.workspaces(other)?),
            _ => self.read_for(other, std::iter::from_fn(|| queue.lock().ok()?.next())),
        })?;
        self.add_up(&mut summary, files)?;
        Ok(summary)
    }

    fn compilers(&self, other: &str) -> Result<[Compiler; 2]> {
        let [own, other] = [self.setup.compiler()?, Setup::for_compiler(other).compiler()?];
        let (own_cpu, other_cpu) = (cpu_of(&own.triple), cpu_of(&other.triple));
        ensure!(own_cpu == other_cpu, "{} is for {own_cpu}, but {} is for {other_cpu}", own.name, other.name);
        Ok([own, other])
    }

    fn workspaces(&self, other: &str) -> Result<[Workspace; 2]> {
        let [_, compiler] = self.compilers(other)?;
        // A tree is needed only for its vocabulary, so it may differ from its compiler.
        let own = Workspace::open(&Setup { ignore_rebuild: true, ..self.setup.clone() })?;
        let mut setup = Setup { gcc: Some(other.into()), source: None, ..own.setup.clone() };
        if compiler.source(None).is_err() && own.tree.check_version(&compiler.version).is_ok() {
            setup.source = Some(own.tree.root.clone());
        }
        Ok([own, Workspace::open(&setup)?])
    }

    fn generate_for(&self, workspaces: &[Workspace; 2]) -> Result<Summary> {
        let compilers = [workspaces[0].compiler()?, workspaces[1].compiler()?];
        let older = std::cmp::min_by_key(compilers[0], compilers[1], |compiler| compiler.major_version());
        let (rounds, mut summary) = (Rounds::new(self.campaign, self.setup, older), Summary::default());
        let batch = if self.setup.route == Route::Server { SERVER_BATCH } else { DUMPS_BATCH };
        while let Some(unit) = self.campaign.next_unit() {
            let (started, flags) = (Instant::now(), rounds.flags(unit));
            let mut pair = Pair::open(workspaces, &flags)?;
            let Some(mut quota) = rounds.quota(unit, Rounds::worthwhile(pair.engine(0)), started) else {
                break;
            };
            let mut generators = [0, 1].map(|side| Generator::new(pair.engine(side), Effort::Gradual));
            let (mut checker, mut stream) = (self.checker(Some(unit)), unit.stream());
            // The sides take turns, since each may have patterns that the other lacks.
            for side in [0, 1].into_iter().cycle() {
                let (mark, count) = (pair.engine(side).rtl.mark(), quota.count.min(batch));
                let query = |_| {
                    let bytes = stream.bytes::<BYTES_PER_INSN>();
                    self.options.checks.query(
                        &mut generators[side],
                        pair.engine(side),
                        &mut Dice::new(&bytes),
                    )
                };
                let queries: Vec<_> = (0..count).map(query).collect();
                pair.check(side, &queries, &mut checker, |answer| generators[side].observe(answer))?;
                pair.engine(side).rtl.release(mark);
                quota.count -= count;
                (self.progress)(summary.tally.checked + checker.tally.checked, &flags.join(" "));
                if quota.count == 0
                    || quota.end.is_some_and(|end| Instant::now() >= end)
                    || self.campaign.is_over()
                {
                    break;
                }
            }
            self.campaign
                .complete(unit, Work { counts: checker.tally.clone().into_counts(), ..Work::default() })?;
            summary.tally.merge(&checker.tally);
            summary.flag_sets.insert(flags);
        }
        Ok(summary)
    }

    fn read_for<'i>(&self, other: &str, inputs: impl Iterator<Item = &'i Input>) -> Result<Summary> {
        let (compilers, mut checker) = (self.compilers(other)?, self.checker(None));
        let (mut summary, mut open) = (Summary::default(), None::<Pair>);
        for input in inputs.take_while(|_| !self.campaign.is_stopped()) {
            let flags = input.setup(self.setup)?.flags;
            if input.is_c() {
                programs::check(&compilers, &flags, input, &mut checker)?;
            } else {
                open.take_if(|pair| pair.flags != flags);
                let pair = match &mut open {
                    Some(pair) => pair,
                    slot => slot.insert(Pair::open(&self.workspaces(other)?, &flags)?),
                };
                input.for_each_function(
                    pair,
                    |pair| pair.engine(0),
                    |pair, function| {
                        let asked = questions(pair.engine(0), input, function, self.options.checks);
                        let queries: Vec<_> = asked.into_iter().map(|(_, query)| query).collect();
                        queries
                            .chunks(SERVER_BATCH as usize)
                            .try_for_each(|batch| pair.check(0, batch, &mut checker, |_| ()))
                    },
                )?;
            }
            (self.progress)(checker.tally.checked, &input.name());
            summary.flag_sets.insert(flags);
        }
        Ok(Summary { tally: checker.tally, ..summary })
    }

    fn checker(&self, unit: Option<Unit>) -> Checker<'_> {
        let mut checker = Checker::new(&self.campaign.store, self.announce);
        checker.unit = unit;
        checker
    }
}

/// The head of a report's diff, and the words that reproduce it before the reproducer's name.
fn describe(compilers: [&Compiler; 2]) -> (String, Vec<String>) {
    let [own, other] = compilers;
    let head =
        format!("--- {} (GCC {})\n+++ {} (GCC {})\n", own.name, own.version, other.name, other.version);
    (head, ["insnfuzz", "diff", "--gcc", &own.name, "--against", &other.name].map(String::from).into())
}

/// An unnamed pattern is called after its line, which differs between trees.
fn without_line(name: &str) -> &str {
    name.find(".md:").map_or(name, |at| &name[..at + ".md".len()])
}

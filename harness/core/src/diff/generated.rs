//! A run of generated insns through the engine and the real compiler.
//!
//! A run is made of rounds. Each has one set of flags, one session and its own random stream, so a job holds one
//! engine at a time, and the same seed, count and number of jobs give the same insns.

use super::{Diff, RequestRound, Run, Summary, Topic};
use crate::c_program;
use crate::check::Checker;
use crate::compare::Verdict;
use crate::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream, varied_flags};
use crate::reach::Reach;
use crate::replay::Input;
use crate::session::{Route, Session, Workspace};
use anyhow::{Context, Result};
use arbitrary::Unstructured;
use insnfuzz_oracle::Compiler;
use insnfuzz_rtl::{Phase, read_insns};
use std::time::{Duration, Instant};

/// Large enough to hide the cost of a round trip, and small enough for its RTL to stay in the cache.
const SERVER_BATCH: u64 = 512;
const DUMPS_BATCH: u64 = 16;
/// A round is worth starting for this many insns for each pattern of the port.
const INSNS_PER_PATTERN_AND_ROUND: u64 = 50;
/// Most flags leave most of a large port's patterns off, so this many are always enough.
const INSNS_FOR_ANY_ROUND: u64 = 400_000;
/// Without insns, it is worth starting for this many requests.
const REQUESTS_PER_ROUND: u64 = 20_000;
/// A timed round goes on for at least this many times as long as it took to start.
const WORK_PER_SET_UP: u32 = 3;
/// Beside insns, the slower topics get one batch in this many.
const BATCHES_PER_OTHER_TOPIC: usize = 64;
const LONGEST_ROUND: Duration = Duration::from_secs(60);

impl Diff<'_> {
    pub fn generated(&self) -> Result<Summary> {
        self.in_jobs(|run, job| self.job(run, job))
    }

    fn is_over(&self, run: &Run) -> bool {
        let is_late = self.options.time.is_some_and(|time| run.started.elapsed() >= time);
        // However short the time, a run checks something.
        run.has_failed() || is_late && run.count(0) > 0
    }

    fn job(&self, run: &Run, job: u64) -> Result<Summary> {
        let workspace = Workspace::open(self.setup)?;
        let compiler = workspace.compiler()?;
        let jobs = self.options.jobs as u64;
        let sets = if self.has_fixed_flags() { 1 } else { compiler.flag_sets().len() as u64 };
        let is_finite = self.options.topics == [Topic::Optab];
        let (mut summary, mut rounds) = (Summary::default(), if is_finite { sets } else { u64::MAX });
        let mut round = job;
        while round < rounds && !self.is_over(run) {
            let started = Instant::now();
            let mut session = workspace.session(&self.flags(compiler, round))?;
            let insns = match self.options.count {
                Some(count) => {
                    let patterns = session.engine.port.md.patterns.len() as u64;
                    let has_insns = self.options.topics.contains(&Topic::Insns);
                    let worthwhile = if has_insns {
                        (patterns * INSNS_PER_PATTERN_AND_ROUND).min(INSNS_FOR_ANY_ROUND)
                    } else {
                        REQUESTS_PER_ROUND
                    };
                    rounds = (count / worthwhile.max(1)).clamp(1, sets).next_multiple_of(jobs);
                    count / rounds + u64::from(round < count % rounds)
                }
                None => u64::MAX,
            };
            let share = self.options.time.map_or(LONGEST_ROUND, |time| time / sets.div_ceil(jobs) as u32);
            let time = (self.options.count.is_none() && sets > 1 && !is_finite)
                .then(|| share.min(LONGEST_ROUND).max(started.elapsed() * WORK_PER_SET_UP));
            summary.merge(self.round(run, &mut session, round, insns, time.map(|time| started + time))?);
            round += jobs;
        }
        Ok(summary)
    }

    fn has_fixed_flags(&self) -> bool {
        !self.setup.flags.is_empty() || self.setup.snapshot.is_some()
    }

    /// The user's flags, or else each of the target's sets in turn, with variations.
    fn flags(&self, compiler: &Compiler, round: u64) -> Vec<String> {
        if self.has_fixed_flags() {
            return self.setup.flags.clone();
        }
        let sets = compiler.flag_sets();
        let bytes = Stream::for_part(!self.options.seed, round).bytes::<32>();
        varied_flags(&mut Dice::new(&bytes), compiler.target(), &sets[round as usize % sets.len()])
    }

    fn round(
        &self,
        run: &Run,
        session: &mut Session,
        round: u64,
        mut insns: u64,
        end: Option<Instant>,
    ) -> Result<Summary> {
        let mut stream = Stream::for_part(self.options.seed, round);
        let mut generator = seeded_generator(session, Effort::Gradual, &mut stream)?;
        let flags = session.flags.join(" ");
        let mut checker = Checker::new(self.store, self.announce);
        let mut reached = vec![false; session.engine.port.md.patterns.len()];
        let batch = if self.setup.route == Route::Server { SERVER_BATCH } else { DUMPS_BATCH };
        let (mut bytes, mut used, mut queries) = (vec![0; 64 * BYTES_PER_INSN], usize::MAX, Vec::new());
        let (mut topics, mut requests, mut turn) =
            (self.options.topics.clone(), RequestRound::default(), round as usize);
        while insns > 0 && !topics.is_empty() && !self.is_over(run) {
            let (mark, mut count) = (session.engine.rtl.mark(), insns.min(batch));
            let topic = topic_of_turn(&topics, turn);
            turn += 1;
            if topic == Topic::Insns {
                queries.clear();
                for _ in 0..count {
                    if used > bytes.len() - BYTES_PER_INSN {
                        stream.fill(&mut bytes);
                        used = 0;
                    }
                    let dice = &mut Dice::new(&bytes[used..]);
                    queries.push(self.options.checks.query(&mut generator, session, dice));
                    used = bytes.len() - dice.remaining();
                }
                checker.check(session, &queries, |answer, verdict| {
                    generator.observe(answer);
                    if let Some(matched) = answer.matched().filter(|_| verdict == Verdict::Agreed) {
                        reached[matched.icode.index()] = true;
                    }
                })?;
            } else {
                let wanted = (topic, count as usize);
                count =
                    requests.check_batch(wanted, session, &mut generator, &mut checker, &mut stream)? as u64;
                topics.retain(|&other| other != topic || count > 0);
            }
            session.engine.rtl.release(mark);
            insns -= count;
            (self.progress)(run.count(count), &flags);
            if end.is_some_and(|end| Instant::now() >= end) {
                break;
            }
        }
        let has_insns = self.options.topics.contains(&Topic::Insns);
        Ok(Summary {
            tally: checker.tally,
            reach: if has_insns {
                Reach::of_round(&session.engine.port, &generator, &reached)
            } else {
                Reach::default()
            },
            requests: requests.reach(session),
            flag_sets: [session.flags.clone()].into(),
        })
    }
}

fn topic_of_turn(topics: &[Topic], turn: usize) -> Topic {
    match topics {
        [Topic::Insns, others @ ..]
            if !others.is_empty() && (turn + 1).is_multiple_of(BATCHES_PER_OTHER_TOPIC) =>
        {
            others[turn / BATCHES_PER_OTHER_TOPIC % others.len()]
        }
        [Topic::Insns, ..] => Topic::Insns,
        _ => topics[turn % topics.len()],
    }
}

/// A generator that can also mutate real insns: those that the compiler makes of a generated C program.
pub fn seeded_generator(session: &mut Session, effort: Effort, stream: &mut Stream) -> Result<Generator> {
    let mut generator = Generator::new(&mut session.engine, effort);
    let source = tempfile::NamedTempFile::new()?;
    let bytes = stream.bytes::<{ c_program::BYTES_PER_PROGRAM }>();
    std::fs::write(&source, c_program::generate(&mut Unstructured::new(&bytes)))?;
    // Some flags forbid what the program uses, such as floating point. The other strategies need no seeds.
    let Ok(compiled) = session.compiler.compile_with_dumps(&session.flags, source.path()) else {
        return Ok(generator);
    };
    let engine = &mut session.engine;
    for dump in compiled.dumps() {
        let phase =
            if Input::open(&dump)?.is_final_dump() { Phase::AfterReload } else { Phase::BeforeReload };
        let insns = read_insns(std::fs::read(dump)?, &mut engine.rtl, &engine.names)
            .context("in the dump of a generated program")?;
        for insn in insns {
            if matches!(engine.recog(insn, phase), Ok(Some(_))) {
                generator.learn(insn, phase);
            }
        }
    }
    Ok(generator)
}

//! A run of generated insns through the engine and the real compiler.
//!
//! Its units are rounds. Each has one set of flags and its own random stream, so a job holds one
//! engine at a time, and the same seed and count give the same insns.

use super::{Counter, Diff, RequestRound, Round, Summary, Topic};
use crate::c_program;
use crate::campaign::{Campaign, Coverage, Unit, Work};
use crate::check::Checker;
use crate::compare::Verdict;
use crate::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream, varied_flags};
use crate::reach::Reach;
use crate::replay::Input;
use crate::session::{Route, Session, Setup, Workspace};
use anyhow::{Context, Result};
use insnfuzz_backend::Engine;
use insnfuzz_oracle::Compiler;
use insnfuzz_oracle::targets::Target;
use insnfuzz_rtl::{Phase, read_insns};
use std::time::{Duration, Instant};

/// Large enough to hide the cost of a round trip, and small enough for its RTL to stay in the cache.
const SERVER_BATCH: u64 = 512;
const DUMPS_BATCH: u64 = 16;
/// A round is worth starting for this many insns for each pattern of the port.
const INSNS_PER_PATTERN_AND_ROUND: u64 = 50;
/// Most flags leave most of a large port's patterns off, so this many are always enough.
const INSNS_FOR_ANY_ROUND: u64 = 400_000;
/// More insns than this are shared among rounds, which jobs and shards can take. Each round starts its search for
/// hard patterns afresh, so shorter ones would reach fewer.
const INSNS_PER_LONG_ROUND: u64 = 5_000_000;
/// Without insns, it is worth starting for this many requests.
const REQUESTS_PER_ROUND: u64 = 20_000;
/// A timed round goes on for at least this many times as long as it took to start.
const WORK_PER_SET_UP: u32 = 3;
/// Beside insns, the slower topics get one batch in this many.
const BATCHES_PER_OTHER_TOPIC: usize = 64;
/// Of a round's checks, its steering may make one in this many.
const CHECKS_PER_STEERED_CHECK: u64 = 4;
/// The insns of a program of so many functions are seeds for mutation.
const SEED_FUNCTIONS: usize = 40;
const LONGEST_ROUND: Duration = Duration::from_secs(60);

/// Where a round ends, unless the whole run ends first.
#[derive(Clone, Copy)]
pub struct Quota {
    pub count: u64,
    pub end: Option<Instant>,
}

/// Shares a campaign's count or time among rounds.
pub struct Rounds<'a> {
    campaign: &'a Campaign,
    target: &'static Target,
    sets: Vec<Vec<String>>,
    /// The number of the first round whose set is varied.
    varied_from: u64,
}

impl<'a> Rounds<'a> {
    /// The rounds have the user's flags, or else each of the target's sets in turn, with variations.
    pub fn new(campaign: &'a Campaign, setup: &Setup, compiler: &Compiler) -> Rounds<'a> {
        let is_fixed = !setup.flags.is_empty() || setup.snapshot.is_some();
        let (sets, varied_from) =
            if is_fixed { (vec![setup.flags.clone()], u64::MAX) } else { (compiler.flag_sets(), 0) };
        Rounds { campaign, target: compiler.target(), sets, varied_from }
    }

    fn sets(&self) -> u64 {
        self.sets.len() as u64
    }

    pub fn flags(&self, unit: Unit) -> Vec<String> {
        let set = &self.sets[(unit.number % self.sets()) as usize];
        if unit.number < self.varied_from {
            return set.clone();
        }
        varied_flags(
            &mut Dice::new(&Stream::for_part(!unit.seed, unit.number).bytes::<32>()),
            self.target,
            set,
        )
    }

    /// How many insns make a round worth starting.
    pub fn worthwhile(engine: &Engine) -> u64 {
        (engine.port.md.patterns.len() as u64 * INSNS_PER_PATTERN_AND_ROUND).clamp(1, INSNS_FOR_ANY_ROUND)
    }

    /// For a round whose set-up began at `started`. `None` if the count is reached without it.
    pub fn quota(&self, unit: Unit, worthwhile: u64, started: Instant) -> Option<Quota> {
        let (plan, sets) = (&self.campaign.plan, self.sets());
        let Some(count) = plan.count else {
            let turns = sets.div_ceil(plan.jobs.max(1) as u64 * plan.shard.count()) as u32;
            let share = plan.time.map_or(LONGEST_ROUND, |time| time / turns).min(LONGEST_ROUND);
            return Some(Quota {
                count: u64::MAX,
                end: Some(started + share.max(started.elapsed() * WORK_PER_SET_UP)),
            });
        };
        // The number of jobs must not count here. An even number of rounds keeps two of them busy.
        let rounds = (count / worthwhile).clamp(1, sets).max(count / INSNS_PER_LONG_ROUND);
        let rounds = rounds.next_multiple_of(2).next_multiple_of(plan.shard.count()).min(count);
        self.campaign.limit_units(rounds);
        (unit.number < rounds)
            .then(|| Quota { count: count / rounds + u64::from(unit.number < count % rounds), end: None })
    }
}

impl Diff<'_> {
    pub fn generated(&self) -> Result<Summary> {
        let mut summary = self.in_jobs(|counter| self.job(counter))?;
        self.add_up(&mut summary, &[])?;
        Ok(summary)
    }

    pub(super) fn is_over(&self, counter: &Counter) -> bool {
        // However short the time, a run checks something.
        self.campaign.is_stopped() || self.campaign.is_late() && counter.add(0) > 0
    }

    fn job(&self, counter: &Counter) -> Result<Summary> {
        let (workspace, mut summary) = (Workspace::open(self.setup)?, Summary::default());
        let mut rounds = Rounds::new(self.campaign, self.setup, workspace.compiler()?);
        if let Some(steering) = self.steering.filter(|_| self.setup.flags.is_empty()) {
            rounds.sets = steering.flag_sets().to_vec();
            rounds.varied_from = rounds.sets();
        }
        let base = self.steering.map(|steering| Workspace::open(steering.base())).transpose()?;
        let is_finite = self.options.topics == [Topic::Optab] && self.campaign.plan.count.is_none();
        if is_finite {
            self.campaign.limit_units(rounds.sets());
        }
        let mut last = None::<(Vec<String>, Session)>;
        while let Some(unit) = self.campaign.next_unit() {
            let (started, flags) = (Instant::now(), rounds.flags(unit));
            // What the engine has compiled makes it faster, and changes no answer.
            let mut session = match last.take().filter(|(last, _)| *last == flags) {
                Some((_, session)) => session,
                None => workspace.session(&flags)?,
            };
            let has_insns = self.options.topics.contains(&Topic::Insns);
            let worthwhile = match self.steering {
                Some(_) => SERVER_BATCH,
                None if has_insns => Rounds::worthwhile(&session.engine),
                None => REQUESTS_PER_ROUND,
            };
            let Some(mut quota) = rounds.quota(unit, worthwhile, started) else { break };
            quota.end = quota.end.filter(|_| !is_finite);
            let round = self.round(counter, &mut session, base.as_ref(), unit, quota)?;
            let coverage = Coverage::of(&session.engine.port, round.reach.patterns());
            self.campaign.complete(unit, Work { counts: round.tally.clone().into_counts(), coverage })?;
            summary.merge(round);
            last = Some((flags, session));
        }
        Ok(summary)
    }

    fn round(
        &self,
        counter: &Counter,
        session: &mut Session,
        base: Option<&Workspace>,
        unit: Unit,
        quota: Quota,
    ) -> Result<Summary> {
        let (Quota { count: mut insns, end }, mut stream) = (quota, unit.stream());
        let started = Instant::now();
        let mut generator = match self.steering {
            Some(_) => Generator::new(&mut session.engine, Effort::Gradual),
            None => seeded_generator(session, Effort::Gradual, &mut stream)?,
        };
        if self.steering.is_none() {
            generator.start_tour();
        }

        let period = if self.steering.is_some() { 2 } else { BATCHES_PER_OTHER_TOPIC };
        let flags = session.flags.join(" ");
        let mut checker = Checker::new(&self.campaign.store, self.announce);
        checker.unit = Some(unit);
        if let Some((steering, base)) = self.steering.zip(base) {
            let (generator, stream) = (&mut generator, &mut stream);
            let round = Round { options: self.options, session, generator, checker: &mut checker, stream };
            steering.begin(base, round, insns / CHECKS_PER_STEERED_CHECK)?;
            insns -= checker.tally.checked;
            counter.add(checker.tally.checked);
        }
        let end = end.map(|end| end.max(started + started.elapsed() * WORK_PER_SET_UP));
        let mut reached = vec![false; session.engine.port.md.patterns.len()];
        let batch = if self.setup.route == Route::Server { SERVER_BATCH } else { DUMPS_BATCH };
        let (mut bytes, mut used, mut queries) = (vec![0; 64 * BYTES_PER_INSN], usize::MAX, Vec::new());
        let (mut topics, mut requests, mut turn) =
            (self.options.topics.clone(), RequestRound::default(), unit.number as usize);
        while insns > 0 && !topics.is_empty() && !self.is_over(counter) {
            let (mark, mut count) = (session.engine.rtl.mark(), insns.min(batch));
            let topic = topic_of_turn(&topics, turn, period);
            turn += 1;
            if topic == Topic::Insns {
                queries.clear();
                for _ in 0..count {
                    if used > bytes.len() - BYTES_PER_INSN {
                        stream.fill(&mut bytes);
                        used = 0;
                    }
                    let dice = &mut Dice::new(&bytes[used..]);
                    queries.push(self.options.checks.query(&mut generator, &mut session.engine, dice));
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
            (self.progress)(counter.add(count), &flags);
            if end.is_some_and(|end| Instant::now() >= end) {
                break;
            }
        }
        let has_insns = self.options.topics.contains(&Topic::Insns);
        Ok(Summary {
            tally: self.final_tally(checker.tally),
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

fn topic_of_turn(topics: &[Topic], turn: usize, period: usize) -> Topic {
    match topics {
        [Topic::Insns, others @ ..] if !others.is_empty() && (turn + 1).is_multiple_of(period) => {
            others[turn / period % others.len()]
        }
        [Topic::Insns, ..] => Topic::Insns,
        _ => topics[turn % topics.len()],
    }
}

/// A generator that can also mutate real insns: those that the compiler makes of a generated C program.
pub fn seeded_generator(session: &mut Session, effort: Effort, stream: &mut Stream) -> Result<Generator> {
    let mut generator = Generator::new(&mut session.engine, effort);
    let source = tempfile::NamedTempFile::new()?;
    let shape = c_program::Shape::for_target(&session.engine.rtl, SEED_FUNCTIONS);
    std::fs::write(&source, c_program::from_seed(stream.word(), shape).text)?;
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

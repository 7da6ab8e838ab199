//! The `recog` and `asm` targets.
//!
//! Edge coverage of an interpreter is the same for every port and saturates at once. So these targets also give the
//! fuzzer counters for the branches of the port's own code, and for each pattern and alternative.

use super::slots::slots;
use crate::check::Checker;
use crate::diff::{Checks, RequestRound, Topic, seeded_generator};
use crate::finding::{Finding, FindingStore};
use crate::generate::{Dice, Effort, Generator, Stream, varied_flags};
use crate::session::{Session, Setup, Workspace};
use anyhow::Result;
use insnfuzz_cxx::BRANCH_COUNTERS;
use insnfuzz_rtl::Answer;
use std::path::Path;
use std::time::{Duration, Instant};

const PATTERN_COUNTERS: usize = 1 << 17;
pub const COUNTERS: usize = BRANCH_COUNTERS + PATTERN_COUNTERS;
pub type Counters = [u8; COUNTERS];

/// Each set of flags keeps an engine and a compiler running.
const MAX_FLAG_SETS: usize = 8;
const PAUSE_BETWEEN_COUNTS: Duration = Duration::from_secs(10);

type Running = (Session, Generator, RequestRound);

pub struct InsnFuzzer {
    workspace: Workspace,
    topic: Topic,
    checks: Checks,
    store: FindingStore,
    /// A session starts when an input first chooses its flags.
    flag_sets: Vec<(Vec<String>, Option<Running>)>,
    /// When the rate was last shown, and the checks since.
    counted: (Instant, u64),
}

impl InsnFuzzer {
    /// Findings are saved under `out`.
    pub fn new(setup: &Setup, topic: Topic, checks: Checks, out: &Path) -> Result<InsnFuzzer> {
        let workspace = Workspace::open(setup)?;
        let flag_sets = flag_sets(&workspace)?.into_iter().map(|flags| (flags, None)).collect();
        let mut fuzzer = InsnFuzzer {
            workspace,
            topic,
            checks,
            store: FindingStore::new(out),
            flag_sets,
            counted: (Instant::now(), 0),
        };
        // A fault in the set-up shows now, before the fuzzer's clock starts on an input.
        fuzzer.start(0)?;
        Ok(fuzzer)
    }

    fn start(&mut self, index: usize) -> Result<()> {
        if let (flags, slot @ None) = &mut self.flag_sets[index] {
            let mut session = self.workspace.session(flags)?;
            let generator = seeded_generator(&mut session, Effort::UpFront, &mut Stream::new(0))?;
            *slot = Some((session, generator, RequestRound::default()));
        }
        Ok(())
    }

    /// The first byte chooses the flags, and the rest make insns. Returns how many were checked.
    ///
    /// # Panics
    /// On a mismatch, once it is saved. A fault in GCC's own code is saved too, and the fuzzing goes on.
    pub fn run(&mut self, bytes: &[u8], counters: &mut Counters) -> Result<u64> {
        let dice = &mut Dice::new(bytes);
        let index = dice.below(self.flag_sets.len());
        self.start(index)?;
        let running = self.flag_sets[index].1.as_mut().expect("it has just been started");
        let (mark, mut checker) = (running.0.engine.rtl.mark(), Checker::new(&self.store, &announce));
        let (branches, patterns) = counters.split_at_mut(BRANCH_COUNTERS);
        match self.topic {
            Topic::Insns => check_insns(self.checks, running, bytes, &mut checker, patterns)?,
            topic => super::requests::check(topic, running, dice, &mut checker, patterns)?,
        }
        let session = &mut running.0;
        branches.copy_from_slice(session.engine.branch_counters());
        session.engine.rtl.release(mark);
        assert_eq!(checker.tally.mismatched, 0, "the engine and the compiler disagree");
        let (time, checks) = (self.counted.0.elapsed(), self.counted.1 + checker.tally.checked);
        self.counted.1 = checks;
        if time > PAUSE_BETWEEN_COUNTS {
            eprintln!("insnfuzz: {:.0} checks a second", checks as f64 / time.as_secs_f64());
            self.counted = (Instant::now(), 0);
        }
        Ok(checker.tally.checked)
    }
}

fn check_insns(
    checks: Checks,
    (session, generator, _): &mut Running,
    input: &[u8],
    checker: &mut Checker,
    counters: &mut [u8],
) -> Result<()> {
    let query = |bytes| checks.query(generator, &mut session.engine, &mut Dice::new(bytes));
    let queries: Vec<_> = slots(input).map(query).collect();
    // What the generator ran while it learnt the port says nothing about this input.
    session.engine.branch_counters().fill(0);
    checker.check(session, &queries, |answer, _| {
        generator.observe(answer);
        count_pattern(answer, counters);
    })
}

/// The flags that the user gave, or else some of the target's sets.
pub(super) fn flag_sets(workspace: &Workspace) -> Result<Vec<Vec<String>>> {
    let compiler = workspace.compiler()?;
    let vary = |(set, number): (&Vec<String>, u64)| {
        varied_flags(&mut Dice::new(&Stream::new(number).bytes::<32>()), compiler.target(), set)
    };
    Ok(match workspace.setup.flags[..] {
        [] => compiler.flag_sets().iter().zip(0..).take(MAX_FLAG_SETS).map(vary).collect(),
        _ => vec![workspace.setup.flags.clone()],
    })
}

pub(super) fn announce(finding: &Finding, folder: &Path) -> Result<()> {
    eprintln!("\n{}\nsaved in {}", finding.report, folder.display());
    Ok(())
}

pub(super) fn count_pattern(answer: &Answer, counters: &mut [u8]) {
    let Some(matched) = answer.matched() else { return };
    let alternative = matched.constrained.and_then(|constrained| constrained.alternative);
    let variant = alternative.map_or(u64::from(matched.clobbers_to_add > 0), |number| 2 + u64::from(number));
    counters[Stream::for_part(matched.icode.0.into(), variant).word() as usize % counters.len()] = 1;
}

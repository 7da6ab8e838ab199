//! One round: a set of flags, the checks on RTL, and a batch of C.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_harness::campaign::{Coverage, Unit, Work};
use insnfuzz_harness::check::Checker;
use insnfuzz_harness::generate::{Dice, Stream};
use insnfuzz_harness::session::Session;
use insnfuzz_harness::tally::Counts;

use crate::Job;
use crate::c::{Function, Vocabulary};
use crate::cause::Cause;
use crate::compile::{Symptom, Verdict, compile, with_file};
use crate::flags::{LEVELS, add_accepted};
use crate::lifting::Lifting;
use crate::rtl::{Covered, Input, Prober, Suspects};

/// Of each thousand inputs. A C function takes as long as a hundred others.
const INSNS: usize = 400;
const EXPANSIONS: usize = 380;
const SPLITS: usize = 150;
const FUNCTIONS: usize = 70;
/// A round tries to lift this many suspects at most, the rarest, each in this many ways.
const LIFTED_CAUSES: usize = 20;
const LIFTS_PER_CAUSE: usize = 9;
const PROBE: &str = "int f (int *a, int b) { return *a + b; }\n";

pub struct Round<'a> {
    pub job: &'a Job<'a>,
    pub unit: Unit,
    pub counts: Counts,
    inputs: usize,
    stream: Stream,
    flags: Vec<String>,
}

/// What the checks on RTL leave for those on C.
#[derive(Default)]
struct Leads {
    suspects: BTreeMap<Cause, Suspects>,
    novel: Vec<Input>,
    covered: Covered,
}

impl Round<'_> {
    pub fn run(job: &Job, unit: Unit, inputs: usize) -> Result<Work> {
        let mut round =
            Round { job, unit, inputs, counts: Counts::default(), stream: unit.stream(), flags: Vec::new() };
        round.choose_flags()?;
        (job.hunt.progress)(&round.flags.join(" "));
        let mut session =
            job.workspace.session(&round.flags).inspect_err(|error| round.lacks("engine", error)).ok();
        let mut leads = Leads::default();
        if let Some(session) = &mut session {
            leads = round.check_rtl(session)?;
        }
        if !job.hunt.campaign.is_stopped() {
            round.check_c(session.as_mut(), &mut leads)?;
        }
        round.counts.add("rounds", 1);
        let patterns = leads.covered.patterns.iter().map(|&icode| (icode, leads.covered.has(icode)));
        let coverage =
            session.map(|session| Coverage::of(&session.engine.port, patterns)).unwrap_or_default();
        Ok(Work { counts: round.counts, coverage })
    }

    fn lacks(&mut self, what: &str, error: &anyhow::Error) {
        self.counts.add(&format!("rounds_without_{what}"), 1);
        let reason = error.root_cause().to_string();
        self.job.remark(format!(
            "some rounds go without the {what}: {}",
            reason.lines().last().unwrap_or_default()
        ));
    }

    fn share(&self, thousandths: usize) -> usize {
        (self.inputs * thousandths).div_ceil(1000)
    }

    fn choose_flags(&mut self) -> Result<()> {
        let (job, bytes) = (self.job, self.stream.bytes::<1024>());
        let dice = &mut Dice::new(&bytes);
        self.flags = job.hunt.setup.flags.clone();
        if !self.flags.is_empty() {
            let lacks_level = !self.flags.iter().any(|flag| flag.starts_with("-O"));
            self.flags.splice(..0, lacks_level.then(|| dice.pick(&LEVELS).into()));
            return Ok(());
        }
        let (set, additions) = job.menu.choose(dice, job.workspace.compiler()?, self.unit.number);
        let mut accepts = |flags: &[String]| {
            let output = with_file(PROBE, |source| Ok(job.stock(flags)?.compile(source)?))?;
            let mut errors = output.stderr.lines().filter(|_| output.stderr.contains("Assembler messages"));
            if let Some((_, error)) = errors.find_map(|line| line.split_once("rror: ")) {
                // The message starts with the whole architecture, which differs each time.
                job.remark(format!(
                    "a gap in the toolchain: its assembler says {}",
                    error.rsplit(": ").next().unwrap_or(error)
                ));
            }
            Ok(output.succeeded())
        };
        let set: Vec<_> = set.into_iter().map(crate::flags::Addition::Flag).collect();
        add_accepted(&mut self.flags, &set, &mut accepts)?;
        add_accepted(&mut self.flags, &additions, &mut accepts)
    }

    fn check_rtl(&mut self, session: &mut Session) -> Result<Leads> {
        let (hunt, stock) = (self.job.hunt, self.job.stock(&self.flags)?);
        let is_wanted = |icode| hunt.aim.is_none_or(|aim| aim.patterns.binary_search(&icode).is_ok());
        let mut prober = Prober::new(session, &self.job.text, Stream::new(self.stream.word()));
        prober.generator.aim_at(hunt.aim.cloned().unwrap_or_default());
        let [insns, expansions, splits] = [INSNS, EXPANSIONS, SPLITS].map(|share| self.share(share));
        prober.check_insns(insns, stock, is_wanted)?;
        prober.check_expansions(expansions, is_wanted)?;
        prober.check_splits(splits)?;
        for (name, count) in [("insns", insns), ("expansions", expansions), ("splits", splits)] {
            self.counts.add(name, count as u64);
        }
        let Prober { suspects, novel, faulty, gaps, covered, .. } = prober;
        for condition in gaps {
            self.job.remark(format!(
                "a gap in the toolchain: its assembler knows none of the insns under `{condition}`"
            ));
        }
        let mut checker = Checker::new(&hunt.campaign.store, hunt.announce);
        checker.unit = Some(self.unit);
        session.server()?.0.issues_insns = false;
        for input in faulty {
            match input {
                Input::Insn(query) => checker.check(session, &[query], |_, _| {})?,
                Input::Request(request) => checker.check_requests(session, &[request], None, |_, _, _| {})?,
            }
        }
        Ok(Leads { suspects, novel, covered })
    }

    fn vocabulary(&mut self, mut session: Option<&mut Session>) -> Result<Vocabulary> {
        let (compiler, preambles) = (self.job.workspace.compiler()?, self.job.text.preambles());
        let mut open = |preamble| {
            Vocabulary::new(
                compiler,
                &self.flags,
                preamble,
                session.as_mut().map(|session| &mut session.engine),
            )
        };
        let plain = open("")?;
        // Such intrinsics are about vectors, and take a good part of a second to declare.
        let first = self.stream.word() as usize;
        for preamble in preambles
            .iter()
            .cycle()
            .skip(first % preambles.len().max(1))
            .take(preambles.len())
            .filter(|_| !plain.vectors.is_empty())
        {
            match open(preamble) {
                Ok(words) if words.target_builtins.len() > plain.target_builtins.len() => return Ok(words),
                _ => {}
            }
        }
        Ok(plain)
    }

    fn check_c(&mut self, mut session: Option<&mut Session>, leads: &mut Leads) -> Result<()> {
        let Ok(words) =
            self.vocabulary(session.as_deref_mut()).inspect_err(|error| self.lacks("C generator", error))
        else {
            return Ok(());
        };
        let (count, stream) = (self.share(FUNCTIONS), &mut Stream::new(self.stream.word()));
        let lifting = session.as_deref().map(|session| Lifting { words: &words, engine: &session.engine });
        // Fewer calls do for a port with few builtins.
        let calls = (2 + words.target_builtins.len() / 40).min(8);
        let mut make = |_| match (stream.word() as usize % 20, &lifting) {
            (0, _) => words.inline_assembly(stream),
            (choice, _) if choice <= calls => words.builtin_calls(stream),
            (choice, Some(lifting)) if choice % 2 == 0 && !leads.novel.is_empty() => {
                let input = &leads.novel[stream.word() as usize % leads.novel.len()];
                lifting.of_input(input, stream)
            }
            _ => words.operations(stream),
        };
        let mut functions: Vec<Function> = (0..count).filter_map(&mut make).collect();

        let mut rarest: Vec<(&Cause, &Suspects)> = leads.suspects.iter().collect();
        rarest.sort_by_cached_key(|(_, suspects)| suspects.count as u64 * (1 + stream.word() % 16));
        let mut lifts: Vec<(&Cause, Vec<Function>)> = Vec::new();
        for &(cause, suspects) in rarest.iter().take(LIFTED_CAUSES.min(count.div_ceil(20))) {
            lifts.extend(
                lifting
                    .as_ref()
                    .map(|lifting| (cause, lifting.of_suspects(&suspects.examples, LIFTS_PER_CAUSE, stream))),
            );
        }
        functions.extend(lifts.iter().flat_map(|(_, functions)| functions.clone()));
        let flags = self.flags.clone();
        let mut found =
            self.compile(session.as_deref_mut(), &flags, &words.preamble, &functions, &mut leads.covered)?;

        // The level decides which passes see the C, and has no part in most suspects.
        lifts.retain(|(cause, _)| !found.iter().any(|known| known.is_like(cause)));
        let again: Vec<Function> = lifts.into_iter().flat_map(|(_, functions)| functions).collect();
        if !again.is_empty()
            && !self.job.hunt.campaign.is_over()
            && !self.job.hunt.setup.flags.iter().any(|flag| flag.starts_with("-O"))
        {
            let mut flags: Vec<String> = flags.into_iter().filter(|flag| !flag.starts_with("-O")).collect();
            flags.insert(
                0,
                if self.flags.iter().any(|flag| flag == "-O0") {
                    "-O2"
                } else {
                    ["-O0", "-O1", "-O3"][stream.word() as usize % 3]
                }
                .into(),
            );
            found.extend(self.compile(
                session.as_deref_mut(),
                &flags,
                &words.preamble,
                &again,
                &mut leads.covered,
            )?);
        }
        for (cause, suspects) in
            leads.suspects.iter().filter(|(cause, _)| !found.iter().any(|known| known.is_like(cause)))
        {
            if let Some(session) = session.as_deref_mut().filter(|_| !self.job.hunt.campaign.is_stopped()) {
                self.report_suspect(session, cause, &suspects.examples)?;
            }
        }
        Ok(())
    }

    /// Returns the causes of the failures, each of which is saved by then.
    fn compile(
        &mut self,
        mut session: Option<&mut Session>,
        flags: &[String],
        preamble: &str,
        functions: &[Function],
        covered: &mut Covered,
    ) -> Result<Vec<Cause>> {
        let compiled = compile(self.job.stock(flags)?, preamble, functions)?;
        session.as_deref().inspect(|session| covered.add_usage(session, &compiled.usage));
        let mut failures = BTreeMap::<Cause, (&Function, &Symptom)>::new();
        for (function, verdict) in functions.iter().zip(&compiled.verdicts) {
            self.counts.add("functions", 1);
            let name = match verdict {
                Verdict::Compiled => continue,
                Verdict::Refused => "functions_refused",
                Verdict::Unknown => "functions_unfinished",
                Verdict::Failed(symptom) => {
                    let cause = Cause::of(
                        symptom,
                        &self.job.text,
                        session.as_mut().map(|session| &mut session.engine),
                    );
                    let lightest = failures.entry(cause).or_insert((function, symptom));
                    *lightest = std::cmp::min_by_key(*lightest, (function, symptom), |(function, _)| {
                        function.weight()
                    });
                    "functions_failed"
                }
            };
            self.counts.add(name, 1);
        }
        for (cause, (function, symptom)) in &failures {
            let case = crate::triage::Case {
                flags: flags.to_vec(),
                preamble,
                function: (*function).clone(),
                symptom: (*symptom).clone(),
            };
            self.report_function(session.as_mut().map(|session| &mut session.engine), cause, case)?;
        }
        Ok(failures.into_keys().collect())
    }
}

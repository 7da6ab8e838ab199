//! The text of an insn, run on the machine, does what its RTL says.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::finding::FindingKind;
use insnfuzz_harness::session::Session;
use insnfuzz_oracle::process::Ending;
use insnfuzz_oracle::simulator::{Bench, CaseEnd, InsnTrial};
use insnfuzz_rtl::{Arena, Code, Icode, Phase, Request, Rtx};
use regex::Regex;

use crate::confirm::is_failure;
use crate::constants::vary_constants;
use crate::inputs::nodes;
use crate::reach::Sort;
use crate::suspect::{Culprit, Difference, Suspect};
use crate::trial::{TESTS, Trial};
use crate::{Semantics, Subject, draw};

const BATCH: usize = 1024;
/// How often an insn is drawn in search of one that the machine can run.
const TRIES: usize = 6;
const SETTERS: usize = 8;
const ARITHMETIC_TRAP: Ending = Ending::Signal(8);

/// A place in the generator's list of enabled patterns, and an alternative.
pub type Target = (usize, usize);

impl Semantics {
    /// The alternatives of the wanted patterns that have a meaning, by definition. A vector port makes a thousand
    /// patterns of some.
    pub fn targets(
        &self,
        Subject { session, generator }: &mut Subject,
        is_wanted: impl Fn(Icode) -> bool,
    ) -> Vec<Vec<Target>> {
        let (engine, mut definitions) = (&mut session.engine, BTreeMap::<_, Vec<Target>>::new());
        for (index, &icode) in generator.enabled().iter().enumerate() {
            if is_wanted(icode) && matches!(Sort::of(&engine.port.md, icode), Sort::Scalar | Sort::Vector) {
                let mask = engine.alternative_mask(icode, insnfuzz_backend::Preference::Enabled).unwrap_or(1);
                let targets = (0..64)
                    .filter(|alternative| mask >> alternative & 1 != 0)
                    .map(|alternative| (index, alternative));
                definitions.entry(engine.port.md.pattern(icode).span).or_default().extend(targets);
            }
        }
        definitions.into_values().filter(|targets| !targets.is_empty()).collect()
    }

    /// Takes the definitions in turn, and of each its alternatives in turn. The last third goes to those that are hard to
    /// find an instance of.
    pub fn check_insns(
        &mut self,
        subject: &mut Subject,
        count: usize,
        is_wanted: impl Fn(Icode) -> bool,
    ) -> Result<()> {
        self.find_setters(subject)?;
        let mut definitions = self.targets(subject, is_wanted);
        for share in [count - count / 3, count / 3] {
            let first = self.stream.word() as u32 as usize;
            let target = |turn: usize| {
                let targets = &definitions[turn % definitions.len()];
                targets[turn / definitions.len() % targets.len()]
            };
            let targets: Vec<Target> =
                (first..first + share).take_while(|_| !definitions.is_empty()).map(target).collect();
            self.check_targets(subject, &targets)?;
            let is_open = |&(index, _): &Target| self.is_open(subject.generator.enabled()[index]);
            definitions.retain(|targets| targets.iter().all(is_open));
        }
        Ok(())
    }

    /// Checks the plain comparisons, which the insns that read the condition register need before them.
    pub(crate) fn find_setters(&mut self, subject: &mut Subject) -> Result<()> {
        if self.facts.conventions.conditions.is_empty()
            || self.machine.as_ref().is_none_or(|machine| !machine.setters.is_empty())
        {
            return Ok(());
        }
        let md = subject.session.engine.port.md.clone();
        let is_comparison = |icode| {
            let body = md.pattern(icode).body;
            let source =
                md.pool.children(body).nth(1).filter(|_| md.pool[body].fields_of(Code::SET).is_some());
            source.is_some_and(|source| md.pool[source].fields_of(Code::COMPARE).is_some())
        };
        let targets = self.targets(subject, is_comparison).concat();
        self.check_targets(subject, &Vec::from_iter(targets.into_iter().cycle().take(BATCH)))
    }

    /// Whether a pattern is still to be checked.
    pub(crate) fn is_open(&self, icode: Icode) -> bool {
        !self.checked.contains(&icode) && !self.refused.contains(&icode)
    }

    pub fn check_targets(&mut self, subject: &mut Subject, targets: &[Target]) -> Result<()> {
        for targets in targets.chunks(BATCH) {
            let mark = subject.session.engine.rtl.mark();
            let (mut insns, mut splits) = (Vec::new(), Vec::new());
            for &target in targets {
                let (stream, machine) = (&mut self.stream, self.machine.as_ref());
                insns.extend((0..TRIES).find_map(|_| {
                    draw(stream, |dice| machine?.instance(&self.facts, subject, dice, target))
                }));
                // Many patterns are gone before reload, and some alternatives hold what the machine cannot.
                let engine = &mut subject.session.engine;
                if engine.port.md.pattern(subject.generator.enabled()[target.0]).split.is_some() {
                    let (insn, phase) = self.draw(|dice| {
                        let phase = dice.pick(&[Phase::BeforeReload, Phase::AfterReload]);
                        let insn = subject.generator.aimed(engine, dice, phase, target);
                        if dice.one_in(2) {
                            vary_constants(engine, dice, insn, phase, subject.generator.enabled()[target.0]);
                        }
                        (insn, phase)
                    });
                    splits.push(insnfuzz_harness::expansion::with_distinct_pseudos(
                        &mut engine.rtl,
                        &Request::Split { insn, phase },
                    ));
                }
            }
            self.check_requests(subject.session, splits)?;
            self.run_insns(subject.session, &insns)?;
            subject.session.engine.rtl.release(mark);
        }
        Ok(())
    }

    pub(crate) fn run_insns(&mut self, session: &mut Session, insns: &[Rtx]) -> Result<()> {
        let mut trials = self.trials(session, insns)?;
        for trial in trials.extract_if(.., |trial| trial.own.crash.is_some()).collect::<Vec<_>>() {
            let actual = trial.own.crash.clone().unwrap_or_default();
            let difference = Difference { place: "the output code".into(), expected: "text".into(), actual };
            self.suspect_text(&mut session.engine, FindingKind::Ice, &trial, 0, difference);
        }
        let unlinkable =
            session.compiler.target().machine.as_ref().and_then(|machine| machine.unlinkable.as_ref());
        unlinkable
            .map(|line| line.compiled())
            .inspect(|line| trials.retain(|trial| !line.is_match(&trial.text)));
        let (Some(machine), Some(simulator), false) = (&self.machine, &self.simulator, trials.is_empty())
        else {
            return Ok(());
        };
        let (head, symbols) = (&machine.head, symbols(&session.engine.rtl, &trials));
        let label = Regex::new(r"\.L\d+\b")?;
        let texts: Vec<&str> = trials.iter().map(|trial| &trial.text[..]).collect();
        let mut refusals = simulator.stock(&session.flags).refusals(head, &texts)?;
        let (mut refused, mut index) = (Vec::new(), 0..);
        refused.extend(
            trials.extract_if(.., |_| index.next().is_some_and(|index| refusals.contains_key(&index))),
        );
        let run = |trial: &Trial| InsnTrial {
            text: label.replace_all(&trial.text, Bench::exit_label()).into_owned(),
            group: session.engine.port.md.pattern(trial.own.icode).span.start,
            inputs: trial.tests.iter().map(|test| test.words.clone()).collect(),
        };
        let ends =
            machine.bench.run(simulator, head, &symbols, &trials.iter().map(run).collect::<Vec<_>>())?;
        for (trial, end) in trials.into_iter().zip(ends) {
            self.judge(&mut session.engine, trial, end);
        }
        for (trial, (_, complaint)) in refused.into_iter().zip(std::iter::from_fn(|| refusals.pop_first())) {
            self.counts.add("insns_not_assembled", 1);
            // The real compiler's text goes to the assembler elsewhere, where such a complaint is explained.
            if session.has_chosen_tree {
                let difference = Difference {
                    place: "the assembler".into(),
                    expected: "no error".into(),
                    actual: complaint,
                };
                self.suspect_text(&mut session.engine, FindingKind::Assembler, &trial, 0, difference);
            }
        }
        Ok(())
    }

    fn judge(
        &mut self,
        engine: &mut Engine,
        trial: Trial,
        end: Result<Vec<insnfuzz_oracle::simulator::Words>, CaseEnd>,
    ) {
        let Some(machine) = &mut self.machine else { return };
        let found = match end {
            Ok(changes) => (0..)
                .zip(trial.tests.iter().zip(&changes))
                .find_map(|(index, (test, changed))| Some((index, machine.difference(test, changed)?))),
            // RTL cannot say that a narrow quotient must fit.
            Err(CaseEnd::Died(ending)) if is_failure(ending) && ending != ARITHMETIC_TRAP => {
                Some((0, Difference::of_death(ending)))
            }
            Err(end) => {
                self.refused.extend((end == CaseEnd::Illegal).then_some(trial.own.icode));
                return self.counts.add("insns_not_run", 1);
            }
        };
        self.counts.add("insns_run", 1);
        self.checked.insert(trial.own.icode);
        if let Some((index, difference)) = found {
            return self.suspect_text(engine, FindingKind::WrongCode, &trial, index, difference);
        }
        let is_plain = engine.rtl.code(trial.patterns[0]) == Code::SET && trial.tests.len() == TESTS;
        if let Some(setters) =
            trial.tested.filter(|_| is_plain).map(|tested| machine.setters.entry(tested).or_default())
            && setters.len() < SETTERS
        {
            engine.rtl.keep();
            setters.push((engine.rtl.pattern(trial.insn), trial.own.text));
        }
    }

    fn suspect_text(
        &mut self,
        engine: &mut Engine,
        kind: FindingKind,
        trial: &Trial,
        test: usize,
        difference: Difference,
    ) {
        let culprit = Culprit::of_pattern(&engine.port, trial.own.icode);
        let what = match kind {
            FindingKind::WrongCode => "prints text that computes something else",
            FindingKind::Assembler => "prints text that the assembler refuses",
            _ => "cannot be printed",
        };
        let mut cause = culprit.cause.clone();
        cause.0.extend((kind != FindingKind::WrongCode).then(|| kind.name().into()));
        let suspect = Suspect {
            kind,
            title: format!("`{}` {what}", culprit.name),
            meant: trial.patterns.clone(),
            made: format!(
                "printed{}:\n{}",
                if trial.own.parts.is_empty() { "" } else { ", once it is split" },
                trial.text
            ),
            start: trial.tests[test].start.clone(),
            relies_on: trial
                .own
                .parts
                .iter()
                .map(|&(_, icode)| Culprit::of_pattern(&engine.port, icode).cause)
                .collect(),
            culprit: Some(culprit),
            others: Vec::new(),
            difference,
        };
        self.suspect(engine, cause, suspect);
    }
}

fn symbols(arena: &Arena, trials: &[Trial]) -> BTreeSet<String> {
    let all = trials.iter().flat_map(|trial| nodes(arena, &trial.patterns));
    all.filter_map(|x| Some(String::from_utf8_lossy(arena.symbol_name(x)?).trim_start_matches('*').into()))
        .collect()
}

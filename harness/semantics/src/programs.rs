//! C that is run: the suspects lifted, formulas aimed at patterns or made at random, and whole generated programs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use insnfuzz_harness::c_program::{self, Shape};
use insnfuzz_harness::finding::{Confirmed, FindingKind};
use insnfuzz_harness::generate::Stream;
use insnfuzz_harness::session::Session;
use insnfuzz_meaning::Conventions;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_rtl::{Arena, Code, CodeClass, Icode, Mode, Phase, Rtx};

use crate::confirm::{is_failure, prove};
use crate::formula::{self, Atomic, Failure, Formula, Language, Runner, Usage};
use crate::inputs::{has_floats, nodes};
use crate::report::{Account, Ledger};
use crate::suspect::{Cause, Culprit, shown, shown_inputs};
use crate::{Semantics, Subject, draw};

/// How many ways each suspect is lifted in.
const LIFTS: usize = 24;
/// The failures of one batch that are made small, the smallest first. A common bug causes many.
const SHRUNK: usize = 4;

/// C means the same under any flags that are used for it.
fn conventions(semantics: &Semantics) -> Conventions {
    Conventions { has_lax_floats: false, truth: 1, ..semantics.facts.conventions.clone() }
}

fn language(simulator: &Simulator) -> Language {
    Language {
        integer_bytes: if simulator.defines("__SIZEOF_INT128__ 16") { 16 } else { 8 },
        has_floats: ["0", "16"]
            .iter()
            .any(|method| simulator.defines(&format!("__FLT_EVAL_METHOD__ {method}"))),
    }
}

/// The patterns that a program uses, those that fewest right functions use first.
fn used_patterns(
    session: &Session,
    flags: &[String],
    text: &str,
    trusted: &BTreeMap<String, usize>,
) -> Result<Vec<Icode>> {
    let source = tempfile::Builder::new().suffix(".c").tempfile()?;
    std::fs::write(&source, text)?;
    let usage = session.compiler.usage_in(flags, source.path())?.0;
    let used: BTreeSet<Icode> =
        usage.iter().filter_map(|usage| session.check.to_source(usage.icode)).collect();
    let mut used = Vec::from_iter(used);
    used.sort_by_key(|&icode| trusted.get(session.engine.port.md.pattern_name(icode)));
    Ok(used)
}

impl Semantics {
    /// Tries to confirm the suspects with the stock compiler. `flags` must be [strict](crate::strict_flags).
    pub fn lift_suspects(
        &mut self,
        session: &mut Session,
        flags: &[String],
        ledger: &dyn Ledger,
    ) -> Result<()> {
        let (Some(simulator), conventions) = (&self.simulator, conventions(self)) else { return Ok(()) };
        let runner = Runner { simulator, flags, language: language(simulator), conventions: &conventions };
        let (seed, mut formulas, mut origins) = (self.stream.clone().word(), Vec::new(), Vec::new());
        for (cause, suspect) in
            self.own_suspects().filter(|(_, suspect)| suspect.kind == FindingKind::WrongCode)
        {
            if !ledger.is_known(&cause.id(&session.compiler), Confirmed::C)? {
                // What other jobs have confirmed must not change anything else that is drawn.
                let mut stream = Stream::new(seed);
                let lift = |turn: usize| {
                    let (meant, start) = suspect
                        .others
                        .get(turn % (1 + suspect.others.len()))
                        .map_or((&suspect.meant, &suspect.start), |(meant, start)| (meant, start));
                    formula::lifted(
                        &mut session.engine.rtl,
                        runner.language,
                        &conventions,
                        meant,
                        Some(start),
                        &mut stream,
                    )
                };
                formulas.extend((0..LIFTS).filter_map(lift));
                origins.resize(formulas.len(), Some(cause.clone()));
            }
        }
        let trusted = self.trusted.clone();
        self.run_formulas(session, flags, &formulas, &origins, ledger)?;
        self.trusted = trusted;
        Ok(())
    }

    /// Half of the `count` formulas are aimed at patterns.
    pub fn check_formulas(
        &mut self,
        subject: &mut Subject,
        flags: &[String],
        count: usize,
        is_wanted: impl Fn(Icode) -> bool,
        ledger: &dyn Ledger,
    ) -> Result<()> {
        let Some(language) = self.simulator.as_ref().map(language) else { return Ok(()) };
        let (conventions, definitions) = (conventions(self), self.targets(subject, is_wanted));
        let (Subject { session, generator }, stream) = (subject, &mut self.stream);
        let mut make = |turn: usize| {
            let engine = &mut session.engine;
            if turn.is_multiple_of(2) || definitions.is_empty() {
                return formula::random(&mut engine.rtl, language, &conventions, stream);
            }
            let insn = draw(stream, |dice| {
                let targets = &definitions[dice.below(definitions.len())];
                let target = dice.pick(targets);
                generator.aimed(engine, dice, Phase::BeforeReload, target)
            });
            let pattern = engine.rtl.pattern(insn);
            formula::lifted(&mut engine.rtl, language, &conventions, &[pattern], None, stream)
        };
        let formulas: Vec<Formula> = (0..count).filter_map(|turn| (0..4).find_map(|_| make(turn))).collect();
        self.run_formulas(session, flags, &formulas, &vec![None; formulas.len()], ledger)
    }

    fn run_formulas(
        &mut self,
        session: &mut Session,
        flags: &[String],
        formulas: &[Formula],
        origins: &[Option<Cause>],
        ledger: &dyn Ledger,
    ) -> Result<()> {
        let (Some(simulator), false, conventions) = (&self.simulator, formulas.is_empty(), conventions(self))
        else {
            return Ok(());
        };
        let runner = Runner { simulator, flags, language: language(simulator), conventions: &conventions };
        let outcome = runner.run(&session.engine.rtl, formulas)?;
        self.counts.add("functions_run", (outcome.passed + outcome.failures.len()) as u64);
        self.counts
            .add("functions_not_run", (formulas.len() - outcome.passed - outcome.failures.len()) as u64);
        outcome.trusted.into_iter().for_each(|(name, count)| *self.trusted.entry(name).or_default() += count);
        let mut failures: Vec<(usize, Failure)> = outcome.failures.into_iter().collect();
        failures.sort_by_cached_key(|(_, failure)| failure.formula.weight(&session.engine.rtl));
        let mut tried = BTreeSet::new();
        failures.retain(|(index, failure)| {
            tried.insert(origins[*index].clone().unwrap_or_else(|| outline(session, &failure.formula)))
        });
        for (index, failure) in
            failures.into_iter().take(SHRUNK.max(tried.len() * usize::from(origins[0].is_some())))
        {
            let failure = runner.shrink(&mut session.engine.rtl, failure, &|| ledger.may_shrink())?;
            let Some((function, text)) = runner.program(&session.engine.rtl, &failure.formula) else {
                continue;
            };
            let used = used_patterns(session, flags, &function, &self.trusted)?;
            let account = self
                .explained(
                    session,
                    &used,
                    origins[index].as_ref(),
                    operations(&session.engine.rtl, &failure.formula.terms).len(),
                )
                .unwrap_or_else(|| unexplained(session, &failure, &used));
            self.blamed.extend(account.culprits.first().map(|culprit| culprit.cause.clone()));
            if ledger.is_known(&account.cause.id(&session.compiler), Confirmed::C)? {
                continue;
            }
            match prove(
                simulator,
                flags,
                &text,
                has_floats(&session.engine.rtl, &failure.formula.terms),
                &|| ledger.may_shrink(),
            )? {
                Some(proof) => ledger.save(account.confirmed(session, simulator, &text, &proof))?,
                None => self.counts.add("functions_not_reproduced", 1),
            }
        }
        Ok(())
    }

    /// The suspect among the patterns that a failing program uses. An expander leaves no trace there, so the one that
    /// the program was lifted from counts too. One with fewer operations than the `size` that the failure needs is
    /// only a bystander.
    fn explained(
        &self,
        session: &Session,
        used: &[Icode],
        origin: Option<&Cause>,
        size: usize,
    ) -> Option<Account> {
        let causes = used.iter().map(|&icode| Culprit::of_pattern(&session.engine.port, icode).cause);
        let causes: Vec<Cause> = causes.collect();
        let is_used = |cause: &&Cause| causes.contains(cause);
        let mut candidates = origin.filter(is_used).into_iter().chain(&causes).chain(origin);
        let suspect = |cause| {
            self.suspects
                .get(cause)
                .filter(|suspect| operations(&session.engine.rtl, &suspect.meant).len() >= size)
        };
        candidates.find_map(|cause| Some(Account::of_suspect(session, cause, suspect(cause)?)))
    }

    /// Runs one generated program of that many functions.
    pub fn check_program(
        &mut self,
        session: &Session,
        flags: &[String],
        functions: usize,
        ledger: &dyn Ledger,
    ) -> Result<()> {
        let (Some(simulator), seed) = (&self.simulator, self.stream.word()) else { return Ok(()) };
        let shape = Shape {
            functions,
            has_int128: language(simulator).integer_bytes > 8,
            has_floats: simulator.has_libgcc,
        };
        let flags = &[flags, &["-ffreestanding".into()]].concat();
        let program =
            |kept: &[usize]| c_program::part_from_seed(seed, shape, &|number| kept.contains(&number)).text;
        let mut kept: Vec<usize> = (0..functions).collect();
        let ending = simulator.run_program(flags, &program(&kept))?;
        self.counts.add(
            if ending.is_some_and(|ending| is_failure(ending) || ending.is_success()) {
                "programs_run"
            } else {
                "programs_not_run"
            },
            1,
        );
        if !ending.is_some_and(is_failure) {
            return Ok(());
        }
        let mut size = functions.div_ceil(2);
        while size > 0 && kept.len() > 1 && ledger.may_shrink() {
            let without = |part: &[usize]| {
                kept.iter().copied().filter(|number| !part.contains(number)).collect::<Vec<_>>()
            };
            let fails = |fewer: &Vec<usize>| {
                simulator.run_program(flags, &program(fewer)).is_ok_and(|other| other == ending)
            };
            match kept.chunks(size).map(without).take_while(|_| ledger.may_shrink()).find(fails) {
                Some(fewer) => (size, kept) = (size.min(fewer.len().div_ceil(2)), fewer),
                None => size /= 2,
            }
        }
        let text = program(&kept);
        let used = used_patterns(session, flags, &text, &self.trusted)?;
        let culprits: Vec<Culprit> =
            used.iter().map(|&icode| Culprit::of_pattern(&session.engine.port, icode)).collect();
        // The small functions show such a pattern's bug better.
        if culprits.iter().any(|culprit| self.blamed.contains(&culprit.cause)) {
            return Ok(());
        }
        let account = self.explained(session, &used, None, 0).unwrap_or_else(|| Account {
            cause: Cause(["program".to_owned()].into_iter().chain(culprits.first().into_iter().flat_map(|culprit| culprit.cause.0.clone())).collect()),
            title: "a generated program computes the wrong checksum".into(),
            analysis: format!("The patterns that it uses are blamed in the order of their rarity in right code.\nIt is the program of seed {seed}, with {} of its functions.\n", kept.len()),
            culprits,
        });
        if !ledger.is_known(&account.cause.id(&session.compiler), Confirmed::C)?
            && let Some(proof) = prove(simulator, flags, &text, false, &|| ledger.may_shrink())?
        {
            ledger.save(account.confirmed(session, simulator, &text, &proof))?;
        }
        Ok(())
    }
}

/// Without those that only change a width.
fn operations(arena: &Arena, parts: &[Rtx]) -> Vec<Code> {
    let is_operation = |&code: &Code| {
        use CodeClass::*;
        !matches!(code, Code::ZERO_EXTEND | Code::SIGN_EXTEND | Code::TRUNCATE)
            && !matches!(arena.codes().class(code), Constant | Object | Extra)
    };
    nodes(arena, parts).into_iter().map(|x| arena.code(x)).filter(is_operation).collect()
}

/// The operations of a formula. An atomic one stands for all of its sort.
fn outline(session: &Session, formula: &Formula) -> Cause {
    let arena = &session.engine.rtl;
    let name = |code: Code| {
        if arena.codes().class(code).is_comparison() { "comparison" } else { arena.codes().name(code) }
    };
    let names: BTreeSet<&str> = operations(arena, &formula.terms).into_iter().map(name).collect();
    let operations = if names.is_empty() { "conversion".into() } else { Vec::from_iter(names).join(", ") };
    Cause(vec![match formula.usage {
        Usage::Atomic { operation: Atomic::CompareAndSwap { .. }, .. } => "atomic compare-and-swap".into(),
        Usage::Atomic { .. } => "atomic update".into(),
        Usage::Loop => format!("loop of {operations}"),
        _ => operations,
    }])
}

fn unexplained(session: &Session, Failure { formula, row, difference }: &Failure, used: &[Icode]) -> Account {
    let (engine, cause) = (&session.engine, outline(session, formula));
    let optab = match formula.usage {
        Usage::Atomic { operation: Atomic::CompareAndSwap { .. }, .. } => Some("atomic_compare_and_swap"),
        Usage::Atomic { operation: Atomic::Exchange, .. } => Some("atomic_exchange"),
        _ => None,
    };
    let optabs = engine.port.optabs();
    let expander =
        optab.and_then(|name| optabs.pattern(optabs.named(name)?, [formula.mode(&engine.rtl), Mode::VOID]));
    let culprits: Vec<Culprit> =
        expander.iter().chain(used).map(|&icode| Culprit::of_pattern(&engine.port, icode)).collect();
    let analysis = format!(
        "{}:\n{}\nwith:\n{}\n{difference}\nThe patterns that it uses are blamed in the order of their rarity in right code.\n",
        if formula.terms.len() > 1 { "the cell, and the operands" } else { "meant" },
        shown(engine, formula.terms.iter().copied()),
        shown_inputs(engine, &formula.terms, &formula.rows[*row]),
    );
    let mode = engine.rtl.modes().name(formula.mode(&engine.rtl));
    Account { title: format!("wrong result of {} in {mode}mode", cause.0[0]), cause, culprits, analysis }
}

//! Seeds faults at random in copies of the ports, and counts how often `explain` names what was altered.
//!
//! `cargo bench --bench faults -- [COUNT [SEED [FOLDER]]]`. Each fault's file and log are kept in FOLDER.
//!
//! The original port only picks where a fault would show. The failing insn comes from the engine on the altered
//! tree, and the diagnosis gets that insn, as a log, and the altered tree.

mod alter;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use alter::{Alteration, Fault};
use anyhow::{Context, Result};
use insnfuzz_backend::Engine;
use insnfuzz_explain::{Explainer, log};
use insnfuzz_harness::diff::{BYTES_PER_REQUEST, STACK_BYTES};
use insnfuzz_harness::expansion::Question;
use insnfuzz_harness::generate::{Dice, Effort, Expansions, Generator, Splits, Stream};
use insnfuzz_harness::session::{Setup, Workspace};
use insnfuzz_rtl::{Assembly, Match, Outcome, Phase, Query, Request, Rtx, Stage, read_insns};

const PORTS: [(&str, &str); 3] = [
    ("riscv64-12", "-O2 -march=rv64gc_zba_zbb_zbc_zbs -mabi=lp64d"),
    ("riscv64-14", "-O2 -march=rv64gcv_zba_zbb_zbs -mabi=lp64d"),
    ("x86_64-12", "-O2 -march=sapphirerapids"),
];
/// How many insns are drawn from each port to pick from.
const DRAWS: usize = 1500;

/// An insn that the original port takes, and what makes it again.
pub struct Sample {
    pub insn: Rtx,
    pub matched: Match,
    pub phase: Phase,
    /// The words and the RTL of the request that emits it. An insn after register allocation has none, since the
    /// engine has no allocator.
    request: Option<(String, String)>,
    pub must_split: bool,
}

fn main() -> Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run)?.join().expect("it does not panic")
}

fn run() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let number =
        |index: usize, default| arguments.get(index).map_or(Ok(default), |text| text.parse::<usize>());
    let (count, mut stream) = (number(0, 200)?, Stream::new(number(1, 1)? as u64));
    let mut tally = BTreeMap::<String, [usize; 3]>::new();
    for (index, (gcc, flags)) in PORTS.into_iter().enumerate() {
        let setup = Setup { flags: flags.split(' ').map(String::from).collect(), ..Setup::for_compiler(gcc) };
        let mut engine = Workspace::open(&setup)?.engine(&setup.flags)?;
        let samples = samples(&mut engine, &mut stream);
        for number in (index..count).step_by(PORTS.len()) {
            let fault = Fault::ALL[number / PORTS.len() % Fault::ALL.len()];
            let (alteration, log, blame) = loop {
                let bytes = stream.bytes::<64>();
                let Some((sample, alteration)) = fault.seed(&mut engine, &samples, &mut Dice::new(&bytes))
                else {
                    continue;
                };
                if let Some((log, blame)) = diagnose(&setup, &engine, sample, &alteration)? {
                    break (alteration, log, blame);
                }
            };
            let rank = blame.iter().position(|name| alteration.names.contains(name));
            for key in [format!("{fault:?}"), gcc.into(), "all".into()] {
                let counts = tally.entry(key).or_default();
                (0..3).for_each(|column| {
                    counts[column] +=
                        usize::from(rank.is_some_and(|rank| rank < [1, 3, 0][column]) || column == 2)
                });
            }
            if rank.is_none_or(|rank| rank >= 3) {
                println!("missed {number} {gcc} {fault:?}: {:?} is not early in {blame:?}", alteration.names);
            }
            if let Some(folder) =
                arguments.get(2).map(|folder| Path::new(folder).join(format!("{number}-{gcc}-{fault:?}")))
            {
                std::fs::create_dir_all(&folder)?;
                std::fs::write(
                    folder.join(alteration.file.file_name().context("a file")?),
                    &alteration.text,
                )?;
                std::fs::write(
                    folder.join("log"),
                    format!("{}\n{gcc}: gcc {flags} -c t.c\n{log}", alteration.names.join(" ")),
                )?;
            }
        }
    }
    println!("{:12} faults  first  in the first three", "");
    tally.iter().for_each(|(key, [first, three, all])| println!("{key:12} {all:6} {first:6} {three:6}"));
    Ok(())
}

/// What expansions and splits emit, and insns as they stand after reload. They are grouped by definition, so that
/// one with many instances is not picked more often.
fn samples(engine: &mut Engine, stream: &mut Stream) -> Vec<Vec<Sample>> {
    let mut generator = Generator::new(engine, Effort::Gradual);
    let (mut expansions, mut splits) =
        (Expansions::new(engine, &generator, |_| true), Splits::new(engine, &generator));
    let mut by_definition = BTreeMap::<_, Vec<Sample>>::new();
    for draw in 0..DRAWS {
        let bytes = stream.bytes::<BYTES_PER_REQUEST>();
        let dice = &mut Dice::new(&bytes);
        let request = match draw % 4 {
            0 => expansions.request(&mut generator, engine, dice),
            1 => splits.request(&mut generator, engine, dice),
            _ => Request::Split {
                insn: generator.insn(engine, dice, Phase::AfterReload),
                phase: Phase::AfterReload,
            },
        };
        let question = Question::Emit(request.clone());
        let (phase, text) =
            (question.phase(), (draw % 4 < 2).then(|| (question.words(engine), question.rtl(engine))));
        let emitted = match engine.emit(&request).outcome {
            Outcome::Done(Some(insns)) => insns,
            _ => Vec::new(),
        };
        let insns = match (&text, request) {
            (None, Request::Split { insn, .. }) => vec![insn],
            _ => emitted.clone(),
        };
        for insn in insns {
            let stage = if text.is_some() { Stage::Constrain } else { Stage::Output };
            let answer =
                engine.rtl.code(insn).is_real_insn().then(|| engine.answer(&Query { insn, phase, stage }));
            let Some(matched) = answer
                .and_then(|answer| answer.matched().cloned())
                .filter(|matched| matched.constrained.is_some_and(|fit| fit.alternative.is_some()))
            else {
                continue;
            };
            let must_split = !emitted.is_empty()
                && matched.output.as_ref().is_some_and(|output| output.text == Assembly::MustSplit);
            let span = engine.port.md.pattern(matched.icode).span;
            by_definition.entry(span).or_default().push(Sample {
                insn,
                matched,
                phase,
                request: text.clone(),
                must_split,
            });
        }
        engine.rtl.keep();
    }
    by_definition.into_values().collect()
}

/// The log and the blame, if the alteration makes the sample fail.
fn diagnose(
    setup: &Setup,
    original: &Engine,
    sample: &Sample,
    alteration: &Alteration,
) -> Result<Option<(String, Vec<String>)>> {
    let folder = tempfile::tempdir()?;
    let source = tree::copy_with(&original.port.root, folder.path(), &alteration.file, &alteration.text)?;
    let workspace = Workspace::open(&Setup { source: Some(source), ..setup.clone() })?;
    // An alteration can leave a description that GCC would not build.
    let Ok(mut engine) = workspace.engine(&setup.flags) else { return Ok(None) };
    let text = original.rtl.display(sample.insn, &original.names).to_string();
    let Some((message, insn)) = failure(&mut engine, sample, &text) else { return Ok(None) };
    let log = format!("t.c:1:1: error: {message}\n{:#}\n", engine.rtl.display(insn, &engine.names));
    let failure = log::failures(&log).pop().context("the log has a failure")?;
    let blame = Explainer::new(&workspace)
        .explain(&failure, &setup.flags, None)
        .map_or_else(|error| vec![error.to_string()], |found| found.blame);
    Ok(Some((log, blame)))
}

/// What GCC would say of the sample on the altered tree, and of which insn.
fn failure(engine: &mut Engine, sample: &Sample, text: &str) -> Option<(&'static str, Rtx)> {
    let phase = sample.phase;
    let Some((words, rtl)) = &sample.request else {
        let insn = read_insns(text, &mut engine.rtl, &engine.names).ok()?.pop()?;
        let answer = engine.answer(&Query { insn, phase, stage: Stage::Constrain });
        if answer.matched()?.constrained?.alternative.is_none() {
            return Some(("insn does not satisfy its constraints:", insn));
        }
        let is_stuck =
            sample.must_split && engine.emit(&Request::Split { insn, phase }).outcome == Outcome::Done(None);
        return is_stuck.then_some(("could not split insn", insn));
    };
    let Question::Emit(request) = Question::parse(engine, words, rtl, phase).ok()? else { return None };
    // Generic code calls only a generator that is enabled, and only with operands that its predicates take.
    if let Request::Generate { icode, operands } = &request {
        let port = engine.port.clone();
        let mut takes = |(declared, &x): (&insnfuzz_md::Operand, &Rtx)| {
            let predicate = port.predicate(&port.md.pool[declared.predicate]);
            predicate.is_none_or(|id| engine.test_predicate(id, x, declared.mode, phase).unwrap_or(false))
        };
        let is_called =
            port.md.operands(port.md.pattern(*icode)).operands.iter().zip(operands).all(&mut takes);
        Some(()).filter(|()| is_called && engine.is_enabled(*icode))?;
    }
    let Outcome::Done(Some(insns)) = engine.emit(&request).outcome else { return None };
    let is_rejected = |&insn: &Rtx| {
        let is_matched = engine.rtl.code(insn).is_real_insn()
            && ![insnfuzz_rtl::Code::USE, insnfuzz_rtl::Code::CLOBBER]
                .contains(&engine.rtl.code(engine.rtl.pattern(insn)));
        is_matched && matches!(engine.recog(insn, phase), Ok(None))
    };
    // Generated operands can give other insns that not even the original takes, and those are no doing of the fault.
    let rejected: Vec<Rtx> = insns.into_iter().filter(is_rejected).collect();
    let pattern = |&insn: &Rtx| engine.rtl.display(engine.rtl.pattern(insn), &engine.names).to_string();
    let is_sample = |insn: &Rtx| without_numbers(text).contains(&without_numbers(&pattern(insn)));
    rejected.into_iter().find(is_sample).map(|insn| ("unrecognizable insn:", insn))
}

fn without_numbers(text: &str) -> String {
    text.split(' ').filter(|word| !word.starts_with(|c: char| c.is_ascii_digit())).collect()
}

//! What is timed. `INSNFUZZ_SEED` picks other C files and other generated inputs.

use anyhow::{Result, ensure};
use insnfuzz_harness::diff::{BYTES_PER_REQUEST, RequestRound, Topic};
use insnfuzz_harness::generate::{BYTES_PER_INSN, Dice, Effort, Generator, Stream};
use insnfuzz_harness::replay::Input;
use insnfuzz_harness::session::Session;
use insnfuzz_rtl::{Answer, Icode, Outcome, Phase, Query, Request, Rtx, Stage, read_insns};

const TIMED: usize = 4000;
/// Of GCC's torture tests, one in this many is compiled.
const STRIDE: usize = 23;
/// So that no one large file makes up the sample.
const INSNS_PER_DUMP: usize = 200;

fn seed() -> Result<u64> {
    Ok(std::env::var("INSNFUZZ_SEED").map_or(Ok(1), |text| text.parse())?)
}

#[derive(Clone, Copy)]
pub enum Origin {
    Real,
    Generated,
}

/// Before reload, and after.
pub struct Insns([Vec<Rtx>; 2]);

impl Insns {
    pub fn new(session: &mut Session, origin: Origin) -> Result<Insns> {
        Ok(Insns(match origin {
            Origin::Real => real(session)?,
            Origin::Generated => generated(session)?,
        }))
    }

    /// Those that take both sides through `stage` without a crash, each with its pattern if it has one.
    pub fn fit_for(&self, session: &mut Session, stage: Stage) -> Result<(Phase, Vec<(Rtx, Icode)>)> {
        let phase = if stage == Stage::Recog { Phase::BeforeReload } else { Phase::AfterReload };
        let queries: Vec<Query> =
            self.0[phase as usize].iter().map(|&insn| Query { insn, phase, stage }).collect();
        let gets_through = |answer: &Answer| match (&answer.outcome, stage) {
            (Outcome::Done(_), Stage::Recog) => true,
            (Outcome::Done(Some(matched)), Stage::Constrain) => matched.constrained.is_some(),
            (Outcome::Done(Some(matched)), Stage::Output) => matched.output.is_some(),
            _ => false,
        };
        let mut fit = Vec::new();
        for (query, theirs) in queries.iter().zip(session.ask_compiler(&queries)?) {
            let (engine, mut insn) = (&mut session.engine, query.insn);
            let ours = engine.answer(query);
            if fit.len() == TIMED || !gets_through(&ours) || !gets_through(&theirs) {
                continue;
            }
            let icode = ours.icode().unwrap_or_default();
            if stage == Stage::Output {
                // Both sides print the same insn again and again, so printing must not change it.
                let text = engine.rtl.display(insn, &engine.names).to_string();
                let Ok(&[copy]) = read_insns(&text, &mut engine.rtl, &engine.names).as_deref() else {
                    continue;
                };
                let shown = |engine: &insnfuzz_backend::Engine| {
                    engine.rtl.display(engine.rtl.pattern(copy), &engine.names).to_string()
                };
                let before = shown(engine);
                if engine.print(copy, icode).is_err() || shown(engine) != before {
                    continue;
                }
                insn = copy;
            }
            fit.push((insn, icode));
        }
        ensure!(!fit.is_empty(), "no insn gets as far as {stage:?}");
        Ok((phase, fit))
    }
}

/// The insns that the compiler makes of some of its own tests, without those that have no pattern, such as a `use`.
fn real(session: &mut Session) -> Result<[Vec<Rtx>; 2]> {
    let folder = session.engine.port.root.join("gcc/testsuite/gcc.c-torture/execute");
    let mut files = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    let mut insns = [Vec::new(), Vec::new()];
    for file in files.iter().skip(seed()? as usize % STRIDE).step_by(STRIDE) {
        // Some need other flags, or headers that are not installed.
        let Ok(compiled) = session.compiler.compile_with_dumps(&session.flags, file) else { continue };
        let engine = &mut session.engine;
        for dump in compiled.dumps() {
            let phase =
                if Input::open(&dump)?.is_final_dump() { Phase::AfterReload } else { Phase::BeforeReload };
            let mut read = read_insns(std::fs::read(dump)?, &mut engine.rtl, &engine.names)?;
            read.retain(|&insn| matches!(engine.recog(insn, phase), Ok(Some(_))));
            insns[phase as usize].extend(read.into_iter().take(INSNS_PER_DUMP));
        }
    }
    Ok(insns)
}

/// As `diff` makes them. Before reload, half of them match no pattern.
fn generated(session: &mut Session) -> Result<[Vec<Rtx>; 2]> {
    let (engine, mut stream) = (&mut session.engine, Stream::new(seed()?));
    let mut generator = Generator::new(engine, Effort::Gradual);
    let mut draw = |phase, is_matched: bool| loop {
        let insn = generator.insn(engine, &mut Dice::new(&stream.bytes::<BYTES_PER_INSN>()), phase);
        if engine.recog(insn, phase).is_ok_and(|recognized| recognized.is_some() == is_matched) {
            break insn;
        }
    };
    // The order of the two kinds must give a branch predictor no help.
    let mut coin = Stream::new(!seed()?);
    let before = (0..TIMED).map(|_| draw(Phase::BeforeReload, coin.word().is_multiple_of(2))).collect();
    Ok([before, (0..2 * TIMED).map(|_| draw(Phase::AfterReload, true)).collect()])
}

/// Those that `diff` generates and the engine answers without a crash, but for peepholes.
pub fn requests(session: &mut Session, topic: Topic) -> Result<Vec<Request>> {
    let mut generator = Generator::new(&mut session.engine, Effort::Gradual);
    let (mut round, mut stream, mut requests) = (RequestRound::default(), Stream::new(seed()?), Vec::new());
    for _ in 0..TIMED {
        let bytes = stream.bytes::<BYTES_PER_REQUEST>();
        let request = round.request(topic, session, &mut generator, &mut Dice::new(&bytes))?;
        if !matches!(request, Request::Peephole2 { .. })
            && matches!(session.engine.emit(&request).outcome, Outcome::Done(_))
        {
            requests.push(request);
        }
    }
    Ok(requests)
}

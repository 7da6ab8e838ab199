//! What expanders, the middle end, splits and peepholes emit is recognized, and none of them crashes.

use anyhow::Result;
use insnfuzz_harness::expansion::{Expansion, Question, with_distinct_pseudos, with_parts};
use insnfuzz_harness::generate::{Expansions, Splits, numbers};
use insnfuzz_oracle::History;
use insnfuzz_rtl::{
    Answer, Arena, Code, Crash, CrashKind, Entry, Icode, ModeClass, Operation, Outcome, Phase, Query,
    Request, Rtx, Stage,
};

use super::{BATCH, Input, Prober, Suspect, UNFIT, UNRECOGNIZABLE, by_definition};
use crate::cause::Cause;

/// The engine takes forty times as long as the compiler, so it evaluates one input in this many.
const INPUTS_PER_EVALUATION: usize = 4;
/// Each peephole costs the compiler a fork.
const SPLITS_PER_PEEPHOLE: usize = 40;

/// A port has many ways to load a constant, and each may have its own boundary.
const EXPANSIONS_PER_LOAD: u64 = 6;

fn load(arena: &mut Arena, value: i64) -> Request {
    let mode = arena.registers().pointer_mode;
    let operands = vec![
        arena.reg(mode, arena.registers().first_real_pseudo()),
        arena.const_int(arena.modes().truncate(value, mode)),
    ];
    Request::Operation(Operation {
        entry: Entry::Move,
        optab: None,
        code: None,
        mode,
        unsigned: false,
        operands,
    })
}

fn phase_of(request: &Request) -> Phase {
    Question::Emit(request.clone()).phase()
}

impl Prober<'_> {
    pub fn check_expansions(&mut self, count: usize, is_wanted: impl Fn(Icode) -> bool) -> Result<()> {
        let Prober { session, generator, .. } = self;
        let (port, check) = (session.engine.port.clone(), &session.check);
        let mut expansions =
            Expansions::new(&mut session.engine, generator, |icode| check.to_compiler(icode).is_some());
        let definitions = by_definition(&port.md, expansions.patterns(), is_wanted);
        let integers = numbers::boundary_integers();
        self.check_requests(count, |prober| {
            if prober.stream.word().is_multiple_of(EXPANSIONS_PER_LOAD) {
                return Some(
                    prober.draw(|_, session, dice| load(&mut session.engine.rtl, dice.pick(&integers))),
                );
            }
            let request = prober.draw(|generator, session, dice| {
                match definitions.get(dice.below(2 * definitions.len())) {
                    Some(patterns) => {
                        expansions.request_for(dice.pick(patterns), generator, &mut session.engine, dice)
                    }
                    None => Some(expansions.request(generator, &mut session.engine, dice)),
                }
            })?;
            // Condition codes come to a generator only from the port's own comparisons, and complex values in parts.
            let arena = &prober.session.engine.rtl;
            let is_private = |&x: &Rtx| {
                matches!(
                    arena.modes().class(arena.mode(x)),
                    ModeClass::Cc | ModeClass::ComplexInt | ModeClass::ComplexFloat
                )
            };
            let is_asked =
                !matches!(&request, Request::Generate { operands, .. } if operands.iter().any(is_private));
            is_asked.then_some(request)
        })
    }

    pub fn check_splits(&mut self, count: usize) -> Result<()> {
        let mut splits = Splits::new(&mut self.session.engine, &self.generator);
        self.check_requests(count, |prober| {
            let request = prober.draw(|generator, session, dice| match dice.one_in(SPLITS_PER_PEEPHOLE) {
                true => splits.peephole(generator, &mut session.engine, dice),
                false => Some(splits.request(generator, &mut session.engine, dice)),
            })?;
            let arena = &mut prober.session.engine.rtl;
            let request = match request {
                Request::Split { insn, phase: Phase::BeforeReload } => {
                    let pattern = prober.plausibility.with_pseudos(arena, arena.pattern(insn));
                    let request = with_parts(arena, &request, vec![pattern]);
                    with_distinct_pseudos(arena, &request)
                }
                _ => request,
            };
            prober.could_be_asked(&request).then_some(request)
        })
    }

    /// Combine offers splits what nothing recognizes, and drops what they make of it unless that is recognized.
    fn could_be_asked(&mut self, request: &Request) -> bool {
        let engine = &mut self.session.engine;
        let (insns, phase) = match request {
            Request::Split { insn, phase } => (std::slice::from_ref(insn), *phase),
            Request::Peephole2 { insns, .. } => (&insns[..], Phase::AfterReload),
            _ => return true,
        };
        insns.iter().all(|&insn| {
            let Some(answer) =
                self.plausibility.check(engine, Query { insn, phase, stage: Stage::Constrain })
            else {
                return false;
            };
            let fits = answer
                .matched()
                .filter(|matched| matched.constrained.is_some_and(|fit| fit.alternative.is_some()));
            let is_gone = |icode| phase == Phase::AfterReload && self.split_early.contains(&icode);
            fits.is_some_and(|matched| !is_gone(matched.icode))
        })
    }

    fn check_requests(
        &mut self,
        count: usize,
        mut make: impl FnMut(&mut Self) -> Option<Request>,
    ) -> Result<()> {
        for start in (0..count).step_by(BATCH) {
            let requests: Vec<Request> =
                (start..count.min(start + BATCH)).filter_map(|_| make(self)).collect();
            self.session.submit_requests(&requests, History::Any)?;
            requests.iter().for_each(|request| self.evaluate(Input::Request(request.clone()), true));
            let answers = self.session.collect_requests()?;
            self.judge_emissions(requests.into_iter().zip(answers).collect())?;
        }
        Ok(())
    }

    /// Runs some of the inputs in the engine, for its checks and for the branches that they take.
    pub(super) fn evaluate(&mut self, input: Input, is_valid: bool) {
        fn is_faulty<T>(answer: &Answer<T>) -> bool {
            answer.undefined.is_some()
                || matches!(&answer.outcome, Outcome::Crash(crash) if crash.kind == CrashKind::InvalidAccess)
        }
        if !is_valid || !self.stream.word().is_multiple_of(INPUTS_PER_EVALUATION as u64) {
            return;
        }
        let engine = &mut self.session.engine;
        engine.branch_counters().fill(0);
        let mark = engine.rtl.mark();
        let has_fault = match &input {
            Input::Insn(query) => is_faulty(&engine.answer(query)),
            Input::Request(request) => is_faulty(&engine.emit(request)),
        };
        engine.rtl.release(mark);
        let mut is_novel = false;
        let counters = engine.branch_counters().chunks(64).zip(self.seen_branches.chunks_mut(64));
        for (counts, seen) in counters.filter(|(counts, _)| **counts != [0; 64]) {
            counts
                .iter()
                .zip(seen)
                .for_each(|(&count, seen)| is_novel |= count > 0 && !std::mem::replace(seen, true));
        }
        engine.stop_counting();
        self.faulty.extend(has_fault.then(|| input.clone()));
        self.novel.extend(is_novel.then_some(input));
    }

    pub(super) fn judge_emissions(&mut self, answers: Vec<(Request, Expansion)>) -> Result<()> {
        let (mut queries, mut askers) = (Vec::new(), Vec::new());
        for (request, answer) in &answers {
            let (arena, phase) = (&self.session.engine.rtl, phase_of(request));
            match &answer.outcome {
                Outcome::Crash(crash) => {
                    self.suspect_crash(Input::Request(request.clone()), crash, pattern_of(request))
                }
                Outcome::Done(Some(sequence)) => {
                    let needs_pattern = |&&insn: &&Rtx| {
                        arena.code(insn).is_real_insn()
                            && !matches!(
                                arena.code(arena.pattern(insn)),
                                Code::USE | Code::CLOBBER | Code::ASM_INPUT
                            )
                            && !is_beyond_recog(arena, arena.pattern(insn))
                    };
                    queries.extend(sequence.insns.iter().filter(needs_pattern).map(|&insn| Query {
                        insn,
                        phase,
                        stage: Stage::Constrain,
                    }));
                    askers.resize(queries.len(), request);
                }
                _ => {}
            }
        }
        for ((query, answer), request) in queries.iter().zip(self.session.ask_compiler(&queries)?).zip(askers)
        {
            let input = || Input::Request(request.clone());
            let (cause, title) = match &answer.outcome {
                Outcome::Crash(crash) => {
                    self.suspect_crash(input(), crash, pattern_of(request));
                    continue;
                }
                Outcome::Done(matched)
                    if matched.as_ref().is_none_or(|matched| matched.clobbers_to_add > 0) =>
                {
                    (
                        self.cause_of_rejection(query),
                        ("nothing recognizes an insn that was emitted", UNRECOGNIZABLE),
                    )
                }
                Outcome::Done(Some(matched))
                    if matched.constrained.is_some_and(|fit| fit.alternative.is_none()) =>
                {
                    (
                        Cause::constraints(&self.session.engine.port, matched.icode),
                        ("an insn that was emitted meets no alternative", UNFIT),
                    )
                }
                _ => continue,
            };
            self.suspect(
                cause,
                Suspect { emitted: Some(query.insn), ..Suspect::new(input(), title, pattern_of(request)) },
            );
        }
        Ok(())
    }

    fn cause_of_rejection(&mut self, query: &Query) -> Cause {
        let (engine, mut nodes) = (&mut self.session.engine, Vec::new());
        engine.rtl.preorder(engine.rtl.pattern(query.insn), &mut nodes);
        let shape = nodes.iter().flat_map(|&node| {
            [engine.rtl.code(node).0, engine.rtl.modes().class(engine.rtl.mode(node)) as u8]
        });
        self.rejected_shapes
            .entry(shape.collect())
            .or_insert_with(|| Cause::unrecognizable(engine, query.insn, query.phase))
            .clone()
    }

    pub(super) fn suspect_crash(&mut self, input: Input, crash: &Crash, icode: Option<Icode>) {
        let port = self.session.engine.port.clone();
        // An ordinary error is the right answer to some operands.
        if crash.kind == CrashKind::Exhausted
            || crash.kind == CrashKind::Lossage && matches!(input, Input::Request(_))
        {
            return;
        }
        let message =
            if crash.message == "signal 11" { "Segmentation fault" } else { crash.message.trim_end() };
        let generator = icode.filter(|_| matches!(input, Input::Request(_)));
        let suspect = Suspect::new(input, (&format!("the compiler crashes: {message}"), message), icode);
        let place = Some(crash.place.clone()).filter(|place| !place.is_empty());
        let culprit = generator.map(|icode| format!("gen_{}", port.md.pattern_name(icode)));
        self.suspect(
            Cause::crash(Some(&port), self.text, message, place.as_deref(), culprit.as_slice()),
            Suspect { place, ..suspect },
        );
    }
}

fn pattern_of(request: &Request) -> Option<Icode> {
    if let Request::Generate { icode, .. } = request { Some(*icode) } else { None }
}

/// An `asm`, or a barrier for memory: the two mentions of its scratch arrive from the server as two scratches.
fn is_beyond_recog(arena: &Arena, x: Rtx) -> bool {
    match arena.code(x) {
        Code::ASM_OPERANDS => true,
        Code::MEM => arena.code(arena.xexp(x, 0)) == Code::SCRATCH,
        Code::PARALLEL | Code::SET => arena.children(x).any(|part| is_beyond_recog(arena, part)),
        _ => false,
    }
}

//! What an expander, a split or a peephole emits computes what it replaces. Both sides are interpreted.

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::expansion::Question;
use insnfuzz_harness::finding::FindingKind;
use insnfuzz_harness::generate::{Dice, Expansions, Splits};
use insnfuzz_harness::session::Session;
use insnfuzz_meaning::{FIRST_MADE_UP, MAX_BYTES, State, Stop, Value};
use insnfuzz_rtl::{Icode, Outcome, Phase, Query, Request, Rtx, Sequence, Stage};

use crate::inputs::{Inputs, has_floats, is_condition_register, nodes};
use crate::suspect::{Cause, Culprit, Difference, Suspect, shown};
use crate::{Semantics, Subject, draw, emissions, interpreter, optabs};

const BATCH: usize = 512;
const TESTS: usize = 16;
/// Each peephole costs the compiler a fork.
const SPLITS_PER_PEEPHOLE: usize = 32;

enum Verdict {
    /// No bit was known on both sides.
    Open(Option<Stop>),
    Same,
    Differs(State, Difference),
}

/// Makes requests for expansions and splits.
pub struct Requests {
    expansions: Expansions,
    splits: Splits,
}

impl Requests {
    pub fn new(Subject { session, generator }: &mut Subject) -> Requests {
        let has = |icode| session.has_chosen_tree || session.check.to_compiler(icode).is_some();
        Requests {
            expansions: Expansions::new(&mut session.engine, generator, has),
            splits: Splits::new(&mut session.engine, generator),
        }
    }

    pub fn expansion(&mut self, Subject { session, generator }: &mut Subject, dice: &mut Dice) -> Request {
        self.expansions.request(generator, &mut session.engine, dice)
    }

    pub fn split(&mut self, Subject { session, generator }: &mut Subject, dice: &mut Dice) -> Request {
        let peephole = dice
            .one_in(SPLITS_PER_PEEPHOLE)
            .then(|| self.splits.peephole(generator, &mut session.engine, dice));
        peephole.flatten().unwrap_or_else(|| self.splits.request(generator, &mut session.engine, dice))
    }
}

impl Semantics {
    /// Checks `count` requests, of which half are for splits and peepholes.
    pub fn check_sequences(&mut self, subject: &mut Subject, count: usize) -> Result<()> {
        let mut source = Requests::new(subject);
        for start in (0..count).step_by(BATCH) {
            let mark = subject.session.engine.rtl.mark();
            let request = |number: usize| match number % 2 {
                0 => self.draw(|dice| source.expansion(subject, dice)),
                _ => self.draw(|dice| source.split(subject, dice)),
            };
            let requests = (start..count.min(start + BATCH)).map(request).collect();
            self.check_requests(subject.session, requests)?;
            subject.session.engine.rtl.release(mark);
        }
        Ok(())
    }

    pub(crate) fn check_requests(&mut self, session: &mut Session, requests: Vec<Request>) -> Result<()> {
        let engine = &mut session.engine;
        let with_meaning = |request: Request| {
            let meant = optabs::meant(engine, &request).filter(|_| could_be_asked(engine, &request))?;
            let is_inexact = self.facts.has_unsafe_math && has_floats(&engine.rtl, &meant);
            let phase = Question::Emit(request.clone()).phase();
            (!is_inexact && meant.iter().all(|&pattern| self.facts.is_plausible(&engine.rtl, pattern, phase)))
                .then_some((request, meant))
        };
        let (requests, meanings): (Vec<Request>, Vec<Vec<Rtx>>) =
            requests.into_iter().filter_map(with_meaning).unzip();
        for ((request, meant), answer) in requests.iter().zip(meanings).zip(emissions(session, &requests)?) {
            let Outcome::Done(Some(sequence)) = answer.outcome else { continue };
            match self.compare(session, request, &meant, &sequence) {
                Verdict::Open(stop) => {
                    let why = stop
                        .map_or("a result that is unknown".into(), |stop| stop.to_string().to_lowercase());
                    self.counts.add(&format!("not interpreted: {why}"), 1)
                }
                Verdict::Same => {
                    self.counts.add("sequences_interpreted", 1);
                    self.checked.extend(split_pattern(&mut session.engine, request));
                }
                Verdict::Differs(start, difference) => {
                    self.checked.extend(split_pattern(&mut session.engine, request));
                    self.suspect_sequence(&mut session.engine, request, (meant, &sequence), start, difference)
                }
            }
        }
        Ok(())
    }

    fn compare(&mut self, session: &Session, request: &Request, meant: &[Rtx], made: &Sequence) -> Verdict {
        let interpreter = interpreter(session, &self.facts.conventions);
        let arena = interpreter.arena;
        let inputs = Inputs::of(arena, meant, |reg| arena.is_shared_reg(reg));
        let mut conditions = nodes(arena, meant);
        conditions.retain(|&x| is_condition_register(arena, x));
        let (mut verdict, mut undefined) = (Verdict::Open(None), Vec::new());
        for _ in 0..TESTS {
            let Some(start) = draw(&mut self.stream, |dice| inputs.draw(interpreter, dice)) else { continue };
            let (mut expected, mut actual) = (start.clone(), start.clone());
            match interpreter
                .run(&mut expected, meant)
                .and_then(|()| interpreter.run_sequence(&mut actual, made))
            {
                Err(Stop::Unknown) => {
                    undefined.extend((actual.is_undefined && !expected.is_undefined).then_some(start));
                    continue;
                }
                Err(stop) if matches!(verdict, Verdict::Open(_)) => return Verdict::Open(Some(stop)),
                Err(_) => continue,
                Ok(()) if expected.is_undefined => continue,
                Ok(()) => {}
            }
            let is_live = |regno: u32| match request {
                _ if conditions.iter().any(|&x| arena.regno(x) == Some(regno)) => false,
                Request::Peephole2 { live_out, .. } => live_out.contains(&regno),
                _ => true,
            };
            let mut is_compared =
                expected.exit.is_some() || meant.iter().any(|&x| nodes(arena, &[x]).contains(&Rtx::PC));
            if expected.exit != actual.exit {
                return Verdict::Differs(start, Difference::of_jump(expected.exit.is_some()));
            }
            for (regno, value) in expected.registers().filter(|&(regno, _)| is_live(regno)) {
                let other = actual.register(regno).unwrap_or(&Value::UNKNOWN);
                is_compared |= value.overlaps(other) && start.register(regno) != Some(value);
                if value.contradicts(other) {
                    let bytes =
                        (1..=MAX_BYTES as u32).rfind(|byte| value.lane(byte - 1, 8).known != 0).unwrap_or(1);
                    return Verdict::Differs(
                        start,
                        Difference::between(format!("register {regno}"), bytes, value, other),
                    );
                }
            }
            // The rest of memory is the frame and the constant pool, which are the sequence's own.
            for access in
                expected.stored().chain(actual.stored().filter(|access| access.address < FIRST_MADE_UP))
            {
                let (value, other) = (expected.load(access), actual.load(access));
                is_compared |= value.overlaps(&other) && start.load(access) != value;
                if value.contradicts(&other) {
                    return Verdict::Differs(
                        start,
                        Difference::between(
                            format!("memory at {:#x}", access.address),
                            access.bytes,
                            &value,
                            &other,
                        ),
                    );
                }
            }
            if is_compared {
                verdict = Verdict::Same;
            } else if actual.is_undefined {
                undefined.push(start);
            }
        }
        // A port may rely on what its machine does with some values, but hardly with all.
        match undefined.pop() {
            Some(start) if undefined.len() + 1 == TESTS => {
                let [place, expected, actual] =
                    ["the result", "a value", "undefined, for all that were tried"].map(String::from);
                Verdict::Differs(start, Difference { place, expected, actual })
            }
            _ => verdict,
        }
    }

    fn suspect_sequence(
        &mut self,
        engine: &mut Engine,
        request: &Request,
        (meant, made): (Vec<Rtx>, &Sequence),
        start: State,
        difference: Difference,
    ) {
        let (port, arena) = (engine.port.clone(), &engine.rtl);
        let patterns = made
            .insns
            .iter()
            .map(|&insn| if arena.code(insn).is_real_insn() { arena.pattern(insn) } else { insn });
        let (text, words) = (shown(engine, patterns), Question::Emit(request.clone()).words(engine));
        let (culprit, what) = match request {
            Request::Generate { icode, .. } => (Some(Culprit::of_pattern(&port, *icode)), "expands to"),
            Request::Operation(_) => (None, "expands to"),
            // Only the engine says which definition it used.
            _ => {
                engine.emit(request);
                (
                    engine.last_split().map(|split| Culprit::new(&port, split.spelled_name, split.span)),
                    "is rewritten as",
                )
            }
        };
        // A sequence is only as right as the RTL of its insns, and the middle end as the patterns that it uses.
        let mut used = if culprit.is_none() { engine.patterns_used(request) } else { Vec::new() };
        let phase = Question::Emit(request.clone()).phase();
        for &insn in &made.insns {
            if engine.rtl.code(insn).is_real_insn() {
                used.extend(engine.recog(insn, phase).ok().flatten().map(|recognized| recognized.icode));
            }
        }
        let relies_on = used.into_iter().map(|icode| Culprit::of_pattern(&port, icode).cause).collect();
        let entry = words.split(' ').next().unwrap_or_default();
        let (cause, name) =
            culprit.as_ref().map_or((Cause(vec!["entry".into(), entry.into()]), entry), |culprit| {
                (culprit.cause.clone(), &culprit.name)
            });
        let title = format!("`{name}` {what} insns that compute something else");
        let made = format!("{words} {what}:\n{text}");
        self.suspect(
            engine,
            cause,
            Suspect {
                kind: FindingKind::WrongCode,
                title,
                culprit,
                meant,
                made,
                start,
                difference,
                relies_on,
                others: Vec::new(),
            },
        );
    }
}

/// Combine offers a split anything. After reload it sees only insns that meet their constraints.
fn could_be_asked(engine: &mut Engine, request: &Request) -> bool {
    let Request::Split { insn, phase: phase @ Phase::AfterReload } = *request else { return true };
    let answer = engine.answer(&Query { insn, phase, stage: Stage::Constrain });
    answer.matched().and_then(|matched| matched.constrained?.alternative).is_some()
}

fn split_pattern(engine: &mut Engine, request: &Request) -> Option<Icode> {
    let Request::Split { insn, phase } = *request else { return None };
    Some(engine.recog(insn, phase).ok()??.icode)
}

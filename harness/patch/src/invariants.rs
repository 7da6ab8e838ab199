//! The promises that a port makes to the rest of GCC, checked with the engine alone.
//!
//! Ports break them for RTL that no program leads to. So a breach counts only if the base has none for the same input.

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::case::CaseHeader;
use insnfuzz_harness::check::Checker;
use insnfuzz_harness::diff::BYTES_PER_REQUEST;
use insnfuzz_harness::expansion::{Question, with_distinct_pseudos};
use insnfuzz_harness::finding::{Finding, FindingId, FindingKind, Location};
use insnfuzz_harness::generate::{Dice, Expansions, Generator, Splits, Stream};
use insnfuzz_harness::replay::is_recognizable;
use insnfuzz_harness::report::excerpt;
use insnfuzz_harness::session::Session;
use insnfuzz_md::{Span, Symbol};
use insnfuzz_rtl::{Answer, Assembly, CrashKind, Icode, Outcome, Phase, Query, Request, Rtx, Stage};

use crate::Patch;

/// Of each kind of request, in a round: so many for each touched pattern, within the bounds.
const TRIES_PER_PATTERN: usize = 8;
const FEWEST_TRIES: usize = 128;
const MOST_TRIES: usize = 2048;

struct Breach {
    /// The definition's name as the `.md` spells it, and its text.
    definition: (Symbol, Span),
    /// What it does wrong.
    deed: &'static str,
    evidence: String,
}

/// Saves a finding for each new breach.
pub fn check(
    patch: &Patch,
    base: &mut Engine,
    session: &mut Session,
    generator: &mut Generator,
    checker: &Checker,
    stream: &mut Stream,
) -> Result<()> {
    let mut expansions = Expansions::new(&mut session.engine, generator, |_| true);
    let mut splits = Splits::new(&mut session.engine, generator);
    for turn in 0..3 * (patch.touched.patterns() * TRIES_PER_PATTERN).clamp(FEWEST_TRIES, MOST_TRIES) {
        let (engine, bytes) = (&mut session.engine, stream.bytes::<BYTES_PER_REQUEST>());
        let (marks, dice) = ((engine.rtl.mark(), base.rtl.mark()), &mut Dice::new(&bytes));
        let request = match turn % 3 {
            0 => expansions.request(generator, engine, dice),
            1 => splits.request(generator, engine, dice),
            _ => {
                let (insn, phase) = (generator.insn(engine, dice, Phase::AfterReload), Phase::AfterReload);
                with_distinct_pseudos(&mut engine.rtl, &Request::Split { insn, phase })
            }
        };
        if let Some(found) = breach(engine, &request) {
            let question = Question::Emit(request);
            let (words, rtl, phase) = (question.words(engine), question.rtl(engine), question.phase());
            let is_old = match Question::parse(base, &words, &rtl, phase) {
                Ok(Question::Emit(request)) => breach(base, &request).is_some(),
                _ => false,
            };
            let name = session.anchor(&session.engine.port.md.pool[found.definition.0]);
            let id = FindingId::in_compiler(&session.compiler, &["invariant", found.deed, &name]);
            if !is_old && checker.is_new(&id) {
                let header = CaseHeader { phase, request: Some(words), ..CaseHeader::default() };
                checker.save(found.finding(session, id, header, &rtl))?;
            }
        }
        session.engine.rtl.release(marks.0);
        base.rtl.release(marks.1);
    }
    Ok(())
}

fn breach(engine: &mut Engine, request: &Request) -> Option<Breach> {
    let md = engine.port.md.clone();
    let of_pattern = |icode: Icode| (md.pattern(icode).spelled_name, md.pattern(icode).span);
    let (mut must_split, mut phase) = (None, Phase::AfterReload);
    match *request {
        Request::Generate { icode, .. } if engine.is_enabled(icode) => phase = Phase::BeforeReload,
        Request::Split { insn, phase: its_phase } => {
            phase = its_phase;
            let answer = answer(engine, insn, phase);
            match (crash(&answer), answer.icode()) {
                (Some(evidence), Some(icode)) => {
                    return Some(Breach {
                        definition: of_pattern(icode),
                        deed: "cannot be printed",
                        evidence,
                    });
                }
                // Only combine offers a splitter an invalid insn, and it checks what it gets.
                _ if answer.matched().is_none() || refusal(&answer, phase).is_some() => return None,
                (_, icode) => {
                    let output = answer.matched()?.output.as_ref();
                    must_split =
                        icode.filter(|_| output.is_some_and(|output| output.text == Assembly::MustSplit));
                }
            }
        }
        Request::Peephole2 { .. } => {}
        // The middle end's fall-backs belong to no one definition.
        _ => return None,
    }
    let emitted = engine.emit(request);
    let definition = match *request {
        Request::Generate { icode, .. } => Some(of_pattern(icode)),
        _ => engine.last_split().map(|split| (split.spelled_name, split.span)),
    };
    match &emitted.outcome {
        Outcome::Done(Some(insns)) => insns.iter().find_map(|&insn| {
            let answer = is_recognizable(&engine.rtl, insn).then(|| answer(engine, insn, phase))?;
            let deed = refusal(&answer, phase)?;
            let evidence =
                format!("It emits\n{:#}", engine.rtl.display(engine.rtl.pattern(insn), &engine.names));
            Some(Breach { definition: definition?, deed, evidence })
        }),
        Outcome::Done(None) => {
            let (deed, evidence) = ("prints `#`, but nothing splits it", String::new());
            Some(Breach { definition: of_pattern(must_split?), deed, evidence })
        }
        _ => Some(Breach { definition: definition?, deed: "aborts", evidence: crash(&emitted)? }),
    }
}

fn answer(engine: &mut Engine, insn: Rtx, phase: Phase) -> Answer {
    engine.answer(&Query {
        insn,
        phase,
        stage: if phase == Phase::AfterReload { Stage::Output } else { Stage::Recog },
    })
}

/// What is wrong with emitting an insn that got this answer.
fn refusal(answer: &Answer, phase: Phase) -> Option<&'static str> {
    match &answer.outcome {
        Outcome::Done(None) => Some("emits an insn that nothing recognizes"),
        Outcome::Done(Some(matched)) if matched.clobbers_to_add > 0 => {
            Some("emits an insn that lacks its clobbers")
        }
        Outcome::Done(Some(matched)) if phase == Phase::AfterReload && matched.output.is_none() => {
            Some("emits an insn that does not satisfy its constraints")
        }
        _ => None,
    }
}

fn crash<T>(answer: &Answer<T>) -> Option<String> {
    let Outcome::Crash(crash) = &answer.outcome else { return None };
    matches!(crash.kind, CrashKind::Abort | CrashKind::Lossage)
        .then(|| format!("{} {}", crash.message, crash.place))
}

impl Breach {
    fn finding(self, session: &Session, id: FindingId, mut header: CaseHeader, rtl: &str) -> Finding {
        let Session { engine, compiler, flags, .. } = session;
        let (name, span) = (&engine.port.md.pool[self.definition.0], self.definition.1);
        let title = format!("warning: {name} {}", self.deed);
        let report = format!(
            "{title}\nflags: {}\nphase: {}\nrequest: {}\n\n{rtl}\n{}\n\
             If a program leads here, a compiler that is built from this tree stops with an internal error.\n{}",
            flags.join(" "),
            header.phase,
            header.request.as_deref().unwrap_or_default(),
            self.evidence,
            excerpt(engine, span)
        );
        header.flags = flags.clone();
        let root = engine.port.root.display().to_string();
        let command =
            ["insnfuzz", "diff", "--gcc", &compiler.name, "--source", &root, "--"].map(String::from);
        Finding {
            report,
            // No compiler need have the pattern yet, so this is not a case that `diff` could replay.
            reproducer: "request.txt".into(),
            reproducer_text: format!("{header}{rtl}"),
            command: [&command[..], flags].concat(),
            blame: vec![name.into()],
            locations: vec![Location::of_span(&engine.port, span)],
            ..Finding::new(id, FindingKind::Ice, title, compiler, flags)
        }
    }
}

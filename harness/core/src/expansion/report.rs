//! Puts a disagreement about an optab, an expansion or a split into words.

use std::fmt::Write;

use insnfuzz_backend::Engine;
use insnfuzz_md::Span;
use insnfuzz_rtl::{
    Answer, Arena, Code, Crash, Flags, Handler, Icode, MemAttrs, Outcome, Request, Rtx, Sequence,
};

use super::{Expansion, Lookup, Question};
use crate::case::CaseHeader;
use crate::compare::Verdict;
use crate::finding::{Finding, FindingId};
use crate::report::Case;
use crate::session::Session;

/// A question with both its answers, as text.
pub(crate) struct Disagreement {
    question: Question,
    verdict: Verdict,
    ours: String,
    theirs: String,
    fault: Option<Crash>,
    /// The definition that was run first, as the `.md` spells it.
    definition: Option<(String, Span)>,
}

fn definition_of(engine: &Engine, icode: Icode) -> Option<(String, Span)> {
    let md = &engine.port.md;
    md.patterns.get(icode.index()).map(|pattern| (md.pool[pattern.spelled_name].to_owned(), pattern.span))
}

/// The engine must not have emitted anything since it answered `request`.
fn definition_behind(engine: &Engine, request: &Request) -> Option<(String, Span)> {
    match request {
        Request::Generate { icode, .. } => definition_of(engine, *icode),
        Request::Operation(_) => None,
        _ => {
            engine.last_split().map(|split| (engine.port.md.pool[split.spelled_name].to_owned(), split.span))
        }
    }
}

pub(crate) fn fault<T>(verdict: Verdict, ours: &Answer<T>) -> Option<Crash> {
    let stop = if let Outcome::Crash(crash) = &ours.outcome { Some(crash) } else { None };
    ours.undefined.as_ref().or(stop).filter(|_| verdict == Verdict::Fault).map(|crash| (**crash).clone())
}

fn describe<T>(answer: &Answer<T>, done: impl FnOnce(&T) -> String) -> String {
    match &answer.outcome {
        Outcome::Done(result) => done(result),
        Outcome::Crash(crash) => format!("{:?}: {} {}\n", crash.kind, crash.message, crash.place),
        Outcome::Unsupported(missing) => format!("unsupported: {} {}\n", missing.what, missing.place),
    }
}

/// Without the annotations that are not compared.
fn plain(arena: &mut Arena, x: Rtx) -> Rtx {
    let copy = match (arena.regno(x), arena.mem_attrs(x)) {
        (Some(regno), _) => arena.unshared_reg(arena.mode(x), regno),
        (_, Some(MemAttrs { alignment, address_space, .. })) => {
            let address = plain(arena, arena.xexp(x, 0));
            let mem = arena.mem(arena.mode(x), address);
            arena.set_mem_attrs(mem, MemAttrs { alignment, address_space, ..MemAttrs::default() });
            mem
        }
        _ if arena.code(x) == Code::SYMBOL_REF && arena.flags(x).contains(Flags::UNCHANGING) => {
            arena.symbol_ref(arena.mode(x), "*.LC", arena.u2(x))
        }
        _ => return arena.map_children(x, plain),
    };
    arena.set_flags(copy, arena.flags(x));
    copy
}

pub(crate) fn describe_expansion(engine: &mut Engine, answer: &Expansion) -> String {
    describe(answer, |sequence| describe_sequence(engine, sequence))
}

fn describe_sequence(engine: &mut Engine, sequence: &Option<Sequence>) -> String {
    let Some(Sequence { insns, pool }) = sequence else { return "nothing is emitted\n".into() };
    let (Engine { rtl: arena, names, .. }, mut text) = (engine, String::new());
    for &insn in insns {
        let _ = match arena.code(insn) {
            Code::CODE_LABEL => writeln!(text, "label {}", arena.u2(insn)),
            Code::BARRIER => writeln!(text, "barrier"),
            code => {
                let (pattern, flags) = (plain(arena, arena.pattern(insn)), arena.flags(insn).0);
                let flags = if flags == 0 { String::new() } else { format!(" [flags {flags:#x}]") };
                writeln!(text, "{}{flags} {}", arena.codes().name(code), arena.display(pattern, names))
            }
        };
    }
    let mut constants: Vec<_> = pool
        .iter()
        .map(|constant| {
            format!(
                "in the pool as {}: {}\n",
                arena.modes().name(constant.mode),
                arena.display(constant.value, names)
            )
        })
        .collect();
    constants.sort();
    constants.dedup();
    text + &constants.concat()
}

impl Disagreement {
    pub fn of_lookup(
        engine: &Engine,
        lookup: Lookup,
        verdict: Verdict,
        [ours, theirs]: [&Answer<Handler>; 2],
    ) -> Self {
        let done = |handler: &Handler| {
            let name = |icode: Icode| {
                engine.port.md.patterns.get(icode.index()).map(|pattern| &engine.port.md.pool[pattern.name])
            };
            let pattern =
                handler.icode.map_or("none", |icode| name(icode).unwrap_or("one that the source lacks"));
            format!(
                "pattern: {pattern}\nlibrary function: {}\n",
                handler.libcall.as_deref().unwrap_or("none")
            )
        };
        Disagreement {
            question: Question::Optab(lookup),
            verdict,
            ours: describe(ours, done),
            theirs: describe(theirs, done),
            fault: fault(verdict, ours),
            definition: engine
                .port
                .optabs()
                .pattern(lookup.optab, lookup.modes)
                .and_then(|icode| definition_of(engine, icode)),
        }
    }

    /// `ours` must be the engine's latest answer.
    pub fn of_request(
        engine: &mut Engine,
        request: &Request,
        verdict: Verdict,
        [ours, theirs]: [&Expansion; 2],
    ) -> Self {
        Disagreement {
            question: Question::Emit(request.clone()),
            verdict,
            definition: definition_behind(engine, request),
            ours: describe_expansion(engine, ours),
            theirs: describe_expansion(engine, theirs),
            fault: fault(verdict, ours),
        }
    }

    /// A fault is told apart by its place, and a mismatch by what differs and by the definition or operation.
    pub fn finding_id(&self, session: &Session) -> FindingId {
        let cause = match (&self.fault, self.verdict) {
            (Some(fault), _) => session.anchor(&fault.place),
            (_, verdict) => {
                let subject = self.subject(&session.engine);
                let words: Vec<String> = subject.split(' ').map(|word| session.anchor(word)).collect();
                format!("{verdict:?}: {}", words.join(" "))
            }
        };
        FindingId::in_compiler(&session.compiler, &[&cause])
    }

    fn subject(&self, engine: &Engine) -> String {
        let words = self.question.words(engine);
        let kept = match self.question {
            Question::Optab(_) | Question::Emit(Request::Operation(_)) if self.definition.is_none() => 2,
            _ => 1,
        };
        let name = self.definition.as_ref().map(|(name, _)| name.as_str());
        words.split(' ').take(kept).filter(|&word| word != "-").chain(name).collect::<Vec<_>>().join(" ")
    }

    /// `remarks` are lines about where the question came from.
    pub fn finding(&self, session: &Session, remarks: &str) -> Finding {
        let engine = &session.engine;
        let (phase, request) = (self.question.phase(), Some(self.question.words(engine)));
        let case = Case {
            verdict: self.verdict,
            fault: self.fault.as_ref(),
            subject: self.subject(engine),
            effect: match self.question {
                Question::Optab(_) => "now served otherwise",
                Question::Emit(Request::Split { .. } | Request::Peephole2 { .. }) => "now split otherwise",
                Question::Emit(_) => "now expanded otherwise",
            },
            header: CaseHeader { phase, request, ..CaseHeader::default() },
            rtl: self.question.rtl(engine),
            theirs: self.theirs.clone(),
            ours: self.ours.clone(),
            explanation: None,
            definitions: self.definition.iter().map(|&(_, span)| span).collect(),
        };
        let mut finding = case.into_finding(session, self.finding_id(session), remarks);
        finding.add_blame(self.definition.as_ref().map(|(name, _)| name.clone()));
        finding
    }
}

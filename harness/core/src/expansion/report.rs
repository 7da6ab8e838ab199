//! Puts a disagreement about an optab, an expansion or a split into words.

use std::fmt::Write;

use insnfuzz_backend::Engine;
use insnfuzz_md::Span;
use insnfuzz_rtl::{
    Answer, Arena, Code, Crash, Flags, Handler, Icode, MemAttrs, Outcome, Request, Rtx, Sequence, Stage,
};

use super::{Expansion, Lookup, Question};
use crate::case::CaseHeader;
use crate::compare::Verdict;
use crate::finding::{Confirmed, Finding, FindingId, FindingKind};
use crate::report::{answers_as_diff, excerpt};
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

fn fault<T>(verdict: Verdict, ours: &Answer<T>) -> Option<Crash> {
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
            ours: describe(ours, |sequence| describe_sequence(engine, sequence)),
            theirs: describe(theirs, |sequence| describe_sequence(engine, sequence)),
            fault: fault(verdict, ours),
        }
    }

    /// A fault is told apart by its place, and a mismatch by what differs and by the definition or operation.
    pub fn finding_id(&self, session: &Session) -> FindingId {
        let cause = match (&self.fault, self.verdict) {
            (Some(fault), _) => fault.place.clone(),
            (_, verdict) => format!("{verdict:?}: {}", self.subject(&session.engine)),
        };
        FindingId::of_cause(&[&session.compiler.triple, &session.compiler.version, &cause])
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
        let Session { engine, compiler, flags, .. } = session;
        let subject = self.subject(engine);
        let (kind, title) = match (&self.fault, self.verdict) {
            (Some(fault), _) => {
                (FindingKind::UndefinedBehaviour, format!("{}: {}", fault.place, fault.message))
            }
            (_, Verdict::Mismatch(difference)) => {
                (FindingKind::Mismatch, format!("mismatch in {difference}: {subject}"))
            }
            _ => (FindingKind::Mismatch, format!("the source differs from the compiler: {subject}")),
        };
        let (words, rtl, phase) =
            (self.question.words(engine), self.question.rtl(engine), self.question.phase());
        let mut report = format!(
            "{title}\n{remarks}flags: {}\nphase: {phase}\nrequest: {words}\n\n{rtl}\n",
            flags.join(" ")
        );
        report += &answers_as_diff(&compiler.version, &self.theirs, &self.ours);
        report.extend(self.definition.as_ref().map(|&(_, span)| excerpt(engine, span)));
        let header = CaseHeader {
            toolchain: Some(compiler.name.clone()).filter(|name| !name.contains('/')),
            flags: flags.clone(),
            phase,
            stage: Stage::default(),
            request: Some(words),
        };
        let mut finding = Finding {
            id: self.finding_id(session),
            kind,
            confirmed: Confirmed::None,
            title,
            compiler: format!("{} {}", compiler.triple, compiler.version),
            flags: flags.clone(),
            blame: Vec::new(),
            reproducer: "case.rtl".into(),
            reproducer_text: format!("{header}{rtl}"),
            report,
        };
        finding.add_blame(self.fault.as_ref().map(|fault| fault.place.clone()));
        finding.add_blame(self.definition.as_ref().map(|(name, _)| name.clone()));
        finding
    }
}

//! "could not split insn".

use insnfuzz_harness::finding::Location;
use insnfuzz_rtl::{Match, Outcome, Request};

use super::unrecognized::{add_candidates, sentence};
use super::{anchored, definition_note, described, mark_in};
use crate::case::Case;
use crate::emitter::{self, Wanted};
use crate::explanation::{Explanation, Note};
use crate::insn::Subject;
use crate::log::Kind;
use crate::near;
use crate::traces::{calls, is_port_code, tests};

/// A split that costs more was written for other insns.
const FARTHEST: u32 = 60;

pub(super) fn explain(case: &mut Case, subject: &Subject, matched: &Match) -> Explanation {
    let port = case.engine.port.clone();
    let pattern = port.md.pattern(matched.icode);
    let (name, alternative) = (
        &port.md.pool[pattern.spelled_name],
        matched.constrained.and_then(|fit| fit.alternative).unwrap_or(0),
    );
    let mut near = near::nearest(case.engine, subject, near::split_shapes(&port.md));
    near.retain(|near| near.overlay.cost() <= FARTHEST);
    near.truncate(3);

    let why = match near.first().map(|best| (&port.md.pool[best.shape.name], best.overlay.misses.first())) {
        Some((split, Some(miss))) => format!("the split `{split}` {}", sentence(case.engine, subject, miss)),
        Some((split, None)) => format!("the split `{split}` did not replace it"),
        None => "no split is written for it".into(),
    };
    let mut explanation =
        Explanation::new(Kind::Split, format!("could not split insn: `{name}` prints `#`, and {why}"));
    explanation.cause = vec!["split".into(), anchored(&port, name)];
    explanation.accuse(name, 101);
    explanation.locate(&Location::of_span(&port, pattern.span));
    explanation.notes.push(Note { excerpts: vec![subject.excerpt(case.engine, &[])], ..Note::default() });
    let hash =
        |text: &str| regex!(r##"(?m)"#"|[ \t]#"?$"##).find(text).map(|found| found.end() - 1..found.end());
    let mark =
        mark_in(&port, pattern.span, hash, format!("alternative {alternative} must be split before `final`"));
    explanation.notes.push(definition_note(
        &port,
        format!("it is {}", described(&port, pattern)),
        pattern.span,
        &[mark],
    ));
    if !case.is_thorough {
        return explanation;
    }
    if near.first().is_some_and(|best| best.overlay.misses.is_empty()) {
        explanation.accuse(&port.md.pool[near[0].shape.name], 100);
        let note = preparation(case, subject);
        explanation.notes.push(note);
    } else {
        add_candidates(case.engine, subject, &near, true, &mut explanation, |near| {
            format!("the split `{}`", &port.md.pool[near.shape.name])
        });
    }
    if case.reproducer.is_some() {
        emitter::find(case, &Wanted { subject, offender: None, near: &[] }, &mut explanation);
    }
    explanation.notes.push(Note::help("every insn that prints `#` needs a split that takes it after reload: widen the split, or narrow the insn to what the split takes"));
    explanation
}

/// A split matches, so it is run to see what it does.
fn preparation(case: &mut Case, subject: &Subject) -> Note {
    let request = Request::Split { insn: subject.insn, phase: subject.phase };
    case.engine.emit(&request);
    let (answer, events) = case.engine.traced(|engine| engine.emit(&request));
    let marks = calls(&events)
        .rfind(|call| is_port_code(call))
        .map(|call| tests(case.engine, &call.events))
        .unwrap_or_default();
    let title = match answer.outcome {
        Outcome::Done(None) => "the split matches, but its preparation statements end in FAIL".into(),
        Outcome::Done(Some(insns)) if insns.iter().any(|&new| new != subject.insn && case.engine.rtl.code(new).is_real_insn() && case.engine.rtl.equal(case.engine.rtl.pattern(new), subject.nodes[0])) => {
            "the split gives the same insn back, which GCC counts as no split".into()
        }
        Outcome::Done(Some(_)) => "the split works here, so the compiler that failed had other flags or another source, or the split reads facts that a log does not show".into(),
        Outcome::Crash(crash) => format!("the split stops at {}: {}", crash.place, crash.message),
        Outcome::Unsupported(missing) => format!("the split matches, but the engine cannot run it, for want of {}", missing.what),
    };
    Note::new(title).showing(&case.engine.port.root, &marks, None)
}

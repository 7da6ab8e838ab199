//! The port's code that a failing function is reached from.

use crate::case::Case;
use crate::emitter::{self, generated_from};
use crate::explanation::{Candidate, Explanation, Mark, Note};
use crate::listed;
use crate::log::Failure;
use crate::sources::{Sources, Unit, UnitKind, mentions};
use insnfuzz_harness::finding::Location;
use insnfuzz_oracle::watch::Watched;

/// How many calls away from the failing function patterns are looked for.
const MAX_CALL_DEPTH: usize = 4;

/// The functions that report an error, and are no part of it.
const REPORTERS: [&str; 8] = [
    "internal_error",
    "fancy_abort",
    "crash_signal",
    "_fatal_insn",
    "rtl_check_",
    "__",
    "diagnostic_",
    "output_operand_lossage",
];

/// The functions below the report of the error, the innermost first, each with its source if it is the port's.
pub(super) fn stack<'a>(
    case: &Case,
    sources: &'a Sources,
    watched: Option<&Watched>,
) -> Vec<(String, Option<&'a Unit>)> {
    let port = &case.engine.port;
    let frames: Vec<(String, Option<&Unit>)> = match watched.and_then(|watched| watched.failed.as_ref()) {
        Some(stack) => stack
            .frames
            .iter()
            .filter_map(|frame| {
                let unit = emitter::unit_of(port, sources, frame);
                Some((frame.name.clone().or(unit.map(|unit| unit.name.clone()))?, unit))
            })
            .collect(),
        None => case
            .failure
            .backtrace
            .iter()
            .map(|frame| {
                let at = |place: &Location| {
                    sources.at(&Location { file: sources.file_named(&place.file)?.into(), line: place.line })
                };
                // With debug information a frame has its place, and no namespace.
                let placed = || {
                    sources
                        .function(&frame.function)
                        .filter(|_| frame.location.as_ref().and_then(at).is_some())
                };
                let named = sources.symbol(&frame.function).or_else(placed);
                let generated = || {
                    generated_from(port, &frame.function)
                        .and_then(|icode| sources.of_span(port, port.md.pattern(icode).span))
                };
                (frame.function.clone(), named.or_else(generated).or_else(|| at(frame.location.as_ref()?)))
            })
            .collect(),
    };
    frames
        .into_iter()
        .filter(|(name, _)| !REPORTERS.iter().any(|reporter| name.starts_with(reporter)))
        .collect()
}

/// The callers of the failing function: those on the stack, and else those that the source shows.
pub(super) fn reaching(
    sources: &Sources,
    failing: &Unit,
    stack: &[(String, Option<&Unit>)],
    is_watched: bool,
    explanation: &mut Explanation,
    root: &std::path::Path,
) {
    let mut on_stack: Vec<&Unit> = stack
        .iter()
        .filter_map(|(_, unit)| *unit)
        .filter(|unit| ![&*failing.name, "execute"].contains(&&*unit.name))
        .collect();
    on_stack.dedup_by_key(|unit| &unit.name);
    let (mut reached, mut level) = (on_stack.clone(), vec![on_stack.last().copied().unwrap_or(failing)]);
    for _ in 0..MAX_CALL_DEPTH {
        if reached.iter().any(|unit| unit.kind == UnitKind::Definition)
            || failing.kind == UnitKind::Definition
            || on_stack.len() > usize::from(!is_watched)
            || level.iter().all(|unit| sources.hook_of(&unit.name).is_some())
        {
            break;
        }
        let callers = level
            .iter()
            .flat_map(|unit| sources.users(&unit.name))
            .map(|(unit, _)| unit)
            .filter(|unit| unit.kind != UnitKind::Entry);
        level = callers
            .filter(|unit| unit.name != failing.name && reached.iter().all(|known| known.name != unit.name))
            .take(8)
            .collect();
        reached.extend(&level);
    }
    let (mut marks, mut inner) = (Vec::new(), vec![failing]);
    for (index, unit) in reached.iter().enumerate().take(8) {
        explanation.accuse(&unit.name, if index < on_stack.len() { 85 } else { 70 } - index as i32);
        let call = inner
            .iter()
            .rev()
            .find_map(|callee| Some((mentions(unit.text(), &callee.name).next()?, &callee.name)));
        let role = sources.hook_of(&unit.name).map_or(String::new(), |hook| format!(", the hook {hook}"));
        let (location, text) =
            call.map_or((unit.location(), ""), |(at, name)| (unit.location_of(at), name.as_str()));
        if unit.kind == UnitKind::Definition {
            let (pattern, source) = (unit.name.clone(), unit.location().to_string());
            explanation.candidates.push(Candidate {
                instance: pattern.clone(),
                pattern,
                source,
                failed: vec![format!("reaches `{}`", failing.name)],
            });
        }
        if index < 4 {
            let cases = unit
                .guards_of(location.line)
                .into_iter()
                .filter(|(_, text)| text.starts_with("case "))
                .take(1);
            marks.extend(cases.map(|(location, text)| Mark::new(location, text, "").aside()));
            marks.extend(call.map(|_| Mark::new(location, text, format!("in `{}`{role}", unit.name))));
        }
        inner.push(unit);
    }
    let names: Vec<&str> = reached.iter().map(|unit| unit.name.as_str()).take(8).collect();
    let title = match (on_stack.len() == reached.len(), is_watched) {
        _ if names.is_empty() => return,
        (true, true) => format!("observed: it is reached from {}", listed(&names)),
        (true, false) => format!("the log's backtrace shows it reached from {}", listed(&names)),
        (false, _) => format!("inferred: it can be reached from {}", listed(&names)),
    };
    explanation.notes.push(Note::new(title).showing(root, &marks, None));
}

/// Without a backtrace: the port's calls of the generic function that failed, in code that is named after the pass.
pub(super) fn callers_in_pass(
    sources: &Sources,
    failure: &Failure,
    explanation: &mut Explanation,
    root: &std::path::Path,
) {
    let Some((frame, pass)) = failure.raised_in.as_ref().zip(failure.pass_name()) else { return };
    let words: &[&str] = match pass {
        "final" => &["print", "output"],
        "pro_and_epilogue" => &["prologue", "epilogue"],
        "mach" => &["reorg"],
        _ => &[],
    };
    let all: Vec<(&Unit, usize)> =
        sources.users(&frame.function).filter(|(unit, _)| unit.kind != UnitKind::Entry).collect();
    let is_of_pass = |unit: &Unit| words.iter().any(|word| unit.name.contains(word));
    // Of a function that everything calls, the callers say nothing.
    let is_likely = |(unit, _): &(&Unit, usize)| all.len() <= 4 || all.len() <= 30 && is_of_pass(unit);
    let mut callers: Vec<(&Unit, usize)> = all.iter().copied().filter(is_likely).collect();
    callers.sort_by_key(|(unit, _)| !is_of_pass(unit));
    callers.iter().for_each(|(unit, _)| explanation.accuse(&unit.name, 60));
    let marks: Vec<Mark> = callers
        .iter()
        .take(4)
        .map(|(unit, at)| Mark::new(unit.location_of(*at), &frame.function, format!("in `{}`", unit.name)))
        .collect();
    let title =
        format!("inferred: the port calls `{}` in these places, which may run in this pass", frame.function);
    explanation.notes.extend((!marks.is_empty()).then(|| Note::new(title).showing(root, &marks, None)));
}

/// An operand printer is reached from templates, by the letter of the `case` that the failure stands under.
pub(super) fn by_modifier(
    sources: &Sources,
    failing: &Unit,
    line: &Location,
    explanation: &mut Explanation,
    root: &std::path::Path,
) {
    let calls = sources.users(&failing.name).map(|(unit, at)| (unit, unit.location_of(at).line));
    let printers = [(failing, line.line)]
        .into_iter()
        .chain(calls)
        .filter(|(unit, _)| sources.hook_of(&unit.name) == Some("TARGET_PRINT_OPERAND"));
    let mut guards = printers.flat_map(|(unit, line)| unit.guards_of(line));
    let Some(letter) = guards
        .find_map(|(_, text)| text.strip_prefix("case '")?.chars().next().filter(char::is_ascii_alphabetic))
    else {
        return;
    };
    let escape = format!("%{letter}");
    let templates = sources.units.iter().filter(|unit| unit.kind == UnitKind::Definition);
    let users: Vec<(&Unit, usize)> =
        templates.filter_map(|unit| Some((unit, unit.text().find(&escape)?))).collect();
    for (unit, at) in users.iter().take(5) {
        explanation.accuse(&unit.name, 55);
        let (pattern, source) = (unit.name.clone(), unit.location_of(*at).to_string());
        explanation.candidates.push(Candidate {
            instance: pattern.clone(),
            pattern,
            source,
            failed: vec![format!("prints `{escape}`")],
        });
    }
    let marks: Vec<Mark> = users
        .iter()
        .take(3)
        .map(|(unit, at)| Mark::new(unit.location_of(*at), &escape, format!("in `{}`", unit.name)))
        .collect();
    let title = format!(
        "inferred: `{escape}` comes here, from an `asm` statement or from one of the {} patterns that print it",
        users.len()
    );
    explanation.notes.extend((!marks.is_empty()).then(|| Note::new(title).showing(root, &marks, None)));
}

//! Runs an expander, a split or a port's function in the engine, and follows its trace to the emitting line.

use insnfuzz_backend::runtime::Fragment;
use insnfuzz_backend::{Engine, Fault};
use insnfuzz_cxx::trace::{Call, Datum, Event};
use insnfuzz_harness::finding::Location;
use insnfuzz_rtl::{Arena, Outcome, Request, Rtx};

use super::{Found, Wanted};
use crate::case::Case;
use crate::explanation::{Explanation, Mark, Note};
use crate::insn::{Subject, brief};
use crate::sources::Unit;
use crate::traces::{self, calls, is_port_code, rtx_of, show_call, tests};

pub(super) enum Entry {
    Request(Request),
    Call(Fragment, Vec<u64>),
}

impl Entry {
    pub fn run(&self, engine: &mut Engine) -> Outcome<Vec<Rtx>> {
        match self {
            Entry::Call(code, arguments) => engine
                .emit_from(*code, arguments)
                .map_or_else(|fault: Fault| fault.into_outcome(None), Outcome::Done),
            Entry::Request(request) => match engine.emit(request).outcome {
                Outcome::Done(insns) => Outcome::Done(insns.unwrap_or_default()),
                Outcome::Crash(crash) => Outcome::Crash(crash),
                Outcome::Unsupported(missing) => Outcome::Unsupported(missing),
            },
        }
    }
}

/// The operands with their pseudos numbered as a request must have them. Those that are so already stay.
pub(super) fn as_given(rtl: &mut Arena, operands: &[Rtx]) -> Vec<Rtx> {
    fn renumbered(rtl: &mut Arena, x: Rtx) -> Rtx {
        let first = rtl.registers().first_real_pseudo();
        match rtl.regno(x) {
            Some(regno) if regno >= first + Request::GIVEN_PSEUDOS => {
                rtl.reg(rtl.mode(x), first + regno % Request::GIVEN_PSEUDOS)
            }
            _ => rtl.map_children(x, renumbered),
        }
    }
    operands.iter().map(|&x| if x.is_null() { x } else { renumbered(rtl, x) }).collect()
}

/// Whether an insn has the wanted one's codes, or fails the nearest pattern in the same test.
fn is_alike(engine: &mut Engine, wanted: &Wanted, insn: Rtx) -> bool {
    if !engine.rtl.code(insn).is_real_insn() {
        return false;
    }
    let (subject, phase) = (wanted.subject, wanted.subject.phase);
    let is_recognized = |engine: &mut Engine, insn| matches!(engine.recog(insn, phase), Ok(Some(found)) if found.clobbers_to_add == 0);
    let shape = |nodes: &[Rtx]| -> Vec<_> {
        nodes.iter().map(|&x| (engine.rtl.code(x), engine.rtl.mode(x))).collect()
    };
    let is_same_shape = shape(&Subject::new(&engine.rtl, insn, phase).nodes) == shape(&subject.nodes);
    let mut failure = |insn| {
        let best = wanted.near.first().filter(|best| best.overlay.misses.len() == 1)?;
        engine
            .match_pattern(best.icode(), insn, phase)
            .ok()?
            .err()
            .map(|failure| (failure.reason, failure.passed))
    };
    let fails_alike = failure(insn).is_some_and(|own| Some(own) == failure(subject.insn));
    (is_same_shape || fails_alike) && is_recognized(engine, insn) == is_recognized(engine, subject.insn)
}

fn made_insn(call: &Call) -> Option<Rtx> {
    match (&call.name, &call.result) {
        (Some(name), Some(Datum::Named(_, address))) if name.ends_with("insn_raw") => {
            Some(Rtx::from_address(*address))
        }
        _ => None,
    }
}

fn made_insns(events: &[Event]) -> Vec<Rtx> {
    calls(events).flat_map(|call| made_insn(call).into_iter().chain(made_insns(&call.events))).collect()
}

/// The calls down to the innermost that `is_end` picks, each with its caller's events before it.
fn path<'a>(events: &'a [Event], is_end: &impl Fn(&Call) -> bool) -> Option<Vec<(&'a Call, &'a [Event])>> {
    events.iter().enumerate().find_map(|(index, event)| {
        let Event::Called(call) = event else { return None };
        let mut below = path(&call.events, is_end).or_else(|| is_end(call).then(Vec::new))?;
        below.insert(0, (call, &events[..index]));
        Some(below)
    })
}

fn any_call(events: &[Event], test: &impl Fn(&Call) -> bool) -> bool {
    calls(events).any(|call| test(call) || any_call(&call.events, test))
}

/// Runs `entry`, which is the code of `unit`. If it emits the wanted insn, says where. `template` is the line
/// that emits it if no C++ does.
pub(super) fn replay(
    case: &mut Case,
    wanted: &Wanted,
    entry: &Entry,
    unit: &Unit,
    template: Location,
) -> Option<Found> {
    match entry.run(case.engine) {
        Outcome::Done(insns) => _ = insns.into_iter().find(|&insn| is_alike(case.engine, wanted, insn))?,
        // A peephole may go on to match its own faulty output for ever.
        _ if matches!(entry, Entry::Request(Request::Peephole2 { .. })) => {}
        _ => return None,
    }
    let (outcome, events) = case.engine.traced(|engine| entry.run(engine));
    let insns = if let Outcome::Done(insns) = outcome { insns } else { made_insns(&events) };
    let (insn, sources) =
        (insns.into_iter().find(|&insn| is_alike(case.engine, wanted, insn))?, case.sources());
    let path = path(&events, &|call| made_insn(call) == Some(insn)).unwrap_or_default();
    // Each of the port's frames, with the line at which it calls the next and with what it did before.
    let frames: Vec<(&Unit, Location, &[Event])> = path
        .windows(2)
        .filter(|pair| is_port_code(pair[0].0))
        .filter_map(|pair| {
            let site = traces::location(pair[1].0.site.as_ref()?);
            Some((sources.at(&site)?, site, pair[1].1))
        })
        .collect();
    // Wrappers that decide nothing are passed over.
    let deciding =
        frames.iter().rposition(|(.., before)| !tests(case.engine, before).is_empty()).unwrap_or(0);
    let preparation = calls(&events).find(|call| {
        call.name.is_none()
            && !matches!(call.result, Some(Datum::Bool(_)))
            && is_port_code(call)
            && call.place.as_ref().is_some_and(|place| unit.holds(&traces::location(place)))
    });
    let (unit, line, before) = frames.get(deciding).cloned().unwrap_or((
        unit,
        template,
        preparation.map_or(&[], |call| &call.events),
    ));

    let mut found = Found { is_replayed: true, score: 100, ..Found::at(&sources, unit, line.clone(), "") };
    let decided = tests(case.engine, before);
    found.marks.retain(|mark| mark.is_primary || decided.iter().all(|test| test.location != mark.location));
    found.marks.extend(decided.into_iter().filter(|test| test.location != line));
    let answered =
        calls(before).rev().filter(|call| is_port_code(call) && matches!(call.result, Some(Datum::Bool(_))));
    if found.guards.is_empty() {
        found.guards.extend(
            answered.filter_map(|call| Some(call.name.as_ref()?.rsplit("::").next()?.to_owned())).take(2),
        );
    }
    found.callers = frames[..deciding].iter().rev().map(|(unit, ..)| unit.name.clone()).collect();
    found.callers.dedup();
    let port = case.engine.port.clone();
    if let Some((at, refuser)) = wanted.offender.zip(wanted.refuser(&port)) {
        let (engine, offender) = (&*case.engine, wanted.subject.nodes[at]);
        let is_offender = |datum: &Datum| {
            rtx_of(engine, datum)
                .is_some_and(|x| !x.is_null() && engine.rtl.code(x) == engine.rtl.code(offender))
        };
        if !any_call(&events, &|call| {
            call.name.as_deref() == Some(refuser) && call.arguments.iter().any(is_offender)
        }) {
            let guards = if found.guards.is_empty() {
                String::new()
            } else {
                format!("{} let it through, and ", crate::listed(&found.guards))
            };
            found.remarks.push(format!(
                "{guards}nothing on this path tests {} with `{refuser}`",
                brief(engine, offender)
            ));
        }
    }
    Some(found)
}

/// Adds the port's frames of a trace that ended in a crash, with the tests that led there.
pub(crate) fn add_crash(
    case: &mut Case,
    (message, place): (&str, &str),
    events: &[Event],
    explanation: &mut Explanation,
) {
    let (sources, root) = (case.sources(), case.engine.port.root.clone());
    let path = path(events, &|call| call.result.is_none()).unwrap_or_default();
    let mut frames: Vec<(&Call, Option<&Call>)> =
        (0..path.len()).map(|index| (path[index].0, path.get(index + 1).map(|next| next.0))).collect();
    frames.retain(|(call, _)| is_port_code(call));
    for (rank, (call, callee)) in frames.into_iter().rev().take(2).enumerate() {
        let Some(unit) = call.place.as_ref().and_then(|place| sources.at(&traces::location(place))) else {
            continue;
        };
        let mut marks = tests(case.engine, &call.events);
        // A null that comes back from one call is what the next one crashes on.
        let nulls = calls(&call.events).filter(|call| {
            call.result.as_ref().and_then(|result| rtx_of(case.engine, result)).is_some_and(Rtx::is_null)
        });
        let name = |call: &Call| call.name.clone().unwrap_or_default();
        marks.extend(
            nulls
                .filter_map(|call| {
                    Some(Mark::new(
                        traces::location(call.site.as_ref()?),
                        name(call),
                        format!("{} returns NULL_RTX", show_call(case.engine, call)),
                    ))
                })
                .next_back(),
        );
        let site = callee.and_then(|callee| Some((traces::location(callee.site.as_ref()?), callee)));
        marks.extend(match site {
            Some((site, callee)) if !name(callee).starts_with("__") => {
                Some(Mark::new(site, name(callee), show_call(case.engine, callee)))
            }
            _ => Location::parse(place)
                .filter(|place| unit.holds(place))
                .map(|place| Mark::new(place, "", message)),
        });
        explanation.accuse(&unit.name, 90 - rank as i32);
        let called = if call.name.is_some() { show_call(case.engine, call) } else { unit.name.clone() };
        let title = if rank == 0 {
            format!("the engine fails there too ({message}), in `{called}`")
        } else {
            format!("that is called from `{called}`")
        };
        explanation.notes.push(Note::new(title).showing(&root, &marks, None));
    }
}

//! Who emitted an insn: observed in the real compiler if the failure can be repeated, and else inferred.

mod infer;
mod observe;
mod replay;
mod signs;

use insnfuzz_backend::Port;
use insnfuzz_harness::finding::Location;
use insnfuzz_rtl::Icode;
pub(crate) use observe::{replay_crash, unit_of};
pub(crate) use replay::add_crash;

use crate::case::Case;
use crate::explanation::{Emitter, Evidence, Explanation, Mark, Note};
use crate::insn::{Position, Subject, brief};
use crate::listed;
use crate::near::{Near, Test};
use crate::sources::{Sources, Unit, UnitKind};

const LISTED: usize = 5;
const SHOWN: usize = 2;

/// The insn whose emitter is looked for.
pub(crate) struct Wanted<'a> {
    pub subject: &'a Subject,
    /// The part of it that is at fault.
    pub offender: Option<Position>,
    pub near: &'a [Near<'a>],
}

#[derive(Clone, Default)]
struct Found {
    name: String,
    /// "the expander", for example.
    role: String,
    /// The emitting line.
    location: Option<Location>,
    marks: Vec<Mark>,
    guards: Vec<String>,
    /// The port's code that it was called from, the innermost first.
    callers: Vec<String>,
    remarks: Vec<String>,
    is_observed: bool,
    is_replayed: bool,
    score: i32,
}

impl Found {
    /// The unit emits at `line`, under the guards that its text shows.
    fn at(sources: &Sources, unit: &Unit, line: Location, text: &str) -> Found {
        let role = match (unit.kind, sources.hook_of(&unit.name)) {
            (UnitKind::Function, Some(hook)) => format!("the {hook} hook"),
            (UnitKind::Function, None) => "the function".into(),
            (UnitKind::Entry, _) => "the entry".into(),
            (UnitKind::Definition, _) if unit.text().starts_with("(define_expand") => "the expander".into(),
            (UnitKind::Definition, _) if unit.text().starts_with("(define_peephole2") => {
                "the peephole2".into()
            }
            (UnitKind::Definition, _) => "the split".into(),
        };
        let guards = unit.guards_of(line.line);
        let called = guards
            .iter()
            .flat_map(|(_, text)| sources.called_in(text))
            .map(|guard| guard.name.clone())
            .collect();
        let marks = guards.into_iter().take(3).map(|(location, text)| Mark::new(location, text, "").aside());
        let mut marks: Vec<Mark> =
            [Mark::new(line.clone(), text, "emitted here")].into_iter().chain(marks).collect();
        marks.extend((unit.location() != line).then(|| Mark::new(unit.location(), &unit.name, "").aside()));
        Found {
            name: unit.name.clone(),
            role,
            location: Some(line),
            marks,
            guards: called,
            ..Found::default()
        }
    }
}

impl Wanted<'_> {
    /// The predicate that refuses the offending part.
    fn refuser<'a>(&self, port: &'a Port) -> Option<&'a str> {
        match self.near.first()?.overlay.misses.first()?.test {
            Test::Predicate(operand) => Some(&port.md.pool[operand.predicate]),
            _ => None,
        }
    }
}

/// The pattern that GCC generates a function such as `gen_addsi3` from.
pub(crate) fn generated_from(port: &Port, function: &str) -> Option<Icode> {
    let name = port.md.pool.find_symbol(function.strip_prefix("gen_")?)?;
    port.md.numbered_patterns().find(|(_, pattern)| pattern.name == name).map(|(icode, _)| icode)
}

pub(crate) fn find(case: &mut Case, wanted: &Wanted, explanation: &mut Explanation) {
    let watched = case.watch(None);
    let mut found = match &watched {
        Some(Ok(watched)) => observe::emitters(case, wanted, watched),
        _ => Vec::new(),
    };
    found.iter_mut().for_each(|found| found.is_observed = true);
    if let Some(watched) = watched.filter(|_| found.is_empty()) {
        let reason =
            watched.map_or_else(|error| format!("{error:#}"), |_| "the insn was not seen being made".into());
        explanation.assumed.push(format!("the emitter, since the compiler could not be watched: {reason}"));
    }
    // A static function, or one that ended in a tail call, is not on the stack by name.
    if found.len() < 2 && found.iter().all(|found| found.location.is_none()) {
        found.extend(infer::emitters(case, wanted));
    }
    found.truncate(LISTED);
    let (port, best) = (case.engine.port.clone(), found.iter().map(|found| found.score).max().unwrap_or(0));
    for (rank, found) in found.into_iter().enumerate() {
        let (is_sure, evidence) = (
            found.is_observed || found.is_replayed,
            if found.is_observed { Evidence::Observed } else { Evidence::Inferred },
        );
        let weight = if found.is_observed {
            94
        } else if is_sure {
            84
        } else {
            76 - (best - found.score).min(20)
        } - 2 * rank as i32;
        if found.location.is_some() {
            explanation.accuse(&found.name, weight);
        }
        found
            .guards
            .iter()
            .take(2)
            .for_each(|guard| explanation.accuse(guard, weight - if rank < SHOWN { 1 } else { 12 }));
        found.callers.iter().for_each(|caller| explanation.accuse(caller, weight - 14));
        if rank < SHOWN && (rank == 0 || is_sure || found.score + 4 >= best) {
            found.location.iter().for_each(|location| explanation.locate(location));
            let title = match (evidence, found.is_replayed) {
                (Evidence::Observed, _) if found.location.is_none() => format!("observed: {}", found.role),
                (Evidence::Observed, _) => format!("observed: {} `{}` emitted it", found.role, found.name),
                (Evidence::Inferred, true) => format!(
                    "inferred: {} `{}` emits such an insn when the engine runs it",
                    found.role, found.name
                ),
                (Evidence::Inferred, false) => {
                    format!("inferred: {} `{}` can emit this shape", found.role, found.name)
                }
            };
            let mut note = Note::new(title).showing(&port.root, &found.marks, None);
            note.remarks.extend(
                (!found.callers.is_empty()).then(|| format!("it is called from {}", listed(&found.callers))),
            );
            note.remarks.extend(found.remarks);
            if let (Some(at), false, false) = (wanted.offender, found.guards.is_empty(), found.is_replayed) {
                note = note.remark(format!(
                    "see whether {} should rule out {}",
                    listed(&found.guards),
                    brief(case.engine, wanted.subject.nodes[at])
                ));
            }
            explanation.notes.push(note);
        }
        let source = found.location.map(|location| location.to_string());
        explanation.emitters.push(Emitter {
            name: found.name,
            evidence,
            source,
            replayed: found.is_replayed,
            guards: found.guards,
        });
    }
    if explanation.emitters.is_empty() {
        let hint = if case.reproducer.is_some() {
            ""
        } else {
            "; run `explain` on the source file to observe the emitter"
        };
        explanation.notes.push(Note::new(format!("inferred: nothing in the port is seen to emit this shape, so generic code made it or changed it{hint}")));
    }
}

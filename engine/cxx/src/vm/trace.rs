//! A record of one evaluation: the calls that it made, and what each test in them found.

use super::executable::Executable;
use super::tiers::Entry;
use super::{Host, Machine, interpret};
use crate::error::Result;
use crate::ir::FunctionId;
use crate::sema::Program;
use crate::source::{Loc, Place};
use crate::symbol::Symbol;

/// Later events are left out.
const MAX_EVENTS: usize = 200_000;
/// How much of the source text a [`Finding`] carries.
const MAX_TEXT: usize = 600;

/// What a probe looks at.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// An operand of `&&` or `||`.
    Clause,
    /// The whole condition of an `if`, a loop or a `?:`.
    Condition,
    /// One side of a comparison.
    Operand,
    Switch,
    Call,
    Return,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    Bool,
    Integer,
    /// An enumeration, or a pointer to a class.
    Named(Symbol),
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub role: Role,
    pub loc: Loc,
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Datum {
    Bool(bool),
    Integer(i64),
    /// A value of the enumeration of this name, or a pointer to the class of this name.
    Named(String, u64),
    Other,
}

/// What a probe saw.
#[derive(Clone, Debug)]
pub struct Finding {
    pub role: Role,
    pub place: Place,
    /// The source from the start of the expression on; it goes on past the expression's end.
    pub text: String,
    pub value: Datum,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// A function that was added from a piece of text has none.
    pub name: Option<String>,
    /// Where its body starts; `None` for a library's or the host's function.
    pub place: Option<Place>,
    /// The call in its caller, if that was probed.
    pub site: Option<Place>,
    pub arguments: Vec<Datum>,
    /// `None` if it stopped with an error.
    pub result: Option<Datum>,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub enum Event {
    Found(Finding),
    Called(Call),
}

enum Raw {
    Enter(FunctionId, Vec<u64>),
    Leave(Option<u64>),
    Probe(u64, u64),
}

pub(super) struct Tracer {
    /// Which files' functions get probes.
    pub probes: fn(&std::path::Path) -> bool,
    raw: Vec<Raw>,
    /// The machine's own code, which is optimized and so would hide calls.
    untraced: Vec<Entry>,
}

impl Machine {
    /// Records all evaluation until [`Machine::end_trace`]. Tests are recorded in the files that `probes` picks.
    pub fn start_trace(&mut self, probes: fn(&std::path::Path) -> bool) {
        if self.tracer.is_none() {
            self.tracer =
                Some(Tracer { probes, raw: Vec::new(), untraced: std::mem::take(&mut self.functions) });
        }
    }

    pub fn end_trace(&mut self) -> Vec<Event> {
        let Some(Tracer { raw, untraced, .. }) = self.tracer.take() else { return Vec::new() };
        self.functions = untraced;
        events(&self.program.borrow(), &mut raw.into_iter()).0
    }

    fn record(&mut self, raw: Raw) {
        if let Some(tracer) = self.tracer.as_mut().filter(|tracer| tracer.raw.len() < MAX_EVENTS) {
            tracer.raw.push(raw);
        }
    }
}

pub(super) fn probe(machine: &mut Machine, arguments: &[u64]) -> Result<u64> {
    machine.record(Raw::Probe(arguments[0], arguments[1]));
    Ok(0)
}

/// What a traced call runs.
#[derive(Clone)]
pub(super) enum Callee {
    Code(std::rc::Rc<Executable>),
    Native(u32),
}

#[cold]
pub(super) fn call<H: Host>(host: &mut H, id: FunctionId, callee: Callee, arguments: &[u64]) -> Result<u64> {
    host.machine().record(Raw::Enter(id, arguments.to_vec()));
    let result = match callee {
        Callee::Code(code) => interpret::run(host, &code, arguments),
        Callee::Native(native) => host.call_native(native, arguments),
    };
    host.machine().record(Raw::Leave(result.as_ref().ok().copied()));
    result
}

fn datum(program: &Program, kind: Kind, bits: u64) -> Datum {
    match kind {
        Kind::Bool => Datum::Bool(bits != 0),
        Kind::Integer => Datum::Integer(bits as i64),
        _ => program.type_name(kind).map_or(Datum::Other, |name| Datum::Named(name, bits)),
    }
}

/// The events up to the end of the current call, and its result.
fn events(program: &Program, raw: &mut impl Iterator<Item = Raw>) -> (Vec<Event>, Option<u64>) {
    let (mut all, mut site) = (Vec::new(), None);
    while let Some(next) = raw.next() {
        match next {
            Raw::Leave(result) => return (all, result),
            Raw::Probe(number, bits) => match program.probe_numbered(number) {
                Probe { role: Role::Call, loc, .. } => site = Some(loc),
                Probe { role, loc, kind } => all.extend(program.place(loc).map(|place| {
                    let text = program.text.sources.text_from(loc);
                    let text = text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
                    Event::Found(Finding { role, place, text, value: datum(program, kind, bits) })
                })),
            },
            Raw::Enter(id, arguments) => {
                let ((inside, result), (kinds, result_kind)) =
                    (events(program, raw), program.kinds_of_call(id));
                let (place, site) = (program.body_start(id), site.take());
                if place.is_none() && site.is_none() {
                    // Library code that other library code called shows only in what it calls back.
                    all.extend(inside);
                    continue;
                }
                let arguments = kinds.into_iter().zip(arguments);
                all.push(Event::Called(Call {
                    name: Some(program.function_name(id)).filter(|name| !name.starts_with("__fragment_")),
                    place: place.and_then(|loc| program.place(loc)),
                    site: site.and_then(|loc| program.place(loc)),
                    arguments: arguments.map(|(kind, bits)| datum(program, kind, bits)).collect(),
                    result: result.map(|bits| datum(program, result_kind, bits)),
                    events: inside,
                }));
            }
        }
    }
    (all, None)
}

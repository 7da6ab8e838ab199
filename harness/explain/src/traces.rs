//! What a trace of the port's C++ shows: its calls, and its tests with their values.

use crate::explanation::Mark;
use crate::insn::brief;
use insnfuzz_backend::Engine;
use insnfuzz_cxx::Place;
use insnfuzz_cxx::trace::{Call, Datum, Event, Finding, Role};
use insnfuzz_harness::finding::Location;
use insnfuzz_rtl::{Mode, Rtx};

/// How many of a function's last tests are shown.
const MAX_TESTS: usize = 7;

pub(crate) fn location(place: &Place) -> Location {
    Location { file: place.path.display().to_string(), line: place.line }
}

pub(crate) fn is_port_code(call: &Call) -> bool {
    call.place
        .as_ref()
        .is_some_and(|place| place.path.starts_with("gcc/config") || place.path.ends_with("common.md"))
}

pub(crate) fn calls(events: &[Event]) -> impl DoubleEndedIterator<Item = &Call> {
    events.iter().filter_map(|event| if let Event::Called(call) = event { Some(call) } else { None })
}

/// The outermost calls of the port's code, through any generic code.
pub(crate) fn port_calls(events: &[Event]) -> Vec<&Call> {
    calls(events)
        .flat_map(|call| if is_port_code(call) { vec![call] } else { port_calls(&call.events) })
        .collect()
}

pub(crate) fn rtx_of(engine: &Engine, datum: &Datum) -> Option<Rtx> {
    let Datum::Named(name, address) = datum else { return None };
    let is_there = *address / 8 < engine.rtl.used_words() as u64;
    (name == "rtx_def" && is_there).then(|| Rtx::from_address(*address))
}

pub(crate) fn show(engine: &Engine, datum: &Datum) -> Option<String> {
    Some(match datum {
        Datum::Bool(truth) => truth.to_string(),
        Datum::Integer(value) if value.unsigned_abs() > 1 << 16 => format!("{value:#x}"),
        Datum::Integer(value) => value.to_string(),
        Datum::Named(name, value) => match name.as_str() {
            "rtx_def" => brief(engine, rtx_of(engine, datum)?),
            "machine_mode" => format!("{}mode", engine.rtl.modes().get(Mode(*value as u16))?.name),
            "rtx_code" => engine.rtl.codes().table().get(*value as usize)?.name.to_uppercase(),
            "mode_class" => return None,
            _ => Some(value).filter(|value| **value < 1 << 16)?.to_string(),
        },
        Datum::Other => return None,
    })
}

pub(crate) fn show_call(engine: &Engine, call: &Call) -> String {
    let arguments: Vec<String> =
        call.arguments.iter().map(|datum| show(engine, datum).unwrap_or("_".into())).collect();
    format!("{} ({})", call.name.as_deref().unwrap_or_default(), arguments.join(", "))
}

/// The expression that `text` starts with, up to a bracket that it did not open or to one of `ends`.
pub(crate) fn expression<'a>(text: &'a str, ends: &[&str]) -> &'a str {
    let mut depth = 0;
    let end = text.char_indices().find(|&(at, c)| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        let is_arrow = c == '>' && text[..at].ends_with(['-', '>'])
            || text[at..].starts_with("<<")
            || text[at..].starts_with(">>")
            || c == '<' && text[..at].ends_with('<');
        let is_scope = c == ':' && (text[..at].ends_with(':') || text[at..].starts_with("::"));
        depth < 0
            || depth == 0 && !is_arrow && !is_scope && ends.iter().any(|end| text[at..].starts_with(end))
    });
    text[..end.map_or(text.len(), |(at, _)| at)].trim()
}

pub(crate) fn text_of(finding: &Finding) -> &str {
    const ENDS: [&str; 10] = [";", "?", ":", ",", "&&", "||", "==", "!=", "<", ">"];
    let count = match finding.role {
        Role::Clause => 6,
        Role::Operand => 10,
        Role::Return => 1,
        _ => 4,
    };
    expression(finding.text.split("/*").next().unwrap_or_default(), &ENDS[..count])
}

/// A mark for each of the last tests among `events`, with the values that it compared.
pub(crate) fn tests(engine: &Engine, events: &[Event]) -> Vec<Mark> {
    let (mut marks, mut values) = (Vec::<Mark>::new(), Vec::new());
    for event in events {
        let Event::Found(finding) = event else { continue };
        let (text, value) = (text_of(finding), show(engine, &finding.value).unwrap_or_default());
        match finding.role {
            // A constant's name says more than its value.
            Role::Operand
                if matches!(finding.value, Datum::Named(..))
                    && regex!(r"^(?:[A-Z]\w*|const\w+_rtx)$").is_match(text) => {}
            Role::Operand => {
                values.extend((!value.is_empty() && text.len() < 50).then(|| format!("{text} is {value}")))
            }
            Role::Call | Role::Return => {}
            // Its parts have been shown.
            _ if text.contains("&&") || text.contains("||") => values.clear(),
            _ => {
                let label = if values.is_empty() {
                    value
                } else {
                    format!("{value}: {}", std::mem::take(&mut values).join(", "))
                };
                let mark = Mark::new(location(&finding.place), text, label).aside();
                marks.retain(|earlier| (&earlier.location, &earlier.text) != (&mark.location, &mark.text));
                marks.push(mark);
            }
        }
    }
    marks.split_off(marks.len().saturating_sub(MAX_TESTS))
}

//! A difference between what some RTL means and what was made of it.

use insnfuzz_backend::{Engine, Port};
use insnfuzz_harness::finding::{FindingId, FindingKind, Location, anchor};
use insnfuzz_md::{Span, Symbol};
use insnfuzz_meaning::{Conventions, Interpreter, Layout, State, Value};
use insnfuzz_oracle::Compiler;
use insnfuzz_oracle::process::Ending;
use insnfuzz_rtl::{Icode, Rtx};

use crate::Semantics;
use crate::inputs::{Inputs, is_condition_register};

const OTHER_EXAMPLES: usize = 7;

/// What makes two differences the same bug. The words hold no line numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause(pub Vec<String>);

/// A definition of the port.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub name: String,
    pub location: Location,
    pub cause: Cause,
}

/// Where two results part.
#[derive(Clone, Debug)]
pub struct Difference {
    pub place: String,
    pub expected: String,
    pub actual: String,
}

#[derive(Clone, Debug)]
pub struct Suspect {
    pub kind: FindingKind,
    pub title: String,
    pub culprit: Option<Culprit>,
    /// The patterns that say what is meant.
    pub meant: Vec<Rtx>,
    /// A heading, and the text or the insns that were made of them.
    pub made: String,
    pub start: State,
    pub difference: Difference,
    /// The definitions that what was made relies on. If one of them is at fault itself, this one need not be.
    pub relies_on: Vec<Cause>,
    /// What was meant in other examples, and their starts. GCC may make only some of them from C.
    pub others: Vec<(Vec<Rtx>, State)>,
}

impl Cause {
    pub fn id(&self, compiler: &Compiler) -> FindingId {
        let words: Vec<&str> = ["wrong code"].into_iter().chain(self.0.iter().map(String::as_str)).collect();
        FindingId::in_compiler(compiler, &words)
    }
}

impl Culprit {
    pub fn new(port: &Port, spelled_name: Symbol, span: Span) -> Culprit {
        let (name, location) = (port.md.pool[spelled_name].to_owned(), Location::of_span(port, span));
        Culprit { cause: Cause(vec![anchor(port, &name)]), name, location }
    }

    pub fn of_pattern(port: &Port, icode: Icode) -> Culprit {
        Culprit::new(port, port.md.pattern(icode).spelled_name, port.md.pattern(icode).span)
    }
}

impl Difference {
    pub fn between(place: String, bytes: u32, expected: &Value, actual: &Value) -> Difference {
        Difference { place, expected: expected.hexadecimal(bytes), actual: actual.hexadecimal(bytes) }
    }

    pub fn of_death(ending: Ending) -> Difference {
        Difference { place: "the process".into(), expected: "to go on".into(), actual: ending.to_string() }
    }

    pub fn of_jump(is_expected: bool) -> Difference {
        let [expected, actual] =
            [is_expected, !is_expected].map(|jumps| if jumps { "taken" } else { "not taken" }.into());
        Difference { place: "the branch".into(), expected, actual }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "{}:\n  expected {}\n  actual   {}", self.place, self.expected, self.actual)
    }
}

pub fn shown(engine: &Engine, parts: impl IntoIterator<Item = Rtx>) -> String {
    parts.into_iter().map(|x| format!("{:#}\n", engine.rtl.display(x, &engine.names))).collect()
}

/// A line for each input of `patterns`, with its value in `state`.
pub fn shown_inputs(engine: &Engine, patterns: &[Rtx], state: &State) -> String {
    let (arena, conventions) = (&engine.rtl, Conventions::default());
    let inputs = Inputs::of(arena, patterns, |x| is_condition_register(arena, x));
    let line = |&x: &Rtx| {
        let layout = Layout::of(arena, arena.mode(x)).ok()?;
        let value = Interpreter { arena, conventions: &conventions }
            .value(&mut state.clone(), x, arena.mode(x))
            .ok()?;
        let number =
            layout.float.filter(|_| layout.lanes == 1).and_then(|format| format.decode(value.scalar()));
        let number = number.map(|number| format!(" ({number:e})")).unwrap_or_default();
        Some(format!(
            "  {} = {}{number}\n",
            arena.display(x, &engine.names),
            value.hexadecimal(layout.bytes())
        ))
    };
    inputs.registers.iter().chain(&inputs.memory).filter_map(line).collect()
}

impl Suspect {
    pub fn text(&self, engine: &Engine) -> String {
        let source = self
            .culprit
            .iter()
            .map(|Culprit { name, location, .. }| format!("`{name}` is at {location}\n\n"));
        format!(
            "{}meant:\n{}\n{}\n\nwith:\n{}\n{}",
            source.collect::<String>(),
            shown(engine, self.meant.iter().copied()),
            self.made.trim_end(),
            shown_inputs(engine, &self.meant, &self.start),
            self.difference,
        )
    }
}

impl Semantics {
    /// Keeps the smallest example of each cause.
    pub(crate) fn suspect(&mut self, engine: &mut Engine, cause: Cause, suspect: Suspect) {
        let size = |suspect: &Suspect| (suspect.relies_on.len(), suspect.made.len());
        let (mut best, mut other) = (suspect, self.suspects.remove(&cause));
        if let Some(known) = &mut other {
            let mut others = std::mem::take(&mut known.others);
            let is_better = size(&best) < size(known);
            if is_better || others.len() < OTHER_EXAMPLES {
                engine.rtl.keep();
            }
            if !is_better {
                std::mem::swap(&mut best, known);
            }
            others.extend(
                other.filter(|_| others.len() < OTHER_EXAMPLES).map(|other| (other.meant, other.start)),
            );
            best.others = others;
        } else {
            engine.rtl.keep();
        }
        self.suspects.insert(cause, best);
    }

    /// Those that no other explains.
    pub fn own_suspects(&self) -> impl Iterator<Item = (&Cause, &Suspect)> {
        let is_own = |(cause, suspect): &(&Cause, &Suspect)| {
            !suspect.relies_on.iter().any(|other| other != *cause && self.suspects.contains_key(other))
        };
        self.suspects.iter().filter(is_own)
    }
}

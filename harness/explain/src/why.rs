//! Follows a test that failed down through predicates into the port's C++, with the values on the way.

use crate::traces::{calls, is_port_code, location, port_calls, rtx_of, show, show_call, tests, text_of};
use insnfuzz_backend::Engine;
use insnfuzz_cxx::trace::{Call, Datum, Event, Finding, Role};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Clause, Span, StandardPredicate, Test};
use insnfuzz_rtl::{Code, CodeClass, Flags, Mode, Phase, Rtx};

use crate::explanation::{Mark, Note};
use crate::insn::{Subject, brief};
use crate::listed_with;
use crate::sources::identifiers;

const MAX_STEPS: usize = 6;

/// One level of a reason: a predicate or a function, with the tests that decided it.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub name: String,
    /// The port defines it, and not GCC's generic code.
    pub is_ports: bool,
    pub headline: String,
    pub marks: Vec<Mark>,
}

pub(crate) struct Reasons<'a> {
    engine: &'a mut Engine,
    phase: Phase,
    pub steps: Vec<Step>,
}

/// What is to be explained next.
enum Lead {
    Predicate(String, Rtx, Mode),
    Function(Call),
}

impl<'a> Reasons<'a> {
    pub fn new(engine: &'a mut Engine, phase: Phase) -> Reasons<'a> {
        Reasons { engine, phase, steps: Vec::new() }
    }

    pub fn notes(&self) -> Vec<Note> {
        let note = |(index, step): (usize, &Step)| {
            let title = format!("{}{}", if index == 0 { "" } else { "because " }, step.headline);
            Note::new(title).showing(&self.engine.port.root, &step.marks, None)
        };
        self.steps.iter().enumerate().map(note).collect()
    }

    pub fn predicate(&mut self, name: &str, x: Rtx, mode: Mode) {
        let port = self.engine.port.clone();
        let Some(id) = port.predicate(name).filter(|_| self.steps.len() < MAX_STEPS) else { return };
        let verdict = self.engine.test_predicate(id, x, mode, self.phase);
        let mut step = Step { name: name.into(), is_ports: true, headline: String::new(), marks: Vec::new() };
        let (what, mut leads) = (brief(self.engine, x), Vec::new());
        step.headline = match &verdict {
            Ok(true) => format!("`{name}` holds for {what}"),
            Ok(false) => format!("`{name}` refuses {what}"),
            Err(fault) => format!("`{name}` stops at {what}: {fault}"),
        };
        if let Some(definition) = port.md.predicates.get(name) {
            let passes = self.part(&definition.test, x, mode, &mut step.marks, &mut leads);
            if let Some(block) = definition.block.as_ref().filter(|_| passes) {
                let (_, events) = self.engine.traced(|engine| engine.test_block(block, x, mode, self.phase));
                (step.marks, leads) =
                    self.body(calls(&events).next_back().map_or(&[], |call| &call.events), true);
            } else if passes && matches!(verdict, Ok(false)) {
                step.headline += &format!(": the mode must be {}", self.engine.rtl.modes().name(mode));
            }
        } else if matches!(verdict, Ok(false)) {
            step.is_ports = false;
            let (_, events) = self.engine.traced(|engine| engine.test_predicate(id, x, mode, self.phase));
            let asked = port_calls(&events).into_iter().rfind(|call| call.name.is_some()).cloned();
            step.headline += &format!(": {}", self.standard_rule(name, x, mode, asked.is_some()));
            leads.extend(asked.map(Lead::Function));
        } else {
            return;
        }
        self.steps.push(step);
        self.follow(leads);
    }

    /// Why a constraint that is not a register class refuses an operand.
    pub fn constraint(&mut self, name: &str, test: &Test, x: Rtx) {
        let (mut marks, mut leads) = (Vec::new(), Vec::new());
        self.part(test, x, self.engine.rtl.mode(x), &mut marks, &mut leads);
        let headline = format!("the constraint `{name}` refuses {}", brief(self.engine, x));
        self.steps.push(Step { name: name.into(), is_ports: true, headline, marks });
        self.follow(leads);
    }

    /// The marks for a clause of a condition. What it calls is added to the steps.
    pub fn clause(&mut self, clause: Clause, operands: &[Rtx], subject: &Subject) -> Vec<Mark> {
        let (verdict, events) =
            self.engine.traced(|engine| engine.test_clause(clause, operands, subject.insn, subject.phase));
        let text = self.engine.port.md.pool[clause.text].to_owned();
        let (mut marks, leads) = self.leaf(&text, clause.span, matches!(verdict, Ok(true)), &events);
        if let (Err(fault), Some(last)) = (verdict, marks.last_mut()) {
            last.label = format!("the engine stops here: {fault}");
        }
        self.follow(leads);
        marks
    }

    pub fn function(&mut self, call: &Call) {
        if self.steps.len() < MAX_STEPS {
            let (marks, leads) = self.body(&call.events, true);
            let result = call.result.as_ref().map_or("fails".into(), |result| {
                format!("returns {}", show(self.engine, result).unwrap_or_default())
            });
            let name =
                call.name.as_deref().unwrap_or_default().rsplit("::").next().unwrap_or_default().to_owned();
            let headline = format!("`{}` {result}", show_call(self.engine, call)).trim_end().to_owned();
            self.steps.push(Step { name, is_ports: true, headline, marks });
            self.follow(leads);
        }
    }

    fn follow(&mut self, leads: Vec<Lead>) {
        for lead in leads {
            match lead {
                Lead::Predicate(name, ..) if self.steps.iter().any(|step| step.name == name) => {}
                Lead::Predicate(name, x, mode) => self.predicate(&name, x, mode),
                Lead::Function(call) => self.function(&call),
            }
        }
    }

    /// Evaluates a part of a definition, and marks the leaves that decide it.
    fn part(
        &mut self,
        test: &Test,
        x: Rtx,
        mode: Mode,
        marks: &mut Vec<Mark>,
        leads: &mut Vec<Lead>,
    ) -> bool {
        let port = self.engine.port.clone();
        let holds = self.engine.test_part(test, x, mode, self.phase).unwrap_or(false);
        let code = self.engine.rtl.code(x);
        match test {
            Test::Code { path, span, .. } => {
                let label = if path.is_empty() {
                    format!("{holds}: it is a {}", port.codes.name(code))
                } else {
                    holds.to_string()
                };
                marks.push(Mark::new(Location::of_span(&port, *span), port.md.files.excerpt(*span), label));
            }
            Test::Predicate { name, mode: own, span } => {
                marks.push(Mark::new(
                    Location::of_span(&port, *span),
                    port.md.files.excerpt(*span),
                    holds.to_string(),
                ));
                // That a predicate for other codes fails needs no reason.
                if port.predicate(name).is_some_and(|id| self.engine.predicate_codes(id).contains(code)) {
                    leads.push(Lead::Predicate(
                        name.clone(),
                        x,
                        if *own == Mode::VOID { mode } else { *own },
                    ));
                }
            }
            Test::Cxx(cxx) => {
                let (_, events) = self.engine.traced(|engine| engine.test_part(test, x, mode, self.phase));
                let (own_marks, own_leads) = self.leaf(&cxx.text, cxx.span, holds, &events);
                marks.extend(own_marks);
                leads.extend(own_leads);
            }
            Test::Not(inner) => _ = self.part(inner, x, mode, marks, leads),
            Test::If(all) => {
                let branch = if self.part(&all[0], x, mode, marks, &mut Vec::new()) { 1 } else { 2 };
                self.part(&all[branch], x, mode, marks, leads);
            }
            Test::And(both) | Test::Or(both) => {
                // One side decides alone if it is false in an `and`, or true in an `ior`.
                let is_decided_by_one = holds == matches!(test, Test::Or(_));
                let first = self.engine.test_part(&both[0], x, mode, self.phase).unwrap_or(false);
                let sides =
                    if is_decided_by_one { &both[usize::from(first != holds)..][..1] } else { &both[..] };
                sides.iter().for_each(|side| _ = self.part(side, x, mode, marks, leads));
            }
        }
        holds
    }

    /// For an expression of the `.md`, which ran as a function of its own.
    fn leaf(&mut self, text: &str, span: Span, holds: bool, events: &[Event]) -> (Vec<Mark>, Vec<Lead>) {
        let events = calls(events).next_back().map_or(&[][..], |call| &call.events);
        let (mut marks, leads) = self.body(events, false);
        if marks.is_empty() {
            let values = events.iter().filter_map(|event| match event {
                Event::Found(finding) if finding.role == Role::Operand => {
                    Some(format!(", as {} is {}", text_of(finding), show(self.engine, &finding.value)?))
                }
                _ => None,
            });
            let label = format!("{holds}{}", values.take(1).collect::<String>());
            marks.push(Mark::new(Location::of_span(&self.engine.port, span), text.trim(), label));
        }
        marks.last_mut().into_iter().for_each(|last| last.is_primary = true);
        (marks, leads)
    }

    /// The last tests of a function, and the calls among those that decided its result.
    fn body(&mut self, events: &[Event], shows_return: bool) -> (Vec<Mark>, Vec<Lead>) {
        let mut marks = tests(self.engine, events);
        let is_branch = |event: &Event| {
            matches!(event, Event::Found(Finding { role: Role::Condition | Role::Switch, .. }))
        };
        let mut statements = events.split(is_branch).rev();
        let last = statements.next().unwrap_or_default();
        let returned = last.iter().rev().find_map(|event| match event {
            Event::Found(finding) if finding.role == Role::Return && shows_return => Some(finding),
            _ => None,
        });
        marks.last_mut().into_iter().for_each(|last| last.is_primary = true);
        if let Some(returned) = returned
            .filter(|returned| marks.last().is_none_or(|last| last.location.line < returned.place.line))
        {
            marks.push(Mark::new(location(&returned.place), text_of(returned), ""));
        }
        let is_plain = returned.is_some_and(|returned| !text_of(returned).contains('('));
        let deciding = if is_plain { statements.next().unwrap_or(last) } else { last };
        // Clauses that came out the other way than the last did not decide, nor did what they called.
        let clauses: Vec<(usize, &Finding)> = deciding
            .iter()
            .enumerate()
            .filter_map(|(index, event)| match event {
                Event::Found(finding) if finding.role == Role::Clause => Some((index, finding)),
                _ => None,
            })
            .collect();
        let undecided = clauses
            .iter()
            .rfind(|(_, clause)| clause.value != clauses[clauses.len() - 1].1.value)
            .map_or(0, |&(index, _)| index);
        let is_earlier = |call: &&Call| {
            call.site
                .as_ref()
                .zip(clauses.first())
                .is_some_and(|(site, (_, first))| site.line < first.place.line)
        };
        let relevant = calls(&deciding[..undecided]).filter(is_earlier).chain(calls(&deciding[undecided..]));
        (marks, relevant.rev().find_map(|call| self.lead(call)).into_iter().collect())
    }

    fn lead(&self, call: &Call) -> Option<Lead> {
        let name = call.name.as_ref()?;
        match &call.arguments[..] {
            [x, Datum::Named(_, mode)] if self.engine.port.predicate(name).is_some() => {
                Some(Lead::Predicate(name.clone(), rtx_of(self.engine, x)?, Mode(*mode as u16)))
            }
            _ if is_port_code(call) => Some(Lead::Function(call.clone())),
            _ => port_calls(&call.events)
                .into_iter()
                .rfind(|call| call.name.is_some())
                .cloned()
                .map(Lead::Function),
        }
    }

    /// Why one of GCC's own predicates refuses an operand.
    fn standard_rule(&self, name: &str, x: Rtx, mode: Mode, asks_port: bool) -> String {
        let (rtl, port) = (&self.engine.rtl, &self.engine.port);
        let codes = port.predicate(name).map(|id| self.engine.predicate_codes(id)).unwrap_or_default();
        let (code, mode_name) = (rtl.code(x), rtl.modes().name(mode));
        let is_constant = |code| port.codes.class(code) == CodeClass::Constant;
        let inner = rtl.try_xexp(x, 0).map(|inner| rtl.code(inner));
        match code {
            _ if !codes.contains(code) => {
                let takes_any_constant = codes.contains(Code::SYMBOL_REF);
                let named = codes.iter().filter(|&code| !takes_any_constant || !is_constant(code));
                let names: Vec<&str> = named
                    .map(|code| port.codes.name(code))
                    .chain(takes_any_constant.then_some("constant"))
                    .collect();
                format!("it takes only a {}", listed_with(&names, "or"))
            }
            _ if mode != Mode::VOID && ![mode, Mode::VOID].contains(&rtl.mode(x)) => {
                format!("the mode must be {mode_name}")
            }
            Code::CONST_INT if mode != Mode::VOID && !rtl.modes().class(mode).is_scalar_int() => {
                format!("an integer is no value of mode {mode_name}")
            }
            Code::CONST_INT
                if mode != Mode::VOID
                    && rtl.int(x).is_some_and(|value| rtl.modes().truncate(value, mode) != value) =>
            {
                format!(
                    "it is not sign-extended from {mode_name}mode; `gen_int_mode` does that, and `GEN_INT` does not"
                )
            }
            Code::SUBREG if !matches!(inner, Some(Code::REG | Code::MEM)) => {
                "only a reg or a mem may stand in a subreg; `lowpart_subreg` or `force_reg` avoids this"
                    .into()
            }
            Code::SUBREG if inner == Some(Code::MEM) && !asks_port => {
                "this subreg of memory is not allowed".into()
            }
            Code::SUBREG if !asks_port => {
                "this subreg is not allowed, as with a paradoxical one in a float mode".into()
            }
            Code::SUBREG if inner == Some(Code::REG) => {
                "this hard register cannot change to that mode".into()
            }
            Code::REG => "the flags leave this hard register out of every operand".into(),
            _ if matches!(
                StandardPredicate::named(name),
                Some(StandardPredicate::Push | StandardPredicate::Pop)
            ) =>
            {
                "the address must step the stack pointer".into()
            }
            _ if is_constant(code) && name != "address_operand" => {
                "the port does not count it as a legitimate constant".into()
            }
            Code::MEM if rtl.flags(x).contains(Flags::VOLATILE) && !asks_port => {
                "volatile memory is not allowed here".into()
            }
            _ => "the address is not legitimate".into(),
        }
    }
}

/// The macros that the marked tests are made of, such as `TARGET_64BIT`, if they stand for flags.
pub(crate) fn flag_macros(marks: &[Mark]) -> impl Iterator<Item = &str> {
    marks
        .iter()
        .flat_map(|mark| identifiers(&mark.text))
        .filter(|word| word.starts_with("TARGET_") || word.starts_with("flag_"))
}

/// The port's functions in a trace, each with its last tests.
pub fn trace_text(engine: &mut Engine, events: &[Event], colour: bool) -> String {
    let mut reasons = Reasons::new(engine, Phase::BeforeReload);
    port_calls(events).into_iter().for_each(|call| reasons.function(call));
    reasons.notes().iter().map(|note| note.render(colour)).collect::<Vec<_>>().join("\n\n")
}

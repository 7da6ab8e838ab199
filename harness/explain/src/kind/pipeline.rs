//! Two gaps in a description that crash GCC far from where they are, without an insn in the log.

use insnfuzz_backend::{AttributeValue, Engine};
use insnfuzz_harness::finding::Location;
use insnfuzz_md::{Description, Formula, MatchKind, Pattern, Reservation};
use insnfuzz_rtl::{Code, Icode, Mode, Phase};
use rustc_hash::FxHashMap;

use super::{definition_note, described, enabled_definitions, mark_in, operand_text};
use crate::explanation::{Explanation, Mark, Note};
use crate::listed;

/// The patterns that the failing function uses, as GCC names them; `None` if it was not watched.
pub(super) type InUse<'a> = Option<&'a [String]>;

fn is_used(md: &Description, icode: Icode, in_use: InUse) -> bool {
    in_use.is_none_or(|names| names.iter().any(|name| name == md.pattern_name(icode)))
}

/// The values of attributes for one alternative of a pattern, as far as they need no operands.
struct Attributes<'a> {
    md: &'a Description,
    constants: &'a FxHashMap<String, String>,
    pattern: &'a Pattern,
    alternative: usize,
    known: FxHashMap<String, Option<String>>,
}

impl Attributes<'_> {
    fn value(&mut self, name: &str) -> Option<String> {
        if let Some(value) = self.constants.get(name) {
            return Some(value.clone());
        }
        if !self.known.contains_key(name) {
            self.known.insert(name.into(), None);
            let default = &self.md.attributes.get(name)?.default;
            let setting = self.md.setting(self.pattern, name).ok()?;
            let value = self.result(setting.as_ref().unwrap_or(default), default);
            self.known.insert(name.into(), value);
        }
        self.known[name].clone()
    }

    fn result(&mut self, formula: &Formula, default: &Formula) -> Option<String> {
        match formula {
            Formula::Name(name) => Some(name.clone()),
            Formula::Default if formula != default => self.result(default, default),
            Formula::PerAlternative(values) => self.result(values.get(self.alternative)?, default),
            Formula::Cond(arms, otherwise) => {
                for (test, value) in arms {
                    if self.holds(test)? {
                        return self.result(value, default);
                    }
                }
                self.result(otherwise, default)
            }
            _ => None,
        }
    }

    /// `None` if it depends on more.
    fn holds(&mut self, test: &Formula) -> Option<bool> {
        match test {
            Formula::Is { attribute, values } => Some(values.contains(&self.value(attribute)?)),
            Formula::Alternatives(mask) => Some(mask >> self.alternative.min(63) & 1 != 0),
            Formula::Apply(Code::NOT, inner) => Some(!self.holds(inner.first()?)?),
            Formula::Apply(code @ (Code::AND | Code::IOR), parts) => {
                let (deciding, mut outcome) = (*code == Code::IOR, Some(*code == Code::AND));
                for part in parts {
                    match self.holds(part) {
                        Some(value) if value == deciding => return Some(deciding),
                        known => outcome = outcome.and(known),
                    }
                }
                outcome
            }
            _ => None,
        }
    }

    /// The tests of a reservation that fail.
    fn failing<'f>(&mut self, test: &'f Formula) -> Vec<&'f Formula> {
        match test {
            Formula::Apply(Code::AND, parts) => parts.iter().flat_map(|part| self.failing(part)).collect(),
            _ => (self.holds(test) == Some(false)).then_some(test).into_iter().collect(),
        }
    }
}

/// The attributes that the flags decide, such as the tuning. Any recognized insn tells them, and a no-op is one.
fn constant_attributes(engine: &mut Engine) -> FxHashMap<String, String> {
    let (md, zero) = (engine.port.md.clone(), engine.rtl.const_int(0));
    let insn = engine.rtl.insn_for(zero);
    let value = |name: &String| match engine.attribute(insn, name, Phase::BeforeReload) {
        Ok(Some(AttributeValue::Name(value))) => Some((name.clone(), value)),
        _ => None,
    };
    md.attributes
        .values()
        .filter(|attribute| attribute.constant)
        .map(|attribute| &attribute.name)
        .filter_map(value)
        .collect()
}

/// Insns that no `define_insn_reservation` of the chosen pipeline takes.
pub(super) fn missing_reservations(engine: &mut Engine, in_use: InUse, explanation: &mut Explanation) {
    let (port, constants) = (engine.port.clone(), constant_attributes(engine));
    let (md, Ok(mut reservations)) = (&*port.md, port.md.reservations()) else { return };
    let attributes = |pattern, alternative| Attributes {
        md,
        constants: &constants,
        pattern,
        alternative,
        known: FxHashMap::default(),
    };
    let is_of_flags =
        |test: &&Formula| matches!(test, Formula::Is { attribute, .. } if constants.contains_key(attribute));
    let Some((_, any)) = md.insns().next() else { return };
    reservations.retain(|reservation| !attributes(any, 0).failing(&reservation.test).iter().any(is_of_flags));
    let lacking = |pattern| {
        let mut all =
            (0..md.operands(pattern).alternatives.max(1)).map(|alternative| attributes(pattern, alternative));
        all.find_map(|mut values| {
            reservations
                .iter()
                .all(|reservation| values.holds(&reservation.test) == Some(false))
                .then_some(values)
        })
    };
    let found = enabled_definitions(engine, |engine, icode| {
        is_used(md, icode, in_use) && engine.is_enabled(icode) && lacking(md.pattern(icode)).is_some()
    });
    // A pattern whose neighbours have reservations was overlooked; one without any may never be scheduled.
    let mut gaps: Vec<_> = found
        .iter()
        .filter_map(|&icode| {
            let mut values = lacking(md.pattern(icode))?;
            let mut failing: Vec<(&Reservation, Vec<&Formula>)> = reservations
                .iter()
                .map(|reservation| (reservation, values.failing(&reservation.test)))
                .collect();
            let passed = |(reservation, failing): &(&Reservation, Vec<&Formula>)| {
                conjuncts(&reservation.test) - failing.len()
            };
            let most =
                failing.iter().filter(|(_, failing)| failing.len() == 1).map(passed).max().unwrap_or(0);
            failing.retain(|near| near.1.len() == 1 && passed(near) == most && most > 1);
            // The last test is the finest, so one that fails only there was written for the nearest insns.
            let is_finest = |(reservation, failing): &(&Reservation, Vec<&Formula>)| {
                std::ptr::eq(last_conjunct(&reservation.test), failing[0])
            };
            if failing.iter().any(is_finest) {
                failing.retain(is_finest);
            }
            Some((icode, values, failing))
        })
        .collect();
    gaps.sort_by_key(|(.., near)| near.is_empty());
    let all: Vec<&str> = gaps.iter().map(|(icode, ..)| md.pattern_name(*icode)).take(12).collect();
    for (icode, mut values, near) in gaps.into_iter().take(2) {
        let pattern = md.pattern(icode);
        explanation.accuse(&md.pool[pattern.spelled_name], 80);
        let mut mark = |(reservation, failing): &(&Reservation, Vec<&Formula>)| {
            explanation.accuse(&reservation.name, 90);
            explanation.locate(&Location::of_span(&port, reservation.span));
            let Formula::Is { attribute, .. } = failing[0] else {
                return mark_in(&port, reservation.span, |_| None, String::new());
            };
            let (text, value) =
                (format!("(eq_attr \"{attribute}\""), values.value(attribute).unwrap_or_default());
            mark_in(
                &port,
                reservation.span,
                |source| source.find(&text).map(|at| at..at + text.len()),
                format!("`{}`: the insn's {attribute} is {value}", reservation.name),
            )
        };
        let marks: Vec<Mark> = near.iter().take(3).map(&mut mark).collect();
        let known =
            if in_use.is_some() { "observed: the function uses" } else { "inferred: these flags enable" };
        let title = format!(
            "{known} {} at {}, which no reservation of this pipeline takes",
            described(&port, pattern),
            md.files.place(pattern.span)
        );
        explanation.notes.push(Note::new(title).showing(&port.root, &marks, None));
    }
    if all.len() > 2 {
        explanation
            .notes
            .push(Note::new(format!("the patterns without a reservation include {}", listed(&all))));
    }
}

fn last_conjunct(test: &Formula) -> &Formula {
    if let Formula::Apply(Code::AND, parts) = test { parts.last().map_or(test, last_conjunct) } else { test }
}

fn conjuncts(test: &Formula) -> usize {
    if let Formula::Apply(Code::AND, parts) = test { parts.iter().map(conjuncts).sum() } else { 1 }
}

/// Operands without a mode whose predicate takes an integer that only a register could hold. Such a constant
/// has no mode either, so it cannot be reloaded.
pub(super) fn modeless_operands(engine: &mut Engine, in_use: InUse, explanation: &mut Explanation) {
    let port = engine.port.clone();
    let gap = |engine: &mut Engine, icode: Icode| {
        let operands = port.md.operands(port.md.pattern(icode)).operands;
        operands.into_iter().enumerate().find(|(_, operand)| {
            let predicate = port.predicate(&port.md.pool[operand.predicate]);
            let is_modeless = operand.mode == Mode::VOID && operand.kind == MatchKind::Operand && !port.md.pool[operand.constraint].is_empty();
            let Some(predicate) = predicate.filter(|_| is_modeless) else { return false };
            let alternatives = engine.alternatives(operand.constraint).unwrap_or_default();
            let is_class = |letter: &_| matches!(letter, insnfuzz_backend::Letter::Named(id) if matches!(engine.constraint_registers(*id), Ok(Some(_))));
            let only_registers = alternatives.iter().flat_map(|wanted| &wanted.letters).all(is_class);
            let constant = engine.rtl.const_int(64);
            only_registers && engine.test_predicate(predicate, constant, Mode::VOID, Phase::BeforeReload).unwrap_or(false)
        })
    };
    for icode in enabled_definitions(engine, |engine, icode| {
        is_used(&port.md, icode, in_use) && gap(engine, icode).is_some()
    })
    .into_iter()
    .take(3)
    {
        let (pattern, Some((number, operand))) = (port.md.pattern(icode), gap(engine, icode)) else {
            continue;
        };
        let names =
            [pattern.spelled_name, operand.predicate, operand.constraint].map(|name| &port.md.pool[name]);
        names.iter().zip([90, 70, 50]).for_each(|(name, weight)| explanation.accuse(name, weight));
        explanation.locate(&Location::of_span(&port, pattern.span));
        let label = format!(
            "takes a constant, which `{}` does not and which has no mode to be reloaded in",
            names[2]
        );
        let mark = mark_in(&port, pattern.span, |text| operand_text(text, number as u8, false), label);
        let known =
            if in_use.is_some() { "observed: the function uses" } else { "inferred: these flags enable" };
        explanation.notes.push(
            definition_note(
                &port,
                format!("{known} {}, whose operand {number} has no mode", described(&port, pattern)),
                pattern.span,
                &[mark],
            )
            .remark("give the operand a mode, or a predicate that takes no more than its constraint does"),
        );
    }
}

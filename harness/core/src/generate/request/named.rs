//! Operands for the generator of one optab pattern: those that the middle end could pass, and its predicates accept.

use insnfuzz_backend::{Engine, OptabEntry, PredicateId};
use insnfuzz_rtl::{Code, Icode, Mode, ModeClass, Request, Rtx};

use super::contract::{Promise, promise};
use super::value::Values;
use crate::generate::probe;

/// How many operands are drawn freely, and then from the predicate's pool, before the request is given up.
const FREE_TRIES: usize = 6;
const POOL_TRIES: usize = 4;

struct Slot {
    promise: Promise,
    mode: Mode,
    predicate: Option<PredicateId>,
}

pub struct NamedPattern {
    entry: OptabEntry,
    optab: String,
    /// Filled when the pattern is first drawn.
    slots: Vec<Slot>,
}

impl NamedPattern {
    pub fn new(entry: OptabEntry, optab: &str) -> NamedPattern {
        NamedPattern { entry, optab: optab.into(), slots: Vec::new() }
    }

    pub fn icode(&self) -> Icode {
        self.entry.icode
    }

    fn learn_slots(&mut self, engine: &Engine) {
        let (port, md) = (&engine.port, &engine.port.md);
        let operands = md.operands(md.pattern(self.entry.icode));
        let (name, count) = (&self.optab, operands.generator_arguments);
        self.slots.extend(operands.operands[..count].iter().enumerate().map(|(number, operand)| Slot {
            promise: promise(name, number, count),
            mode: operand.mode,
            predicate: port.predicate(&md.pool[operand.predicate]),
        }));
    }

    pub fn request(&mut self, values: &mut Values) -> Option<Request> {
        if self.slots.is_empty() {
            self.learn_slots(values.engine);
        }
        let mut operands = vec![Rtx::NULL; self.slots.len()];
        let is_operator = |number: &usize| matches!(self.slots[*number].promise, Promise::ComparisonOf(_));
        let all = 0..self.slots.len();
        for number in all.clone().filter(|number| !is_operator(number)).chain(all.filter(is_operator)) {
            operands[number] = self.operand(values, number, &operands)?;
        }
        Some(Request::Generate { icode: self.entry.icode, operands })
    }

    fn operand(&self, values: &mut Values, number: usize, earlier: &[Rtx]) -> Option<Rtx> {
        let Slot { promise, mode, predicate } = &self.slots[number];
        let is_data = matches!(promise, Promise::Result | Promise::Value | Promise::Variable);
        let tries = if is_data { FREE_TRIES + POOL_TRIES } else { 4 * FREE_TRIES };
        for attempt in 0..tries {
            let x = match is_data && attempt >= FREE_TRIES {
                true => values.known_to_fit(*predicate, *mode),
                false => self.draw(values, number, earlier)?,
            };
            if *promise == Promise::Label || values.accepts(*predicate, x, *mode) {
                return Some(x);
            }
        }
        None
    }

    /// The mode of an operand to which the pattern gives none.
    fn open_mode(&self, values: &mut Values, number: usize) -> Mode {
        let slot = &self.slots[number];
        let is_memory = probe::named_codes(values.engine, slot.predicate)
            .iter()
            .all(|&code| matches!(code, Code::MEM | Code::SUBREG));
        let optab = &self.optab;
        match optab.contains("mem") || optab.contains("str") && !optab.contains("strict") {
            true if is_memory && slot.predicate.is_some() => Mode::BLK,
            _ if ["gather", "scatter", "strided", "len_"].iter().any(|part| optab.contains(part))
                || optab == "rawmemchr" && number == 0 =>
            {
                values.pointer_mode()
            }
            _ => self.entry.modes[0],
        }
    }

    fn draw(&self, values: &mut Values, number: usize, earlier: &[Rtx]) -> Option<Rtx> {
        let slot = &self.slots[number];
        let modes = values.engine.rtl.modes().clone();
        let [whole, part] = self.entry.modes.map(|mode| modes.info(mode));
        let element_bits = modes.info(whole.inner).precision.0.max(1);
        let lanes = (whole.nunits.0 / part.nunits.0.max(1)).max(1);
        let below =
            |values: &mut Values, limit: i64| values.dice.below(limit.clamp(0, 1 << 20) as usize) as i64;
        let number_or_register = |values: &mut Values, limit| {
            if values.dice.one_in(3) {
                return values.variable(if slot.mode == Mode::VOID {
                    values.pointer_mode()
                } else {
                    slot.mode
                });
            }
            let value = below(values, limit);
            let value = values.int(value);
            if modes.class(slot.mode).is_vector() {
                values.engine.rtl.const_vector_duplicate(slot.mode, value)
            } else {
                value
            }
        };
        let value = match slot.promise {
            Promise::Result | Promise::Value | Promise::Variable => {
                let mode = if slot.mode == Mode::VOID { self.open_mode(values, number) } else { slot.mode };
                return Some(match slot.promise {
                    Promise::Result => values.place(mode),
                    Promise::Value => values.value(mode),
                    _ => values.variable(mode),
                });
            }
            Promise::Label => return Some(values.engine.rtl.label(2)),
            Promise::ComparisonOf(first) => {
                return Some(self.comparison(values, slot.mode, earlier.get(first..first + 2)?));
            }
            Promise::Condition => {
                let mode = if values.dice.one_in(2) { values.pointer_mode() } else { self.entry.modes[0] };
                let second = if values.dice.one_in(2) {
                    values.engine.rtl.small_constant(mode, 0)
                } else {
                    values.register(mode)
                };
                let first = values.register(mode);
                return Some(self.comparison(values, slot.mode, &[first, second]));
            }
            Promise::Elements => return Some(self.elements(values, whole.nunits.constant().map(|_| lanes)?)),
            Promise::Length => {
                let limit = 8 << values.dice.below(6);
                return Some(number_or_register(values, limit));
            }
            Promise::ShiftCount => return Some(number_or_register(values, element_bits)),
            Promise::Lane => return Some(number_or_register(values, lanes)),
            Promise::CodeNumber => return None,
            Promise::Number(ref range) => range.start() + below(values, range.end() - range.start() + 1),
            Promise::Scale => values.dice.pick(&[1, (element_bits / 8).max(1)]),
            Promise::Alignment => 1 << values.dice.below(4),
            Promise::ElementShift => element_bits * (1 + below(values, lanes - 1)),
            Promise::FieldWidth if values.dice.one_in(2) => (8 << values.dice.below(3)).min(element_bits),
            Promise::FieldWidth => 1 + below(values, element_bits),
            Promise::FieldPosition => {
                let room = element_bits - values.engine.rtl.int(earlier[number - 1])?;
                below(values, room + 1) & values.dice.pick(&[-1, -8])
            }
        };
        Some(values.int(value))
    }

    fn comparison(&self, values: &mut Values, mode: Mode, operands: &[Rtx]) -> Rtx {
        let compared = values.engine.rtl.mode(operands[0]);
        let optab = &self.optab;
        let (is_for_vectors, is_unsigned, is_equality) =
            (optab.starts_with('v'), optab.ends_with('u'), optab.ends_with("eq"));
        let unsigned = if is_for_vectors { is_unsigned } else { values.dice.one_in(2) };
        let code = if is_equality {
            values.dice.pick(&[Code::EQ, Code::NE])
        } else {
            values.comparison(compared, unsigned)
        };
        values.engine.rtl.node(code, mode, operands)
    }

    /// All alike, all constant, one of them variable, or any mixture.
    fn elements(&self, values: &mut Values, count: i64) -> Rtx {
        let [mode, part] = self.entry.modes;
        let element = |values: &mut Values, is_constant: bool| {
            let x = if is_constant { values.constant(part) } else { values.register(part) };
            let is_number = values.class(part) != ModeClass::Int || values.engine.rtl.int(x).is_some();
            if is_number || !is_constant { x } else { values.int(1) }
        };
        let (shape, odd_one) = (values.dice.below(5), values.dice.below(count as usize) as i64);
        let common = element(values, shape == 4);
        let next = |index| match shape {
            0 => common,
            1 => element(values, true),
            2 if index < 64 => {
                let is_constant = values.dice.one_in(3);
                element(values, is_constant)
            }
            _ if index == odd_one => element(values, false),
            _ => common,
        };
        let elements: Vec<Rtx> = (0..count).map(next).collect();
        values.engine.rtl.parallel(mode, &elements)
    }
}

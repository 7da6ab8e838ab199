//! The interpreter's state as the machine's, and the machine's result beside the interpreter's.

use std::collections::BTreeMap;

use anyhow::Result;
use insnfuzz_backend::Engine;
use insnfuzz_harness::session::Session;
use insnfuzz_meaning::{Access, Bits, Conventions, Interpreter, Layout, State, Value};
use insnfuzz_oracle::simulator::{
    Bench, InsnTrial, SYMBOLS_AT, Simulator, Slot, WINDOW_ADDRESS, WINDOW_BYTES, Words,
};
use insnfuzz_rtl::{Arena, Code, Mode, Rtx};

use crate::inputs::{is_condition_register, nodes};
use crate::port::PortFacts;
use crate::suspect::Difference;

pub struct Machine {
    pub bench: Bench,
    pub conventions: Conventions,
    /// The directives that choose the architecture and the syntax.
    pub head: String,
    /// Insns, with their text, that were seen to set a mode of the condition register rightly for a comparison.
    pub setters: BTreeMap<(Mode, Code), Vec<(Rtx, String)>>,
}

/// The rest of a register that the port promises to fill from its low `bits`.
#[derive(Clone, Copy)]
pub struct Fill {
    regno: u32,
    bits: u32,
    with: Filler,
}

#[derive(Clone, Copy, PartialEq)]
enum Filler {
    Sign,
    Zeros,
    Ones,
}

pub struct Test {
    pub start: State,
    pub words: Words,
    expected: State,
}

pub fn is_in_window(Access { address, bytes }: Access) -> bool {
    address.wrapping_sub(WINDOW_ADDRESS) <= u64::from(WINDOW_BYTES - bytes)
}

/// The `set`s of some patterns, as their destinations and sources.
pub fn sets(arena: &Arena, patterns: &[Rtx]) -> Vec<(Rtx, Rtx)> {
    let sets = nodes(arena, patterns).into_iter().filter(|&x| arena.code(x) == Code::SET);
    sets.map(|set| (arena.xexp(set, 0), arena.xexp(set, 1))).collect()
}

impl Fill {
    fn apply(self, state: &mut State) {
        let Some(&(mut value)) = state.register(self.regno) else { return };
        let low = value.scalar().extended(self.bits, self.with == Filler::Sign);
        let ones = if self.with == Filler::Ones { u128::MAX << self.bits } else { 0 };
        value.set_field(0, 64, Bits::new(low.value | ones, low.known));
        state.set_register(self.regno, value);
    }
}

impl Machine {
    /// `None` if the simulator cannot load all the registers that the flags allow.
    pub fn open(session: &mut Session, facts: &PortFacts, simulator: &Simulator) -> Result<Option<Machine>> {
        let engine = &mut session.engine;
        let (hard, stack_pointer) =
            (0..engine.rtl.registers().first_pseudo, engine.rtl.registers().stack_pointer);
        let usable: Vec<u32> =
            hard.filter(|&regno| regno == stack_pointer || !facts.is_fixed[regno as usize]).collect();
        let named: Vec<(u32, &str)> = usable
            .into_iter()
            .filter_map(|regno| Some((regno, engine.names.registers.name(regno)?)))
            .collect();
        let (bench, head) = (
            Bench::new(simulator, &named, State::background),
            session.compiler.stock(&session.flags).directives()?,
        );
        let nothing = InsnTrial { text: String::new(), group: 0, inputs: vec![Words::new()] };
        let works = bench.run(simulator, &head, &Default::default(), &[nothing])? == [Ok(vec![Words::new()])];
        let conventions = Conventions { symbols_at: Some(SYMBOLS_AT), ..facts.conventions.clone() };
        Ok(works.then(|| Machine { bench, conventions, head, setters: BTreeMap::new() }))
    }

    /// Whether every register is one that can be set, and every symbolic constant lies in the window.
    pub fn can_run(&self, arena: &Arena, patterns: &[Rtx]) -> bool {
        const THREAD_LOCAL: u32 = 7 << 3;
        let interpreter = Interpreter { arena, conventions: &self.conventions };
        nodes(arena, patterns).into_iter().all(|x| match arena.code(x) {
            Code::REG if !is_condition_register(arena, x) => {
                let (mut regnos, bytes) = State::pieces(arena, x);
                regnos.all(|regno| self.bench.slot(regno).is_some_and(|slot| slot.bank.bytes >= bytes))
            }
            Code::SYMBOL_REF => {
                arena.u2(x) & THREAD_LOCAL == 0 && arena.mode(x) == arena.registers().pointer_mode
            }
            Code::CONST => {
                let address = interpreter.number(&mut State::default(), x).ok().flatten();
                address.is_some_and(|address| is_in_window(Access { address: address as u64, bytes: 1 }))
            }
            Code::UNSPEC | Code::SCRATCH => false,
            _ => true,
        })
    }

    fn bank_fill(&self, arena: &Arena, reg: Rtx) -> Option<Fill> {
        let (regno, layout) = (arena.regno(reg)?, Layout::of(arena, arena.mode(reg)).ok()?);
        let bank = self.bench.slot(regno)?.bank;
        let with = match bank.sign_extends {
            Some(bytes) if bytes == layout.bytes() && layout.float.is_none() => Filler::Sign,
            _ if bank.boxes && layout.bytes() < bank.bytes => Filler::Ones,
            _ => return None,
        };
        Some(Fill { regno, bits: 8 * layout.bytes(), with })
    }

    /// What the port takes for granted of its inputs. A bare extension must not: that is what it is for.
    pub fn input_fills(&self, arena: &Arena, patterns: &[Rtx]) -> Vec<Fill> {
        let (all, written) = (nodes(arena, patterns), sets(arena, patterns));
        let is_extended = |regno| {
            written.iter().any(|&(_, x)| {
                matches!(arena.code(x), Code::SIGN_EXTEND | Code::ZERO_EXTEND)
                    && arena.regno(arena.xexp(x, 0)) == Some(regno)
            })
        };
        let is_read = |x: &&Rtx| {
            all.iter().filter(|&&other| arena.equal(other, **x)).count()
                > written.iter().filter(|(place, _)| arena.equal(*place, **x)).count()
        };
        let fills = all.iter().filter(is_read).filter_map(|&x| self.bank_fill(arena, x));
        fills.filter(|fill| fill.with != Filler::Sign || !is_extended(fill.regno)).collect()
    }

    /// What it promises of its results.
    pub fn output_fills(&self, engine: &mut Engine, facts: &PortFacts, patterns: &[Rtx]) -> Vec<Fill> {
        let written = sets(&engine.rtl, patterns);
        let fill = |(place, source): (Rtx, Rtx)| {
            let (arena, mode) = (&engine.rtl, engine.rtl.mode(place));
            let (regno, layout) = (arena.regno(place)?, Layout::of(arena, mode).ok()?);
            if self.bench.slot(regno)?.bank.boxes || layout.float.is_some() || layout.lanes > 1 {
                return None;
            } else if arena.code(source) != Code::MEM {
                return self.bank_fill(arena, place);
            }
            let with = if facts.load_extends_sign(engine, mode)? { Filler::Sign } else { Filler::Zeros };
            Some(Fill { regno, bits: layout.bits, with })
        };
        written.into_iter().filter_map(fill).collect()
    }

    fn read(&self, words: &[(u32, u32)], offset: u32, bytes: u32) -> Value {
        let word = |place: u32| {
            words
                .iter()
                .rfind(|(known, _)| *known == place)
                .map_or(self.bench.background[place as usize], |&(_, word)| word)
        };
        let value = Value::of_lanes(
            32,
            (offset / 4..(offset + bytes).div_ceil(4)).map(|place| Bits::exact(word(place).into(), 32)),
        );
        value.slice(0, bytes)
    }

    /// Completes a state with the background, and interprets the patterns. `None` if the machine must not run them.
    pub fn test(
        &self,
        arena: &Arena,
        patterns: &[Rtx],
        mut start: State,
        [before, after]: [&[Fill]; 2],
    ) -> Option<Test> {
        before.iter().for_each(|fill| fill.apply(&mut start));
        let mut words = Words::new();
        let slots: Vec<&Slot> = start.registers().filter_map(|(regno, _)| self.bench.slot(regno)).collect();
        for slot in slots {
            let given = *start.register(slot.regno)?;
            for (index, place) in (0..).zip(slot.offset / 4..(slot.offset + slot.bank.bytes).div_ceil(4)) {
                let Bits { value, known } = given.lane(index, 32);
                words.extend(
                    (known != 0).then(|| {
                        (place, value as u32 | self.bench.background[place as usize] & !known as u32)
                    }),
                );
            }
            start.set_register(slot.regno, self.read(&words, slot.offset, slot.bank.bytes));
        }
        for place in window_places(start.stored())? {
            words.push((place, start.load(window_word(place)).scalar().value as u32));
        }
        let mut expected = start.clone();
        Interpreter { arena, conventions: &self.conventions }.run(&mut expected, patterns).ok()?;
        after.iter().for_each(|fill| fill.apply(&mut expected));
        let is_safe = |&access: &Access| {
            is_in_window(access) && access.address.is_multiple_of(access.bytes.next_power_of_two().into())
        };
        (!expected.is_undefined
            && expected.accesses.iter().all(|access| access.as_ref().is_some_and(is_safe)))
        .then_some(Test { start, words, expected })
    }

    /// Whether the test knows some bit of a result.
    pub fn is_telling(&self, test: &Test) -> bool {
        let is_new = |(regno, value): (u32, &Value)| {
            self.bench.slot(regno).is_some()
                && value.overlaps(value)
                && test.start.register(regno) != Some(value)
        };
        test.expected.exit.is_some()
            || test.expected.registers().any(is_new)
            || test
                .expected
                .stored()
                .skip(test.start.stored().count())
                .any(|access| test.expected.load(access) != Value::UNKNOWN)
    }

    pub fn difference(&self, test: &Test, changed: &Words) -> Option<Difference> {
        let (words, expected) = ([&test.words[..], changed].concat(), &test.expected);
        let has_changed = |offset: u32, bytes: u32| {
            changed.iter().any(|(place, _)| (offset..offset + bytes).contains(&(4 * place)))
        };
        if expected.exit.is_some() != has_changed(4 * Bench::JUMPED, 8) {
            return Some(Difference::of_jump(expected.exit.is_some()));
        }
        let in_register = |slot: &Slot| {
            let bytes = slot.bank.bytes;
            let value = match expected.register(slot.regno) {
                Some(&value) => value,
                None => has_changed(slot.offset, bytes).then(|| self.read(&[], slot.offset, bytes))?,
            };
            let actual = self.read(&words, slot.offset, bytes);
            value.contradicts(&actual).then(|| Difference::between(slot.name.clone(), bytes, &value, &actual))
        };
        let in_memory = |place: u32| {
            let (access, actual) = (window_word(place), self.read(&words, 4 * place, 4));
            let value = expected.load(access);
            value
                .contradicts(&actual)
                .then(|| Difference::between(format!("memory at {:#x}", access.address), 4, &value, &actual))
        };
        let places = changed.iter().map(|&(place, _)| place).filter(|&place| place < Bench::JUMPED);
        self.bench
            .slots
            .iter()
            .find_map(in_register)
            .or_else(|| window_places(expected.stored())?.into_iter().chain(places).find_map(in_memory))
    }
}

fn window_word(place: u32) -> Access {
    Access { address: WINDOW_ADDRESS + 4 * u64::from(place), bytes: 4 }
}

/// The words that the accesses touch; `None` if one is outside the window.
fn window_places(accesses: impl Iterator<Item = Access>) -> Option<Vec<u32>> {
    let mut places = Vec::new();
    for access in accesses {
        let offset = is_in_window(access).then(|| (access.address - WINDOW_ADDRESS) as u32)?;
        places.extend(offset / 4..(offset + access.bytes).div_ceil(4));
    }
    Some(places)
}

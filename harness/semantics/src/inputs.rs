//! Values for the registers and the memory that some RTL reads: at boundaries, near its constants, and at random.

use insnfuzz_harness::generate::{Dice, numbers};
use insnfuzz_meaning::{Bits, Format, Interpreter, Layout, State, Value, is_shift, low_bits, relate};
use insnfuzz_oracle::simulator::{WINDOW_ADDRESS, WINDOW_BYTES};
use insnfuzz_rtl::{Arena, Code, Flags, ModeClass, Rtx};

/// Accesses keep this far from the ends of the window, so that one that is a little off is still seen.
const MARGIN: u32 = 64;

#[derive(Default)]
pub struct Inputs {
    /// Of a hard register that is used in several modes, the widest use.
    pub registers: Vec<Rtx>,
    pub memory: Vec<Rtx>,
    /// What is part of a count or a position, and so mostly small.
    counts: Vec<Rtx>,
    /// Subregs that say how their register is extended.
    promoted: Vec<Rtx>,
    constants: Vec<i64>,
}

pub fn nodes(arena: &Arena, parts: &[Rtx]) -> Vec<Rtx> {
    let mut nodes = Vec::new();
    parts.iter().for_each(|&part| arena.preorder(part, &mut nodes));
    nodes
}

pub fn is_condition_register(arena: &Arena, x: Rtx) -> bool {
    arena.code(x) == Code::REG && arena.modes().class(arena.mode(x)) == ModeClass::Cc
}

pub fn has_floats(arena: &Arena, parts: &[Rtx]) -> bool {
    nodes(arena, parts)
        .into_iter()
        .any(|x| Layout::of(arena, arena.mode(x)).is_ok_and(|layout| layout.float.is_some()))
}

impl Inputs {
    /// A register that `is_given` keeps the value that the interpreter makes up for it.
    pub fn of(arena: &Arena, patterns: &[Rtx], is_given: impl Fn(Rtx) -> bool) -> Inputs {
        let (mut inputs, size) = (Inputs::default(), |x: Rtx| arena.modes().info(arena.mode(x)).size.0);
        for x in nodes(arena, patterns) {
            match arena.code(x) {
                Code::REG if !is_given(x) && !inputs.registers.iter().any(|&known| arena.equal(known, x)) => {
                    inputs.registers.push(x)
                }
                Code::MEM if !inputs.memory.iter().any(|&known| arena.equal(known, x)) => {
                    inputs.memory.push(x)
                }
                Code::SUBREG if arena.flags(x).contains(Flags::IN_STRUCT) => inputs.promoted.push(x),
                Code::CONST_INT => inputs.constants.extend(arena.int(x)),
                Code::ZERO_EXTRACT | Code::SIGN_EXTRACT => {
                    inputs.counts.extend(nodes(arena, &[arena.xexp(x, 1), arena.xexp(x, 2)]))
                }
                code if is_shift(code) || code == Code::VEC_SELECT => {
                    arena.preorder(arena.xexp(x, 1), &mut inputs.counts)
                }
                _ => {}
            }
        }
        // The widest is written last, and of two alike the one that is read.
        inputs.registers.sort_by_key(|&x| size(x));
        inputs
    }

    /// Memory that is reached through registers is in the window. `None` if this try did not get it there.
    pub fn draw(&self, interpreter: Interpreter, dice: &mut Dice) -> Option<State> {
        let (arena, mut state) = (interpreter.arena, State::default());
        let mut drawing = Drawing {
            dice,
            earlier: Vec::new(),
            constants: &self.constants,
            is_lax: interpreter.conventions.has_lax_floats,
        };
        let value_for = |drawing: &mut Drawing, x: Rtx| {
            let (layout, is_count) = (
                Layout::of(arena, arena.mode(x)).ok()?,
                self.counts.iter().any(|&count| arena.equal(count, x)),
            );
            Some(match is_condition_register(arena, x) {
                true => relate(drawing.lane(layout, false), drawing.lane(layout, false), layout).into(),
                false if layout.bits > u128::BITS => {
                    drawing.value(Layout { lanes: layout.bits / 64, bits: 64, float: None }, false)
                }
                false => drawing.value(layout, is_count),
            })
        };
        for &reg in &self.registers {
            state.write(arena, reg, &value_for(&mut drawing, reg)?);
        }
        self.promoted.iter().for_each(|&subreg| _ = promote(interpreter, &mut state, subreg));
        let mut placed = Vec::new();
        for &mem in self.memory.iter().filter(|&&mem| Layout::of(arena, arena.mode(mem)).is_ok()) {
            self.place(interpreter, &mut state, mem, &mut placed, drawing.dice)?;
        }
        for &mem in &self.memory {
            if let Ok(Some(access)) = interpreter.access(&mut state, mem) {
                state.store(access, value_for(&mut drawing, mem)?);
            }
        }
        (state.accesses, state.is_undefined) = Default::default();
        // An address, or another subreg, may have spoilt an extension.
        (!self.promoted.iter().any(|&subreg| promote(interpreter, &mut state, subreg) != Some(false)))
            .then_some(state)
    }

    /// Solves the address for one of its registers that no earlier address has used.
    fn place(
        &self,
        interpreter: Interpreter,
        state: &mut State,
        mem: Rtx,
        placed: &mut Vec<u32>,
        dice: &mut Dice,
    ) -> Option<()> {
        let arena = interpreter.arena;
        let bytes = Layout::of(arena, arena.mode(mem)).ok()?.bytes().next_power_of_two();
        let target = WINDOW_ADDRESS
            + u64::from(MARGIN + bytes * dice.below(((WINDOW_BYTES - 2 * MARGIN) / bytes) as usize) as u32);
        let mut free = nodes(arena, &[arena.xexp(mem, 0)]);
        free.retain(|&x| {
            self.registers.iter().any(|&own| arena.equal(own, x))
                && !placed.contains(&arena.regno(x).unwrap_or(0))
        });
        placed.extend(free.iter().filter_map(|&x| arena.regno(x)));
        let set = |state: &mut State, reg: Rtx, value: u64| {
            state.write(arena, reg, &Bits::exact(value.into(), 64).into())
        };
        let solve = |&reg: &Rtx| {
            let mut trial = state.clone();
            let [at_zero, at_one] = [0, 1].map(|value| {
                set(&mut trial, reg, value);
                interpreter.access(&mut trial, mem).ok().flatten().map(|access| access.address)
            });
            let factor = at_one?.wrapping_sub(at_zero?);
            Some((factor, reg, target.wrapping_sub(at_zero?).checked_div(factor)?))
        };
        if let Some((_, reg, value)) = free.iter().filter_map(solve).min() {
            set(state, reg, value);
        }
        Some(())
    }
}

/// Extends a subreg's register as the subreg says, and tells whether that changed it.
fn promote(interpreter: Interpreter, state: &mut State, subreg: Rtx) -> Option<bool> {
    let (arena, reg) = (interpreter.arena, interpreter.arena.xexp(subreg, 0));
    let [narrow, wide] = [subreg, reg].map(|x| Layout::of(arena, arena.mode(x)).ok());
    let old = arena.regno(reg).map(|_| state.read(arena, reg).scalar())?;
    let new = old.extended(narrow?.bits, !arena.flags(subreg).contains(Flags::VOLATILE)).cut(wide?.bits);
    state.write(arena, reg, &new.into());
    Some(new != old)
}

struct Drawing<'a, 'b> {
    dice: &'a mut Dice<'b>,
    earlier: Vec<(Layout, u128)>,
    constants: &'a [i64],
    is_lax: bool,
}

impl Drawing<'_, '_> {
    fn value(&mut self, layout: Layout, is_count: bool) -> Value {
        // The bytes would run out before the lanes do, so a long vector repeats a few values in no order.
        let few: Vec<Bits> = (0..layout.lanes.min(6)).map(|_| self.lane(layout, is_count)).collect();
        Value::of_lanes(
            layout.bits,
            (0..layout.lanes as usize)
                .map(|index| *few.get(index).unwrap_or(&few[self.dice.below(few.len())])),
        )
    }

    fn lane(&mut self, layout: Layout, is_count: bool) -> Bits {
        let like = self
            .dice
            .try_pick(&self.earlier)
            .filter(|(other, _)| other.float == layout.float && self.dice.one_in(6));
        let value = match (layout.float, like) {
            (Some(_), Some((_, same))) => same,
            (Some(format), None) => self.float(format),
            _ if is_count && !self.dice.one_in(8) => {
                let limit = self.dice.pick(&[32, 8, 64, 16]);
                self.dice.below(limit) as u128
            }
            (None, Some((_, same))) => same.wrapping_add_signed(self.dice.pick(&[0, 0, 1, -1])),
            (None, None) => self.integer(layout.bits),
        };
        self.earlier.push((layout, value));
        Bits::exact(value, layout.bits)
    }

    fn integer(&mut self, width: u32) -> u128 {
        let (dice, near) = (&mut *self.dice, [0, -1, 1]);
        match dice.below(8) {
            0..=2 => u128::from(dice.word()) << 64 | u128::from(dice.word()),
            // Where a narrower integer, or this one, changes its sign.
            3 => (low_bits(dice.pick(&[width, width, 32, 16, 8, 64]).min(width) - 1) + 1)
                .wrapping_add_signed(dice.pick(&near)),
            4 if let Some(constant) = dice.try_pick(self.constants) => {
                (constant as u128).wrapping_add_signed(dice.pick(&near))
            }
            5 if width > 64 => {
                (numbers::integer(dice) as u128) << 64 | u128::from(numbers::integer(dice) as u64)
            }
            _ => numbers::integer(dice) as u128,
        }
    }

    fn float(&mut self, format: Format) -> u128 {
        let dice = &mut *self.dice;
        let magnitude = match dice.below(12) {
            0 if !self.is_lax => dice.pick(&[f64::INFINITY, f64::NAN, f64::NAN]),
            1 => 0.0,
            2..=3 => (1 + dice.below(64)) as f64 / 4.0,
            4..=5 if format.bits() > 16 => numbers::integer(dice) as u64 as f64,
            _ => {
                (1.0 + (dice.word() >> 12) as f64 / (1u64 << 52) as f64)
                    * 2f64.powi(dice.below(20) as i32 - 8)
            }
        };
        format.encode(if dice.one_in(3) && !(self.is_lax && magnitude == 0.0) {
            -magnitude
        } else {
            magnitude
        })
    }
}

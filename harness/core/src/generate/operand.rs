//! Operands of every form, built from recipes.
//!
//! A recipe always builds the same operand, in fresh nodes. So the generator can remember which recipes a
//! predicate accepts without keeping any RTL, and an insn never shares a node that its text would not.

use super::dice::{Dice, Stream};
use super::numbers;
use super::palette::Palette;
use insnfuzz_rtl::{Arena, Code, CodeClass, Flags, MemAttrs, Mode, ModeClass, Phase, Poly, Rtx};
use smallvec::SmallVec;

/// Few, so that operands often coincide.
pub const PSEUDOS: u32 = 6;
const SYMBOL_NAMES: [&str; 4] = ["a", "b", "f", "*.LC0"];
/// The bits of `SYMBOL_REF_FLAGS`: function, local, small and external, then the TLS model.
const SYMBOL_FLAGS: [u32; 8] = [0x2, 0x3, 0x41, 0x40, 0, 0x1, 0x6, 0x44];
const TLS_MODEL_SHIFT: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// The value is its number.
    #[default]
    Register,
    Scratch,
    /// The value is itself.
    Integer,
    /// The value is an index into the palette's closed unspecs.
    Unspec,
    /// Memory, whose offset from the stack pointer is the value.
    Slot,
    Subreg,
    Memory,
    Address,
    /// A number that is no `const_int`: wide, scalable, floating or a vector.
    Constant,
    Symbolic,
    /// A code applied to simple operands.
    Compound(Code),
}

impl Form {
    /// The forms whose value is a seed.
    pub const SEEDED: [Form; 5] = [Form::Memory, Form::Subreg, Form::Constant, Form::Symbolic, Form::Address];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub form: Form,
    pub mode: Mode,
    pub value: u64,
}

impl Recipe {
    pub fn integer(value: i64) -> Recipe {
        Recipe { form: Form::Integer, mode: Mode::VOID, value: value as u64 }
    }

    pub fn as_integer(self) -> Option<i64> {
        (self.form == Form::Integer).then_some(self.value as i64)
    }
}

pub fn stack_slot(arena: &mut Arena, mode: Mode, offset: i64) -> Rtx {
    let (pointer_mode, stack_pointer) = (arena.registers().pointer_mode, arena.registers().stack_pointer);
    let parts = [
        arena.reg(pointer_mode, stack_pointer),
        arena.const_int(arena.modes().truncate(offset, pointer_mode)),
    ];
    let address = arena.node(Code::PLUS, pointer_mode, &parts);
    arena.mem(mode, address)
}

/// Builds operands for one phase. After reload there are no pseudos.
pub struct Builder<'a> {
    pub arena: &'a mut Arena,
    pub palette: &'a Palette,
    pub phase: Phase,
}

impl Builder<'_> {
    #[inline]
    pub fn build(&mut self, Recipe { form, mode, value }: Recipe) -> Rtx {
        match form {
            Form::Register => self.arena.reg(mode, value as u32),
            Form::Scratch => self.arena.node(Code::SCRATCH, mode, &[]),
            Form::Integer => self.arena.const_int(value as i64),
            Form::Slot => stack_slot(self.arena, mode, value as i64),
            Form::Unspec => self.closed_unspec(value as usize, mode),
            _ => self.of_form(&mut Dice::new(&Stream::new(value).bytes::<32>()), form, mode),
        }
    }

    /// Any operand, with no regard to what a pattern wants.
    pub fn any(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let form = match dice.below(16) {
            0..=4 => Form::Register,
            5..=8 => Form::Integer,
            9 => Form::Memory,
            10 => Form::Scratch,
            _ => dice.pick(&Form::SEEDED),
        };
        self.of_form(dice, form, mode)
    }

    fn of_form(&mut self, dice: &mut Dice, form: Form, mut mode: Mode) -> Rtx {
        if mode == Mode::VOID && !matches!(form, Form::Compound(_)) {
            mode = self.pointer_mode();
        }
        match form {
            Form::Memory | Form::Slot => self.memory(dice, mode),
            _ if mode == Mode::BLK => self.memory(dice, mode),
            Form::Register => self.register(dice, mode),
            Form::Scratch => self.arena.node(Code::SCRATCH, mode, &[]),
            Form::Integer => self.integer(dice, mode),
            Form::Unspec => self.closed_unspec(dice.below(self.palette.closed_unspecs.len()), mode),
            Form::Subreg => self.subreg(dice, mode),
            Form::Address => self.address(dice, self.address_mode(mode)),
            Form::Constant => self.constant(dice, mode),
            Form::Symbolic => self.symbolic(dice, self.address_mode(mode)),
            Form::Compound(code) => self.compound(dice, code, mode),
        }
    }

    fn closed_unspec(&mut self, index: usize, mode: Mode) -> Rtx {
        let copy = self.arena.shallow_copy(self.palette.closed_unspecs[index]);
        self.arena.set_mode(copy, mode);
        copy
    }

    fn pointer_mode(&self) -> Mode {
        self.arena.registers().pointer_mode
    }

    fn address_mode(&self, mode: Mode) -> Mode {
        if self.arena.modes().class(mode).is_scalar_int() { mode } else { self.pointer_mode() }
    }

    pub fn register(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let registers = self.arena.registers();
        let regno = match (self.phase, dice.below(16)) {
            (Phase::BeforeReload, 0..=11) => {
                registers.first_real_pseudo() + dice.below(PSEUDOS as usize) as u32
            }
            (Phase::BeforeReload, 12) if mode == registers.pointer_mode => {
                registers.first_pseudo + dice.below(4) as u32
            }
            (_, 15) if mode == registers.pointer_mode => registers.stack_pointer,
            _ => dice.try_pick(self.palette.hard_registers(mode)).unwrap_or(0),
        };
        self.arena.reg(mode, regno)
    }

    fn integer(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let value = numbers::integer(dice);
        let is_canonical = self.arena.modes().class(mode).is_scalar_int() && !dice.one_in(8);
        self.arena.const_int(if is_canonical { self.arena.modes().truncate(value, mode) } else { value })
    }

    /// A part of a wider object at a multiple of its own size, or the paradoxical whole of a narrower one.
    fn subreg(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let inner_mode = self.palette.related_mode(dice, self.arena.modes(), mode);
        let inner =
            if dice.one_in(6) { self.memory(dice, inner_mode) } else { self.register(dice, inner_mode) };
        let (outer_size, inner_size) =
            (self.arena.modes().info(mode).size, self.arena.modes().info(inner_mode).size);
        let parts = inner_size.0.checked_div(outer_size.0).unwrap_or(0);
        let part = if outer_size.1 <= inner_size.1 && dice.one_in(4) {
            dice.below(parts as usize) as i64
        } else {
            0
        };
        self.arena.subreg(mode, inner, Poly(outer_size.0 * part, outer_size.1 * part))
    }

    fn memory(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let address = match dice.below(24) {
            22..=23 => self.side_effect_address(dice, mode),
            21 if mode == Mode::BLK => self.arena.node(Code::SCRATCH, Mode::VOID, &[]),
            _ => self.address(dice, self.pointer_mode()),
        };
        let mem = self.arena.mem(mode, address);
        let info = self.arena.modes().info(mode);
        let size = (mode != Mode::BLK).then_some(info.size);
        let alignment = if dice.one_in(6) { 8 << dice.below(7) } else { info.alignment.max(8) };
        self.arena.set_mem_attrs(mem, MemAttrs { size, alignment, ..MemAttrs::default() });
        if dice.one_in(12) {
            self.arena.set_flags(mem, Flags::VOLATILE);
        }
        mem
    }

    fn side_effect_address(&mut self, dice: &mut Dice, accessed: Mode) -> Rtx {
        let (mode, stack_pointer) = (self.pointer_mode(), self.arena.registers().stack_pointer);
        let base =
            if dice.one_in(3) { self.register(dice, mode) } else { self.arena.reg(mode, stack_pointer) };
        let (code, sign) = dice.pick(&[
            (Code::PRE_DEC, 0),
            (Code::POST_INC, 0),
            (Code::PRE_MODIFY, -1),
            (Code::POST_MODIFY, 1),
            (Code::PRE_INC, 0),
            (Code::POST_DEC, 0),
        ]);
        if sign == 0 {
            return self.arena.node(code, mode, &[base]);
        }
        let size = |mode| self.arena.modes().info(mode).size.0.max(1) as u64;
        let step = sign * size(accessed).next_multiple_of(size(mode)) as i64;
        let step = if dice.one_in(4) { numbers::offset(dice) } else { step };
        let same_base = self.arena.reg(mode, self.arena.regno(base).unwrap_or(0));
        let sum = self.plus(mode, same_base, step);
        self.arena.node(code, mode, &[base, sum])
    }

    fn plus(&mut self, mode: Mode, base: Rtx, offset: i64) -> Rtx {
        let offset = self.arena.const_int(self.arena.modes().truncate(offset, mode));
        self.arena.node(Code::PLUS, mode, &[base, offset])
    }

    /// A register, more often than not one that integer code uses.
    fn base(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        match dice.try_pick(&self.palette.base_registers) {
            Some(regno) if self.phase == Phase::AfterReload && !dice.one_in(12) => {
                self.arena.reg(mode, regno)
            }
            _ => self.register(dice, mode),
        }
    }

    fn address(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let base = self.base(dice, mode);
        match dice.below(20) {
            0..=4 => base,
            5..=10 => self.plus(mode, base, numbers::offset(dice)),
            11..=12 => self.symbolic(dice, mode),
            13 => self.integer(dice, mode),
            code @ 14..=16 => {
                let symbol =
                    if dice.one_in(6) { self.constant(dice, mode) } else { self.symbolic(dice, mode) };
                self.arena.node(if code == 16 { Code::PLUS } else { Code::LO_SUM }, mode, &[base, symbol])
            }
            _ => {
                let index = self.index(dice, mode);
                let sum = self.arena.node(Code::PLUS, mode, &dice.pick(&[[index, base], [base, index]]));
                if dice.one_in(3) { self.plus(mode, sum, numbers::offset(dice)) } else { sum }
            }
        }
    }

    fn index(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let index = if dice.one_in(5) {
            let narrow = self.palette.related_mode(dice, self.arena.modes(), mode);
            let register = self.base(dice, narrow);
            self.arena.node(dice.pick(&[Code::ZERO_EXTEND, Code::SIGN_EXTEND]), mode, &[register])
        } else {
            self.base(dice, mode)
        };
        let shift = dice.below(5) as i64;
        let (code, scale) = dice.pick(&[(Code::MULT, 1 << shift), (Code::ASHIFT, shift)]);
        let scale = self.arena.const_int(scale);
        if shift == 0 { index } else { self.arena.node(code, mode, &[index, scale]) }
    }

    pub fn label(&mut self, dice: &mut Dice) -> Rtx {
        self.arena.label(2 + dice.below(4) as u32)
    }

    fn symbol(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        if dice.one_in(6) {
            let label = self.label(dice);
            return self.arena.label_ref(mode, label);
        }
        let tls_model = if dice.one_in(4) { 2 + dice.below(4) as u32 } else { 0 };
        let flags = dice.pick(&SYMBOL_FLAGS) | tls_model << TLS_MODEL_SHIFT;
        self.arena.symbol_ref(mode, dice.pick(&SYMBOL_NAMES), flags)
    }

    fn symbolic(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let mut x = self.symbol(dice, mode);
        let shape = dice.below(12);
        if shape >= 9 {
            let number = dice.try_pick(&self.palette.unspecs).unwrap_or(0);
            x = self.arena.unspec(Code::UNSPEC, mode, &[x], number);
        }
        if matches!(shape, 6 | 7 | 11) {
            x = self.plus(mode, x, numbers::offset(dice));
        }
        match shape {
            0..=5 => x,
            8 => self.arena.node(Code::HIGH, mode, &[x]),
            _ => self.arena.node(Code::CONST, mode, &[x]),
        }
    }

    pub fn constant(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let info = self.arena.modes().info(mode);
        if info.class.is_vector() {
            self.vector(dice, mode)
        } else if info.class.is_scalar_float() {
            let real = numbers::real(dice, info);
            self.arena.const_double(mode, real)
        } else if info.class.is_scalar_int() && info.size.0 > 8 {
            let (low, high) = (numbers::integer(dice), numbers::integer(dice));
            match self.palette.has_wide_ints || high == low >> 63 {
                true => self.arena.const_wide_int(&[low, high]),
                false => self.arena.const_double_of_words(Mode::VOID, [low as u64, high as u64, 0, 0]),
            }
        } else if info.class.is_scalar_int() && info.size.0 > 1 && self.palette.has_scalable_modes {
            let factor = (dice.pick(&[1, -1]) * (1 + dice.below(8) as i64)) << dice.below(6);
            let constant = if dice.one_in(4) { dice.below(64) as i64 } else { factor };
            self.arena.const_poly_int(mode, Poly(constant, factor))
        } else {
            self.integer(dice, mode)
        }
    }

    fn vector(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let info = self.arena.modes().info(mode);
        let (class, inner, Poly(length, factor)) = (info.class, info.inner, info.nunits);
        let (patterns, rounds) = match dice.below(10) {
            choice @ 0..=2 => {
                if choice == 2
                    && dice.one_in(2)
                    && let Some(mask) = self.arena.float_vector_of_ones(mode)
                {
                    return mask;
                }
                let all_true = if class == ModeClass::VectorBool { 1 } else { -1 };
                return self.arena.small_constant(mode, [0, 1, all_true][choice]);
            }
            3..=6 => (1, 1),
            7 => (1, 2),
            8 if class == ModeClass::VectorInt => (1, 3),
            _ if length % 2 == 0 && factor % 2 == 0 => (2, 1),
            _ => (1, 1),
        };
        let element = |_| match class {
            ModeClass::VectorBool => self.arena.const_int(dice.below(2) as i64),
            ModeClass::VectorFloat => self.constant(dice, inner),
            _ => self.arena.const_int(self.arena.modes().truncate(numbers::integer(dice), inner)),
        };
        let elements: SmallVec<[Rtx; 4]> = (0..patterns * rounds).map(element).collect();
        self.arena.const_vector_encoded(mode, patterns, &elements)
    }

    /// A register, mostly.
    pub fn simple(&mut self, dice: &mut Dice, mode: Mode) -> Rtx {
        let form = dice.pick(&[Form::Register, Form::Register, Form::Register, Form::Memory, Form::Integer]);
        let is_number = self.arena.modes().class(mode).is_scalar_int();
        self.of_form(dice, if form == Form::Integer && !is_number { Form::Constant } else { form }, mode)
    }

    fn compound(&mut self, dice: &mut Dice, code: Code, mode: Mode) -> Rtx {
        if code == Code::PARALLEL {
            let length = self.arena.modes().info(mode).nunits.0.max(1) as usize >> dice.below(2);
            let lanes = self.lanes(dice, length.max(1), None);
            return self.arena.parallel(dice.pick(&[Mode::VOID, mode]), &lanes);
        }
        let is_comparison = self.arena.codes().class(code).is_comparison();
        let inner_mode = match code {
            Code::VEC_DUPLICATE => self.arena.modes().info(mode).inner,
            _ if is_comparison => dice.pick(&self.palette.scalar_modes),
            _ if self.arena.codes().class(code) == CodeClass::Unary && dice.one_in(2) => {
                self.palette.related_mode(dice, self.arena.modes(), mode)
            }
            _ => mode,
        };
        let arity = self.palette.arity(code);
        let operand = |index| match index {
            1 if is_comparison && dice.one_in(2) => Rtx::ZERO,
            _ => self.simple(dice, inner_mode),
        };
        let operands: SmallVec<[Rtx; 3]> = (0..arity).map(operand).collect();
        self.arena.node(code, mode, &operands)
    }

    /// The lane numbers of a permutation, in one of the regular shapes that vector insns have.
    pub fn lanes(&mut self, dice: &mut Dice, length: usize, first: Option<i64>) -> SmallVec<[Rtx; 16]> {
        let count = length as i64;
        let any_first = dice.below(2 * length) as i64;
        let first = first.unwrap_or(dice.pick(&[0, count / 2, count, any_first]));
        let group = 1i64 << dice.below(length.ilog2() as usize + 1);
        let shape = dice.below(9);
        let lane = |index: i64| match shape {
            0 => first.wrapping_add(index),
            1 => first,
            2 => first.wrapping_add(index) % count,
            3 => first.wrapping_add(2 * index),
            4 => first ^ index,
            5 => first.wrapping_add(index % group),
            6 => first.wrapping_add(index / group * group),
            7 => first.wrapping_add(if index < group { index } else { index + count }),
            _ => first.wrapping_add(index / 2 + index % 2 * count),
        };
        (0..count).map(|index| self.arena.const_int(lane(index))).collect()
    }
}

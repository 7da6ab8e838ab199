//! Operands in the forms that expansion makes: pseudos, their subregs, valid memory references and constants.

use insnfuzz_backend::{Engine, PredicateId};
use insnfuzz_rtl::{Code, Flags, MemAttrs, Mode, ModeClass, Phase, Poly, Rtx};
use smallvec::SmallVec;

use crate::generate::operand::{Builder, PSEUDOS};
use crate::generate::palette::Palette;
use crate::generate::pools::{Place, Pools};
use crate::generate::{Dice, numbers, probe};

/// The bits of `SYMBOL_REF_FLAGS` for local and external data, and for functions.
const SYMBOL_FLAGS: [u32; 5] = [0x2, 0x40, 0, 0x3, 0x41];
const TLS_MODEL_SHIFT: u32 = 3;
/// Counted from the first register that is not hard.
const VIRTUAL_STACK_VARS: u32 = 1;

/// The operands of one request.
pub struct Values<'a, 'b> {
    pub engine: &'a mut Engine,
    pub dice: &'a mut Dice<'b>,
    palette: &'a Palette,
    pools: &'a mut Pools,
    pseudos: SmallVec<[Rtx; 16]>,
}

impl<'a, 'b> Values<'a, 'b> {
    pub fn new(
        engine: &'a mut Engine,
        palette: &'a Palette,
        pools: &'a mut Pools,
        dice: &'a mut Dice<'b>,
    ) -> Self {
        Values { engine, dice, palette, pools, pseudos: SmallVec::new() }
    }

    pub fn pointer_mode(&self) -> Mode {
        self.engine.rtl.registers().pointer_mode
    }

    pub fn class(&self, mode: Mode) -> ModeClass {
        self.engine.rtl.modes().class(mode)
    }

    pub fn int(&mut self, value: i64) -> Rtx {
        self.engine.rtl.const_int(value)
    }

    pub fn accepts(&mut self, predicate: Option<PredicateId>, x: Rtx, mode: Mode) -> bool {
        probe::predicate_accepts(self.engine, predicate, x, mode, Phase::BeforeReload)
    }

    /// Now and then one that is an operand already.
    pub fn register(&mut self, mode: Mode) -> Rtx {
        let arena = &mut self.engine.rtl;
        if matches!(arena.modes().class(mode), ModeClass::ComplexInt | ModeClass::ComplexFloat) {
            let part = arena.modes().info(mode).inner;
            let parts = [self.new_pseudo(part), self.new_pseudo(part)];
            return self.engine.rtl.node(Code::CONCAT, mode, &parts);
        }
        let earlier = self.dice.try_pick(&self.pseudos).filter(|&earlier| arena.mode(earlier) == mode);
        earlier.filter(|_| self.dice.one_in(4)).unwrap_or_else(|| self.new_pseudo(mode))
    }

    fn new_pseudo(&mut self, mode: Mode) -> Rtx {
        let arena = &mut self.engine.rtl;
        // The lowest ones are those of the predicates' pools.
        let pseudo =
            arena.reg(mode, arena.registers().first_real_pseudo() + PSEUDOS + self.pseudos.len() as u32);
        self.pseudos.push(pseudo);
        pseudo
    }

    /// Something to store into.
    pub fn place(&mut self, mode: Mode) -> Rtx {
        match self.dice.below(8) {
            _ if mode == Mode::BLK => self.memory(mode),
            6 => self.memory(mode),
            7 => self.subreg(mode, false),
            _ => self.register(mode),
        }
    }

    /// Anything but a constant.
    pub fn variable(&mut self, mode: Mode) -> Rtx {
        let is_pun = mode != Mode::BLK && self.dice.one_in(16);
        let x = if is_pun { self.subreg(mode, true) } else { self.place(mode) };
        let arena = &mut self.engine.rtl;
        let size = |mode| arena.modes().info(mode).size.0;
        let is_low_part = arena.subreg_byte(x) == Some(Poly(0, 0))
            && arena.modes().class(mode).is_scalar_int()
            && size(mode) < size(arena.mode(arena.xexp(x, 0)));
        if is_low_part && self.dice.one_in(2) {
            // The rest of the register is known to extend the value, with its sign or with zeros.
            let kind = self.dice.pick(&[Flags::UNCHANGING, Flags::VOLATILE]);
            arena.set_flags(x, Flags(Flags::IN_STRUCT.0 | kind.0));
        }
        x
    }

    pub fn value(&mut self, mode: Mode) -> Rtx {
        if self.dice.below(8) < 5 { self.variable(mode) } else { self.constant(mode) }
    }

    /// A register if the mode has no constants.
    pub fn constant(&mut self, mode: Mode) -> Rtx {
        let class = self.class(mode);
        if mode == self.pointer_mode() && self.dice.one_in(8) {
            return self.symbolic();
        }
        if class.is_scalar_int() && !self.dice.one_in(6) {
            let value = self.engine.rtl.modes().truncate(numbers::integer(self.dice), mode);
            return self.int(value);
        }
        if !(class.is_scalar_int() || class.is_scalar_float() || class.is_vector()) {
            return self.place(mode);
        }
        let builder =
            &mut Builder { arena: &mut self.engine.rtl, palette: self.palette, phase: Phase::BeforeReload };
        let constant = builder.constant(self.dice, mode);
        let value = builder.arena.int(constant).map(|value| builder.arena.modes().truncate(value, mode));
        value.map_or(constant, |value| self.int(value))
    }

    fn symbolic(&mut self) -> Rtx {
        let (mode, flags) = (self.pointer_mode(), self.dice.pick(&SYMBOL_FLAGS));
        let is_thread_local = flags & 1 == 0 && self.dice.one_in(8);
        let model = if is_thread_local { 2 + self.dice.below(4) as u32 } else { 0 };
        let symbol =
            self.engine.rtl.symbol_ref(mode, self.dice.pick(&["a", "b"]), flags | model << TLS_MODEL_SHIFT);
        if !self.dice.one_in(3) {
            return symbol;
        }
        let sum = self.displaced(symbol);
        if sum == symbol { symbol } else { self.engine.rtl.node(Code::CONST, mode, &[sum]) }
    }

    fn displaced(&mut self, base: Rtx) -> Rtx {
        let mode = self.pointer_mode();
        let offset = self.engine.rtl.modes().truncate(numbers::offset(self.dice), mode);
        let constant = self.int(offset);
        if offset == 0 { base } else { self.engine.rtl.node(Code::PLUS, mode, &[base, constant]) }
    }

    /// The low part of a wider integer, a word of one, or if it `may_pun` a register of another mode with the same size.
    fn subreg(&mut self, mode: Mode, may_pun: bool) -> Rtx {
        let modes = self.engine.rtl.modes().clone();
        let inner_mode = self.palette.related_mode(self.dice, &modes, mode);
        let (outer, inner) = (modes.info(mode), modes.info(inner_mode));
        let is_part =
            outer.class.is_scalar_int() && inner.class.is_scalar_int() && outer.size.0 < inner.size.0;
        let has_bytes = |class| {
            matches!(class, ModeClass::Int | ModeClass::Float | ModeClass::VectorInt | ModeClass::VectorFloat)
        };
        if !(is_part
            || may_pun && outer.size == inner.size && has_bytes(outer.class) && has_bytes(inner.class))
            || inner_mode == mode
        {
            return self.register(mode);
        }
        let is_word = is_part && mode == self.pointer_mode();
        let byte = if is_word && self.dice.one_in(2) { outer.size.0 } else { 0 };
        let register = self.register(inner_mode);
        self.engine.rtl.subreg(mode, register, Poly(byte, 0))
    }

    /// Its address is one that the port takes for the mode.
    pub fn memory(&mut self, mode: Mode) -> Rtx {
        let mem = self.any_memory(mode);
        if self.accepts(self.engine.port.predicate("memory_operand"), mem, mode) {
            return mem;
        }
        let base = self.register(self.pointer_mode());
        self.engine.rtl.set_field(mem, 0, base.address());
        mem
    }

    /// Its address may need legitimizing.
    pub fn any_memory(&mut self, mode: Mode) -> Rtx {
        let pointer_mode = self.pointer_mode();
        let base = self.register(pointer_mode);
        let address = match self.dice.below(8) {
            0..=1 => base,
            2..=4 => self.displaced(base),
            5 => {
                let arena = &mut self.engine.rtl;
                let frame = arena.reg(pointer_mode, arena.registers().first_pseudo + VIRTUAL_STACK_VARS);
                self.displaced(frame)
            }
            6 => self.symbolic(),
            _ => {
                let (index, scale) = (self.register(pointer_mode), 1 << self.dice.below(4));
                let factor = self.int(scale);
                let arena = &mut self.engine.rtl;
                let index =
                    if scale == 1 { index } else { arena.node(Code::MULT, pointer_mode, &[index, factor]) };
                arena.node(Code::PLUS, pointer_mode, &[index, base])
            }
        };
        let arena = &mut self.engine.rtl;
        let (mem, info) = (arena.mem(mode, address), arena.modes().info(mode));
        let (size, alignment) = match mode {
            Mode::BLK => (None, 8 << self.dice.below(5)),
            _ => (Some(info.size), info.alignment.max(8)),
        };
        arena.set_mem_attrs(mem, MemAttrs { size, alignment, ..MemAttrs::default() });
        if self.dice.one_in(16) {
            arena.set_flags(mem, Flags::VOLATILE);
        }
        mem
    }

    /// One of the operands that a choosy predicate is known to accept.
    pub fn known_to_fit(&mut self, predicate: Option<PredicateId>, mode: Mode) -> Rtx {
        let phase = Phase::BeforeReload;
        let pool = self.pools.of_predicate(self.engine, self.palette, Place { predicate, mode, phase });
        Builder { arena: &mut self.engine.rtl, palette: self.palette, phase }.build(pool.pick(self.dice))
    }

    /// A code that compares values of `mode`.
    pub fn comparison(&mut self, mode: Mode, unsigned: bool) -> Code {
        use Code as C;
        let is_float = self.class(self.engine.rtl.modes().info(mode).inner).is_scalar_float();
        self.dice.pick(match (is_float, unsigned) {
            (true, _) => &[
                C::EQ,
                C::NE,
                C::LT,
                C::LE,
                C::GT,
                C::GE,
                C::UNORDERED,
                C::ORDERED,
                C::UNEQ,
                C::LTGT,
                C::UNLT,
                C::UNLE,
                C::UNGT,
                C::UNGE,
            ],
            (_, true) => &[C::EQ, C::NE, C::LTU, C::LEU, C::GTU, C::GEU][..],
            (_, false) => &[C::EQ, C::NE, C::LT, C::LE, C::GT, C::GE],
        })
    }
}

//! Formulas made at random: a few operations in mixed widths, or an atomic operation on such values.

use insnfuzz_harness::generate::{Dice, Stream, numbers};
use insnfuzz_meaning::{Conventions, Interpreter};
use insnfuzz_rtl::{Arena, Code, Mode, Poly, Real, Rtx};

use super::{Atomic, Formula, Language, Parameters, Usage};
use crate::draw;
use crate::optabs::{conversion, integer_mode};

use Code as C;
const INTEGER_BINARY: &[Code] = &[
    C::PLUS,
    C::MINUS,
    C::AND,
    C::IOR,
    C::XOR,
    C::MULT,
    C::PLUS,
    C::AND,
    C::DIV,
    C::UDIV,
    C::MOD,
    C::UMOD,
    C::SMIN,
    C::SMAX,
    C::UMIN,
    C::UMAX,
    C::SMUL_HIGHPART,
    C::UMUL_HIGHPART,
    C::US_PLUS,
    C::US_MINUS,
    C::SS_PLUS,
    C::SS_MINUS,
];
const INTEGER_UNARY: &[Code] = &[
    C::NOT,
    C::NEG,
    C::NOT,
    C::NEG,
    C::ABS,
    C::BSWAP,
    C::POPCOUNT,
    C::PARITY,
    C::CLZ,
    C::CTZ,
    C::FFS,
    C::CLRSB,
];
const SHIFTS: &[Code] =
    &[C::ASHIFT, C::LSHIFTRT, C::ASHIFTRT, C::ASHIFT, C::LSHIFTRT, C::ROTATE, C::ROTATERT];
const FLOAT_BINARY: &[Code] = &[C::PLUS, C::MINUS, C::MULT, C::DIV, C::SMIN, C::SMAX];
const INTEGER_RELATIONS: &[Code] =
    &[C::EQ, C::NE, C::LT, C::LE, C::GT, C::GE, C::LTU, C::LEU, C::GTU, C::GEU];
const FLOAT_RELATIONS: &[Code] = &[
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
];

pub struct Composer<'a, 'b> {
    pub arena: &'a mut Arena,
    pub language: Language,
    pub dice: &'a mut Dice<'b>,
    pub parameters: Parameters,
}

pub fn random(
    arena: &mut Arena,
    language: Language,
    conventions: &Conventions,
    stream: &mut Stream,
) -> Option<Formula> {
    let formula = draw(stream, |dice| {
        let mut composer = Composer { arena, language, dice, parameters: Parameters::default() };
        if composer.dice.one_in(4) {
            return composer.atomic();
        }
        let (mode, depth) = (composer.any_mode(), composer.dice.pick(&[2, 3, 2, 4, 1]));
        let term = composer.term(mode, depth);
        Formula::new(term, composer.arena, composer.dice)
    });
    formula.with_rows(Interpreter { arena, conventions }, Vec::new(), stream)
}

impl Composer<'_, '_> {
    fn integer(&mut self, most_bytes: u32) -> Mode {
        let bytes = self.dice.pick(&[4, 8, 4, 8, 4, 8, 1, 2, 1, 2, 16]).min(most_bytes);
        integer_mode(self.arena, bytes.into()).unwrap_or(self.arena.registers().pointer_mode)
    }

    fn any_mode(&mut self) -> Mode {
        let float = self.arena.modes().by_name(self.dice.pick(&["SF", "DF"]));
        let float = float.filter(|&mode| self.dice.one_in(8) && self.language.has(self.arena, mode));
        float.unwrap_or_else(|| self.integer(self.language.integer_bytes))
    }

    fn is_float(&self, mode: Mode) -> bool {
        self.arena.modes().class(mode).is_scalar_float()
    }

    fn bits(&self, mode: Mode) -> usize {
        self.arena.modes().info(mode).precision.0 as usize
    }

    /// Now and then one that is used already.
    fn parameter(&mut self, mode: Mode) -> Rtx {
        let earlier = self
            .dice
            .try_pick(&self.parameters.reusable)
            .filter(|&x| self.arena.mode(x) == mode && self.dice.one_in(2));
        earlier.unwrap_or_else(|| self.parameters.next(self.arena, mode))
    }

    /// A term or a constant.
    fn operand(&mut self, mode: Mode, depth: u32) -> Rtx {
        match self.dice.one_in(2) {
            false => self.term(mode, depth),
            true if self.is_float(mode) => {
                let value = (self.dice.below(33) as f64 - 16.0) / 4.0;
                self.arena.const_double(mode, Real::from_f64(value))
            }
            true => {
                let value = self.arena.modes().truncate(numbers::integer(self.dice), mode);
                self.arena.const_int(value)
            }
        }
    }

    fn converted(&mut self, x: Rtx, mode: Mode) -> Rtx {
        match conversion(self.arena, self.arena.mode(x), mode, self.dice.one_in(2)) {
            _ if self.arena.mode(x) == mode => x,
            Code::TRUNCATE => self.arena.subreg(mode, x, Poly(0, 0)),
            code => self.arena.node(code, mode, &[x]),
        }
    }

    /// An integer as a word, so that its upper bits count.
    pub fn widened(&mut self, x: Rtx) -> Rtx {
        let (mode, word) = (self.arena.mode(x), self.arena.registers().pointer_mode);
        let is_narrow = self.arena.modes().class(mode).is_scalar_int() && self.bits(mode) < self.bits(word);
        if is_narrow { self.converted(x, word) } else { x }
    }

    fn comparison(&mut self, mode: Mode, depth: u32) -> Rtx {
        let compared = self.any_mode();
        let code = self.dice.pick(if self.is_float(compared) { FLOAT_RELATIONS } else { INTEGER_RELATIONS });
        let sides = [self.term(compared, depth), self.operand(compared, depth)];
        self.arena.node(code, mode, &sides)
    }

    /// It has a mode, and so is no bare integer.
    pub fn term(&mut self, mode: Mode, depth: u32) -> Rtx {
        let Some(depth) = depth.checked_sub(1).map(|most| most - u32::from(most > 0 && self.dice.one_in(3)))
        else {
            return self.parameter(mode);
        };
        let (is_float, bits) = (self.is_float(mode), self.bits(mode));
        let (code, operands) = match self.dice.below(16) {
            0..=3 => {
                let from = self.any_mode();
                let depth = depth.max(self.dice.below(2) as u32);
                let inner = self.term(from, depth);
                return self.converted(inner, mode);
            }
            4 => {
                let int = self.integer(4);
                (
                    Code::IF_THEN_ELSE,
                    vec![self.comparison(int, depth), self.operand(mode, depth), self.operand(mode, depth)],
                )
            }
            5..=6 if is_float => {
                (self.dice.pick(&[Code::NEG, Code::ABS, Code::SQRT]), vec![self.term(mode, depth)])
            }
            7 if is_float => (
                Code::FMA,
                vec![self.term(mode, depth), self.operand(mode, depth), self.operand(mode, depth)],
            ),
            _ if is_float => {
                (self.dice.pick(FLOAT_BINARY), vec![self.term(mode, depth), self.operand(mode, depth)])
            }
            5 => return self.comparison(mode, depth),
            6 => (self.dice.pick(INTEGER_UNARY), vec![self.term(mode, depth)]),
            7..=9 => {
                let (count, last) = (self.dice.below(bits) as i64, self.arena.const_int(bits as i64 - 1));
                let count = match self.dice.below(4) {
                    0 => self.parameter(mode),
                    1 => {
                        let any = self.term(mode, depth);
                        self.arena.node(Code::AND, mode, &[any, last])
                    }
                    _ => self.arena.const_int(count),
                };
                let shifted = if self.arena.int(count).is_none() && self.dice.one_in(3) {
                    Rtx::ONE
                } else {
                    self.term(mode, depth)
                };
                (self.dice.pick(SHIFTS), vec![shifted, count])
            }
            _ => (self.dice.pick(INTEGER_BINARY), vec![self.term(mode, depth), self.operand(mode, depth)]),
        };
        self.arena.node(code, mode, &operands)
    }

    fn atomic(&mut self) -> Formula {
        let (mode, gives_old) = (self.integer(8), self.dice.one_in(2));
        let operation = match self.dice.below(6) {
            0 => Atomic::Exchange,
            1..=2 => Atomic::CompareAndSwap { gives_old, is_legacy: self.dice.one_in(2) },
            _ => Atomic::Fetch { code: self.dice.pick(&INTEGER_BINARY[..5]), gives_old },
        };
        let cell = self.parameters.next(self.arena, mode);
        self.parameters.reusable.clear();
        let mut formula = Formula::new(cell, self.arena, self.dice);
        for _ in 0..1 + usize::from(matches!(operation, Atomic::CompareAndSwap { .. })) {
            // What lies above a narrow operand must not count.
            let (depth, own) =
                (self.dice.pick(&[1, 1, 2, 0]), self.dice.pick(&[mode, self.arena.registers().pointer_mode]));
            let term = self.term(own, depth);
            formula.terms.push(self.converted(term, mode));
        }
        Formula { usage: Usage::Atomic { operation, returns_cell: self.dice.one_in(2) }, ..formula }
    }
}

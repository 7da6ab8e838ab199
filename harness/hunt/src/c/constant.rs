//! Constants at the boundaries of any port, and of this one.

use insnfuzz_harness::generate::numbers;

use super::function::{Expr, Shape, Storage};
use super::maker::Maker;
use super::types::Type;

const FLOATS: [&str; 12] = [
    "0.0",
    "1.0",
    "-0.0",
    "-1.0",
    "0.5",
    "2.0",
    "3.0",
    "0x1p31",
    "0x1p-14",
    "0.1",
    "__builtin_inf ()",
    "__builtin_nan (\"\")",
];

impl Maker<'_> {
    pub fn number(&mut self) -> i64 {
        if let Some(number) = self.dice.try_pick(&self.favoured).filter(|_| self.dice.one_in(2)) {
            return number;
        }
        match (self.dice.below(8), self.dice.try_pick(&self.words.constants)) {
            (0, _) => 0,
            (1, Some(known)) if self.dice.one_in(2) => self.dice.pick(&numbers::neighbours(known)),
            // A port may load a constant as another one and a shift.
            (1, Some(known)) => self.dice.pick(&[known, i64::from(known as u32)]) << self.dice.below(33),
            _ => numbers::integer(&mut self.dice),
        }
    }

    pub fn integer(&mut self, ty: &Type, value: i64) -> Expr {
        let unused = 64 - ty.bits().clamp(1, 64);
        let text = match ty.is_signed() || ty.bits() > 64 {
            true if value << unused >> unused == i64::MIN => "-0x7fffffffffffffff - 1".into(),
            true => (value << unused >> unused).to_string(),
            false if (0..10).contains(&value) => value.to_string(),
            false => format!("{:#x}", (value as u64) << unused >> unused),
        };
        Expr::form(ty, text, [])
    }

    pub fn int(&mut self, value: i64) -> Expr {
        self.integer(&self.words.integer(64, true), value)
    }

    /// Front ends fold and check constants, so some are hidden from them in a variable.
    pub fn perhaps_hidden(&mut self, literal: Expr) -> Expr {
        match literal.shape {
            Shape::Form(text, operands) if operands.is_empty() && self.dice.one_in(6) => {
                self.object(&literal.ty, Storage::Initialized(text))
            }
            _ => Expr { shape: literal.shape, ..literal },
        }
    }

    pub fn constant(&mut self, ty: &Type) -> Expr {
        match ty {
            Type::Integer { bits: 128, .. } if self.dice.one_in(2) => {
                let halves = [(); 2].map(|()| self.constant(&self.words.integer(64, false)));
                Expr::form(ty, "($T) $0 << 64 | $1", halves)
            }
            Type::Integer { .. } => {
                let value = self.number();
                self.integer(ty, value)
            }
            Type::Float { .. } => Expr::form(ty, format!("($T) {}", self.dice.pick(&FLOATS)), []),
            Type::Vector(element, lanes) => self.constant_vector(element, *lanes),
            Type::Pointer(_) => {
                Expr::form(ty, format!("($T) {:#x}", numbers::offset(&mut self.dice) as u32), [])
            }
            _ => self.parameter(ty),
        }
    }

    /// Alike, periodic, in steps, or with one lane or a tail that differs.
    fn constant_vector(&mut self, element: &Type, lanes: u32) -> Expr {
        let (ty, shape, period) = (element.vector(lanes), self.dice.below(8), 1 << self.dice.below(4));
        let few: Vec<Expr> = (0..period.max(2)).map(|_| self.constant(element)).collect();
        let (start, step, edge) =
            (self.number(), self.dice.pick(&[1, -1, 2, 3]), self.dice.below(lanes as usize));
        let lane = |lane: usize| match shape {
            2 => few[lane % period].clone(),
            3 => few[usize::from(lane == edge)].clone(),
            4 => few[usize::from(lane >= edge)].clone(),
            5 if lane % period == edge % period => {
                self.integer(&self.words.integer_like(element, true), start.wrapping_add(step * lane as i64))
            }
            5 => few[lane % period].clone(),
            6 => self.int(step * (lane % (edge + 2)) as i64),
            _ => self.constant(element),
        };
        match shape {
            0 => Expr::form(&ty, "($T) { 0 }", []),
            1 => Expr::form(&ty, "($T) { 0 } + ($0)", [few[0].clone().converted(element)]),
            _ => Expr::list(&ty, ["($T) { ", " }"], (0..lanes as usize).map(lane).collect()),
        }
    }
}

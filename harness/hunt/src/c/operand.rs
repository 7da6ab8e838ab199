//! Objects in all the places from which expansion makes different RTL.

use insnfuzz_harness::generate::numbers;

use super::function::{Expr, Storage};
use super::maker::Maker;
use super::types::Type;

/// The length of an array in a loop whose trips are a parameter.
const OPEN_LENGTH: u64 = 1024;

/// Where the array of a loop is. A vector of its elements is memory, or for a structure a subreg.
#[derive(Clone, Copy)]
pub enum Holder {
    Pointer,
    Global,
    LongerGlobal,
    Stack,
    Structure,
}

impl Maker<'_> {
    /// A value of any origin. Now and then it is one that the function has already.
    pub fn operand(&mut self, ty: &Type) -> Expr {
        let earlier = self.dice.below(self.values.len());
        if let Some(earlier) =
            self.values.get(earlier).filter(|earlier| earlier.ty == *ty && self.dice.one_in(4))
        {
            return earlier.clone();
        }
        let operand = match self.dice.below(16) {
            0..=3 => {
                let constant = self.constant(ty);
                self.perhaps_hidden(constant)
            }
            _ => self.variable(ty),
        };
        self.values.push(operand.clone());
        operand
    }

    pub fn variable(&mut self, ty: &Type) -> Expr {
        let is_lane = self.function.repeat.is_some() && ty.is_scalar();
        match self.dice.below(16) {
            0..=11 if is_lane => self.lane(ty),
            12..=13 if is_lane => self.counter().converted(ty),
            0..=6 | 14 => self.parameter(ty),
            7 if self.dice.one_in(4) => self.object(ty, Storage::Local),
            8..=9 if ty.bits() > 0 => self.part_of_another(ty),
            _ => self.memory(ty),
        }
    }

    /// These become subregs.
    fn part_of_another(&mut self, ty: &Type) -> Expr {
        let count = 1 << self.dice.below(3);
        let whole = match self.dice.below(4) {
            0 => {
                let record = self.parameter(&ty.array(count).in_struct());
                return Expr::form(ty, format!("$0.m0[{}]", self.dice.below(count as usize)), [record]);
            }
            1 => self.words.integer(ty.bits() * count as u32, self.dice.one_in(2)),
            _ => {
                let element = self.any_scalar_type();
                let lanes = ty.bits() * count as u32 / element.bits().max(1);
                if lanes > 1 && lanes.is_power_of_two() { element.vector(lanes) } else { element }
            }
        };
        self.parameter(&whole).punned(ty)
    }

    /// An element of an array, by the counter of the loop.
    pub fn lane(&mut self, ty: &Type) -> Expr {
        use Holder::*;
        let holder =
            self.dice.pick(&[Pointer, Pointer, Pointer, Global, LongerGlobal, Stack, Stack, Structure]);
        self.lane_in(ty, holder)
    }

    pub fn lane_in(&mut self, ty: &Type, holder: Holder) -> Expr {
        let length = self.function.repeat.and_then(|repeat| repeat.trips).unwrap_or(OPEN_LENGTH);
        let stride = 2 + self.dice.below(7) as u64;
        let (index, length) = match self.dice.below(24) {
            20 => (format!("{stride} * $1 + {}", self.dice.below(stride as usize)), length * stride),
            21 => (format!("{} - $1", length - 1), length),
            22 => ("$1 + 1".into(), length + 1),
            23 => {
                let index_type = self.any_integer_type();
                return Expr::form(
                    ty,
                    "$0[$1]",
                    [self.object(&ty.pointer(), Storage::Restricted), self.lane(&index_type)],
                );
            }
            _ => ("$1".into(), length),
        };
        let (array, member) = match holder {
            Holder::Pointer => (self.object(&ty.pointer(), Storage::Restricted), ""),
            Holder::Global => (self.object(&ty.array(length), Storage::Global), ""),
            Holder::LongerGlobal => (self.object(&ty.array(8 * length), Storage::Global), ""),
            Holder::Stack => (self.object(&ty.array(length), Storage::Escaped), ""),
            Holder::Structure => (self.parameter(&ty.array(length).in_struct()), ".m0"),
        };
        Expr::form(ty, format!("$0{member}[{index}]"), [array, self.counter()])
    }

    fn index(&mut self) -> Expr {
        let (ty, offset) = (self.any_integer_type(), numbers::offset(&mut self.dice));
        match self.dice.below(6) {
            0..=2 => self.int(offset),
            3 => self.parameter(&ty),
            4 => self.object(&ty, Storage::Global),
            _ => Expr::form(&ty, "$0 + $1", [self.parameter(&ty), self.int(offset)]),
        }
    }

    /// Something in memory that can be read or written.
    pub fn memory(&mut self, ty: &Type) -> Expr {
        let has_size = !matches!(ty, Type::Opaque(_));
        let storage = match self.dice.below(8) {
            0..=2 => Storage::Global,
            3..=4 => Storage::External,
            5 => Storage::ThreadLocal,
            _ => Storage::Escaped,
        };
        let (form, operands) = match self.dice.below(16) {
            3..=5 if has_size => ("$0[$1]", vec![self.parameter(&ty.pointer()), self.index()]),
            6..=7 if has_size => return self.object(ty, storage),
            8..=9 if has_size => {
                let length = 1 + numbers::offset(&mut self.dice).unsigned_abs() % (1 << 30);
                ("$0[$1]", vec![self.object(&ty.array(length), storage), self.index()])
            }
            10 if has_size => {
                let rows = ty.array(1 + self.dice.below(4) as u64).array(16);
                ("$0[$1][$2]", vec![self.object(&rows, storage), self.index(), self.index()])
            }
            11 => ("*$0", vec![self.parameter(&ty.qualified("volatile").pointer())]),
            12 => ("*$0", vec![self.constant(&ty.pointer())]),
            13 if has_size => {
                let members = [(self.words.integer(8, true), None), (ty.clone(), None)].into();
                ("$0->m1", vec![self.parameter(&Type::Struct { members, is_packed: true }.pointer())])
            }
            14 if ty.is_integer() => {
                let [position, width] = [(); 2].map(|()| 1 + self.dice.below(ty.bits() as usize) as u32);
                return self.bit_field(ty, position, width);
            }
            15 if ty.is_scalar() => ("*$0", vec![self.parameter(&ty.qualified("_Atomic").pointer())]),
            _ => ("*$0", vec![self.parameter(&ty.pointer())]),
        };
        Expr::form(ty, form, operands)
    }

    pub fn bit_field(&mut self, ty: &Type, position: u32, width: u32) -> Expr {
        let members: Vec<_> = [position, width]
            .into_iter()
            .filter(|&bits| bits > 0)
            .map(|bits| (ty.clone(), Some(bits)))
            .collect();
        let form = format!("$0->m{}", members.len().max(1) - 1);
        let record = Type::Struct { members: members.into(), is_packed: self.dice.one_in(4) };
        Expr::form(ty, form, [self.parameter(&record.pointer())])
    }
}

//! Constants, and objects in all the places from which expansion makes different RTL.

use insnfuzz_harness::generate::{Dice, numbers};

use super::function::{Expr, Function, Loop, Shape, Storage};
use super::types::Type;
use super::vocabulary::Vocabulary;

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

/// Makes one function.
pub struct Maker<'a> {
    pub dice: Dice<'a>,
    pub words: &'a Vocabulary,
    pub function: Function,
    /// Integers that are known to matter here.
    pub favoured: Vec<i64>,
    objects: u32,
    values: Vec<Expr>,
}

impl<'a> Maker<'a> {
    pub fn new(words: &'a Vocabulary, bytes: &'a [u8]) -> Maker<'a> {
        Maker {
            dice: Dice::new(bytes),
            words,
            function: Function::default(),
            favoured: Vec::new(),
            objects: 0,
            values: Vec::new(),
        }
    }

    pub fn choose<'b, T>(&mut self, choices: &'b [T]) -> Option<&'b T> {
        choices.get(self.dice.below(choices.len()))
    }

    pub fn object(&mut self, ty: &Type, storage: Storage) -> Expr {
        self.objects += 1;
        Expr { ty: ty.clone(), shape: Shape::Object(self.objects, storage) }
    }

    pub fn parameter(&mut self, ty: &Type) -> Expr {
        self.object(ty, Storage::Parameter)
    }

    pub fn counter(&self) -> Expr {
        Expr { ty: self.words.int(), shape: Shape::Object(0, Storage::Counter) }
    }

    /// Puts the statements in a loop, of about `lanes` trips if that is given.
    pub fn repeat(&mut self, lanes: Option<u32>) {
        let lanes = lanes.map_or_else(|| 2 << self.dice.below(6), u64::from);
        let trips = match self.dice.below(8) {
            0..=3 => Some(lanes),
            4 => Some(lanes + 1),
            5 => Some(2 + self.dice.below(4 * lanes as usize) as u64),
            _ => None,
        };
        self.function.repeat = Some(Loop { trips, counts_down: self.dice.one_in(8) });
    }

    pub fn any_integer_type(&mut self) -> Type {
        self.words.integer(self.dice.pick(&[32, 64, 8, 16, 32, 64, 8, 16, 128]), self.dice.one_in(2))
    }

    pub fn any_scalar_type(&mut self) -> Type {
        let floats: Vec<&Type> =
            self.words.scalars.iter().map(|(ty, _)| ty).filter(|ty| ty.is_float()).collect();
        let common = if self.dice.one_in(2) { floats.len() } else { floats.len().min(2) };
        let float = self.dice.try_pick(&floats[..common]).filter(|_| self.dice.one_in(3));
        float.cloned().unwrap_or_else(|| self.any_integer_type())
    }

    /// Mostly one that the port has.
    pub fn any_vector_type(&mut self) -> Type {
        match self.choose(&self.words.vectors).filter(|_| !self.dice.one_in(8)) {
            Some(ty) if ty.element().is_integer() => self.words.integer_like(ty, self.dice.one_in(2)),
            Some(ty) => ty.clone(),
            None => self.any_scalar_type().vector(1 << self.dice.below(5)),
        }
    }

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
                let record = self.parameter(&record_of(ty.array(count)));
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
            Holder::Structure => (self.parameter(&record_of(ty.array(length))), ".m0"),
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

    /// Makes the function do something with a value, so that it is computed.
    pub fn consume(&mut self, value: Expr) {
        let ty = value.ty.clone();
        let (trips, can_return) =
            (self.function.repeat.map(|repeat| repeat.trips), self.function.result.is_none());
        let statement = match (trips.filter(|_| ty.is_scalar()), self.dice.below(16)) {
            _ if ty == Type::Void => value,
            (Some(_), 0..=1) if can_return => {
                let total = self.parameter(&ty);
                self.function.result = Some(total.clone());
                let forms =
                    ["$0 += $1", "$0 = $0 < $1 ? $1 : $0", "$0 *= $1", "$0 ^= $1", "$0 &= $1", "$0 |= $1"];
                Expr::statement(self.dice.pick(&forms[..if ty.is_float() { 3 } else { 6 }]), [total, value])
            }
            (Some(Some(trips)), 2..=3) if can_return => {
                let record = self.object(&record_of(ty.array(trips)), Storage::Local);
                self.function.result = Some(record.clone());
                Expr::statement("$0.m0[$1] = $2", [record, self.counter(), value])
            }
            (Some(_), 4) => Expr::statement("if ($0) $1 = $2", [self.condition(0), self.lane(&ty), value]),
            (Some(_), _) => Expr::statement("$0 = $1", [self.lane(&ty), value]),
            (_, 0..=6) if can_return && trips.is_none() => return self.function.result = Some(value),
            (_, 7) => Expr::statement("$0 ($1)", [self.parameter(&Type::Callback(ty.into())), value]),
            (_, 8..=9) if ty.is_scalar() => {
                let other = self.operand(&ty);
                let condition = self.comparison(value, other);
                return self.branch(condition);
            }
            (_, 10..=11) if ty.bits() > 0 => {
                let operators = ["+", "-", "*", "&", "|", "^"];
                let operator = self.dice.pick(&operators[..if ty.element().is_float() { 3 } else { 6 }]);
                Expr::statement(format!("$0 {operator}= $1"), [self.memory(&ty), value])
            }
            _ => Expr::statement("$0 = $1", [self.memory(&ty), value]),
        };
        self.function.statements.push(statement);
    }

    pub fn branch(&mut self, condition: Expr) {
        let callback = self.parameter(&Type::Callback(Type::Void.into()));
        self.function.statements.push(Expr::statement("if ($0) $1 ()", [condition, callback]));
    }
}

/// A small structure is passed in registers.
fn record_of(member: Type) -> Type {
    Type::Struct { members: [(member, None)].into(), is_packed: false }
}

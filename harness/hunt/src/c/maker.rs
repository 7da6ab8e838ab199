//! The function in the making: its objects, its types and its statements.

use insnfuzz_harness::generate::Dice;

use super::function::{Expr, Function, Loop, Shape, Storage};
use super::types::Type;
use super::vocabulary::Vocabulary;

/// Makes one function.
pub struct Maker<'a> {
    pub dice: Dice<'a>,
    pub words: &'a Vocabulary,
    pub function: Function,
    /// Integers that are known to matter here.
    pub favoured: Vec<i64>,
    objects: u32,
    /// The operands so far.
    pub values: Vec<Expr>,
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
                let record = self.object(&ty.array(trips).in_struct(), Storage::Local);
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

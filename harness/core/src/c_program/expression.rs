//! Expressions. Each is made together with its values, and an operator that would be undefined on them is replaced.

use super::Writer;
use super::value::{BOOL, FLOAT_UNIT, I8, I32, Kind, Type, U32, U64, Value, WIDE};

pub(super) const RELATIONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
const FLOAT_OPERATORS: [&str; 4] = ["+", "-", "*", "/"];
const OPERATORS: [&str; 14] = ["+", "-", "*", "+", "/", "%", "&", "|", "^", "& ~", "| ~", "<<", ">>", ">>"];

#[derive(Clone)]
pub(super) struct Expression {
    pub text: String,
    pub ty: Type,
    /// One for each turn of the loop around it, or for each lane.
    pub values: Vec<Value>,
}

impl Expression {
    pub fn map(
        &self,
        text: String,
        ty: Type,
        compute: impl Fn(Value) -> Option<Value>,
    ) -> Option<Expression> {
        Some(Expression {
            text,
            ty,
            values: self.values.iter().map(|&value| compute(value)).collect::<Option<_>>()?,
        })
    }

    pub fn zip(
        &self,
        other: &Self,
        text: String,
        ty: Type,
        compute: impl Fn(Value, Value) -> Option<Value>,
    ) -> Option<Self> {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| compute(a, b));
        Some(Expression { text, ty, values: values.collect::<Option<_>>()? })
    }

    /// A value that does not fit is made smaller first.
    pub fn cast(self, to: Type) -> Expression {
        let from = self.ty;
        if from == to {
            return self;
        }
        self.map(format!("({}) {}", to.name, self.text), to, |value| to.convert(from, value))
            .unwrap_or_else(|| self.cast(if from.is_float() { BOOL } else { I8 }).cast(to))
    }

    /// With C's promotion, and a cast back.
    pub fn binary(&self, operator: &str, other: &Self) -> Option<Expression> {
        let (ty, text) = (self.ty, format!("({}) ({} {operator} {})", self.ty.name, self.text, other.text));
        self.zip(other, text, ty, |a, b| ty.convert(ty.promoted(), ty.promoted().operate(operator, a, b)?))
    }

    pub fn compare(&self, relation: &str, other: &Self) -> Expression {
        let values =
            self.values.iter().zip(&other.values).map(|(&a, &b)| self.ty.compare(relation, a, b).into());
        Expression {
            text: format!("({} {relation} {})", self.text, other.text),
            ty: I32,
            values: values.collect(),
        }
    }

    fn select(&self, then: &Self, otherwise: &Self) -> Expression {
        let chosen = |(turn, &test): (usize, &Value)| if test != 0 { then } else { otherwise }.values[turn];
        let text = format!("({}) ({} ? {} : {})", then.ty.name, self.text, then.text, otherwise.text);
        Expression { text, ty: then.ty, values: self.values.iter().enumerate().map(chosen).collect() }
    }
}

impl Writer<'_, '_> {
    pub(super) fn operator(&mut self, ty: Type) -> &'static str {
        self.pick(if ty.is_float() { &FLOAT_OPERATORS } else { &OPERATORS })
    }

    pub(super) fn value(&mut self, ty: Type, depth: u32) -> Expression {
        let choice = if depth == 0 { 0 } else { self.below(12) };
        if choice < 2 {
            return self.leaf(ty);
        }
        let from = if choice < 4 { self.scalar_type() } else { ty };
        let first = self.value(from, depth - 1);
        let made = match choice {
            2 | 3 => None,
            4..=7 => {
                let second = self.value(ty, depth - 1);
                (0..3).find_map(|_| self.combine(&first, &second))
            }
            8 if ty.is_float() => self.float_function(&first, depth - 1),
            8 => self.bit_function(&first),
            9 => self.idiom(&first, depth - 1),
            10 => Some(self.condition(depth - 1).select(&first, &self.value(ty, depth - 1))),
            _ => Some(self.condition(depth - 1)),
        };
        made.unwrap_or(first).cast(ty)
    }

    fn combine(&mut self, a: &Expression, b: &Expression) -> Option<Expression> {
        let (ty, operator) = (a.ty, self.operator(a.ty));
        match operator {
            "<<" | ">>" if self.below(2) == 0 => {
                let count = self.below(ty.bits as usize);
                a.binary(operator, &self.literal(I32, count as Value))
            }
            "<<" | ">>" => a.binary(operator, &b.binary("&", &self.literal(ty, (ty.bits - 1).into()))?),
            _ => a.binary(operator, b),
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Expression {
        let ty = self.scalar_type();
        let (a, b) = (self.value(ty, depth), self.value(ty, depth));
        let plain = a.compare(self.pick(&RELATIONS), &b);
        let call = |name: &str| format!("__builtin_{name} ({}, {})", a.text, b.text);
        let special = match self.below(8) {
            5 if depth > 0 => {
                let (other, is_both) = (self.condition(depth - 1), self.below(2) == 0);
                let text = format!("({} {} {})", plain.text, if is_both { "&&" } else { "||" }, other.text);
                plain.zip(&other, text, I32, |x, y| Some(if is_both { x & y } else { x | y }))
            }
            6 | 7 if ty.is_float() => {
                let quiet = [("isless", "<"), ("islessgreater", "!="), ("isgreaterequal", ">=")];
                let (name, relation) = self.pick(&quiet);
                Some(Expression { text: call(name), ..a.compare(relation, &b) })
            }
            6 => a.binary("&", &b).map(|bits| bits.compare("!=", &self.literal(ty, 0))),
            7 if ty.bits <= 64 && ty != BOOL => {
                let (name, operator) = self.pick(&[("add", "+"), ("sub", "-"), ("mul", "*")]);
                let text = format!("__builtin_{name}_overflow_p ({}, {}, ({}) 0)", a.text, b.text, ty.name);
                let overflows =
                    |x, y| WIDE[0].operate(operator, x, y).is_none_or(|exact| ty.wrap(exact) != exact);
                a.zip(&b, text, I32, |x, y| Some(overflows(x, y).into()))
            }
            _ => None,
        };
        special.unwrap_or(plain)
    }

    /// The shapes that GCC makes one operation of.
    fn idiom(&mut self, a: &Expression, depth: u32) -> Option<Expression> {
        let (ty, b) = (a.ty, self.value(a.ty, depth));
        let zero = self.literal(ty, 0);
        match self.below(if ty.is_float() || ty == BOOL { 3 } else { 7 }) {
            0 => Some(a.compare(self.pick(&["<", ">"]), &b).select(a, &b)),
            1 => zero.binary("-", a),
            2 => Some(a.compare("<", &zero).select(&zero.binary("-", a)?, a)),
            3 => {
                let ty = ty.with_kind(Kind::Unsigned);
                let (x, count, last) =
                    (a.clone().cast(ty), b.cast(U32), self.literal(U32, (ty.bits - 1).into()));
                let back = self.literal(U32, 0).binary("-", &count)?.binary("&", &last)?;
                x.binary("<<", &count.binary("&", &last)?)?.binary("|", &x.binary(">>", &back)?)
            }
            4 => {
                let ty = ty.with_kind(Kind::Unsigned);
                let bit = self
                    .literal(ty, 1)
                    .binary("<<", &b.cast(U32).binary("&", &self.literal(U32, (ty.bits - 1).into()))?)?;
                a.clone().cast(ty).binary(self.pick(&["|", "^", "& ~", "&"]), &bit)
            }
            choice => {
                let wider =
                    self.integer_types().find(|wider| wider.bits == 2 * ty.bits && wider.kind == ty.kind)?;
                let (operator, count) = if choice == 5 { ("*", ty.bits) } else { ("+", 1) };
                a.clone()
                    .cast(wider)
                    .binary(operator, &b.cast(wider))?
                    .binary(">>", &self.literal(I32, count.into()))
            }
        }
    }

    fn bit_function(&mut self, operand: &Expression) -> Option<Expression> {
        let (ty, suffix) = self.pick(&[(U32, ""), (U64, "ll")]);
        let (x, spare) = (operand.clone().cast(ty), Value::BITS - ty.bits);
        let name = self.pick(&["popcount", "parity", "clz", "ctz", "ffs", "clrsb", "bswap", "~", "!"]);
        let count = |value: Value| match name {
            "popcount" => Some(value.count_ones()),
            "parity" => Some(value.count_ones() % 2),
            "clz" => (value != 0).then(|| value.leading_zeros() - spare),
            "ctz" => (value != 0).then(|| value.trailing_zeros()),
            "ffs" => Some(if value == 0 { 0 } else { value.trailing_zeros() + 1 }),
            _ => Some(
                ty.wrap(if value >> (ty.bits - 1) == 0 { value } else { !value }).leading_zeros() - spare - 1,
            ),
        };
        match name {
            "bswap" => x.map(format!("__builtin_bswap{} ({})", ty.bits, x.text), ty, |value| {
                Some(((value as u128).swap_bytes() >> spare) as Value)
            }),
            "~" => operand.map(format!("({}) ~{}", operand.ty.name, operand.text), operand.ty, |value| {
                Some(operand.ty.wrap(!value))
            }),
            "!" => operand.map(format!("!{}", operand.text), I32, |value| Some((value == 0).into())),
            _ => x.map(format!("__builtin_{name}{suffix} ({})", x.text), I32, |value| {
                count(value).map(Value::from)
            }),
        }
    }

    /// The names in capitals are macros, which need the C library only where there is one.
    fn float_function(&mut self, a: &Expression, depth: u32) -> Option<Expression> {
        let (ty, b) = (a.ty, self.value(a.ty, depth));
        let suffix = match ty.name {
            "f64" => "",
            "fld" => "l",
            _ => "f",
        };
        let call = |name: &str, operands: &[&Expression]| {
            let operands: Vec<_> = operands.iter().map(|operand| &operand.text[..]).collect();
            let start = if name.starts_with("__") {
                format!("{name}{suffix} (")
            } else {
                format!("{name} ({suffix}, ")
            };
            format!("({}) {start}{})", ty.name, operands.join(", "))
        };
        match self.below(7) {
            0 => a.map(call("__builtin_fabs", &[a]), ty, |x| Some(x.abs())),
            // Zero has two signs, which are not kept track of.
            1 => a.zip(&b, call("__builtin_copysign", &[a, &b]), ty, |x, y| {
                (y != 0).then(|| x.abs() * y.signum())
            }),
            2 => a.map(call("TRUNC", &[a]), ty, |x| Some(x - x % FLOAT_UNIT)),
            3 => a.map(call("FLOOR", &[a]), ty, |x| ty.fit(x - x.rem_euclid(FLOAT_UNIT))),
            4 => a.zip(&b, call("FMIN", &[a, &b]), ty, |x, y| Some(x.min(y))),
            5 => a.zip(&b, call("FMAX", &[a, &b]), ty, |x, y| Some(x.max(y))),
            _ => {
                let c = self.leaf(ty);
                Some(Expression { text: call("FMA", &[a, &b, &c]), ..a.binary("*", &b)?.binary("+", &c)? })
            }
        }
    }

    pub(super) fn leaf(&mut self, ty: Type) -> Expression {
        let leaf = match self.below(if self.turns.is_some() { 14 } else { 8 }) {
            0..=3 => {
                let place = self.variable(ty);
                self.read(&place)
            }
            4 | 5 => {
                let value = self.constant(ty);
                self.literal(ty, value)
            }
            6 | 7 if self.turns.is_none() => {
                let place = self.place(ty);
                self.read(&place)
            }
            6 => Expression {
                text: "i".into(),
                ty: I32,
                values: (0..self.turns.unwrap_or(1) as Value).collect(),
            },
            _ => self.element(ty),
        };
        leaf.cast(ty)
    }

    pub(super) fn literal(&self, ty: Type, value: Value) -> Expression {
        Expression { text: ty.literal(value), ty, values: vec![value; self.turns.unwrap_or(1)] }
    }

    /// Immediate fields end near powers of two.
    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let small = self.below(41) as Value - 20;
        let near_power = (1 as Value)
            .wrapping_shl(self.below(ty.bits as usize) as u32)
            .wrapping_add(self.pick(&[0, -1, 1]));
        if ty.is_float() {
            let value = self.pick(&[small * FLOAT_UNIT, small * FLOAT_UNIT / 4, near_power, -near_power]);
            return ty.fit(value).unwrap_or(FLOAT_UNIT);
        }
        ty.wrap(match self.below(7) {
            0 | 1 => small,
            2 => self.below(256) as Value,
            3 => near_power,
            4 => near_power.wrapping_neg(),
            5 => near_power << self.below(ty.bits as usize),
            _ => Value::from(self.bytes.arbitrary::<i64>().unwrap_or(0)).wrapping_mul(near_power),
        })
    }
}

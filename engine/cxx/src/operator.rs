//! What the built-in binary operators compute, and when that is undefined.

use crate::error::{Details, Error, Result};
use crate::scalar::Scalar;
use crate::symbol::{Symbol, sym};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Infix {
    Arithmetic(Arithmetic),
    Compare(Relation),
    And,
    Or,
}

/// A binary operator and how tightly it binds.
pub(crate) fn infix(symbol: Symbol) -> Option<(Infix, u8)> {
    use {Arithmetic::*, Relation::*};
    Some(match symbol {
        sym::OR => (Infix::Or, 1),
        sym::AND => (Infix::And, 2),
        sym::PIPE => (Infix::Arithmetic(Or), 3),
        sym::CARET => (Infix::Arithmetic(Xor), 4),
        sym::AMP => (Infix::Arithmetic(And), 5),
        sym::EQ => (Infix::Compare(Equal), 6),
        sym::NE => (Infix::Compare(NotEqual), 6),
        sym::LT => (Infix::Compare(Less), 7),
        sym::LE => (Infix::Compare(LessOrEqual), 7),
        sym::GT => (Infix::Compare(Greater), 7),
        sym::GE => (Infix::Compare(GreaterOrEqual), 7),
        sym::SHL => (Infix::Arithmetic(ShiftLeft), 8),
        sym::SHR => (Infix::Arithmetic(ShiftRight), 8),
        sym::PLUS => (Infix::Arithmetic(Add), 9),
        sym::MINUS => (Infix::Arithmetic(Subtract), 9),
        sym::STAR => (Infix::Arithmetic(Multiply), 10),
        sym::SLASH => (Infix::Arithmetic(Divide), 10),
        sym::PERCENT => (Infix::Arithmetic(Remainder), 10),
        _ => return None,
    })
}

#[cold]
fn oversized_shift(ty: Scalar, count: i64) -> Error {
    Details::undefined(format!("shift of a {}-bit value by {count}", 8 * ty.size()))
}

impl Arithmetic {
    pub(crate) fn is_shift(self) -> bool {
        matches!(self, Arithmetic::ShiftLeft | Arithmetic::ShiftRight)
    }

    /// Whether some operands of type `ty` make the result undefined.
    pub(crate) fn can_fail(self, ty: Scalar) -> bool {
        match self {
            Arithmetic::And | Arithmetic::Or | Arithmetic::Xor => false,
            Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply => ty.is_signed(),
            _ => true,
        }
    }

    #[inline(always)]
    pub(crate) fn apply(self, ty: Scalar, a: u64, b: u64) -> Result<u64> {
        use Arithmetic::*;
        if ty == Scalar::F64 {
            return self.apply_to_floats(f64::from_bits(a), f64::from_bits(b));
        }
        let (x, y, signed) = (a as i64, b as i64, ty.is_signed());
        let exact = match self {
            And => return Ok(a & b),
            Or => return Ok(a | b),
            Xor => return Ok(a ^ b),
            ShiftLeft | ShiftRight if b >= u64::from(8 * ty.size()) => {
                return Err(oversized_shift(ty, y));
            }
            // GCC defines a left shift into or past the sign bit.
            ShiftLeft => return Ok(ty.wrap(a << b)),
            ShiftRight => return Ok(if signed { (x >> b) as u64 } else { a >> b }),
            Divide | Remainder if b == 0 => return Err(Details::undefined("division by zero")),
            Add if signed => x.checked_add(y),
            Subtract if signed => x.checked_sub(y),
            Multiply if signed => x.checked_mul(y),
            Divide if signed => x.checked_div(y),
            Remainder if signed => x.checked_rem(y),
            Add => return Ok(ty.wrap(a.wrapping_add(b))),
            Subtract => return Ok(ty.wrap(a.wrapping_sub(b))),
            Multiply => return Ok(ty.wrap(a.wrapping_mul(b))),
            Divide => return Ok(a / b),
            Remainder => return Ok(a % b),
        };
        exact
            .map(|value| value as u64)
            .filter(|&value| ty.wrap(value) == value)
            .ok_or_else(|| self.overflow(x, y))
    }

    /// What an x86-64 computes where `apply` finds the result undefined, unless it traps.
    #[cold]
    pub(crate) fn regardless(self, ty: Scalar, a: u64, b: u64) -> Option<u64> {
        match self {
            _ if ty == Scalar::F64 => None,
            Arithmetic::Divide | Arithmetic::Remainder => None,
            _ if self.is_shift() => self.apply(ty, a, b % u64::from(8 * ty.size())).ok(),
            _ => self.apply(Scalar::U64, a, b).ok().map(|bits| ty.wrap(bits)),
        }
    }

    #[cold]
    fn overflow(self, x: i64, y: i64) -> Error {
        let sign = ["+", "-", "*", "/", "%"][self as usize];
        Details::undefined(format!("signed overflow in {x} {sign} {y}"))
    }

    fn apply_to_floats(self, x: f64, y: f64) -> Result<u64> {
        Ok(f64::to_bits(match self {
            Arithmetic::Add => x + y,
            Arithmetic::Subtract => x - y,
            Arithmetic::Multiply => x * y,
            Arithmetic::Divide => x / y,
            _ => return Err(Details::unsupported("an integer operator on a floating value")),
        }))
    }
}

impl Relation {
    #[inline]
    pub(crate) fn holds(self, ty: Scalar, a: u64, b: u64) -> bool {
        let order = match ty {
            Scalar::F64 => f64::from_bits(a).partial_cmp(&f64::from_bits(b)),
            Scalar::U64 => Some(a.cmp(&b)),
            _ => Some((a as i64).cmp(&(b as i64))),
        };
        order.map_or(self == Relation::NotEqual, |order| match self {
            Relation::Equal => order.is_eq(),
            Relation::NotEqual => order.is_ne(),
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
            Relation::Greater => order.is_gt(),
            Relation::GreaterOrEqual => order.is_ge(),
        })
    }

    /// The relation that holds of two integers exactly when this one does not.
    pub(crate) fn negated(self) -> Relation {
        match self {
            Relation::Equal => Relation::NotEqual,
            Relation::NotEqual => Relation::Equal,
            Relation::Less => Relation::GreaterOrEqual,
            Relation::LessOrEqual => Relation::Greater,
            Relation::Greater => Relation::LessOrEqual,
            Relation::GreaterOrEqual => Relation::Less,
        }
    }
}

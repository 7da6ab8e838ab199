//! Integer types and constants.

use insnfuzz_harness::generate::Dice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Constant {
    Any,
    Exactly(i64),
    PowerOfTwo,
}

impl Integer {
    pub const BOOL: Integer = Integer::unsigned(1);

    pub const fn unsigned(bits: u32) -> Integer {
        Integer { bits, is_signed: false }
    }

    pub const fn signed(bits: u32) -> Integer {
        Integer { bits, is_signed: true }
    }

    pub fn draw(dice: &mut Dice) -> Integer {
        match dice.pick(&[32, 32, 32, 32, 64, 64, 8, 8, 16, 1]) {
            1 => Integer::BOOL,
            bits => Integer { bits, is_signed: !dice.one_in(2) },
        }
    }

    pub fn with_other_sign(self) -> Integer {
        Integer { is_signed: !self.is_signed && self != Integer::BOOL, ..self }
    }

    pub fn name(self) -> String {
        let base = match self.bits {
            1 => return "_Bool".into(),
            8 => "char",
            16 => "short",
            32 => "int",
            _ => "long long",
        };
        format!("{} {base}", if self.is_signed { "signed" } else { "unsigned" })
    }

    /// The low bits of `value` as a constant of this type.
    pub fn literal(self, value: i64) -> String {
        let shift = 64 - self.bits;
        let digits = if self.is_signed {
            (value << shift >> shift).to_string()
        } else {
            format!("{}ull", (value as u64) << shift >> shift)
        };
        format!("_Literal ({}) {digits}", self.name())
    }
}

impl Constant {
    /// For a predicate that is a function of GCC, what it is likely to accept; `None` if that is no integer.
    pub fn for_predicate(name: &str) -> Option<Constant> {
        let says = |words: &[&str]| words.iter().any(|word| name.to_ascii_lowercase().contains(word));
        Some(match name {
            _ if says(&["real", "vec", "nan"]) => return None,
            _ if says(&["all_ones", "minus_one"]) => Constant::Exactly(-1),
            _ if says(&["onep", "true"]) => Constant::Exactly(1),
            _ if says(&["zerop"]) && !says(&["nonzero"]) => Constant::Exactly(0),
            _ if says(&["pow2"]) => Constant::PowerOfTwo,
            _ => Constant::Any,
        })
    }

    /// Conditions relate constants to each other and to `width`, that of the values that they apply to.
    pub fn draw(self, dice: &mut Dice, ty: Integer, width: u32, earlier: &[i64]) -> i64 {
        let (bit, top) = (1i64 << dice.below(ty.bits as usize), 1i64 << (ty.bits - 1));
        let (other, width) = (dice.try_pick(earlier).unwrap_or(1), i64::from(width));
        match (self, dice.below(16)) {
            (Constant::Exactly(value), _) => value,
            (Constant::PowerOfTwo, 0..=3) | (Constant::Any, 0) => top,
            (Constant::PowerOfTwo, _) | (Constant::Any, 1) => bit,
            (_, 2 | 3) => dice.pick(&[0, 1, -1, 2]),
            (_, 4..=6) => dice.below(10) as i64,
            (_, 7) => dice.pick(&[width - 1, width - 1, width, width - 8]),
            (_, 8) => dice.pick(&[bit.wrapping_sub(1), bit.wrapping_neg(), !bit]),
            (_, 9) => dice.pick(&[top.wrapping_sub(1), top.wrapping_sub(2), top + 1, -2, 255, 8]),
            (_, 10 | 11) => other,
            (_, 12 | 13) => dice.pick(&[
                other.wrapping_add(1),
                other.wrapping_sub(1),
                !other,
                other.wrapping_neg(),
                width.wrapping_sub(other),
                other.wrapping_mul(3),
            ]),
            (_, 14) => -(dice.below(10) as i64),
            _ => dice.word() as i64,
        }
    }
}

//! Floating-point constants, in the form of GCC's `real_value`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RealClass {
    #[default]
    Zero,
    Normal,
    Infinite,
    Nan,
}

/// A normal value is `0.significand * 2^exponent`, with the top bit of the significand set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Real {
    pub class: RealClass,
    pub decimal: bool,
    pub negative: bool,
    pub signalling: bool,
    pub canonical: bool,
    pub exponent: i32,
    /// Least significant word first.
    pub significand: [u64; 3],
}

impl Real {
    pub fn from_words(words: [u64; 4]) -> Real {
        let [head, significand @ ..] = words;
        let classes = [RealClass::Zero, RealClass::Normal, RealClass::Infinite, RealClass::Nan];
        Real {
            class: classes[head as usize & 3],
            decimal: head & 4 != 0,
            negative: head & 8 != 0,
            signalling: head & 16 != 0,
            canonical: head & 32 != 0,
            exponent: head as i32 >> 6,
            significand,
        }
    }

    pub fn to_words(self) -> [u64; 4] {
        let head = self.class as u32
            | u32::from(self.decimal) << 2
            | u32::from(self.negative) << 3
            | u32::from(self.signalling) << 4
            | u32::from(self.canonical) << 5
            | (self.exponent as u32) << 6;
        let [low, middle, high] = self.significand;
        [head.into(), low, middle, high]
    }

    /// Exact, except that every NaN becomes the canonical quiet one.
    pub fn from_f64(value: f64) -> Real {
        let zero = Real { negative: value.is_sign_negative(), ..Real::default() };
        if value.is_nan() {
            return Real { class: RealClass::Nan, canonical: true, ..zero };
        } else if value.is_infinite() {
            return Real { class: RealClass::Infinite, ..zero };
        } else if value == 0.0 {
            return zero;
        }
        let biased = (value.to_bits() >> 52) as i32 & 0x7ff;
        let fraction = value.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        let shift = fraction.leading_zeros();
        Real {
            class: RealClass::Normal,
            exponent: biased.max(1) - 1075 + 64 - shift as i32,
            significand: [0, 0, fraction << shift],
            ..zero
        }
    }
}

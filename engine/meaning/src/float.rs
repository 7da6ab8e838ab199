//! Operations on binary floats, rounded to nearest.

use std::cmp::Ordering;

use insnfuzz_rtl::{Code, ModeInfo, Real, RealClass};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::value::Bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Brain,
    Single,
    Double,
    Extended,
    Quad,
}

/// Evaluates `$body` with `$T` as the format's type.
macro_rules! in_format {
    ($format:expr, $T:ident => $body:expr) => {
        in_format!($format, $T, $body, Half: Half, Brain: BFloat, Single: Single, Double: Double,
            Extended: X87DoubleExtended, Quad: Quad)
    };
    ($format:expr, $T:ident, $body:expr, $($name:ident: $ty:ty),*) => {
        match $format { $(Format::$name => { type $T = $ty; $body })* }
    };
}

impl Format {
    pub fn of(info: &ModeInfo) -> Option<Format> {
        Some(match info.real_format.as_deref()? {
            "ieee_half" => Format::Half,
            "arm_bfloat_half" => Format::Brain,
            "ieee_single" => Format::Single,
            "ieee_double" => Format::Double,
            "ieee_extended_intel_96" | "ieee_extended_intel_128" => Format::Extended,
            "ieee_quad" => Format::Quad,
            _ => return None,
        })
    }

    /// Without padding.
    pub fn bits(self) -> u32 {
        in_format!(self, T => T::BITS as u32)
    }

    /// Of the significand, with its leading bit.
    pub fn precision(self) -> u32 {
        in_format!(self, T => T::PRECISION as u32)
    }

    fn sign(self) -> u128 {
        1 << (self.bits() - 1)
    }

    /// Every format fits in the widest.
    fn widened(self, a: Bits) -> Option<Quad> {
        a.unsigned(self.bits())
            .map(|bits| in_format!(self, T => T::from_bits(bits).convert(&mut false).value))
    }

    fn narrowed(self, value: Quad) -> Bits {
        self.result(in_format!(self, T => FloatConvert::<T>::convert(value, &mut false).value.to_bits()))
    }

    /// Of a NaN, only the exponent is certain.
    fn result(self, bits: u128) -> Bits {
        let (is_nan, infinity) = in_format!(self, T => (T::from_bits(bits).is_nan(), T::INFINITY.to_bits()));
        if is_nan { Bits::new(infinity, infinity) } else { Bits::exact(bits, self.bits()) }
    }

    /// A NaN is the default quiet one.
    pub fn encode(self, value: f64) -> u128 {
        let value = Double::from_bits(value.to_bits().into());
        in_format!(self, T => FloatConvert::<T>::convert(value, &mut false).value.to_bits())
    }

    /// The nearest double.
    pub fn decode(self, a: Bits) -> Option<f64> {
        Some(f64::from_bits(
            FloatConvert::<Double>::convert(self.widened(a)?, &mut false).value.to_bits() as u64
        ))
    }

    /// What is left of a result where the compiler may ignore NaNs, infinities and the sign of zero.
    pub(crate) fn relaxed(self, a: Bits) -> Bits {
        match self.widened(a) {
            Some(value) if value.is_zero() => Bits::new(a.value, a.known & !self.sign()),
            Some(value) if value.is_finite() => a,
            _ => Bits::UNKNOWN,
        }
    }

    pub(crate) fn constant(self, real: Real) -> Bits {
        let [_, low, high] = real.significand.map(u128::from);
        let magnitude = match real.class {
            RealClass::Zero => Quad::ZERO,
            RealClass::Infinite => Quad::INFINITY,
            RealClass::Nan => Quad::NAN,
            RealClass::Normal => Quad::from_u128(high << 64 | low).value.scalbn(real.exponent - 128),
        };
        self.narrowed(if real.negative { -magnitude } else { magnitude })
    }

    pub(crate) fn convert(self, a: Bits, from: Format) -> Bits {
        from.widened(a).map_or(Bits::UNKNOWN, |value| self.narrowed(value))
    }

    pub(crate) fn of_integer(self, a: Bits, width: u32, is_signed: bool) -> Bits {
        let bits = match is_signed {
            true => a.signed(width).map(|x| in_format!(self, T => T::from_i128(x).value.to_bits())),
            false => a.unsigned(width).map(|x| in_format!(self, T => T::from_u128(x).value.to_bits())),
        };
        bits.map_or(Bits::UNKNOWN, |bits| self.result(bits))
    }

    /// Unknown if the integer cannot hold it.
    pub(crate) fn to_integer(self, a: Bits, width: u32, is_signed: bool) -> Bits {
        let Some(value) = self.widened(a) else { return Bits::UNKNOWN };
        let whole = match is_signed {
            true => value.to_i128(width as usize).map(|whole| whole as u128),
            false => value.to_u128(width as usize),
        };
        if whole.status.contains(Status::INVALID_OP) {
            Bits::UNKNOWN
        } else {
            Bits::exact(whole.value, width)
        }
    }

    /// `Some(None)` if they are unordered.
    pub(crate) fn compare(self, a: Bits, b: Bits) -> Option<Option<Ordering>> {
        Some(self.widened(a)?.partial_cmp(&self.widened(b)?))
    }

    pub(crate) fn unary(self, code: Code, a: Bits) -> Option<Bits> {
        let value = self.widened(a);
        let exact = match code {
            Code::NEG => value.map(|x| -x),
            Code::ABS => value.map(Float::abs),
            Code::FIX => value.map(|x| x.round_to_integral(Round::TowardZero).value),
            // A double's root rounds rightly again to a format of less than half its precision.
            Code::SQRT if self.bits() <= 64 => {
                return Some(self.decode(a).map_or(Bits::UNKNOWN, |x| self.result(self.encode(x.sqrt()))));
            }
            Code::SQRT => None,
            _ => return None,
        };
        Some(exact.map_or(Bits::UNKNOWN, |value| self.narrowed(value)))
    }

    pub(crate) fn binary(self, code: Code, a: Bits, b: Bits) -> Option<Bits> {
        let operands = a.unsigned(self.bits()).zip(b.unsigned(self.bits()));
        macro_rules! rounded {
            ($operator:tt) => {
                operands.map_or(Bits::UNKNOWN, |(x, y)| {
                    self.result(in_format!(self, T => (T::from_bits(x) $operator T::from_bits(y)).value.to_bits()))
                })
            };
        }
        Some(match code {
            Code::PLUS => rounded!(+),
            Code::MINUS => rounded!(-),
            Code::MULT => rounded!(*),
            Code::DIV => rounded!(/),
            Code::SMIN | Code::SMAX => match self.compare(a, b).flatten() {
                Some(Ordering::Equal) => a.either(b),
                Some(order) if order.is_lt() == (code == Code::SMIN) => a,
                Some(_) => b,
                None => Bits::UNKNOWN,
            },
            Code::COPYSIGN => {
                let (magnitude, sign) = (self.unary(Code::ABS, a)?, self.sign());
                Bits::new(magnitude.value | b.value & sign, magnitude.known & (b.known | !sign))
            }
            _ => return None,
        })
    }

    pub(crate) fn fused(self, operands: [Bits; 3]) -> Bits {
        let [Some(a), Some(b), Some(c)] = operands.map(|operand| operand.unsigned(self.bits())) else {
            return Bits::UNKNOWN;
        };
        self.result(
            in_format!(self, T => T::from_bits(a).mul_add(T::from_bits(b), T::from_bits(c)).value.to_bits()),
        )
    }
}

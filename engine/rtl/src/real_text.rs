//! Floating-point constants as text.

use crate::{ModeClass, ModeInfo, Real, RealClass};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use std::fmt;

const QUAD_FRACTION_BITS: u32 = 112;
/// The exponent of the last bit of the smallest quad.
const QUAD_MIN_EXPONENT: i32 = -16494;
const DECIMAL_BIAS: i32 = 6176;
const DECIMAL_COEFFICIENT_BITS: u32 = 113;
/// GCC prints at most 60 characters, and conversion takes quadratic time.
const LONGEST_NUMBER: usize = 200;

impl Real {
    /// Reads a number as a dump prints it for `mode`. Hexadecimal is taken exactly; decimal is rounded to the mode.
    pub fn parse(text: &str, mode: &ModeInfo) -> Option<Real> {
        let negative = text.starts_with('-');
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let nan = Real { class: RealClass::Nan, canonical: true, ..Real::default() };
        let magnitude = match digits {
            _ if digits.len() > LONGEST_NUMBER => return None,
            "Inf" | "Infinity" => Real { class: RealClass::Infinite, ..Real::default() },
            "QNaN" | "NaN" => nan,
            "SNaN" | "sNaN" => Real { signalling: true, ..nan },
            _ if digits.starts_with("0x") => parse_hexadecimal(&digits[2..])?,
            _ if mode.class == ModeClass::DecimalFloat => parse_decimal_float(digits, negative)?,
            _ => parse_rounded(digits, mode)?,
        };
        Some(Real { negative, ..magnitude })
    }

    fn from_quad(value: Quad) -> Real {
        let bits = value.to_bits();
        let biased = (bits >> QUAD_FRACTION_BITS) as i32 & 0x7fff;
        let fraction = bits & ((1 << QUAD_FRACTION_BITS) - 1) | u128::from(biased != 0) << QUAD_FRACTION_BITS;
        if value.is_infinite() {
            return Real { class: RealClass::Infinite, ..Real::default() };
        } else if value.is_zero() {
            return Real::default();
        }
        let shift = fraction.leading_zeros();
        Real {
            class: RealClass::Normal,
            exponent: biased.max(1) - 1 + QUAD_MIN_EXPONENT + 128 - shift as i32,
            significand: [0, (fraction << shift) as u64, (fraction << shift >> 64) as u64],
            ..Real::default()
        }
    }

    /// The magnitude of a normal binary value.
    fn to_quad(self) -> Quad {
        let top = u128::from(self.significand[2]) << 64 | u128::from(self.significand[1]);
        Quad::from_u128(top).value.scalbn(self.exponent - 128)
    }

    /// The nearest `f64` to a binary value.
    pub fn to_f64(self) -> f64 {
        let magnitude = match self.class {
            RealClass::Zero => 0.0,
            RealClass::Infinite => f64::INFINITY,
            RealClass::Nan => f64::NAN,
            RealClass::Normal => {
                let double: Double = self.to_quad().convert(&mut false).value;
                f64::from_bits(double.to_bits() as u64)
            }
        };
        if self.negative { -magnitude } else { magnitude }
    }

    /// The exact value, as in the brackets of a dump: `0x0.8p+1`.
    pub fn hexadecimal(self) -> String {
        let sign = if self.negative { "-" } else { "" };
        match self.class {
            RealClass::Infinite | RealClass::Nan => self.to_string(),
            _ if self.decimal => "N/A".into(),
            RealClass::Zero => format!("{sign}0x0.0p+0"),
            RealClass::Normal => {
                let [low, middle, high] = self.significand;
                let digits = format!("{high:016x}{middle:016x}{low:016x}");
                format!("{sign}0x0.{}p{:+}", digits.trim_end_matches('0'), self.exponent)
            }
        }
    }
}

/// Decimal, with enough digits to identify the value in any IEEE mode.
impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_number = matches!(self.class, RealClass::Zero | RealClass::Normal);
        f.write_str(if self.negative {
            "-"
        } else if is_number {
            ""
        } else {
            "+"
        })?;
        match self.class {
            RealClass::Zero => f.write_str("0.0"),
            RealClass::Infinite => f.write_str("Inf"),
            RealClass::Nan => f.write_str(if self.signalling { "SNaN" } else { "QNaN" }),
            RealClass::Normal if self.decimal => {
                let bits = u128::from(self.significand[1]) << 64 | u128::from(self.significand[0]);
                let exponent = ((bits >> DECIMAL_COEFFICIENT_BITS) as i32 & 0x3fff) - DECIMAL_BIAS;
                write!(f, "{}E{exponent:+}", bits & ((1 << DECIMAL_COEFFICIENT_BITS) - 1))
            }
            RealClass::Normal => {
                // A width of 0 selects the scientific form.
                f.write_str(&format!("{:1$}", self.to_quad(), 0).to_lowercase())
            }
        }
    }
}

/// Splits `12.34e5` into its digits and the exponent of the last one; `scale` is the exponent of one digit.
fn split_number(text: &str, exponent_letters: [char; 2], scale: i32) -> Option<(String, i32)> {
    let (mantissa, exponent) = text.split_once(exponent_letters).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() < 1 << 24)?;
    let digits = format!("{whole}{fraction}");
    let is_number = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_number.then(|| (digits, exponent - scale * fraction.len() as i32))
}

fn parse_hexadecimal(text: &str) -> Option<Real> {
    let (digits, exponent) = split_number(text, ['p', 'P'], 4)?;
    let digits = digits.trim_start_matches('0');
    if digits.is_empty() {
        return Some(Real::default());
    } else if digits.len() > 48 {
        return None;
    }
    let padded = format!("{digits:0<48}");
    let high = u128::from_str_radix(&padded[..32], 16).ok()?;
    let low = u128::from_str_radix(&padded[32..], 16).ok()?;
    let shift = high.leading_zeros();
    let (high, low) = (high << shift | low << shift >> 64, (low << shift) as u64);
    Some(Real {
        class: RealClass::Normal,
        exponent: exponent + 4 * digits.len() as i32 - shift as i32,
        significand: [low, high as u64, (high >> 64) as u64],
        ..Real::default()
    })
}

/// GCC keeps every decimal float as a decimal128; this is its binary-integer encoding.
fn parse_decimal_float(text: &str, negative: bool) -> Option<Real> {
    let (digits, exponent) = split_number(text, ['e', 'E'], 1)?;
    let coefficient = digits.parse::<u128>().ok().filter(|&value| value < 10u128.pow(34))?;
    let biased = u128::try_from(exponent + DECIMAL_BIAS).ok().filter(|&biased| biased < 3 << 12)?;
    let bits = u128::from(negative) << 127 | biased << DECIMAL_COEFFICIENT_BITS | coefficient;
    let significand = [bits as u64, (bits >> 64) as u64, 0];
    Some(Real { class: RealClass::Normal, decimal: true, significand, ..Real::default() })
}

fn parse_rounded(text: &str, mode: &ModeInfo) -> Option<Real> {
    fn through<F: Float + FloatConvert<Quad>>(text: &str) -> Option<Quad> {
        Some(text.parse::<F>().ok()?.convert(&mut false).value)
    }
    let (digits, exponent) = split_number(text, ['e', 'E'], 1)?;
    if !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let text = format!("{digits}e{exponent}");
    let format = mode.real_format.as_deref().unwrap_or_default();
    let value = match mode.size.0 {
        2 if format.contains("bfloat") => through::<BFloat>(&text),
        2 => through::<Half>(&text),
        4 => through::<Single>(&text),
        8 => through::<Double>(&text),
        _ if format.contains("extended_intel") => through::<X87DoubleExtended>(&text),
        _ => through::<Quad>(&text),
    };
    value.map(Real::from_quad)
}

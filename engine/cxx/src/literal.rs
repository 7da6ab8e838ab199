//! The values of number, character and string literals.

use crate::error::{Details, Result};
use crate::scalar::Scalar;

pub(crate) fn number(text: &str) -> Result<(u64, Scalar)> {
    let bad = || Details::unsupported(format!("the number `{text}`"));
    let lower = text.to_ascii_lowercase();
    let (radix, digits) = match lower.as_bytes() {
        [b'0', b'x', ..] if lower.contains('p') => {
            return Ok((hexadecimal_float(&lower[2..]).ok_or_else(bad)?.to_bits(), Scalar::F64));
        }
        [b'0', b'x', ..] => (16, &lower[2..]),
        [b'0', b'b', ..] => (2, &lower[2..]),
        _ if lower.contains(['.', 'e']) => {
            let value: f64 = lower.trim_end_matches(['f', 'l']).parse().map_err(|_| bad())?;
            return Ok((value.to_bits(), Scalar::F64));
        }
        [b'0', ..] => (8, &lower[..]),
        _ => (10, &lower[..]),
    };
    let (digits, suffix) = digits.split_at(digits.trim_end_matches(['u', 'l']).len());
    let value = u64::from_str_radix(digits, radix).map_err(|_| bad())?;
    let (unsigned, long) = (suffix.contains('u'), suffix.contains('l'));
    let ty = if !unsigned && !long && value <= i32::MAX as u64 {
        Scalar::I32
    } else if !long && (unsigned || radix != 10) && value <= u64::from(u32::MAX) {
        Scalar::U32
    } else if !unsigned && value <= i64::MAX as u64 {
        Scalar::I64
    } else {
        Scalar::U64
    };
    Ok((value, ty))
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.trim_end_matches(['f', 'l']).split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    Some(
        significand as f64 * 2f64.powi(exponent.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?),
    )
}

pub(crate) fn character(text: &str) -> Result<u64> {
    match string(text)[..] {
        [byte] => Ok(byte as i8 as u64),
        _ => Err(Details::unsupported(format!("the character {text}"))),
    }
}

/// The bytes between a literal's quotes, with escapes resolved.
pub(crate) fn string(text: &str) -> Vec<u8> {
    let mut rest = text.as_bytes().get(1..text.len() - 1).unwrap_or(&[]);
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        if rest.first().is_some_and(|digit| (b'0'..=b'7').contains(digit)) {
            bytes.push(digits(&mut rest, 8, 3));
            continue;
        }
        match rest.split_off_first().copied() {
            Some(b'\n') | None => {}
            Some(b'\r') => rest = rest.strip_prefix(b"\n").unwrap_or(rest),
            Some(b'x') => bytes.push(digits(&mut rest, 16, usize::MAX)),
            Some(letter) => {
                let named = b"abtnvfr".iter().position(|&name| name == letter);
                bytes.push(named.map_or(if letter == b'e' { 0x1b } else { letter }, |index| 7 + index as u8));
            }
        }
    }
    bytes
}

fn digits(rest: &mut &[u8], radix: u32, most: usize) -> u8 {
    let mut value = 0u32;
    for _ in 0..most {
        let Some(digit) = rest.first().and_then(|&byte| char::from(byte).to_digit(radix)) else { break };
        value = value.wrapping_mul(radix).wrapping_add(digit);
        *rest = &rest[1..];
    }
    value as u8
}

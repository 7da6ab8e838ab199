//! `printf` formats, for integers, characters and strings.

use super::{Evaluate, Host, Text};
use crate::error::{Details, Result};
use crate::scalar::Scalar;

const MAX_WIDTH: usize = 4096;

#[derive(Default)]
struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    length: &'a [u8],
}

#[inline(always)]
fn take<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) =
        rest.split_at(rest.iter().take_while(|byte| allowed.iter().any(|other| other == *byte)).count());
    taken
}

pub(super) fn format<H: Host>(
    host: &mut H,
    format: u64,
    mut arguments: u64,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (address, mut format) = (format, Text::new());
    // The commonest formats are one conversion and nothing else.
    let only_type = match host.bytes_from(address, 1)? {
        [b'%', b's', 0, ..] => {
            let string = host.load(arguments, Scalar::U64)?;
            return host.append_string(string, out);
        }
        [b'%', b'd', 0, ..] => Some(Scalar::I32),
        [b'%', b'l', b'd', 0, ..] => Some(Scalar::I64),
        _ => None,
    };
    if let Some(ty) = only_type {
        let value = ty.wrap(host.load(arguments, Scalar::U64)?) as i64;
        itoa::Buffer::new().format(value).bytes().for_each(|digit| out.push(digit));
        return Ok(());
    }
    format.extend_from_slice(host.string(address)?);
    let mut next = |host: &mut H| {
        arguments = arguments.wrapping_add(8);
        host.load(arguments.wrapping_sub(8), Scalar::U64)
    };
    let mut rest = &format[..];
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let mut number = |rest: &mut &[u8]| -> Result<usize> {
            let value = match take(rest, b"*") {
                [] => take(rest, b"0123456789")
                    .iter()
                    .fold(0, |n: usize, digit| (n * 10 + usize::from(digit - b'0')).min(MAX_WIDTH)),
                _ => next(host)? as u32 as usize,
            };
            Ok(value.min(MAX_WIDTH))
        };
        let mut conversion = Conversion {
            flags: take(&mut rest, b"-+ #0"),
            width: number(&mut rest)?,
            ..Conversion::default()
        };
        if !take(&mut rest, b".").is_empty() {
            conversion.precision = Some(number(&mut rest)?);
        }
        conversion.length = take(&mut rest, b"hlzjt");
        let start = out.len();
        match rest.split_off_first().copied().unwrap_or(0) {
            b'%' => out.push(b'%'),
            b'c' => out.push(next(host)? as u8),
            b's' => {
                let address = next(host)?;
                host.append_string(address, out)?;
                out.truncate(conversion.precision.map_or(usize::MAX, |most| start + most));
            }
            letter @ (b'd' | b'i' | b'u' | b'x' | b'X' | b'o') => {
                conversion.integer(letter, next(host)?, out)
            }
            other => return Err(Details::unsupported(format!("the format `%{}`", char::from(other)))),
        }
        if let Some(padding @ 1..) = conversion.width.checked_sub(out.len() - start) {
            let at = if conversion.flags.contains(&b'-') { out.len() } else { start };
            out.splice(at..at, std::iter::repeat_n(b' ', padding));
        }
    }
    Ok(())
}

impl Conversion<'_> {
    fn integer(&self, letter: u8, bits: u64, out: &mut Vec<u8>) {
        let has = |flag| !self.flags.is_empty() && self.flags.contains(&flag);
        let signed = matches!(letter, b'd' | b'i');
        let types = match self.length {
            b"" => [Scalar::U32, Scalar::I32],
            b"h" => [Scalar::U16, Scalar::I16],
            b"hh" => [Scalar::U8, Scalar::I8],
            _ => [Scalar::U64, Scalar::I64],
        };
        let value = types[usize::from(signed)].wrap(bits);
        let (prefix, mut magnitude, base) = match letter {
            _ if signed && (value as i64) < 0 => ("-", value.wrapping_neg(), 10),
            _ if signed && has(b'+') => ("+", value, 10),
            _ if signed && has(b' ') => (" ", value, 10),
            b'x' => ("0x", value, 16),
            b'X' => ("0X", value, 16),
            b'o' => ("0", value, 8),
            _ => ("", value, 10),
        };
        let prefix = if signed || (has(b'#') && value != 0) { prefix } else { "" };
        let zero_filled = if has(b'0') && !has(b'-') { self.width.saturating_sub(prefix.len()) } else { 0 };
        prefix.bytes().for_each(|byte| out.push(byte));
        let (start, least) = (out.len(), self.precision.unwrap_or(zero_filled).max(1));
        let digits = if letter == b'X' { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        while magnitude != 0 || out.len() - start < least {
            // A division by a constant is much quicker.
            let rest = if base == 10 { magnitude / 10 } else { magnitude / base };
            out.push(digits[(magnitude - rest * base) as usize]);
            magnitude = rest;
        }
        out[start..].reverse();
    }
}

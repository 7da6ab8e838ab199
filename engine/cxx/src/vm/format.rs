//! `printf` formats, for integers, characters and strings.

use super::{Evaluate, Host};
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

fn take<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| allowed.contains(byte)).count());
    taken
}

pub(super) fn format<H: Host>(host: &mut H, format: u64, mut arguments: u64) -> Result<Vec<u8>> {
    let format: smallvec::SmallVec<[u8; 64]> = host.string(format)?.into();
    let mut next = |host: &mut H| {
        arguments = arguments.wrapping_add(8);
        host.load(arguments.wrapping_sub(8), Scalar::U64)
    };
    let (mut rest, mut out) = (&format[..], Vec::with_capacity(format.len() + 16));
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
        let text = match rest.split_off_first().copied().unwrap_or(0) {
            b'%' => vec![b'%'],
            b'c' => vec![next(host)? as u8],
            b's' => {
                let address = next(host)?;
                let string = host.string(address)?;
                string[..string.len().min(conversion.precision.unwrap_or(usize::MAX))].to_vec()
            }
            letter @ (b'd' | b'i' | b'u' | b'x' | b'X' | b'o') => {
                conversion.integer(letter, next(host)?).into_bytes()
            }
            other => return Err(Details::unsupported(format!("the format `%{}`", char::from(other)))),
        };
        let padding = vec![b' '; conversion.width.saturating_sub(text.len())];
        out.extend(if conversion.flags.contains(&b'-') { [text, padding] } else { [padding, text] }.concat());
    }
    Ok(out)
}

impl Conversion<'_> {
    fn integer(&self, letter: u8, bits: u64) -> String {
        let has = |flag| self.flags.contains(&flag);
        let signed = matches!(letter, b'd' | b'i');
        let types = match self.length {
            b"" => [Scalar::U32, Scalar::I32],
            b"h" => [Scalar::U16, Scalar::I16],
            b"hh" => [Scalar::U8, Scalar::I8],
            _ => [Scalar::U64, Scalar::I64],
        };
        let value = types[usize::from(signed)].wrap(bits);
        let (prefix, digits) = match letter {
            _ if signed && (value as i64) < 0 => ("-", value.wrapping_neg().to_string()),
            _ if signed && has(b'+') => ("+", value.to_string()),
            _ if signed && has(b' ') => (" ", value.to_string()),
            b'x' => ("0x", format!("{value:x}")),
            b'X' => ("0X", format!("{value:X}")),
            b'o' => ("0", format!("{value:o}")),
            _ => ("", value.to_string()),
        };
        let prefix = if signed || (has(b'#') && value != 0) { prefix } else { "" };
        let zero_filled = if has(b'0') && !has(b'-') { self.width.saturating_sub(prefix.len()) } else { 0 };
        format!("{prefix}{digits:0>0$}", self.precision.unwrap_or(zero_filled))
    }
}

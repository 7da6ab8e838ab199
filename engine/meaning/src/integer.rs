//! Operations on integers of up to 128 bits. A result may have stray bits above its width.

use insnfuzz_rtl::Code;

use crate::value::{Bits, low_bits};

/// Carries go upwards, so a result is known below the lowest unknown bit.
fn carrying(a: Bits, b: Bits, result: u128) -> Bits {
    Bits::new(result, low_bits((a.known & b.known).trailing_ones()))
}

fn known(result: Option<u128>) -> Bits {
    result.map_or(Bits::UNKNOWN, |value| Bits::exact(value, u128::BITS))
}

fn clamp(value: i128, width: u32, is_signed: bool) -> u128 {
    let most = low_bits(width - u32::from(is_signed)) as i128;
    value.clamp(if is_signed { !most } else { 0 }, most) as u128
}

/// `None` if the code is not one of these. `from` is the operand's width.
pub fn unary(code: Code, a: Bits, from: u32, width: u32) -> Option<Bits> {
    let (unsigned, signed, spare) = (a.unsigned(from), a.signed(from), u128::BITS - from);
    let count =
        |count: fn(u128, u32) -> Option<u32>| known(unsigned.and_then(|x| count(x, spare)).map(u128::from));
    let narrow = signed.filter(|_| from < u128::BITS || width < u128::BITS);
    Some(match code {
        Code::NOT => Bits::new(!a.value, a.known),
        Code::NEG => carrying(a, a, a.value.wrapping_neg()),
        Code::ABS => known(signed.map(i128::unsigned_abs)),
        Code::TRUNCATE => a,
        Code::SIGN_EXTEND | Code::ZERO_EXTEND => a.extended(from, code == Code::SIGN_EXTEND),
        Code::SS_NEG => known(narrow.map(|x| clamp(-x, width, true))),
        Code::SS_ABS => known(narrow.map(|x| clamp(x.abs(), width, true))),
        Code::SS_TRUNCATE => known(narrow.map(|x| clamp(x, width, true))),
        Code::US_TRUNCATE => known(unsigned.map(|x| x.min(low_bits(width)))),
        Code::BSWAP => a.moved(|x| x.swap_bytes() >> spare),
        Code::BITREVERSE => a.moved(|x| x.reverse_bits() >> spare),
        Code::POPCOUNT => count(|x, _| Some(x.count_ones())),
        Code::PARITY => count(|x, _| Some(x.count_ones() % 2)),
        Code::FFS => count(|x, _| Some(if x == 0 { 0 } else { x.trailing_zeros() + 1 })),
        Code::CLZ => count(|x, spare| (x != 0).then(|| x.leading_zeros() - spare)),
        Code::CTZ => count(|x, _| (x != 0).then(|| x.trailing_zeros())),
        Code::CLRSB => known(signed.map(|x| ((x ^ x >> 127).leading_zeros() - spare - 1).into())),
        _ => return None,
    })
}

pub fn is_shift(code: Code) -> bool {
    use Code as C;
    matches!(
        code,
        C::ASHIFT | C::ASHIFTRT | C::LSHIFTRT | C::ROTATE | C::ROTATERT | C::SS_ASHIFT | C::US_ASHIFT
    )
}

pub fn shift(code: Code, a: Bits, count: Option<u128>, width: u32) -> Bits {
    let Some(count) = count.filter(|&count| count < width.into()).map(|count| count as u32) else {
        return Bits::UNKNOWN;
    };
    let rotate =
        |left: u32| a.moved(|x| x << left | (x & low_bits(width)).checked_shr(width - left).unwrap_or(0));
    match code {
        Code::ASHIFT => a.moved(|x| x << count),
        Code::LSHIFTRT => a.extended(width, false).moved(|x| x >> count),
        Code::ASHIFTRT => a.extended(width, true).moved(|x| (x as i128 >> count) as u128),
        Code::ROTATE => rotate(count),
        Code::ROTATERT => rotate((width - count) % width),
        _ => Bits::UNKNOWN,
    }
}

pub fn is_division(code: Code) -> bool {
    matches!(code, Code::DIV | Code::UDIV | Code::MOD | Code::UMOD)
}

pub fn binary(code: Code, a: Bits, b: Bits, width: u32) -> Option<Bits> {
    let (unsigned, signed) = (a.unsigned(width).zip(b.unsigned(width)), a.signed(width).zip(b.signed(width)));
    // These need room for the exact result.
    let on_narrow = |is_signed: bool, compute: &dyn Fn(i128, i128) -> u128| {
        let operands = if is_signed { signed } else { unsigned.map(|(x, y)| (x as i128, y as i128)) };
        known(operands.filter(|_| width <= 64).map(|(x, y)| compute(x, y)))
    };
    let quotient = signed.and_then(|(x, y)| x.checked_div(y).filter(|&q| q <= low_bits(width - 1) as i128));
    let (zeros, ones) = (a.known & !a.value | b.known & !b.value, a.value | b.value);
    Some(match code {
        Code::PLUS => carrying(a, b, a.value.wrapping_add(b.value)),
        Code::MINUS => carrying(a, b, a.value.wrapping_sub(b.value)),
        Code::MULT => carrying(a, b, a.value.wrapping_mul(b.value)),
        Code::AND => Bits::new(a.value & b.value, a.known & b.known | zeros),
        Code::IOR => Bits::new(ones, a.known & b.known | ones),
        Code::XOR => Bits::new(a.value ^ b.value, a.known & b.known),
        Code::DIV => known(quotient.map(|q| q as u128)),
        Code::MOD => known(signed.filter(|_| quotient.is_some()).map(|(x, y)| (x % y) as u128)),
        Code::UDIV => known(unsigned.and_then(|(x, y)| x.checked_div(y))),
        Code::UMOD => known(unsigned.and_then(|(x, y)| x.checked_rem(y))),
        Code::SMIN => known(signed.map(|(x, y)| x.min(y) as u128)),
        Code::SMAX => known(signed.map(|(x, y)| x.max(y) as u128)),
        Code::UMIN => known(unsigned.map(|(x, y)| x.min(y))),
        Code::UMAX => known(unsigned.map(|(x, y)| x.max(y))),
        Code::SMUL_HIGHPART => on_narrow(true, &|x, y| ((x * y) >> width) as u128),
        Code::UMUL_HIGHPART => on_narrow(false, &|x, y| (x as u128 * y as u128) >> width),
        Code::SS_PLUS | Code::US_PLUS | Code::SS_MINUS | Code::US_MINUS => {
            let is_signed = matches!(code, Code::SS_PLUS | Code::SS_MINUS);
            let sign = if matches!(code, Code::SS_PLUS | Code::US_PLUS) { 1 } else { -1 };
            on_narrow(is_signed, &|x, y| clamp(x + sign * y, width, is_signed))
        }
        _ => return None,
    })
}

//! Comparisons. A condition register holds how its operands were related, one bit for each way.

use std::cmp::Ordering;

use insnfuzz_rtl::Code;

use crate::Layout;
use crate::value::Bits;

const EQUAL: u128 = 1;
const LESS: u128 = 2;
const GREATER: u128 = 4;
const UNORDERED: u128 = 8;
const BELOW: u128 = 16;
const ABOVE: u128 = 32;
const WAYS: u32 = 6;

pub fn relate(a: Bits, b: Bits, layout: Layout) -> Bits {
    let way = |order: Ordering, less, greater| [less, EQUAL, greater][(order as i8 + 1) as usize];
    if let Some(format) = layout.float {
        let ways =
            format.compare(a, b).map(|order| order.map_or(UNORDERED, |order| way(order, LESS, GREATER)));
        return ways.map_or(Bits::UNKNOWN, |ways| Bits::new(ways, EQUAL | LESS | GREATER | UNORDERED));
    }
    let (a, b) = (a.cut(layout.bits), b.cut(layout.bits));
    match a.signed(layout.bits).zip(b.signed(layout.bits)) {
        Some((x, y)) => {
            Bits::exact(way(x.cmp(&y), LESS, GREATER) | way(a.value.cmp(&b.value), BELOW, ABOVE), WAYS)
        }
        None => Bits::UNKNOWN,
    }
}

pub fn holds(code: Code, related: Bits) -> Option<bool> {
    let ways = match code {
        Code::NE => return holds(Code::EQ, related).map(|equal| !equal),
        Code::EQ => EQUAL,
        Code::LT => LESS,
        Code::LE => LESS | EQUAL,
        Code::GT => GREATER,
        Code::GE => GREATER | EQUAL,
        Code::LTU => BELOW,
        Code::LEU => BELOW | EQUAL,
        Code::GTU => ABOVE,
        Code::GEU => ABOVE | EQUAL,
        Code::LTGT => LESS | GREATER,
        Code::ORDERED => LESS | GREATER | EQUAL,
        Code::UNORDERED => UNORDERED,
        Code::UNEQ => UNORDERED | EQUAL,
        Code::UNLT => UNORDERED | LESS,
        Code::UNLE => UNORDERED | LESS | EQUAL,
        Code::UNGT => UNORDERED | GREATER,
        Code::UNGE => UNORDERED | GREATER | EQUAL,
        _ => return None,
    };
    (related.known & ways == ways).then_some(related.value & ways != 0)
}

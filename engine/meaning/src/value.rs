//! Values whose bits may be unknown.

use std::fmt::Write;

pub const MAX_BYTES: usize = 64;
const CHUNK_BITS: u32 = u128::BITS;

pub fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(CHUNK_BITS.saturating_sub(count)).unwrap_or(0)
}

/// A scalar. A bit that is unknown is 0 in `value`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub value: u128,
    pub known: u128,
}

impl Bits {
    pub const UNKNOWN: Bits = Bits { value: 0, known: 0 };

    pub fn new(value: u128, known: u128) -> Bits {
        Bits { value: value & known, known }
    }

    pub fn exact(value: u128, width: u32) -> Bits {
        Bits::new(value, low_bits(width))
    }

    pub fn cut(self, width: u32) -> Bits {
        Bits::new(self.value, self.known & low_bits(width))
    }

    /// The low bits, if all of them are known.
    pub fn unsigned(self, width: u32) -> Option<u128> {
        (!self.known & low_bits(width) == 0).then_some(self.value & low_bits(width))
    }

    pub fn signed(self, width: u32) -> Option<i128> {
        self.extended(width, true).unsigned(CHUNK_BITS).map(|value| value as i128)
    }

    /// From `width` to all 128 bits.
    pub fn extended(self, width: u32, is_signed: bool) -> Bits {
        let spare = CHUNK_BITS - width.clamp(1, CHUNK_BITS);
        let spread = |bits: u128| ((bits << spare) as i128 >> spare) as u128;
        match is_signed {
            true => Bits::new(spread(self.value), spread(self.known)),
            false => Bits::new(self.value & low_bits(width), self.known | !low_bits(width)),
        }
    }

    /// Moves the bits about. Those that `permute` makes up are known zeros.
    pub fn moved(self, permute: impl Fn(u128) -> u128) -> Bits {
        Bits::new(permute(self.value), !permute(!self.known))
    }

    /// What is so whichever of the two it is.
    pub fn either(self, other: Bits) -> Bits {
        Bits::new(self.value, self.known & other.known & !(self.value ^ other.value))
    }
}

/// A scalar or a vector, with its first byte lowest. Bits past its mode are unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value([Bits; MAX_BYTES * 8 / CHUNK_BITS as usize]);

impl From<Bits> for Value {
    fn from(bits: Bits) -> Value {
        let mut value = Value::UNKNOWN;
        value.0[0] = bits;
        value
    }
}

impl Value {
    pub const UNKNOWN: Value = Value([Bits::UNKNOWN; 4]);

    pub fn of_bytes(bytes: &[u8]) -> Value {
        Value::of_lanes(8, bytes.iter().map(|&byte| Bits::exact(byte.into(), 8)))
    }

    pub fn of_lanes(width: u32, lanes: impl IntoIterator<Item = Bits>) -> Value {
        let mut value = Value::UNKNOWN;
        (0..).zip(lanes).for_each(|(index, lane)| value.set_field(index * width, width, lane));
        value
    }

    /// Of a field that crosses a multiple of 128 bits, the upper part is unknown.
    pub fn field(&self, position: u32, width: u32) -> Bits {
        let (chunk, shift) = (self.0.get((position / CHUNK_BITS) as usize), position % CHUNK_BITS);
        chunk.map_or(Bits::UNKNOWN, |bits| Bits::new(bits.value >> shift, bits.known >> shift).cut(width))
    }

    pub fn set_field(&mut self, position: u32, width: u32, new: Bits) {
        let Some(bits) = self.0.get_mut((position / CHUNK_BITS) as usize) else { return };
        let (new, shift) = (new.cut(width), position % CHUNK_BITS);
        let kept = !(low_bits(width) << shift);
        *bits = Bits {
            value: bits.value & kept | new.value << shift,
            known: bits.known & kept | new.known << shift,
        };
    }

    pub fn lane(&self, index: u32, width: u32) -> Bits {
        self.field(index * width, width)
    }

    pub fn scalar(&self) -> Bits {
        self.0[0]
    }

    pub fn slice(&self, start: u32, bytes: u32) -> Value {
        let mut slice = Value::UNKNOWN;
        slice.copy(0, self, start, bytes);
        slice
    }

    /// Takes bytes of `source`, from its byte `from`, as those from byte `to`.
    pub fn copy(&mut self, to: u32, source: &Value, from: u32, bytes: u32) {
        let step = 1 << (to | from | bytes | 16).trailing_zeros();
        for done in (0..bytes).step_by(step as usize) {
            self.set_field((to + done) * 8, step * 8, source.field((from + done) * 8, step * 8));
        }
    }

    pub fn either(&self, other: &Value) -> Value {
        Value(std::array::from_fn(|index| self.0[index].either(other.0[index])))
    }

    /// Whether some bit is known in both.
    pub fn overlaps(&self, other: &Value) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a.known & b.known != 0)
    }

    /// Whether some bit is known to differ.
    pub fn contradicts(&self, other: &Value) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| (a.value ^ b.value) & a.known & b.known != 0)
    }

    /// As one number, with `?` for a digit that is not wholly known.
    pub fn hexadecimal(&self, bytes: u32) -> String {
        let mut text = String::from("0x");
        for digit in (0..2 * bytes).rev() {
            match self.lane(digit, 4).unsigned(4) {
                Some(digit) => _ = write!(text, "{digit:x}"),
                None => text.push('?'),
            }
        }
        text
    }
}

//! Sets of RTL codes and of hard registers.

use insnfuzz_rtl::Code;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Bits([u64; 4]);

impl Bits {
    const CAPACITY: u32 = 256;

    #[inline]
    fn contains(&self, bit: u32) -> bool {
        self.0.get(bit as usize / 64).is_some_and(|word| word >> (bit % 64) & 1 != 0)
    }

    fn of(bits: impl IntoIterator<Item = u32>) -> Self {
        let mut set = Self::default();
        bits.into_iter().for_each(|bit| set.0[bit as usize / 64] |= 1 << (bit % 64));
        set
    }

    fn iter(self) -> impl Iterator<Item = u32> {
        (0..Self::CAPACITY).filter(move |&bit| self.contains(bit))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeSet(Bits);

impl CodeSet {
    #[inline]
    pub fn contains(&self, code: Code) -> bool {
        self.0.contains(code.0.into())
    }

    pub fn iter(self) -> impl Iterator<Item = Code> {
        self.0.iter().map(|bit| Code(bit as u8))
    }
}

impl FromIterator<Code> for CodeSet {
    fn from_iter<I: IntoIterator<Item = Code>>(codes: I) -> Self {
        Self(Bits::of(codes.into_iter().map(|code| code.0.into())))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(Bits);

impl RegisterSet {
    /// The most hard registers that a port may have.
    pub const CAPACITY: u32 = Bits::CAPACITY;

    #[inline]
    pub fn contains(&self, regno: u32) -> bool {
        self.0.contains(regno)
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        self.0.iter()
    }
}

impl RegisterSet {
    pub fn without(self, other: Self) -> Self {
        Self(Bits(std::array::from_fn(|word| self.0.0[word] & !other.0.0[word])))
    }
}

impl std::ops::BitOr for RegisterSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(Bits(std::array::from_fn(|word| self.0.0[word] | other.0.0[word])))
    }
}

impl FromIterator<u32> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = u32>>(registers: I) -> Self {
        Self(Bits::of(registers))
    }
}

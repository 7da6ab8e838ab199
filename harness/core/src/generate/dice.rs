//! Choices, drawn from a fuzzer's bytes or from a seeded stream.

use arbitrary::Unstructured;

/// Bytes that have run out count as zeros, so every generator puts its simplest choice first.
pub struct Dice<'a> {
    source: Unstructured<'a>,
    /// Bytes are taken from the source many at a time, since each call costs more than a choice does.
    taken: &'a [u8],
}

const BYTES_AT_A_TIME: usize = 256;

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Dice<'a> {
        Dice { source: Unstructured::new(bytes), taken: &[] }
    }

    /// The number of bytes left.
    pub fn remaining(&self) -> usize {
        self.source.len() + self.taken.len()
    }

    #[inline]
    fn byte(&mut self) -> usize {
        if self.taken.is_empty() {
            self.taken = self.source.bytes(self.source.len().min(BYTES_AT_A_TIME)).unwrap_or_default();
        }
        self.taken.split_off_first().map_or(0, |&byte| byte.into())
    }

    /// In `0..limit`, for a limit up to 2^24. It scales instead of dividing, which would be most of its time.
    #[inline]
    pub fn below(&mut self, limit: usize) -> usize {
        match limit {
            0..=1 => 0,
            2..=32 => (self.byte() * limit) >> 8,
            33..=4096 => ((self.byte() << 8 | self.byte()) * limit) >> 16,
            _ => ((self.byte() << 16 | self.byte() << 8 | self.byte()) * limit) >> 24,
        }
    }

    /// True once in `times`.
    #[inline]
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) + 1 == times
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    #[inline]
    pub fn try_pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).copied()
    }

    /// The seed with a piece of it in place of another.
    pub fn spliced(&mut self, seed: &[u8]) -> Vec<u8> {
        let mut piece = || {
            let start = self.below(seed.len());
            start..seed.len().min(start + self.below(24))
        };
        let mut variant = seed.to_vec();
        variant.splice(piece(), seed[piece()].iter().copied());
        variant
    }

    pub fn word(&mut self) -> u64 {
        (0..8).fold(0, |word, _| word << 8 | self.byte() as u64)
    }
}

/// SplitMix64: small, fast, and the same on every host and in every release.
#[derive(Clone, Debug)]
pub struct Stream(u64);

impl Stream {
    pub fn new(seed: u64) -> Stream {
        Stream(seed)
    }

    /// A stream for one part of a run, unrelated to those of its other parts.
    pub fn for_part(seed: u64, part: u64) -> Stream {
        Stream(Stream(seed).word() ^ Stream(!part).word())
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    #[inline]
    pub fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.as_chunks_mut().0 {
            *chunk = self.word().to_le_bytes();
        }
    }

    /// `N` is a multiple of 8.
    #[inline]
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }
}

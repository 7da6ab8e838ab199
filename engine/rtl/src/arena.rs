//! The memory that holds RTL. Evaluated C++ reads it directly, so its layout is a contract.
//!
//! A node is a header word and then a word for each letter of its code's format. The header has the code in
//! bits 0-7, the flags in 8-15, the mode in 16-31 and GCC's `u2` union in 32-63. A field that refers to a
//! node, a vector or a string holds its byte offset, and 0 is null.
//!
//! | What | Words after the header |
//! |---|---|
//! | `reg` | `regno \| nregs << 32`, the attributes |
//! | `const_double` | GCC's `real_value`, four words |
//! | `const_wide_int` | `u2` words, least significant first |
//! | `const_poly_int` | two coefficients |
//! | a `p` field | two 16-bit coefficients |
//!
//! A vector is its length and then its elements. A string ends in a NUL.

use crate::intern::Interner;
use crate::{Code, Codes, Mode, Modes};
use std::ops::BitOr;
use std::sync::Arc;

/// A node in an [`Arena`], by its byte offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rtx(pub u32);

/// A vector of nodes in an [`Arena`], by its byte offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rtvec(pub u32);

/// A string in an [`Arena`], by its byte offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Str(pub u32);

/// Keeps small integers and null plus an offset from passing as nodes.
const UNUSED_BYTES: u32 = 4096;
const SMALL_INT_LIMIT: i64 = 4096;
/// There are always so many words after the last one in use. So machine code can check a node's address once for
/// all its fields.
const SPARE_WORDS: usize = 32;

impl Rtx {
    pub const NULL: Rtx = Rtx(0);
    pub const PC: Rtx = Rtx(UNUSED_BYTES);
    pub const RETURN: Rtx = Rtx(UNUSED_BYTES + 8);
    pub const SIMPLE_RETURN: Rtx = Rtx(UNUSED_BYTES + 16);
    pub const ZERO: Rtx = Rtx(UNUSED_BYTES + 24 + SMALL_INT_LIMIT as u32 * 16);
    pub const ONE: Rtx = Rtx(Rtx::ZERO.0 + 16);
    pub const MINUS_ONE: Rtx = Rtx(Rtx::ZERO.0 - 16);

    /// The `const_int` of a value near 0. It is the same node in every arena, and is never released.
    #[inline]
    pub fn small_int(value: i64) -> Option<Rtx> {
        let is_small = (-SMALL_INT_LIMIT..=SMALL_INT_LIMIT).contains(&value);
        is_small.then(|| Rtx((i64::from(Rtx::ZERO.0) + value * 16) as u32))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn address(self) -> u64 {
        self.0.into()
    }

    #[inline]
    pub fn from_address(address: u64) -> Rtx {
        Rtx(address as u32)
    }

    /// Where the header is in [`Arena::words`].
    #[inline]
    pub fn word_index(self) -> usize {
        self.0 as usize / 8
    }
}

/// The flag bits of a node, under the names of GCC's fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u8);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const JUMP: Flags = Flags(1);
    pub const CALL: Flags = Flags(2);
    pub const UNCHANGING: Flags = Flags(4);
    pub const VOLATILE: Flags = Flags(8);
    pub const IN_STRUCT: Flags = Flags(16);
    pub const USED: Flags = Flags(32);
    pub const FRAME_RELATED: Flags = Flags(64);
    pub const RETURN_VAL: Flags = Flags(128);

    #[inline]
    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Flags {
    type Output = Flags;
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// What the arena must know about a port's registers in order to build them as GCC does.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// `FIRST_PSEUDO_REGISTER`.
    pub first_pseudo: u32,
    /// `Pmode`.
    pub pointer_mode: Mode,
    pub stack_pointer: u32,
    /// The other hard registers that have one shared node in `Pmode`: the frame, hard frame, argument and
    /// fixed PIC registers.
    pub shared: Vec<u32>,
    /// `hard_regno_nregs`, at `regno * modes + mode`.
    pub nregs: Vec<u8>,
}

impl Registers {
    /// The virtual registers follow the hard ones.
    pub const VIRTUAL_COUNT: u32 = 6;

    /// The first pseudo that is not virtual.
    pub fn first_real_pseudo(&self) -> u32 {
        self.first_pseudo + Self::VIRTUAL_COUNT
    }
}

/// A point to which [`Arena::release`] can go back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u32);

#[derive(Clone)]
pub struct Arena {
    pub(crate) words: Vec<u64>,
    /// How many of the words are in use.
    used: usize,
    pub(crate) codes: Arc<Codes>,
    pub(crate) modes: Arc<Modes>,
    pub(crate) registers: Registers,
    /// By register number; null where a register is not shared.
    pub(crate) shared_registers: Vec<Rtx>,
    shared_nodes: Interner,
    strings: Interner,
    kept: Mark,
}

#[inline]
pub(crate) fn header(code: Code, mode: Mode, u2: u32) -> u64 {
    u64::from(code.0) | u64::from(mode.0) << 16 | u64::from(u2) << 32
}

impl Arena {
    pub fn new(codes: impl Into<Arc<Codes>>, modes: impl Into<Arc<Modes>>) -> Arena {
        let mut words = vec![0; UNUSED_BYTES as usize / 8];
        words.extend([Code::PC, Code::RETURN, Code::SIMPLE_RETURN].map(|code| header(code, Mode::VOID, 0)));
        for value in -SMALL_INT_LIMIT..=SMALL_INT_LIMIT {
            words.extend([header(Code::CONST_INT, Mode::VOID, 0), value as u64]);
        }
        let used = words.len();
        words.resize(used + SPARE_WORDS, 0);
        Arena {
            words,
            used,
            codes: codes.into(),
            modes: modes.into(),
            registers: Registers::default(),
            shared_registers: Vec::new(),
            shared_nodes: Interner::new(),
            strings: Interner::new(),
            kept: Mark(0),
        }
    }

    /// Makes the shared registers. Call it before taking any mark that will be released.
    pub fn set_registers(&mut self, registers: Registers) {
        let virtuals = registers.first_pseudo..registers.first_real_pseudo();
        let shared: Vec<u32> =
            registers.shared.iter().copied().chain(virtuals).chain([registers.stack_pointer]).collect();
        self.shared_registers = vec![Rtx::NULL; registers.first_real_pseudo() as usize];
        self.registers = registers;
        for regno in shared {
            let reg = self.unshared_reg(self.registers.pointer_mode, regno);
            self.set_flags(reg, Flags::FRAME_RELATED);
            if let Some(slot) = self.shared_registers.get_mut(regno as usize) {
                *slot = reg;
            }
        }
    }

    #[inline]
    pub fn codes(&self) -> &Arc<Codes> {
        &self.codes
    }

    #[inline]
    pub fn modes(&self) -> &Arc<Modes> {
        &self.modes
    }

    #[inline]
    pub fn registers(&self) -> &Registers {
        &self.registers
    }

    /// How many of the words are in use.
    #[inline]
    pub fn used_words(&self) -> usize {
        self.used
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    #[inline]
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.end())
    }

    /// Frees all that was made since `mark`, interned constants and strings too.
    #[inline]
    pub fn release(&mut self, mark: Mark) {
        let mark = mark.max(self.kept);
        self.used = self.used.min(mark.0 as usize / 8);
        self.shared_nodes.forget_from(mark.0);
        self.strings.forget_from(mark.0);
    }

    /// Makes all that exists now outlast every release.
    pub fn keep(&mut self) {
        self.kept = self.mark();
    }

    #[inline]
    fn end(&self) -> u32 {
        self.used as u32 * 8
    }

    /// The byte offset of `count` new words, which may hold anything.
    #[inline]
    pub(crate) fn take_words(&mut self, count: usize) -> Rtx {
        let start = Rtx(self.end());
        self.used += count;
        if self.used + SPARE_WORDS > self.words.len() {
            self.grow();
        }
        start
    }

    #[cold]
    fn grow(&mut self) {
        let length = (self.used + SPARE_WORDS).next_multiple_of(1 << 10);
        assert!(length <= 1 << 29, "the reader's and the evaluator's limits keep RTL under 4 GB");
        self.words.resize(length, 0);
    }

    /// Returns the byte offset of `count` zeroed words.
    #[inline]
    pub fn alloc_words(&mut self, count: usize) -> u32 {
        /// A fixed length takes a few stores, where any other takes a call.
        const FEW: usize = 10;
        let start = self.take_words(count);
        let words = &mut self.words[start.word_index()..];
        if count <= FEW {
            words[..FEW].fill(0)
        } else {
            words[..count].fill(0)
        }
        start.0
    }

    #[inline]
    pub(crate) fn push(&mut self, words: &[u64]) -> Rtx {
        let node = self.take_words(words.len());
        self.words[node.word_index()..][..words.len()].copy_from_slice(words);
        node
    }

    /// A word, and then the addresses of some nodes.
    #[inline]
    pub(crate) fn push_nodes(&mut self, first: u64, nodes: &[Rtx]) -> Rtx {
        let start = self.take_words(1 + nodes.len());
        self.words[start.word_index()] = first;
        self.words[start.word_index() + 1..].iter_mut().zip(nodes).for_each(|(word, x)| *word = x.address());
        start
    }

    /// The one node for `key`. What `build` returns must be the last thing that it makes.
    #[inline]
    pub(crate) fn share(&mut self, key: &[u64], build: impl FnOnce(&mut Arena) -> Rtx) -> Rtx {
        let key = bytemuck::cast_slice(key);
        if let Some(offset) = self.shared_nodes.get(key) {
            return Rtx(offset);
        }
        let node = build(self);
        self.shared_nodes.insert(key, node.0);
        node
    }

    /// The one copy of `text`. GCC compares the names of symbols by address.
    pub fn intern(&mut self, text: impl AsRef<[u8]>) -> Str {
        let text = text.as_ref();
        if let Some(offset) = self.strings.get(text) {
            return Str(offset);
        }
        let string = self.annotation(text);
        self.strings.insert(text, string.0);
        string
    }

    /// A copy of text that is kept only to be printed again, and so need not be interned.
    pub(crate) fn annotation(&mut self, text: &[u8]) -> Str {
        let offset = self.alloc_words(text.len() / 8 + 1);
        bytemuck::cast_slice_mut(&mut self.words[offset as usize / 8..])[..text.len()].copy_from_slice(text);
        Str(offset)
    }

    /// Empty for a null string.
    pub fn bytes(&self, string: Str) -> &[u8] {
        let tail = bytemuck::cast_slice(&self.words).get(string.0 as usize..).unwrap_or_default();
        &tail[..memchr::memchr(0, tail).unwrap_or(tail.len())]
    }
}

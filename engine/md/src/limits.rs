//! What the reader refuses. Each limit is several times what the largest port of GCC 16 needs.

/// Bytes in all files together; a file counts each time it is included.
pub const SOURCE_BYTES: usize = 32 << 20;
pub const FILES: usize = 1024;
pub const INCLUDE_DEPTH: usize = 32;
/// Levels of parentheses; each operand of an `and` or `ior` past the second counts as one.
pub const NESTING: usize = 200;
/// Values of one iterator.
pub const ITERATOR_VALUES: usize = 4096;
/// Definitions after iterators are expanded.
pub const INSTANCES: u64 = 1_000_000;
/// Bytes of source that those definitions stand for.
pub const EXPANDED_BYTES: u64 = 1 << 30;
/// Bytes in one string after attributes are substituted.
pub const STRING_BYTES: usize = 1 << 20;
/// Bytes in all distinct names, constraints and conditions.
pub const INTERNED_BYTES: usize = 256 << 20;
/// Rounds of attributes or constants that name other attributes or constants.
pub const INDIRECTIONS: usize = 32;
/// Expressions in one pattern.
pub const PATTERN_SIZE: u32 = 2048;
pub const OPERANDS: usize = 64;
/// Alternatives of one pattern, which must fit a 64-bit mask.
pub const ALTERNATIVES: usize = 64;

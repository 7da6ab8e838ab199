//! Pointers are 64-bit numbers that name an object in their upper bits and a byte of it in their lower
//! ones. So pointer arithmetic is addition, and every access can be checked against its object.

use crate::ir::{FunctionId, GlobalId};

/// The host's memory starts at 0, and this much of it stands for null.
pub(crate) const NULL_PAGE: u64 = 4096;

const FUNCTIONS: u64 = 0x3 << 60;
const SCRATCH: u64 = 0x4 << 60;
const LASTING: u64 = 0x5 << 60;
const ASSIGNED: u64 = 0x7 << 60;
const STACK: u64 = 1 << 63;

/// Where a pointer to the stack has its slot's start, in words, and its size.
pub(crate) const STACK_START_SHIFT: u32 = 43;
pub(crate) const STACK_SIZE_SHIFT: u32 = 24;

/// A pointer that is not null, to something that is not known.
pub const UNKNOWN: u64 = 0x6 << 60;

pub(crate) const MAX_SLOT_SIZE: u32 = (1 << 19) - 1;
pub(crate) const STACK_SIZE: usize = 8 << 20;

pub(crate) enum Target {
    Host,
    Global(usize),
    /// A global as the host writes to it: a reset does not undo the store.
    Assigned(usize),
    /// A heap object that `Machine::reset` frees.
    Scratch(usize),
    Lasting(usize),
    /// A slot of a frame, whose extent the pointer itself carries.
    Stack {
        start: usize,
        size: usize,
    },
    Unknown,
    Wild,
}

pub(crate) fn to_global(id: GlobalId) -> u64 {
    u64::from(id.0 + 1) << 32
}

pub(crate) fn to_assigned(global: u64) -> u64 {
    ASSIGNED | global
}

pub(crate) fn to_function(id: FunctionId) -> u64 {
    FUNCTIONS | u64::from(id.0)
}

pub(crate) fn to_heap(index: usize, lasting: bool) -> u64 {
    (if lasting { LASTING } else { SCRATCH }) | (index as u64) << 32
}

#[inline]
pub(crate) fn to_stack(start: usize, size: u32) -> u64 {
    STACK | (start as u64 / 8) << STACK_START_SHIFT | u64::from(size) << STACK_SIZE_SHIFT
}

#[inline]
pub(crate) fn function(pointer: u64) -> Option<FunctionId> {
    (pointer >> 32 == FUNCTIONS >> 32).then_some(FunctionId(pointer as u32))
}

pub(crate) fn is_to_stack(pointer: u64) -> bool {
    pointer & STACK != 0
}

/// Whether two pointers are to different globals.
pub(crate) fn are_apart(a: u64, b: u64) -> bool {
    matches!((target(a).0, target(b).0), (Target::Global(a), Target::Global(b) | Target::Assigned(b)) if a != b)
}

/// The object that a pointer names, and the offset in it.
#[inline(always)]
pub(crate) fn target(pointer: u64) -> (Target, usize) {
    let (object, offset) = ((pointer >> 32) as usize, pointer as u32 as usize);
    if object == 0 {
        return (Target::Host, offset);
    }
    if pointer & STACK != 0 {
        let start = (pointer >> STACK_START_SHIFT) as usize % (1 << 20) * 8;
        let size = ((pointer >> STACK_SIZE_SHIFT) as u32 & MAX_SLOT_SIZE) as usize;
        return (Target::Stack { start, size }, offset % (1 << STACK_SIZE_SHIFT));
    }
    let target = match pointer & 0xf << 60 {
        0 => Target::Global(object - 1),
        SCRATCH => Target::Scratch(object % (1 << 28)),
        LASTING => Target::Lasting(object % (1 << 28)),
        ASSIGNED => Target::Assigned((object % (1 << 28)).wrapping_sub(1)),
        UNKNOWN => Target::Unknown,
        _ => Target::Wild,
    };
    (target, offset)
}

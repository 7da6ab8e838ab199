//! An interpreter for RTL on a little-endian machine. It knows no machine description.
//!
//! Each bit of a value is known or not. What RTL leaves open is unknown: an unspec, an oversized shift, the rest of a
//! register that is written in part, the payload of a NaN. So a bit that is known is one that every right
//! implementation must produce.

mod condition;
mod execute;
mod expression;
mod float;
mod integer;
mod state;
mod value;
mod vector;

pub use condition::relate;
pub use float::Format;
pub use integer::{binary, is_shift};
pub use state::{Access, FIRST_MADE_UP, State};
pub use value::{Bits, MAX_BYTES, Value, low_bits};

use insnfuzz_rtl::{Arena, Code, Mode};

/// What RTL means differently from port to port, and from flags to flags.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    pub word_bytes: u32,
    /// `STORE_FLAG_VALUE`.
    pub truth: i64,
    /// The compiler may ignore NaNs, infinities or the sign of zero.
    pub has_lax_floats: bool,
    /// The comparisons of a condition register that mean what their names say.
    pub conditions: Vec<(Mode, Code)>,
    /// The address of every symbol, in place of one that is made up for each.
    pub symbols_at: Option<u64>,
}

/// Why nothing can be said about some RTL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("{0:?}")]
    Code(Code),
    #[error("a mode that is scalable, opaque or wider than {MAX_BYTES} bytes")]
    Mode,
    #[error("a jump or a store that depends on an unknown value")]
    Unknown,
    #[error("invalid RTL")]
    Invalid,
    #[error("a loop that does not end")]
    Endless,
}

pub type Result<T> = std::result::Result<T, Stop>;

#[derive(Clone, Copy)]
pub struct Interpreter<'a> {
    pub arena: &'a Arena,
    pub conventions: &'a Conventions,
}

/// What a mode is made of. A scalar has one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub lanes: u32,
    /// Of a lane.
    pub bits: u32,
    pub float: Option<Format>,
}

impl Layout {
    pub fn of(arena: &Arena, mode: Mode) -> Result<Layout> {
        use insnfuzz_rtl::ModeClass::*;
        let info = arena.modes().info(mode);
        let (Some(size @ 1..=64), Some(lanes)) = (info.size.constant(), info.nunits.constant()) else {
            return Err(Stop::Mode);
        };
        let float = match info.class {
            Int | VectorInt | Cc => None,
            Float | VectorFloat => Some(Format::of(arena.modes().info(info.inner)).ok_or(Stop::Mode)?),
            _ => return Err(Stop::Mode),
        };
        let bits = match info.class {
            Int => info.precision.0,
            _ => size * 8 / lanes.max(1),
        };
        Ok(Layout { lanes: lanes.max(1) as u32, bits: bits as u32, float })
    }

    pub fn bytes(self) -> u32 {
        (self.lanes * self.bits).div_ceil(8)
    }
}

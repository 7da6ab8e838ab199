//! Why compilation or evaluation stopped.

use crate::source::Loc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    /// The evaluator cannot read or run this; the program may well be right.
    Unsupported,
    /// The program did something undefined: a bad access, an overflow, an oversized shift.
    Undefined,
    /// The same, through a null pointer: a host that left something null may know better.
    NullAccess,
    /// A native function stopped the program; the number is the host's own.
    Host(u8),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Details {
    pub kind: ErrorKind,
    pub message: String,
    pub loc: Loc,
}

/// Boxed, so that a `Result` stays two words on the hot path.
pub type Error = Box<Details>;

pub type Result<T> = std::result::Result<T, Error>;

impl Details {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Box::new(Details { kind, message: message.into(), loc: Loc::NONE })
    }

    #[cold]
    pub fn unsupported(message: impl Into<String>) -> Error {
        Details::new(ErrorKind::Unsupported, message)
    }

    #[cold]
    pub fn undefined(message: impl Into<String>) -> Error {
        Details::new(ErrorKind::Undefined, message)
    }

    /// Gives the error a place, unless it has one.
    pub(crate) fn at(mut self: Box<Self>, loc: Loc) -> Error {
        self.loc = self.loc.or(loc);
        self
    }
}

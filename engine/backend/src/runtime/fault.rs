//! Why the port's code gave no answer.

use insnfuzz_cxx::{Details, Error, ErrorKind, Place};

/// A `place` is `file:line` from the root of the tree, or empty.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("{}unsupported: {what}", before(place))]
    Unsupported { what: String, place: String },
    /// An access or an operation that is wrong, though a release build of GCC may let it through.
    #[error("{}{what}", before(place))]
    Invalid { what: String, place: String },
    /// An internal compiler error.
    #[error("{}{what}", before(place))]
    Abort { what: String, place: String },
    /// An operand cannot be printed.
    #[error("{0}")]
    Lossage(String),
}

fn before(place: &str) -> String {
    if place.is_empty() { String::new() } else { format!("{place}: ") }
}

const ABORT: u8 = 0;
const LOSSAGE: u8 = 1;
/// The whole fault waits in the runtime, since it has a place already.
const PLACED: u8 = 2;

impl Fault {
    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported { what: what.into(), place: String::new() }
    }

    /// Gives the fault a place, if it has none.
    pub(crate) fn or_at(mut self, find: impl FnOnce() -> String) -> Self {
        if let Self::Unsupported { place, .. } | Self::Invalid { place, .. } | Self::Abort { place, .. } =
            &mut self
            && place.is_empty()
        {
            *place = find();
        }
        self
    }

    /// The error that carries this fault out through C++ code. One with a place is kept in `placed`.
    #[cold]
    pub(super) fn into_error(self, placed: &mut Option<Fault>) -> Error {
        match self {
            Self::Unsupported { what, place } if place.is_empty() => Details::unsupported(what),
            Self::Invalid { what, place } if place.is_empty() => Details::undefined(what),
            Self::Abort { what, place } if place.is_empty() => Details::new(ErrorKind::Host(ABORT), what),
            Self::Lossage(what) => Details::new(ErrorKind::Host(LOSSAGE), what),
            _ => Details::new(ErrorKind::Host(PLACED), placed.insert(self).to_string()),
        }
    }

    pub(super) fn of_error(error: Details, place: Option<Place>, placed: Option<Fault>) -> Self {
        let (what, place) = (error.message, place.map(|place| place.to_string()).unwrap_or_default());
        match (error.kind, placed) {
            (ErrorKind::Undefined | ErrorKind::NullAccess, _) => Self::Invalid { what, place },
            (ErrorKind::Host(ABORT), _) => Self::Abort { what, place },
            (ErrorKind::Host(LOSSAGE), _) => Self::Lossage(what),
            (ErrorKind::Host(PLACED), Some(fault)) => fault,
            _ => Self::Unsupported { what, place },
        }
    }
}

//! Recog, constraints, attributes and assembly output, run from a GCC source tree.
//!
//! A [`Port`] is a source tree read for one target. An [`Engine`] is that port under one set of flags, and
//! answers the same [`Query`](insnfuzz_rtl::Query) as the real compiler does. What GCC generates from the
//! machine description is written here in Rust; the port's C++ is evaluated from the tree by [`runtime`].

mod answer;
mod attribute;
mod constraint;
mod emit;
mod engine;
mod extract;
mod fragments;
mod generated;
mod gimple;
mod helper;
mod inspect;
mod optab;
mod output;
mod paths;
mod port;
mod predicate;
mod recog;
pub mod runtime;
mod sets;
mod sharing;
mod table;
mod target;

pub use attribute::AttributeValue;
pub use constraint::{Alternative, ConstraintId, Fit, Letter, Preference};
pub use engine::Engine;
pub use gimple::{Expander, Loaded};
pub use optab::{Optab, OptabEntry, OptabId, Optabs};
pub use port::{Error, Port};
pub use predicate::PredicateId;
pub use recog::{Failure, Reason, Recognized};
pub use runtime::Fault;
pub use sets::{CodeSet, RegisterSet};

/// Among an answer's assumed facts if it read the default function, which has no attributes.
pub const ASSUMED_FUNCTION_STATE: &str = "function state";
/// Among an answer's assumed facts if it looked for a symbol's decl.
pub const ASSUMED_POOL_ENTRY: &str = "constant pool entry";
pub const ASSUMED_SYMBOL_DECL: &str = "symbol decl";
/// Among an answer's assumed facts if it chose a branch's form without a layout of the function.
pub const ASSUMED_ADDRESSES: &str = "insn addresses";
/// Among an answer's assumed facts if it took the code for hot, and so to be optimized as the flags say.
pub const ASSUMED_HOTNESS: &str = "block hotness";

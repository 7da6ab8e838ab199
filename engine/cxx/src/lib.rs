//! A checking evaluator for the C++ that GCC ports are written in. It knows nothing about GCC.
//!
//! A [`Program`] reads files through an [`Environment`] and compiles each function on first use. A
//! [`Machine`] holds one set of values for the program's variables and runs it for a [`Host`], which lends
//! it memory and native functions. Every access and every arithmetic operation is checked; whatever is not
//! understood is an error when it is reached, never a guess.

mod check;
mod error;
mod index;
mod ir;
mod literal;
mod operator;
mod optimize;
mod preprocess;
mod routine;
mod scalar;
mod sema;
mod source;
mod symbol;
mod vm;
mod words;

pub use check::{check_text, evaluate_text};
pub use error::{Details, Error, ErrorKind, Result};
pub use ir::FunctionId;
pub use operator::{Arithmetic, Relation};
pub use routine::{Label, Routine, Value};
pub use scalar::Scalar;
pub use sema::{Definition, FieldLayout, Program, Variable};
pub use source::{Loc, Place, Source};
pub use vm::pointer::UNKNOWN as UNKNOWN_POINTER;
pub use vm::trace;
pub use vm::{Access, BRANCH_COUNTERS, Budget, Evaluate, Host, Location, Machine, Text};
pub use words::{Word, words};

/// Where a program's text comes from.
pub trait Environment {
    /// The file for `#include "name"` in the file `from`. `None` skips the directive.
    fn include(&mut self, name: &str, from: &std::path::Path) -> Option<Source>;

    /// Asked once for each global name, before any file: a declaration that overrides the program's own.
    fn declare(&mut self, name: &str) -> Option<Supplied>;

    /// Whether `#ifdef` holds for a name that is no macro here, since [`declare`](Self::declare) stands in for it.
    fn stands_for_macro(&self, _name: &str) -> bool {
        false
    }

    /// A main file that was not read yet and that may define `name`, which may be `owner::name`.
    fn definer(&mut self, name: &str, needed: Needed) -> Option<Source>;
}

/// A declaration from the environment.
pub struct Supplied {
    pub text: String,
    /// The host's number for the function of this name, wherever that is declared or defined.
    pub native: Option<u32>,
}

/// The kind of definition that is missing.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Needed {
    Function,
    Variable,
    Class,
}

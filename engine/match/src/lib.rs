//! The rules of `match.pd`, read from a source tree and applied to GIMPLE.
//!
//! [`Rules`] is the file as written. A [`Simplifier`] tries them on a statement in the order of GCC's generated
//! matcher. Patterns are matched and results are built in Rust; conditions and `with` blocks are C++, which the
//! engine evaluates on a copy of the compiler's trees.

mod build;
mod decision;
mod function;
mod lower;
mod model;
mod read;
mod rule;
mod simplifier;
mod vocabulary;
mod why;

pub use function::{Attempt, Simplification};
pub use insnfuzz_backend::runtime::ReadError;
pub use lower::Variant;
pub use rule::{Name, Pattern, Predicate, PredicateId, Rule, RuleId, Rules, Shape};
pub use simplifier::{Applied, Simplifier};
pub use vocabulary::{CodeClass, Operator, Vocabulary};
pub use why::{Obstacle, Verdict};

/// From the root of a tree.
pub const FILE: &str = "gcc/match.pd";

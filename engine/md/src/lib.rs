//! Machine descriptions, read into patterns with source spans.
//!
//! [`Description::read`] gives what GCC's `gen*` programs see: every pattern with its iterators expanded and
//! its substs applied, in GCC's order and under GCC's names. No C++ is run, so patterns that GCC drops for a
//! condition that is always false are still there.
//!
//! A vector port has tens of thousands of patterns, most of which a run never looks at. So RTL is stored
//! once however many patterns share it, and templates, attributes and preparation statements are substituted
//! only when asked for.

mod attribute;
mod build;
mod check;
mod compact;
mod cond_exec;
mod constants;
mod cursor;
mod description;
mod expr;
mod instantiate;
mod iterators;
pub mod limits;
mod memo;
mod overload;
mod parser;
mod pattern;
mod predicate;
mod print;
mod reader;
mod slot_order;
mod source;
mod subst;
mod syntax;
mod template;
mod unique;
mod vocabulary;

pub use attribute::{Attribute, Formula, Reservation};
pub use constants::{Constants, Enumerator};
pub use description::{Description, Named};
pub use expr::{Dup, Expr, ExprId, Field, ListId, Match, MatchKind, Pool, Symbol};
pub use iterators::IteratorKind;
pub use pattern::{Clause, Operand, Operands, Overload, OverloadInstance, Pattern, PatternKind, Split};
pub use predicate::{
    Constraint, ConstraintKind, ConstraintRule, Cxx, Predicate, StandardPredicate, Step, Test,
};
pub use source::{Error, FileId, Files, SourceFile, Span};
pub use template::{Output, Template};
pub use vocabulary::Vocabulary;

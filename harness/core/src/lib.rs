//! Generators, comparison, shrinking and findings.

pub mod case;
pub mod compare;
pub mod finding;
pub mod source_check;
pub mod tally;

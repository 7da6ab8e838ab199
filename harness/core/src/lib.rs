//! Generators, comparison, shrinking and findings.

pub mod case;
pub mod compare;
pub mod finding;
pub mod tally;

//! Generators, comparison, shrinking and findings.

pub mod c_program;
pub mod case;
pub mod compare;
pub mod finding;
pub mod replay;
pub mod session;
pub mod source_check;
pub mod tally;

//! Generators, comparison, shrinking and findings.

pub mod against;
pub mod c_program;
pub mod campaign;
pub mod case;
pub mod check;
pub mod compare;
pub mod diff;
pub mod expansion;
pub mod finding;
pub mod fuzz;
pub mod generate;
pub mod opt_file;
pub mod reach;
pub mod replay;
pub mod report;
pub mod session;
pub mod shrink;
pub mod source_check;
pub mod stored;
pub mod tally;

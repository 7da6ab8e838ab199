//! A module for each command.

pub mod answer;
pub mod coverage;
pub mod diff;
pub mod doctor;
mod emitted;
pub mod expand;
mod expand_file;
pub mod explain;
pub mod hunt;
mod meaning;
pub mod optab;
pub mod program;
pub mod report;
pub mod show;
pub mod simplify;
pub mod snapshot;
pub mod split;
pub mod toolchain;

/// How a command ended when nothing kept it from doing its job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finished {
    Clean,
    /// A mismatch, an insn that does not match, or a bug.
    Found,
}

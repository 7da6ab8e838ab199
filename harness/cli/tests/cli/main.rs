//! The command as a user calls it. `scripts/test` installs the compilers.

mod answers;
mod bad_input;
mod campaigns;
mod expansion;
mod explain;
mod generated;
mod hunting;
mod inspection;
mod patches;
mod programs;
mod support;

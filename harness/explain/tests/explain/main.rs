//! Diagnoses of real compilers' failures. `scripts/test` installs the compilers.

mod cases;
mod logs;
mod pastes;

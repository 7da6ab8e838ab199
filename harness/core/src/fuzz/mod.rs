//! What the targets in `fuzz/` run. Each takes a fuzzer's bytes, and panics if it finds a fault of ours.

mod insns;
mod parsers;
mod programs;
mod requests;
mod slots;

pub use insns::{COUNTERS, Counters, InsnFuzzer};
pub use parsers::{ParserFuzzer, baseline, cxx, dp_assembly, gimple_export, opt_file, rtl_def, snapshot};
pub use programs::ProgramFuzzer;
pub use slots::mutate_slots;

/// Ends a fuzz target whose set-up is at fault. A panic would be saved as a crash of some input.
pub fn or_exit<T>(result: anyhow::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        std::process::exit(2)
    })
}

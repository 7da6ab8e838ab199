//! The interpreter on real modes, and the checks on real compilers.

mod checks;
mod interpreter;
#[path = "../../../explain/benches/faults/tree.rs"]
mod tree;

use insnfuzz_harness::session::Setup;

fn setup(gcc: &str, flags: &str) -> Setup {
    Setup { flags: flags.split(' ').map(String::from).collect(), ..Setup::for_compiler(gcc) }
}

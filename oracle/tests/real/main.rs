//! Tests against real compilers. `scripts/test` installs them.

mod process;
mod routes;
mod setup;

use insnfuzz_oracle::{Cache, Compiler};

fn compiler(name: &str) -> Compiler {
    Compiler::open(&Cache::of_user().unwrap(), name).unwrap()
}

fn flags(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

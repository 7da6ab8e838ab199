//! The reader and the engine against real compilers. `scripts/test` installs them.

mod dumps;
mod engine;
mod fuzz_targets;
mod insn_data;
mod replay;
mod requests;
mod routes;

const TOOLCHAINS: [&str; 3] = ["riscv64-12", "x86_64-12", "riscv64-14"];

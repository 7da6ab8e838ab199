//! Single insns with known answers, each also put to the real compiler.

mod riscv;
mod support;
mod x86;

//! Generated insns after reload: also the alternative, the length and the assembly text.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_insns(insnfuzz_harness::diff::Checks::Asm, bytes);
});

//! Generated insns after reload: also the alternative, the length and the assembly text.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_insns(insnfuzz_harness::diff::Checks::Asm, bytes);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    insnfuzz_harness::fuzz::mutate_slots(&mut buffer[..max_size], size, seed)
});

//! Generated insns: the engine's pattern and operands against the real compiler's.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_insns(insnfuzz_harness::diff::Checks::Recog, bytes);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    insnfuzz_harness::fuzz::mutate_slots(&mut buffer[..max_size], size, seed)
});

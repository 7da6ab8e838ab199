//! The reader of lists of known findings.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::baseline(bytes);
});

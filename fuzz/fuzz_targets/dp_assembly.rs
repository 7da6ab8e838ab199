//! The reader of assembly with `-dp` comments.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::dp_assembly(bytes);
});

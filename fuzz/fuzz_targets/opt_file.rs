//! The reader of `.opt` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::opt_file(bytes);
});

//! The C++ preprocessor, parser and checker.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::cxx(bytes);
});

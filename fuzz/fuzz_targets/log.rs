//! The reader of compilers' logs.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_explain::fuzz::log(bytes);
});

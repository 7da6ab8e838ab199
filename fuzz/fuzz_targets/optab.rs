//! An entry of an optab: its pattern and its library function.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_requests(insnfuzz_harness::diff::Topic::Optab, bytes);
});

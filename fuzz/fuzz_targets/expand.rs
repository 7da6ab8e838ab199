//! Generated operands for the generators of optab patterns, and for the middle end's operations.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_requests(insnfuzz_harness::diff::Topic::Expand, bytes);
});

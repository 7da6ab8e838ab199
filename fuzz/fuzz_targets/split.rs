//! Generated insns for splits and peepholes.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_requests(insnfuzz_harness::diff::Topic::Split, bytes);
});

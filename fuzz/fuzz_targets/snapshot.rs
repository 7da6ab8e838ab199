//! The reader of saved snapshots.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::snapshot(bytes);
});

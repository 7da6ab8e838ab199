//! The reader of the GIMPLE that the plugin exports.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::gimple_export(bytes);
});

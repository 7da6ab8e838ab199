//! The reader of `rtl.def`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_harness::fuzz::rtl_def(bytes);
});

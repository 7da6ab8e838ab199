//! Generated insns, expansions and splits: whether they compute what their RTL means.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_semantics(bytes);
});

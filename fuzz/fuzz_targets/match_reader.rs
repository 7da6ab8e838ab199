//! The reader of match.pd.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::RULES.with_borrow(|fuzzer| fuzzer.read(bytes));
});

//! The reader of machine descriptions.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::PARSERS.with_borrow(|parsers| parsers.md_reader(bytes));
});

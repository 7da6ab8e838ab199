//! The reader of dumps and bare RTL, and the printer.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::PARSERS.with_borrow_mut(|parsers| parsers.rtl_reader(bytes));
});

//! Statements made from the rules of match.pd: which rules fire, and with what result.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_rules(bytes);
});

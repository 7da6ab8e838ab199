//! Generated C, whose dumps and assembly are replayed through the engine.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    insnfuzz_fuzz::check_program(bytes);
});

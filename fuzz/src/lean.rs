//! Keeps libFuzzer's own work small in `recog` and `asm`, where it was nine tenths of the time. `build.rs` links it in.

use std::ffi::{CStr, c_char, c_int};

/// The entropic schedule does work for every feature of every input, and a batch of insns has ten thousand. The
/// check for leaks scans the heap whenever an input leaves more allocated, as one does that teaches the generator.
const DEFAULT_FLAGS: [&CStr; 2] = [c"-entropic=0", c"-detect_leaks=0"];

// SAFETY: the names in this file are used by nothing else, or are hooks that the sanitizer documents.
#[unsafe(no_mangle)]
extern "C" fn insnfuzz_ignore() {}

/// Puts [`DEFAULT_FLAGS`] before the user's, which win.
///
/// # Safety
/// The arguments point to those of `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn insnfuzz_initialize(count: *mut c_int, words: *mut *const *const c_char) -> c_int {
    // SAFETY: `main` has `count` words and a null pointer; the new list is never freed.
    unsafe {
        let mut all = std::slice::from_raw_parts(*words, *count as usize + 1).to_vec();
        all.splice(1..1, DEFAULT_FLAGS.map(CStr::as_ptr));
        (*count, *words) = (all.len() as c_int - 1, all.leak().as_ptr());
    }
    libfuzzer_sys::initialize(count as *const isize, words as *const *const *const u8) as c_int
}

/// Safe Rust cannot use a frame after its return, and a report needs no stack for each allocation to be understood.
/// `ASAN_OPTIONS` overrides these.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"detect_stack_use_after_return=0:malloc_context_size=2:quarantine_size_mb=16".as_ptr()
}

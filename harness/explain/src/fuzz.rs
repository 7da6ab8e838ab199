//! The logic of the fuzz target for logs.

use crate::log::{MAX_INSN_BYTES, failures, shapes_code};

/// Whatever the log, what is found in it is bounded and passes on no flag that could do harm, and line ends do
/// not matter. Returns whether it holds a failure.
pub fn log(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\r', "");
    let found = failures(&text);
    for failure in &found {
        assert!(
            failure.invocation.flags.iter().flatten().all(|flag| shapes_code(flag) && !flag.contains('/'))
        );
        assert!(
            failure
                .insn
                .iter()
                .all(|insn| insn.pattern.starts_with('(') && insn.pattern.len() <= MAX_INSN_BYTES)
        );
    }
    if text.len() < 64 << 10 {
        assert_eq!(failures(&text.replace('\n', "\r\n")), found);
    }
    !found.is_empty()
}

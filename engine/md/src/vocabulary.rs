//! The codes and modes that a description may name.

use std::sync::Arc;

use insnfuzz_rtl::{Codes, Modes};

/// The RTL codes of a source tree and the machine modes of its port. Only the modes' names and numbers
/// count, and those do not depend on flags.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub codes: Arc<Codes>,
    pub modes: Arc<Modes>,
}

//! Recog, constraints, attributes and assembly output, run from a GCC source tree.

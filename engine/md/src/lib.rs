//! Machine descriptions, read into patterns with source spans.

//! Generators, comparison, shrinking and findings.

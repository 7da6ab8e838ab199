//! A checking evaluator for the C++ that GCC ports are written in.

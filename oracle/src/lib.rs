//! Real GCCs: installing them and asking them questions.

//! RTL and machine modes: storage, reading and printing.

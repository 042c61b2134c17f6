//! Reads, merges, folds and converts the traces of TAU for Rust, TAU and Score-P.

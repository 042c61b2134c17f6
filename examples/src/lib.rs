//! Real programs that show TAU for Rust and test it from end to end.

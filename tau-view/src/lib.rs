//! The offline viewer of TAU for Rust.

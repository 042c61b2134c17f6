//! The tau_profile attribute of TAU for Rust.

//! Reads and writes OTF2 archives, in pure Rust.

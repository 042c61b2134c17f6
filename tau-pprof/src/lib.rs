//! The pprof command of TAU for Rust, and the opening of profiles from every source.

//! The writers of profiles. Each takes one location at a time.

pub mod callgrind;
pub mod csv;
pub mod folded;
pub mod pprof;
pub mod speedscope;
mod stacks;
pub mod tau_profile;

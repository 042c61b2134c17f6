//! The hooks that compilers call at the entry and the exit of functions.
//!
//! `by_site` has those of `tau compile`, and `by_address` those of `-finstrument-functions`. Both keep
//! the open calls in `frames`, which ends the ones that `longjmp` or an exception has left.
//!
//! They take no lock of their own, nor the loader's main lock. That is because the program's functions
//! also run while a library is being loaded, and in a child that was forked at any moment.

mod by_address;
#[cfg(target_arch = "x86_64")]
mod by_site;
mod demangle;
mod frames;
mod lines;
mod recording;
mod symbols;

//! Checks the runtime's lock-free code with loom, in every order of steps and with every stale
//! value that the memory model allows.
//!
//! The runtime's own files are compiled in unchanged. This crate stands in for `std`, so that
//! their atomics are those of [`atomic`].
#![no_std]

extern crate self as std;
extern crate std as real;

mod atomic;
mod on;
mod sites;
mod store;
mod table;

use real::{cell, fmt, fs, hint, io, iter, marker, mem, num, ops, ptr, slice, str};

mod sync {
    pub(crate) use crate::atomic;
}

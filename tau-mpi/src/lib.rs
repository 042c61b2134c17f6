//! Records a program's MPI calls as timers of the group MESSAGE, with their messages.
//!
//! Name the crate once, and the program's calls of `MPI_Send` and the rest come here first:
//!
//! ```
//! use tau_mpi as _;
//! ```
//!
//! It builds without MPI, and finds out at run time whether the program uses Open MPI, one of the
//! MPICH family or the standard ABI of MPI 5. `tau run` loads it into any other program that has MPI.
//! It never communicates, so ranks may differ in whether they record.
//!
//! Depending on this crate compiles the runtime in. It is empty except on 64-bit Linux.

#![cfg(all(target_os = "linux", target_pointer_width = "64", not(tau_off)))]

#[macro_use]
mod wrap;

mod abi;
mod arguments;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod binding;
mod call;
mod collectives;
mod communicators;
mod constructors;
mod files;
mod freed;
mod groups;
mod library;
mod lifetime;
mod messages;
mod neighbours;
mod polling;
mod ranks;
mod receive;
mod requests;
mod symbols;
mod tables;
mod trace;
mod transfers;
mod translation;
mod windows;
mod work;
mod world;
mod wrapper;

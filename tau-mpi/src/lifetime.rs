//! The start and the end of MPI.

use std::ffi::c_int;

use tau::__private::adapter::Operation;

use crate::abi::abi;
use crate::arguments::Handle;
use crate::call::{Code, after};
use crate::{collectives, world};

pub fn initialise(call: impl FnOnce() -> Code) -> Code {
    after(call, world::read_rank)
}

/// No rank gets past it before all have reached it, so it is recorded as a barrier.
pub fn finalise(call: impl FnOnce() -> Code) -> Code {
    collectives::synchronise(Operation::Barrier, Handle(abi().comm_world), call)
}

/// The launcher is about to kill the process, so its text profiles are written now.
pub fn abort(status: c_int, call: impl FnOnce() -> Code) -> Code {
    tau::metadata("Exit Message", format_args!("MPI_Abort with error code {status}"));
    tau::dump();
    call()
}

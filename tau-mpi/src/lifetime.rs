//! The start and the end of MPI.

use std::ffi::c_int;
use std::sync::OnceLock;

use tau::__private::adapter::Operation;

use crate::abi::abi;
use crate::arguments::{Handle, Handles};
use crate::call::{Code, after, lock};
use crate::groups::SESSIONS;
use crate::{collectives, freed, world};

/// Binds the wrappers in the libraries that have been loaded since this one.
pub static BIND: OnceLock<extern "C" fn()> = OnceLock::new();

pub fn initialise(call: impl FnOnce() -> Code) -> Code {
    BIND.get().inspect(|bind| bind());
    after(call, world::read_rank)
}

pub fn begin_session(new: Handles, call: impl FnOnce() -> Code) -> Code {
    let note = || new.get(0).map(|session| lock(&SESSIONS).push(session.key()));
    initialise(|| after(call, || abi().is_known.then(note)?))
}

pub fn end_session(old: Handles, call: impl FnOnce() -> Code) -> Code {
    old.get(0).inspect(|session| lock(&SESSIONS).retain(|&open| open != session.key()));
    freed::free_all();
    call()
}

/// No rank gets past it before all have reached it, so it is recorded as a barrier.
pub fn finalise(call: impl FnOnce() -> Code) -> Code {
    freed::free_all();
    collectives::synchronise(Operation::Barrier, Handle(abi().comm_world), call)
}

/// The launcher is about to kill the process, so its text profiles are written now.
pub fn abort(status: c_int, call: impl FnOnce() -> Code) -> Code {
    tau::metadata("Exit Message", format_args!("MPI_Abort with error code {status}"));
    tau::dump();
    call()
}

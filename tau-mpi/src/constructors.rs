//! The calls that make and free communicators.

use tau::__private::adapter::Operation;

use crate::arguments::{Handle, Handles};
use crate::call::{Code, after};
use crate::{collectives, communicators};

/// A call that all of `parent` makes.
pub fn create(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    let call = || create_among_some(parent, new, call);
    collectives::synchronise(Operation::CreateHandle, parent, call)
}

/// A call that only the new members make.
pub fn create_among_some(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_new(Some(parent), new))
}

/// A call that joins two groups, each of which has a parent of its own.
pub fn connect(new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_new(None, new))
}

/// A non-blocking copy. MPI may not be asked about it before its request is complete.
pub fn copy_later(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_copy(parent, new.get(0)?))
}

pub fn free(comm: Handles, call: impl FnOnce() -> Code) -> Code {
    // It is forgotten first, because once it is free another thread may be given the same handle.
    comm.get(0).into_iter().for_each(communicators::forget);
    call()
}

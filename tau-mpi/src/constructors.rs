//! The calls that make and free communicators.

use tau::__private::adapter::Operation;

use crate::arguments::{Handle, Handles};
use crate::call::{Code, after};
use crate::{collectives, communicators};

/// A call that all of `parent` makes.
pub fn create(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    let call = || after(call, || communicators::register_part(parent, new));
    collectives::synchronise(Operation::CreateHandle, parent, call)
}

/// The same for a call that keeps the ranks.
pub fn copy(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    collectives::synchronise(Operation::CreateHandle, parent, || copy_later(parent, new, call))
}

/// A non-blocking copy.
pub fn copy_later(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_copy(parent, new))
}

/// A call that only the new members make.
pub fn create_among_some(parent: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_group(Some(parent), new))
}

/// A call that joins two groups, each of which has a parent of its own.
pub fn connect(new: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || communicators::register_group(None, new))
}

pub fn free(comm: Handles, call: impl FnOnce() -> Code) -> Code {
    // It is forgotten first, because once it is free another thread may be given the same handle.
    comm.get(0).into_iter().for_each(communicators::forget);
    call()
}

//! The sizes of one-sided operations and of MPI-IO.

use std::ffi::c_int;

use crate::arguments::Handle;
use crate::call::{Code, after};
use crate::library;

#[derive(Clone, Copy)]
pub enum Transfer {
    Put,
    Get,
    Accumulate,
    Read,
    Write,
}

impl Transfer {
    pub fn record(self, bytes: u64) -> Option<()> {
        let event = match self {
            Self::Put => event!("Message size for put"),
            Self::Get => event!("Message size for get"),
            Self::Accumulate => event!("Message size for accumulate"),
            Self::Read => event!("MPI-IO Bytes Read"),
            Self::Write => event!("MPI-IO Bytes Written"),
        };
        event.value(bytes as f64);
        Some(())
    }
}

/// A one-sided call. With `MPI_PROC_NULL` as its target, which is negative, it moves nothing.
pub fn remote(
    transfer: Transfer,
    (count, datatype): (i64, Handle),
    target: c_int,
    call: impl FnOnce() -> Code,
) -> Code {
    if target < 0 {
        call()
    } else {
        after(call, || transfer.record(library::bytes(count, datatype)))
    }
}

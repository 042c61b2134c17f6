//! The sizes of one-sided operations and of MPI-IO.

use std::ffi::c_int;

use crate::arguments::{Handle, Statuses};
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
    fn record(self, bytes: u64) -> Option<()> {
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
    (count, datatype): (c_int, Handle),
    target: c_int,
    call: impl FnOnce() -> Code,
) -> Code {
    if target < 0 { call() } else { requested(transfer, count, datatype, call) }
}

/// A call that only begins a transfer, and so counts what was asked for.
pub fn requested(
    transfer: Transfer,
    count: c_int,
    datatype: Handle,
    call: impl FnOnce() -> Code,
) -> Code {
    after(call, || transfer.record(library::bytes(count, datatype)))
}

/// A call whose status says how much it moved, which is less at the end of a file.
pub fn done(transfer: Transfer, status: Statuses, call: impl FnOnce(Statuses) -> Code) -> Code {
    status
        .or_ours(1, |status| after(|| call(status), || transfer.record(library::bytes_in(status))))
}

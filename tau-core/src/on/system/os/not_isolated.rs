//! Stands in for `isolated` where the C library does not work in a process that it did not make.

use std::io;

pub const CAN_ISOLATE: bool = false;

pub fn run_isolated(_: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    Err(io::ErrorKind::ResourceBusy.into())
}

//! Every function that is wrapped: its names, its parameters, and what records more than its time.
//!
//! A parameter's name decides its type (see `type_of`). `call` makes the real call; where a `;`
//! comes before `status`, it takes the status to use.
//!
//! Queries such as `MPI_Comm_rank` and `MPI_Wtime` are left out. They tell nothing, and a linker
//! drops the MPI library from a program that needs none of its symbols.
#![allow(unsafe_code)]
#![allow(clippy::too_many_arguments, reason = "MPI decides them")]
#![allow(clippy::redundant_closure_call, reason = "a row's handler is a closure")]
#![allow(clippy::useless_conversion, reason = "a count is converted in one of its two forms")]
#![allow(dead_code, reason = "each wrapper names the types of counts, even if it has none")]

mod collective;
mod io;
mod one_sided;
mod point_to_point;
mod setup;

use crate::wrapper::Wrapper;

pub fn all() -> impl Iterator<Item = &'static Wrapper> {
    let tables = [setup::ROWS, point_to_point::ROWS, collective::ROWS, one_sided::ROWS, io::ROWS];
    let rows = tables.into_iter().flatten().copied().flatten();
    rows.copied().flatten().copied().flatten().copied()
}

//! Says so when a program has used MPI and its calls were not recorded.

use std::ffi::CString;

use tau_model::groups;

use super::objects;
use crate::on::base::cell::Flag;
use crate::on::process::sites::ALL;

/// Whether the wrappers have seen MPI start.
pub static WRAPPED: Flag = Flag::new();

/// The MPI library that is loaded.
pub fn library() -> Option<CString> {
    objects::library(&["libmpi.so", "libmpich.so", "libmpi_abi.so", "libmpi_cray", "libmpi_gnu"])
}

/// What to tell a user who selected these groups.
pub fn for_selection(selected: &str) -> Option<&'static str> {
    let wants = |name: &str| name.eq_ignore_ascii_case(ALL) || groups::same(name, "MESSAGE");
    if !groups::split(selected).any(wants) || !objects::was_initialised(&library()?) {
        return None;
    }
    // Open MPI's Fortran bindings call past the wrappers, and so does MPICH's `mpi_f08`.
    let has_fortran = objects::library(&["libmpi_mpifh", "libmpifort", "libmpichfort"]).is_some();
    let bypasses = objects::library(&["libmpi_mpifh"]).is_some();
    match WRAPPED.get() {
        true if bypasses => Some("MPI calls that are made from Fortran are not recorded"),
        true => None,
        false if has_fortran => Some(
            "no MPI call was recorded: calls from Fortran cannot be, except with MPICH's \
             `use mpi` or mpif.h, and others need `tau run --mpi`",
        ),
        false => Some(
            "this program used MPI, but its calls were not recorded: start it with \
             `tau run --mpi`, or add `use tau_mpi as _;`",
        ),
    }
}

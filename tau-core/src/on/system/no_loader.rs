//! Stands in for `loader` where ELF notes cannot be read. Each copy of the runtime then records alone.

use std::ffi::{CStr, CString};

macro_rules! emit_note {
    ($table:ident) => {};
}
pub(crate) use emit_note;

pub fn first_table_unless(_own: usize) -> Option<usize> {
    None
}

pub fn is_in_library(_address: usize) -> bool {
    false
}

pub fn is_in(_prefix: &str, _address: usize) -> bool {
    false
}

pub fn has_hooks() -> bool {
    false
}

pub fn for_each_table(_: impl FnMut(usize)) {}

pub fn library(_: &[&str]) -> Option<CString> {
    None
}

pub fn mpi_was_initialised(_: &CStr) -> bool {
    false
}

//! Stands in for `mpi_wrappers` on systems where the program's calls cannot be redirected.

pub fn register(_bind: extern "C" fn()) {}
pub fn watch() {}

//! The sizes and constants in which implementations of MPI differ.

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::symbols;

pub struct Abi {
    /// Whether it is one of those below. If not, no argument may be looked at.
    pub is_known: bool,
    /// Whether the library is of the MPICH family, whichever ABI it has.
    pub is_mpich: bool,
    pub handle_size: usize,
    pub comm_world: usize,
    pub comm_null: usize,
    pub request_null: usize,
    pub byte: usize,
    /// The length of a status in `int`s, and the index of its source, which tag and error follow.
    pub status_length: usize,
    pub status_source: usize,
    pub status_ignore: usize,
    pub in_place: usize,
    pub any_source: c_int,
    pub root: c_int,
    pub lock_exclusive: c_int,
    /// `MPI_CART`, `MPI_GRAPH` and `MPI_DIST_GRAPH`.
    pub topologies: [c_int; 3],
}

const STANDARD: Abi = Abi {
    is_known: true,
    is_mpich: false,
    handle_size: 8,
    comm_world: 0x101,
    comm_null: 0x100,
    request_null: 0x180,
    byte: 0x247,
    status_length: 8,
    status_source: 0,
    status_ignore: 0,
    in_place: 1,
    any_source: -1,
    root: -4,
    lock_exclusive: 301,
    topologies: [211, 212, 213],
};

const MPICH: Abi = Abi {
    is_known: true,
    is_mpich: true,
    handle_size: 4,
    comm_world: 0x4400_0000,
    comm_null: 0x0400_0000,
    request_null: 0x2c00_0000,
    byte: 0x4c00_010d,
    status_length: 5,
    status_source: 2,
    status_ignore: 1,
    in_place: usize::MAX,
    any_source: -2,
    root: -3,
    lock_exclusive: 234,
    topologies: [2, 1, 3],
};

/// What the libraries that keep to MPICH's ABI call themselves.
const MPICH_FAMILY: [&str; 4] = ["MPICH", "Intel(R) MPI", "MVAPICH", "ParaStation"];

/// The ABI of the library that the program has loaded.
#[inline]
pub fn abi() -> &'static Abi {
    static ABI: OnceLock<Abi> = OnceLock::new();
    ABI.get_or_init(detect)
}

/// A wrong guess would corrupt memory, so an ABI is used only on evidence from the very library that
/// the program calls. That may be a layer with a layout of its own, which has loaded another MPI
/// and passes on that one's name.
fn detect() -> Abi {
    let version = symbols::version();
    let is_mpich = MPICH_FAMILY.iter().any(|name| version.contains(name));
    let known = symbols::Library::called().and_then(|library| {
        // The standard ABI comes first, because Open MPI's library for it has the other's symbols too.
        match symbols::standard_abi_version() {
            Some(1) => Some(Abi { is_mpich, ..STANDARD }),
            Some(_) => None,
            // Drafts of the standard ABI had other constants, and no way to ask for their version.
            None if library.path.contains("libmpi_abi") => None,
            None if library.links(c"ompi_mpi_comm_world") => open_mpi(),
            None => (is_mpich && library.links(c"MPIR_Dup_fn")).then_some(MPICH),
        }
    });
    known.unwrap_or(Abi { is_known: false, ..MPICH })
}

/// Open MPI's handles are the addresses of its objects.
fn open_mpi() -> Option<Abi> {
    Some(Abi {
        comm_world: symbols::address_of(c"ompi_mpi_comm_world")?,
        comm_null: symbols::address_of(c"ompi_mpi_comm_null")?,
        request_null: symbols::address_of(c"ompi_request_null")?,
        byte: symbols::address_of(c"ompi_mpi_byte")?,
        status_length: 6,
        lock_exclusive: 1,
        topologies: [1, 2, 3],
        ..STANDARD
    })
}

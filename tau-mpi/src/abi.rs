//! The sizes and constants in which implementations of MPI differ.

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::symbols;

pub struct Abi {
    /// Whether it is one of those below. If not, no argument may be looked at.
    pub is_known: bool,
    pub handle_size: usize,
    pub comm_world: usize,
    pub comm_null: usize,
    pub byte: usize,
    /// The length of a status in `int`s, and the index of its source, which tag and error follow.
    pub status_length: usize,
    pub status_source: usize,
    pub status_ignore: usize,
    pub in_place: usize,
    pub any_source: c_int,
}

const STANDARD: Abi = Abi {
    is_known: true,
    handle_size: 8,
    comm_world: 0x101,
    comm_null: 0x100,
    byte: 0x247,
    status_length: 8,
    status_source: 0,
    status_ignore: 0,
    in_place: 1,
    any_source: -1,
};

const MPICH: Abi = Abi {
    is_known: true,
    handle_size: 4,
    comm_world: 0x4400_0000,
    comm_null: 0x0400_0000,
    byte: 0x4c00_010d,
    status_length: 5,
    status_source: 2,
    status_ignore: 1,
    in_place: usize::MAX,
    any_source: -2,
};

/// What the libraries that keep to MPICH's ABI call themselves.
const MPICH_FAMILY: [&str; 4] = ["MPICH", "Intel(R) MPI", "MVAPICH", "ParaStation"];

/// The ABI of the library that the program has loaded.
#[inline]
pub fn abi() -> &'static Abi {
    static ABI: OnceLock<Abi> = OnceLock::new();
    ABI.get_or_init(detect)
}

fn detect() -> Abi {
    // The standard ABI is tested before the library's name, because MPICH can provide either ABI.
    open_mpi().unwrap_or_else(|| {
        if symbols::has_standard_abi() {
            return STANDARD;
        }
        let version = symbols::version();
        Abi { is_known: MPICH_FAMILY.iter().any(|name| version.contains(name)), ..MPICH }
    })
}

/// Open MPI's handles are the addresses of its objects.
fn open_mpi() -> Option<Abi> {
    Some(Abi {
        comm_world: symbols::address_of(c"ompi_mpi_comm_world")?,
        comm_null: symbols::address_of(c"ompi_mpi_comm_null")?,
        byte: symbols::address_of(c"ompi_mpi_byte")?,
        status_length: 6,
        ..STANDARD
    })
}

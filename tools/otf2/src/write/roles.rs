//! What kind of region a timer is to OTF2's readers, which colour and analyse by it.

use tau_model::{Region, Role};

use crate::format::{paradigm, role};

/// The name to show, the role and the paradigm. Readers know MPI's functions by their bare names.
pub fn classify(region: &Region) -> (&str, u8, u8) {
    match (region.name.strip_prefix("MPI_"), region.role) {
        (Some(call), _) => {
            let bare = |name| str::trim_end_matches(str::trim_end(name), "()");
            (bare(&region.name), mpi_role(&bare(call).to_ascii_lowercase()), paradigm::MPI)
        }
        (None, Role::Work) => (&region.name, role::FUNCTION, paradigm::USER),
        (None, Role::Task) => (&region.name, role::TASK, paradigm::USER),
        (None, Role::Idle) => (&region.name, role::ARTIFICIAL, paradigm::USER),
    }
}

fn mpi_role(call: &str) -> u8 {
    // The first word that the name holds decides.
    const WORDS: [(&str, u8); 14] = [
        ("file_", role::FILE_IO),
        ("barrier", role::BARRIER),
        ("allgather", role::ALL_TO_ALL),
        ("alltoall", role::ALL_TO_ALL),
        ("allreduce", role::ALL_TO_ALL),
        ("reduce_scatter", role::ALL_TO_ALL),
        ("reduce_local", role::FUNCTION),
        ("bcast", role::ONE_TO_ALL),
        ("scatter", role::ONE_TO_ALL),
        ("gather", role::ALL_TO_ONE),
        ("reduce", role::ALL_TO_ONE),
        ("scan", role::OTHER_COLLECTIVE),
        ("send", role::POINT_TO_POINT),
        ("recv", role::POINT_TO_POINT),
    ];
    WORDS.iter().find(|(word, _)| call.contains(word)).map_or(role::FUNCTION, |&(_, role)| role)
}

//! Translates paradigms and roles to and from OTF2's, which its readers colour and analyse by.

use tau_model::{Paradigm, Region, Role};

use crate::format::{ours, paradigm, role};

/// OTF2's nearest paradigm and role, as Score-P would choose them.
pub fn to_otf2(region: &Region) -> (u8, u8) {
    let paradigm = match region.paradigm {
        Paradigm::User | Paradigm::Async => paradigm::USER,
        Paradigm::Mpi => paradigm::MPI,
        Paradigm::OpenMp => paradigm::OPENMP,
        Paradigm::Threads | Paradigm::Lock => paradigm::PTHREAD,
        Paradigm::Io => paradigm::NONE,
        Paradigm::Gpu => paradigm::CUDA,
    };
    let role = match (region.role, region.paradigm) {
        (Role::Task, _) => role::TASK,
        (Role::Idle, _) => role::ARTIFICIAL,
        (Role::Work | Role::Probe, _) | (Role::Wait, Paradigm::Mpi) => role::FUNCTION,
        (Role::Wait, Paradigm::OpenMp | Paradigm::Async) => role::TASK_WAIT,
        (Role::Wait, _) => role::THREAD_WAIT,
        (Role::Transfer, Paradigm::Mpi) => role::POINT_TO_POINT,
        (Role::Transfer, _) => role::DATA_TRANSFER,
        (Role::Io, _) => role::FILE_IO,
        (Role::Barrier, _) => role::BARRIER,
        (Role::OneToAll, _) => role::ONE_TO_ALL,
        (Role::AllToOne, _) => role::ALL_TO_ONE,
        (Role::AllToAll, _) => role::ALL_TO_ALL,
        (Role::Collective, _) => role::OTHER_COLLECTIVE,
    };
    (paradigm, role)
}

/// Gives `region` the meaning that an archive states with this paradigm and role.
pub fn from_otf2(mut region: Region, paradigm: u8, role: u8, is_ours: bool) -> Region {
    // Writers differ in the roles of MPI's functions and none marks a probe, so the name decides.
    let by_name = region.clone().with_inferred_meaning();
    if by_name.paradigm == Paradigm::Mpi {
        return by_name;
    }
    region.paradigm = match paradigm {
        paradigm::MPI => Paradigm::Mpi,
        paradigm::OPENMP => Paradigm::OpenMp,
        paradigm::PTHREAD => Paradigm::Threads,
        paradigm::CUDA
        | paradigm::HIP
        | paradigm::OPENACC
        | paradigm::OPENCL
        | paradigm::OPENMP_TARGET => Paradigm::Gpu,
        _ if matches!(role, role::FILE_IO | role::FILE_IO_METADATA) => Paradigm::Io,
        _ => Paradigm::User,
    };
    region.role = match role {
        // Other writers mean something else by these two: their tasks have no launcher's path.
        role::TASK if is_ours => Role::Task,
        role::ARTIFICIAL if is_ours => Role::Idle,
        role::BARRIER | role::IMPLICIT_BARRIER => Role::Barrier,
        role::TASK_WAIT | role::THREAD_WAIT => Role::Wait,
        role::POINT_TO_POINT | role::RMA | role::DATA_TRANSFER => Role::Transfer,
        role::FILE_IO | role::FILE_IO_METADATA => Role::Io,
        role::ONE_TO_ALL => Role::OneToAll,
        role::ALL_TO_ONE => Role::AllToOne,
        role::ALL_TO_ALL => Role::AllToAll,
        role::OTHER_COLLECTIVE => Role::Collective,
        // Calls such as `pthread_cond_wait` are plain functions or wrappers to OTF2.
        _ => by_name.role,
    };
    region
}

/// The text of the [`ours::MEANINGS`] string.
pub fn list(regions: &[Region]) -> String {
    let pairs = regions.iter().map(|it| format!(" {}:{}", it.paradigm.code(), it.role.code()));
    std::iter::once(ours::MEANINGS.to_owned()).chain(pairs).collect()
}

/// What [`list`] wrote, by region; `None` for any other string.
pub fn parse_list(text: &str) -> Option<Vec<(Paradigm, Role)>> {
    let pair = |text: &str| {
        let (paradigm, role) = text.split_once(':')?;
        Some((Paradigm::from_code(paradigm.parse().ok()?)?, Role::from_code(role.parse().ok()?)?))
    };
    text.strip_prefix(ours::MEANINGS)?.split_whitespace().map(pair).collect()
}

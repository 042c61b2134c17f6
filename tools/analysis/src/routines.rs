//! Finds the program's own routine that each node's time is part of.

use tau_model::division::BLOCKED;
use tau_model::{Count, Paradigm, Region, RegionId, Role, Run, TreeNode};

/// Whether a region holds the time for which a function was off the CPU, outside any recorded wait.
pub fn is_blocked_time(region: &Region) -> bool {
    region.role == Role::Wait && region.paradigm != Paradigm::Io && region.name.ends_with(BLOCKED)
}

/// The routine of each node. Blocked time, and functions of libraries that only samples have seen, are part of the
/// routine above them, if that works.
pub fn routines(tree: &[TreeNode], run: &Run) -> Vec<RegionId> {
    let mut routines = Vec::<RegionId>::with_capacity(tree.len());
    for node in tree {
        let region = run.region(node.region);
        let is_part = region.is_library() || is_blocked_time(region);
        let above =
            node.parent.filter(|&parent| is_part && parent != 0).map(|it| routines[it as usize]);
        let works =
            |&routine: &RegionId| matches!(run.region(routine).role, Role::Work | Role::Task);
        routines.push(above.filter(works).unwrap_or(node.region));
    }
    routines
}

/// Whether all calls of a region were counted.
pub fn is_counted(run: &Run, region: RegionId) -> bool {
    run.region(region).count == Count::Exact
}

/// For each node, the nearest caller below the root whose calls were all counted.
pub fn counted_callers(tree: &[TreeNode], run: &Run) -> Vec<Option<RegionId>> {
    let mut callers = Vec::<Option<RegionId>>::with_capacity(tree.len());
    for node in tree {
        let parent = node.parent.map(|it| it as usize).filter(|&it| it != 0);
        let nearest = |parent: usize| {
            Some(tree[parent].region).filter(|&it| is_counted(run, it)).or(callers[parent])
        };
        callers.push(parent.and_then(nearest));
    }
    callers
}

/// Whether a region is `MPI_Init`, `MPI_Init_thread` or `MPI_Finalize`.
pub fn starts_or_ends_mpi(region: &Region) -> bool {
    let call = region.function.trim_end().trim_end_matches("()");
    region.paradigm == Paradigm::Mpi
        && matches!(call, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize")
}

//! Translates Cube's regions and metrics, as Score-P names them, into the model's.

use tau_model::{Count, Metric, Paradigm, Region, Role, Unit, names};

use super::anchor;

/// The region with this name, file and line, paradigm and role.
pub fn region(name: &str, (file, line): (&str, u32), paradigm: &str, role: &str) -> Region {
    let function = names::without_arguments(name).into_owned();
    let mut region = Region { function, line, ..Region::named(name) }.with_inferred_meaning();
    // Score-P gives every MPI function the file name "MPI".
    if region.paradigm == Paradigm::Mpi {
        return Region { groups: vec!["MESSAGE".to_owned()], line: 0, ..region };
    }
    file.clone_into(&mut region.file);
    let role = role.trim().replace('_', " ");
    let group;
    (region.paradigm, group) = match paradigm.trim() {
        "openmp" => (Paradigm::OpenMp, Some("OPENMP")),
        "pthread" => (Paradigm::Threads, None),
        "cuda" | "hip" | "opencl" | "openacc" => (Paradigm::Gpu, None),
        _ if role.starts_with("file io") => (Paradigm::Io, Some("IO")),
        "user" => (Paradigm::User, Some("USER")),
        _ => (Paradigm::User, None),
    };
    region.groups.extend(group.map(str::to_owned));
    region.phase = role == "phase";
    region.count = if paradigm.trim() == "sampling" { Count::Unknown } else { Count::Exact };
    let takes_lock = ["omp_set_lock", "omp_set_nest_lock", "pthread_mutex_lock"].contains(&name);
    region.role = match &*role {
        "barrier" | "implicit barrier" => Role::Barrier,
        // The body of a critical or ordered section is a region of its own.
        "critical" | "ordered" | "task wait" | "thread wait" => Role::Wait,
        "point2point" | "rma" | "data transfer" => Role::Transfer,
        "file io" | "file io metadata" => Role::Io,
        _ if takes_lock => Role::Wait,
        _ => region.role,
    };
    region
}

/// The metric, and the factor from the file's values to the model's.
pub fn metric(defined: &anchor::Metric) -> (Metric, f64) {
    let (unit, factor) = match &*defined.unit {
        "sec" | "s" => (Unit::Nanoseconds, 1e9),
        "bytes" => (Unit::Bytes, 1.0),
        _ => (Unit::Count, 1.0),
    };
    let is_time = defined.name == "time" && unit == Unit::Nanoseconds;
    (if is_time { Metric::time() } else { Metric { name: defined.name.clone(), unit } }, factor)
}

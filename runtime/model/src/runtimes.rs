//! The parallel runtimes whose waits look like work unless their calls are recorded.

use crate::Region;
use crate::samples::Frame;

/// The start of the key of a process's metadata which says that it used a runtime, whose name follows, unrecorded.
pub const UNRECORDED_KEY: &str = "Unrecorded ";

/// Such a runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runtime {
    /// Its name.
    pub name: &'static str,
    /// The group that its sampled functions are in, besides that of all libraries.
    pub group: &'static str,
    /// How the file names of its libraries begin.
    pub libraries: &'static [&'static str],
    /// How the names of its functions begin, for a program that has it linked in.
    functions: &'static [&'static str],
}

/// MPI, with the libraries that it communicates through.
pub const MPI: Runtime = Runtime {
    name: "MPI",
    group: "MESSAGE",
    libraries: &[
        "libmpi.",
        "libmpi_",
        "libmpich",
        "libopen-pal",
        "libopen-rte",
        "libpmix",
        "mca_",
        "libucp",
        "libucs",
        "libuct",
        "libfabric",
        "libpsm",
    ],
    functions: &["PMPI_", "MPIR_", "MPID_", "MPIDI_", "ompi_", "opal_"],
};

/// OpenMP.
pub const OPENMP: Runtime = Runtime {
    name: "OpenMP",
    group: crate::groups::OPENMP,
    libraries: &["libgomp", "libomp.", "libomp-", "libiomp", "libnvomp", "libcraymp"],
    functions: &["GOMP_", "gomp_", "__kmp"],
};

/// Intel's Threading Building Blocks.
pub const TBB: Runtime = Runtime {
    name: "TBB",
    group: "TBB",
    libraries: &["libtbb."],
    functions: &["tbb::detail::r1::"],
};

/// All of them.
pub const ALL: [Runtime; 3] = [MPI, OPENMP, TBB];

impl Runtime {
    /// The one that a frame is of.
    pub fn of_frame(frame: &Frame) -> Option<Self> {
        let file = frame.module.rsplit('/').next().unwrap_or_default();
        let starts = |text: &str, starts: &[&str]| starts.iter().any(|it| text.starts_with(it));
        ALL.into_iter()
            .find(|it| starts(file, it.libraries) || starts(&frame.function, it.functions))
    }

    /// The one that a sampled function is of.
    pub fn of_region(region: &Region) -> Option<Self> {
        let group = region.groups.get(1).filter(|_| region.is_library())?;
        ALL.into_iter().find(|it| it.group == group)
    }
}

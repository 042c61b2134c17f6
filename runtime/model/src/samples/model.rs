//! A run's samples, with their frames named. All their figures are estimates.

use super::file::Rate;
use crate::{RegionId, Run, Unit};

/// The samples of a run.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// The run's definitions and problems. It has the threads without timers too.
    pub run: Run,
    /// What was sampled.
    pub sources: Vec<Source>,
    /// The native frames.
    pub frames: Vec<Frame>,
    /// The paths of timers, each from the root down.
    pub paths: Vec<Vec<RegionId>>,
    /// The samples, in the order of their locations' ids.
    pub stacks: Vec<Stack>,
    /// How many samples were lost.
    pub lost: u64,
}

/// Something that was sampled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Such as `CPU_TIME` or `page-faults`.
    pub name: String,
    /// What its estimates are in.
    pub unit: Unit,
    /// How often it was sampled.
    pub rate: Rate,
    /// Whether it was sampled in kernel mode too.
    pub in_kernel: bool,
}

/// A line of a function that was running, or that had made a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The function, or where that is unknown its module's name in brackets.
    pub function: String,
    /// The source file, or empty.
    pub file: String,
    /// The line in it, or 0.
    pub line: u32,
    /// Where the function is defined.
    pub definition: Definition,
    /// The path of the executable or library, or a name in brackets.
    pub module: String,
    /// What kind of frame it is.
    pub kind: FrameKind,
}

/// Where a function is defined. It is empty if the binary does not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Definition {
    /// The source file.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// The version of its crate, if the binary has several.
    pub version: Option<String>,
}

/// The kinds of [`Frame`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FrameKind {
    /// A function that was called.
    #[default]
    Native,
    /// One that was inlined into the frame before it.
    Inlined,
    /// One of the kernel's.
    Kernel,
    /// It stands for callers that could not be found.
    Missing,
}

impl Frame {
    /// Where its function is defined or, if that is not known, its own file and line.
    pub fn place_of_function(&self) -> (&str, u32) {
        match &self.definition {
            Definition { line: 0, .. } => (&self.file, self.line),
            Definition { file, line, .. } => (file, *line),
        }
    }

    /// Whether it is of the kernel, a system library, a language's standard library, or TAU.
    pub fn is_system(&self) -> bool {
        const MODULES: [&str; 5] = ["[", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];
        const FILES: [&str; 5] =
            ["/rustc/", "/rust/deps/", "/lib/rustlib/", "/include/c++/", "-linux-gnu/c++/"];
        const NAMES: [&str; 11] = [
            "std::",
            "core::",
            "alloc::",
            "__rust_",
            "__rustc::",
            "tau::",
            "tau_model::",
            "tau_perf::",
            "tau_system::",
            "operator new",
            "operator delete",
        ];
        let name = self.function.trim_start_matches('<');
        // The name alone does not decide, because any crate may implement a standard trait for a
        // standard type.
        let is_named_so = || {
            // The symbol of a C++ template begins with its return type.
            let has_type = name.ends_with(')') && name.len() == self.function.len();
            let name = if has_type { crate::names::path(name) } else { name.into() };
            NAMES.iter().any(|start| name.starts_with(start))
        };
        // Only the standard library can implement its own plain trait for a type such as `u8` or `T`.
        let is_for_builtin = name.split_once(" as ").is_some_and(|(of_type, of_trait)| {
            !of_type.contains("::")
                && !of_trait.contains('<')
                && NAMES[..3].iter().any(|it| of_trait.starts_with(it))
        });
        is_for_builtin
            || MODULES.iter().any(|start| self.module.starts_with(start))
            || self.is_cuda()
            || self.is_mpi()
            || FILES.iter().any(|part| self.file.contains(part))
            || is_named_so() && (self.file.is_empty() || name.len() == self.function.len())
    }

    /// Whether it is of MPI or its bindings, which may be installed anywhere, or is a wrapper that is linked in.
    fn is_mpi(&self) -> bool {
        const LIBRARIES: &str = "libmpi.so libmpi_ libmpich libmpifort libmpicxx libopen-pal. libopen-rte. \
                                 libpmix. libevent_ libhwloc. libfabric. libucp. libucs. libuct. mca_";
        let file = self.module.rsplit('/').next().unwrap_or_default();
        LIBRARIES.split(' ').any(|start| file.starts_with(start))
            || self.function.starts_with("MPI_")
    }

    /// Whether it is of CUDA's driver or runtime, which may be installed anywhere or be linked in.
    fn is_cuda(&self) -> bool {
        const MODULES: [&str; 3] = ["libcuda.so", "libcudart.so", "libcupti.so"];
        const NAMES: [&str; 5] =
            ["libcudart_static_", "__cuda", "cudart::", "__device_stub_", "cudaError cuda"];
        let module = self.module.rsplit('/').next().unwrap_or_default();
        let call = self.function.strip_prefix("cuda").unwrap_or_default();
        MODULES.iter().any(|start| module.starts_with(start))
            || NAMES.iter().any(|start| self.function.starts_with(start))
            || ["Launch", "Mem", "Malloc", "Free", "Stream", "Event", "Device", "Graph"]
                .iter()
                .any(|it| call.starts_with(it))
    }

    /// Whether it is a standard library function that was inlined into its caller.
    pub fn is_inlined_system(&self) -> bool {
        self.kind == FrameKind::Inlined && self.is_system()
    }
}

/// The samples of one source that found one thread at the same place.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// An index into [`Run::locations`].
    pub location: usize,
    /// An index into [`Samples::sources`].
    pub source: usize,
    /// The timers that were open, as an index into [`Samples::paths`].
    pub path: usize,
    /// The frames from the innermost timer's function down, as indexes into [`Samples::frames`].
    pub frames: Vec<u32>,
    /// How many samples there were.
    pub count: u64,
    /// How much of the source they stand for.
    pub estimate: f64,
}

//! The functions that time is charged to, and what the time of each region counts as.

use rustc_hash::FxHashMap;
use tau_model::division::{BLOCKED, LIBRARY_GROUPS, OUTSIDE_TIMERS, OVERHEAD, UNNAMED_CALLEES};
use tau_model::runtimes::Runtime;
use tau_model::samples::file::KERNEL;
use tau_model::sites::SLEEP;
use tau_model::{Count, Paradigm, ROOT_NAME, Region, RegionId, Role, Run};

use super::Use;
use crate::Named;

/// An index into [`Functions`]. All instantiations of a generic function have the same.
pub type Id = u32;

/// The id that stands for no function.
pub const NOBODY: Id = 0;

/// What a thread did, or waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doing {
    Compute,
    /// It computed in an OpenMP construct. That is told from the same function's serial
    /// code only while threads are compared.
    Construct,
    Allocate,
    PageFault,
    /// It ran in the kernel, outside the calls that are recorded.
    Kernel,
    Io,
    /// It started or ended a device's driver. All that the driver does meanwhile is its own.
    SetUp,
    /// It ran the profiler's code, or code that was not seen.
    Other,
    Blocked,
    Input,
    Idle,
    Lock,
    /// It waited for room in a channel.
    Send,
    Barrier,
    Device,
    Message,
    Collective,
    /// It started or ended MPI.
    StartUp,
}

impl Doing {
    /// Whether the thread itself decides how long it takes.
    pub fn is_work(self) -> bool {
        self <= Self::Other
    }

    /// Whether it is work that the program's own code asks for, and that threads could share.
    pub fn is_own_work(self) -> bool {
        self <= Self::Io
    }

    /// Whether it is a wait for something outside the run.
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Blocked | Self::Input)
    }

    /// The same, whether or not it is in a construct.
    pub fn anywhere(self) -> Self {
        if self == Self::Construct { Self::Compute } else { self }
    }

    pub fn is_mpi(self) -> bool {
        self >= Self::Message
    }
}

/// Whether time can be charged to a region's function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// It is the program's own.
    Own,
    /// It is a library's, and is charged only if none of the program's is above it.
    Library,
    /// Only its binary is known. It is charged if no function with a name is above it.
    Unnamed,
    /// It starts every thread, is a parallel runtime's, or is a call such as `write` or `memcpy`.
    Never,
}

/// What is known of a region.
#[derive(Clone, Copy)]
pub struct Class {
    pub id: Id,
    pub owner: Owner,
    /// What its time and that of the library code below it counts as. With `None` its caller decides.
    pub time: Option<(Doing, Use)>,
    /// Whether it is a function of the kernel's that manages pages.
    pub is_paging: bool,
    /// Whether it has no timer, and was inlined into a caller.
    pub is_inlined: bool,
    /// Whether it is an OpenMP construct.
    pub is_construct: bool,
    /// If it is a closure, the function that it is written in.
    pub outer: Option<Id>,
}

/// The functions of the regions seen so far.
pub struct Functions {
    all: Vec<Named>,
    ids: FxHashMap<(String, String), Id>,
    classes: Vec<Class>,
}

impl Default for Functions {
    fn default() -> Self {
        let nobody = Named { name: "the program".to_owned(), ..Named::default() };
        Self { all: vec![nobody], ids: FxHashMap::default(), classes: Vec::new() }
    }
}

impl Functions {
    /// Classifies the regions that were added to `run` since the last call.
    pub fn register_regions(&mut self, run: &Run) {
        for region in &run.regions[self.classes.len()..] {
            let id = self.id(Named::of_function(region));
            // A closure may have come first, and lent the function its own line.
            let line = &mut self.all[id as usize].line;
            *line = if region.line > 0 { region.line.min(*line) } else { *line };
            let time = time_of(region);
            let owner = if time.is_some() { Owner::Never } else { owner_of(region) };
            let is_paging = region.file == KERNEL && is_paging(&region.function);
            let outer = region.function.split_once("::{").map(|(function, closure)| {
                let version = closure.rfind("} [").map_or("", |at| &closure[at + 1..]);
                let name = format!("{function}{version}");
                self.id(Named { name, ..Named::of_function(region) })
            });
            self.classes.push(Class {
                id,
                owner,
                time,
                is_paging,
                is_inlined: region.inlined,
                is_construct: region.is_construct(),
                outer,
            });
        }
    }

    fn id(&mut self, named: Named) -> Id {
        *self.ids.entry((named.name.clone(), named.file.clone())).or_insert_with(|| {
            self.all.push(named);
            self.all.len() as Id - 1
        })
    }

    pub fn class(&self, region: RegionId) -> Class {
        self.classes[region as usize]
    }

    pub fn named(&self, id: Id) -> &Named {
        &self.all[id as usize]
    }

    pub fn is_construct(&self, id: Id) -> bool {
        self.classes.iter().any(|it| it.id == id && it.is_construct)
    }

    /// The first function of this name, in any file.
    pub fn find_name(&self, name: &str) -> Option<Id> {
        self.all.iter().position(|it| it.name == name).map(|index| index as Id)
    }

    pub fn find(&self, name: &str, file: &str) -> Option<Id> {
        self.ids.get(&(name.to_owned(), file.to_owned())).copied()
    }
}

/// `cuInit` has no timer, since it is what loads the adapter.
fn sets_up_device(region: &Region) -> bool {
    const CALLS: [&str; 4] = ["cuInit", "cuCtxCreate", "cuCtxDestroy", "cuDevicePrimaryCtx"];
    (region.paradigm == Paradigm::Gpu || region.is_library())
        && CALLS.iter().any(|call| region.function.starts_with(call))
}

fn time_of(region: &Region) -> Option<(Doing, Use)> {
    let (name, is_sampled) = (region.function.trim_end(), region.count == Count::Unknown);
    let lock = if region.paradigm == Paradigm::OpenMp { Use::OpenMp } else { Use::Locks };
    Some(match (region.paradigm, region.role) {
        _ if name == OVERHEAD => (Doing::Other, Use::Measuring),
        _ if name == OUTSIDE_TIMERS => (Doing::Other, Use::NotSeen),
        (_, Role::Idle) => (Doing::Idle, Use::Idle),
        (_, Role::Io) | (Paradigm::Io, Role::Transfer) => (Doing::Io, Use::Io),
        (Paradigm::Io, Role::Wait) => (Doing::Input, Use::Io),
        (Paradigm::Mpi, _) if name.starts_with("MPI_Init") || name.starts_with("MPI_Finalize") => {
            (Doing::StartUp, Use::Mpi)
        }
        (Paradigm::Mpi, Role::Transfer | Role::Wait | Role::Probe | Role::Work) => {
            (Doing::Message, Use::Mpi)
        }
        (Paradigm::Mpi, _) => (Doing::Collective, Use::Mpi),
        _ if sets_up_device(region) => (Doing::SetUp, Use::Device),
        (Paradigm::Gpu, Role::Work | Role::Task) => (Doing::Compute, Use::Device),
        (Paradigm::Gpu, _) => (Doing::Device, Use::Device),
        (_, Role::Wait) if is_sampled && name.ends_with(BLOCKED) => (Doing::Blocked, Use::Blocked),
        (_, Role::Wait) if name == SLEEP => (Doing::Blocked, Use::Blocked),
        (Paradigm::User, Role::Transfer) => (Doing::Message, Use::Mpi),
        (Paradigm::OpenMp, _) if region.is_waiting() => (Doing::Barrier, lock),
        // The waits that were recorded at a node say whether it is a lock.
        _ if region.is_waiting() => (Doing::Barrier, Use::Idle),
        _ if is_sampled && is_allocator(name) => (Doing::Allocate, Use::Allocating),
        _ if is_sampled && name == KERNEL => (Doing::Kernel, Use::Computing),
        _ => return None,
    })
}

fn owner_of(region: &Region) -> Owner {
    const PLUMBING: [&str; 10] = [
        "__mem",
        "__str",
        "_start",
        "__libc_start",
        "start_thread",
        "clone",
        "__clone",
        "std::rt::",
        "std::sys::",
        "execute_native_thread_routine",
    ];
    let (name, group) = (&region.function, region.groups.first().map(String::as_str));
    let is_unnamed = region.count == Count::Unknown && name.starts_with('[');
    let is_nowhere =
        ["[unknown", "[vdso", "[libc.", "[folded"].iter().any(|it| name.starts_with(it));
    let is_plumbing = || {
        (region.is_library() || name == "_start") && PLUMBING.iter().any(|it| name.starts_with(it))
    };
    match region.is_library() {
        _ if name.ends_with(UNNAMED_CALLEES) => Owner::Never,
        _ if is_nowhere || region.name == ROOT_NAME || region.interposed => Owner::Never,
        _ if Runtime::of_region(region).is_some() => Owner::Never,
        _ if is_plumbing() || (region.is_library() && group == Some(LIBRARY_GROUPS[1])) => {
            Owner::Never
        }
        _ if is_unnamed => Owner::Unnamed,
        true => Owner::Library,
        false => Owner::Own,
    }
}

/// Whether a sampled function is one of the usual allocators', in any language.
fn is_allocator(name: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["__GI_", "__libc_", "__rustc::", "__rust_", "__rdl_", "_rjem_", "mi_", "tc_"];
    const NAMES: &str = "malloc calloc realloc free cfree memalign posix_memalign aligned_alloc \
        _int_malloc _int_free _int_realloc malloc_consolidate mallocx rallocx sdallocx";
    let own = PREFIXES.iter().fold(name, |name, prefix| name.trim_start_matches(prefix));
    NAMES.split(' ').any(|known| known == own)
        || (own != name && matches!(own, "alloc" | "dealloc" | "alloc_zeroed"))
        // Programs wrap them in functions such as `xmalloc` and `g_realloc`.
        || ["malloc", "Malloc", "calloc", "realloc", "Realloc", "mem_alloc"].iter().any(|it| name.ends_with(it))
        || name.starts_with("operator new")
        || name.starts_with("operator delete")
}

/// Whether a function of the kernel's gives a process new pages, or takes them back.
fn is_paging(name: &str) -> bool {
    const PARTS: [&str; 9] =
        ["fault", "page", "folio", "memcg", "mem_cgroup", "pte", "anon", "lru", "vma"];
    PARTS.iter().any(|part| name.contains(part))
}

//! What a region's time means: its paradigm and its role.
//!
//! Adapters state both, and the files store them as the codes below. A code never changes its
//! meaning. Tools use these two fields and never look at a name to classify a region.

use crate::division::LIBRARY_GROUPS;
use crate::{Count, Region, groups, names};

/// Defines an enum whose variants have stable codes and names.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $code:literal, $text:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$about])* $variant = $code,)*
        }

        impl $name {
            /// Every variant, in the order of the codes.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The number that stands for it in files.
            pub const fn code(self) -> u8 {
                self as u8
            }

            /// The variant with this code, if this version knows it.
            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name in exports and JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

pub(crate) use coded;

coded! {
    /// The programming model or library that a region belongs to.
    Paradigm {
        /// The program's own code.
        #[default]
        User = 0, "user";
        /// An MPI call.
        Mpi = 1, "mpi";
        /// An OpenMP construct.
        OpenMp = 2, "openmp";
        /// Threads and thread pools, such as rayon.
        Threads = 3, "threads";
        /// An async runtime.
        Async = 4, "async";
        /// Locks, condition variables and channels.
        Lock = 5, "lock";
        /// Files, sockets and pipes.
        Io = 6, "io";
        /// A GPU's work, or a host call into its driver.
        Gpu = 7, "gpu";
    }
}

coded! {
    /// What a thread does during a region's exclusive time.
    Role {
        /// It computes.
        #[default]
        Work = 0, "work";
        /// It does work that another thread launched. The regions above are the launcher's path.
        Task = 1, "task";
        /// It is a worker with nothing to do, or the region is work that sits in a queue.
        Idle = 2, "idle";
        /// It is blocked until another thread or a device lets it go on.
        Wait = 3, "wait";
        /// It sends, receives or copies data between two parties.
        Transfer = 4, "transfer";
        /// It reads or writes a file.
        Io = 5, "io";
        /// It is in a barrier.
        Barrier = 6, "barrier";
        /// It is in a collective in which one sends to all, such as a broadcast.
        OneToAll = 7, "one_to_all";
        /// It is in a collective in which all send to one, such as a reduction.
        AllToOne = 8, "all_to_one";
        /// It is in a collective in which all send to all.
        AllToAll = 9, "all_to_all";
        /// It is in any other collective, such as a scan.
        Collective = 10, "collective";
        /// It is blocked until a message arrives, which a later call receives (`MPI_Probe`).
        Probe = 11, "probe";
    }
}

coded! {
    /// What a thread waited on. See [`Wait`](crate::Wait).
    WaitKind {
        /// A task, a thread or a future that had not finished.
        #[default]
        Task = 0, "task";
        /// A mutex, a read-write lock or a critical section.
        Lock = 1, "lock";
        /// A condition variable, a semaphore or another signal.
        Condition = 2, "condition";
        /// A message from a channel, or room in one.
        Channel = 3, "channel";
        /// A barrier among threads.
        Barrier = 4, "barrier";
        /// A kernel or a copy in a device's queue.
        Device = 5, "device";
    }
}

impl Region {
    /// Whether its exclusive time is communication or synchronisation, which others decide. That
    /// includes every MPI call but those in which a rank works on a file by itself.
    pub fn is_waiting(&self) -> bool {
        match (self.paradigm, self.role) {
            // The time for which a call on a socket or a pipe is blocked has a region of its own.
            (_, Role::Io) | (Paradigm::Io, Role::Transfer) => false,
            (Paradigm::Mpi, _) => true,
            (_, role) => !matches!(role, Role::Work | Role::Task | Role::Idle),
        }
    }

    /// Whether it is a system library's wait for a lock, a signal or a thread. Its role is true of all its time.
    pub fn is_library_wait(&self) -> bool {
        self.interposed && self.paradigm == Paradigm::Lock
    }

    /// Whether it is an OpenMP worker's time between regions. That is idle whether the thread spins or sleeps.
    pub fn is_between_regions(&self) -> bool {
        (self.paradigm, self.role) == (Paradigm::OpenMp, Role::Idle)
    }

    /// Whether it stands for a function or block that was called, not for a task or idle time.
    pub fn is_call(&self) -> bool {
        !matches!(self.role, Role::Task | Role::Idle)
    }

    /// Infers the paradigm and role from the name and groups, unless either was stated.
    ///
    /// This is the only place that does so, and only the readers of files that state no meaning
    /// call it: TAU's files, OTF2 archives and runs of version 1.
    #[must_use]
    pub fn with_inferred_meaning(mut self) -> Self {
        if (self.paradigm, self.role) == (Paradigm::User, Role::Work) {
            if let Some(call) = self.name.strip_prefix("MPI_") {
                (self.paradigm, self.role) = (Paradigm::Mpi, Role::of_mpi_call(call));
            } else if is_named_as_a_wait(&self.function) {
                self.role = Role::Wait;
            }
        }
        self.with_meaning_of_groups()
    }

    /// Takes a timer that the user put in group MESSAGE for communication, unless it has a stated
    /// meaning. If it is named like an MPI call, as in a hand-written wrapper, it is that call.
    #[must_use]
    pub fn with_meaning_of_groups(mut self) -> Self {
        if (self.paradigm, self.role) == (Paradigm::User, Role::Work) && is_in_message_group(&self)
        {
            (self.paradigm, self.role) = match self.name.strip_prefix("MPI_") {
                Some(call) => (Paradigm::Mpi, Role::of_mpi_call(call)),
                None => (Paradigm::User, Role::Transfer),
            };
        }
        self
    }

    /// Whether it is a function of a library or of the kernel, which only samples have seen.
    pub fn is_library(&self) -> bool {
        self.count == Count::Unknown
            && self.groups.first().is_some_and(|it| LIBRARY_GROUPS.contains(&&**it))
    }
}

impl Role {
    /// The role of the MPI function whose name is `MPI_` followed by `call`. The MPI adapter
    /// evaluates it at compile time to state the roles of its regions.
    pub const fn of_mpi_call(call: &str) -> Self {
        // The first of these that the name contains decides.
        const PARTS: [(&str, Role); 20] = [
            // Collective reads and writes wait for the other ranks, and exchange data with them.
            ("read_all", Role::Transfer),
            ("write_all", Role::Transfer),
            ("_at_all", Role::Transfer),
            ("_ordered", Role::Transfer),
            ("file_set_view", Role::Transfer),
            ("file_", Role::Io),
            ("barrier", Role::Barrier),
            ("allgather", Role::AllToAll),
            ("alltoall", Role::AllToAll),
            ("allreduce", Role::AllToAll),
            ("reduce_scatter", Role::AllToAll),
            ("reduce_local", Role::Work),
            ("bcast", Role::OneToAll),
            ("scatter", Role::OneToAll),
            ("gather", Role::AllToOne),
            ("reduce", Role::AllToOne),
            ("scan", Role::Collective),
            ("send", Role::Transfer),
            ("recv", Role::Transfer),
            ("wait", Role::Wait),
        ];
        // A `const fn` can use no iterators, so these are plain loops.
        let mut length = 0;
        while length < call.len() && !matches!(call.as_bytes()[length], b'(' | b' ') {
            length += 1;
        }
        let call = call.as_bytes().split_at(length).0;
        if matches!(call, b"Probe" | b"Mprobe") {
            return Self::Probe;
        }
        let mut index = 0;
        while index < PARTS.len() {
            let (part, role) = PARTS[index];
            let mut rest = call;
            while let Some((start, _)) = rest.split_at_checked(part.len()) {
                if equal_in_lower_case(start, part.as_bytes()) {
                    return role;
                }
                rest = rest.split_at(1).1;
            }
            index += 1;
        }
        Self::Work
    }
}

/// `eq_ignore_ascii_case`, which is not `const` in Rust 1.88. The second text is in lower case.
const fn equal_in_lower_case(text: &[u8], lower: &[u8]) -> bool {
    match (text, lower) {
        ([a, text @ ..], [b, lower @ ..]) => {
            a.to_ascii_lowercase() == *b && equal_in_lower_case(text, lower)
        }
        _ => text.is_empty() && lower.is_empty(),
    }
}

/// Whether a word of the function's own name says that it waits, as in `barrier enter/exit`. Its
/// module, its type, its parameters and its return type do not count.
fn is_named_as_a_wait(function: &str) -> bool {
    const WORDS: [&str; 4] = ["barrier", "wait", "waitall", "taskwait"];
    let path = names::path(function);
    let path = path.split('[').next().unwrap_or_default();
    let own = path.rsplit("::").next().unwrap_or_default();
    own.split(|c: char| !c.is_alphanumeric())
        .any(|word| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

/// Whether the user put the region in group MESSAGE. `cargo tau` also makes a group of a
/// function's crate and of each of its modules, and one that is called `message` does not count.
fn is_in_message_group(region: &Region) -> bool {
    let is_message = |name: &str| groups::built_in(name) == Some("MESSAGE");
    let Some(index) = region.groups.iter().position(|group| is_message(group)) else {
        return false;
    };
    let around = region.function.rsplit_once("::").map_or("", |(around, _)| around);
    let words = names::tokens(around).filter(|token| token.kind == names::Kind::Word);
    !words.take(if index == 0 { 1 } else { usize::MAX }).any(|word| is_message(word.text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meaning_is_inferred_from_names_and_groups() {
        use Paradigm::{Mpi, User};
        for (name, groups, expected) in [
            ("app::message::decode", "app MESSAGE", (User, Role::Work)),
            ("message::decode", "MESSAGE", (User, Role::Work)),
            ("app::message::send", "MESSAGE app", (User, Role::Transfer)),
            ("app::halo::send", "IO MESSAGE", (User, Role::Transfer)),
            ("barrier enter/exit [OpenMP]", "", (User, Role::Wait)),
            ("void pool::wait_all(std::size_t)", "", (User, Role::Wait)),
            ("OpenMP_IMPLICIT_BARRIER: [OPENMP] compute", "", (User, Role::Wait)),
            ("Barrier make(Wait)", "", (User, Role::Work)),
            ("wait::Queue::push", "", (User, Role::Work)),
            ("awaited", "", (User, Role::Work)),
            ("MPI_Comm_rank()", "MESSAGE", (Mpi, Role::Work)),
            ("MPI_Mprobe()  ", "", (Mpi, Role::Probe)),
            ("MPI_Iprobe()", "", (Mpi, Role::Work)),
            ("MPI_Waitall", "", (Mpi, Role::Wait)),
            ("MPI_Ireduce_scatter()", "", (Mpi, Role::AllToAll)),
            ("MPI_File_read()", "", (Mpi, Role::Io)),
        ] {
            let groups = groups.split(' ').map(str::to_owned).collect();
            let region = Region { groups, ..Region::named(name) }.with_inferred_meaning();
            assert_eq!((region.paradigm, region.role), expected, "{name}");
        }
    }

    #[test]
    fn a_timer_of_a_new_run_is_not_classed_by_its_name() {
        for (name, group, is_waiting) in [
            ("compute_wait_time", "app", false),
            ("MPI_like", "app", false),
            ("send", "MESSAGE", true),
        ] {
            let region = Region { groups: vec![group.to_owned()], ..Region::named(name) };
            assert_eq!(region.with_meaning_of_groups().is_waiting(), is_waiting, "{name}");
        }
    }

    #[test]
    fn a_stated_meaning_is_kept_whatever_the_name() {
        let kernel = Region { paradigm: Paradigm::Gpu, ..Region::named("barrier_option") };
        assert!(!kernel.with_inferred_meaning().is_waiting());
    }
}

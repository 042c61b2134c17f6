//! The bytes of a run file, for its writer and its reader. `docs/run-file.md` describes them.
//!
//! Everything is a little-endian 64-bit word. The constants in each module are word indexes.

/// The first eight bytes.
pub const MAGIC: [u8; 8] = *b"TAU-RUN\n";
/// The format version that is written. It changes only when an older reader would get wrong figures.
/// All versions from 1 on can be read.
pub const VERSION: u64 = 2;
/// Blocks begin at multiples of this many bytes, and refer to each other in this unit.
pub const ALIGN: usize = 64;
/// The name of the folder that holds one folder for each run.
pub const RUNS_FOLDER: &str = "tau-runs";

/// The file in a run's folder that has a line for each process that could not create its run file: its
/// process id, a space, and the cause.
pub const UNRECORDED_FILE: &str = "unrecorded";

/// The file in a run's folder that holds the nanoseconds which the script that made the run has taken, as text.
pub const SCRIPT_TIME_FILE: &str = "script-time";

/// A process that has no timers takes a context from this number on, so that it does not change the numbers of
/// those that have. Readers number it after them.
pub const FIRST_PRELOADED_CONTEXT: u32 = 1_000_000_000;

/// A process whose files are in a shared file adds this to the first context that it might have taken. Readers
/// number it after the others too.
pub const SHARED_CONTEXT: u32 = 500_000_000;

/// Two 32-bit numbers in one word.
pub const fn pair(low: u32, high: u32) -> u64 {
    low as u64 | (high as u64) << 32
}

/// The halves of a [`pair`].
pub const fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// The name of a process's run file.
pub fn file_name(node: u32, context: u32) -> String {
    display_file_name(node, context).to_string()
}

/// The same name, for code that must not allocate.
pub fn display_file_name(node: u32, context: u32) -> impl std::fmt::Display {
    crate::display_with(move |f| write!(f, "{node}.{context}.run"))
}

/// The header, which the first block follows.
pub mod header {
    /// Its length in words.
    pub const WORDS: usize = 32;
    /// [`MAGIC`](super::MAGIC).
    pub const MAGIC: usize = 0;
    /// [`VERSION`](super::VERSION).
    pub const VERSION: usize = 1;
    /// Node and context.
    pub const PLACE: usize = 2;
    /// Process id, and the number of ranks in the job or 0.
    pub const PID_AND_RANKS: usize = 3;
    /// The bits of [`flag`](super::flag).
    pub const FLAGS: usize = 4;
    /// When recording began, in nanoseconds since 1970.
    pub const STARTED: usize = 5;
    /// The clock's reading then. All other times are in its ticks.
    pub const STARTED_TICK: usize = 6;
    /// Nanoseconds per tick, as a float.
    pub const TICK_NS: usize = 7;
    /// The time of the exit, or of the latest snapshot.
    pub const LAST_SEEN: usize = 8;
    /// Events that interrupted the runtime and were left out.
    pub const MISSED: usize = 9;
    /// How many innermost regions must repeat for recursion to fold.
    pub const FOLD_DEPTH: usize = 10;
    /// Three floats, in ticks: a probe's cost inside, outside and when it only counts.
    pub const PROBE_COST: usize = 11;
    /// Three sizes in kB: peak, shared and private memory.
    pub const MEMORY: usize = 14;
    /// The host's boot id.
    pub const BOOT: usize = 17;
    /// When the process began, in the kernel's ticks since boot.
    pub const BORN: usize = 18;
    /// How many bytes of the file are in use, at least.
    pub const LENGTH: usize = 19;
    /// The ticks that starting and ending the recording took, which are in no thread's time.
    pub const START_AND_EXIT: usize = 20;
    /// The nanoseconds of CPU time that the runtime's threads took from the program's.
    pub const TAKEN_BY_THREADS: usize = 21;
    /// The latest time at which it is known to have been alive, or 0. It is kept up to date even while
    /// no timer starts or stops.
    pub const ALIVE: usize = 27;
    /// It is 1 if the system refused memory for something that was to be recorded.
    pub const OUT_OF_MEMORY: usize = 28;
    /// Like [`PROBE_COST`], for the probes of [automatic](super::region::AUTOMATIC) timers.
    pub const AUTOMATIC_PROBE_COST: usize = 29;
}

/// The bits of the header's flags.
pub mod flag {
    /// The process exited and wrote its final record.
    pub const FINISHED: u64 = 1;
    /// The process updates this very file; else it is a snapshot.
    pub const MAPPED: u64 = 2;
    /// Ticks are those of the cycle counter.
    pub const CYCLES: u64 = 4;
    /// TAU's call-path rows were asked for.
    pub const CALL_PATHS: u64 = 8;
    /// At the exit, the trace file held a window for each thread. One that is missing shows damage.
    pub const ALL_WINDOWS: u64 = 256;
    /// The heap is recorded.
    pub const HEAP: u64 = 512;
    /// Calls on files, sockets and pipes are recorded.
    pub const IO: u64 = 1024;
    /// Waits for locks, channels and threads are recorded.
    pub const LOCKS: u64 = 2048;
    /// OpenMP is recorded.
    pub const OPENMP: u64 = 1 << 15;
}

/// The kinds of block. A block's first word holds its kind and its length in bytes. A zero word
/// ends the file.
///
/// A *text* block has two more words, then strings, each a 32-bit length and UTF-8 bytes.
pub mod kind {
    /// Unused space.
    pub const PADDING: u32 = 1;
    /// Text: a key and a value. A later one replaces an earlier one.
    pub const METADATA: u32 = 2;
    /// Text: see [`region`](super::region).
    pub const REGION: u32 = 3;
    /// Text: see [`thread`](super::thread).
    pub const THREAD: u32 = 4;
    /// See [`node`](super::node).
    pub const NODE: u32 = 5;
    /// See [`row`](super::row).
    pub const ROW: u32 = 6;
    /// Text: the index in [`PROBLEMS`](super::PROBLEMS), the count, and a sentence.
    pub const PROBLEM: u32 = 7;
    /// Text: a key that all members agree on, the number of the communicator in this process, its
    /// name, and its members' world ranks as a list like `0-3,8`.
    pub const COMMUNICATOR: u32 = 8;
    /// Text: see [`metric`](super::metric).
    pub const METRIC: u32 = 9;
    /// See [`measures`](super::measures).
    pub const MEASURES: u32 = 10;
    /// See [`quantity`](super::quantity).
    pub const QUANTITY: u32 = 11;
    /// Text with no strings: the number of a region that is *partly counted*. Its call site was
    /// switched off for stretches of the run, so its count is only a lower bound. If the second word is 1,
    /// the site was always on, but the compiler has inlined some calls without it.
    pub const PARTLY_COUNTED: u32 = 12;
    /// Text: a file of code, numbered from 1 in file order. The words are its fingerprint and the address that
    /// its offset 0 corresponds to, and the string is its path.
    pub const MODULE: u32 = 13;
    /// See [`stack`](super::stack).
    pub const STACK: u32 = 14;
    /// See [`heap`](super::heap).
    pub const HEAP: u32 = 15;
    /// Text: a file, or a kind of socket or pipe, numbered from 0 in file order. The first word is the code of its
    /// [`FileKind`](crate::io::FileKind), and the string is its name.
    pub const FILE: u32 = 17;
    /// See [`histogram`](crate::runfile::latency_layout::histogram).
    pub const HISTOGRAM: u32 = 21;
    /// See [`slow_call`](crate::runfile::latency_layout::slow_call).
    pub const SLOW_CALL: u32 = 22;
    /// See [`fields`](crate::runfile::latency_layout::fields).
    pub const FIELDS: u32 = 23;
    /// Text: the number of a region, and its new name and groups. An empty string changes nothing.
    pub const RENAMED: u32 = 31;
    /// Like `HEAP`, for another memory space. The high half of its flags is the region that names it.
    pub const SPACE: u32 = 24;
}

/// A native stack.
pub mod stack {
    /// The number of frames, and 1 if they reach the thread's first function.
    pub const LENGTH: usize = 1;
    /// In place of that 1: it is no stack but a static, whose offset counts from its module's first address.
    pub const STATIC: u32 = 2;
    /// The return addresses, innermost first, each as the word of a [`Code`](crate::samples::file::Code).
    pub const FRAMES: usize = 2;
}

/// The process's heap as a whole. Sizes are in bytes.
pub mod heap {
    /// Its length in words.
    pub const WORDS: usize = 128;
    /// The bit below.
    pub const FLAGS: usize = 1;
    /// Every allocation is recorded.
    pub const EXACT: u64 = 1;
    /// What is allocated now.
    pub const LIVE: usize = 2;
    /// The most that was.
    pub const PEAK: usize = 3;
    /// When that was.
    pub const PEAK_AT: usize = 4;
    /// How often the peak has risen.
    pub const PEAKS: usize = 5;
    /// The resident size when it was last read.
    pub const RESIDENT: usize = 6;
    /// When the first step of the history began.
    pub const BEGAN: usize = 7;
    /// The length of a step.
    pub const STEP: usize = 8;
    /// The number of steps.
    pub const STEPS: usize = 9;
    /// For each step, a pair of the largest heap and the largest resident size, in KiB.
    pub const HISTORY: usize = 10;
}

/// The kinds of problem, by their number in a file.
pub const PROBLEMS: [crate::ProblemKind; 3] =
    [crate::ProblemKind::Repaired, crate::ProblemKind::Lost, crate::ProblemKind::Note];

/// The units, by their number in a file.
pub const UNITS: [crate::Unit; 3] =
    [crate::Unit::Nanoseconds, crate::Unit::Count, crate::Unit::Bytes];

/// A timer or the name of a user event, numbered from 0 in file order; 0 is the root. Its strings
/// are the name, the function, the file and the groups.
pub mod region {
    use crate::{Paradigm, Role};

    /// The bits below and the [`meaning`], paired with the place of a stack that holds an outlined function, or 0.
    pub const FLAGS: usize = 1;
    /// The source line, paired with the place of a native stack or 0.
    pub const LINE: usize = 2;
    /// It names a user event, not a timer.
    pub const VALUE: u64 = 1;
    /// It is a phase.
    pub const PHASE: u64 = 2;
    /// In version 1 only: it is work launched by another thread.
    const TASK: u64 = 4;
    /// In version 1 only: it is idle time.
    const IDLE: u64 = 8;
    /// Its probe was put in by a tool, and not by hand. Such a probe has costs of its own.
    pub const AUTOMATIC: u64 = 16;
    /// It times a function of a system library. The function has such a region for each native stack.
    pub const INTERPOSED: u64 = 32;

    /// The bits of `FLAGS` that hold a paradigm and a role, which are its second and third byte.
    pub const fn meaning(paradigm: Paradigm, role: Role) -> u64 {
        (paradigm.code() as u64) << 8 | (role.code() as u64) << 16
    }

    /// The paradigm and role in a `FLAGS` word of any version. Unknown codes read as the defaults.
    pub fn meaning_in(flags: u64) -> (Paradigm, Role) {
        let [_, paradigm, role, ..] = flags.to_le_bytes();
        let role = match (flags & TASK != 0, flags & IDLE != 0) {
            (true, _) => Role::Task,
            (_, true) => Role::Idle,
            _ => Role::from_code(role).unwrap_or_default(),
        };
        (Paradigm::from_code(paradigm).unwrap_or_default(), role)
    }
}

/// A thread or logical track. Its strings are the name and the CPU affinity.
pub mod thread {
    /// Its number, and the bits below.
    pub const NUMBER_AND_FLAGS: usize = 1;
    /// The number of the first of the libraries' own threads.
    pub const FIRST_SERVICE: u32 = 1_000_000;
    /// It is a logical track.
    pub const TRACK: u32 = 1;
    /// Threads of other names used it too.
    pub const SHARED: u32 = 2;
}

/// A node of a thread's call tree. Words that are not named here are the writer's scratch space.
///
/// In a word that is marked *running*, the clock's reading is subtracted when an interval begins
/// and added when it ends. So the word is far below zero exactly while an interval is open, and a
/// reader can work out the total at any moment.
pub mod node {
    /// Its length in words.
    pub const WORDS: usize = 32;
    /// Timed calls begun.
    pub const CALLS: usize = 1;
    /// Exclusive time, *running*.
    pub const EXCLUSIVE: usize = 2;
    /// The node's exclusive time when the latest call began, from which that call's own is worked
    /// out.
    pub const BASE: usize = 3;
    /// When the latest timed call began, with [`NOT_OPEN`].
    pub const START: usize = 4;
    /// With [`CYCLIC`]: the time as the region's outermost activation, *running*.
    pub const INCLUSIVE: usize = 9;
    /// The low half of the sum of the squared exclusive times of ended calls.
    pub const SQUARES_LOW: usize = 10;
    /// The shortest call.
    pub const MIN: usize = 11;
    /// The longest call.
    pub const MAX: usize = 12;
    /// Calls that were only counted.
    pub const UNTIMED: usize = 14;
    /// The exclusive time that resumed calls had before they came here, minus that of calls that
    /// were suspended here.
    pub const CARRIED_TIME: usize = 15;
    /// The thread's number, and the region.
    pub const OWNER: usize = 16;
    /// The parent's block, or 0 for the root; and the block that a recursive call folds to, or 0,
    /// with [`CYCLIC`].
    pub const LINKS: usize = 17;
    /// The high half of the sum of squares.
    pub const SQUARES_HIGH: usize = 18;
    /// The number of calls that were resumed here, minus the number that were suspended here.
    pub const CARRIED_CALLS: usize = 19;
    /// Polls of a future.
    pub const POLLS: usize = 20;
    /// The longest poll.
    pub const LONGEST_POLL: usize = 21;
    /// With [`CYCLIC`]: the time as the outermost activation of its call-path row, *running*.
    pub const PATH_INCLUSIVE: usize = 22;
    /// The length of a call that its timer's histogram lacks so far, if this is below
    /// [`LIMIT`](crate::runfile::latency_layout::histogram::LIMIT) and the node has this word.
    pub const UNCOUNTED: usize = 26;
    /// In `LINKS`: the region takes part in recursion or has callees that were folded, so its subtree
    /// is not its inclusive time.
    pub const CYCLIC: u64 = 1 << 63;
    /// In `START`: the node has no timed call open, though it may have a counted one. Only a run that
    /// may count calls or takes samples sets it.
    pub const NOT_OPEN: u64 = 1 << 63;
}

/// A metric other than time, numbered from 0 in file order. Its string is the name.
pub mod metric {
    /// The index in [`UNITS`](super::UNITS).
    pub const UNIT: usize = 1;
    /// The bits below.
    pub const FLAGS: usize = 2;
    /// It was asked for in place of time.
    pub const REPLACES_TIME: u64 = 1;
    /// It is a quantity, with blocks of its own. All other metrics are counters.
    pub const QUANTITY: u64 = 2;
    /// The most metrics that one process has.
    pub const MOST: usize = 64;
}

/// A node's counters, in the order of their metric blocks. While a call is open, each inclusive
/// value is too low by the sum of all of the thread's exclusive values. The node's inclusive time
/// shows whether a call is open.
pub mod measures {
    /// The thread's number, and the node's block.
    pub const OWNER: usize = 1;
    /// Where the first metric's words begin.
    pub const FIGURES: usize = 2;
    /// The words that each metric has, which are the six below.
    pub const STRIDE: usize = 6;
    /// The exclusive value.
    pub const EXCLUSIVE: usize = 0;
    /// The value as the region's outermost activation.
    pub const INCLUSIVE: usize = 1;
    /// The value as the outermost activation of its call-path row.
    pub const PATH_INCLUSIVE: usize = 2;
    /// The exclusive value before it was scaled up for the time that was not counted.
    pub const COUNTED: usize = 3;
    /// Of a hardware counter: the exclusive nanoseconds for which it was meant to count.
    pub const ENABLED: usize = 4;
    /// Of a hardware counter: the exclusive nanoseconds for which it really counted.
    pub const RUNNING: usize = 5;
}

/// One quantity of one node. A node to which none of it was added may have no such block.
///
/// The figures are laid out like the first three of a counter in [`measures`], and mean the same.
/// The inclusive ones are kept only if the node is cyclic.
pub mod quantity {
    use super::measures;

    /// Its length in words.
    pub const WORDS: usize = 8;
    /// The thread's number, and the node's block.
    pub const OWNER: usize = measures::OWNER;
    /// The number of the metric.
    pub const METRIC: usize = 2;
    /// Where the figures begin.
    pub const FIGURES: usize = 3;
    /// The exclusive value.
    pub const EXCLUSIVE: usize = FIGURES + measures::EXCLUSIVE;
    /// The value as the region's outermost activation.
    pub const INCLUSIVE: usize = FIGURES + measures::INCLUSIVE;
    /// The value as the outermost activation of its call-path row.
    pub const PATH_INCLUSIVE: usize = FIGURES + measures::PATH_INCLUSIVE;
}

/// A thread's figures about one thing other than a timer's time.
pub mod row {
    use crate::Pending;

    /// Its length in words.
    pub const WORDS: usize = 16;
    /// The thread's number, and one of the kinds below.
    pub const OWNER: usize = 1;
    /// Two numbers that say what it is about.
    pub const KEY: usize = 2;
    /// The first of its figures.
    pub const FIGURES: usize = 3;

    /// Key: the name's region. Figures: count, then as floats min, max, mean, squared deviations.
    pub const VALUE: u32 = 1;
    /// Key: the region. Figures: slow polls, completed, cancelled, busy time, elapsed time.
    pub const FUTURE: u32 = 2;
    /// Key: the region, and the first bucket over 8. Figures: 8 counts of calls' lengths.
    pub const HISTOGRAM: u32 = 3;
    /// Key: the peer and the tag. Figures: sent, their bytes, received, their bytes.
    pub const TRAFFIC: u32 = 4;
    /// Key: the peer. Like `TRAFFIC`, for all tags that have no row.
    pub const OTHER_TRAFFIC: u32 = 5;
    /// Key: the communicator. Figures: collectives entered.
    pub const COLLECTIVES: u32 = 6;
    /// Figures: 0 for none, 1 send, 2 receive, 3 collective; the peer or communicator; the tag.
    /// All ones means any.
    pub const PENDING: u32 = 7;
    /// Key: the node's block, and the region that names the object plus one, or 0. Figures: [`wait`].
    pub const WAIT: u32 = 8;
    /// Key: the blocks of the innermost timed node and of the innermost node, which are equal if no
    /// counted call was open. Figures: [`looks`].
    pub const LOOKS: u32 = 9;
    /// Key: a node's block. Figure: the longest of its counted calls that looks have seen, in ticks.
    pub const LONG_CALL: u32 = 10;
    /// No key. Figures: the ticks that probes spent on making nodes, and on the rest of their slow path.
    pub const SLOW_PATH: u32 = 11;
    /// Key: the node's block, and a native stack's or 0. Figures: [`heap`].
    pub const HEAP: u32 = 12;
    /// Key: the block of the call's node, and an [`io::subject`]. Figures: [`io`].
    pub const IO: u32 = 13;
    /// Key: a node's block and a native stack's. Figure: how often a call from there woke waiting threads.
    pub const RELEASE: u32 = 15;
    /// Key: the region of an async function, and the native stack that took its waker. Figures: [`wait`].
    pub const AWAIT: u32 = 16;
    /// Key: the region that names a device, and the number of a [`DeviceWork`](crate::DeviceWork).
    /// Figures: count, time, bytes, and what it added to the device's span and busy time. These times
    /// are in nanoseconds.
    pub const DEVICE: u32 = 20;
    /// Key: the region that names a device, and a host function's region. Figures: the two of
    /// [`IdleStats`](crate::IdleStats), in signed ticks.
    pub const DEVICE_IDLE: u32 = 21;
    /// Like `HEAP`, for another memory space.
    pub const SPACE: u32 = 22;
    /// No key. Figures: [`worker`].
    pub const WORKER: u32 = 23;
    /// Key: its number among the thread's, from 0. Figures: the [words](word_of) of the requests that the pending
    /// call waits for, up to a zero.
    pub const REQUESTS: u32 = 24;
    /// Key: the native stacks of a wait, and of a signal that has followed it at once. Figures: how often that was at
    /// the end of a queue that empties it, and at the end that fills it.
    pub const SIGNAL: u32 = 25;
    /// No key. Figure: the nanoseconds for which the thread has been on a CPU.
    pub const CPU_TIME: u32 = 26;
    /// One more than the highest kind.
    pub const KINDS: usize = CPU_TIME as usize + 1;

    /// The figures of a [`WORKER`] row, which the master of an OpenMP team writes.
    pub mod worker {
        /// When the barrier that the thread still has open has ended, or 0.
        pub const ENDED: usize = 0;
        /// The thread that came to it last, paired with its innermost region plus one.
        pub const RELEASER: usize = 1;
    }

    /// The figures of a [`HEAP`] row. They include the allocations that its samples stand for.
    pub mod heap {
        /// The bytes that were allocated.
        pub const BYTES: usize = 0;
        /// The number of allocations.
        pub const BLOCKS: usize = 1;
        /// The bytes that were freed soon after.
        pub const SHORT_LIVED_BYTES: usize = 2;
        /// The variance of `BYTES`, as a float.
        pub const VARIANCE: usize = 3;
        /// In its place, a row of another space has the region that names that space.
        pub const SPACE: usize = VARIANCE;
        /// The bytes that have not been freed.
        pub const LIVE_BYTES: usize = 4;
        /// The blocks that have not.
        pub const LIVE_BLOCKS: usize = 5;
        /// The heap's count of peaks when those last changed. If that has risen since, they are also what the row
        /// held at the peak, and otherwise the next two are.
        pub const PEAKS: usize = 6;
        /// The bytes at the heap's peak.
        pub const PEAK_BYTES: usize = 7;
        /// The blocks at the heap's peak.
        pub const PEAK_BLOCKS: usize = 8;
        /// The most bytes that this row has held.
        pub const MOST_BYTES: usize = 9;
        /// When it first held that much.
        pub const MOST_AT: usize = 10;
        /// When it first allocated.
        pub const FIRST_AT: usize = 11;
        /// In the file of an interval: the live bytes at its start.
        pub const BYTES_AT_START: usize = 12;
    }

    /// The figures of an [`IO`] row.
    pub mod io {
        use crate::io::{IoInterface, IoOperation};

        /// The calls that have returned.
        pub const CALLS: usize = 0;
        /// The bytes that they moved.
        pub const BYTES: usize = 1;
        /// Their time, *running*.
        pub const TIME: usize = 2;
        /// The calls that failed.
        pub const FAILED: usize = 3;
        /// If the node has no native stack of its own, the place of one or 0. It is then part of the key.
        pub const STACK: usize = 4;
        /// For each of the [bins](crate::io::SIZE_BINS), the calls that succeeded with such a size.
        pub const SIZES: usize = 5;

        /// The second half of the key. `file` is the number of a [`FILE`](crate::runfile::layout::kind::FILE) block.
        #[inline(always)]
        pub const fn subject(file: u32, operation: IoOperation, interface: IoInterface) -> u32 {
            file << 8 | (interface.code() as u32) << 4 | operation.code() as u32
        }

        /// The file, and the codes of the operation and the interface, in a [`subject`].
        pub const fn parts_of(subject: u32) -> (u32, u8, u8) {
            (subject >> 8, subject as u8 & 15, subject as u8 >> 4)
        }
    }

    /// The figures of a [`LOOKS`] row. A look's weight is the ticks since the look before it.
    pub mod looks {
        /// The number of looks that found the thread running or ready to run, and then their weight.
        pub const RUNNING: usize = 0;
        /// The number that found it blocked, and then their weight.
        pub const BLOCKED: usize = 2;
        /// The ticks before those looks for which the thread is known to have been on a CPU in the timed node.
        pub const CPU_TIME: usize = 4;
        /// In the key, this stands for the innermost node if the thread was in a probe.
        pub const IN_PROBE: u32 = u32::MAX;
    }

    /// The figures of a [`WAIT`] row.
    pub mod wait {
        /// The number of waits.
        pub const COUNT: usize = 0;
        /// Their total time.
        pub const TIME: usize = 1;
        /// The longest.
        pub const LONGEST: usize = 2;
        /// The code of the [`WaitKind`](crate::WaitKind).
        pub const KIND: usize = 3;
        /// The number of the thread that ended them, and its innermost region plus one; or 0.
        pub const RELEASER: usize = 4;
        /// The key of that thread's [`RELEASE`](super::RELEASE) row, or 0.
        pub const RELEASE_SITE: usize = 5;
        /// Of awaits: the suspensions that began here, less those that ended here.
        pub const SUSPENDED: usize = 6;
    }

    /// The further figures of a [`PENDING`] row, which say what lock or signal the thread is blocked on.
    pub mod blocked {
        /// The address of that object, or 0 if there is none. For a join it is the other thread's handle.
        pub const ADDRESS: usize = 3;
        /// The region that names it plus one, or 0.
        pub const OBJECT: usize = 4;
        /// The system's id of the thread that holds it, or 0.
        pub const OWNER: usize = 5;
        /// The system's id of this thread.
        pub const THREAD_ID: usize = 6;
        /// Its `pthread_t`.
        pub const HANDLE: usize = 7;
    }

    /// The figures of a [`PENDING`] row.
    #[inline]
    pub fn figures_of(pending: Option<Pending>) -> [u64; 3] {
        let (kind, subject, tag) = match pending {
            None => (0, None, None),
            Some(Pending::Send { peer, tag }) => (1, Some(peer), Some(tag)),
            Some(Pending::Receive { peer, tag }) => (2, peer, tag),
            Some(Pending::Collective { communicator }) => (3, Some(communicator), None),
        };
        let word = |value: Option<u32>| value.map_or(u64::MAX, u64::from);
        [kind, word(subject), word(tag.map(i32::cast_unsigned))]
    }

    /// No more requests of one call are listed.
    pub const MOST_REQUESTS: usize = 4096;

    /// The same figures in one word, as 2, 30 and 32 bits.
    #[inline]
    pub fn word_of(pending: Pending) -> u64 {
        let [kind, subject, tag] = figures_of(Some(pending));
        kind | (subject << 34) >> 32 | tag << 32
    }

    /// The reverse of [`word_of`].
    pub fn figures_in(word: u64) -> [u64; 3] {
        let or_any =
            |figure: u64, bits: u32| if figure + 1 == 1 << bits { u64::MAX } else { figure };
        [word % 4, or_any(word << 32 >> 34, 30), or_any(word >> 32, 32)]
    }

    /// The reverse of [`figures_of`]. A figure that does not fit in 32 bits means any peer or tag.
    #[inline]
    pub fn pending_of([kind, subject, tag]: [u64; 3]) -> Option<Pending> {
        let (subject, tag) = (subject.try_into().ok(), tag.try_into().ok().map(u32::cast_signed));
        Some(match kind {
            1 => Pending::Send { peer: subject?, tag: tag? },
            2 => Pending::Receive { peer: subject, tag },
            3 => Pending::Collective { communicator: subject? },
            _ => return None,
        })
    }
}

//! The answer of `tau summary`. It holds none of the program's arguments, and so no name of a data file.

use serde::Serialize;

use crate::{Activity, MetricInfo, Named, Overhead, Partial};

/// One page about a run. Times are in nanoseconds, and sizes in bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The run's id.
    pub run: String,
    /// The file names of its first few executables, or empty.
    pub program: String,
    /// The metric of `functions` and of the savings.
    pub metric: MetricInfo,
    /// The wall time, if it is known.
    pub wall: Option<f64>,
    /// The number of ranks.
    pub rank_count: u64,
    /// The number of processes.
    pub process_count: u64,
    /// The number of threads.
    pub thread_count: u64,
    /// How many of them did work side by side. `time` is their mean.
    pub worker_count: u64,
    /// The largest resident size of any process, if it is known.
    pub peak_memory: Option<f64>,
    /// What measuring cost, where the run knows.
    pub overhead: Option<Overhead>,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// What became of it, unless it ended normally.
    pub ending: Option<Ending>,
    /// Where the wall time went, the largest part first. The parts add up to it.
    pub time: Vec<Part>,
    /// The efficiencies of a parallel run, each before those that it is the product of.
    pub efficiencies: Vec<Efficiency>,
    /// The largest functions and waits.
    pub functions: Vec<TopFunction>,
    /// At most three things to fix, the largest saving first.
    pub advice: Vec<Advice>,
    /// If there is no advice, a sentence that says why.
    pub no_advice: Option<String>,
    /// Sentences about what limits this answer.
    pub notes: Vec<String>,
}

/// A run that did not end normally, or has not ended.
#[derive(Clone, Debug, Serialize)]
pub struct Ending {
    /// Its kind.
    pub kind: EndingKind,
    /// One sentence.
    pub text: String,
    /// Further sentences, such as one for each thread of a deadlock.
    pub details: Vec<String>,
}

/// The kinds of [`Ending`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EndingKind {
    /// Threads wait for each other.
    Deadlock,
    /// Ranks have long been waiting for others.
    Hang,
    /// A process has no final record.
    Killed,
    /// A process is still running.
    Running,
    /// A rank left no record.
    Incomplete,
}

/// What time was used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Use {
    /// The program's own code and its libraries.
    Computing,
    /// The allocator, and the kernel's handling of new pages.
    Allocating,
    /// Calls on files, sockets and pipes.
    Io,
    /// Waits for a lock, or for room in a channel.
    Locks,
    /// MPI's calls.
    Mpi,
    /// OpenMP's barriers, critical sections and other waits.
    #[serde(rename = "openmp")]
    OpenMp,
    /// Waits for a device, and calls of its driver.
    Device,
    /// Nothing: the thread waited for work, or did not exist.
    Idle,
    /// Time off the CPU for a reason that is not recorded, such as a sleep.
    Blocked,
    /// Code that has neither a timer nor samples.
    NotSeen,
    /// The profiler's own code.
    Measuring,
}

impl Use {
    /// All of them, in the order of their numbers.
    pub(super) const ALL: [Self; 11] = {
        use Use::*;
        [Computing, Allocating, Io, Locks, Mpi, OpenMp, Device, Idle, Blocked, NotSeen, Measuring]
    };

    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Computing => "computing",
            Self::Allocating => "allocating",
            Self::Io => "I/O",
            Self::Locks => "locks",
            Self::Mpi => "MPI",
            Self::OpenMp => "OpenMP",
            Self::Device => "the device",
            Self::Idle => "idle",
            Self::Blocked => "asleep or blocked",
            Self::NotSeen => "not seen",
            Self::Measuring => "measuring",
        }
    }
}

/// A part of the wall time.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// What it was used for.
    #[serde(rename = "use")]
    pub used_for: Use,
    /// Its length.
    pub time: f64,
    /// Its share of the wall time.
    pub share: f64,
}

/// One of the POP model's efficiencies.
#[derive(Clone, Debug, Serialize)]
pub struct Efficiency {
    /// Its name, such as `load balance`.
    pub name: &'static str,
    /// The number of efficiencies above it in the tree.
    pub depth: usize,
    /// Its value, of which 1 is perfect.
    pub value: f64,
}

/// A row of the short ranking.
#[derive(Clone, Debug, Serialize)]
pub struct TopFunction {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// Whether it works or waits.
    pub activity: Activity,
    /// Its exclusive value, summed over the threads. A time includes the libraries that it calls.
    pub value: f64,
    /// That as a share of all that is not idle.
    pub share: f64,
    /// The number of its calls, if that is known exactly.
    pub calls: Option<u64>,
}

/// Something to fix.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// Its kind.
    pub kind: AdviceKind,
    /// The function to change, at the line that matters where that is known. Its name is empty if
    /// nothing says which function it is.
    pub function: Named,
    /// The most that the fix could save: wall time, unless another metric was chosen.
    pub saving: f64,
    /// That as a share of the wall time, or of the metric's total.
    pub share: f64,
    /// What was found and what to do, in sentences.
    pub text: String,
    /// The words of the command that shows the evidence, without the run.
    pub evidence: Vec<String>,
}

/// The kinds of [`Advice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the titles explain them")]
pub enum AdviceKind {
    HotFunction,
    AllocationChurn,
    HeapGrowth,
    NewMemory,
    SlowIo,
    TinyIo,
    FrequentSyncs,
    RepeatedOpens,
    OneRankIo,
    SlowInput,
    Blocked,
    BlockingPoll,
    ContendedLock,
    FullChannel,
    SerialPhase,
    ThreadImbalance,
    RankImbalance,
    LateSender,
    Synchronisation,
    Communication,
    SharedCpus,
    IdleDevice,
    DeviceWork,
}

impl AdviceKind {
    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::HotFunction => "Hot function",
            Self::AllocationChurn => "Many allocations",
            Self::HeapGrowth => "Growing heap",
            Self::NewMemory => "Page faults",
            Self::SlowIo => "Slow I/O",
            Self::TinyIo => "Tiny reads or writes",
            Self::FrequentSyncs => "Frequent syncs",
            Self::RepeatedOpens => "Repeated opens",
            Self::OneRankIo => "I/O on one rank",
            Self::SlowInput => "Slow socket or pipe",
            Self::Blocked => "Sleeping or blocked",
            Self::BlockingPoll => "Blocking call in async code",
            Self::ContendedLock => "Contended lock",
            Self::FullChannel => "Full channel",
            Self::SerialPhase => "Serial phase",
            Self::ThreadImbalance => "Uneven threads",
            Self::RankImbalance => "Uneven ranks",
            Self::LateSender => "Late sender",
            Self::Synchronisation => "Synchronisation",
            Self::Communication => "Communication",
            Self::SharedCpus => "Threads share CPUs",
            Self::IdleDevice => "Idle device",
            Self::DeviceWork => "Work on the device",
        }
    }
}

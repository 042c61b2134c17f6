//! Sites: the places from which a program calls a system library to allocate, do I/O or wait.
//!
//! The runtime records the node that was current and the native stack. A reader that can name the stack's
//! frames then moves the site down to the function that made the call, which need not have a probe.

use std::sync::Arc;

use crate::call_tree::ancestry;
use crate::division::LIBRARY_GROUPS;
use crate::runfile::layout::flag;
use crate::samples::Frame;
use crate::samples::file::Code;
use crate::{RegionId, Run, TreeNode, Unit};

/// The name that the runtime records every wait on a futex under. Readers rename it by its stack.
pub const FUTEX_WAIT: &str = "futex wait";

/// The same for the sleeps of an MPI rank.
pub const SLEEP: &str = "sleep()";

/// One such place on one thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// The node of the function that made the call, as an index into the thread's tree.
    pub caller: u32,
    /// If the call was timed, its node, which is a child of `caller` in a finished profile.
    pub call: Option<u32>,
    /// The place in the run file of the block of that node, or 0. Rows refer to the site by it.
    pub place: u32,
    /// Whether such a call was under way at the last record.
    pub is_open: bool,
    /// The place of its native stack, or 0.
    pub stack: u32,
    /// The frames of that stack, outermost first, up to the library's function. It is empty if they have not
    /// been named.
    pub frames: Arc<[Arc<Frame>]>,
}

impl Site {
    /// The innermost of the callers that is the program's own, and not of a dependency or a system library. If
    /// there is none below the root, it is the innermost of all.
    pub fn own_caller(&self, tree: &[TreeNode], run: &Run) -> RegionId {
        let caller = &tree[self.caller as usize];
        let is_own = |node: &&TreeNode| {
            let region = run.region(node.region);
            let is_library =
                region.groups.first().is_some_and(|it| LIBRARY_GROUPS.contains(&it.as_str()));
            node.parent.is_some()
                && !is_library
                && (region.is_construct() || !region.interposed && !region.name.starts_with('['))
        };
        ancestry(tree, caller).find(is_own).unwrap_or(caller).region
    }

    /// The file and line in a caller's function from which the call was made, if its frames say.
    pub fn line_in(&self, caller: RegionId, run: &Run) -> Option<(&str, u32)> {
        let file = &run.region(caller).file;
        let is_it =
            |frame: &&Arc<Frame>| !file.is_empty() && frame.line > 0 && frame.file.ends_with(file);
        self.frames.iter().rfind(is_it).map(|frame| (frame.file.as_str(), frame.line))
    }
}

/// The native stacks in one process's run file.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// The boot id of its host.
    pub boot: u64,
    /// The files of code. Module 1 is the first.
    pub modules: Vec<Module>,
    /// The stacks, in file order.
    pub all: Vec<Stack>,
}

/// An executable or a library.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its path.
    pub path: Vec<u8>,
    /// Its [fingerprint](crate::samples::file::fingerprint).
    pub fingerprint: u64,
    /// The address of its code, less that code's offset in the file.
    pub base: u64,
}

/// A native stack whose frames have no names yet.
#[derive(Clone, Debug)]
pub struct Stack {
    /// The place of its block.
    pub place: u32,
    /// The return addresses, innermost first.
    pub returns: Vec<Code>,
    /// Whether they reach the thread's first function.
    pub is_whole: bool,
    /// What it was recorded for.
    pub purpose: Purpose,
    /// For a wait, the places of the stacks that have ended it, each with the ticks that were waited.
    pub ended_by: Vec<(u32, u64)>,
    /// For a wait, the signals that its thread has given right after it.
    pub followed_by: Vec<Signal>,
}

/// The signals from one stack that have followed a wait.
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    /// The place of that stack.
    pub stack: u32,
    /// How many were noted.
    pub count: u64,
    /// Of those, how many came from the end of a queue that fills it.
    pub filling: u64,
}

/// What a [`Stack`] was recorded for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// An allocation, or any call not listed here.
    #[default]
    Call,
    /// A wait for a lock, a signal or a thread.
    Wait,
    /// A call that ended such a wait.
    Release,
    /// It is no stack: its one entry is a static, by its distance from its module's first address.
    Static,
}

/// A metric that readers work out from what was recorded at sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SiteMetric {
    /// Its name.
    pub name: &'static str,
    /// What its values are in.
    pub unit: Unit,
    /// The bit of the header's flags that a process has if it recorded those sites.
    pub(crate) flag: u64,
}

impl SiteMetric {
    /// The bytes that were allocated.
    pub const ALLOCATED_BYTES: Self = Self::new("ALLOCATED_BYTES", Unit::Bytes, flag::HEAP);
    /// The number of allocations.
    pub const ALLOCATIONS: Self = Self::new("ALLOCATIONS", Unit::Count, flag::HEAP);
    /// The bytes that were live at the peak of the process's heap.
    pub const PEAK_BYTES: Self = Self::new("PEAK_BYTES", Unit::Bytes, flag::HEAP);
    /// The bytes that were live at the end.
    pub const LIVE_BYTES: Self = Self::new("LIVE_BYTES", Unit::Bytes, flag::HEAP);
    /// The time spent waiting for a lock, or for room in a channel.
    pub const LOCK_WAIT_TIME: Self = Self::new("LOCK_WAIT_TIME", Unit::Nanoseconds, flag::LOCKS);

    /// The bytes that were read from files, sockets and pipes.
    pub const READ_BYTES: Self = Self::new("READ_BYTES", Unit::Bytes, flag::IO);
    /// The bytes that were written to them.
    pub const WRITTEN_BYTES: Self = Self::new("WRITTEN_BYTES", Unit::Bytes, flag::IO);
    /// The number of calls on them.
    pub const IO_CALLS: Self = Self::new("IO_CALLS", Unit::Count, flag::IO);
    /// The time of those calls, without the reads that wait for another party's input.
    pub const IO_TIME: Self = Self::new("IO_TIME", Unit::Nanoseconds, flag::IO);

    /// All of them.
    pub const ALL: &[Self] = &[
        // The heap.
        Self::ALLOCATED_BYTES,
        Self::ALLOCATIONS,
        Self::PEAK_BYTES,
        Self::LIVE_BYTES,
        // Files, sockets and pipes.
        Self::READ_BYTES,
        Self::WRITTEN_BYTES,
        Self::IO_CALLS,
        Self::IO_TIME,
        // Locks.
        Self::LOCK_WAIT_TIME,
    ];

    const fn new(name: &'static str, unit: Unit, flag: u64) -> Self {
        Self { name, unit, flag }
    }
}

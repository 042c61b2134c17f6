//! What samples and native stacks add to a trace: the functions that have no timer.

use std::collections::BTreeMap;

use crate::{LocationId, Region, RegionId};

/// The functions that ran between the events of a trace, and those that made its calls of libraries.
#[derive(Clone, Debug, Default)]
pub struct Routines {
    /// The functions.
    pub functions: Vec<Region>,
    /// The distinct stacks.
    pub paths: Vec<Path>,
    /// For the region of a library's function, the index of the path that leads to its calls.
    pub callers: BTreeMap<RegionId, u32>,
    /// The samples of each thread that has any.
    pub threads: BTreeMap<LocationId, SampledThread>,
}

/// A stack, as indexes into [`Routines::functions`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    /// All its functions, outermost first.
    pub functions: Vec<u32>,
    /// The innermost that is the program's own, if that is not above the innermost timer.
    pub own: Option<u32>,
}

/// One thread's samples of CPU time.
#[derive(Clone, Debug, Default)]
pub struct SampledThread {
    /// When each was taken, by the clock of its own process, and the index of its path. They are in order.
    pub samples: Vec<(u64, u32)>,
    /// The nanoseconds that one stands for.
    pub period: f64,
    /// The nanoseconds for which looks found the thread blocked in its own code, where no sample sees it.
    pub blocked: f64,
}

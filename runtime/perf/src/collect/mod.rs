//! Takes samples, with no signal and without stopping or waking any thread.
//!
//! For each sample, the kernel copies a thread's registers and the top of its stack into a ring
//! buffer. Our collector thread empties the rings, keeps only the stack words that unwinding needs,
//! and appends them to the sample file. The kernel does not sample a blocked thread, so the
//! collector also polls the threads in `/proc`.
//!
//! The collector never uses the program's allocator: see `heap`. Whatever must allocate is done
//! beforehand, when its sources and its budget are chosen.
//!
//! [`inside`] samples the process that it runs in, and attributes each sample to the running timer.
//! [`Outside`] samples the child processes of a thread, as `tau run` needs.

mod address_space;
mod blocked;
mod budget;
mod collector;
mod files;
mod heap;
mod inner_blocking;
pub mod inside;
mod outside;
mod record;
mod ring;
mod sampler;
mod source;
mod sys;
mod task;
mod writer;

pub use outside::{Outside, warm_up};

/// What [`Timers::place`] returns for a thread that is only waiting for the collector. Its samples
/// are dropped.
pub const LEFT_OUT: u32 = u32::MAX;

/// Tells the collector which timer was running when a sample was taken.
pub trait Timers {
    /// The call-tree node that thread `tid` was in, given as the position of the node's block in
    /// the run file.
    ///
    /// `position` is where the sample is in the thread's ring, and `None` asks for the current
    /// node. Positions are asked for in increasing order. The result is 0 outside all timers, and
    /// `None` if the node is no longer known.
    fn place(&self, tid: u32, position: Option<u64>) -> Option<u32>;

    /// Whether the run has a trace, in which readers can place the samples by their times.
    fn is_traced(&self) -> bool {
        false
    }
}

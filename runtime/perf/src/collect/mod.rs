//! Takes samples, with no signal and without stopping or waking any thread.
//!
//! The kernel copies a thread's registers and the top of its stack into a ring. A thread of ours
//! empties the rings, keeps the few words of each stack that unwinding needs, and appends them to
//! the sample file. It also looks in `/proc` at the threads that are blocked.
//!
//! [`inside`] samples the process that it runs in, and knows its timers. [`Outside`] samples the
//! processes that a thread starts.

mod blocked;
mod collector;
pub mod inside;
mod log;
mod outside;
mod record;
mod ring;
mod source;
mod space;
mod sys;
mod tap;
mod task;

pub use outside::Outside;

/// The place of a thread that only waits for the collector, whose samples are not kept.
pub const LEFT_OUT: u32 = u32::MAX;

/// What the samples of a process are tied to its timers by.
pub trait Timers {
    /// The place of the node that a thread was in when the sample at `position` of its ring was
    /// taken, or with no position the one that it is in now. It is 0 outside all timers, and `None`
    /// if that is no longer known. Positions are asked for in order.
    fn place(&self, tid: u32, position: Option<u64>) -> Option<u32>;
}

//! Recognises a native stack that the thread has had before, in a few nanoseconds a frame.
//!
//! An unwinder takes a hundred times as long. But where a function keeps its return address follows from the
//! stack pointer and the return addresses of its callees. So once a stack has been unwound, it is enough to
//! read those places again. The known stacks form a tree, whose root is the innermost frame.
#![allow(unsafe_code)]

use std::iter::successors;

use crate::on::storage::region::Region;
use crate::on::system::cell::Link;
use crate::on::system::unwind::Slot;

/// One frame of some known stacks.
pub struct Step {
    /// The return address that leads here from the step before.
    pub address: usize,
    /// Where the next return address is, unless the stack ends here.
    pub next: Option<Slot>,
    /// If it does, its place in the run file, or 0.
    pub place: u32,
    /// The newest of the steps after it, and the step that was added to its parent before it.
    pub latest: Link<Step>,
    pub earlier: Option<&'static Step>,
    /// The region that was last timed with this stack.
    pub timer: Link<Region>,
}

impl Step {
    /// The step after this one that has this return address.
    #[inline(always)]
    pub fn followed_by(&self, address: usize) -> Option<&'static Step> {
        successors(self.latest.get(), |step| step.earlier).find(|step| step.address == address)
    }

    /// The last step of the calling thread's stack, if that is known. `self` is the first step for the
    /// present stack pointer.
    #[inline(always)]
    pub fn recognise(mut self: &'static Self) -> Option<&'static Step> {
        while let Some(slot) = self.next {
            // SAFETY: the stack pointer and all return addresses so far are as they were when the unwinder
            // found this slot, so it is in the frame of the same function.
            self = self.followed_by(unsafe { slot.read() })?;
        }
        Some(self)
    }
}

//! Recognises a native stack that the thread has had before, in about a nanosecond a frame.
//!
//! An unwinder takes hundreds of times as long. But where a function keeps its return address follows from the
//! stack pointer and the return addresses of its callees. So once a stack has been unwound, it is enough to
//! read those places again. The known stacks with one stack pointer form a tree: each hangs on the check that
//! it was the first to fail.
#![allow(unsafe_code)]

use crate::on::storage::region::Region;
use crate::on::system::cell::{HalfWord, Link, Word};
use crate::on::system::unwind::Slot;

/// A return address, and its place on the stack.
pub type Frame = (Slot, usize);

/// A test for one frame.
pub struct Check {
    pub frame: Frame,
    /// The stack to try if the frame is not there. Its next frame may be in another place, since a function
    /// that aligns its frame or calls `alloca` has no fixed size.
    pub otherwise: Link<KnownStack>,
}

pub struct KnownStack {
    /// Its frames, innermost first, but for those that are checked on the way here.
    pub checks: &'static [Check],
    /// Its place in the run file.
    pub place: HalfWord,
    pub is_whole: bool,
    /// How many libraries had been unloaded when that place was found.
    pub unloaded: Word,
    /// The region that was last timed with this stack.
    pub timer: Link<Region>,
}

impl KnownStack {
    /// The calling thread's stack, or else the last check that it has failed. `self` is the first known stack
    /// with the present stack pointer. `passed` gets each frame that was found.
    #[inline(always)]
    pub fn recognise(
        mut self: &'static Self,
        mut passed: impl FnMut(Frame),
    ) -> Result<&'static Self, &'static Check> {
        let mut fails = |&&Check { frame: (slot, address), .. }: &&Check| {
            // SAFETY: the stack pointer and all return addresses so far are as they were when the unwinder
            // found this slot, so it is in the same stack.
            let is_there = unsafe { slot.read() } == address;
            is_there.then(|| passed((slot, address))).is_none()
        };
        while let Some(check) = self.checks.iter().find(&mut fails) {
            self = check.otherwise.get().ok_or(check)?;
        }
        Ok(self)
    }
}

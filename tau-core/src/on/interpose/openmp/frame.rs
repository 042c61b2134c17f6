//! The state of the region or the task that a thread is running, and its loops.

use std::cell::Cell;

use super::regions::Construct;
use crate::on::probes::{mode, named};
use crate::on::storage::region::Token;
use crate::on::system::cell::Word;

/// What a team's threads share about its barriers. Successive barriers use the two entries in turn: no thread
/// can come to the barrier after next while another has yet to leave this one.
#[derive(Default)]
pub struct Barriers {
    /// Who has arrived last.
    pub latest: [Word; 2],
    /// The flows that the arrivals lead into.
    pub flows: [Word; 2],
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// It is `None` outside a recorded region.
    pub barriers: Option<&'static Barriers>,
    pub is_master: bool,
    /// The entry of its next barrier.
    pub turn: bool,
    /// How many regions are open in it that LLVM runs in place, with a team of one.
    pub serialized: u32,
    pub open_loop: Token,
    pub has_had_children: bool,
    /// The ids of its next wait for its children, and of its innermost task group, or 0.
    pub children: u64,
    pub group: u64,
}

thread_local!(static CURRENT: Cell<Frame> = const { Cell::new(Frame::EMPTY) });

impl Frame {
    pub const EMPTY: Self = Self {
        barriers: None,
        is_master: false,
        turn: false,
        serialized: 0,
        open_loop: 0,
        has_had_children: false,
        children: 0,
        group: 0,
    };

    #[inline(always)]
    pub fn current() -> Self {
        CURRENT.get()
    }

    #[inline(always)]
    pub fn change<T>(change: impl FnOnce(&mut Self) -> T) -> T {
        let mut frame = CURRENT.get();
        let result = change(&mut frame);
        CURRENT.set(frame);
        result
    }

    /// Makes it the thread's during `call`, and returns what has become of it.
    #[inline(always)]
    pub fn during(self, call: impl FnOnce()) -> Self {
        let outer = CURRENT.replace(self);
        call();
        end_loop();
        CURRENT.replace(outer)
    }
}

/// Begins this thread's part of a loop or of sections.
#[inline(always)]
pub fn begin_loop(construct: &'static Construct) {
    if Frame::current().serialized == 0 {
        end_loop();
        let token = construct.here(0).map_or(0, named::begin);
        Frame::change(|frame| frame.open_loop = token);
    }
}

/// Ends that, if it is open. A loop that is the whole of its region, or was cancelled, may not be.
#[inline]
pub fn end_loop() {
    if let Frame { open_loop: token @ 1.., serialized: 0, .. } = Frame::current() {
        Frame::change(|frame| frame.open_loop = 0);
        mode::end(token);
    }
}

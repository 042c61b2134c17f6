//! Finds the work that a thread does between two looks.
//!
//! If the thread that takes looks shares a CPU with it, that one may run only while it is blocked. Its CPU time
//! still says how long it has worked.

use std::ptr;

use super::node::Node;
use crate::on::system::cell::{Link, Word};

/// What the last look at a thread has found.
pub struct LastLook {
    timed: Link<Node>,
    /// That node's running word of exclusive time, which falls by the time for which other nodes run.
    exclusive: Word,
}

impl LastLook {
    pub const fn new() -> Self {
        Self { timed: Link::none(), exclusive: Word::new(0) }
    }

    /// Notes a look that has found the thread at `timed`. Of the ticks for which it `ran` since the last one, this
    /// returns those that must have been at that node.
    pub fn cpu_time_in(&self, timed: &'static Node, ran: u64) -> u64 {
        let is_same = self.timed.get().is_some_and(|last| ptr::eq(last, timed));
        let exclusive = timed.exclusive.get();
        let elsewhere = self.exclusive.get().wrapping_sub(exclusive);
        self.timed.set(Some(timed));
        self.exclusive.set(exclusive);
        if is_same { ran.saturating_sub(elsewhere) } else { 0 }
    }
}

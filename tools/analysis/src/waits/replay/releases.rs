//! The releases of locks that processes share, and of room in a process's queues to its devices. Only their times tell
//! which release a call has waited for.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::point::{Kind, Need, Point};

/// The most releases of one lock that are kept ahead of the replay.
const MOST_KEPT: usize = 1 << 16;

#[derive(Default)]
pub struct Releases<M>(FxHashMap<u64, VecDeque<Point<M>>>);

impl<M: Clone> Releases<M> {
    pub fn add(&mut self, lock: u64, release: Point<M>) {
        let releases = self.0.entry(lock).or_default();
        releases.insert(releases.partition_point(|it| it.time <= release.time), release);
        releases.drain(..releases.len().saturating_sub(MOST_KEPT));
    }

    /// What a call needed that lasted from `began` to `ended`: the last release by another location in that time.
    pub fn need(&mut self, lock: u64, location: usize, began: u64, ended: u64) -> Option<Need<M>> {
        // Calls are replayed in about the order of their ends, so the next ones need no older releases.
        const PAST_KEPT: usize = 16;
        let releases = self.0.get_mut(&lock)?;
        let past = releases.partition_point(|it| it.time <= ended);
        let during = releases.range(..past).rev().take_while(|it| it.time > began);
        let last = during.into_iter().find(|it| it.location as usize != location).cloned();
        releases.drain(..past.saturating_sub(PAST_KEPT));
        last.map(|release| Need::One(Kind::Lock, release))
    }
}

//! Holds back the time of a thread that may be polling, until it is known whether that time was a wait.

use super::{Call, Slice};

/// A loop that runs more functions than this is not one that only polls.
const MOST_CALLS: usize = 32;

#[derive(Default)]
pub struct Polling {
    /// When it may have begun.
    began: Option<u64>,
    /// The time since then, by call.
    times: Vec<(Call, u64)>,
}

impl Polling {
    pub fn begin(&mut self, time: u64) {
        self.began = Some(time);
    }

    #[inline]
    pub fn is_under_way(&self) -> bool {
        self.began.is_some()
    }

    /// Adds a slice, and returns false if that shows that the thread is working.
    pub fn add(&mut self, slice: &Slice) -> bool {
        let key = |call: &Call| (call.function, call.tags, call.own_tags);
        match self.times.iter_mut().find(|it| key(&it.0) == key(&slice.call)) {
            Some((_, time)) => *time += slice.length(),
            None => self.times.push((slice.call, slice.length())),
        }
        self.times.len() <= MOST_CALLS
    }

    /// Drops the time, which was a wait, and says when that began.
    pub fn end_as_wait(&mut self) -> Option<u64> {
        self.times.clear();
        self.began.take()
    }

    /// Gives the time back. Nobody depends on a moment within it, so each call's time is one slice.
    pub fn end_as_work(&mut self) -> Vec<Slice> {
        let mut end = self.began.take().unwrap_or(0);
        let slice = |(call, time): (Call, u64)| {
            end += time;
            Slice { call, start: end - time, end }
        };
        self.times.drain(..).map(slice).collect()
    }
}

//! What the threads were doing, stretch by stretch.

use super::answer::Bin;
use crate::waits::share;

#[derive(Clone, Copy)]
pub enum State {
    Working,
    Communicating,
    Waiting,
}

pub struct Utilisation {
    start: u64,
    length: u64,
    width: u64,
    /// The time in each state in each bin. What is left is idle.
    bins: Vec<[u64; 3]>,
}

impl Utilisation {
    pub fn new(start: u64, length: u64, bins: usize) -> Self {
        let width = length.div_ceil(bins.max(1) as u64).max(1);
        Self { start, length, width, bins: vec![[0; 3]; length.div_ceil(width) as usize] }
    }

    pub fn add(&mut self, state: State, start: u64, end: u64) {
        let since_start = |time: u64| time.saturating_sub(self.start).min(self.length);
        let (mut from, to) = (since_start(start), since_start(end));
        while from < to {
            let until = to.min((from - from % self.width).saturating_add(self.width));
            let time = &mut self.bins[(from / self.width) as usize][state as usize];
            *time = time.saturating_add(until - from);
            from = until;
        }
    }

    /// The whole run as one bin, and then each bin.
    pub fn shares(&self, threads: u64) -> (Bin, Vec<Bin>) {
        let bin = |start: u64, end: u64, times: [u64; 3]| {
            let whole = (end - start).saturating_mul(threads);
            let [working, communicating, waiting] = times.map(|time| share(time, whole));
            let idle = share(times.into_iter().fold(whole, u64::saturating_sub), whole);
            Bin { start, end, working, communicating, waiting, idle }
        };
        let sum =
            |state: usize| self.bins.iter().map(|bin| bin[state]).fold(0, u64::saturating_add);
        let each = self.bins.iter().zip(0..).map(|(&times, index): (_, u64)| {
            let start = index * self.width;
            bin(start, self.length.min(start.saturating_add(self.width)), times)
        });
        (bin(0, self.length, [0, 1, 2].map(sum)), each.collect())
    }
}

//! Shares a wait among the functions that caused it.
//!
//! Since the two were last in step, the latecomer spent more time than the waiter in some
//! functions. Those are to blame, in proportion. The waiter's history then takes on the whole
//! difference, so that it tells what really decided when it went on. That carries the blame along
//! chains of waits, and clears work that only filled the time until a wait.
//!
//! A lock is different. How the two came to want it at the same time does not matter, so the blame
//! goes to what the holder did during the wait.

use super::history::{Entry, History, OWN};
use crate::waits::functions::FunctionId;
use crate::waits::replay::Wait;

/// Differences below this share of the largest are noise.
const LEAST_SHARE: f64 = 1.0 / 16.0;
/// How many causes one wait can have.
const MOST_KEPT: usize = 16;

/// How much more time the latecomer spent in one function.
#[derive(Clone, Copy, Default)]
struct Excess {
    /// In the time that the two spent themselves.
    own: f64,
    /// With the time that they took over from others in earlier waits.
    net: f64,
    /// The sum over only those origins whose excess has the same sign as `net`.
    gross: f64,
    is_listed: bool,
}

/// The excess in one function on the location `origin`.
#[derive(Clone, Copy)]
struct Difference {
    function: FunctionId,
    origin: u32,
    excess: f64,
}

/// The comparison for one wait. Its buffers are reused for the next.
pub struct Blame {
    by_function: Vec<Excess>,
    listed: Vec<FunctionId>,
    differences: Vec<Difference>,
}

impl Blame {
    pub fn new(functions: usize) -> Self {
        let by_function = vec![Excess::default(); functions];
        Self { by_function, listed: Vec::new(), differences: Vec::new() }
    }

    /// Finds what the latecomer did more of than the waiter since the two were last in step.
    pub fn compare(&mut self, wait: &Wait, waiter: &History, latecomer: &History) {
        let since = waiter.last_sync_with(latecomer);
        self.differences.clear();
        latecomer.between(since, wait.until, |entry, share| self.add(entry, share));
        waiter.between(since, wait.ready, |entry, share| self.add(entry, -share));
        self.cancel_within_functions(wait.partner as u32);
        self.keep_largest();
    }

    /// Finds what the holder of a lock did while the waiter waited for it.
    pub fn follow_holder(&mut self, wait: &Wait, holder: &History) {
        self.differences.clear();
        holder.in_order_between(wait.ready, wait.until, |entry| self.add(entry, 1.0));
        self.cancel_within_functions(wait.partner as u32);
        self.keep_largest();
    }

    /// Finds what a device's stream did, or waited for, while the host waited for it. The two do
    /// different work, so there is nothing to compare.
    pub fn follow_device(&mut self, wait: &Wait, stream: &History) {
        self.differences.clear();
        stream.between(wait.ready, wait.until, |entry, share| self.add(entry, share));
        self.cancel_within_functions(wait.partner as u32);
        self.keep_largest();
    }

    /// The entries that make the waiter's history equal to the latecomer's when added to it.
    pub fn differences(&self) -> impl Iterator<Item = Entry> {
        let entry = |&Difference { function, origin, excess }| Entry {
            function,
            origin,
            time: excess as i64,
        };
        self.differences.iter().map(entry)
    }

    /// Each cause's function, its location, and its part of a wait. The parts add up to `length`,
    /// but there are none if nothing explains the wait.
    pub fn causes(&self, length: u64) -> impl Iterator<Item = (FunctionId, u32, u64)> {
        let causes = self.differences.iter().filter(|difference| difference.excess > 0.0);
        let total: f64 = causes.clone().map(|cause| cause.excess).sum();
        let (mut so_far, mut given) = (0.0, 0);
        causes.map(move |cause| {
            so_far += cause.excess;
            let due = if so_far < total {
                length.min((length as f64 * so_far / total) as u64)
            } else {
                length
            };
            (cause.function, cause.origin, due - std::mem::replace(&mut given, due))
        })
    }

    #[inline]
    fn add(&mut self, &Entry { function, origin, time }: &Entry, weight: f64) {
        let time = time as f64 * weight;
        let excess = &mut self.by_function[function as usize];
        if !std::mem::replace(&mut excess.is_listed, true) {
            self.listed.push(function);
        }
        excess.net += time;
        if origin == OWN {
            excess.own += time;
            return;
        }
        match self.differences.iter_mut().find(|d| (d.function, d.origin) == (function, origin)) {
            Some(difference) => difference.excess += time,
            None => self.differences.push(Difference { function, origin, excess: time }),
        }
    }

    /// Lets positive and negative excesses in the same function cancel, whichever location ran it.
    fn cancel_within_functions(&mut self, latecomer: u32) {
        let Self { by_function, listed, differences } = self;
        differences.extend(listed.iter().map(|&function| {
            let excess = by_function[function as usize].own;
            Difference { function, origin: if excess > 0.0 { latecomer } else { OWN }, excess }
        }));
        differences.retain(|d| d.excess * by_function[d.function as usize].net > 0.0);
        differences.iter().for_each(|d| by_function[d.function as usize].gross += d.excess);
        for difference in differences {
            let Excess { net, gross, .. } = by_function[difference.function as usize];
            difference.excess *= net / gross;
        }
        listed.drain(..).for_each(|function| by_function[function as usize] = Excess::default());
    }

    fn keep_largest(&mut self) {
        let largest = self.differences.iter().fold(0.0, |largest, d| d.excess.max(largest));
        self.differences.retain(|difference| difference.excess.abs() > largest * LEAST_SHARE);
        if self.differences.len() > MOST_KEPT {
            // The largest cause stays, however much work the waiter had more of.
            let weight =
                |d: &Difference| if d.excess == largest { f64::INFINITY } else { d.excess.abs() };
            self.differences.sort_unstable_by(|a, b| weight(b).total_cmp(&weight(a)));
            self.differences.truncate(MOST_KEPT);
        }
    }
}

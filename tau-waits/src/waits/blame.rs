//! Shares a wait among the functions that caused it.
//!
//! Since the two were last in step, the latecomer spent more time than the waiter in some
//! functions. Those are to blame, in proportion. Time that either spent waiting counts as time in
//! the functions that were blamed for it, which carries the blame along chains of waits.

use super::history::{Entry, History, OWN};
use crate::functions::FunctionId;
use crate::replay::Join;

/// Causes with less than this share of the largest are noise, and their share goes to the others.
const LEAST_SHARE: f64 = 1.0 / 16.0;
const MOST_CAUSES: usize = 16;

/// How much more time the latecomer spent in one function.
#[derive(Clone, Copy, Default)]
struct Excess {
    own: f64,
    /// Over all origins, and over those where it is positive.
    net: f64,
    positive: f64,
    is_listed: bool,
}

#[derive(Clone, Copy)]
struct Suspect {
    function: FunctionId,
    origin: u32,
    excess: f64,
}

/// Room to work in, kept from one wait to the next.
pub struct Blame {
    by_function: Vec<Excess>,
    listed: Vec<FunctionId>,
    suspects: Vec<Suspect>,
}

impl Blame {
    pub fn new(functions: usize) -> Self {
        let by_function = vec![Excess::default(); functions];
        Self { by_function, listed: Vec::new(), suspects: Vec::new() }
    }

    /// The causes of a wait, whose times add up to it. There are none if nothing explains it.
    pub fn causes(
        &mut self,
        wait: &Join,
        waiter: &History,
        latecomer: &History,
        out: &mut Vec<Entry>,
    ) {
        let since = waiter.last_met(latecomer);
        self.suspects.clear();
        latecomer.between(since, wait.until, |entry, share| self.add(entry, share));
        waiter.between(since, wait.ready, |entry, share| self.add(entry, -share));
        self.cancel_within_functions(wait.partner as u32);
        self.keep_largest();

        let mut left =
            (wait.until - wait.ready, self.suspects.iter().map(|s| s.excess).sum::<f64>());
        for (index, &Suspect { function, origin, excess }) in self.suspects.iter().enumerate() {
            let is_last = index + 1 == self.suspects.len();
            let time =
                if is_last { left.0 } else { left.0.min((left.0 as f64 * excess / left.1) as u64) };
            left = (left.0 - time, left.1 - excess);
            out.push(Entry { function, origin, time });
        }
    }

    #[inline]
    fn add(&mut self, &Entry { function, origin, time }: &Entry, weight: f64) {
        let time = time as i64 as f64 * weight;
        let excess = &mut self.by_function[function as usize];
        if !std::mem::replace(&mut excess.is_listed, true) {
            self.listed.push(function);
        }
        excess.net += time;
        if origin == OWN {
            excess.own += time;
            return;
        }
        match self.suspects.iter_mut().find(|s| (s.function, s.origin) == (function, origin)) {
            Some(suspect) => suspect.excess += time,
            None => self.suspects.push(Suspect { function, origin, excess: time }),
        }
    }

    /// Time that the waiter had more of offsets the latecomer's in the same function, whoever ran it.
    fn cancel_within_functions(&mut self, latecomer: u32) {
        for &function in &self.listed {
            let Excess { own, net, .. } = self.by_function[function as usize];
            if own > 0.0 && net > 0.0 {
                self.suspects.push(Suspect { function, origin: latecomer, excess: own });
            }
        }
        self.suspects.retain(|suspect| suspect.excess > 0.0);
        for suspect in &self.suspects {
            self.by_function[suspect.function as usize].positive += suspect.excess;
        }
        for suspect in &mut self.suspects {
            let Excess { net, positive, .. } = self.by_function[suspect.function as usize];
            suspect.excess *= net / positive;
        }
        for function in self.listed.drain(..) {
            self.by_function[function as usize] = Excess::default();
        }
    }

    fn keep_largest(&mut self) {
        let largest = self.suspects.iter().fold(0.0, |largest, s| s.excess.max(largest));
        self.suspects.retain(|suspect| suspect.excess > largest * LEAST_SHARE);
        if self.suspects.len() > MOST_CAUSES {
            self.suspects.sort_unstable_by(|a, b| b.excess.total_cmp(&a.excess));
            self.suspects.truncate(MOST_CAUSES);
        }
    }
}

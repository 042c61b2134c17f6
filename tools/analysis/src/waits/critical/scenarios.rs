//! Runs the trace's dependencies again under many changes at once.
//!
//! Each scenario gives each location a *lead*: how much earlier it would be where it is now.
//! Saved time adds to the lead. At a join the lead becomes the least over the location itself and
//! all that it needs, each with the slack that it had. The run gains the least lead at its end.
//!
//! A function's slack comes out of the same rule. Its scenario follows only paths that pass
//! through the function: the lead is infinite until then, and zero in it.

use super::WhatIf;
use crate::waits::functions::{Activity, FunctionId};
use crate::waits::replay::{Join, Need, Noted, Slice, noted};

pub type Leads = Noted<Vec<f64>>;

/// The scenarios are each what-if, all what-ifs together, and then for each examined function the
/// one in which it takes no time and the one for its slack.
pub struct Scenarios<'a> {
    what_ifs: &'a [WhatIf],
    /// The first of each function's two scenarios, if it is examined.
    of_function: Vec<Option<usize>>,
    leads: Vec<Vec<f64>>,
    /// The least lead so far at the end of the run, if it were to end with the last active slice.
    at_end: Vec<f64>,
    /// When each location's last active slice ended, if that is not yet in `at_end`.
    unsettled: Vec<Option<u64>>,
    /// The what-ifs whose latency each location has yet to pay.
    owed: Vec<u32>,
    end: u64,
}

impl<'a> Scenarios<'a> {
    pub fn new(
        what_ifs: &'a [WhatIf],
        examined: &[FunctionId],
        functions: usize,
        locations: usize,
        end: u64,
    ) -> Self {
        let mut leads = vec![0.0; what_ifs.len() + 1];
        let mut of_function = vec![None; functions];
        for &function in examined {
            of_function[function as usize] = Some(leads.len());
            leads.extend([0.0, f64::INFINITY]);
        }
        let (at_end, unsettled) = (vec![f64::INFINITY; leads.len()], vec![None; locations]);
        let (leads, owed) = (vec![leads; locations], vec![0; locations]);
        Self { what_ifs, of_function, leads, at_end, unsettled, owed, end }
    }

    pub fn spend(&mut self, location: usize, slice: &Slice) {
        let (frame, length) = (slice.frame, slice.length() as f64);
        if frame.activity == Activity::Idle {
            self.settle(location);
        } else {
            self.unsettled[location] = Some(slice.end);
        }
        self.pay_latency(location, frame.tags);
        let leads = &mut self.leads[location];
        if let Some(first) = self.of_function[frame.function as usize] {
            leads[first] += length;
            leads[first + 1] = 0.0;
        }
        // A faster function does not make the network faster.
        let tags = if frame.activity == Activity::Work { frame.tags } else { frame.own_tags };
        let mut together = 1.0;
        for (index, what_if) in tagged(self.what_ifs, tags) {
            leads[index] += length - length / what_if.speedup;
            together *= what_if.speedup;
        }
        leads[self.what_ifs.len()] += length - length / together;
    }

    /// A call's latency is paid with its first slice: after what it waited for, and before what it
    /// hands on.
    pub fn owe_latency(&mut self, location: usize, tags: u32) {
        self.owed[location] |= tags;
    }

    pub fn pay_latency(&mut self, location: usize, tags: u32) {
        let due = self.owed[location] & tags;
        self.owed[location] &= !due;
        for (index, what_if) in tagged(self.what_ifs, due) {
            self.leads[location][index] -= what_if.latency_ns as f64;
            self.leads[location][self.what_ifs.len()] -= what_if.latency_ns as f64;
        }
    }

    pub fn offer(&self, location: usize, mark: &Leads) {
        mark.get_or_init(|| self.leads[location].clone());
    }

    pub fn join(&mut self, join: &Join) {
        self.settle(join.location);
        let waited = (join.until - join.ready) as f64;
        self.leads[join.location].iter_mut().for_each(|lead| *lead += waited);
    }

    pub fn depend(&mut self, location: usize, slack: u64, need: &Need<Leads>) {
        let theirs = match need {
            Need::One(_, point) => noted(&point.mark),
            Need::All(_, all) => all.merged.get_or_init(|| {
                let mut merged = noted(&all.latest.mark).clone();
                for member in &all.members {
                    let theirs = noted(&member.mark);
                    limit(&mut merged, theirs, all.latest.time - member.time);
                }
                merged
            }),
        };
        limit(&mut self.leads[location], theirs, slack);
    }

    fn settle(&mut self, location: usize) {
        if let Some(time) = self.unsettled[location].take() {
            limit(&mut self.at_end, &self.leads[location], self.end.saturating_sub(time));
        }
    }

    /// Call this before asking for the results.
    pub fn finish(&mut self) {
        (0..self.leads.len()).for_each(|location| self.settle(location));
    }

    /// What the run gains by one what-if, or with the index after the last by all of them.
    pub fn gain(&self, what_if: usize) -> f64 {
        Some(self.at_end[what_if]).filter(|gain| gain.is_finite()).unwrap_or(0.0)
    }

    /// What the run gains if an examined function takes no time, and the function's slack.
    pub fn of(&self, function: FunctionId) -> Option<(u64, u64)> {
        let first = self.of_function[function as usize]?;
        Some((self.at_end[first].round() as u64, self.at_end[first + 1].round() as u64))
    }
}

fn tagged(what_ifs: &[WhatIf], tags: u32) -> impl Iterator<Item = (usize, &WhatIf)> {
    what_ifs.iter().enumerate().filter(move |(index, _)| tags >> index & 1 == 1)
}

fn limit(leads: &mut [f64], others: &[f64], slack: u64) {
    for (lead, other) in leads.iter_mut().zip(others) {
        *lead = lead.min(other + slack as f64);
    }
}

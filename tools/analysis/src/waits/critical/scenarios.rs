//! Runs the trace's dependencies again under many changes at once.
//!
//! Each scenario gives each location a *lead*: how much earlier it would be where it is now.
//! Saved time adds to the lead. At a wait the lead becomes the least over the location itself and
//! all that it needs, each with the slack that it had. The run gains the least lead at its end.
//!
//! A function's slack comes out of the same rule. Its scenario follows only paths that pass
//! through the function: the lead is infinite until then, and zero in it.

use super::WhatIf;
use crate::waits::functions::{Activity, FunctionId};
use crate::waits::replay::{Need, NoteCell, Slice, Wait, note_in};

pub type Leads = NoteCell<Vec<f64>>;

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
    last_work_end: Vec<Option<u64>>,
    /// The what-ifs whose latency has yet to be added on each location.
    deferred: Vec<u32>,
    /// The locations whose work does not decide when the run ends.
    cut_off: Vec<bool>,
    end: u64,
}

impl<'a> Scenarios<'a> {
    pub fn new(
        what_ifs: &'a [WhatIf],
        examined: &[FunctionId],
        functions: usize,
        cut_off: Vec<bool>,
        end: u64,
    ) -> Self {
        let locations = cut_off.len();
        let mut leads = vec![0.0; what_ifs.len() + 1];
        let mut of_function = vec![None; functions];
        for &function in examined {
            of_function[function as usize] = Some(leads.len());
            leads.extend([0.0, f64::INFINITY]);
        }
        let (at_end, last_work_end) = (vec![f64::INFINITY; leads.len()], vec![None; locations]);
        let (leads, deferred) = (vec![leads; locations], vec![0; locations]);
        Self { what_ifs, of_function, leads, at_end, last_work_end, deferred, cut_off, end }
    }

    pub fn spend(&mut self, location: usize, slice: &Slice) {
        let (call, length) = (slice.call, slice.length() as f64);
        if call.activity == Activity::Idle {
            self.update_end(location);
        } else {
            self.last_work_end[location] = Some(slice.end);
        }
        self.add_latency(location, call.tags);
        let leads = &mut self.leads[location];
        if let Some(first) = self.of_function[call.function as usize] {
            leads[first] += length;
            leads[first + 1] = 0.0;
        }
        // A faster function does not make the network faster.
        let tags = if call.activity == Activity::Work { call.tags } else { call.own_tags };
        if tags == 0 {
            return;
        }
        let mut together = 1.0;
        for (index, what_if) in tagged(self.what_ifs, tags) {
            leads[index] += length - length / what_if.speedup;
            together *= what_if.speedup;
        }
        leads[self.what_ifs.len()] += length - length / together;
    }

    /// A call's latency is added at its first slice, so that it comes after the wait that let the
    /// call begin and before any point inside the call.
    pub fn defer_latency(&mut self, location: usize, tags: u32) {
        self.deferred[location] |= tags;
    }

    pub fn add_latency(&mut self, location: usize, tags: u32) {
        let due = self.deferred[location] & tags;
        if due == 0 {
            return;
        }
        self.deferred[location] &= !due;
        for (index, what_if) in tagged(self.what_ifs, due) {
            self.leads[location][index] -= what_if.latency_ns as f64;
            self.leads[location][self.what_ifs.len()] -= what_if.latency_ns as f64;
        }
    }

    pub fn pass_point(&self, location: usize, mark: &Leads) {
        mark.get_or_init(|| self.leads[location].clone());
    }

    pub fn wait(&mut self, wait: &Wait) {
        self.update_end(wait.location);
        let waited = (wait.until - wait.ready) as f64;
        self.leads[wait.location].iter_mut().for_each(|lead| *lead += waited);
    }

    pub fn depend(&mut self, location: usize, slack: u64, need: &Need<Leads>) {
        let theirs = match need {
            Need::One(_, point) => note_in(&point.mark),
            Need::All(_, all) => all.merged.get_or_init(|| {
                let mut merged = note_in(&all.latest.mark).clone();
                for member in &all.members {
                    let theirs = note_in(&member.mark);
                    limit(&mut merged, theirs, all.latest.time - member.time);
                }
                merged
            }),
        };
        limit(&mut self.leads[location], theirs, slack);
    }

    /// Lets the run end no earlier than this location's latest work does in each scenario.
    fn update_end(&mut self, location: usize) {
        if let Some(time) = self.last_work_end[location].take().filter(|_| !self.cut_off[location])
        {
            limit(&mut self.at_end, &self.leads[location], self.end.saturating_sub(time));
        }
    }

    /// Call this before asking for the results.
    pub fn finish(&mut self) {
        (0..self.leads.len()).for_each(|location| self.update_end(location));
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

/// Lowers each lead to that of another location plus the slack that the other had.
fn limit(leads: &mut [f64], others: &[f64], slack: u64) {
    for (lead, other) in leads.iter_mut().zip(others) {
        *lead = lead.min(other + slack as f64);
    }
}

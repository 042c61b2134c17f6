//! Sums waits by place and by cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tau_model::{LocationId, Run, ValueId};
use tau_text::ranges;

use super::answer::{Cause, Culprit, Place, Waits};

use crate::waits::functions::{FunctionId, Functions};
use crate::waits::replay::{Kind, Wait};
use crate::waits::{Overview, share};

/// The kind of wait, the program's function, the call inside it, and the name of what was waited on.
type Site = (Kind, FunctionId, Option<FunctionId>, Option<ValueId>);
/// A function and the location that ran it.
type Source = (FunctionId, u32);

#[derive(Clone, Copy, Default)]
struct Blamed {
    lost: u64,
    indirect: u64,
}

#[derive(Default)]
struct PlaceTotals {
    waits: u64,
    lost: u64,
    uncertain: u64,
    /// Whether each location waited here.
    waiters: Vec<bool>,
    blamed: FxHashMap<Source, Blamed>,
}

pub struct Totals {
    locations: usize,
    places: FxHashMap<Site, PlaceTotals>,
}

impl Totals {
    pub fn new(locations: usize) -> Self {
        Self { locations, places: FxHashMap::default() }
    }

    /// Adds a wait, with the function, location and time of each cause. `causes` is `None` if the
    /// wait is shorter than the clock error.
    pub fn add(
        &mut self,
        wait: &Wait,
        site: FunctionId,
        causes: Option<impl Iterator<Item = (FunctionId, u32, u64)>>,
    ) {
        let call = Some(wait.call.function).filter(|&function| function != site);
        let new = || PlaceTotals { waiters: vec![false; self.locations], ..PlaceTotals::default() };
        let sums = self.places.entry((wait.kind, site, call, wait.object)).or_insert_with(new);
        let length = wait.until - wait.ready;
        sums.waits += 1;
        sums.lost = sums.lost.saturating_add(length);
        sums.uncertain += if causes.is_some() { 0 } else { length };
        sums.waiters[wait.location] = true;
        for (function, origin, time) in causes.into_iter().flatten() {
            let indirect = if origin as usize == wait.partner { 0 } else { time };
            let more = Blamed { lost: time, indirect };
            // The cause is nearly always known, and then this is faster than `entry`.
            match sums.blamed.get_mut(&(function, origin)) {
                Some(blamed) => blamed.add(more),
                None => drop(sums.blamed.insert((function, origin), more)),
            }
        }
    }

    pub fn into_answer(self, overview: Overview, run: Run, functions: &Functions) -> Waits {
        let mut places: Vec<_> = self.places.into_iter().collect();
        places.sort_by_key(|(place, sums)| (Reverse(sums.lost), *place));
        let total = |of: fn(&PlaceTotals) -> u64| {
            places.iter().map(|a| of(&a.1)).fold(0, u64::saturating_add)
        };
        let lost = total(|sums| sums.lost);
        let place = |((kind, site, call, object), sums): &(Site, PlaceTotals)| {
            let waiters = run.locations.iter().zip(&sums.waiters).filter(|(_, waited)| **waited);
            Place {
                kind: *kind,
                waiting_in: functions.get(*site),
                call: call.map(|call| functions.get(call).name),
                object: object.map(|name| run.value_names[name as usize].clone()),
                ranks: ranges(waiters.map(|(location, _)| location.id.node)),
                waits: sums.waits,
                lost: sums.lost,
                below_clock_error: sums.uncertain,
                causes: causes(sums.blamed.iter(), sums.lost, &run, functions),
            }
        };
        let all_blamed = places.iter().flat_map(|(_, sums)| &sums.blamed);
        Waits {
            lost,
            lost_share: share(lost, overview.wall.saturating_mul(overview.thread_count)),
            below_clock_error: total(|sums| sums.uncertain),
            places: places.iter().map(place).collect(),
            causes: causes(all_blamed, lost, &run, functions),
            overview,
            omitted: 0,
            has_samples: !functions.gaps.is_empty(),
            locks: None,
            problems: run.problems,
        }
    }
}

impl Blamed {
    fn add(&mut self, more: Self) {
        self.lost = self.lost.saturating_add(more.lost);
        self.indirect = self.indirect.saturating_add(more.indirect);
    }
}

fn causes<'a>(
    blamed: impl Iterator<Item = (&'a Source, &'a Blamed)>,
    whole: u64,
    run: &Run,
    functions: &Functions,
) -> Vec<Cause> {
    let mut by_function = BTreeMap::<FunctionId, (Blamed, BTreeMap<LocationId, Blamed>)>::new();
    for (&(function, location), &blamed) in blamed.filter(|(_, blamed)| blamed.lost > 0) {
        let (sum, by_location) = by_function.entry(function).or_default();
        sum.add(blamed);
        by_location.entry(run.locations[location as usize].id).or_default().add(blamed);
    }
    let cause = |(function, (sum, by_location)): (_, (Blamed, _))| {
        let culprits = culprits(by_location);
        Cause {
            untimed: None,
            function: functions.get(function),
            runtime: functions.runtime(function),
            lost: sum.lost,
            share: share(sum.lost, whole),
            indirect: sum.indirect,
            ranks: ranges(culprits.iter().map(|culprit| culprit.node)),
            culprits,
        }
    };
    let mut causes: Vec<Cause> = by_function.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| Reverse(cause.lost));
    causes
}

/// Every thread is a little late now and then, so those below a tenth of the worst are left out.
fn culprits(by_location: BTreeMap<LocationId, Blamed>) -> Vec<Culprit> {
    let worst = by_location.values().map(|blamed| blamed.lost).max().unwrap_or(0);
    let culprit = |(LocationId { node, context, thread }, Blamed { lost, .. })| {
        (lost >= worst / 10).then_some(Culprit { node, context, thread, lost })
    };
    let mut culprits: Vec<Culprit> = by_location.into_iter().filter_map(culprit).collect();
    culprits.sort_by_key(|culprit| Reverse(culprit.lost));
    culprits
}

//! The first pass: which location the critical path is on at each moment.
//!
//! Each location knows the longest path to where it is. That is its own, until it waits: then it
//! is the latecomer's. Paths share their past, and one that nobody extends is freed.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tau_model::{Location, ProcessState, Run};

use crate::waits::functions::{Activity, FunctionId};
use crate::waits::replay::{NoteCell, Observer, Slice, Wait, note_in};

/// One step of a path: it has been on `location` from the time `since`.
pub struct Hop {
    location: usize,
    since: u64,
    before: Option<Rc<Hop>>,
}

impl Drop for Hop {
    /// A path has as many hops as a run has waits, too many to drop by recursion.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut hop) = before.and_then(Rc::into_inner) {
            before = hop.before.take();
        }
    }
}

/// A stretch of the path on one location.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub location: usize,
    pub start: u64,
    pub end: u64,
}

pub struct PathFinder {
    paths: Vec<Rc<Hop>>,
    /// When each location's latest work ended, and the path to that.
    last_work: Vec<Option<(u64, Rc<Hop>)>>,
    /// The time of each function on each location. The key is `location << 32 | function`.
    busy: FxHashMap<u64, u64>,
}

impl PathFinder {
    pub fn new(locations: usize, start: u64) -> Self {
        let path = |location| Rc::new(Hop { location, since: start, before: None });
        Self {
            paths: (0..locations).map(path).collect(),
            last_work: vec![None; locations],
            busy: FxHashMap::default(),
        }
    }

    /// For each location, whether its process's exit has cut it off. Its work then does not decide when the run ends.
    pub fn cut_off(&self, run: &Run) -> Vec<bool> {
        /// A thread that goes on for longer has outlived a main thread that called `pthread_exit`.
        const EXIT_NS: u64 = 20_000_000;
        let ends = || {
            run.locations
                .iter()
                .zip(&self.last_work)
                .map(|(it, work)| (it, work.as_ref().map(|it| it.0)))
        };
        let is_main = |it: &Location| it.id.thread == 0 && !it.is_track;
        let of_main: FxHashMap<_, _> =
            ends().filter(|it| is_main(it.0)).map(|it| (it.0.process, it.1)).collect();
        let is_cut_off = |(location, end): (&Location, Option<u64>)| {
            let process = &run.processes[location.process];
            let later_by = || end?.checked_sub((*of_main.get(&location.process)?)?);
            let may_be = process.is_preloaded && process.state == ProcessState::Finished;
            may_be
                && !is_main(location)
                && !location.is_track
                && later_by().is_some_and(|it| it < EXIT_NS)
        };
        ends().map(is_cut_off).collect()
    }

    /// The critical path from its start, without a gap.
    pub fn stretches(&self, cut_off: &[bool]) -> Vec<Stretch> {
        let ends = self
            .last_work
            .iter()
            .zip(cut_off)
            .filter_map(|(work, &is_cut)| work.clone().filter(|_| !is_cut));
        let Some((mut end, last)) = ends.min_by_key(|it| Reverse(it.0)) else { return Vec::new() };
        let mut stretches = Vec::new();
        for hop in std::iter::successors(Some(&*last), |hop| hop.before.as_deref()) {
            if hop.since < end {
                stretches.push(Stretch { location: hop.location, start: hop.since, end });
                end = hop.since;
            }
        }
        stretches.reverse();
        stretches
    }

    /// The functions that took longest on any one location.
    pub fn heaviest(&self, count: usize) -> Vec<FunctionId> {
        let mut most = Vec::new();
        for (&key, &time) in &self.busy {
            let function = key as FunctionId;
            most.resize(most.len().max(function as usize + 1), None);
            most[function as usize] = most[function as usize].max(Some(time));
        }
        let ranked = |(time, function): (Option<u64>, _)| Some((Reverse(time?), function));
        let mut functions: Vec<_> = most.into_iter().zip(0..).filter_map(ranked).collect();
        functions.sort_unstable();
        functions.into_iter().take(count).map(|(_, function)| function).collect()
    }
}

impl Observer for PathFinder {
    type Mark = NoteCell<Rc<Hop>>;

    fn spend(&mut self, location: usize, slice: &Slice) {
        if slice.call.activity != Activity::Idle {
            let key = (location as u64) << 32 | u64::from(slice.call.function);
            *self.busy.entry(key).or_default() += slice.length();
            let path = &self.paths[location];
            match &mut self.last_work[location] {
                Some((end, longest)) if Rc::ptr_eq(longest, path) => *end = slice.end,
                longest => *longest = Some((slice.end, Rc::clone(path))),
            }
        }
    }

    fn pass_point(&mut self, location: usize, _: u64, mark: &Self::Mark) {
        mark.get_or_init(|| Rc::clone(&self.paths[location]));
    }

    fn wait(&mut self, &Wait { location, ready, until, .. }: &Wait, mark: &Self::Mark) {
        if until > ready {
            let before = Some(Rc::clone(note_in(mark)));
            self.paths[location] = Rc::new(Hop { location, since: until, before });
        }
    }
}

//! Selects the part of a run to analyse, and reduces each thread's figures to that part.

pub(crate) mod counting;
mod overhead;
mod paths;
mod phase;

use std::borrow::Cow;

use tau_model::call_tree::FOLDED_NAME;
use tau_model::{
    Location, LocationProfile, Problem, ProblemKind, ProfileReader, ROOT_NAME, Row, Run, TreeNode,
    setting,
};

pub use paths::call_paths;

use crate::error::{Error, Result, choices};
use crate::{Activity, Pattern, metrics};
use tau_text::Ranges;

/// Which measurements count. The default is all threads, in the run's default metric.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The metric that figures are in.
    pub metric: Option<String>,
    /// Whether to use time when no metric is named, even if the run's default metric is another
    /// one.
    pub prefers_time: bool,
    /// Only these ranks.
    pub nodes: Option<Ranges>,
    /// Only these threads of each process.
    pub threads: Option<Ranges>,
    /// Whether to analyse logical tracks instead of threads. Their times are never added together.
    pub tracks: bool,
    /// Only what ran inside this phase, or inside any other timer of this name.
    pub phase: Option<Pattern>,
    /// Whether to subtract the estimated overhead; by default, if the run asked for that.
    pub compensate: Option<bool>,
    /// Functions to count as waiting, besides those that are known to be.
    pub waiting: Vec<Pattern>,
}

impl Scope {
    /// A note for each function that is to count as waiting and is not in the run.
    pub fn notes(&self, run: &Run) -> Vec<Problem> {
        let is_absent = |name: &&Pattern| !run.regions.iter().any(|it| name.names_region(it));
        let note = |name: &Pattern| {
            let text = format!("--waiting: no function is named {name}{}", name.hint_in(run));
            Problem::new(ProblemKind::Note, text)
        };
        self.waiting.iter().filter(is_absent).map(note).collect()
    }

    /// All threads, measured in time.
    pub fn of_time() -> Self {
        Self { prefers_time: true, ..Self::default() }
    }

    pub(crate) fn admits(&self, location: &Location) -> bool {
        location.is_track == self.tracks && self.has_numbers_of(location)
    }

    fn has_numbers_of(&self, location: &Location) -> bool {
        let has =
            |set: &Option<Ranges>, number| set.as_ref().is_none_or(|set| set.contains(number));
        has(&self.nodes, location.id.node) && has(&self.threads, location.id.thread)
    }
}

/// One location's figures within a [`Scope`].
pub(crate) struct ScopedProfile<'a> {
    pub rows: Cow<'a, [Row]>,
    /// The call tree. It is empty if the profile has none, or has only `a => b` rows and the caller
    /// did not ask for paths.
    pub tree: Cow<'a, [TreeNode]>,
    /// Whether the tree holds every call under its whole path.
    pub whole_tree: bool,
    /// Whether the tree outgrew its budget, so that some calls are not under their callers.
    pub has_folded_paths: bool,
    /// The time that a thread other than the main one spent outside all timers. The root's row and
    /// node do not include it.
    pub outside: f64,
    /// The estimated overhead in each row's exclusive time; empty where it is unknown.
    pub overhead: Vec<f64>,
    /// Further overhead that was measured, but that the rows which it was estimated for have no time for.
    pub unplaced_overhead: f64,
    /// Whether the rows' overhead has been subtracted.
    pub compensated: bool,
}

/// Applies a [`Scope`] to one location after another.
pub(crate) struct ScopeFilter {
    scope: Scope,
    /// The index of the chosen metric.
    pub metric: usize,
    /// Whether the first metric is wall-clock time.
    pub has_wall_time: bool,
    /// The activity of each region seen so far.
    pub activities: Vec<Activity>,
    is_phase: Vec<bool>,
    found_any: bool,
}

impl ScopeFilter {
    pub fn new(run: &Run, scope: &Scope) -> Result<Self> {
        Ok(Self {
            scope: scope.clone(),
            metric: match scope.metric.as_deref() {
                // A track has no counters of its own, so its only metric is time.
                None if scope.tracks || scope.prefers_time => {
                    metrics::choose(run, None).map(|_| 0)?
                }
                name => metrics::choose(run, name)?,
            },
            has_wall_time: metrics::has_wall_time(&run.metrics),
            activities: Vec::new(),
            is_phase: Vec::new(),
            found_any: false,
        })
    }

    /// Whether the chosen metric is wall-clock time.
    pub fn measures_wall_time(&self) -> bool {
        self.has_wall_time && self.metric == 0
    }

    /// Whether all of a thread's time is in scope, and not only a phase.
    pub fn is_whole_time(&self) -> bool {
        self.scope.phase.is_none()
    }

    /// Whether a location is a track whose user events count beside those of the threads. They are no
    /// times, and a device's readings of power or temperature are on no thread.
    pub fn admits_only_events(&self, location: &Location) -> bool {
        let is_other_kind = location.is_track && !self.scope.tracks;
        is_other_kind && self.is_whole_time() && self.scope.has_numbers_of(location)
    }

    /// Classifies the regions that were added to `run` since the last call.
    pub fn register_regions(&mut self, run: &Run) {
        for region in &run.regions[self.activities.len()..] {
            let named = |pattern: &Pattern| pattern.names_region(region);
            self.activities.push(match Activity::of(region) {
                Activity::Work if self.scope.waiting.iter().any(named) => Activity::Waiting,
                activity => activity,
            });
            self.is_phase.push(self.scope.phase.as_ref().is_some_and(named));
        }
    }

    /// The figures of a location, or `None` if it is out of scope. Call `register_regions` first.
    pub fn apply<'a>(
        &mut self,
        run: &Run,
        profile: &'a LocationProfile,
        wants_paths: bool,
    ) -> Option<ScopedProfile<'a>> {
        let location = &run.locations[profile.location];
        if !self.scope.admits(location) {
            return None;
        }
        // A library's own thread is no worker. Its time is shown if it is asked for, or if it ran a timer.
        let is_timer = |row: &Row| {
            let region = run.region(row.region);
            region.count != tau_model::Count::Unknown && !region.interposed
        };
        let is_unasked = self.scope.threads.is_none() && self.measures_wall_time();
        if location.is_service() && is_unasked && !profile.rows.iter().skip(1).any(is_timer) {
            return None;
        }
        let process = run.process_of(profile.location);
        let knows_overhead =
            process.probe_cost.is_some() && self.has_wall_time && !location.is_track;
        let tree = match wants_paths || self.scope.phase.is_some() {
            true => call_paths(run, profile),
            false => Cow::Borrowed(&profile.tree[..]),
        };
        let whole_tree = !profile.tree.is_empty();
        let rows = Cow::Borrowed(&profile.rows[..]);
        let mut scoped = ScopedProfile {
            rows,
            tree,
            whole_tree,
            has_folded_paths: profile
                .tree
                .iter()
                .any(|node| node.parent == Some(0) && run.region(node.region).name == FOLDED_NAME),
            outside: 0.0,
            overhead: Vec::new(),
            unplaced_overhead: 0.0,
            compensated: false,
        };
        if self.scope.phase.is_some() {
            phase::keep_inside(&mut scoped, &self.is_phase, run.metrics.len());
            if scoped.rows.is_empty() {
                return None;
            }
        }
        if self.has_wall_time && profile.is_worker(run) {
            scoped.set_outside_time_apart(run);
        }
        if knows_overhead {
            let asked = || setting::switch(run.processes[0].metadata("TAU_COMPENSATE")?.trim());
            scoped.compensated = self.scope.compensate.or_else(asked).unwrap_or(false);
            overhead::estimate(&mut scoped, process, run, profile);
        }
        self.found_any = true;
        Some(scoped)
    }

    /// Fails, saying why, if nothing was in scope.
    pub fn check_found(&self, run: &Run) -> Result<()> {
        if self.found_any {
            return Ok(());
        }
        let phases = run.regions.iter().filter(|region| region.phase).map(|r| r.name.as_str());
        Err(Error(match &self.scope.phase {
            _ if run.locations.is_empty() => "the run holds no profile".to_owned(),
            Some(phase) if !self.is_phase.contains(&true) => {
                let (hint, phases) = (phase.hint_in(run), choices(phases));
                format!("no timer is named {phase}{hint}; the run's phases are: {phases}")
            }
            Some(phase) => format!("no call path through {phase} was recorded on these threads"),
            None => {
                let ids = || run.locations.iter().map(|location| location.id);
                let nodes = tau_text::ranges(ids().map(|id| id.node)).brief();
                let threads = tau_text::ranges(ids().map(|id| id.thread)).brief();
                let kind = if self.scope.tracks { "track" } else { "thread" };
                format!("no {kind} matches; the run has nodes {nodes} and threads {threads}")
            }
        }))
    }
}

impl ScopedProfile<'_> {
    /// How much of a metric is work, waiting and idle.
    pub fn by_activity(&self, activities: &[Activity], metric: usize) -> [f64; 3] {
        let mut sums = [0.0, 0.0, if metric == 0 { self.outside } else { 0.0 }];
        for row in self.rows.iter() {
            let value = row.totals.measures[metric].exclusive;
            sums[activities[row.region as usize] as usize] += value;
        }
        sums
    }

    /// Moves the root's exclusive time to `outside`. A worker's root timer runs for as long as the
    /// thread exists, with or without work, so that time would otherwise top every table.
    fn set_outside_time_apart(&mut self, run: &Run) {
        let is_root = |region| run.region(region).name == ROOT_NAME;
        let Some(row) = self.rows.first().filter(|row| is_root(row.region)) else { return };
        self.outside = row.totals.measures[0].exclusive;
        let node = self.tree.to_mut().first_mut().filter(|node| is_root(node.region));
        for totals in
            node.map(|n| &mut n.totals).into_iter().chain([&mut self.rows.to_mut()[0].totals])
        {
            totals.measures[0].inclusive = (totals.measures[0].inclusive - self.outside).max(0.0);
            totals.measures[0].exclusive = 0.0;
            totals.spread = Default::default();
        }
    }
}

/// Passes every profile of `reader` to an accumulator. The accumulator is created after the first
/// profile has been read, because some readers do not know their metrics before that.
pub(crate) fn accumulate<A>(
    reader: &mut dyn ProfileReader,
    new: impl FnOnce(&Run) -> Result<A>,
    add: impl Fn(&mut A, &Run, &LocationProfile),
) -> Result<A> {
    let mut next = reader.next_profile();
    let mut accumulator = new(reader.run())?;
    while let Some(profile) = next {
        add(&mut accumulator, reader.run(), &profile);
        drop(profile);
        next = reader.next_profile();
    }
    Ok(accumulator)
}

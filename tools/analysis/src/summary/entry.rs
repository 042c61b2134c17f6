//! One row of a summary.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Serialize, Serializer};
use tau_model::{Measure, Measures, Region, RegionId, Run, Totals};

use crate::Activity;

/// A function, or whatever else timers were rolled up by, on all threads in scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Its name and its sums.
    pub figures: Figures,
    /// Whether its exclusive time is work, waiting or idle.
    pub activity: Activity,
    /// A generic function's instantiations, largest first; empty for all else.
    pub instantiations: Vec<Figures>,
    /// Its timers that ran in scope, largest first.
    pub regions: Vec<RegionId>,
    /// Whether the filter admits it.
    pub selected: bool,
    /// Whether one of its timers is a phase.
    pub is_phase: bool,
    /// Its index in [`Summary::entries`](super::Summary::entries).
    pub(super) index: u32,
}

impl Entry {
    /// The groups of its largest timer.
    pub fn groups<'a>(&self, run: &'a Run) -> &'a [String] {
        self.regions.first().map_or(&[], |&id| &run.region(id).groups)
    }
}

/// A name and its sums, in the chosen metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// The name and source place.
    #[serde(flatten)]
    pub of: Named,
    /// The number of calls, timed or not.
    pub calls: u64,
    /// How many of them were throttled.
    pub untimed_calls: u64,
    /// The value without callees.
    pub exclusive: f64,
    /// The value with callees, in which recursion counts once.
    pub inclusive: f64,
    /// The inclusive value divided by the number of timed calls; `None` if there was none.
    pub per_call: Option<f64>,
    /// The inclusive value of the mean timed call, where that is known. Unlike `per_call`, it leaves
    /// out the work that the calls launched.
    pub mean_call: Option<f64>,
    /// The inclusive value of the shortest call, where that is known.
    pub shortest_call: Option<f64>,
    /// The inclusive value of the longest call, where that is known.
    pub longest_call: Option<f64>,
    /// The standard deviation of the calls' exclusive values, where that is known.
    pub call_deviation: Option<f64>,
    /// The probes' estimated part of the exclusive time as measured, where their cost is known.
    pub overhead: Option<f64>,
    /// Caveats about these figures.
    pub marks: Vec<Mark>,
    /// The values of every metric, by name.
    pub metrics: ByName<Values>,
    /// Derived metrics, by name; filled in by reports.
    pub derived: ByName<f64>,
}

/// A small map from names to values. Every row has some, and a [`BTreeMap`] would use much more
/// memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ByName<T>(Box<[(String, T)]>);

impl<T> ByName<T> {
    /// The last value that was given this name.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().rfind(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// All values.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }
}

impl<T> Index<&str> for ByName<T> {
    type Output = T;

    fn index(&self, name: &str) -> &T {
        self.get(name).expect("a value of that name")
    }
}

impl<T> FromIterator<(String, T)> for ByName<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<T: Serialize> Serialize for ByName<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        BTreeMap::from_iter(self.0.iter().map(|(name, value)| (name, value))).serialize(serializer)
    }
}

/// One metric's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Values {
    /// Without callees.
    pub exclusive: f64,
    /// With callees.
    pub inclusive: f64,
    /// If they are estimates, the share of the exclusive time that was counted.
    pub counted: Option<f64>,
}

/// A caveat about a row's figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// A call was open at a process's last record, and is counted up to there.
    Partial,
    /// Timing stopped at some point; later calls' time is in their callers.
    Throttled,

    /// The metric was counted for part of the time, and has been scaled up to all of it.
    Estimated,
    /// The probes account for at least half of the exclusive time as measured.
    Overhead,
    /// The profile does not show how its timers nest, so the inclusive value is a lower bound.
    InclusiveAtLeast,
    /// It has time, but all its calls began out of scope.
    NoCall,
}

/// The sums of one region or key.
#[derive(Clone, Default)]
pub(super) struct Sums {
    pub totals: Totals,
    pub overhead: Option<f64>,
    /// How much of the overhead is no longer in the totals.
    pub subtracted: f64,
    /// The inclusive value in the chosen metric that is not part of any call, because it is work
    /// that the calls launched. It is negative where the calls of several timers overlap.
    pub outside_calls: f64,
    pub partial: bool,
    pub seen: bool,
}

impl Sums {
    pub fn merge(&mut self, other: &Self) {
        self.totals += &other.totals;
        self.overhead = other.overhead.map(|o| o + self.overhead.unwrap_or(0.0)).or(self.overhead);
        self.subtracted += other.subtracted;
        self.outside_calls += other.outside_calls;
        self.partial |= other.partial;
    }

    /// Removes what was counted twice in the inclusive values.
    pub fn remove_overlap(&mut self, excess: &Measures, metrics: usize, metric: usize) {
        self.outside_calls -= excess[metric].inclusive;
        (0..metrics).for_each(|m| self.totals.measures[m].inclusive -= excess[m].inclusive);
    }

    /// Turns the sums of `timers` into a row's figures.
    pub fn figures(&self, of: Named, timers: &[&Region], run: &Run, metric: usize) -> Figures {
        let Totals { calls, untimed_calls, ref measures, spread, .. } = self.totals;
        let spread = Some(spread).filter(|spread| metric == 0 && spread.count > 0);
        let range = spread.and_then(|spread| spread.range);
        let timed = calls.saturating_sub(untimed_calls);
        let values = |m: usize| Values {
            exclusive: measures[m].exclusive,
            inclusive: measures[m].inclusive,
            counted: self.counted(run, m),
        };
        Figures {
            of,
            calls,
            untimed_calls,
            exclusive: measures[metric].exclusive,
            inclusive: measures[metric].inclusive,
            per_call: (timed > 0).then(|| measures[metric].inclusive / timed as f64),
            mean_call: self.mean_call(metric, range),
            shortest_call: range.map(|(shortest, _)| shortest),
            longest_call: range.map(|(_, longest)| longest),
            call_deviation: spread.and_then(|spread| spread.deviation()),
            overhead: self.overhead,
            marks: self.marks(timers, run, metric),
            metrics: run
                .metrics
                .iter()
                .enumerate()
                .map(|(i, m)| (m.name.clone(), values(i)))
                .collect(),
            derived: ByName::default(),
        }
    }

    /// The inclusive value holds the time of recursive calls only once, so their mean can be out of
    /// `range`, which is that of the single calls. The true mean is then unknown.
    fn mean_call(&self, metric: usize, range: Option<(f64, f64)>) -> Option<f64> {
        const ROUNDING: f64 = 1e-6;
        let Totals { calls, untimed_calls, ref measures, spread, .. } = self.totals;
        let in_calls = (measures[metric].inclusive - self.outside_calls).max(0.0);
        let Some((shortest, longest)) = range else {
            let timed = calls.saturating_sub(untimed_calls);
            return (timed > 0).then(|| in_calls / timed as f64);
        };
        let mean = in_calls / spread.count as f64;
        let in_range = mean.max(shortest).min(longest);
        ((mean - in_range).abs() <= ROUNDING * longest).then_some(in_range)
    }

    /// If a value is an estimate, the share of the exclusive time during which its counter ran.
    /// Only our own run files record that for each row.
    fn counted(&self, run: &Run, metric: usize) -> Option<f64> {
        let (of_run, coverage) =
            (run.partial_share(metric)?, self.totals.measures.coverage(metric));
        let Measure { inclusive, exclusive } = self.totals.measures[metric];
        match coverage.partial_share() {
            None if coverage.enabled == 0.0 => Some(of_run),
            // Its own time was counted throughout, but that of its callees may not have been.
            None => (inclusive > exclusive).then_some(1.0),
            share => share,
        }
    }

    fn marks(&self, timers: &[&Region], run: &Run, metric: usize) -> Vec<Mark> {
        let measured = self.totals.measures[0].exclusive + self.subtracted;
        let has_time = self.totals.measures[metric].inclusive > 0.0;

        let marks = [
            (Mark::Partial, self.partial),
            (Mark::Throttled, self.totals.untimed_calls > 0 || timers.iter().any(|t| t.throttled)),
            (Mark::Estimated, self.counted(run, metric).is_some()),
            (Mark::Overhead, self.overhead.is_some_and(|o| o > 0.0 && o >= measured / 2.0)),
            (Mark::NoCall, self.totals.calls == 0 && has_time && !run.is_sampled),
        ];
        marks.into_iter().filter_map(|(mark, applies)| applies.then_some(mark)).collect()
    }
}

/// A function's name and where it is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Named {
    /// The name.
    pub name: String,
    /// The source file, or empty.
    pub file: String,
    /// The line, or 0.
    pub line: u32,
}

impl Named {
    pub(crate) fn of_function(region: &Region) -> Self {
        Self::at(region.function.trim_end().to_owned(), Some(region))
    }

    /// A name with the place of `region`, if there is one.
    pub(super) fn at(name: String, region: Option<&Region>) -> Self {
        let (file, line) =
            region.map(|region| (region.file.clone(), region.line)).unwrap_or_default();
        Self { name, file, line }
    }

    /// `file:line`, or empty.
    pub fn place(&self) -> String {
        tau_text::place(&self.file, self.line)
    }
}

/// The name, short enough for a sentence, with the place in brackets.
impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&tau_text::brief(&self.name))?;
        if self.file.is_empty() { Ok(()) } else { write!(f, " ({})", self.place()) }
    }
}

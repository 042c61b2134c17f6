//! One row of a summary.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Serialize, Serializer};
use tau_model::division::OVERHEAD;
use tau_model::{
    Count, Lengths, Measure, Measures, PERCENTILES, ProbeCost, Region, RegionId, Run, Spread,
    Totals,
};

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
    /// The exclusive value of the functions of libraries and the kernel that ran on its behalf, with
    /// none of the program's own functions in between.
    pub in_libraries: f64,
    /// The lengths of its timed calls. They are not known for a phase alone.
    pub lengths: Lengths,
    /// The same for the calls on files, sockets and pipes, without their waits for another party.
    pub in_io: f64,
    /// Whether it is a system library's function, which has no probe that could be removed.
    pub(super) is_interposed: bool,
    /// Whether `cargo tau` put its probe in.
    pub(super) is_automatic: bool,
    /// What the probe of its largest timer costs.
    pub(super) probe_cost: ProbeCost,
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
    /// Whether that number is exact, a lower bound, or unknown and given as 0.
    #[serde(serialize_with = "count_name")]
    pub count: Count,
    /// How many of the calls were counted but not timed.
    pub untimed_calls: u64,
    /// The value without callees.
    pub exclusive: f64,
    /// Half the width of its 95% confidence interval, if looks or samples went into it; otherwise 0.
    pub uncertainty: f64,
    /// The value with callees, in which recursion counts once.
    pub inclusive: f64,
    /// The inclusive value divided by the [calls that it covers](Self::covered_calls), if there are any.
    pub per_call: Option<f64>,
    /// The inclusive value of the mean call, where that is known. Unlike `per_call`, it leaves
    /// out the work that the calls launched.
    pub mean_call: Option<f64>,
    /// The inclusive value of the shortest call, where that is known.
    pub shortest_call: Option<f64>,
    /// The inclusive value of the longest call, where that is known.
    pub longest_call: Option<f64>,
    /// The median [length](Lengths) of a call, to within 1/16, if all calls were timed.
    pub p50: Option<f64>,
    /// The 90th percentile, likewise.
    pub p90: Option<f64>,
    /// The 99th percentile, likewise.
    pub p99: Option<f64>,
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

impl Figures {
    /// The number of calls that the values cover, or 0 if that is not known. It leaves out throttled
    /// calls, whose time is in their callers.
    pub fn covered_calls(&self) -> u64 {
        match (self.count, self.marks.contains(&Mark::Throttled)) {
            (Count::Exact, false) => self.calls,
            (Count::Exact, true) => self.calls.saturating_sub(self.untimed_calls),
            _ => 0,
        }
    }
}

/// Serialises a count under the name that all JSON output uses.
pub fn count_name<S: Serializer>(count: &Count, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(count.name())
}

/// How many standard deviations a 95% confidence interval reaches to each side.
pub(crate) const DEVIATIONS_AT_95: f64 = 1.96;

/// Half the width of the 95% confidence interval of an estimate with this variance.
pub fn uncertainty(variance: f64) -> f64 {
    DEVIATIONS_AT_95 * variance.sqrt()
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
    /// The part of the exclusive value's [uncertainty](Figures::uncertainty) by which two like runs can differ.
    pub uncertainty: f64,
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
    /// The values come from looks or samples, or from a counter that ran for part of the time.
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
    pub lengths: Lengths,
    pub overhead: Option<f64>,
    /// How much of the overhead is no longer in the totals.
    pub subtracted: f64,
    /// The inclusive value in the chosen metric that is not part of any call, because it is work
    /// that the calls launched. It is negative where the calls of several timers overlap.
    pub outside_calls: f64,
    /// See [`Entry::in_io`].
    pub in_io: f64,
    /// See [`Entry::in_libraries`].
    pub in_libraries: f64,
    pub partial: bool,
    pub seen: bool,
}

impl Sums {
    pub fn merge(&mut self, other: &Self) {
        self.totals += &other.totals;
        self.lengths.merge(&other.lengths);
        self.overhead = other.overhead.map(|o| o + self.overhead.unwrap_or(0.0)).or(self.overhead);
        self.subtracted += other.subtracted;
        self.outside_calls += other.outside_calls;
        self.in_io += other.in_io;
        self.in_libraries += other.in_libraries;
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
        let count = timers.iter().map(|timer| timer.count).reduce(Count::and).unwrap_or_default();
        let values = |m: usize| Values {
            exclusive: measures[m].exclusive,
            inclusive: measures[m].inclusive,
            uncertainty: uncertainty(measures.variance(m)),
            counted: self.counted(run, m),
        };
        let mut figures = Figures {
            of,
            calls,
            count,
            untimed_calls,
            exclusive: measures[metric].exclusive,
            uncertainty: uncertainty(measures.variance(metric)),
            inclusive: measures[metric].inclusive,
            overhead: self.overhead,
            marks: self.marks(timers, count, run, metric),
            metrics: run
                .metrics
                .iter()
                .enumerate()
                .map(|(i, m)| (m.name.clone(), values(i)))
                .collect(),
            ..Figures::default()
        };
        self.add_single_calls(&mut figures, if metric == 0 { spread } else { Spread::default() });
        if metric == 0 && untimed_calls == 0 && count == Count::Exact {
            [figures.p50, figures.p90, figures.p99] = PERCENTILES.map(|q| self.lengths.quantile(q));
        }
        figures
    }

    /// Fills in what is known of single calls. `spread` is that of the timed ones.
    fn add_single_calls(&self, figures: &mut Figures, spread: Spread) {
        const ROUNDING: f64 = 1e-6;
        let calls = figures.covered_calls();
        let in_calls = (figures.inclusive - self.outside_calls).max(0.0);
        figures.per_call = (calls > 0).then(|| figures.inclusive / calls as f64);
        figures.mean_call = (calls > 0).then(|| in_calls / calls as f64);
        let is_throttled = figures.marks.contains(&Mark::Throttled);
        if figures.count != Count::Exact || (figures.untimed_calls > 0 && !is_throttled) {
            // A counted call has no length of its own, unless looks have seen that it was long.
            let at_least_mean =
                |(_, longest): (f64, f64)| figures.mean_call.unwrap_or(0.0).max(longest);
            figures.longest_call = spread.range.map(at_least_mean);
            return;
        }
        figures.call_deviation = spread.deviation();
        // Cube's files have the extremes of the calls, but no more of their spread.
        let timed = if spread.count > 0 { spread.count } else { calls };
        if let Some((shortest, longest)) = spread.range.filter(|_| timed > 0) {
            (figures.shortest_call, figures.longest_call) = (Some(shortest), Some(longest));
            // The inclusive value holds the time of recursive calls only once, so their mean can be
            // out of the range of the single calls. The true mean is then unknown.
            let mean = in_calls / timed as f64;
            let in_range = mean.max(shortest).min(longest);
            figures.mean_call = ((mean - in_range).abs() <= ROUNDING * longest).then_some(in_range);
        }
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

    fn marks(&self, timers: &[&Region], count: Count, run: &Run, metric: usize) -> Vec<Mark> {
        let measured = self.totals.measures[0].exclusive + self.subtracted;
        let has_time = self.totals.measures[metric].inclusive > 0.0;
        let is_sampled = count != Count::Exact
            || self.totals.measures.variance(metric) > 0.0
            || timers
                .iter()
                .flat_map(|timer| &timer.groups)
                .any(|it| it == tau_model::groups::ESTIMATE);
        let is_overhead_row = timers.iter().any(|timer| timer.name == OVERHEAD);
        let marks = [
            (Mark::Partial, self.partial),
            (Mark::Throttled, timers.iter().any(|timer| timer.throttled)),
            (Mark::Estimated, is_sampled || self.counted(run, metric).is_some()),
            (
                Mark::Overhead,
                !is_overhead_row && self.overhead.is_some_and(|o| o > 0.0 && o >= measured / 2.0),
            ),
            (Mark::NoCall, self.totals.calls == 0 && has_time && count == Count::Exact),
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

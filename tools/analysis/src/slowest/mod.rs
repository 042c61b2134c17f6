//! `tau slowest`: how long single calls take, and what the slowest of them spent their time in.

mod calls;

use serde::Serialize;
use tau_model::{Count, Histogram, ProfileReader, ROOT_NAME, Run};

use calls::Kept;
pub use calls::{Call, CalleePart, Ending, Field};

use crate::scope::accumulate;
use crate::{
    Activity, Entry, Error, Named, Partial, Pattern, Result, Scope, Summarizer, Summary,
    SummaryOptions, did_you_mean, keep_top, rank_by,
};

/// What to list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only its ranks, threads and tracks are used.
    pub scope: Scope,
    /// Only the functions of this name, or else those whose names contain it.
    pub function: Option<Pattern>,
    /// What the functions are ranked by.
    pub sort: Sort,
    /// The most functions to give.
    pub top: Option<usize>,
}

/// The figures that functions can be ranked by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// How much longer the longest call took than a usual one.
    #[default]
    Excess,
    /// The number of calls.
    Calls,
    /// The median.
    P50,
    /// The 90th percentile.
    P90,
    /// The 99th percentile.
    P99,
    /// The longest call.
    Max,
}

/// The answer. Times are in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Slowest {
    /// The run's id.
    pub run: String,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The functions, in the order that was asked for.
    pub functions: Vec<Function>,
    /// How many more there are.
    pub omitted: usize,
    /// Whether a function was asked for.
    #[serde(skip)]
    pub is_named: bool,
}

/// The calls of all instantiations of one function, on all threads in scope.
#[derive(Clone, Debug, Serialize)]
pub struct Function {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// The calls that began.
    pub calls: u64,
    /// How well that number is known.
    #[serde(serialize_with = "crate::count_name")]
    pub count: Count,
    /// How many of them were only counted, and so have no length.
    pub untimed_calls: u64,
    /// The median length of a call, to within 1/16; `None` unless all calls were timed and one has ended.
    pub p50: Option<f64>,
    /// The 90th percentile, likewise.
    pub p90: Option<f64>,
    /// The 99th percentile, likewise.
    pub p99: Option<f64>,
    /// The length of the longest call that is known.
    pub longest_call: Option<f64>,
    /// Whether a longer one may exist, because some were only counted or the longest was still open.
    pub longest_at_least: bool,
    /// The timed calls that have ended, by rising length. Empty buckets are left out.
    pub histogram: Vec<Bucket>,
    /// The slowest calls that were kept, slowest first.
    pub slowest: Vec<Call>,
    /// The length of a usual call: the median, or else the mean.
    #[serde(skip)]
    usual: f64,
}

/// The calls whose lengths lie in one range, to within 1/16.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bucket {
    /// The start of the range. Each doubling of the length is divided into four.
    pub from: f64,
    /// Its end, which is not part of it.
    pub to: f64,
    /// The number of calls.
    pub calls: u64,
}

/// Builds a [`Slowest`], with the help of a [`Summary`]. Its memory does not grow with the threads.
pub struct SlowCalls(Kept);

/// Analyses all remaining profiles of `reader`.
pub fn slowest(reader: &mut dyn ProfileReader, options: &Options) -> Result<Slowest> {
    let Scope { nodes, threads, tracks, .. } = options.scope.clone();
    let scope = Scope { nodes, threads, tracks, compensate: Some(false), ..Scope::of_time() };
    let summary = SummaryOptions { scope: scope.clone(), ..Default::default() };
    let new = |run: &Run| Ok((Summarizer::new(run, &summary)?, SlowCalls::new(scope)));
    let (summarizer, calls) = accumulate(reader, new, |(summarizer, calls), run, profile| {
        summarizer.add(run, profile);
        calls.add(run, profile);
    })?;
    calls.finish(reader.run(), &summarizer.finish(reader.run())?, options)
}

impl SlowCalls {
    /// Starts with no calls.
    pub fn new(scope: Scope) -> Self {
        Self(Kept::new(scope))
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &tau_model::LocationProfile) {
        self.0.add(run, profile);
    }

    /// `summary` must cover the same locations, in time. Fails if the run has no lengths of calls.
    pub fn finish(&self, run: &Run, summary: &Summary, options: &Options) -> Result<Slowest> {
        let entries = || summary.ran().map(|(_, entry)| entry);
        if self.0.is_empty() && entries().all(|it| it.lengths.histogram.buckets.is_empty()) {
            let text = "this run holds no lengths of single calls: no timed call has ended, or it is \
                        an older run or a profile in another tool's format";
            return Err(Error(text.to_owned()));
        }
        let has_calls = |entry: &&Entry| {
            entry.figures.count != Count::Unknown
                && entry.figures.of.name != ROOT_NAME
                && (entry.figures.calls > 0 || !entry.lengths.histogram.buckets.is_empty())
        };
        let entries: Vec<_> = entries().filter(has_calls).collect();
        let entries = match &options.function {
            Some(pattern) => named(&entries, pattern)?,
            None => entries.into_iter().filter(|it| it.activity != Activity::Idle).collect(),
        };
        let function = |entry: &Entry| Function::of(entry, self.0.of(run, &entry.regions));
        let mut functions: Vec<_> = entries.into_iter().map(function).collect();
        rank_by(&mut functions, |function| function.figure(Sort::Max));
        rank_by(&mut functions, |function| function.figure(options.sort));
        Ok(Slowest {
            run: summary.overview.run.clone(),
            partial: summary.overview.partial.clone(),
            omitted: keep_top(&mut functions, options.top),
            functions,
            is_named: options.function.is_some(),
        })
    }
}

fn named<'a>(entries: &[&'a Entry], pattern: &Pattern) -> Result<Vec<&'a Entry>> {
    let matching = |test: fn(&Pattern, &str) -> bool| {
        Vec::from_iter(entries.iter().copied().filter(|it| test(pattern, &it.figures.of.name)))
    };
    let mut found = [Pattern::names, Pattern::occurs_in].into_iter().map(matching);
    found.find(|found| !found.is_empty()).ok_or_else(|| {
        let hint = did_you_mean(pattern, entries.iter().map(|it| &*it.figures.of.name));
        Error(format!("no function with timed or counted calls is named {pattern}{hint}"))
    })
}

impl Function {
    fn of(entry: &Entry, slowest: Vec<Call>) -> Self {
        let (figures, lengths) = (&entry.figures, &entry.lengths);
        let is_partly_timed = figures.untimed_calls > 0 || figures.count != Count::Exact;
        let open = slowest.first().filter(|call| call.ending == Ending::Open);
        let known = [
            lengths.quantile(1.0).map(|_| lengths.longest),
            // Looks may have seen a counted call that was longer than all the timed ones.
            figures.longest_call.or(figures.mean_call).filter(|_| is_partly_timed),
            open.map(|call| call.elapsed),
        ];
        Self {
            function: figures.of.clone(),
            calls: figures.calls,
            count: figures.count,
            untimed_calls: figures.untimed_calls,
            p50: figures.p50,
            p90: figures.p90,
            p99: figures.p99,
            longest_call: known.into_iter().flatten().reduce(f64::max),
            longest_at_least: is_partly_timed || open.is_some(),
            histogram: buckets(&lengths.histogram),
            usual: figures.p50.or(figures.mean_call).or(lengths.quantile(0.5)).unwrap_or(0.0),
            slowest,
        }
    }

    fn figure(&self, sort: Sort) -> f64 {
        let figure = match sort {
            Sort::Excess => self.longest_call.map(|longest| longest - self.usual),
            Sort::Calls => Some(self.calls as f64),
            Sort::P50 => self.p50,
            Sort::P90 => self.p90,
            Sort::P99 => self.p99,
            Sort::Max => self.longest_call,
        };
        figure.unwrap_or(f64::MIN)
    }
}

/// A histogram's own buckets are in the ticks of each process's clock. This puts them on one scale.
fn buckets(histogram: &Histogram) -> Vec<Bucket> {
    /// A quarter of a doubling, in the bits of a float.
    const STEP: u64 = 1 << 50;
    let mut buckets: Vec<Bucket> = Vec::new();
    for &(middle, calls) in &histogram.buckets {
        let start = middle.to_bits() & !(STEP - 1);
        let [from, to] = match middle < 1.0 {
            true => [0.0, 1.0],
            false => [start, start.saturating_add(STEP)].map(f64::from_bits),
        };
        match buckets.last_mut().filter(|last| last.from == from) {
            Some(last) => last.calls = last.calls.saturating_add(calls),
            None => buckets.push(Bucket { from, to, calls }),
        }
    }
    buckets
}

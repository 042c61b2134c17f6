//! Merges TAU's rows of samples into the timers that they were taken in.
//!
//! TAU writes a sample as `PATH => [CONTEXT] TIMER => [SAMPLE] function [{file} {line}]`, and leaves its
//! time in the timer as well. Here that time moves from the timer to a row of the function, so that
//! exclusive times still add up. Frames between the context and the sample are passed over.

use std::collections::{BTreeMap, HashMap};

use super::names::region_of;
use crate::division::{LIBRARY_GROUPS, variance};
use crate::{
    Count, LocationProfile, Measure, PathRow, ROOT_NAME, Region, RegionId, Row, Run, Spread,
    Totals, Unit, names,
};

/// What the frame below a timer starts with. Old releases of TAU have the second spelling.
const CONTEXTS: [&str; 2] = ["[CONTEXT]", "[INTERMEDIATE]"];
/// Parts of the names of OpenMP's runtimes, in which an idle worker spins.
const OPENMP_RUNTIMES: [&str; 5] = ["libgomp", "libomp", "libiomp", "gomp_", "__kmp"];

/// The samples of a profile. Their figures are those of one location at a time.
#[derive(Default)]
pub(super) struct Samples {
    places: Vec<Place>,
    /// Each sampled function, and its region once it has had time.
    functions: Vec<(Region, Option<RegionId>)>,
    function_ids: HashMap<(String, String), usize>,
    /// By place. `calls` is the number of samples.
    figures: BTreeMap<usize, Totals>,
}

/// A line that was sampled under a path of timers.
struct Place {
    timers: Vec<RegionId>,
    function: usize,
    line: u32,
}

/// One function's samples under a path of timers.
#[derive(Default)]
struct Share {
    totals: Totals,
    /// The most samples of one line, and that line.
    hottest: (u64, u32),
}

impl Samples {
    /// The number of the place that a row's name stands for, if the row is a sample under a timer.
    pub(super) fn define(&mut self, run: &mut Run, name: &str) -> Option<usize> {
        let frames: Vec<_> = name.split(" => ").map(str::trim).collect();
        let is_context = |frame: &&str| CONTEXTS.iter().any(|start| frame.starts_with(start));
        let timers = &frames[..frames.iter().position(is_context).filter(|&at| at > 0)?];
        let function = sampled_function(frames.last()?.strip_prefix("[SAMPLE]")?);
        let (key, line) = ((function.name.clone(), function.file.clone()), function.line);
        let function = *self.function_ids.entry(key).or_insert_with(|| {
            self.functions.push((function, None));
            self.functions.len() - 1
        });
        let timers = timers.iter().map(|frame| run.intern_region(region_of(frame, ""))).collect();
        self.places.push(Place { timers, function, line });
        Some(self.places.len() - 1)
    }

    /// Adds a place's value of one metric. Every metric's row repeats the number of samples.
    pub(super) fn add(&mut self, place: usize, metric: usize, count: u64, value: f64) {
        let totals = self.figures.entry(place).or_default();
        totals.calls = totals.calls.max(count);
        totals.measures[metric].exclusive += value.max(0.0);
    }

    /// Moves the sampled time of a location from its timers to rows of the functions. Returns the
    /// same figures by path: the timers, and then the function.
    pub(super) fn divide(&mut self, run: &mut Run, profile: &mut LocationProfile) -> Vec<PathRow> {
        let mut by_path = BTreeMap::<&[RegionId], BTreeMap<usize, Share>>::new();
        let mut all = Totals::default();
        for (place, totals) in std::mem::take(&mut self.figures) {
            let Place { ref timers, function, line } = self.places[place];
            let share = by_path.entry(timers).or_default().entry(function).or_default();
            share.totals += &totals;
            share.hottest = share.hottest.max((totals.calls, line));
            all += &totals;
        }
        if all.calls == 0 {
            return Vec::new();
        }
        profile.samples = all.calls;
        if run.metrics[0].unit == Unit::Nanoseconds && all.measures[0].exclusive > 0.0 {
            run.sample_period.get_or_insert(all.measures[0].exclusive / all.calls as f64);
        }
        let is_worker = profile.is_worker(run);
        let LocationProfile { rows, paths, .. } = profile;
        let mut row_of: HashMap<_, _> = rows.iter().map(|row| row.region).zip(0..).collect();
        let path_of: HashMap<_, _> = paths.iter().map(|it| it.regions.clone()).zip(0..).collect();
        let mut sampled = Vec::new();
        for (timers, shares) in by_path {
            let Some(&row) = timers.last().and_then(|timer| row_of.get(timer)) else { continue };
            let path: Option<usize> = path_of.get(timers).copied();
            let mut whole = Totals::default();
            shares.values().for_each(|share| whole += &share.totals);
            // Samples are estimates, so together they can exceed what the timer has measured.
            let limit = |metric: usize| {
                let of_path =
                    path.map_or(f64::MAX, |it| paths[it].totals.measures[metric].exclusive);
                let of_row: &Row = &rows[row];
                of_row.totals.measures[metric].exclusive.min(of_path).max(0.0)
            };
            let limits: Vec<_> = (0..run.metrics.len()).map(limit).collect();
            for (function, Share { totals, hottest: (_, line) }) in shares {
                let (function, id) = &mut self.functions[function];
                if stays_in(run.region(rows[row].region), function, is_worker) {
                    continue;
                }
                let id = *id
                    .get_or_insert_with(|| run.intern_region(Region { line, ..function.clone() }));
                let part = scaled(&totals, &whole, &limits);
                take(&mut rows[row].totals, &part, limits.len());
                path.inspect(|&path| take(&mut paths[path].totals, &part, limits.len()));
                let own = *row_of.entry(id).or_insert_with(|| {
                    rows.push(Row { region: id, ..Row::default() });
                    rows.len() - 1
                });
                rows[own].totals += &part;
                sampled.push(PathRow { regions: [timers, &[id]].concat(), totals: part });
            }
        }
        sampled
    }
}

/// The figures of `part`, made smaller if the `whole` of a timer's samples exceeds its `limits`.
fn scaled(part: &Totals, whole: &Totals, limits: &[f64]) -> Totals {
    let mut scaled = Totals::default();
    for (metric, &limit) in limits.iter().enumerate() {
        let share = part.measures[metric].exclusive / whole.measures[metric].exclusive.max(limit);
        let value = if share.is_finite() { share * limit } else { 0.0 };
        scaled.measures[metric] = Measure { inclusive: value, exclusive: value };
        if value > 0.0 {
            scaled.measures.add_variance(metric, variance(limit, share, whole.calls as f64));
        }
    }
    scaled
}

/// Takes `part` out of a timer's exclusive values, which are estimates from then on.
fn take(timer: &mut Totals, part: &Totals, metrics: usize) {
    timer.spread = Spread::default();
    for metric in 0..metrics {
        let left = &mut timer.measures[metric].exclusive;
        *left = (*left - part.measures[metric].exclusive).max(0.0);
        let more = part.measures.variance(metric) - timer.measures.variance(metric);
        timer.measures.add_variance(metric, more.max(0.0));
    }
}

/// Whether the samples of `function` are left in the timer. They are if that is the function's own
/// timer, or if they would turn its waiting or idle time into work.
fn stays_in(timer: &Region, function: &Region, is_worker: bool) -> bool {
    let is_idle = is_worker
        && timer.name == ROOT_NAME
        && (function.is_waiting() || OPENMP_RUNTIMES.iter().any(|it| function.name.contains(it)));
    // Fortran's symbols are in lower case, with an underscore added.
    let is_own = names::path(&timer.name)
        .eq_ignore_ascii_case(names::path(&function.name).trim_end_matches('_'));
    timer.is_waiting() || is_idle || is_own
}

/// The function in a sample's name. Code without a name stands for its file, as `[libm.so.6]`.
fn sampled_function(name: &str) -> Region {
    let mut region = match name.trim().strip_prefix("UNRESOLVED") {
        Some(rest) => {
            let path = rest.split(" ADDR ").next().unwrap_or_default().trim();
            let file = path.rsplit('/').next().filter(|it| !it.is_empty()).unwrap_or("unknown");
            let groups = Vec::from_iter(file.contains(".so").then(|| LIBRARY_GROUPS[0].to_owned()));
            Region { groups, ..Region::named(format!("[{file}]")) }
        }
        None => region_of(name, ""),
    };
    if region.file == "(unknown)" {
        region.file.clear();
    }
    Region { count: Count::Unknown, ..region }
}

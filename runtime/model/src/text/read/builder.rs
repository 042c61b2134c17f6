//! Turns TAU's rows into the model, whichever of its formats they come from.

use std::borrow::Cow;
use std::collections::HashMap;

use super::location::add_location;
use super::names::{Repeat, own_region_of, region_of};
use super::samples::Samples;
use super::{Header, NameCache, TimerLine, Visitor, attributes, tree, unescape};
use crate::metrics::Coverage;
use crate::text::write::ESTIMATED_CALLS_GROUP;
use crate::{
    Count, LocationId, LocationProfile, Measure, PathRow, Problem, ProblemKind, ROOT_NAME, Region,
    RegionId, Row, Run, Totals, Unit, ValueStats,
};

/// What a row's name stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Flat(RegionId),
    /// An index into [`Builder::known_paths`].
    Path(usize),
    /// The number of a place in [`Builder::samples`].
    Sample(usize),
    Repeated(Repeat),
}

/// Where a region's or a path's row is in the profile being built.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// The number of the location that last used this slot. For any other location, the slot counts
    /// as empty.
    stamp: usize,
    index: usize,
    /// The metric whose file gives its counts, which every metric's file repeats.
    counted_in: usize,
}

/// Gathers the rows of one location after another, in the order of their ids.
#[derive(Default)]
pub struct Builder {
    /// The definitions so far.
    pub run: Run,
    id: LocationId,
    metric: usize,
    is_ours: bool,
    profile: Option<LocationProfile>,
    /// The metric whose file gives the user events, which every metric's file repeats.
    events_in: Option<usize>,
    has_split_rows: bool,
    samples: Samples,
    meanings: NameCache<Meaning>,
    known_paths: Vec<Vec<RegionId>>,
    path_ids: HashMap<Vec<RegionId>, usize>,
    row_slots: Vec<Slot>,
    path_slots: Vec<Slot>,
    last_rows: usize,
}

impl Visitor for Builder {
    fn header(&mut self, header: &Header) {
        self.is_ours = header.run_id.is_some();
        if let Some(running) = header.counted {
            self.run.add_coverage(self.metric, Coverage { enabled: 1.0, running });
        }
        self.begin(attributes::of(header.metadata), header.partial);
    }

    fn timer(&mut self, line: &TimerLine) {
        let Self { run, known_paths, path_ids, is_ours, samples, .. } = self;
        let meaning = *self.meanings.get(line.name, || {
            let [name, groups] = [line.name, line.groups].map(String::from_utf8_lossy);
            if let Some(repeat) = Repeat::of(&name, &groups).filter(|_| !*is_ours) {
                return samples
                    .define(run, &name)
                    .map_or(Meaning::Repeated(repeat), Meaning::Sample);
            }
            match regions_of(run, &name, &groups, *is_ours)[..] {
                [region] => Meaning::Flat(region),
                ref path => Meaning::Path(*path_ids.entry(path.to_vec()).or_insert_with(|| {
                    known_paths.push(path.to_vec());
                    known_paths.len() - 1
                })),
            }
        });
        let scale = if run.metrics[self.metric].unit == Unit::Nanoseconds { 1000.0 } else { 1.0 };
        let Some(LocationProfile { rows, paths, .. }) = &mut self.profile else { return };
        let fresh = |index| Slot { stamp: run.locations.len(), index, counted_in: self.metric };
        let (slot, last, totals) = match meaning {
            Meaning::Repeated(repeat) => return self.has_split_rows |= repeat == Repeat::Split,
            Meaning::Sample(place) => {
                let (count, value) = (round_count(line.calls), line.exclusive * scale);
                return samples.add(place, self.metric, count, value);
            }
            Meaning::Flat(region) => {
                let slot = claim(&mut self.row_slots, region as usize, fresh(rows.len()));
                if slot.index == rows.len() {
                    rows.push(Row { region, ..Row::default() });
                }
                (slot, region, &mut rows[slot.index].totals)
            }
            Meaning::Path(path) => {
                let slot = claim(&mut self.path_slots, path, fresh(paths.len()));
                if slot.index == paths.len() {
                    paths
                        .push(PathRow { regions: known_paths[path].clone(), ..PathRow::default() });
                }
                let regions = &known_paths[path];
                (slot, regions[regions.len() - 1], &mut paths[slot.index].totals)
            }
        };
        totals.measures[self.metric] +=
            Measure { inclusive: line.inclusive * scale, exclusive: line.exclusive * scale };
        if slot.counted_in == self.metric {
            // A row of samples has their number in place of its calls.
            let calls = if run.region(last).count == Count::Exact { line.calls } else { 0.0 };
            totals.calls = totals.calls.saturating_add(round_count(calls));
            totals.subrs = totals.subrs.saturating_add(round_count(line.subrs));
            // Only its function's flat row bounds those.
            if *is_ours && line.groups.ends_with(ESTIMATED_CALLS_GROUP.as_bytes()) {
                totals.most_calls = u64::MAX;
            }
        }
        if let Some(spread) = line.spread().filter(|_| self.metric == 0) {
            totals.spread.merge(&spread.scaled(scale));
        }
    }

    fn event(&mut self, name: &[u8], stats: ValueStats) {
        let Some(profile) = &mut self.profile else { return };
        if *self.events_in.get_or_insert(self.metric) == self.metric && stats.count > 0 {
            let name = String::from_utf8_lossy(name);
            let name = if self.is_ours { unescape(&name).into() } else { name };
            profile.values.push((self.run.intern_value(name.trim()), stats));
        }
    }
}

impl Builder {
    /// A builder for a run that has its id and metrics.
    pub fn new(run: Run) -> Self {
        Self { run, ..Self::default() }
    }

    /// Says which location and metric the following rows belong to.
    pub fn select(&mut self, id: LocationId, metric: usize) {
        (self.id, self.metric) = (id, metric);
    }

    /// Begins the selected location, unless it has begun.
    pub fn begin<'a>(
        &mut self,
        metadata: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
        is_partial: bool,
    ) {
        if self.profile.is_none() {
            let (location, rows) = (self.run.locations.len(), Vec::with_capacity(self.last_rows));
            self.profile = Some(LocationProfile { location, rows, ..LocationProfile::default() });
            add_location(&mut self.run, self.id, metadata, is_partial);
        }
    }

    /// The profile of the location that has begun, if one has.
    pub fn finish(&mut self) -> Option<LocationProfile> {
        let mut profile = self.profile.take()?;
        self.events_in = None;
        self.last_rows = profile.rows.len();
        if std::mem::take(&mut self.has_split_rows) {
            let text = "rows of call sites or arguments repeat the timers' time, and are left out";
            let problem = Problem::new(ProblemKind::Note, text);
            if !self.run.problems.contains(&problem) {
                self.run.report(problem);
            }
        }
        put_root_first(&mut self.run, &mut profile.rows);
        let sampled = self.samples.divide(&mut self.run, &mut profile);
        let LocationProfile { rows, paths, .. } = &profile;
        profile.tree = tree::from_paths(rows, paths, &sampled, self.run.metrics.len());
        if !profile.paths.is_empty() {
            profile.paths.extend(sampled);
        }
        profile.values.sort_by_key(|&(id, _)| id);
        profile.values.dedup_by(|(id, stats), (kept_id, kept)| {
            (id == kept_id).then(|| kept.merge(stats)).is_some()
        });
        Some(profile)
    }
}

/// Rounds a count. Counts are fractional only in files that hold means over threads.
fn round_count(count: f64) -> u64 {
    (count + 0.499_999) as u64
}

/// Returns the slot of `key`, after setting it to `fresh` if this location has not used it yet.
fn claim(slots: &mut Vec<Slot>, key: usize, fresh: Slot) -> Slot {
    if slots.len() <= key {
        slots.resize(key + 1, Slot::default());
    }
    if slots[key].stamp != fresh.stamp {
        slots[key] = fresh;
    }
    slots[key]
}

/// The regions in a row's name.
fn regions_of(run: &mut Run, name: &str, groups: &str, is_ours: bool) -> Vec<RegionId> {
    let region_of = if is_ours { own_region_of } else { region_of };
    if name.contains(" => ") {
        return name.split(" => ").map(|frame| run.intern_region(region_of(frame, ""))).collect();
    }
    // A call path may have defined this region already, but only the region's own row lists its
    // groups.
    let region = region_of(name, groups);
    let id = run.intern_region(region.clone());
    let known = run.region_mut(id);
    known.phase = (known.phase || region.phase) && region.name != ROOT_NAME;
    if known.groups.is_empty() {
        (known.groups, known.paradigm, known.role) = (region.groups, region.paradigm, region.role);
    }
    vec![id]
}

/// Moves the row that encloses all others to the front. Old files have no implicit root: theirs
/// is `main`, and a thread with several outermost timers is given one.
fn put_root_first(run: &mut Run, rows: &mut Vec<Row>) {
    let implicit = rows.iter().position(|row| run.region(row.region).name == ROOT_NAME);
    let enclosing = || {
        let inclusive = |index: usize| rows[index].totals.measures[0].inclusive;
        let largest =
            (0..rows.len()).rev().max_by(|&a, &b| inclusive(a).total_cmp(&inclusive(b)))?;
        let total: f64 = rows.iter().map(|row| row.totals.measures[0].exclusive).sum();
        (inclusive(largest) >= total * 0.999).then_some(largest)
    };
    match implicit.or_else(enclosing) {
        Some(root) => rows[..=root].rotate_right(1),
        None => {
            let region = run.intern_region(Region::named(ROOT_NAME));
            rows.insert(
                0,
                Row { region, totals: enclosing_totals(rows, run.metrics.len()), partial: false },
            );
        }
    }
}

/// The figures of a timer that does nothing but make the outermost calls in `rows`.
fn enclosing_totals(rows: &[Row], metrics: usize) -> Totals {
    let mut sum = Totals::default();
    rows.iter().for_each(|row| sum += &row.totals);
    let mut totals =
        Totals { calls: 1, subrs: sum.calls.saturating_sub(sum.subrs), ..Totals::default() };
    (0..metrics).for_each(|m| totals.measures[m].inclusive = sum.measures[m].exclusive);
    totals
}

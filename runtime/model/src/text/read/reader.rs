//! Turns the rows of text files into the model.

use std::collections::HashMap;

use super::location::add_location;
use super::names::{own_region_of, region_of, repeats_time};
use super::{Header, NameCache, Queue, TextFiles, TimerLine, Visitor, tree, unescape};
use crate::metrics::Coverage;
use crate::{
    Count, LocationId, LocationProfile, Measure, PathRow, Problem, ProblemKind, ProfileReader,
    ROOT_NAME, Region, RegionId, Row, Run, Totals, Unit, ValueStats,
};

/// Reads text profiles one location at a time.
pub struct TextReader {
    files: TextFiles,
    queue: Queue,
    next: usize,
    builder: Builder,
}

impl TextReader {
    /// A reader of all metrics of `files`.
    pub fn new(files: TextFiles) -> Self {
        let id = files.run_id().map_or_else(|| folder_name(&files), str::to_owned);
        let builder = Builder { run: Run::new(id, files.metrics()), ..Builder::default() };
        let metrics = builder.run.metrics.len();
        let of_location = |&id| (0..metrics).map(move |metric| (metric, id));
        let queue = files.queue(files.locations().iter().flat_map(of_location));
        Self { files, queue, next: 0, builder }
    }
}

/// The name of the folder that holds the files or their `MULTI__` folders.
fn folder_name(files: &TextFiles) -> String {
    let folder = std::path::Path::new(".").join(files.prefix(0)).with_file_name("");
    let folder = folder.canonicalize().unwrap_or(folder);
    let mut names = folder.iter().rev().map(|name| name.to_string_lossy());
    names
        .find(|name| !name.starts_with(crate::text::METRIC_FOLDER_PREFIX))
        .unwrap_or_default()
        .into()
}

impl ProfileReader for TextReader {
    fn run(&self) -> &Run {
        &self.builder.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        loop {
            let id = *self.files.locations().get(self.next)?;
            self.next += 1;
            self.builder.id = id;
            for metric in 0..self.builder.run.metrics.len() {
                self.builder.metric = metric;
                if let Err(problem) = self.files.visit(&mut self.queue, metric, &mut self.builder) {
                    self.builder.run.report(problem);
                }
            }
            if let Some(profile) = self.builder.finish() {
                return Some(profile);
            }
        }
    }
}

/// What a row's name stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Flat(RegionId),
    /// An index into [`Builder::known_paths`].
    Path(usize),
    Repeated,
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

/// Gathers one location's files.
#[derive(Default)]
struct Builder {
    run: Run,
    id: LocationId,
    metric: usize,
    is_ours: bool,
    profile: Option<LocationProfile>,
    /// The metric whose file gives the user events, which every metric's file repeats.
    events_in: Option<usize>,
    repeated_rows: u64,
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
        if self.profile.is_none() {
            let (location, rows) = (self.run.locations.len(), Vec::with_capacity(self.last_rows));
            self.profile = Some(LocationProfile { location, rows, ..LocationProfile::default() });
            add_location(&mut self.run, self.id, header);
        }
    }

    fn timer(&mut self, line: &TimerLine) {
        let Self { run, known_paths, path_ids, is_ours, .. } = self;
        let meaning = *self.meanings.get(line.name, || match regions_of(run, line, *is_ours)[..] {
            [] => Meaning::Repeated,
            [region] => Meaning::Flat(region),
            ref path => Meaning::Path(*path_ids.entry(path.to_vec()).or_insert_with(|| {
                known_paths.push(path.to_vec());
                known_paths.len() - 1
            })),
        });
        let Some(LocationProfile { rows, paths, .. }) = &mut self.profile else { return };
        let fresh = |index| Slot { stamp: run.locations.len(), index, counted_in: self.metric };
        let (slot, last, totals) = match meaning {
            Meaning::Repeated => return self.repeated_rows += 1,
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
        let scale = if run.metrics[self.metric].unit == Unit::Nanoseconds { 1000.0 } else { 1.0 };
        totals.measures[self.metric] +=
            Measure { inclusive: line.inclusive * scale, exclusive: line.exclusive * scale };
        if slot.counted_in == self.metric {
            // A row of samples has their number in place of its calls.
            let calls = if run.region(last).count == Count::Exact { line.calls } else { 0.0 };
            totals.calls = totals.calls.saturating_add(round_count(calls));
            totals.subrs = totals.subrs.saturating_add(round_count(line.subrs));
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
    /// The profile of the files visited since the last call, if any had a header.
    fn finish(&mut self) -> Option<LocationProfile> {
        let mut profile = self.profile.take()?;
        self.events_in = None;
        self.last_rows = profile.rows.len();
        if std::mem::take(&mut self.repeated_rows) > 0 {
            let text = "rows of samples, call sites or arguments repeat the timers' time and are \
                        left out; pprof shows them";
            let problem = Problem::new(ProblemKind::Note, text);
            if !self.run.problems.contains(&problem) {
                self.run.report(problem);
            }
        }
        put_root_first(&mut self.run, &mut profile.rows);
        profile.tree = tree::from_paths(&profile.rows, &profile.paths, self.run.metrics.len());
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

/// The regions in a row's name; none if the row repeats time.
fn regions_of(run: &mut Run, line: &TimerLine, is_ours: bool) -> Vec<RegionId> {
    let (name, groups) = (String::from_utf8_lossy(line.name), String::from_utf8_lossy(line.groups));
    let region_of = if is_ours { own_region_of } else { region_of };
    if !is_ours && repeats_time(&groups) {
        return Vec::new();
    }
    if name.contains(" => ") {
        return name.split(" => ").map(|frame| run.intern_region(region_of(frame, ""))).collect();
    }
    // A call path may have defined this region already, but only the region's own row lists its
    // groups.
    let region = region_of(&name, &groups);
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

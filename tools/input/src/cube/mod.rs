//! Reads the `.cubex` profiles of Score-P and Scalasca.
//!
//! The file is a tar archive of `anchor.xml`, and of an index and the data of each metric. The data
//! has a row for each call path, and the model a profile for each location. So locations are read
//! in batches, each of which takes one stretch of every row.

mod anchor;
mod archive;
mod meaning;
mod system;
mod thread;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use tau_model::{
    Count, Error, LocationProfile, Metric, Problem, ProblemKind, ProfileReader, Result, Run, Unit,
};

use crate::{MOST_METRICS, unpack};
use anchor::Anchor;
use archive::Member;
use thread::{Paths, Series, Use};
use values::{Number, Values};

const ANCHOR: &str = "anchor.xml";
/// The most values in memory, unless one location has more.
const BATCH_VALUES: usize = 4 << 20;

/// A metric of the file that is read.
struct Source {
    used_for: Use,
    /// What turns its values into the model's.
    factor: f64,
    values: Values,
}

pub struct Reader {
    path: PathBuf,
    run: Run,
    paths: Paths,
    sources: Vec<Source>,
    /// Each location's place in a row of values.
    columns: Vec<usize>,
    next: usize,
    /// The columns that are in memory, and their values by column, source and node.
    batch: (Range<usize>, Vec<f64>),
    /// The time of the main thread of the process that is being read.
    lifetime: f64,
    /// The metrics that have had an impossible value.
    impossible: BTreeSet<usize>,
}

pub fn open(path: &Path, id: String) -> Result<Reader> {
    let unread = |error| Error::new(path, unpack::cause(&error));
    let (members, damage) = archive::members(path).map_err(unread)?;
    let Some(member) = members.get(ANCHOR) else {
        let cause = "this archive has no anchor.xml, so it is no Cube file; if it holds TAU's files, unpack it";
        return Err(Error::new(path, damage.as_deref().unwrap_or(cause)));
    };
    let in_anchor = |cause| Error::new(path, format!("{ANCHOR}: {cause}"));
    let bytes = member.from(0).and_then(unpack::stream).map_err(unread)?.bytes;
    let mut anchor = anchor::read(bytes).map_err(in_anchor)?;
    let mut run = Run::new(id, Vec::new());
    let columns = system::describe(&anchor, &mut run).map_err(in_anchor)?;

    let mut damage = Vec::from_iter(damage);
    let sources = open_sources(&anchor, &members, &mut run, &mut damage);
    if run.metrics.is_empty() {
        let cause = damage.first().map_or("it has no metric whose values add up", |it| it);
        return Err(Error::new(path, cause));
    }
    for cause in damage {
        run.report(Problem::new(ProblemKind::Damaged, Error::new(path, cause).to_string()));
    }
    if sources.iter().all(|source| source.used_for != Use::Calls) {
        anchor.regions.iter_mut().for_each(|region| region.count = Count::Unknown);
    }
    let paths = Paths::new(&anchor, &mut run);
    let (batch, impossible) = Default::default();
    let path = path.to_owned();
    Ok(Reader { path, run, paths, sources, columns, next: 0, batch, lifetime: 0.0, impossible })
}

/// Opens the metrics that have data, and adds those that are shown to the run, with time first.
fn open_sources(
    anchor: &Anchor,
    members: &HashMap<String, Member>,
    run: &mut Run,
    damage: &mut Vec<String>,
) -> Vec<Source> {
    let is_stored =
        |it: &&anchor::Metric| matches!(&*it.kind, "INCLUSIVE" | "EXCLUSIVE" | "SIMPLE");
    let mut stored: Vec<_> = anchor.metrics.iter().filter(is_stored).collect();
    stored.sort_by_key(|metric| metric.name != "time");
    if stored.len() > MOST_METRICS {
        damage.push(format!("{ANCHOR}: metrics beyond the limit of {MOST_METRICS} are left out"));
        stored.truncate(MOST_METRICS);
    }
    let is_remapped = stored.iter().any(|metric| metric.is_part);
    let (mut sources, mut left_out) = (Vec::new(), Vec::new());
    for defined in stored {
        let names = ["index", "data"].map(|ending| format!("{}.{ending}", defined.id));
        let found = match names.each_ref().map(|name| members.get(name)) {
            [Some(index), Some(data)] => [index, data],
            // A metric that is zero everywhere has no members.
            [None, None] => continue,
            [index, _] => {
                damage.push(format!("{} is missing", names[usize::from(index.is_some())]));
                continue;
            }
        };
        let (metric, factor) = meaning::metric(defined);
        let has_time = run.metrics.first() == Some(&Metric::time());
        let used_for = match &*defined.name {
            "visits" => Some(Use::Calls),
            "min_time" if has_time => Some(Use::ShortestCall),
            "max_time" if has_time => Some(Use::LongestCall),
            "omp_idle_threads" if has_time => Some(Use::IdleTime),
            _ if matches!(&*defined.data_type, "MINDOUBLE" | "MAXDOUBLE") => None,
            _ => Some(Use::Metric(run.metrics.len())),
        };
        let Some((used_for, number)) = used_for.zip(Number::named(&defined.data_type)) else {
            left_out.push(metric.name);
            continue;
        };
        match Values::open(defined, number, found, &anchor.nodes, run.locations.len()) {
            Ok(values) => sources.push(Source { used_for, factor, values }),
            Err(cause) => {
                damage.push(format!("{cause}; the metric {} is left out", defined.name));
                continue;
            }
        }
        if let Use::Metric(index) = used_for {
            // A remapped file has dozens of parts and variants of time and bytes, which are too many for columns.
            let is_derived = match metric.unit {
                Unit::Nanoseconds => true,
                Unit::Bytes => is_remapped,
                Unit::Count => defined.is_part,
            };
            run.site_metrics.extend(Some(index).filter(|_| is_derived && index > 0));
            run.metrics.push(metric);
        }
    }
    if !left_out.is_empty() {
        let text = format!("metrics that do not add up are left out: {}", left_out.join(", "));
        run.report(Problem::new(ProblemKind::Note, text));
    }
    sources
}

impl Reader {
    /// Reads the batch that has this column, unless it is in memory.
    fn load(&mut self, column: usize) -> std::io::Result<()> {
        if self.batch.0.contains(&column) {
            return Ok(());
        }
        let (nodes, count) = (self.paths.len(), self.sources.len());
        let length = (BATCH_VALUES / (nodes * count).max(1)).max(1);
        let start = column - column % length;
        let columns = start..self.columns.len().min(start + length);
        let batch = &mut self.batch.1;
        batch.clear();
        batch.resize(columns.len() * count * nodes, 0.0);
        self.batch.0 = columns.clone();
        self.sources.iter().enumerate().try_for_each(|(index, source)| {
            source.values.read(columns.clone(), |column, node, value| {
                batch[((column - start) * count + index) * nodes + node] = value * source.factor;
            })
        })
    }
}

impl ProfileReader for Reader {
    fn run(&self) -> &Run {
        &self.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        let (location, column) = (self.next, *self.columns.get(self.next)?);
        self.next += 1;
        if let Err(error) = self.load(column) {
            let error = Error::new(&self.path, unpack::cause(&error));
            self.run.report(Problem::new(ProblemKind::Damaged, error.to_string()));
        }
        let nodes = self.paths.len();
        let values = &self.batch.1[(column - self.batch.0.start) * self.sources.len() * nodes..];
        let series = self.sources.iter().enumerate().map(|(index, source)| Series {
            used_for: source.used_for,
            is_inclusive: source.values.is_inclusive,
            values: &values[index * nodes..][..nodes],
        });
        // Score-P records a worker only in parallel regions. For the rest of the run it is idle.
        let own = &self.run.locations[location];
        let (is_main, has_time) = (own.id.thread == 0, self.run.metrics[0] == Metric::time());
        let lifetime = if is_main || own.is_track || !has_time { 0.0 } else { self.lifetime };
        let mut impossible = BTreeSet::new();
        let profile =
            self.paths.profile(&self.run, &Vec::from_iter(series), lifetime, &mut impossible);
        if is_main {
            self.lifetime = profile.rows[0].totals.measures[0].inclusive;
        }
        for metric in impossible.into_iter().filter(|&metric| self.impossible.insert(metric)) {
            let name = &self.run.metrics[metric].name;
            let text = format!(
                "some exclusive values of {name} are negative or not finite, and count as 0"
            );
            self.run.report(Problem::new(ProblemKind::Repaired, text));
        }
        Some(LocationProfile { location, ..profile })
    }
}

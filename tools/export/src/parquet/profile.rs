//! The tables of a profile.

use std::path::Path;

use tau_model::{LocationId, LocationProfile, ProfileReader, Result, Run};

use super::definitions;
use super::table::Kind::{Flag, Float, Integer, Text};
use super::table::{Table, cells};

pub fn write_profile(reader: &mut dyn ProfileReader, out: &Path) -> Result<()> {
    let folder = out.join("profile");
    let metrics = reader.run().metrics.iter().enumerate();
    let mut by_metric: Vec<_> =
        metrics.map(|(index, metric)| MetricTables::new(&folder, index, &metric.name)).collect();
    let mut others = OtherTables::new(&folder);
    while let Some(profile) = reader.next_profile() {
        let id = reader.run().locations[profile.location].id;
        by_metric.iter_mut().try_for_each(|tables| tables.add(id, &profile, reader.run()))?;
        others.add(id, &profile, reader.run())?;
    }
    let by_metric = by_metric.into_iter().flat_map(|tables| [tables.timers, tables.tree]);
    by_metric
        .chain([others.values, others.traffic, others.futures, others.histograms])
        .try_for_each(Table::finish)?;
    definitions::write(reader.run(), &folder)
}

/// The folder of a Hive partition, whose value readers decode as in a URL.
fn partition(key: &str, value: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"_-".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("{key}={}", value.bytes().map(encode).collect::<String>())
}

/// One metric's partition of the tables that have one for each.
struct MetricTables {
    metric: usize,
    timers: Table,
    tree: Table,
}

impl MetricTables {
    #[rustfmt::skip]
    fn new(folder: &Path, metric: usize, name: &str) -> Self {
        let table = |table: &str, columns: &[_]| {
            Table::by_location(&folder.join(table).join(partition("metric", name)), columns)
        };
        let timers = table("timers", &[
            ("region", Integer), ("calls", Integer), ("subrs", Integer),
            ("exclusive", Float), ("inclusive", Float),
            ("deviation", Float), ("min", Float), ("max", Float), ("partial", Flag),
            ("standard_error", Float), ("p50", Float), ("p90", Float), ("p99", Float),
        ]);
        let tree = table("tree", &[
            ("id", Integer), ("parent", Integer), ("folds_to", Integer), ("region", Integer),
            ("calls", Integer), ("exclusive", Float), ("inclusive", Float), ("calls_estimated", Flag),
        ]);
        Self { metric, timers, tree }
    }

    fn add(&mut self, id: LocationId, profile: &LocationProfile, run: &Run) -> Result<()> {
        for row in &profile.rows {
            let (totals, measure) = (&row.totals, row.totals.measures[self.metric]);
            let spread = if self.metric == 0 { totals.spread } else { Default::default() };
            let (min, max) = spread.range.unzip();
            let [p50, p90, p99] =
                if self.metric == 0 { profile.percentiles(row, run) } else { [None; 3] };
            #[rustfmt::skip]
            self.timers.row_at(id, cells![
                row.region, totals.calls, totals.subrs, measure.exclusive, measure.inclusive,
                spread.deviation(), min, max, row.partial, totals.measures.variance(self.metric).sqrt(),
                p50, p90, p99,
            ])?;
        }
        for (node, index) in profile.tree.iter().zip(0u32..) {
            let measure = node.totals.measures[self.metric];
            #[rustfmt::skip]
            self.tree.row_at(id, cells![
                index, node.parent, node.folds_to, node.region,
                node.totals.calls, measure.exclusive, measure.inclusive, node.totals.most_calls > 0,
            ])?;
        }
        Ok(())
    }
}

struct OtherTables {
    values: Table,
    traffic: Table,
    futures: Table,
    histograms: Table,
}

#[rustfmt::skip]
impl OtherTables {
    fn new(folder: &Path) -> Self {
        let values = Table::by_location(&folder.join("user_events"), &[
            ("name", Text), ("count", Integer),
            ("min", Float), ("max", Float), ("mean", Float), ("deviation", Float),
        ]);
        let traffic = Table::by_location(&folder.join("traffic"), &[
            ("peer", Integer), ("tag", Integer), ("sent", Integer), ("sent_bytes", Integer),
            ("received", Integer), ("received_bytes", Integer),
        ]);
        let futures = Table::by_location(&folder.join("futures"), &[
            ("region", Integer), ("polls", Integer), ("slow_polls", Integer),
            ("longest_poll", Float), ("completed", Integer), ("cancelled", Integer),
            ("busy", Float), ("elapsed", Float),
        ]);
        let histograms = Table::by_location(&folder.join("histograms"), &[
            ("region", Integer), ("length", Float), ("calls", Integer),
        ]);
        Self { values, traffic, futures, histograms }
    }

    fn add(&mut self, id: LocationId, profile: &LocationProfile, run: &Run) -> Result<()> {
        for (name, stats) in &profile.values {
            self.values.row_at(id, cells![
                &*run.value_names[*name as usize], stats.count,
                stats.min, stats.max, stats.mean, stats.deviation(),
            ])?;
        }
        for with in &profile.traffic {
            self.traffic.row_at(id, cells![
                with.peer, with.tag, with.sent, with.sent_bytes, with.received, with.received_bytes,
            ])?;
        }
        for latency in &profile.latencies {
            for &(length, calls) in &latency.lengths.histogram.buckets {
                self.histograms.row_at(id, cells![latency.region, length, calls])?;
            }
        }
        for future in &profile.futures {
            self.futures.row_at(id, cells![
                future.region, future.polls, future.slow_polls, future.longest_poll,
                future.completed, future.cancelled, future.busy, future.elapsed,
            ])?;
        }
        Ok(())
    }
}

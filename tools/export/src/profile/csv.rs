//! One CSV row for each location, timer and metric.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use tau_model::{LocationProfile, ProfileReader, Row, Run};

use crate::unit_name;

#[derive(Serialize)]
struct Record<'a> {
    node: u32,
    context: u32,
    thread: u32,
    thread_name: Cow<'a, str>,
    name: Cow<'a, str>,
    function: Cow<'a, str>,
    groups: String,
    file: Cow<'a, str>,
    line: u32,
    metric: Cow<'a, str>,
    unit: &'static str,
    calls: u64,
    subrs: u64,
    exclusive: f64,
    inclusive: f64,
    deviation: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    throttled: bool,
    partial: bool,
    count: &'static str,
    standard_error: f64,
    p50: Option<f64>,
    p90: Option<f64>,
    p99: Option<f64>,
}

pub fn write(
    reader: &mut dyn ProfileReader,
    _metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    while let Some(profile) = reader.next_profile() {
        for row in &profile.rows {
            for metric in 0..reader.run().metrics.len() {
                out.serialize(record(reader.run(), &profile, row, metric))?;
            }
        }
    }
    out.flush()
}

fn record<'a>(run: &'a Run, profile: &LocationProfile, row: &Row, metric: usize) -> Record<'a> {
    let (location, region) = (&run.locations[profile.location], run.region(row.region));
    let spread = if metric == 0 { row.totals.spread } else { Default::default() };
    let [p50, p90, p99] = if metric == 0 { profile.percentiles(row, run) } else { [None; 3] };
    Record {
        node: location.id.node,
        context: location.id.context,
        thread: location.id.thread,
        thread_name: escape_formula(&location.name),
        name: escape_formula(&region.name),
        function: escape_formula(&region.function),
        groups: escape_formula(&region.groups.join("|")).into_owned(),
        file: escape_formula(&region.file),
        line: region.line,
        metric: escape_formula(&run.metrics[metric].name),
        unit: unit_name(run.metrics[metric].unit),
        calls: row.totals.calls,
        subrs: row.totals.subrs,
        exclusive: row.totals.measures[metric].exclusive,
        inclusive: row.totals.measures[metric].inclusive,
        deviation: spread.deviation(),
        min: spread.range.map(|(min, _)| min),
        max: spread.range.map(|(_, max)| max),
        throttled: region.throttled,
        partial: row.partial,
        count: region.count.name(),
        standard_error: row.totals.measures.variance(metric).sqrt(),
        p50,
        p90,
        p99,
    }
}

/// Escapes text that a spreadsheet would run as a formula. Dropping one leading `'` gives the
/// original.
fn escape_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r', '\'']) {
        return Cow::Owned(format!("'{text}"));
    }
    Cow::Borrowed(text)
}

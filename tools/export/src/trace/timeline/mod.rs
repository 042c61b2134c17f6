//! Timelines for Perfetto and Chrome: slices, counters, marks, and arrows between marks.

mod arrows;
mod chrome;
mod perfetto;
mod protobuf;

use std::io;

use tau_model::{Event, EventKind, Location, Process, RegionId, Run, Trace, Unit};

use super::Output;
use arrows::Arrows;
use tau_trace::{Input, Merge, Step};

pub fn perfetto(input: &Input, out: &mut Output) -> io::Result<Run> {
    let (trace, start) = (input.trace()?, input.start());
    draw(perfetto::Perfetto::new(&trace.run, out), trace, start, out)
}

pub fn chrome(input: &Input, out: &mut Output) -> io::Result<Run> {
    let (trace, start) = (input.trace()?, input.start());
    let run = draw(chrome::Chrome::new(&trace.run, out), trace, start, out)?;
    out.put(chrome::END);
    Ok(run)
}

/// A location and a time since the start of the run.
#[derive(Clone, Copy)]
struct Point {
    location: usize,
    time: u64,
}

/// Which end of an arrow a mark is, with the number of that arrow.
#[derive(Clone, Copy)]
enum Arrow {
    Tail(u64),
    Head(u64),
}

/// An instant event, such as a send or the end of a collective.
struct Mark<'a> {
    name: &'a str,
    figures: &'a [(&'static str, i64)],
    arrow: Option<Arrow>,
}

/// A user event or a metric.
#[derive(Clone, Copy)]
struct Counter<'a> {
    /// Tells it from the location's other counters.
    key: u64,
    name: &'a str,
    unit: Option<Unit>,
}

/// What each format must be able to write. Marks may come out of time order.
trait Canvas {
    fn begin(&mut self, at: Point, region: RegionId, out: &mut Output);
    fn end(&mut self, at: Point, out: &mut Output);
    fn mark(&mut self, at: Point, mark: Mark, out: &mut Output);
    fn count(&mut self, at: Point, counter: Counter, value: f64, out: &mut Output);
}

fn draw(mut canvas: impl Canvas, trace: Trace, start: u64, out: &mut Output) -> io::Result<Run> {
    let Trace { mut run, streams, .. } = trace;
    let mut arrows = Arrows::new(&run);
    let mut merge = Merge::new(streams);
    for (location, event) in &mut merge {
        let at = Point { location, time: event.time.saturating_sub(start) };
        match Step::of(&event.kind) {
            Step::Push(region) => canvas.begin(at, region, out),
            Step::Pop(_) => canvas.end(at, out),
            Step::Stay => {
                draw_point(&mut canvas, at, &event, &run, out);
                arrows.follow(at, &event, &mut |at, mark| canvas.mark(at, mark, out));
            }
        }
        out.end_record()?;
    }
    merge.finish(&mut run);
    arrows.finish(&mut run, &mut |at, mark| canvas.mark(at, mark, out));
    Ok(run)
}

fn draw_point(canvas: &mut impl Canvas, at: Point, event: &Event, run: &Run, out: &mut Output) {
    let mut mark =
        |name: &str, figures: &[_]| canvas.mark(at, Mark { name, figures, arrow: None }, out);
    match event.kind {
        EventKind::Flush(length) => mark("trace flushed", &[("nanoseconds", length as i64)]),
        EventKind::Gap(length) => mark("events dropped", &[("nanoseconds", length as i64)]),
        EventKind::Waited(wait) => {
            let object = wait.object.map_or("", |name| &run.value_names[name as usize]);
            let name = format!("waited on {} {object}", wait.kind.name());
            mark(name.trim_end(), &[("nanoseconds", wait.length as i64)]);
        }
        EventKind::CollectiveEnd(collective) => {
            let figures = [
                ("communicator", collective.communicator.into()),
                ("bytes_sent", collective.sent as i64),
                ("bytes_received", collective.received as i64),
                ("root", collective.root.unwrap_or(0).into()),
            ];
            let known = figures.len() - usize::from(collective.root.is_none());
            mark(&format!("{:?}", collective.operation), &figures[..known]);
        }
        EventKind::Value { name, value } if value.is_finite() => {
            let (key, name) = (name.into(), &run.value_names[name as usize]);
            canvas.count(at, Counter { key, name, unit: None }, value, out);
        }
        EventKind::Metric { metric, value } => {
            let (key, metric) = (1 << 32 | u64::from(metric), &run.metrics[metric as usize]);
            let counter = Counter { key, name: &metric.name, unit: Some(metric.unit) };
            canvas.count(at, counter, value as f64, out);
        }
        _ => {}
    }
}

/// The ids that the viewers know processes and threads by. Real ones may repeat across hosts,
/// and 0 is reserved, so both are numbered from 1, in one series.
fn pid(process: usize) -> u64 {
    process as u64 + 1
}

fn tid(run: &Run, location: usize) -> u64 {
    pid(run.processes.len() + location)
}

/// The processes that have a location, with their indices.
fn shown_processes(run: &Run) -> impl Iterator<Item = (usize, &Process)> {
    let shown: std::collections::BTreeSet<_> = run.locations.iter().map(|l| l.process).collect();
    shown.into_iter().map(|process| (process, &run.processes[process]))
}

fn process_name(Process { node, context, host, .. }: &Process) -> String {
    let context = if *context == 0 { String::new() } else { format!(", context {context}") };
    format!("node {node}{context}{}{host}", if host.is_empty() { "" } else { " on " })
}

fn location_name(location: &Location) -> String {
    match (location.name.as_str(), location.is_track) {
        ("", false) => format!("thread {}", location.id.thread),
        ("", true) => format!("track {}", location.id.thread),
        (name, false) => format!("thread {} ({name})", location.id.thread),
        (name, true) => name.to_owned(),
    }
}

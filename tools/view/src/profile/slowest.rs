//! The `slowest` part: the answer of `tau slowest`.

use serde::Serialize;
use tau_analysis::slowest::{Call, Function};

use crate::parts::words;

/// How long the single calls of one function took.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Latency<'a> {
    name: &'a str,
    /// The median, p90 and p99, unless some calls were only counted.
    percentiles: [Option<f64>; 3],
    /// The start, the end and the calls of each bucket that has any.
    histogram: Vec<(f64, f64, u64)>,
    /// Why the longest call is not among the slowest, if it is not.
    note: Option<String>,
    slowest: Vec<SlowCall<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SlowCall<'a> {
    thread: String,
    /// When it began, since 1970.
    started: u64,
    since_start: f64,
    elapsed: f64,
    /// `completed`, `cancelled` or `open`.
    ending: String,
    suspended: f64,
    /// Outermost first.
    callers: &'a [String],
    fields: Vec<(&'a str, &'a str)>,
    /// What it spent its time in, largest first: the time, any count of calls, and the name.
    parts: Vec<(f64, Option<u64>, String)>,
}

impl<'a> Latency<'a> {
    pub fn of(function: &'a Function) -> Self {
        let Function { p50, p90, p99, ref histogram, ref slowest, .. } = *function;
        Self {
            name: &function.function.name,
            percentiles: [p50, p90, p99],
            histogram: histogram.iter().map(|it| (it.from, it.to, it.calls)).collect(),
            note: tau_render::slowest::unkept(function),
            slowest: slowest.iter().map(SlowCall::of).collect(),
        }
    }
}

impl<'a> SlowCall<'a> {
    fn of(call: &'a Call) -> Self {
        let Call { node, context, thread, started, since_start, elapsed, suspended, .. } = *call;
        Self {
            thread: format!("{node}.{context}.{thread}"),
            started,
            since_start,
            elapsed,
            ending: words(&call.ending),
            suspended,
            callers: &call.callers,
            fields: call.fields.iter().map(|field| (&*field.name, &*field.value)).collect(),
            parts: call.exclusive.map_or(Vec::new(), |own| tau_render::slowest::parts(call, own)),
        }
    }
}

//! The slowest calls of each timer over all threads.

use std::collections::HashMap;

use serde::Serialize;
use tau_model::{LocationProfile, RegionId, Role, Run, SHORTEST_KEPT_NS, SLOWEST_KEPT, SlowCall};

use crate::{Named, Scope, rank_by};

/// One slow call. Times are in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    /// Its timer, with any generic arguments.
    pub name: String,
    /// The rank on which it ended.
    pub node: u32,
    /// The process within the rank.
    pub context: u32,
    /// The thread within the process.
    pub thread: u32,
    /// The thread's name, or empty.
    pub thread_name: String,
    /// When it began, in nanoseconds since 1970.
    pub started: u64,
    /// The same, from the start of its process or of the snapshot.
    pub since_start: f64,
    /// Its length.
    pub elapsed: f64,
    /// How it ended.
    pub ending: Ending,
    /// The time for which it ran, with its callees.
    pub busy: f64,
    /// The time between the polls of an async call, or the entries into a span.
    pub suspended: f64,
    /// The time for which it ran outside timed callees; `None` for an open call.
    pub exclusive: Option<f64>,
    /// Whether that may include callees that were only counted.
    pub has_counted_callees: bool,
    /// Its largest timed callees, largest first. Those that were awaited at once overlap.
    pub callees: Vec<CalleePart>,
    /// The time that is in neither `exclusive` nor `callees`.
    pub other: f64,
    /// The innermost of its callers, outermost first.
    pub callers: Vec<String>,
    /// A span's fields.
    pub fields: Vec<Field>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It returned or unwound.
    Completed,
    /// Its future was dropped before its end.
    Cancelled,
    /// It was open at the process's last record, and counts up to there.
    Open,
}

/// What one call spent in one callee.
#[derive(Clone, Debug, Serialize)]
pub struct CalleePart {
    /// The callee.
    #[serde(flatten)]
    pub function: Named,
    /// How often it was called; `None` if the caller is an async call or a span.
    pub calls: Option<u64>,
    /// The time for which it ran or was awaited.
    pub elapsed: f64,
}

/// A field of a span.
#[derive(Clone, Debug, Serialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its value, without secrets.
    pub value: String,
}

#[derive(Clone)]
struct Found {
    location: usize,
    region: RegionId,
    is_open: bool,
    call: SlowCall,
}

pub(super) struct Kept {
    scope: Scope,
    by_region: HashMap<RegionId, Vec<Found>>,
}

impl Kept {
    pub fn new(scope: Scope) -> Self {
        Self { scope, by_region: HashMap::new() }
    }

    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let location = profile.location;
        if !self.scope.admits(&run.locations[location]) {
            return;
        }
        for latency in &profile.latencies {
            let ended = |call| self.offer(location, latency.region, false, call);
            latency.slowest.iter().for_each(ended);
        }
        // The call that hung is the slowest of all, and has not ended.
        for (depth, frame) in profile.stack.iter().enumerate().skip(1) {
            if is_inherited(depth, profile, run) {
                continue;
            }
            let callers = &profile.stack[depth.saturating_sub(16).max(1)..depth];
            let call = SlowCall {
                ended: run.process_of(location).last_seen,
                length: frame.open_for,
                busy: frame.open_for,
                callers: callers.iter().map(|caller| caller.region).collect(),
                ..SlowCall::default()
            };
            if call.length >= SHORTEST_KEPT_NS as f64 {
                self.offer(location, frame.region, true, &call);
            }
        }
    }

    /// Whether no call has been kept, not even an open one.
    pub fn is_empty(&self) -> bool {
        self.by_region.is_empty()
    }

    fn offer(&mut self, location: usize, region: RegionId, is_open: bool, call: &SlowCall) {
        let kept = self.by_region.entry(region).or_default();
        let rank = kept.partition_point(|other| other.call.length >= call.length);
        if rank < SLOWEST_KEPT {
            kept.insert(rank, Found { location, region, is_open, call: call.clone() });
            kept.truncate(SLOWEST_KEPT);
        }
    }

    /// The slowest calls of some timers together.
    pub fn of(&self, run: &Run, regions: &[RegionId]) -> Vec<Call> {
        let found = regions.iter().filter_map(|region| self.by_region.get(region)).flatten();
        let mut found: Vec<_> = found.collect();
        rank_by(&mut found, |found| found.call.length);
        found.into_iter().take(SLOWEST_KEPT).map(|found| found.to_call(run)).collect()
    }
}

/// Whether an open frame only shows from where a task was launched. The call itself is on another thread.
fn is_inherited(depth: usize, profile: &LocationProfile, run: &Run) -> bool {
    let (region, inner) = (profile.stack[depth].region, &profile.stack[depth + 1..]);
    inner.iter().any(|frame| run.region(frame.region).role == Role::Task)
        && !profile.rows.iter().any(|row| row.region == region && row.totals.calls > 0)
}

impl Found {
    fn to_call(&self, run: &Run) -> Call {
        let (call, location) = (&self.call, &run.locations[self.location]);
        let name = |&region: &RegionId| run.region(region).name.trim_end().to_owned();
        let callee = |callee: &tau_model::CalleeTime| CalleePart {
            function: Named {
                name: name(&callee.region),
                ..Named::of_function(run.region(callee.region))
            },
            calls: callee.calls,
            elapsed: callee.time,
        };
        let field = |(name, value): (String, String)| Field { name, value };
        let started = call.ended.saturating_sub(call.length as u64);
        let in_callees: f64 = call.callees.iter().map(|callee| callee.time).sum();
        Call {
            name: name(&self.region),
            node: location.id.node,
            context: location.id.context,
            thread: location.id.thread,
            thread_name: location.name.clone(),
            started,
            since_start: started.wrapping_sub(run.process_of(self.location).started) as i64 as f64,
            elapsed: call.length,
            ending: match (self.is_open, call.is_cancelled) {
                (true, _) => Ending::Open,
                (_, true) => Ending::Cancelled,
                _ => Ending::Completed,
            },
            busy: call.busy,
            suspended: (call.length - call.busy).max(0.0),
            exclusive: (!self.is_open).then_some(call.own),
            has_counted_callees: call.has_counted_callees,
            callees: call.callees.iter().map(callee).collect(),
            other: (call.length.max(call.busy) - call.own - in_callees).max(0.0).floor(),
            callers: call.callers.iter().map(name).collect(),
            fields: call.fields.iter().cloned().map(field).collect(),
        }
    }
}

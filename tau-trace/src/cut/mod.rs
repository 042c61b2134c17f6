//! Narrows a trace to a part that still nests.

mod timers;
mod window;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use tau_model::{Event, EventStream, LocationId, Problem, Region, Trace, groups};

use crate::events::wrap_streams;
use crate::stack::root_of;
use timers::Timers;
use window::Window;

/// What to keep of a trace. The default keeps everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    /// A span on the trace's own clock. Frames that are open at its start begin with `Resume`;
    /// those open at its end are closed with `Suspend`.
    pub time: Option<Range<u64>>,
    /// The nodes, or none for all.
    pub nodes: Vec<RangeInclusive<u32>>,
    /// The threads of each of those nodes, or none for all.
    pub threads: Vec<RangeInclusive<u32>>,
    /// The groups, or none for all. The time of any other timer goes to its caller.
    pub groups: Vec<String>,
    /// Frames that last fewer nanoseconds than this are left to their callers.
    pub shortest: u64,
}

impl Cut {
    /// Whether a location is among those kept.
    pub fn keeps_location(&self, id: LocationId) -> bool {
        let has = |ranges: &[RangeInclusive<u32>], number| {
            ranges.is_empty() || ranges.iter().any(|range| range.contains(&number))
        };
        has(&self.nodes, id.node) && has(&self.threads, id.thread)
    }

    /// Whether it leaves the events of each kept location as they are.
    pub fn keeps_whole_threads(&self) -> bool {
        self.time.is_none() && self.groups.is_empty() && self.shortest == 0
    }

    fn keeps_region(&self, region: &Region) -> bool {
        let chosen = |group: &str| self.groups.iter().any(|chosen| groups::same(chosen, group));
        self.groups.is_empty()
            || region.groups.iter().any(|group| chosen(group))
            || (region.groups.is_empty() && chosen(groups::DEFAULT))
    }
}

/// Cuts a repaired trace. The root stays, as do the messages and user events of dropped timers.
pub fn cut(mut trace: Trace, cut: &Cut) -> Trace {
    keep_locations(&mut trace, cut);
    if !cut.groups.is_empty() || cut.shortest > 0 {
        let mut kept: Vec<_> = trace.run.regions.iter().map(|r| cut.keeps_region(r)).collect();
        root_of(&trace.run).into_iter().for_each(|root| kept[root as usize] = true);
        let kept: Arc<[bool]> = kept.into();
        wrap_streams(&mut trace, |_, _, stream| {
            Filtered::new(stream, Timers::new(Arc::clone(&kept), cut.shortest))
        });
    }
    if let Some(time) = &cut.time {
        wrap_streams(&mut trace, |_, _, stream| Filtered::new(stream, Window::new(time.clone())));
    }
    trace
}

fn keep_locations(trace: &mut Trace, cut: &Cut) {
    let all = trace.streams.len().max(1) as u128;
    let mut locations = trace.run.locations.iter();
    trace.streams.retain(|_| locations.next().is_some_and(|l| cut.keeps_location(l.id)));
    trace.run.locations.retain(|location| cut.keeps_location(location.id));
    let share = u128::from(trace.estimated_events) * trace.streams.len() as u128 / all;
    trace.estimated_events = share as u64;
}

/// Decides about each event of one location.
trait Filter: Send {
    /// Appends whatever is to be passed on now.
    fn take(&mut self, event: Event, out: &mut Vec<Event>, problems: &mut Vec<Problem>);

    /// Whether it will pass on nothing more, so that the rest need not be read.
    fn is_done(&self) -> bool {
        false
    }
}

struct Filtered<F> {
    stream: Box<dyn EventStream>,
    filter: F,
}

impl<F: Filter> Filtered<F> {
    fn new(stream: Box<dyn EventStream>, filter: F) -> Self {
        Self { stream, filter }
    }
}

impl<F: Filter> EventStream for Filtered<F> {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let (start, mut batch) = (out.len(), Vec::new());
        while out.len() == start && !self.filter.is_done() {
            self.stream.read(&mut batch, limit, problems);
            if batch.is_empty() {
                break;
            }
            batch.drain(..).for_each(|event| self.filter.take(event, out, problems));
        }
    }
}

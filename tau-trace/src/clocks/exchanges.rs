//! Reads the events of messages and collectives in an order that the matcher accepts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tau_model::{Event, EventStream, Problem, Trace};

use crate::events::wrap_streams;
use crate::matching::concerns;
use crate::{Merge, read_ahead};

/// How many events a process gives in one turn. Its requests and channels stay in the cache for
/// that long, while in strict time order each event would belong to another process.
const TURN: usize = 64;
/// How many events are decoded at once while looking for those of messages and collectives.
const BATCH: usize = 64;

/// The threads of one process.
struct Process {
    locations: Vec<usize>,
    events: Merge,
}

/// Visits each process's events in time order, and the processes roughly so.
pub fn each_exchange(mut trace: Trace, mut visit: impl FnMut(usize, &Event)) {
    wrap_streams(&mut trace, |_, _, stream| Communication(stream));
    let Trace { run, streams, .. } = read_ahead(trace);
    let mut threads = Vec::from_iter(run.processes.iter().map(|_| (Vec::new(), Vec::new())));
    for (location, stream) in streams.into_iter().enumerate() {
        threads[run.locations[location].process].extend([(location, stream)]);
    }
    let process =
        |(locations, streams)| Process { locations, events: Merge::with_batch(streams, TURN) };
    let mut processes: Vec<Process> = threads.into_iter().map(process).collect();
    let mut turn = |process: usize, is_first: bool| {
        let Process { locations, events } = &mut processes[process];
        let mut last = None;
        // In a trace that kept only its last part, each thread begins with a gap. The matcher must
        // know of all those gaps before it matches anything.
        events.visit(if is_first { locations.len() } else { TURN }, |stream, event| {
            last = Some(event.time);
            visit(locations[stream], event);
        });
        last.map(|time| Reverse((time, process)))
    };
    let mut turns: BinaryHeap<_> = (0..run.processes.len()).filter_map(|p| turn(p, true)).collect();
    while let Some(Reverse((_, process))) = turns.pop() {
        turns.extend(turn(process, false));
    }
}

/// A stream with only the events that the matcher uses.
struct Communication(Box<dyn EventStream>);

impl EventStream for Communication {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let (wanted, mut batch) = (out.len() + limit.max(1), Vec::with_capacity(2 * BATCH));
        while out.len() < wanted {
            batch.clear();
            self.0.read(&mut batch, BATCH, problems);
            if batch.is_empty() {
                return;
            }
            out.extend(batch.iter().filter(|event| concerns(&event.kind)));
        }
    }
}

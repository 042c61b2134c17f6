//! The events that matching needs, in an order that it can take.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tau_model::{Event, EventStream, Problem, Trace};

use crate::events::wrap_streams;
use crate::{Merge, read_ahead};

/// How many events a process gives in one turn. Its requests and channels stay in the cache for
/// that long, while in strict time order each event would belong to another process.
const TURN: usize = 64;

/// Visits each process's events in time order, and the processes roughly so.
pub fn each_exchange(mut trace: Trace, mut visit: impl FnMut(usize, &Event)) {
    wrap_streams(&mut trace, |_, _, stream| Communication(stream));
    let Trace { run, streams, .. } = read_ahead(trace);
    let mut processes: Vec<(Vec<_>, Vec<_>)> =
        run.processes.iter().map(|_| (vec![], vec![])).collect();
    for (location, stream) in streams.into_iter().enumerate() {
        processes[run.locations[location].process].extend([(location, stream)]);
    }
    let merged = |(locations, streams)| (locations, Merge::among(streams, run.locations.len()));
    let mut processes: Vec<(Vec<usize>, Merge)> = processes.into_iter().map(merged).collect();
    let mut turn = |process: usize, is_first: bool| {
        let (locations, events) = &mut processes[process];
        // A flight recorder's threads begin with gaps, which must be known before any matching.
        let taken = events.take(if is_first { locations.len() } else { TURN });
        let last = taken.inspect(|(stream, event)| visit(locations[*stream], event)).last();
        last.map(|(_, event)| Reverse((event.time, process)))
    };
    let mut turns: BinaryHeap<_> = (0..run.processes.len()).filter_map(|p| turn(p, true)).collect();
    while let Some(Reverse((_, process))) = turns.pop() {
        turns.extend(turn(process, false));
    }
}

/// A stream without the other events.
struct Communication(Box<dyn EventStream>);

impl EventStream for Communication {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let start = out.len();
        while out.len() == start {
            self.0.read(out, limit, problems);
            if out.len() == start {
                return;
            }
            let mut kept = start;
            for index in start..out.len() {
                out[kept] = out[index];
                kept += usize::from(crate::matching::concerns(&out[index].kind));
            }
            out.truncate(kept);
        }
    }
}

//! The reader and the writer, against libotf2 and against each other.

mod listing;
mod reading;
mod sample;
mod writing;

use tau_model::{Event, Run, Trace};

/// Every event of each location, with the problems met added to the run.
fn read_all(trace: Trace, limit: usize) -> (Run, Vec<Vec<Event>>) {
    let (mut run, mut problems) = (trace.run, Vec::new());
    let events = trace.streams.into_iter().map(|mut stream| {
        let mut events = Vec::new();
        loop {
            let before = events.len();
            stream.read(&mut events, limit, &mut problems);
            if events.len() == before {
                return events;
            }
        }
    });
    let events = events.collect();
    problems.into_iter().for_each(|problem| run.report(problem));
    (run, events)
}

//! Decodes the next batch of each stream on a background thread.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard};

use tau_model::{Event, EventStream, Problem, Trace};

use crate::events::wrap_streams;

/// Waking the thread costs as much as decoding hundreds of events, so refills are sent to it in
/// groups. A group has one stream for every this many in the trace, and at most [`MOST_AT_ONCE`]. A
/// trace with fewer streams than this gets no thread.
const GROUP_DIVISOR: usize = 8;
const MOST_AT_ONCE: usize = 64;

/// A stream and its next batch.
struct Slot {
    stream: Box<dyn EventStream>,
    batch: Vec<Event>,
    problems: Vec<Problem>,
    limit: usize,
}

type Shared = Arc<Mutex<Slot>>;

/// The slots that were emptied since the last group was sent to the thread.
struct Refills {
    emptied: Vec<Shared>,
    at_once: usize,
    to_thread: Sender<Vec<Shared>>,
}

/// The same trace, made faster to read if all its streams are read side by side. If the background
/// thread has not refilled a stream yet, the reader decodes the batch itself and does not wait. The
/// thread ends when the streams are dropped.
pub fn read_ahead(mut trace: Trace) -> Trace {
    let at_once = (trace.streams.len() / GROUP_DIVISOR).min(MOST_AT_ONCE);
    let (to_thread, requests) = mpsc::channel::<Vec<Shared>>();
    let mut decoded = Vec::new();
    let work =
        move || requests.into_iter().flatten().for_each(|slot| lock(&slot).fill(&mut decoded));
    let has_cores = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    if at_once == 0 || !has_cores || std::thread::Builder::new().spawn(work).is_err() {
        return trace;
    }
    let refills = Arc::new(Mutex::new(Refills { emptied: Vec::new(), at_once, to_thread }));
    wrap_streams(&mut trace, |_, _, stream| {
        let slot = Slot { stream, batch: Vec::new(), problems: Vec::new(), limit: 0 };
        Ahead { slot: Arc::new(Mutex::new(slot)), refills: Arc::clone(&refills) }
    });
    trace
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("decoding does not panic")
}

impl Slot {
    /// Decodes into `decoded` and then copies. The batch's memory is in the other core's cache: a
    /// copy fetches all its lines at once, where decoding straight into it would stall on each.
    fn fill(&mut self, decoded: &mut Vec<Event>) {
        if self.batch.is_empty() {
            self.stream.read(decoded, self.limit, &mut self.problems);
            self.batch.append(decoded);
        }
    }
}

struct Ahead {
    slot: Shared,
    refills: Arc<Mutex<Refills>>,
}

impl EventStream for Ahead {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let (start, mut slot) = (out.len(), lock(&self.slot));
        slot.limit = limit;
        problems.append(&mut slot.problems);
        out.append(&mut slot.batch);
        if out.len() == start {
            slot.stream.read(out, limit, problems);
        }
        drop(slot);
        let refills = &mut *lock(&self.refills);
        refills.emptied.extend((out.len() > start).then(|| Arc::clone(&self.slot)));
        if refills.emptied.len() >= refills.at_once {
            // If the thread is gone, the readers do its work.
            let _ = refills.to_thread.send(refills.emptied.drain(..).collect());
        }
    }
}

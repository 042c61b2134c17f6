//! Decodes a trace's streams on another thread, a batch ahead of whoever reads them in turns.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard};

use tau_model::{Event, EventStream, Problem, Trace};

use crate::events::wrap_streams;

/// Waking the thread costs as much as decoding hundreds of events, so it is asked for a share of the
/// streams at once. With fewer streams than this, it would not pay.
const SHARES: usize = 8;
const MOST_AT_ONCE: usize = 64;

/// A stream and its next batch.
struct Slot {
    stream: Box<dyn EventStream>,
    batch: Vec<Event>,
    problems: Vec<Problem>,
    limit: usize,
}

type Shared = Arc<Mutex<Slot>>;

/// The slots that were emptied since the thread was last asked.
struct Orders {
    emptied: Vec<Shared>,
    at_once: usize,
    to_thread: Sender<Vec<Shared>>,
}

/// The same trace, for reading all its streams side by side. A reader never waits for the other
/// thread to come to a stream: it then decodes the batch itself. The thread ends with the streams.
pub fn read_ahead(mut trace: Trace) -> Trace {
    let at_once = (trace.streams.len() / SHARES).min(MOST_AT_ONCE);
    let (to_thread, ordered) = mpsc::channel::<Vec<Shared>>();
    let mut decoded = Vec::new();
    let work =
        move || ordered.into_iter().flatten().for_each(|slot| lock(&slot).fill(&mut decoded));
    let has_cores = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    if at_once == 0 || !has_cores || std::thread::Builder::new().spawn(work).is_err() {
        return trace;
    }
    let orders = Arc::new(Mutex::new(Orders { emptied: Vec::new(), at_once, to_thread }));
    wrap_streams(&mut trace, |_, _, stream| {
        let slot = Slot { stream, batch: Vec::new(), problems: Vec::new(), limit: 0 };
        Ahead { slot: Arc::new(Mutex::new(slot)), orders: Arc::clone(&orders) }
    });
    trace
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("decoding does not panic")
}

impl Slot {
    /// The batch's memory was last used by the other core. Copying into it fetches all its lines at
    /// once, where decoding into it would wait for each.
    fn fill(&mut self, decoded: &mut Vec<Event>) {
        if self.batch.is_empty() {
            self.stream.read(decoded, self.limit, &mut self.problems);
            self.batch.append(decoded);
        }
    }
}

struct Ahead {
    slot: Shared,
    orders: Arc<Mutex<Orders>>,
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
        let orders = &mut *lock(&self.orders);
        orders.emptied.extend((out.len() > start).then(|| Arc::clone(&self.slot)));
        if orders.emptied.len() >= orders.at_once {
            // If the thread is gone, the readers do its work.
            let _ = orders.to_thread.send(orders.emptied.drain(..).collect());
        }
    }
}

//! The input of a conversion: a trace that is cut, counted, and read as often as needed.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tau_model::{Event, EventStream, Problem, Result, Trace};

use crate::events::wrap_streams;
use crate::tau::{Archive, Record, Recorded, Records};
use crate::{Cut, Events, Reopen, Source, cut, start_time};

/// A trace that can be read several times, with the part of it that is wanted.
pub struct Input {
    open: Reopen,
    /// The records that the trace is made of, if TAU wrote it.
    archive: Option<Archive>,
    cut: Cut,
    start: u64,
    read: Arc<AtomicU64>,
}

impl Input {
    /// The trace at `source`, cut. The span of `cut` counts from the trace's first event.
    pub fn new(source: &Source, cut: Cut) -> Result<Self> {
        let Source::Tau(files) = source else { return Self::from_fn(source.aligned()?, cut) };
        let archive = Archive::open(files)?;
        let input = Self::from_fn(archive.clone().reopen(), cut)?;
        Ok(Self { archive: Some(archive), ..input })
    }

    /// Like [`Input::new`], for the repaired trace that `open` returns each time.
    pub fn from_fn(
        open: impl Fn() -> Result<Trace> + Send + Sync + 'static,
        mut cut: Cut,
    ) -> Result<Self> {
        let start = start_time(&mut open()?);
        cut.time = cut.time.map(|t| start.saturating_add(t.start)..start.saturating_add(t.end));
        Ok(Self { open: Box::new(open), archive: None, cut, start, read: Arc::default() })
    }

    /// The time of the uncut trace's first event.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// A count of the events read so far, in all passes and before cutting, to show progress by.
    pub fn events_read(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.read)
    }

    /// Starts a pass over the trace.
    pub fn trace(&self) -> io::Result<Trace> {
        let trace = (self.open)().map_err(io::Error::other)?;
        Ok(cut(counted(trace, &self.read), &self.cut))
    }

    /// How many events the cut leaves, which takes a pass.
    pub fn count(&self) -> io::Result<u64> {
        Ok(self.trace()?.streams.into_iter().flat_map(Events::new).count() as u64)
    }

    /// Whether the cut leaves no event.
    pub fn is_empty(&self) -> io::Result<bool> {
        Ok(self.trace()?.streams.into_iter().flat_map(Events::new).next().is_none())
    }

    /// Starts a pass over the trace as TAU's records.
    pub fn records(&self) -> io::Result<Records> {
        let Some(archive) = self.archive.as_ref().filter(|_| self.cut.keeps_whole_threads()) else {
            return Ok(self.trace()?.into());
        };
        let mut records = archive.clone().into_records(|id| self.cut.keeps_location(id));
        let count = |stream| Box::new(Counted(stream, self.events_read())) as _;
        records.streams = records.streams.into_iter().map(count).collect();
        Ok(records)
    }
}

/// The same trace, which adds to `count` as its events are read.
pub fn counted(mut trace: Trace, count: &Arc<AtomicU64>) -> Trace {
    wrap_streams(&mut trace, |_, _, stream| Counted(stream, Arc::clone(count)));
    trace
}

struct Counted<S>(S, Arc<AtomicU64>);

impl EventStream for Counted<Box<dyn EventStream>> {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let before = out.len();
        self.0.read(out, limit, problems);
        self.1.fetch_add((out.len() - before) as u64, Relaxed);
    }
}

impl Recorded for Counted<Box<dyn Recorded>> {
    fn read(&mut self, out: &mut Vec<Record>, limit: usize, problems: &mut Vec<Problem>) {
        let before = out.len();
        self.0.read(out, limit, problems);
        self.1.fetch_add((out.len() - before) as u64, Relaxed);
    }
}

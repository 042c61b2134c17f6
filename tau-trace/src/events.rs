//! One location's events, one at a time.

use std::fmt::Display;

use tau_model::{Event, EventStream, Problem, ProblemKind, Run, Trace};

/// How many events are read at once from a stream that is read alone.
pub(crate) const BATCH: usize = 2048;

/// Something that yields timed items in batches: events, or the records of TAU's traces.
pub trait Batches {
    /// What it yields.
    type Item: Copy;

    /// Like [`EventStream::read`].
    fn fill(&mut self, out: &mut Vec<Self::Item>, limit: usize, problems: &mut Vec<Problem>);

    /// When an item happened.
    fn time(item: &Self::Item) -> u64;
}

impl Batches for Box<dyn EventStream> {
    type Item = Event;

    fn fill(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        self.read(out, limit, problems);
    }

    #[inline]
    fn time(event: &Event) -> u64 {
        event.time
    }
}

/// An iterator over one stream.
pub struct Events<S: Batches = Box<dyn EventStream>> {
    /// `None` once it has ended, which frees its buffers.
    stream: Option<S>,
    batch: Vec<S::Item>,
    next: usize,
    limit: usize,
    problems: Vec<Problem>,
}

impl<S: Batches> Events<S> {
    /// Starts at the stream's next event.
    pub fn new(stream: S) -> Self {
        Self::with_batch(stream, BATCH)
    }

    pub(crate) fn with_batch(stream: S, limit: usize) -> Self {
        Self { stream: Some(stream), batch: Vec::new(), next: 0, limit, problems: Vec::new() }
    }

    /// The next event, without consuming it.
    #[inline]
    pub fn peek(&mut self) -> Option<&S::Item> {
        if self.next == self.batch.len() {
            self.refill();
        }
        self.batch.get(self.next)
    }

    /// Prefetches the event that is three ahead. The processor's own prefetcher cannot follow
    /// hundreds of streams.
    #[inline(always)]
    pub(crate) fn fetch_ahead(&self) {
        crate::cache::fetch_line(self.batch.as_ptr().wrapping_add(self.next + 3).cast());
    }

    /// Gives up to `count` more events to `visit`. It gives at least one unless the stream has
    /// ended.
    #[inline]
    pub(crate) fn visit(&mut self, count: usize, visit: impl FnMut(&S::Item)) {
        self.peek();
        let start = self.next;
        self.next = self.batch.len().min(start + count);
        self.batch[start..self.next].iter().for_each(visit);
    }

    #[cold]
    fn refill(&mut self) {
        self.batch.clear();
        self.next = 0;
        if let Some(stream) = &mut self.stream {
            stream.fill(&mut self.batch, self.limit, &mut self.problems);
        }
        if self.batch.is_empty() {
            (self.stream, self.batch) = (None, Vec::new());
        }
    }

    /// Adds the problems met so far to `run`.
    pub fn finish(self, run: &mut Run) {
        self.problems.into_iter().for_each(|problem| run.report(problem));
    }
}

impl<S: Batches> Iterator for Events<S> {
    type Item = S::Item;

    #[inline]
    fn next(&mut self) -> Option<S::Item> {
        let item = *self.peek()?;
        self.next += 1;
        Some(item)
    }
}

impl EventStream for Events {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        problems.append(&mut self.problems);
        if self.next < self.batch.len() {
            out.extend_from_slice(&std::mem::take(&mut self.batch)[self.next..]);
            self.next = 0;
        } else if let Some(stream) = &mut self.stream {
            stream.read(out, limit, problems);
        }
    }
}

/// The time of the trace's first event, or 0 if it has none. No event is used up.
pub fn start_time(trace: &mut Trace) -> u64 {
    let mut start = None;
    wrap_streams(trace, |_, _, stream| {
        let mut events = Events::with_batch(stream, 1);
        start = start.into_iter().chain(events.peek().map(|event| event.time)).min();
        events
    });
    start.unwrap_or(0)
}

/// Puts each location's stream inside another.
pub(crate) fn wrap_streams<S: EventStream + 'static>(
    trace: &mut Trace,
    mut wrap: impl FnMut(&Run, usize, Box<dyn EventStream>) -> S,
) {
    let streams = std::mem::take(&mut trace.streams).into_iter().enumerate();
    trace.streams = streams.map(|(i, stream)| Box::new(wrap(&trace.run, i, stream)) as _).collect();
}

/// Adds `count` to the problem with this text, unless `count` is 0. A stream may call this after
/// each batch.
pub fn count_problem(
    problems: &mut Vec<Problem>,
    kind: ProblemKind,
    count: u64,
    text: impl Display,
) {
    /// More than the kinds of problem that one stream has.
    const RECENT: usize = 16;
    if count > 0 {
        let text = text.to_string();
        match problems.iter_mut().rev().take(RECENT).find(|known| known.text == text) {
            Some(known) => known.count += count,
            None => problems.push(Problem { kind, text, count }),
        }
    }
}

//! Follows CUDA's rules of order, to tell which earlier work a launch or a wait needs.

use std::collections::BTreeMap;

use tau::__private::adapter::device::Done;

/// How many pieces of work a stream can depend on at once. Older ones are forgotten.
const MAX_PENDING: usize = 64;

/// Names a stream. The first three hold their context.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    /// The default stream, which waits for all blocking streams, and they for it.
    Legacy(usize),
    /// A thread's own default stream, which is a blocking one.
    PerThread(usize, usize),
    /// Stands for the streams that were destroyed while they had work.
    Destroyed(usize),
    /// One that the program has created, by its handle.
    Created(usize),
}

/// What has been sent to a stream up to some point, which is what an event stands for.
#[derive(Clone, Default)]
struct Point {
    /// The point is reached when all of this work has ended.
    pending: Vec<Done>,
    /// While work is captured for a graph and does not run: the stream that began the capture.
    capture: Option<Stream>,
}

impl Point {
    fn join(&mut self, others: &[Done]) {
        for done in others {
            if !self.pending.contains(done) {
                self.pending.push(*done);
            }
        }
        self.pending.drain(..self.pending.len().saturating_sub(MAX_PENDING));
    }
}

#[derive(Default)]
struct State {
    point: Point,
    context: usize,
    is_blocking: bool,
    /// What the legacy stream had pending when this one last followed it.
    followed: Vec<Done>,
    /// Its launches since it was last known to have finished.
    backlog: u32,
}

pub struct Order {
    streams: BTreeMap<Stream, State>,
    events: BTreeMap<usize, Point>,
    /// The blocking streams that have had work since their context's legacy stream last had any.
    ahead: BTreeMap<usize, Vec<Stream>>,
}

impl Order {
    pub const fn new() -> Self {
        Self { streams: BTreeMap::new(), events: BTreeMap::new(), ahead: BTreeMap::new() }
    }

    fn state(&mut self, stream: Stream, context: usize) -> &mut State {
        let is_blocking = matches!(stream, Stream::PerThread(..));
        self.streams.entry(stream).or_insert_with(|| State {
            context,
            is_blocking,
            ..State::default()
        })
    }

    /// A stream's present point, with what it must wait for in other streams.
    fn point(&mut self, stream: Stream, context: usize) -> &mut Point {
        let mut others = Vec::new();
        let State { context, is_blocking, .. } = *self.state(stream, context);
        if matches!(stream, Stream::Legacy(_)) {
            let ahead = self.ahead.remove(&context).unwrap_or_default();
            let states = ahead.iter().filter_map(|other| self.streams.get(other));
            others.extend(states.flat_map(|state| &state.point.pending));
        } else if is_blocking {
            let legacy = self.state(Stream::Legacy(context), context).point.pending.clone();
            let followed =
                std::mem::replace(&mut self.state(stream, context).followed, legacy.clone());
            others.extend(legacy.into_iter().filter(|done| !followed.contains(done)));
        }
        let point = &mut self.state(stream, context).point;
        point.join(&others);
        point
    }

    /// Adds work to a stream, and returns the work that it follows. Returns `None` if it is only captured.
    pub fn launch(&mut self, stream: Stream, context: usize, done: Done) -> Option<Vec<Done>> {
        let point = Some(self.point(stream, context)).filter(|point| point.capture.is_none())?;
        let own = if done == 0 { Vec::new() } else { vec![done] };
        let after = std::mem::replace(&mut point.pending, own);
        let state = self.state(stream, context);
        state.backlog = state.backlog.saturating_add(1);
        let State { context, is_blocking, .. } = *state;
        if is_blocking {
            let ahead = self.ahead.entry(context).or_default();
            ahead.extend((!ahead.contains(&stream)).then_some(stream));
        }
        Some(after)
    }

    /// The most launches that a stream may have queued.
    pub fn backlog(&self, stream: Stream) -> u32 {
        self.streams.get(&stream).map_or(0, |state| state.backlog)
    }

    /// Undoes a launch that has failed.
    pub fn cancel(&mut self, stream: Stream, done: Done, after: &[Done]) {
        if let Some(state) = self.streams.get_mut(&stream) {
            state.point.pending.retain(|&other| other != done);
            state.point.join(after);
        }
    }

    pub fn record_event(&mut self, event: usize, stream: Stream, context: usize) {
        let point = self.point(stream, context).clone();
        self.events.insert(event, point);
    }

    pub fn make_wait(&mut self, stream: Stream, context: usize, event: usize) {
        let Some(Point { pending, capture }) = self.events.get(&event).cloned() else { return };
        let point = self.point(stream, context);
        match capture {
            Some(_) => point.capture = capture,
            None => point.join(&pending),
        }
    }

    pub fn of_stream(&mut self, stream: Stream, context: usize) -> Vec<Done> {
        self.point(stream, context).pending.clone()
    }

    pub fn of_event(&self, event: usize) -> Vec<Done> {
        self.events.get(&event).map(|point| point.pending.clone()).unwrap_or_default()
    }

    pub fn of_context(&self, context: usize) -> Vec<Done> {
        let states = self.streams.values().filter(|state| state.context == context);
        let mut all: Vec<_> = states.flat_map(|state| &state.point.pending).copied().collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Notes that a thread has waited for this work, so that later waits need not name it again.
    pub fn ended(&mut self, work: &[Done]) {
        for state in self.streams.values_mut() {
            state.point.pending.retain(|done| !work.contains(done));
            state.backlog *= u32::from(!state.point.pending.is_empty());
        }
        let is_spent = |stream: &Stream, state: &State| {
            let Point { pending, capture } = &state.point;
            matches!(stream, Stream::PerThread(..)) && pending.is_empty() && capture.is_none()
        };
        self.streams.retain(|stream, state| !is_spent(stream, state));
    }

    pub fn create(&mut self, stream: Stream, context: usize, is_blocking: bool) {
        self.streams.insert(stream, State { context, is_blocking, ..State::default() });
    }

    pub fn destroy(&mut self, stream: Stream) {
        if let Some(State { point, context, .. }) = self.streams.remove(&stream) {
            self.state(Stream::Destroyed(context), context).point.join(&point.pending);
            self.ahead.values_mut().for_each(|ahead| ahead.retain(|&other| other != stream));
        }
    }

    pub fn destroy_event(&mut self, event: usize) {
        self.events.remove(&event);
    }

    pub fn begin_capture(&mut self, stream: Stream, context: usize) {
        self.point(stream, context).capture = Some(stream);
    }

    pub fn end_capture(&mut self, stream: Stream) {
        let points = self.streams.values_mut().map(|state| &mut state.point);
        for point in points.chain(self.events.values_mut()) {
            point.capture.take_if(|origin| *origin == stream);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stream::{Created, Legacy};
    use super::*;

    #[test]
    fn the_legacy_stream_and_blocking_streams_wait_for_each_other_and_others_do_not() {
        let mut order = Order::new();
        order.create(Created(10), 1, true);
        order.create(Created(20), 1, false);
        order.create(Created(30), 2, true);
        let launches = [Legacy(1), Created(10), Created(10), Created(20), Created(30), Legacy(1)];
        let after =
            launches.into_iter().zip(1..).map(|(on, done)| order.launch(on, 1, done).unwrap());
        assert_eq!(after.collect::<Vec<_>>(), [&[][..], &[1], &[2], &[], &[], &[1, 3]]);
        assert_eq!((order.of_context(1), order.of_context(2)), (vec![3, 4, 6], vec![5]));
        order.destroy(Created(20));
        order.ended(&[3, 6]);
        assert_eq!(order.of_context(1), [4]);
    }

    #[test]
    fn an_event_keeps_its_point_and_a_capture_or_a_failure_leaves_no_work() {
        let (mut order, a, b) = (Order::new(), Created(10), Created(20));
        order.launch(a, 1, 1);
        order.record_event(7, a, 1);
        order.launch(a, 1, 2);
        order.make_wait(b, 1, 7);
        assert_eq!((order.of_event(7), order.launch(b, 1, 3)), (vec![1], Some(vec![1])));

        order.begin_capture(a, 1);
        order.record_event(8, a, 1);
        order.make_wait(b, 1, 8);
        assert_eq!((order.launch(a, 1, 4), order.launch(b, 1, 5)), (None, None));
        order.end_capture(a);
        let after = order.launch(b, 1, 6).unwrap();
        order.cancel(b, 6, &after);
        assert_eq!(order.of_context(1), [2, 3]);
    }
}

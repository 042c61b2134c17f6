//! Turns a location's events into the steps that are replayed.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tau_model::{Event, EventKind, FIRST_LOCK_FLOW, Message, RegionId};
use tau_trace::matching::Matcher;
use tau_trace::{RecentFlows, cache};

use super::joins::Joins;
use super::point::{Completion, MatchTag, Partner, Point, Sent};
use super::releases::Releases;
use crate::waits::functions::{Activity, Functions};

/// How many sends may await their completion before those already received are forgotten. A send
/// whose request was freed never completes.
const SPARE_SENDS: usize = 1024;

/// One step of the replay. To keep it as small as a register, its details are in separate queues.
#[derive(Clone, Copy)]
pub enum Step {
    /// A frame opens. The flag is false if it only resumes a call.
    Push(RegionId, bool),
    /// A frame closes. The flag is false if its call is only suspended.
    Pop(bool),
    /// The location passes its next point.
    Point,
    /// Polling may begin, or with `true` it has ended.
    Polling(bool),
    /// The thread could not go on before its next [`Awaited`] came.
    Await,
}

/// What a [`Step::Await`] waits for.
pub enum Awaited<M> {
    /// The other side of a receive or a collective.
    Match(Completion<M>),
    /// The receiver of a send, which may have begun on another thread.
    Receiver(Rc<Sent<M>>),
    /// The `FlowOut` with this id.
    Flow(u64),
    /// What an adapter recorded a wait for.
    Recorded(tau_model::Wait),
}

impl<M> Awaited<M> {
    #[inline]
    pub fn completion(&self) -> Option<&Completion<M>> {
        match self {
            Self::Match(completion) => Some(completion),
            Self::Receiver(sent) => Some(&sent.completion),
            Self::Flow(_) | Self::Recorded(_) => None,
        }
    }
}

/// What the locations of one process share.
pub struct Exchanges<M> {
    /// Events not yet given to the matcher, each with its location.
    pub unmatched: Vec<(Event, usize, MatchTag<M>)>,
    open_sends: FxHashMap<u64, Rc<Sent<M>>>,
    /// The size at which `open_sends` is next cleared of sends that were received.
    sweep_at: usize,
}

impl<M> Exchanges<M> {
    pub fn new() -> Self {
        Self { unmatched: Vec::new(), open_sends: FxHashMap::default(), sweep_at: SPARE_SENDS }
    }

    fn open_send(&mut self, request: u64, sent: Rc<Sent<M>>) {
        if self.open_sends.len() >= self.sweep_at {
            self.open_sends.retain(|_, send| send.completion.need.get().is_none());
            self.sweep_at = 2 * self.open_sends.len() + SPARE_SENDS;
        }
        self.open_sends.insert(request, sent);
    }
}

pub struct Steps<M> {
    pub queue: VecDeque<(u64, Step)>,
    /// The mark of each `Point` in the queue.
    pub marks: VecDeque<M>,
    /// What each `Await` in the queue waits for.
    pub awaited: VecDeque<Awaited<M>>,
    /// How many `Await` steps have left the queue.
    replayed_awaits: u64,
    /// How many `Point` steps have entered it.
    points: u64,
    location: usize,
    /// If it is a device's stream, its process.
    device_of: Option<usize>,
    /// The time of the last step.
    last: Option<u64>,
    /// A blocking send, which completes when its call returns.
    blocking_send: Option<Rc<Sent<M>>>,
    /// The start of a probe that no receive has followed yet. To the sender, the receive was posted then.
    probe: Option<Point<M>>,
    /// Where polling may have begun. It counts as a probe once it has ended.
    polling: Option<Point<M>>,
    /// When the open flush or gap ends, unless an event comes first.
    pause: Option<u64>,
}

/// The state outside a location that is used while its events become steps.
pub struct Context<'a, M> {
    pub functions: &'a Functions,
    pub exchanges: &'a mut Exchanges<M>,
    /// The matcher, if the events can go straight to it: the process has no other thread.
    pub matcher: Option<&'a mut Matcher<MatchTag<M>>>,
    pub releases: &'a mut Releases<M>,
    pub flows: &'a mut RecentFlows<Point<M>>,
    pub joins: &'a mut Joins<M>,
}

impl<M> Context<'_, M> {
    #[inline(always)]
    fn send_to_matcher(&mut self, event: &Event, location: usize, tag: MatchTag<M>) {
        match &mut self.matcher {
            Some(matcher) => matcher.push(location, event, tag),
            None => self.exchanges.unmatched.push((*event, location, tag)),
        }
    }
}

impl<M: Clone + Default> Steps<M> {
    pub fn new(location: usize, device_of: Option<usize>) -> Self {
        let (queue, marks, awaited, replayed_awaits, points) = Default::default();
        let (last, blocking_send, probe, polling, pause) = Default::default();
        Self {
            queue,
            marks,
            awaited,
            replayed_awaits,
            points,
            location,
            device_of,
            last,
            blocking_send,
            probe,
            polling,
            pause,
        }
    }

    /// Prefetches about as many steps as one turn of a halo exchange uses.
    #[inline(always)]
    pub fn fetch_next(&self) {
        cache::fetch_end(&self.queue.as_slices().0[..0], 0, 24);
        cache::fetch_end(&self.awaited.as_slices().0[..0], 0, 5);
    }

    /// The completion with this number, unless it has been replayed.
    #[inline]
    pub fn completion(&self, number: u64) -> Option<&Completion<M>> {
        self.awaited.get(number.checked_sub(self.replayed_awaits)? as usize)?.completion()
    }

    /// Removes the next step, which is an `Await`.
    #[inline]
    pub fn pop_awaited(&mut self) {
        self.queue.pop_front();
        self.awaited.pop_front();
        self.replayed_awaits += 1;
    }

    #[inline(always)]
    pub fn add(&mut self, event: &Event, context: &mut Context<'_, M>) {
        let time = event.time;
        if let Some(end) = self.pause.take() {
            self.step(end.min(time), Step::Pop(false));
        }
        match event.kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => {
                if context.functions.info[region as usize].is_probe {
                    self.probe = Some(self.add_point(time));
                }
                self.step(time, Step::Push(region, matches!(event.kind, EventKind::Enter(_))));
            }
            EventKind::Exit(region) | EventKind::Suspend(region) => {
                let finished = matches!(event.kind, EventKind::Exit(_));
                if let Some(send) = self.blocking_send.take()
                    && context.functions.info[region as usize].activity == Activity::Communication
                {
                    self.add_await(time, Awaited::Receiver(send));
                }
                self.step(time, Step::Pop(finished));
            }
            EventKind::Polling(has_ended) => {
                let next = (!has_ended).then(|| self.add_point(time));
                self.probe = std::mem::replace(&mut self.polling, next).filter(|_| has_ended);
                self.step(time, Step::Polling(has_ended));
            }
            EventKind::FlowOut(lock @ FIRST_LOCK_FLOW..) => {
                context.releases.add(lock, self.add_point(time))
            }
            EventKind::Metric { .. } | EventKind::Value { .. } | EventKind::Poll(_) => {}
            EventKind::FlowOut(id) => {
                // A launch of several kernels may have several ends, of which the latest counts.
                let point = self.add_point(time);
                self.device_of.inspect(|&it| context.releases.add(it as u64, point.clone()));
                let known = context.flows.get(id);
                known.iter().for_each(|known| context.joins.add(id, known, &point));
                if known.is_none_or(|known| known.time <= time) {
                    context.flows.insert(id, point);
                }
            }
            EventKind::FlowIn(id) => self.add_await(time, Awaited::Flow(id)),
            EventKind::Waited(wait) => self.add_await(time, Awaited::Recorded(wait)),
            EventKind::Flush(length) => self.pause(time, length, context.functions.flushing),
            EventKind::Gap(length) => {
                self.pause(time, length, context.functions.not_recorded);
                self.exchange(event, context);
            }
            _ => self.exchange(event, context),
        }
    }

    #[inline]
    fn exchange(&mut self, event: &Event, context: &mut Context<'_, M>) {
        let (time, exchanges) = (event.time, &mut *context.exchanges);
        let tag = match event.kind {
            EventKind::Send(message) => {
                let completion = Completion::new(self.location, Partner::ReceiveAt(message.peer));
                let sent = Rc::new(Sent { point: self.add_point(time), completion });
                match message.request {
                    0 => self.blocking_send = Some(Rc::clone(&sent)),
                    request => exchanges.open_send(request, Rc::clone(&sent)),
                }
                MatchTag::Send(sent)
            }
            EventKind::SendComplete(request) => {
                self.probe = None;
                if let Some(send) = exchanges.open_sends.remove(&request) {
                    self.add_await(time, Awaited::Receiver(send));
                }
                return;
            }
            EventKind::Recv(message) if message.request == 0 => {
                return self.blocking_receive(time, message, context);
            }
            EventKind::Recv(message) => {
                self.probe = None;
                self.await_match(time, Partner::SendFrom(message.peer))
            }
            EventKind::RecvPosted(_) | EventKind::CollectiveBegin(_) => {
                self.probe = None;
                let Point { number, mark, .. } = self.add_point(time);
                MatchTag::Point(number, mark)
            }
            EventKind::CollectiveEnd(of) => {
                let blocking = of.request == 0;
                self.await_match(
                    time,
                    Partner::Collective { communicator: of.communicator, blocking },
                )
            }
            _ => MatchTag::None,
        };
        context.send_to_matcher(event, self.location, tag);
    }

    /// A blocking receive has only one event, at its end. It is matched as a request that was
    /// posted at the previous step, so that its sender has a point to wait for. The request's
    /// number is from the top of the range, where no real one is.
    fn blocking_receive(&mut self, time: u64, message: Message, context: &mut Context<'_, M>) {
        let (request, location) = (u64::MAX - 1 - self.location as u64, self.location);
        let posted = self.probe.take().unwrap_or_else(|| self.add_point(self.last.unwrap_or(time)));
        let posting = Event { time: posted.time, kind: EventKind::RecvPosted(request) };
        let receiving = Event { time, kind: EventKind::Recv(Message { request, ..message }) };
        context.send_to_matcher(&posting, location, MatchTag::Point(posted.number, posted.mark));
        context.send_to_matcher(
            &receiving,
            location,
            self.await_match(time, Partner::SendFrom(message.peer)),
        );
    }

    fn pause(&mut self, time: u64, length: u64, region: RegionId) {
        self.step(time, Step::Push(region, false));
        self.pause = Some(time.saturating_add(length));
    }

    #[inline(always)]
    fn add_point(&mut self, time: u64) -> Point<M> {
        let (number, mark) = (self.points, M::default());
        self.points += 1;
        self.marks.push_back(mark.clone());
        self.step(time, Step::Point);
        Point { location: self.location as u32, time, number, mark }
    }

    #[inline(always)]
    fn await_match(&mut self, time: u64, partner: Partner) -> MatchTag<M> {
        let number = self.replayed_awaits + self.awaited.len() as u64;
        self.add_await(time, Awaited::Match(Completion::new(self.location, partner)));
        MatchTag::Completion(number)
    }

    #[inline(always)]
    fn add_await(&mut self, time: u64, awaited: Awaited<M>) {
        self.awaited.push_back(awaited);
        self.step(time, Step::Await);
    }

    #[inline(always)]
    fn step(&mut self, time: u64, step: Step) {
        self.last = Some(time);
        self.queue.push_back((time, step));
    }
}

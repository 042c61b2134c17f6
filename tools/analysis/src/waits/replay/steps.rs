//! Turns a location's events into the steps that are replayed.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tau_model::{Event, EventKind, Message, RegionId};
use tau_trace::cache;
use tau_trace::matching::Matcher;

use super::flows::Flows;
use super::point::{Point, Question, Sent, Ticket, Wants};
use crate::waits::functions::{Activity, Functions};

/// How many sends may await their completion before those already received are forgotten. A send
/// whose request was freed never completes.
const SPARE_SENDS: usize = 1024;

/// It fits in a register. What a step needs besides is in a list of its own.
#[derive(Clone, Copy)]
pub enum Step {
    /// With whether a call begins, and is not only resumed.
    Push(RegionId, bool),
    /// With whether the call is finished, and not only suspended.
    Pop(bool),
    /// The location's next point.
    Offer,
    /// The thread could not go on before its next [`Awaited`] came.
    Join,
}

pub enum Awaited<M> {
    /// The other side of a receive or a collective.
    Answer(Question<M>),
    /// The receiver of a send, which may have begun on another thread.
    Receiver(Rc<Sent<M>>),
    Flow(u64),
}

impl<M> Awaited<M> {
    #[inline]
    pub fn question(&self) -> Option<&Question<M>> {
        match self {
            Self::Answer(question) => Some(question),
            Self::Receiver(sent) => Some(&sent.question),
            Self::Flow(_) => None,
        }
    }
}

/// What the locations of one process share.
pub struct Exchanges<M> {
    /// Events not yet given to the matcher, each with its location.
    pub unmatched: Vec<(Event, usize, Ticket<M>)>,
    open_sends: FxHashMap<u64, Rc<Sent<M>>>,
    sweep_at: usize,
}

impl<M> Exchanges<M> {
    pub fn new() -> Self {
        Self { unmatched: Vec::new(), open_sends: FxHashMap::default(), sweep_at: SPARE_SENDS }
    }

    fn open_send(&mut self, request: u64, sent: Rc<Sent<M>>) {
        if self.open_sends.len() >= self.sweep_at {
            self.open_sends.retain(|_, send| send.question.need.get().is_none());
            self.sweep_at = 2 * self.open_sends.len() + SPARE_SENDS;
        }
        self.open_sends.insert(request, sent);
    }
}

pub struct Steps<M> {
    pub queue: VecDeque<(u64, Step)>,
    /// The mark of each offer in the queue, and what each join awaits.
    pub marks: VecDeque<M>,
    pub awaited: VecDeque<Awaited<M>>,
    /// How many joins have left the queue, and how many offers have entered it.
    joined: u64,
    points: u64,
    location: usize,
    /// The time of the last step.
    last: Option<u64>,
    /// A blocking send, which completes when its call returns.
    blocking_send: Option<Rc<Sent<M>>>,
    /// When a probe began that no receive has followed yet. For the sender, that was the posting.
    probe: Option<Point<M>>,
    /// When the open flush or gap ends, unless an event comes first.
    interlude: Option<u64>,
}

/// What making steps reads and adds to.
pub struct Context<'a, M> {
    pub functions: &'a Functions,
    pub exchanges: &'a mut Exchanges<M>,
    /// The matcher, if the events can go straight to it: the process has no other thread.
    pub matcher: Option<&'a mut Matcher<Ticket<M>>>,
    pub flows: &'a mut Flows<M>,
}

impl<M> Context<'_, M> {
    #[inline(always)]
    fn hand_on(&mut self, event: &Event, location: usize, ticket: Ticket<M>) {
        match &mut self.matcher {
            Some(matcher) => matcher.push(location, event, ticket),
            None => self.exchanges.unmatched.push((*event, location, ticket)),
        }
    }
}

impl<M: Clone + Default> Steps<M> {
    pub fn new(location: usize) -> Self {
        let (queue, marks, awaited, joined, points) = Default::default();
        let (last, blocking_send, probe, interlude) = Default::default();
        Self {
            queue,
            marks,
            awaited,
            joined,
            points,
            location,
            last,
            blocking_send,
            probe,
            interlude,
        }
    }

    /// Fetches about what one turn takes into the cache.
    #[inline(always)]
    pub fn fetch_next(&self) {
        cache::fetch_end(&self.queue.as_slices().0[..0], 0, 24);
        cache::fetch_end(&self.awaited.as_slices().0[..0], 0, 5);
    }

    /// The question with this number, unless it has been replayed.
    #[inline]
    pub fn question(&self, number: u64) -> Option<&Question<M>> {
        self.awaited.get(number.checked_sub(self.joined)? as usize)?.question()
    }

    /// Removes the next step, which is a join.
    #[inline]
    pub fn pop_join(&mut self) {
        self.queue.pop_front();
        self.awaited.pop_front();
        self.joined += 1;
    }

    #[inline(always)]
    pub fn add(&mut self, event: &Event, context: &mut Context<'_, M>) {
        let time = event.time;
        if let Some(end) = self.interlude.take() {
            self.step(end.min(time), Step::Pop(false));
        }
        match event.kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => {
                if context.functions.traits[region as usize].is_probe {
                    self.probe = Some(self.offer(time));
                }
                self.step(time, Step::Push(region, matches!(event.kind, EventKind::Enter(_))));
            }
            EventKind::Exit(region) | EventKind::Suspend(region) => {
                let finished = matches!(event.kind, EventKind::Exit(_));
                if let Some(send) = self.blocking_send.take()
                    && context.functions.traits[region as usize].activity == Activity::Mpi
                {
                    self.join(time, Awaited::Receiver(send));
                }
                self.step(time, Step::Pop(finished));
            }
            EventKind::Metric { .. } | EventKind::Value { .. } | EventKind::Poll(_) => {}
            EventKind::FlowOut(id) => context.flows.insert(id, self.offer(time)),
            EventKind::FlowIn(id) => self.join(time, Awaited::Flow(id)),
            EventKind::Waited(wait) => {
                wait.released_by.into_iter().for_each(|id| self.join(time, Awaited::Flow(id)));
            }
            EventKind::Flush(length) => self.interlude(time, length, context.functions.flushing),
            EventKind::Gap(length) => {
                self.interlude(time, length, context.functions.not_recorded);
                self.exchange(event, context);
            }
            _ => self.exchange(event, context),
        }
    }

    #[inline]
    fn exchange(&mut self, event: &Event, context: &mut Context<'_, M>) {
        let (time, exchanges) = (event.time, &mut *context.exchanges);
        let ticket = match event.kind {
            EventKind::Send(message) => {
                let question = Question::new(self.location, Wants::ReceiveAt(message.peer));
                let sent = Rc::new(Sent { point: self.offer(time), question });
                match message.request {
                    0 => self.blocking_send = Some(Rc::clone(&sent)),
                    request => exchanges.open_send(request, Rc::clone(&sent)),
                }
                Ticket::Send(sent)
            }
            EventKind::SendComplete(request) => {
                if let Some(send) = exchanges.open_sends.remove(&request) {
                    self.join(time, Awaited::Receiver(send));
                }
                return;
            }
            EventKind::Recv(message) if message.request == 0 => {
                return self.blocking_receive(time, message, context);
            }
            EventKind::Recv(message) => self.ask(time, Wants::SendFrom(message.peer)),
            EventKind::RecvPosted(_) | EventKind::CollectiveBegin(_) => {
                self.probe = None;
                let Point { number, mark, .. } = self.offer(time);
                Ticket::Point(number, mark)
            }
            EventKind::CollectiveEnd(of) => {
                let blocking = of.request == 0;
                self.ask(time, Wants::Collective { communicator: of.communicator, blocking })
            }
            _ => Ticket::None,
        };
        context.hand_on(event, self.location, ticket);
    }

    /// It is matched as a request posted at the step before, so that its sender can wait for that.
    fn blocking_receive(&mut self, time: u64, message: Message, context: &mut Context<'_, M>) {
        let (request, location) = (u64::MAX - 1 - self.location as u64, self.location);
        let posted = self.probe.take().unwrap_or_else(|| self.offer(self.last.unwrap_or(time)));
        let posting = Event { time: posted.time, kind: EventKind::RecvPosted(request) };
        let receiving = Event { time, kind: EventKind::Recv(Message { request, ..message }) };
        context.hand_on(&posting, location, Ticket::Point(posted.number, posted.mark));
        context.hand_on(&receiving, location, self.ask(time, Wants::SendFrom(message.peer)));
    }

    fn interlude(&mut self, time: u64, length: u64, region: RegionId) {
        self.step(time, Step::Push(region, false));
        self.interlude = Some(time.saturating_add(length));
    }

    #[inline(always)]
    fn offer(&mut self, time: u64) -> Point<M> {
        let (number, mark) = (self.points, M::default());
        self.points += 1;
        self.marks.push_back(mark.clone());
        self.step(time, Step::Offer);
        Point { location: self.location as u32, time, number, mark }
    }

    #[inline(always)]
    fn ask(&mut self, time: u64, wants: Wants) -> Ticket<M> {
        let number = self.joined + self.awaited.len() as u64;
        self.join(time, Awaited::Answer(Question::new(self.location, wants)));
        Ticket::Question(number)
    }

    #[inline(always)]
    fn join(&mut self, time: u64, awaited: Awaited<M>) {
        self.awaited.push_back(awaited);
        self.step(time, Step::Join);
    }

    #[inline(always)]
    fn step(&mut self, time: u64, step: Step) {
        self.last = Some(time);
        self.queue.push_back((time, step));
    }
}

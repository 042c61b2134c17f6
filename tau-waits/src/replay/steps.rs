//! Turns a location's events into the steps that are replayed.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tau_model::{Event, EventKind, Message, RegionId};

use super::flows::Flows;
use super::point::{Point, Wants};
use crate::functions::{Activity, Functions};

/// How many sends may await their completion before those already received are forgotten. A send
/// whose request was freed never completes.
const SPARE_SENDS: usize = 1024;

pub enum Step<M> {
    /// With whether a call begins, and is not only resumed.
    Push(RegionId, bool),
    /// With whether the call is finished, and not only suspended.
    Pop(bool),
    /// Others may need this moment.
    Offer(Rc<Point<M>>),
    /// The thread could not go on before what this point needs.
    Join(Rc<Point<M>>),
    /// The same for a flow with this id.
    JoinFlow(u64),
}

/// What the locations of one process share.
pub struct Exchanges<M> {
    /// Events not yet given to the matcher, each with its point.
    pub unmatched: Vec<(Event, Rc<Point<M>>)>,
    open_sends: FxHashMap<u64, Rc<Point<M>>>,
    sweep_at: usize,
}

impl<M> Exchanges<M> {
    pub fn new() -> Self {
        Self { unmatched: Vec::new(), open_sends: FxHashMap::default(), sweep_at: SPARE_SENDS }
    }

    fn open_send(&mut self, request: u64, point: Rc<Point<M>>) {
        if self.open_sends.len() >= self.sweep_at {
            self.open_sends.retain(|_, send| send.need.get().is_none());
            self.sweep_at = 2 * self.open_sends.len() + SPARE_SENDS;
        }
        self.open_sends.insert(request, point);
    }
}

pub struct Steps<M> {
    pub queue: VecDeque<(u64, Step<M>)>,
    location: usize,
    /// The time of the last step.
    last: Option<u64>,
    /// A blocking send, which completes when its call returns.
    blocking_send: Option<Rc<Point<M>>>,
    /// When a probe began that no receive has followed yet. For the sender, that was the posting.
    probe: Option<Rc<Point<M>>>,
    /// When the open flush or gap ends, unless an event comes first.
    interlude: Option<u64>,
}

/// What making steps reads and adds to.
pub struct Context<'a, M> {
    pub functions: &'a Functions,
    pub exchanges: &'a mut Exchanges<M>,
    pub flows: &'a mut Flows<M>,
}

impl<M> Steps<M> {
    pub fn new(location: usize) -> Self {
        let queue = VecDeque::new();
        Self { queue, location, last: None, blocking_send: None, probe: None, interlude: None }
    }

    #[inline]
    pub fn add(&mut self, event: &Event, context: &mut Context<'_, M>) {
        let time = event.time;
        if let Some(end) = self.interlude.take() {
            self.step(end.min(time), Step::Pop(false));
        }
        match event.kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => {
                if context.functions.traits[region as usize].is_probe {
                    self.probe = Some(self.offer(time, Wants::Nothing));
                }
                self.step(time, Step::Push(region, matches!(event.kind, EventKind::Enter(_))));
            }
            EventKind::Exit(region) | EventKind::Suspend(region) => {
                let finished = matches!(event.kind, EventKind::Exit(_));
                if let Some(send) = self.blocking_send.take()
                    && context.functions.traits[region as usize].activity == Activity::Mpi
                {
                    self.step(time, Step::Join(send));
                }
                self.step(time, Step::Pop(finished));
            }
            EventKind::Metric { .. } | EventKind::Value { .. } | EventKind::Poll(_) => {}
            EventKind::FlowOut(id) => context.flows.insert(id, self.offer(time, Wants::Nothing)),
            EventKind::FlowIn(id) => self.step(time, Step::JoinFlow(id)),
            EventKind::Flush(length) => self.interlude(time, length, context.functions.flushing),
            EventKind::Gap(length) => {
                self.interlude(time, length, context.functions.not_recorded);
                self.exchange(event, context.exchanges);
            }
            _ => self.exchange(event, context.exchanges),
        }
    }

    #[inline]
    fn exchange(&mut self, event: &Event, exchanges: &mut Exchanges<M>) {
        let time = event.time;
        let point = match event.kind {
            EventKind::Send(message) => {
                let point = self.offer(time, Wants::ReceiveAt(message.peer));
                match message.request {
                    0 => self.blocking_send = Some(Rc::clone(&point)),
                    request => exchanges.open_send(request, Rc::clone(&point)),
                }
                point
            }
            EventKind::SendComplete(request) => {
                if let Some(send) = exchanges.open_sends.remove(&request) {
                    self.step(time, Step::Join(send));
                }
                return;
            }
            EventKind::Recv(message) if message.request == 0 => {
                return self.blocking_receive(time, message, exchanges);
            }
            EventKind::Recv(message) => self.join(time, Wants::SendFrom(message.peer)),
            EventKind::RecvPosted(_) | EventKind::CollectiveBegin(_) => {
                self.probe = None;
                self.offer(time, Wants::Nothing)
            }
            EventKind::CollectiveEnd(of) => {
                let blocking = of.request == 0;
                self.join(time, Wants::Collective { communicator: of.communicator, blocking })
            }
            _ => Point::new(self.location, time, Wants::Nothing),
        };
        exchanges.unmatched.push((*event, point));
    }

    /// It is matched as a request posted at the step before, so that its sender can wait for that.
    fn blocking_receive(&mut self, time: u64, message: Message, exchanges: &mut Exchanges<M>) {
        let request = u64::MAX - 1 - self.location as u64;
        let began = self.last.unwrap_or(time);
        let posted = self.probe.take().unwrap_or_else(|| self.offer(began, Wants::Nothing));
        let received = self.join(time, Wants::SendFrom(message.peer));
        exchanges.unmatched.extend([
            (Event { time: began, kind: EventKind::RecvPosted(request) }, posted),
            (Event { time, kind: EventKind::Recv(Message { request, ..message }) }, received),
        ]);
    }

    fn interlude(&mut self, time: u64, length: u64, region: RegionId) {
        self.step(time, Step::Push(region, false));
        self.interlude = Some(time.saturating_add(length));
    }

    #[inline]
    fn offer(&mut self, time: u64, wants: Wants) -> Rc<Point<M>> {
        let point = Point::new(self.location, time, wants);
        self.step(time, Step::Offer(Rc::clone(&point)));
        point
    }

    #[inline]
    fn join(&mut self, time: u64, wants: Wants) -> Rc<Point<M>> {
        let point = Point::new(self.location, time, wants);
        self.step(time, Step::Join(Rc::clone(&point)));
        point
    }

    #[inline]
    fn step(&mut self, time: u64, step: Step<M>) {
        self.last = Some(time);
        self.queue.push_back((time, step));
    }
}

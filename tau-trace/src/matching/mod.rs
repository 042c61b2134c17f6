//! Pairs sends with receives, and gathers the parts of collectives, by MPI's rules of order.
//!
//! Messages between two ranks with one tag and communicator arrive in the order sent, and go to
//! the receives in the order *posted*. The ranks of a communicator begin its collectives in the
//! same order. No clocks are compared, so this works before they are aligned.

mod channels;
mod collectives;
mod requests;

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use tau_model::{Collective, CommunicatorId, Event, EventKind, Message, Operation, Run};

use self::channels::{Channels, Receive};
use self::collectives::Collectives;
use self::requests::Requests;

/// One event of a message or collective.
#[derive(Clone, Debug, PartialEq)]
pub struct End<T> {
    /// An index into [`Run::locations`].
    pub location: u32,
    /// When it happened.
    pub time: u64,
    /// What was [pushed](Matcher::push) with it.
    pub mark: T,
}

/// One rank's part in a collective.
#[derive(Clone, Debug, PartialEq)]
pub struct Part<T> {
    /// Its rank within the communicator.
    pub rank: u32,
    /// Its `CollectiveBegin`.
    pub begin: End<T>,
    /// Its `CollectiveEnd`.
    pub end: End<T>,
}

/// Events that belong together.
#[derive(Clone, Debug, PartialEq)]
pub enum Match<T> {
    /// A message.
    Message {
        /// Its `Send`.
        send: End<T>,
        /// The `RecvPosted` of a non-blocking receive.
        posted: Option<End<T>>,
        /// Its `Recv`.
        recv: End<T>,
        /// The message as its sender gave it.
        message: Message,
    },
    /// A collective of two or more ranks. The parts that have no data are a match of their own.
    Collective {
        /// Which one.
        operation: Operation,
        /// Who must wait for whom in it.
        shape: Shape,
        /// The part of each rank that is in the trace, in the order of their ranks.
        parts: Vec<Part<T>>,
    },
}

/// Which ranks must have begun a collective before each rank can end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each needs all: a barrier or an allreduce.
    All,
    /// Each needs the part with this index: a broadcast.
    FromRoot(usize),
    /// The part with this index needs all: a reduce.
    ToRoot(usize),
    /// Each needs those before it: a scan.
    Prefix,
    /// Each may need all, or may not: an alltoallv can have counts of zero.
    Uncertain,
    /// None needs another that is in the trace.
    Free,
}

/// How the matching went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Messages with both ends.
    pub messages: u64,
    /// Sends that nobody received.
    pub unmatched_sends: u64,
    /// Receives that nobody sent.
    pub unmatched_receives: u64,
    /// Collectives in which every rank in the trace took part.
    pub collectives: u64,
    /// Collectives that some or all ranks never ended, or in which they disagree about the operation.
    pub incomplete_collectives: u64,
}

/// Whether a [`Matcher`] has any use for such an event.
#[inline]
pub fn concerns(kind: &EventKind) -> bool {
    use EventKind::*;
    let of_messages = matches!(kind, Send(_) | Recv(_) | RecvPosted(_) | Cancelled(_));
    of_messages || matches!(kind, CollectiveBegin(_) | CollectiveEnd(_) | Gap(_))
}

/// The non-blocking operations of one process that have not been matched yet.
struct Process<T> {
    receives: Requests<T, Message>,
    collectives: Requests<T, Collective>,
}

struct Location<T> {
    node: u32,
    process: usize,
    /// The beginning of the blocking collective that it is in.
    begun: Option<End<T>>,
}

/// Takes events and gives [`Match`]es. It holds only what is in flight.
///
/// The events of one process must come in time order. Different processes may be interleaved in
/// any way, though more is in flight the further they are apart.
pub struct Matcher<T> {
    locations: Vec<Location<T>>,
    processes: Vec<Process<T>>,
    channels: Channels<T>,
    collectives: Collectives<T>,
    /// The latest stretch for which each node's events were dropped.
    gaps: FxHashMap<u32, RangeInclusive<u64>>,
    found: Found<T>,
}

/// The matches that have not been popped yet, and the counts over all matches.
struct Found<T> {
    matches: VecDeque<Match<T>>,
    tally: Tally,
}

impl<T> Matcher<T> {
    /// A matcher for the locations and communicators of `run`.
    pub fn new(run: &Run) -> Self {
        let location =
            |l: &tau_model::Location| Location { node: l.id.node, process: l.process, begun: None };
        let process = |_| Process { receives: Requests::new(), collectives: Requests::new() };
        let nodes = run.locations.iter().map(|location| location.id.node).collect();
        Self {
            collectives: Collectives::new(run, &nodes),
            channels: Channels::new(nodes),
            locations: run.locations.iter().map(location).collect(),
            processes: run.processes.iter().map(process).collect(),
            gaps: FxHashMap::default(),
            found: Found { matches: VecDeque::new(), tally: Tally::default() },
        }
    }

    /// Takes any event of a repaired stream. `mark` comes back with it if it is in a match.
    #[inline]
    pub fn push(&mut self, location: usize, event: &Event, mark: T) {
        let Location { node, process, .. } = self.locations[location];
        let end = End { location: location as u32, time: event.time, mark };
        let open = &mut self.processes[process];
        match event.kind {
            EventKind::Send(message) => return self.send(node, end, message),
            EventKind::RecvPosted(request) => return open.receives.open(request, end),
            EventKind::Recv(message) => match open.receives.complete_oldest(message.request) {
                None => open.receives.complete(message.request, end, message),
                posted => return self.receive(posted, end, &message),
            },
            EventKind::Cancelled(request) => {
                if !open.receives.cancel(request) {
                    self.channels.cancel_send(node, request);
                }
            }
            EventKind::CollectiveBegin(0) => return self.locations[location].begun = Some(end),
            EventKind::CollectiveBegin(request) => return open.collectives.open(request, end),
            EventKind::CollectiveEnd(of) if of.request == 0 => {
                let begin = self.locations[location].begun.take();
                return self.collective(begin, end, &of);
            }
            EventKind::CollectiveEnd(of) => open.collectives.complete(of.request, end, of),
            EventKind::Gap(length) => {
                self.gaps.insert(node, event.time..=event.time.saturating_add(length));
                return;
            }
            _ => return,
        }
        self.match_completed(process);
    }

    /// The next match. One may come well after its last event: see [`Self::skip_open_request`].
    #[inline]
    pub fn pop(&mut self) -> Option<Match<T>> {
        self.found.matches.pop_front()
    }

    /// Ends the trace: whatever is still open is matched if it can be, and is otherwise counted as
    /// unmatched. More matches may follow.
    pub fn finish(&mut self) {
        for process in 0..self.processes.len() {
            while self.skip_open_request(process) {}
        }
        self.channels.drain(&mut self.found.tally);
        self.collectives.drain(&mut self.found);
        self.found.tally.incomplete_collectives += self.never_ended();
    }

    /// Counts the collectives that were begun but that no rank ended, as when a job is killed. Only
    /// the end of a collective names its communicator, so the ranks are assumed to be in the same
    /// collectives, which gives the smallest possible count.
    fn never_ended(&self) -> u64 {
        let mut open: Vec<_> = self
            .processes
            .iter()
            .map(|it| (0, [it.collectives.count_skipped() as u64, 0]))
            .collect();
        for location in &self.locations {
            let (node, [_, blocking]) = &mut open[location.process];
            *node = location.node;
            *blocking += u64::from(location.begun.is_some());
        }
        let backlog = self.collectives.backlog();
        let most = |series: usize| {
            let beyond = |(node, open): &(u32, [u64; 2])| {
                open[series].checked_sub(backlog.get(node)?[series])
            };
            open.iter().filter_map(beyond).max().unwrap_or(0)
        };
        most(0) + most(1)
    }

    /// The counts so far. What is unmatched is known after [`Self::finish`].
    pub fn tally(&self) -> Tally {
        self.found.tally
    }

    /// Whether the process has a receive, posted no later than `time`, that is not matched yet.
    pub fn holds_receive(&self, process: usize, time: u64) -> bool {
        self.processes[process].receives.oldest().is_some_and(|posted| posted <= time)
    }

    /// The sender and tag of a request are known only when it completes, so an open request blocks
    /// the matching of those that the process began later. This assumes that the oldest open
    /// request is unrelated to them, and lets them go ahead. The same happens by itself once it
    /// blocks some thousands. Returns whether there was an open request.
    pub fn skip_open_request(&mut self, process: usize) -> bool {
        let open = &mut self.processes[process];
        let any = open.receives.skip_oldest() | open.collectives.skip_oldest();
        self.match_completed(process);
        any
    }

    /// The nodes that the oldest unfinished collective of this kind is waiting for.
    pub fn absent_from(&self, communicator: CommunicatorId, blocking: bool) -> Vec<u32> {
        self.collectives.absent(communicator, blocking)
    }

    /// Turns that collective into a match without those nodes. Returns whether there was one.
    pub fn close_collective(&mut self, communicator: CommunicatorId, blocking: bool) -> bool {
        self.collectives.close_oldest(communicator, blocking, &mut self.found)
    }

    /// Whether the events of a node were dropped at this time, so that its side of an exchange is
    /// missing.
    #[inline]
    fn in_gap(&self, node: u32, time: u64) -> bool {
        !self.gaps.is_empty() && self.gaps.get(&node).is_some_and(|gap| gap.contains(&time))
    }

    #[inline(always)]
    fn send(&mut self, node: u32, send: End<T>, message: Message) {
        if self.in_gap(message.peer, send.time) {
            self.found.tally.unmatched_sends += 1;
            return;
        }
        self.channels.send(node, send, message, &mut self.found);
    }

    #[inline(always)]
    fn receive(&mut self, posted: Option<End<T>>, recv: End<T>, message: &Message) {
        if self.in_gap(message.peer, recv.time) {
            self.found.tally.unmatched_receives += 1;
            return;
        }
        let node = self.locations[recv.location as usize].node;
        let may_lack_send = !self.gaps.is_empty()
            && [node, message.peer].iter().any(|node| self.gaps.contains_key(node));
        let receive = Receive { posted, recv, may_lack_send };
        self.channels.receive(node, receive, message, &mut self.found);
    }

    /// Matches the completed requests that no earlier open request blocks.
    fn match_completed(&mut self, process: usize) {
        while let Some((posted, recv, message)) = self.processes[process].receives.next() {
            self.receive(posted, recv, &message);
        }
        while let Some((begin, end, of)) = self.processes[process].collectives.next() {
            self.collective(begin, end, &of);
        }
    }

    fn collective(&mut self, begin: Option<End<T>>, end: End<T>, of: &Collective) {
        let in_gap = |(&node, gap): (&u32, &RangeInclusive<u64>)| {
            gap.contains(&end.time) && self.collectives.includes(of.communicator, node)
        };
        if !self.gaps.iter().any(in_gap) {
            let node = self.locations[end.location as usize].node;
            self.collectives.add(node, begin, end, of, &mut self.found);
        }
    }
}

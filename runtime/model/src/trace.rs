//! Timelines: a stream of events for each location.

use crate::{CommunicatorId, Problem, RegionId, Run, ValueId, WaitKind};

/// A run's timeline. It is never loaded whole.
pub struct Trace {
    /// The definitions, complete before the first event is read.
    pub run: Run,
    /// The fold depth that the run's own call tree used: see [`TreeNode`](crate::TreeNode).
    pub fold_depth: u32,
    /// Roughly how many events there are, for progress bars and warnings.
    pub estimated_events: u64,
    /// The events of each of [`Run::locations`], in the same order.
    pub streams: Vec<Box<dyn EventStream>>,
}

/// The events of one location. A stream keeps no file open between calls, so any number of them
/// can be read side by side.
pub trait EventStream: Send {
    /// Appends about `limit` more events to `out`; appending none means the end.
    ///
    /// Damage ends the stream and is added to `problems`. Streams pass on what the file holds:
    /// time may step back and regions may be left open. `tau-trace` repairs both.
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>);
}

impl EventStream for std::vec::IntoIter<Event> {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, _: &mut Vec<Problem>) {
        out.extend(self.take(limit.max(1)));
    }
}

/// Something that happened on a location.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// Nanoseconds on a clock that the whole run shares, up to the skew between hosts. It counts
    /// from 1970 where the source says when it was recorded.
    pub time: u64,
    /// What happened.
    pub kind: EventKind,
}

/// What happened.
///
/// `Enter` and `Resume` push a frame; `Exit` and `Suspend` pop the innermost one. In our own runs
/// the outermost frame of each location is the root, entered once for each thread that used it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// A call begins, and is counted.
    Enter(RegionId),
    /// A call ends, and adds to the [`Spread`](crate::Spread) with what it had before a `Resume`.
    Exit(RegionId),
    /// A frame is left with its call unfinished: a poll returned `Pending`, a launcher's path is
    /// no longer needed, or the thread turns to other work.
    Suspend(RegionId),
    /// A frame is opened for a call that was counted earlier or elsewhere.
    Resume {
        /// The region.
        region: RegionId,
        /// The inclusive time that the call has had so far.
        inclusive: u64,
        /// The exclusive time that the call has had so far.
        exclusive: u64,
    },
    /// The innermost frame is one poll of a future. It comes just before the `Suspend` or `Exit`.
    Poll(PollOutcome),
    /// A user event.
    Value {
        /// Its name.
        name: ValueId,
        /// Its value.
        value: f64,
    },
    /// The running total of a metric other than time. It comes just before the push or pop that
    /// it belongs to, with the same time.
    Metric {
        /// An index into [`Run::metrics`].
        metric: u32,
        /// The total.
        value: u64,
    },
    /// A send begins.
    Send(Message),
    /// A receive is complete.
    Recv(Message),
    /// The non-blocking send with this request is complete.
    SendComplete(u64),
    /// A non-blocking receive is posted under this request.
    RecvPosted(u64),
    /// The send or receive with this request was cancelled.
    Cancelled(u64),
    /// A collective begins: a blocking one under request 0, or a non-blocking one.
    CollectiveBegin(u64),
    /// A collective is complete.
    CollectiveEnd(Collective),
    /// Work that depends on this point carries this id, which is unique in the run.
    FlowOut(u64),
    /// What follows here could not begin before the `FlowOut` with this id. One `FlowOut` may have
    /// any number of these.
    FlowIn(u64),
    /// A wait ends here.
    Waited(Wait),
    /// With `false`, a call has found that nothing had arrived, and the thread may go on to ask in a loop. With
    /// `true` it has done nothing else since, so that all that time was a wait for what it receives next.
    Polling(bool),
    /// The profiler wrote its buffer, for this many nanoseconds from now.
    Flush(u64),
    /// Events were dropped here to keep within a size limit, for this many nanoseconds from now.
    Gap(u64),
}

/// The ids of flows from this one on stand for a lock that processes share. Each release is a `FlowOut`, and a
/// call that ends with a `FlowIn` needed only a release that came during that call.
pub const FIRST_LOCK_FLOW: u64 = 1 << 63;

impl EventKind {
    /// The id of the [`FlowOut`](Self::FlowOut) that this event depends on.
    #[inline]
    pub fn needed_flow(&self) -> Option<u64> {
        match *self {
            Self::FlowIn(id) => Some(id),
            Self::Waited(wait) => wait.released_by,
            _ => None,
        }
    }
}

/// A wait on a lock, a channel, a barrier, a task or a device. It is recorded once, when it ends.
///
/// The event's location is who waited, and the frames that are open there are the path. Whoever
/// ends the wait records a [`FlowOut`](EventKind::FlowOut) at that moment: the holder as it
/// unlocks, the sender as it sends, the last thread to reach a barrier, a track as its kernel ends.
/// If the wait needed more than one of those, a [`FlowIn`](EventKind::FlowIn) for each of the
/// others comes just before this event, with the same time.
///
/// A wait needs no frame of its own. One in a region whose role is [`Idle`](crate::Role::Idle) is
/// a worker's wait for its next job and counts as idle time, unless its kind is [`WaitKind::Task`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// Without its padding it fits beside the tag of `EventKind`. Otherwise every event would grow.
#[repr(Rust, packed(4))]
pub struct Wait {
    /// How many nanoseconds before the event the wait began.
    pub length: u64,
    /// What kind of thing it waited on.
    pub kind: WaitKind,
    /// Which one, where known: a static's name, the place of the call, or a queue's name.
    pub object: Option<ValueId>,
    /// The id of the `FlowOut` that ended the wait. It is `None` after a timeout, or where the
    /// other side was not recorded.
    pub released_by: Option<u64>,
}

/// How a poll ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PollOutcome {
    /// The future is not done.
    Pending,
    /// It is done, this many nanoseconds after its first poll began.
    Ready(u64),
    /// It was dropped, this many nanoseconds after its first poll began. This is not a poll: the
    /// frame is opened only to end the call.
    Cancelled(u64),
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// The world rank of the other end.
    pub peer: u32,
    /// The tag.
    pub tag: i32,
    /// The communicator; `None` for `send!` and `recv!`, and in TAU's traces.
    pub communicator: Option<CommunicatorId>,
    /// The length in bytes.
    pub bytes: u64,
    /// For a non-blocking call, a number that is unique among the process's open requests; else 0.
    pub request: u64,
}

impl Message {
    /// What an adapter gives as the length of a message that it received, if it cannot know it. It is stored as 0.
    pub const UNKNOWN_SIZE: u64 = u64::MAX;

    /// Whether it is part of a collective among neighbours or of a one-sided epoch. Such a message orders
    /// its two ends, and is not counted as traffic. MPI gives the program's own messages no negative tags.
    #[inline]
    pub fn is_internal(&self) -> bool {
        self.tag < 0 && self.communicator.is_some()
    }
}

/// One rank's part in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// Which collective.
    pub operation: Operation,
    /// The communicator.
    pub communicator: CommunicatorId,
    /// The root's world rank, if it has one.
    pub root: Option<u32>,
    /// The bytes that this rank gave.
    pub sent: u64,
    /// The bytes that this rank got.
    pub received: u64,
    /// The request of its `CollectiveBegin`.
    pub request: u64,
    /// Whether a rank may end it before others begin it, whatever its operation says. That holds for a fence,
    /// for collective I/O, and on an intercommunicator.
    pub is_loose: bool,
}

impl Collective {
    const LOOSE: u64 = 64;

    /// The number that stands for its operation and `is_loose` in our traces.
    pub fn code(&self) -> u64 {
        self.operation as u64 + if self.is_loose { Self::LOOSE } else { 0 }
    }

    /// A collective with that number, and zeros for the rest.
    pub fn of_code(code: u64) -> Option<Self> {
        let operation = Operation::from_number((code & !Self::LOOSE).try_into().ok()?)?;
        let (communicator, root, sent, received, request) = Default::default();
        let is_loose = code & Self::LOOSE != 0;
        Some(Self { operation, communicator, root, sent, received, request, is_loose })
    }
}

/// The collective operations, numbered as in OTF2 and in our trace files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the MPI function of that name")]
#[repr(u8)]
pub enum Operation {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Allreduce,
    Reduce,
    ReduceScatter,
    Scan,
    Exscan,
    ReduceScatterBlock,
    CreateHandle,
    DestroyHandle,
}

impl Operation {
    /// The operation with this number.
    pub fn from_number(number: u8) -> Option<Self> {
        use Operation::*;
        #[rustfmt::skip]
        const ALL: [Operation; 19] = [
            Barrier, Bcast, Gather, Gatherv, Scatter, Scatterv, Allgather, Allgatherv, Alltoall,
            Alltoallv, Alltoallw, Allreduce, Reduce, ReduceScatter, Scan, Exscan,
            ReduceScatterBlock, CreateHandle, DestroyHandle,
        ];
        ALL.get(usize::from(number)).copied()
    }
}

#[test]
fn an_event_takes_six_words() {
    // Readers copy events in batches, so their size sets the speed of every pass over a trace.
    assert_eq!(size_of::<Event>(), 48);
}

//! Points, which are the moments that other threads may depend on, and the needs that refer to them.
//!
//! A send, the posting of a receive, the start of a collective and a `FlowOut` are all points. The
//! type `M` is the observer's [`Mark`](super::Observer::Mark). Points are copied and not shared:
//! allocating one for each event, and reading it during another rank's turn, would cost more than
//! the analysis itself.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use serde::Serialize;
use tau_model::{CommunicatorId, Operation, WaitKind};
use tau_trace::matching::{End, Match, Part, Shape};

/// Why a thread waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A receive began before its send.
    LateSender,
    /// A send could not end before its receive was posted.
    LateReceiver,
    /// Another rank or thread came later to a barrier.
    Barrier,
    /// Another rank came later to any other collective.
    Collective,
    /// Another thread's work was not finished.
    Dependency,
    /// Another thread held a lock.
    Lock,
    /// A condition variable or a semaphore had not been signalled.
    Condition,
    /// A channel was empty, or full.
    Channel,
    /// A device had not finished a kernel or a copy.
    Device,
}

impl From<WaitKind> for Kind {
    fn from(kind: WaitKind) -> Self {
        match kind {
            WaitKind::Task => Self::Dependency,
            WaitKind::Lock => Self::Lock,
            WaitKind::Condition => Self::Condition,
            WaitKind::Channel => Self::Channel,
            WaitKind::Barrier => Self::Barrier,
            WaitKind::Device => Self::Device,
        }
    }
}

/// A moment that others may need.
#[derive(Clone)]
pub struct Point<M> {
    pub location: u32,
    pub time: u64,
    /// How many points of its location come before it.
    pub number: u64,
    pub mark: M,
}

/// The completion of a send, a receive or a collective, whose other side the matcher must find.
pub struct Completion<M> {
    pub location: u32,
    pub partner: Partner,
    /// Set once it is matched. `None` inside means that it needed nothing from the other side.
    pub need: OnceCell<Option<Need<M>>>,
}

/// A send. Its start is a point for the receiver, and its completion may need the receiver.
pub struct Sent<M> {
    pub point: Point<M>,
    pub completion: Completion<M>,
}

/// What the matcher keeps with an event and gives back with its match.
pub enum MatchTag<M> {
    None,
    /// The number and mark of a point.
    Point(u64, M),
    Send(Rc<Sent<M>>),
    /// The number of the completion among all that its location awaits.
    Completion(u64),
}

/// Which ranks hold the other side of a completion.
#[derive(Clone, Copy)]
pub enum Partner {
    SendFrom(u32),
    ReceiveAt(u32),
    Collective { communicator: CommunicatorId, blocking: bool },
}

/// What had to happen before a thread could go on.
#[derive(Clone)]
pub enum Need<M> {
    One(Kind, Point<M>),
    All(Kind, Rc<Arrivals<M>>),
}

/// The beginnings of a collective, shared by all its ends.
pub struct Arrivals<M> {
    pub latest: Point<M>,
    pub members: Vec<Point<M>>,
    /// Where the observer can combine the members' marks once, for all who need them.
    pub merged: M,
    /// How many members are known to be replayed.
    passed: Cell<usize>,
}

impl<M: Clone + Default> Arrivals<M> {
    /// It is `None` if there are no members.
    pub fn new(members: Vec<Point<M>>) -> Option<Self> {
        let latest = members.iter().max_by_key(|point| point.time)?.clone();
        Some(Self { latest, members, merged: M::default(), passed: Cell::new(0) })
    }
}

impl<M> Completion<M> {
    #[inline]
    pub fn new(location: usize, partner: Partner) -> Self {
        Self { location: location as u32, partner, need: OnceCell::new() }
    }
}

impl<M: Clone> Point<M> {
    #[inline]
    fn of(end: &End<MatchTag<M>>) -> Option<Self> {
        let End { location, time, .. } = *end;
        match &end.mark {
            MatchTag::Point(number, mark) => {
                Some(Self { location, time, number: *number, mark: mark.clone() })
            }
            MatchTag::Send(sent) => Some(sent.point.clone()),
            MatchTag::None | MatchTag::Completion(_) => None,
        }
    }
}

impl<M> Need<M> {
    pub fn kind(&self) -> Kind {
        let (Self::One(kind, _) | Self::All(kind, _)) = self;
        *kind
    }

    #[inline]
    pub fn latest(&self) -> &Point<M> {
        match self {
            Self::One(_, point) => point,
            Self::All(_, arrivals) => &arrivals.latest,
        }
    }

    /// A location that has not yet been replayed up to the needed point, if there is one.
    /// `points_passed` says how far each location has come.
    #[inline]
    pub fn behind(&self, points_passed: &[u64]) -> Option<usize> {
        let is_passed = |point: &&Point<M>| point.number < points_passed[point.location as usize];
        let point = match self {
            Self::One(_, point) => Some(point).filter(|point| !is_passed(point)),
            Self::All(_, arrivals) => {
                let Arrivals { members, passed, .. } = &**arrivals;
                let newly = members[passed.get()..].iter().take_while(is_passed);
                passed.set(passed.get() + newly.count());
                members.get(passed.get())
            }
        };
        point.map(|point| point.location as usize)
    }
}

/// Gives `answer` the need of each end of a match that may have had to wait.
#[inline]
pub fn needs_of_match<M: Clone + Default>(
    found: &Match<MatchTag<M>>,
    mut answer: impl FnMut(&End<MatchTag<M>>, Option<Need<M>>),
) {
    match found {
        Match::Message { send, posted, recv, .. } => {
            let posted = posted.as_ref().and_then(Point::of);
            answer(send, posted.map(|posted| Need::One(Kind::LateReceiver, posted)));
            answer(recv, Point::of(send).map(|send| Need::One(Kind::LateSender, send)));
        }
        Match::Collective { operation, shape, parts } => {
            let is_barrier = *operation == Operation::Barrier;
            let kind = if is_barrier { Kind::Barrier } else { Kind::Collective };
            needs_of_collective(kind, *shape, parts, answer);
        }
    }
}

fn needs_of_collective<M: Clone + Default>(
    kind: Kind,
    shape: Shape,
    parts: &[Part<MatchTag<M>>],
    mut answer: impl FnMut(&End<MatchTag<M>>, Option<Need<M>>),
) {
    let mut members = Vec::with_capacity(parts.len());
    members.extend(parts.iter().filter_map(|part| Point::of(&part.begin)));
    let Some(latest) = members.iter().max_by_key(|point| point.time).cloned() else { return };
    let (merged, passed) = Default::default();
    let all = Need::All(kind, Rc::new(Arrivals { latest, members, merged, passed }));
    let one = |index: usize| Point::of(&parts[index].begin).map(|point| Need::One(kind, point));
    let mut latest_so_far = 0;
    for (index, part) in parts.iter().enumerate() {
        if part.begin.time > parts[latest_so_far].begin.time {
            latest_so_far = index;
        }
        let need = match shape {
            Shape::All | Shape::Uncertain => Some(all.clone()),
            Shape::ToRoot(root) => (index == root).then(|| all.clone()),
            Shape::FromRoot(root) => one(root),
            Shape::Prefix => one(latest_so_far),
            Shape::Free => None,
        };
        answer(&part.end, need);
    }
}

//! The moments at which threads depend on each other.
//!
//! `M` is where an analysis notes what it knows when the replay passes a point, for those that need
//! the point. Points are copied and not shared: allocating one for each event of every exchange,
//! and reaching it from another rank's turn, would cost more than the analysis.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use serde::Serialize;
use tau_model::{CommunicatorId, Operation};
use tau_trace::matching::{End, Match, Part, Shape};

/// Why a thread waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A receive began before its send.
    LateSender,
    /// A send could not end before its receive was posted.
    LateReceiver,
    /// Another rank came later to a barrier.
    Barrier,
    /// Another rank came later to any other collective.
    Collective,
    /// Another thread's work was not finished.
    Dependency,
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

/// A moment at which a thread could not go on without another.
pub struct Question<M> {
    pub location: u32,
    pub wants: Wants,
    /// Set when matching has found what it wants, which may be nothing.
    pub need: OnceCell<Option<Need<M>>>,
}

/// A send is a point for its receiver, and asks for that receiver when it completes.
pub struct Sent<M> {
    pub point: Point<M>,
    pub question: Question<M>,
}

/// What goes through the matcher with an event, whose location and time it keeps as well.
pub enum Ticket<M> {
    None,
    /// The number and mark of a point.
    Point(u64, M),
    Send(Rc<Sent<M>>),
    /// How many joins of its location come before its own.
    Question(u64),
}

/// Where to look for the answer to a question.
#[derive(Clone, Copy)]
pub enum Wants {
    SendFrom(u32),
    ReceiveAt(u32),
    Collective { communicator: CommunicatorId, blocking: bool },
}

/// What had to happen before a thread could go on.
#[derive(Clone)]
pub enum Need<M> {
    One(Kind, Point<M>),
    All(Kind, Rc<Gathering<M>>),
}

/// The beginnings of a collective, shared by all its ends.
pub struct Gathering<M> {
    pub latest: Point<M>,
    pub members: Vec<Point<M>>,
    /// For the members' marks in one.
    pub merged: M,
    /// How many members are known to be replayed.
    passed: Cell<usize>,
}

impl<M> Question<M> {
    #[inline]
    pub fn new(location: usize, wants: Wants) -> Self {
        Self { location: location as u32, wants, need: OnceCell::new() }
    }
}

impl<M: Clone> Point<M> {
    #[inline]
    fn of(end: &End<Ticket<M>>) -> Option<Self> {
        let End { location, time, .. } = *end;
        match &end.mark {
            Ticket::Point(number, mark) => {
                Some(Self { location, time, number: *number, mark: mark.clone() })
            }
            Ticket::Send(sent) => Some(sent.point.clone()),
            Ticket::None | Ticket::Question(_) => None,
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
            Self::All(_, gathering) => &gathering.latest,
        }
    }

    /// A location whose replay has not yet come as far as this needs, given how many points each
    /// has passed.
    #[inline]
    pub fn behind(&self, points_passed: &[u64]) -> Option<usize> {
        let is_passed = |point: &&Point<M>| point.number < points_passed[point.location as usize];
        let point = match self {
            Self::One(_, point) => Some(point).filter(|point| !is_passed(point)),
            Self::All(_, gathering) => {
                let Gathering { members, passed, .. } = &**gathering;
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
pub fn tie<M: Clone + Default>(
    found: &Match<Ticket<M>>,
    mut answer: impl FnMut(&End<Ticket<M>>, Option<Need<M>>),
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
            tie_collective(kind, *shape, parts, answer);
        }
    }
}

fn tie_collective<M: Clone + Default>(
    kind: Kind,
    shape: Shape,
    parts: &[Part<Ticket<M>>],
    mut answer: impl FnMut(&End<Ticket<M>>, Option<Need<M>>),
) {
    let mut members = Vec::with_capacity(parts.len());
    members.extend(parts.iter().filter_map(|part| Point::of(&part.begin)));
    let Some(latest) = members.iter().max_by_key(|point| point.time).cloned() else { return };
    let (merged, passed) = Default::default();
    let all = Need::All(kind, Rc::new(Gathering { latest, members, merged, passed }));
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

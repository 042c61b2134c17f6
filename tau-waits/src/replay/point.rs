//! The moments at which threads depend on each other.
//!
//! `M` is what an analysis notes when the replay passes a point, for those that need the point.
//! Points are shared, and go when nothing can need them any more.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use serde::Serialize;
use tau_model::{CommunicatorId, Operation};
use tau_trace::matching::{Match, Part, Shape};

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

pub struct Point<M> {
    pub location: u32,
    pub time: u64,
    pub wants: Wants,
    /// Set when the replay has passed it.
    pub mark: OnceCell<M>,
    /// Set when matching has found what it wants, which may be nothing.
    pub need: OnceCell<Option<Need<M>>>,
}

/// Where to look for the other side of a point.
#[derive(Clone, Copy)]
pub enum Wants {
    Nothing,
    SendFrom(u32),
    ReceiveAt(u32),
    Collective { communicator: CommunicatorId, blocking: bool },
}

/// What had to happen before a thread could go on.
pub enum Need<M> {
    One(Kind, Rc<Point<M>>),
    All(Kind, Rc<Gathering<M>>),
}

/// The beginnings of a collective, shared by all its ends.
pub struct Gathering<M> {
    pub latest: Rc<Point<M>>,
    pub members: Vec<Rc<Point<M>>>,
    /// The members' marks in one.
    pub merged: OnceCell<M>,
    /// How many members are known to be replayed.
    passed: Cell<usize>,
}

impl<M> Point<M> {
    #[inline]
    pub fn new(location: usize, time: u64, wants: Wants) -> Rc<Self> {
        let (mark, need) = Default::default();
        Rc::new(Self { location: location as u32, time, wants, mark, need })
    }

    #[inline]
    fn set_need(&self, need: Option<Need<M>>) {
        self.need.get_or_init(|| need);
    }
}

impl<M> Clone for Need<M> {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Self::One(kind, point) => Self::One(*kind, Rc::clone(point)),
            Self::All(kind, gathering) => Self::All(*kind, Rc::clone(gathering)),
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

    /// A location whose replay has not yet come as far as this needs.
    #[inline]
    pub fn behind(&self) -> Option<usize> {
        let point = match self {
            Self::One(_, point) => Some(point).filter(|point| point.mark.get().is_none()),
            Self::All(_, gathering) => {
                let Gathering { members, passed, .. } = &**gathering;
                let newly = members[passed.get()..].iter().take_while(|p| p.mark.get().is_some());
                passed.set(passed.get() + newly.count());
                members.get(passed.get())
            }
        };
        point.map(|point| point.location as usize)
    }
}

/// Tells the points of a match what they need.
#[inline]
pub fn tie<M>(found: Match<Rc<Point<M>>>) {
    match found {
        Match::Message { send, posted, recv, .. } => {
            send.mark.set_need(posted.map(|posted| Need::One(Kind::LateReceiver, posted.mark)));
            recv.mark.set_need(Some(Need::One(Kind::LateSender, send.mark)));
        }
        Match::Collective { operation: Operation::Barrier, shape, parts } => {
            tie_collective(Kind::Barrier, shape, &parts);
        }
        Match::Collective { shape, parts, .. } => tie_collective(Kind::Collective, shape, &parts),
    }
}

fn tie_collective<M>(kind: Kind, shape: Shape, parts: &[Part<Rc<Point<M>>>]) {
    let members: Vec<_> = parts.iter().map(|part| Rc::clone(&part.begin.mark)).collect();
    let Some(latest) = members.iter().max_by_key(|point| point.time).cloned() else { return };
    let (merged, passed) = Default::default();
    let all = Need::All(kind, Rc::new(Gathering { latest, members, merged, passed }));
    let one = |index: usize| Need::One(kind, Rc::clone(&parts[index].begin.mark));
    let mut latest_so_far = 0;
    for (index, part) in parts.iter().enumerate() {
        if part.begin.time > parts[latest_so_far].begin.time {
            latest_so_far = index;
        }
        part.end.mark.set_need(match shape {
            Shape::All | Shape::Uncertain => Some(all.clone()),
            Shape::ToRoot(root) => (index == root).then(|| all.clone()),
            Shape::FromRoot(root) => Some(one(root)),
            Shape::Prefix => Some(one(latest_so_far)),
            Shape::Free => None,
        });
    }
}

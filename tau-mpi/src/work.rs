//! What a request stands for, and the events of its beginning and its end.

use std::sync::Arc;

use tau::__private::adapter::{self, Collective, EventKind, Message, Operation, Pending};
use tau_model::CommunicatorId;

use crate::arguments::Statuses;
use crate::receive::Receive;
use crate::{library, trace};

#[derive(Clone)]
pub enum Work {
    Send(Message),
    Receive(Receive),
    /// A receive whose message is known beforehand, so that its status is not needed.
    Expected(Message),
    /// A send that begins when this many more partitions are ready.
    Partitions(Message, u32),
    Collective(Collective),
    /// A send and a receive.
    Exchange(Arc<[Work]>),
    /// A collective among neighbours: the bytes that it sends, and its messages if there is a trace.
    Neighbours(CommunicatorId, u64, Arc<[Work]>),
}

impl Work {
    /// How many numbers of requests it takes.
    #[inline]
    pub fn numbers(&self) -> u64 {
        match self {
            Self::Exchange(parts) | Self::Neighbours(.., parts) => parts.len().max(1) as u64,
            _ => 1,
        }
    }

    pub fn needs_status(&self) -> bool {
        match self {
            Self::Exchange(parts) => parts.iter().any(Self::needs_status),
            other => matches!(other, Self::Receive(_)),
        }
    }

    pub fn pending(&self) -> Option<Pending> {
        Some(match *self {
            Self::Send(Message { peer, tag, .. })
            | Self::Partitions(Message { peer, tag, .. }, _) => Pending::Send { peer, tag },
            Self::Receive(Receive { pending, .. }) => pending,
            Self::Expected(it) => Pending::Receive { peer: Some(it.peer), tag: Some(it.tag) },
            Self::Collective(Collective { communicator, .. })
            | Self::Neighbours(communicator, ..) => Pending::Collective { communicator },
            Self::Exchange(ref parts) => parts.last()?.pending()?,
        })
    }

    /// Records that it began at a stamp, under the numbers from `request` on.
    pub fn begin(&self, request: u64, began: u64) {
        match self {
            Self::Send(message) => trace::sent(began, Message { request, ..*message }),
            Self::Receive(_) | Self::Expected(_) => {
                trace::add(began, EventKind::RecvPosted(request))
            }
            Self::Partitions(..) => {}
            Self::Collective(part) => {
                adapter::count_collective(part.communicator);
                trace::add(began, EventKind::CollectiveBegin(request));
                record_size(part);
            }
            Self::Exchange(parts) => begin_each(parts, request, began),
            Self::Neighbours(_, bytes, parts) => {
                begin_each(parts, request, began);
                event!("Message size for neighbours").value(*bytes as f64);
            }
        }
    }

    /// Records its end. Without a status that of a receive is unknown.
    pub fn end(&self, request: u64, status: Option<Statuses>) {
        match self {
            Self::Send(_) | Self::Receive(_) if status.is_some_and(library::was_cancelled) => {
                trace::add(0, EventKind::Cancelled(request));
                if let Self::Send(message) = self {
                    event!("Message size for cancelled sends").value(message.bytes as f64);
                }
            }
            Self::Send(_) | Self::Partitions(..) => trace::add(0, EventKind::SendComplete(request)),
            Self::Receive(receive) => match status {
                Some(status) => _ = receive.complete(status, request),
                None => adapter::warn(
                    "a receive was not counted: it was freed, and had not completed when MPI ended or disconnected",
                ),
            },
            Self::Expected(message) => {
                adapter::record(EventKind::Recv(Message { request, ..*message }))
            }
            Self::Collective(part) => {
                trace::add(0, EventKind::CollectiveEnd(Collective { request, ..*part }));
            }
            Self::Exchange(parts) | Self::Neighbours(.., parts) => {
                for (part, request) in parts.iter().zip(request..) {
                    part.end(request, status.filter(|_| matches!(part, Self::Receive(_))));
                }
            }
        }
    }
}

fn begin_each(parts: &[Work], first: u64, began: u64) {
    parts.iter().zip(first..).for_each(|(part, request)| part.begin(request, began));
}

/// Records the size under TAU's name for it.
pub fn record_size(part: &Collective) {
    use Operation::*;
    let (event, size) = match part.operation {
        Barrier | CreateHandle | DestroyHandle => return,
        // That of a file has its size in the events of MPI-IO.
        Alltoallv if part.is_loose && part.sent == 0 => return,
        Bcast => (event!("Message size for broadcast"), part.sent.max(part.received)),
        Scatter | Scatterv => (event!("Message size for scatter"), part.received),
        Gather | Gatherv => (event!("Message size for gather"), part.sent),
        Allgather | Allgatherv => (event!("Message size for all-gather"), part.sent),
        Alltoall | Alltoallv | Alltoallw => (event!("Message size for all-to-all"), part.sent),
        Reduce => (event!("Message size for reduce"), part.sent),
        Allreduce => (event!("Message size for all-reduce"), part.sent),
        ReduceScatter | ReduceScatterBlock => {
            (event!("Message size for reduce-scatter"), part.sent)
        }
        Scan | Exscan => (event!("Message size for scan"), part.sent),
    };
    event.value(size as f64);
}

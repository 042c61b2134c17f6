//! Collective operations, and the bytes that a rank gives to and gets from each.
//!
//! Those are the sizes of its send and its receive buffer, as they would be without `MPI_IN_PLACE`.
//! Arguments that MPI ignores on a rank may be anything there, and are not looked at.

use std::ffi::c_int;

use tau::__private::adapter::{self, Collective, EventKind, Operation, Pending};

use crate::arguments::{Buffer, Handle, Handles, Ints};
use crate::call::{Code, SUCCESS, blocked};
use crate::communicators::Communicator;
use crate::library::bytes;
use crate::requests::{self, Work};

/// The part of a buffer that belongs to each rank.
#[derive(Clone, Copy)]
pub enum Blocks {
    Equal(c_int, Handle),
    Counted(Ints, Handle),
    Typed(Ints, Handles),
}

impl Blocks {
    fn of(self, rank: u32) -> u64 {
        let rank = rank as usize;
        match self {
            Self::Equal(count, datatype) => bytes(count, datatype),
            Self::Counted(counts, datatype) => bytes(counts.get(rank), datatype),
            Self::Typed(counts, types) => types.get(rank).map_or(0, |t| bytes(counts.get(rank), t)),
        }
    }

    fn of_all(self, size: u32) -> u64 {
        match self {
            Self::Equal(..) => self.of(0).saturating_mul(size.into()),
            _ => (0..size).map(|rank| self.of(rank)).fold(0, u64::saturating_add),
        }
    }
}

/// How data flows in a collective. Blocks that are sent come first, then those that are received.
/// A buffer is the one that may be `MPI_IN_PLACE`, and a number is the root.
#[derive(Clone, Copy)]
pub enum Flow {
    Nothing,
    Broadcast(Blocks, c_int),
    ReduceTo(Blocks, c_int),
    ReduceToAll(Blocks),
    /// Rank 0 gets nothing.
    ReduceToLater(Blocks),
    ReduceAndShare(Blocks),
    Collect(Buffer, Blocks, Blocks, c_int),
    Share(Buffer, Blocks, Blocks, c_int),
    CollectOnAll(Buffer, Blocks, Blocks),
    Transpose(Buffer, Blocks, Blocks),
}

impl Flow {
    fn root(self) -> Option<c_int> {
        match self {
            Self::Broadcast(_, root) | Self::ReduceTo(_, root) => Some(root),
            Self::Collect(.., root) | Self::Share(.., root) => Some(root),
            _ => None,
        }
    }

    fn sent_and_received(self, (rank, size): (u32, u32)) -> (u64, u64) {
        let is_root = self.root() == Some(rank as c_int);
        let given = |buffer: Buffer, own: Blocks, other| match buffer.is_in_place() {
            true => other,
            false => own,
        };
        match self {
            Self::Nothing => (0, 0),
            Self::Broadcast(data, _) if is_root => (data.of(rank), 0),
            Self::Broadcast(data, _) => (0, data.of(rank)),
            Self::ReduceTo(data, _) if !is_root => (data.of(rank), 0),
            Self::ReduceToLater(data) if rank == 0 => (data.of(rank), 0),
            Self::ReduceTo(data, _) | Self::ReduceToAll(data) | Self::ReduceToLater(data) => {
                (data.of(rank), data.of(rank))
            }
            Self::ReduceAndShare(data) => (data.of_all(size), data.of(rank)),
            Self::Collect(_, sent, ..) if !is_root => (sent.of(rank), 0),
            Self::Collect(buffer, sent, got, _) | Self::CollectOnAll(buffer, sent, got) => {
                (given(buffer, sent, got).of(rank), got.of_all(size))
            }
            Self::Share(_, _, got, _) if !is_root => (0, got.of(rank)),
            Self::Share(buffer, sent, got, _) => {
                (sent.of_all(size), given(buffer, got, sent).of(rank))
            }
            Self::Transpose(buffer, sent, got) => {
                (given(buffer, sent, got).of_all(size), got.of_all(size))
            }
        }
    }
}

/// This rank's part in a call that succeeded.
fn describe(operation: Operation, flow: Flow, comm: Handle, known: &Communicator) -> Collective {
    let mut part = without_data(operation, known.id());
    if let Some(place) = known.rank_and_size(comm) {
        part.root = flow.root().and_then(|root| known.world_rank(root));
        (part.sent, part.received) = flow.sent_and_received(place);
    }
    part
}

fn without_data(operation: Operation, communicator: tau_model::CommunicatorId) -> Collective {
    Collective { operation, communicator, root: None, sent: 0, received: 0, request: 0 }
}

/// Records the size under TAU's name for it.
fn record_size(part: &Collective) {
    use Operation::*;
    let (event, size) = match part.operation {
        Barrier | CreateHandle | DestroyHandle => return,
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

pub fn run(operation: Operation, flow: Flow, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    let begin = |known: &Communicator| {
        adapter::count_collective(known.id());
        adapter::record(EventKind::CollectiveBegin(0));
    };
    let known = Communicator::known(comm).inspect(begin);
    let pending = known.as_ref().map(|known| Pending::Collective { communicator: known.id() });
    let code = blocked(pending, call);
    let part = if code == SUCCESS {
        let known = known.or_else(|| Communicator::valid(comm).inspect(begin));
        known.map(|known| describe(operation, flow, comm, &known)).inspect(record_size)
    } else {
        known.map(|known| without_data(operation, known.id()))
    };
    part.inspect(|&part| adapter::record(EventKind::CollectiveEnd(part)));
    code
}

/// A collective without data. Its wrapper may run even if MESSAGE is not selected.
pub fn synchronise(operation: Operation, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    if event!("").is_selected() { run(operation, Flow::Nothing, comm, call) } else { call() }
}

pub fn begin(
    (operation, flow): (Operation, Flow),
    comm: Handle,
    request: Handles,
    call: impl FnOnce() -> Code,
) -> Code {
    let mut part = None;
    let code = requests::begin(request, call, || {
        part = Some(describe(operation, flow, comm, &Communicator::valid(comm)?));
        part.map(Work::Collective)
    });
    if let Some(part) = part {
        adapter::count_collective(part.communicator);
        record_size(&part);
    }
    code
}

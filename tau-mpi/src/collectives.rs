//! Collective operations, and the bytes that a rank gives to and gets from each.
//!
//! Those are the sizes of its send and its receive buffer, as they would be without `MPI_IN_PLACE`.
//! Arguments that MPI ignores on a rank may be anything there, and are not looked at.

use std::ffi::c_int;

use tau::__private::adapter::{self, Collective, EventKind, Operation, Pending};

use crate::abi::abi;
use crate::arguments::{Buffer, Counts, Handle, Handles};
use crate::call::{Code, SUCCESS, after, blocked};
use crate::communicators::Communicator;
use crate::library::bytes;
use crate::work::{Work, record_size};
use crate::{requests, trace, world};

/// The part of a buffer that belongs to each rank.
#[derive(Clone, Copy)]
pub enum Blocks {
    Equal(i64, Handle),
    Counted(Counts, Handle),
    Typed(Counts, Handles),
}

impl Blocks {
    pub fn of(self, rank: u32) -> u64 {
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

    /// The same on an intercommunicator, whose other group has `others` ranks. In the root's group, the
    /// root is `MPI_ROOT` on the root itself, and `MPI_PROC_NULL` on the rest.
    fn between_groups(self, (rank, size): (u32, u32), others: u32) -> (u64, u64) {
        let is_root = self.root() == Some(abi().root);
        match self {
            Self::Broadcast(data, _) if is_root => (data.of(0), 0),
            Self::ReduceTo(data, _) if is_root => (0, data.of(0)),
            Self::Collect(_, _, got, _) if is_root => (0, got.of_all(others)),
            Self::Share(_, sent, ..) if is_root => (sent.of_all(others), 0),
            _ if self.root().is_some_and(|root| root < 0) => (0, 0),
            Self::Broadcast(got, _) | Self::Share(_, _, got, _) => (0, got.of(0)),
            Self::ReduceTo(sent, _) | Self::Collect(_, sent, ..) => (sent.of(0), 0),
            Self::CollectOnAll(_, sent, got) => (sent.of(0), got.of_all(others)),
            Self::Transpose(_, sent, got) => (sent.of_all(others), got.of_all(others)),
            _ => self.sent_and_received((rank, size)),
        }
    }
}

pub type What = (Operation, Flow);

/// This rank's part in a call that succeeded.
fn describe((operation, flow): What, comm: Handle, known: &Communicator) -> Collective {
    let mut part = without_data(operation, known.id());
    if let Some((place, others)) = known.sizes(comm) {
        let own = |root| (others.is_some() && root == abi().root).then(|| world::rank_and_size().0);
        part.root = flow.root().and_then(|root| own(root).or_else(|| known.world_rank(root)));
        part.is_loose = others.is_some() && flow.root().is_none();
        (part.sent, part.received) = match others {
            Some(others) => flow.between_groups(place, others),
            None => flow.sent_and_received(place),
        };
    }
    part
}

fn without_data(operation: Operation, communicator: tau_model::CommunicatorId) -> Collective {
    Collective {
        operation,
        communicator,
        root: None,
        sent: 0,
        received: 0,
        request: 0,
        is_loose: false,
    }
}

/// A part in a collective of a window or a file, which may or may not wait for the other ranks.
pub fn loose(operation: Operation, known: &Communicator) -> Collective {
    Collective { is_loose: true, ..without_data(operation, known.id()) }
}

fn enter(known: &Communicator) {
    adapter::count_collective(known.id());
    trace::add(0, EventKind::CollectiveBegin(0));
}

pub fn run(what: What, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    let known = Communicator::known(comm).inspect(enter);
    let pending = known.as_ref().map(|known| Pending::Collective { communicator: known.id() });
    let code = blocked(pending, call);
    let part = if code == SUCCESS {
        let known = known.or_else(|| Communicator::valid(comm).inspect(enter));
        known.map(|known| describe(what, comm, &known)).inspect(record_size)
    } else {
        known.map(|known| without_data(what.0, known.id()))
    };
    part.inspect(|&part| trace::add(0, EventKind::CollectiveEnd(part)));
    code
}

/// A collective without data. Its wrapper may run even if MESSAGE is not selected.
pub fn synchronise(operation: Operation, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    if event!("").is_selected() { run((operation, Flow::Nothing), comm, call) } else { call() }
}

/// The same for a [`loose`] one.
pub fn meet(
    operation: Operation,
    known: Option<&Communicator>,
    call: impl FnOnce() -> Code,
) -> Code {
    let Some(known) = known.filter(|_| event!("").is_selected()) else { return call() };
    enter(known);
    let code = blocked(Some(Pending::Collective { communicator: known.id() }), call);
    trace::add(0, EventKind::CollectiveEnd(loose(operation, known)));
    code
}

pub fn begin(what: What, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    let work = || Some(Work::Collective(describe(what, comm, &Communicator::valid(comm)?)));
    requests::begin(request, call, work)
}

/// Ranks may start their persistent collectives in different orders, so each gets a communicator of its own.
pub fn prepare(what: What, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || {
        let own = Communicator::attached(comm, "a persistent collective")?;
        requests::prepare(request, Work::Collective(describe(what, comm, &own)))
    })
}

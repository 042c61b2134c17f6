//! Point-to-point messages.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tau::__private::adapter::{self, Message, Pending};

use crate::abi::abi;
use crate::arguments::{Handle, Handles, Ints, Statuses};
use crate::call::{Code, SUCCESS, after, blocked, lock};
use crate::communicators::Communicator;
use crate::receive::Receive;
use crate::work::Work;
use crate::wrapper::Wrapper;
use crate::{freed, library, polling, requests, trace, world};

/// The receives of messages that a probe has matched, by the handle of the message.
static MATCHED: Mutex<BTreeMap<usize, Receive>> = Mutex::new(BTreeMap::new());

/// What a send is called with: count, datatype, destination and tag.
#[derive(Clone, Copy)]
pub struct To(pub i64, pub Handle, pub c_int, pub c_int);

/// What a receive or probe is called with: source and tag.
#[derive(Clone, Copy)]
pub struct From(pub c_int, pub c_int);

impl To {
    #[inline]
    fn pending(self, communicator: &Communicator) -> Option<Pending> {
        Some(Pending::Send { peer: communicator.world_rank(self.2)?, tag: self.3 })
    }

    #[inline]
    fn message(self, communicator: &Communicator) -> Option<Message> {
        let Self(count, datatype, destination, tag) = self;
        let (peer, bytes) =
            (communicator.world_rank(destination)?, library::bytes(count, datatype));
        Some(Message { peer, tag, communicator: Some(communicator.id()), bytes, request: 0 })
    }
}

impl From {
    #[inline]
    fn pending(self, communicator: &Communicator) -> Option<Pending> {
        let Self(source, tag) = self;
        let peer = communicator.world_rank(source);
        let tag = Some(tag).filter(|&tag| tag >= 0);
        (peer.is_some() || source == abi().any_source).then_some(Pending::Receive { peer, tag })
    }

    #[inline]
    fn receive(self, communicator: Communicator) -> Option<Receive> {
        let (pending, id) = (self.pending(&communicator)?, communicator.id());
        Some(Receive { communicator, id, pending })
    }
}

/// Once it is known that there is no trace: the bits of a handle that count, and those of `MPI_COMM_WORLD`.
static UNTRACED_WORLD: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(usize::MAX)];

/// Unlike the other handlers it times the call itself, so that the most common send takes two calls of the runtime.
#[inline(always)]
pub fn send(wrapper: &Wrapper, to: To, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    let (To(count, datatype, destination, tag), [mask, world]) = (to, &UNTRACED_WORLD);
    if comm.0 & mask.load(Relaxed) == world.load(Relaxed)
        && let (Some(timer), Ok(peer)) = (wrapper.timer(), destination.try_into())
    {
        let timed = timer.begin_send(peer, tag);
        let code = call();
        match code {
            SUCCESS => timed.end_send(peer, tag, library::bytes(count, datatype)),
            _ => adapter::set_pending(None),
        }
        return code;
    }
    any_send(wrapper, to, comm, call)
}

#[inline(never)]
fn any_send(wrapper: &Wrapper, to: To, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    let timed = wrapper.begin();
    if !world::is_ready() {
        return call();
    } else if comm.key() == abi().comm_world && timed.is_some() && !trace::is_on() {
        UNTRACED_WORLD[0].store(Handle(usize::MAX).key(), Relaxed);
        UNTRACED_WORLD[1].store(comm.key(), Relaxed);
    }
    let (known, began) = (Communicator::known(comm), trace::stamp());
    let pending = known.as_ref().and_then(|communicator| to.pending(communicator));
    after(
        || blocked(pending, call),
        || {
            let communicator = known.or_else(|| Communicator::valid(comm))?;
            trace::sent(began, to.message(&communicator)?);
            Some(())
        },
    )
}

#[inline]
pub fn receive(
    from: From,
    comm: Handle,
    status: Statuses,
    call: impl FnOnce(Statuses) -> Code,
) -> Code {
    let known = Communicator::known(comm);
    let pending = known.as_ref().and_then(|communicator| from.pending(communicator));
    status.or_ours(1, |status| {
        after(
            || blocked(pending, || call(status)),
            || received(from.receive(known.or_else(|| Communicator::valid(comm))?)?, status),
        )
    })
}

/// Records a blocking receive. Its own event comes first, since its wait is measured from the event before.
#[inline]
fn received(receive: Receive, status: Statuses) -> Option<()> {
    receive.complete(status, 0).map(|()| freed::end_completed())
}

pub fn exchange(
    (to, from): (To, From),
    comm: Handle,
    status: Statuses,
    call: impl FnOnce(Statuses) -> Code,
) -> Code {
    let (known, began) = (Communicator::known(comm), trace::stamp());
    let pending = known.and_then(|known| from.pending(&known).or_else(|| to.pending(&known)));
    status.or_ours(1, |status| {
        after(
            || blocked(pending, || call(status)),
            || {
                let communicator = Communicator::valid(comm)?;
                if let Some(message) = to.message(&communicator) {
                    trace::sent(began, message);
                }
                received(from.receive(communicator)?, status)
            },
        )
    })
}

fn sending(to: To, comm: Handle) -> Option<Work> {
    to.message(&Communicator::valid(comm)?).map(Work::Send)
}

fn receiving(from: From, comm: Handle) -> Option<Receive> {
    from.receive(Communicator::valid(comm)?)
}

pub fn begin_send(to: To, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    requests::begin(request, call, || sending(to, comm))
}

pub fn begin_receive(
    from: From,
    comm: Handle,
    request: Handles,
    call: impl FnOnce() -> Code,
) -> Code {
    requests::begin(request, call, || receiving(from, comm).map(Work::Receive))
}

/// MPICH gives such a request the status of an earlier one. So there the size of the receive is unknown,
/// and with a wildcard its sender is too.
pub fn begin_exchange(
    (to, from): (To, From),
    (comm, request): (Handle, Handles),
    call: impl FnOnce() -> Code,
) -> Code {
    requests::begin(request, call, || {
        if abi().is_mpich {
            adapter::warn(
                "MPICH gives no status for MPI_Isendrecv, so the sizes of its messages are known only from their \
                 senders. So are the messages themselves, where it has a wildcard",
            );
        }
        let receive = match abi().is_mpich {
            true if from.1 < 0 => None,
            true => expecting(from, comm),
            false => receiving(from, comm).map(Work::Receive),
        };
        Some(Work::Exchange(sending(to, comm).into_iter().chain(receive).collect()))
    })
}

fn expecting(From(from, tag): From, comm: Handle) -> Option<Work> {
    let message = To(0, Handle::default(), from, tag).message(&Communicator::valid(comm)?)?;
    Some(Work::Expected(Message { bytes: Message::UNKNOWN_SIZE, ..message }))
}

/// A partitioned send or receive, which is one message. `part` describes each partition.
pub fn prepare_partitions(
    (is_send, partitions, part): (bool, c_int, To),
    (comm, request): (Handle, Handles),
    call: impl FnOnce() -> Code,
) -> Code {
    after(call, || {
        let whole = To(part.0.saturating_mul(partitions.into()), part.1, part.2, part.3);
        let message = whole.message(&Communicator::valid(comm)?)?;
        requests::prepare(
            request,
            match (is_send, partitions) {
                (true, 1..) => Work::Partitions(message, partitions as u32),
                (true, _) => Work::Send(message),
                (false, _) => Work::Expected(message),
            },
        )
    })
}

/// A call that only says whether something has arrived.
pub fn peek(flag: Ints, call: impl FnOnce() -> Code) -> Code {
    polling::test(call, |&code| (code == SUCCESS).then(|| flag.get(0) != 0))
}

pub fn prepare_send(to: To, comm: Handle, request: Handles, call: impl FnOnce() -> Code) -> Code {
    after(call, || requests::prepare(request, sending(to, comm)?))
}

pub fn prepare_receive(
    from: From,
    comm: Handle,
    request: Handles,
    call: impl FnOnce() -> Code,
) -> Code {
    after(call, || requests::prepare(request, Work::Receive(receiving(from, comm)?)))
}

pub fn probe(from: From, comm: Handle, call: impl FnOnce() -> Code) -> Code {
    blocked(Communicator::known(comm).and_then(|known| from.pending(&known)), call)
}

/// A probe that takes its message out of the queue. Without a `flag` it waits for one.
pub fn claim(
    from: From,
    comm: Handle,
    (flag, message): (Option<Ints>, Handles),
    call: impl FnOnce() -> Code,
) -> Code {
    after(
        || match flag {
            Some(flag) => peek(flag, call),
            None => probe(from, comm, call),
        },
        || {
            flag.is_none_or(|flag| flag.get(0) != 0).then_some(())?;
            let (message, receive) = (message.get(0)?, receiving(from, comm)?);
            lock(&MATCHED).insert(message.key(), receive).map(drop)
        },
    )
}

fn take_claimed(message: Handles) -> Option<Receive> {
    lock(&MATCHED).remove(&message.get(0)?.key())
}

pub fn receive_claimed(
    message: Handles,
    status: Statuses,
    call: impl FnOnce(Statuses) -> Code,
) -> Code {
    let receive = take_claimed(message);
    let pending = receive.as_ref().map(|receive| receive.pending);
    status.or_ours(1, |status| {
        after(|| blocked(pending, || call(status)), || receive?.complete(status, 0))
    })
}

pub fn begin_claimed(message: Handles, request: Handles, call: impl FnOnce() -> Code) -> Code {
    let receive = take_claimed(message);
    requests::begin(request, call, || receive.map(Work::Receive))
}

//! The synchronisation of one-sided communication.
//!
//! A fence is a collective of the window's own communicator. In a trace, an access epoch is two messages to each
//! target, which posts their receives when it exposes its window. A lock is a flow that processes share.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use tau::__private::adapter::{EventKind, Message, Operation};
use tau_model::FIRST_LOCK_FLOW;
use tau_system::Fnv;

use crate::abi::abi;
use crate::arguments::{Handle, Handles, Ints};
use crate::call::{Code, after, lock};
use crate::communicators::Communicator;
use crate::work::Work;
use crate::{collectives, groups, messages, polling, requests, trace};

/// The tags of the messages of `MPI_Win_start` and `MPI_Win_complete`.
const START_TAG: i32 = -2;
const COMPLETE_TAG: i32 = -3;

static BY_HANDLE: Mutex<BTreeMap<usize, Arc<Window>>> = Mutex::new(BTreeMap::new());

struct Window {
    communicator: Communicator,
    epochs: Mutex<Epochs>,
}

#[derive(Default)]
struct Epochs {
    /// The world ranks that the access epoch is for.
    targets: Vec<u32>,
    /// The receives of the exposure epoch, and the number of the first.
    exposure: Option<(Work, u64)>,
    /// Whether each lock that is held is exclusive. `None` stands for all targets.
    locks: BTreeMap<Option<c_int>, bool>,
}

fn find(window: Handle) -> Option<Arc<Window>> {
    lock(&BY_HANDLE).get(&window.key()).cloned()
}

fn if_traced(window: Handle) -> Option<Arc<Window>> {
    trace::is_on().then(|| (polling::interrupt(), find(window)).1)?
}

pub fn create(comm: Handle, new: Handles, call: impl FnOnce() -> Code) -> Code {
    let register = || {
        let communicator = Communicator::attached(comm, "a window")?;
        let window = Window { communicator, epochs: Mutex::default() };
        lock(&BY_HANDLE).insert(new.get(0)?.key(), Arc::new(window)).map(drop)
    };
    collectives::synchronise(Operation::CreateHandle, comm, || after(call, register))
}

pub fn free(window: Handles, call: impl FnOnce() -> Code) -> Code {
    let known = window.get(0).and_then(|window| lock(&BY_HANDLE).remove(&window.key()));
    collectives::meet(Operation::Barrier, known.as_ref().map(|it| &it.communicator), call)
}

pub fn fence(window: Handle, call: impl FnOnce() -> Code) -> Code {
    collectives::meet(Operation::Barrier, find(window).as_ref().map(|it| &it.communicator), call)
}

impl Window {
    /// Messages with each of `tags` to or from each of `peers`.
    fn messages(&self, peers: &[u32], tags: &[i32], work: fn(Message) -> Work) -> Work {
        let communicator = Some(self.communicator.id());
        let to = |&peer| {
            tags.iter().map(move |&tag| Message { peer, tag, communicator, bytes: 0, request: 0 })
        };
        Work::Exchange(peers.iter().flat_map(to).map(work).collect())
    }

    /// Records a call that began at a stamp, and may have had to wait for the targets to post.
    fn send_to_targets(&self, tag: i32, began: u64) {
        let work = self.messages(&lock(&self.epochs).targets, &[tag], Work::Send);
        work.end(requests::begin_without_handle(&work, began), None);
    }

    /// The flow of the exclusive or of the shared releases of one target's lock, or of those of any target.
    fn flow(&self, target: Option<c_int>, is_exclusive: bool) -> u64 {
        FIRST_LOCK_FLOW
            | Fnv::of(format_args!("{} {target:?} {is_exclusive}", self.communicator.key()))
    }

    /// Records that the call which ends now may have waited for a lock. MPI may take it in any call of the epoch.
    fn needed(&self, target: Option<c_int>, is_exclusive: bool) {
        let conflicts = [(target, true), (target, false), (None, false)];
        for (target, kind) in conflicts.into_iter().take(if is_exclusive { 3 } else { 1 }) {
            trace::add(0, EventKind::FlowIn(self.flow(target, kind)));
        }
    }
}

pub fn start(group: Handle, window: Handle, call: impl FnOnce() -> Code) -> Code {
    let began = trace::stamp();
    after(call, || {
        let window = if_traced(window)?;
        lock(&window.epochs).targets = groups::world_ranks(group)?;
        window.send_to_targets(START_TAG, began);
        Some(())
    })
}

pub fn complete(window: Handle, call: impl FnOnce() -> Code) -> Code {
    let began = trace::stamp();
    after(call, || if_traced(window).map(|window| window.send_to_targets(COMPLETE_TAG, began)))
}

pub fn post(group: Handle, window: Handle, call: impl FnOnce() -> Code) -> Code {
    let began = trace::stamp();
    after(call, || {
        let (window, origins) = (if_traced(window)?, groups::world_ranks(group)?);
        let work = window.messages(&origins, &[START_TAG, COMPLETE_TAG], Work::Expected);
        let first = requests::begin_without_handle(&work, began);
        lock(&window.epochs).exposure.replace((work, first)).map(drop)
    })
}

pub fn wait(window: Handle, call: impl FnOnce() -> Code) -> Code {
    after(call, || end_exposure(window))
}

pub fn test(window: Handle, flag: Ints, call: impl FnOnce() -> Code) -> Code {
    let call = || messages::peek(flag, call);
    after(call, || (flag.get(0) != 0).then(|| end_exposure(window))?)
}

fn end_exposure(window: Handle) -> Option<()> {
    let (work, first) = lock(&if_traced(window)?.epochs).exposure.take()?;
    work.end(first, None);
    Some(())
}

/// Locks one target in some way, or with `None` all of them.
pub fn acquire(how: Option<(c_int, c_int)>, window: Handle, call: impl FnOnce() -> Code) -> Code {
    after(call, || {
        let is_exclusive = how.is_some_and(|(kind, _)| kind == abi().lock_exclusive);
        let (window, target) = (if_traced(window)?, how.map(|(_, target)| target));
        window.needed(target, is_exclusive);
        lock(&window.epochs).locks.insert(target, is_exclusive).map(drop)
    })
}

pub fn flush(target: Option<c_int>, window: Handle, call: impl FnOnce() -> Code) -> Code {
    after(call, || {
        let window = if_traced(window)?;
        let is_exclusive = lock(&window.epochs).locks.get(&target) == Some(&true);
        window.needed(target, is_exclusive);
        Some(())
    })
}

/// The next holder may go on before this call returns, so the release is recorded at its beginning.
pub fn release(target: Option<c_int>, window: Handle, call: impl FnOnce() -> Code) -> Code {
    let held = if_traced(window).and_then(|window| {
        let is_exclusive = lock(&window.epochs).locks.remove(&target)?;
        for target in [target, None].into_iter().take(if is_exclusive { 2 } else { 1 }) {
            trace::add(0, EventKind::FlowOut(window.flow(target, is_exclusive)));
        }
        Some((window, is_exclusive))
    });
    after(call, || held.map(|(window, is_exclusive)| window.needed(target, is_exclusive)))
}

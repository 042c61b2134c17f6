//! Remembers what each request is for, until a wait or a test finds it complete.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use tau::__private::adapter::{self, Pending};

use crate::abi::abi;
use crate::arguments::{Handle, Handles, Ints, Statuses};
use crate::call::{Code, SUCCESS, after, blocked, lock};
use crate::work::Work;
use crate::{freed, polling, trace};

static REQUESTS: Mutex<Requests> =
    Mutex::new(Requests { open: BTreeMap::new(), persistent: BTreeMap::new(), latest: 0 });

/// Both maps are by handle.
struct Requests {
    open: BTreeMap<usize, Open>,
    persistent: BTreeMap<usize, Work>,
    latest: u64,
}

#[derive(Clone)]
struct Open {
    /// Unlike a handle, it is never used twice.
    number: u64,
    handle: usize,
    work: Work,
}

impl Open {
    /// Forgets it, and returns false if a later request with the same handle has done so.
    fn forget(&self) -> bool {
        let open = &mut lock(&REQUESTS).open;
        let is_there = open.get(&self.handle).is_some_and(|open| open.number == self.number);
        is_there && open.remove(&self.handle).is_some()
    }

    fn end(&self) {
        self.work.end(self.number, None);
    }

    fn complete(&self, status: Statuses) {
        // What needs no status was ended by the request that took its handle.
        if self.forget() || self.work.needs_status() {
            self.work.end(self.number, Some(status));
        }
    }
}

impl Requests {
    fn number(&mut self, work: &Work) -> u64 {
        self.latest += work.numbers();
        self.latest + 1 - work.numbers()
    }
}

fn open(handle: usize, work: Work, began: u64) {
    polling::interrupt();
    let mut requests = lock(&REQUESTS);
    let number = requests.number(&work);
    let earlier = requests.open.insert(handle, Open { number, handle, work: work.clone() });
    drop(requests);
    work.begin(number, began);
    // Libraries reuse one handle for all requests that complete immediately, so an earlier request with
    // this handle is over. If it is a receive, another thread is just completing it, and has its status.
    earlier.filter(|it| !it.work.needs_status()).inspect(Open::end);
}

/// Begins work that the program has no request for, and returns its number.
pub fn begin_without_handle(work: &Work, began: u64) -> u64 {
    let number = lock(&REQUESTS).number(work);
    work.begin(number, began);
    number
}

/// Notes that more partitions of a send are ready. Its message is sent with the last. That is recorded before
/// the call, since another thread may then complete the request.
pub fn mark_ready(request: Handle, partitions: c_int, call: impl FnOnce() -> Code) -> Code {
    let whole = match lock(&REQUESTS).open.get_mut(&request.key()) {
        Some(Open { number, work: Work::Partitions(message, left @ 1..), .. }) => {
            *left = left.saturating_sub(partitions.max(0) as u32);
            (*left == 0).then_some((*number, Work::Send(*message)))
        }
        _ => None,
    };
    whole.inspect(|(number, send)| send.begin(*number, 0));
    call()
}

/// A call that begins some work, and gives a request for it.
pub fn begin(
    request: Handles,
    call: impl FnOnce() -> Code,
    work: impl FnOnce() -> Option<Work>,
) -> Code {
    let began = trace::stamp();
    after(call, || request.get(0).zip(work()).map(|(handle, work)| open(handle.key(), work, began)))
}

/// Notes what a persistent request does each time that it is started.
pub fn prepare(request: Handles, work: Work) -> Option<()> {
    lock(&REQUESTS).persistent.insert(request.get(0)?.key(), work).map(drop)
}

fn keys(count: c_int, requests: Handles) -> impl Iterator<Item = usize> {
    (0..count.max(0) as usize).map_while(move |index| Some(requests.get(index)?.key()))
}

pub fn start(count: c_int, requests: Handles, call: impl FnOnce() -> Code) -> Code {
    let began = trace::stamp();
    let before: Vec<_> = keys(count, requests).collect();
    after(call, || {
        // Open MPI may replace a persistent request that it is still using internally with a new one.
        for (before, handle) in before.into_iter().zip(keys(count, requests)) {
            let mut known = lock(&REQUESTS);
            let Some(work) = known.persistent.remove(&before) else { continue };
            known.persistent.insert(handle, work.clone());
            drop(known);
            open(handle, work, began);
        }
        Some(())
    })
}

pub fn free(request: Handles, call: impl FnOnce() -> Code) -> Code {
    let open = request.get(0).and_then(|handle| {
        let mut known = lock(&REQUESTS);
        known.persistent.remove(&handle.key());
        known.open.remove(&handle.key())
    });
    if let Some(Open { number, handle, work }) = open.clone().filter(|it| it.work.needs_status()) {
        request.set(Handle(abi().request_null));
        freed::keep(Handle(handle), number, work);
        return SUCCESS;
    }
    open.inspect(Open::end);
    call()
}

/// Which of its requests a call completes, and where it says so.
#[derive(Clone, Copy)]
pub enum Completes {
    All,
    /// All, if it sets this flag.
    AllIf(Ints),
    /// The one with this index, which is negative for none.
    One(Ints),
    /// This many, with these indices.
    Some(Ints, Ints),
}

impl Completes {
    /// The index of each completed request, in the order of their statuses.
    fn indices(self, count: c_int) -> impl Iterator<Item = c_int> {
        let (completed, list) = match self {
            Self::All => (count, None),
            Self::AllIf(flag) => (if flag.get(0) == 0 { 0 } else { count }, None),
            Self::One(index) => (1, Some(index)),
            Self::Some(completed, indices) => (completed.get(0), Some(indices)),
        };
        (0..completed.min(count)).map(move |n| list.map_or(n, |list| list.get(n as usize)))
    }
}

/// The requests of a wait or a test, and the place for their statuses.
#[derive(Clone, Copy)]
pub struct Batch(pub c_int, pub Handles, pub Statuses);

pub fn wait(batch: Batch, completes: Completes, call: impl FnOnce(Statuses) -> Code) -> Code {
    finish(batch, completes, |open, statuses| {
        // Only MPI knows which of several is late. Readers find that out from the other ranks' counts.
        let all = open.iter().flatten().filter_map(|open| open.work.pending());
        let has_several = all.clone().nth(1).is_some();
        if has_several {
            adapter::set_awaited_requests(all.clone());
        }
        let likeliest = all.min_by_key(|pending| matches!(pending, Pending::Send { .. }));
        let code = blocked(likeliest, || call(statuses));
        if has_several {
            adapter::set_awaited_requests(std::iter::empty());
        }
        code
    })
}

pub fn test(batch: Batch, completes: Completes, call: impl FnOnce(Statuses) -> Code) -> Code {
    finish(batch, completes, |open, statuses| {
        let is_known = |index: c_int| open.get(index as usize).is_some_and(Option::is_some);
        let has_found = |&code: &Code| {
            let may_find = code == SUCCESS && open.iter().any(Option::is_some);
            may_find.then(|| completes.indices(batch.0).any(is_known))
        };
        polling::test(|| call(statuses), has_found)
    })
}

fn finish(
    Batch(count, requests, statuses): Batch,
    completes: Completes,
    call: impl FnOnce(&[Option<Open>], Statuses) -> Code,
) -> Code {
    // Copied first: the call clears the handles, which other threads may then be given.
    let known = lock(&REQUESTS);
    let open: Vec<_> = keys(count, requests).map(|key| known.open.get(&key).cloned()).collect();
    drop(known);
    statuses.or_ours(open.len().max(1), |statuses| {
        let code = call(&open, statuses);
        // After an error, only calls that have a status for each request say which went well.
        let has_errors = code != SUCCESS;
        if !has_errors || count > 1 && !matches!(completes, Completes::One(_)) {
            for (position, index) in completes.indices(count).enumerate() {
                let status = statuses.at(position);
                if let Some(Some(open)) = open.get(index as usize)
                    && (!has_errors || is_gone(open, requests, index) && status.error() == SUCCESS)
                {
                    open.complete(status);
                }
            }
        }
        if has_errors {
            let all = (0..).zip(&open).filter_map(|(index, open)| Some((index, open.as_ref()?)));
            all.filter(|&(index, open)| is_gone(open, requests, index)).for_each(|(_, open)| {
                open.forget();
            });
        }
        freed::end_completed();
        code
    })
}

fn is_gone(open: &Open, requests: Handles, index: c_int) -> bool {
    requests.get(index as usize).is_some_and(|handle| handle.key() != open.handle)
}

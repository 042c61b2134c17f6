//! Critical sections, locks, and the other waits in which one thread lets another go on.
//!
//! The threads that hold or want a lock are counted, so taking a free one is not timed.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tau_model::WaitKind;
use tau_model::runfile::layout::{halves, kind};

use super::frame::Frame;
use super::regions::{CRITICAL, CRITICAL_WAIT, Construct, LOCK_WAIT, ORDERED, ORDERED_WAIT};
use crate::on::interpose::call;
use crate::on::interpose::locks::releases::{self, Family, Waiter, index_of};
use crate::on::probes::{context, mode, named};
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::thread::RecorderGuard;
use crate::on::recording::waits::Handover;
use crate::on::storage::region::Region;
use crate::on::system::cell::Word;
use crate::on::system::clock;

/// After so many short runs in a row, a critical section is no longer timed, until a thread waits long for it.
const SHORT_RUNS: u64 = 1000;
const SHORT_NS: f64 = 2e3;
const LONG_WAIT_NS: f64 = 2e5;

/// The locks whose addresses have one hash.
#[repr(align(64))]
struct Lock {
    /// How many threads hold or want them, paired with the number of their releases.
    users: AtomicU64,
    short_runs: Word,
}

const LOCKS: usize = 1 << 10;
const DEPTH: usize = 8;

static ALL: [Lock; LOCKS] =
    [const { Lock { users: AtomicU64::new(0), short_runs: Word::new(0) } }; LOCKS];

thread_local! {
    /// For each open section that is timed, its node and when it began.
    static SECTIONS: [Cell<Option<(&'static Node, u64)>>; DEPTH] =
        const { [const { Cell::new(None) }; DEPTH] };
    static OPEN_SECTIONS: Cell<usize> = const { Cell::new(0) };
}

fn lock_at(address: usize) -> &'static Lock {
    &ALL[index_of(address, LOCKS)]
}

fn nanoseconds_since(tick: u64) -> f64 {
    clock::rough().saturating_sub(tick) as f64 * clock::tick_ns()
}

/// Makes a call that takes the lock at `address`.
#[inline(always)]
fn acquire(wait: &'static Construct, address: usize, call: impl FnOnce()) {
    let (lock, began) = (lock_at(address), clock::rough());
    let (users, releases) = halves(lock.users.fetch_add(1, Relaxed));
    let region = if users == 0 { None } else { wait.here(0) };
    let node = region.and_then(|region| open(region, None));
    call();
    // Another thread may have come later and still have got the lock first.
    let is_overtaken = users == 0 && halves(lock.users.load(Relaxed)).1 != releases;
    let node = if is_overtaken { wait.here(0).and_then(|it| open(it, Some(began))) } else { node };
    if node.and_then(|node| close(node, WaitKind::Lock, address)).is_some()
        && nanoseconds_since(began) > LONG_WAIT_NS
    {
        lock.short_runs.set(0);
    }
}

/// Opens a wait now, or else at an earlier tick.
fn open(region: &'static Region, began: Option<u64>) -> Option<&'static Node> {
    let recorder = RecorderGuard::enter()?;
    let now = clock::now();
    let began = began.map_or(now, |began| {
        // A signal handler may have made timed calls meanwhile.
        let ran_for = recorder.top().span_until(now).exclusive;
        began.clamp(now.saturating_sub(ran_for), now)
    });
    recorder.open_region(region, began, Opening::Call).map(|_| recorder.top())
}

/// Closes a wait, and charges it to the releases at `address` meanwhile.
fn close(node: &'static Node, kind: WaitKind, address: usize) -> Option<()> {
    let recorder = RecorderGuard::enter().filter(|it| ptr::eq(it.top(), node))?;
    let now = clock::now();
    let began = now.saturating_sub(node.span_until(now).inclusive);
    let waiter = Waiter::new(Family::Locks, address);
    let most = if matches!(kind, WaitKind::Lock) { usize::MAX } else { 1 };
    recorder.waited_for((began, now), kind, None, waiter.releases_since(began).take(most));
    recorder.close(now, Closing::End);
    Some(())
}

/// Notes that the calling function lets those go on that wait at `address`.
#[inline(always)]
fn note_release(address: usize) -> Option<()> {
    let stack = call::recorder().filter(|_| LOCK_WAIT.is_selected())?.native_stack();
    let flow = context::flow_out();
    let recorder = RecorderGuard::enter()?;
    releases::add(address, recorder.release_at(flow, stack.place(), clock::now()));
    Some(())
}

#[inline(always)]
pub fn set(address: usize, call: impl FnOnce()) {
    acquire(&LOCK_WAIT, address, call);
}

/// Notes the result of an attempt to take a lock.
pub fn tested(address: usize, result: i32) -> i32 {
    if result != 0 {
        lock_at(address).users.fetch_add(1, Relaxed);
    }
    result
}

/// Notes that a lock is about to be released.
#[inline(always)]
pub fn unset(address: usize) {
    const ONE_MORE_RELEASE_AND_ONE_USER_LESS: u64 = (1 << 32) - 1;
    let before = lock_at(address).users.fetch_add(ONE_MORE_RELEASE_AND_ONE_USER_LESS, Relaxed);
    if halves(before).0 != 1 {
        note_release(address);
    }
}

#[inline(always)]
pub fn begin_critical(address: usize, call: impl FnOnce()) {
    acquire(&CRITICAL_WAIT, address, call);
    begin_section(&CRITICAL, address);
}

#[inline(always)]
pub fn end_critical(address: usize) {
    unset(address);
    end_section(address);
}

/// Times a section, so that samples tell what ran inside it.
#[inline(always)]
fn begin_section(construct: &'static Construct, address: usize) {
    let depth = OPEN_SECTIONS.replace(OPEN_SECTIONS.get().wrapping_add(1));
    if depth < DEPTH {
        let is_timed = lock_at(address).short_runs.get() < SHORT_RUNS;
        let region = if is_timed { construct.here(0) } else { None };
        let open = region.filter(|&region| named::begin(region) != 0);
        SECTIONS.with(|all| all[depth].set(open.map(|_| (local::top(), clock::rough()))));
    }
}

fn end_section(address: usize) -> Option<()> {
    OPEN_SECTIONS.set(OPEN_SECTIONS.get().checked_sub(1)?);
    let (node, began) = SECTIONS.with(|all| all.get(OPEN_SECTIONS.get())?.take())?;
    let (region, short_runs) = (node.region(), &lock_at(address).short_runs);
    mode::end(region.token());
    short_runs.set(if nanoseconds_since(began) < SHORT_NS { short_runs.get() + 1 } else { 0 });
    if short_runs.get() == SHORT_RUNS && !region.site.was_too_hot.get() {
        region.site.was_too_hot.set(true);
        local::with_process(|it| it.define(kind::PARTLY_COUNTED, [region.id.into(), 0], &[]));
    }
    Some(())
}

/// What the threads of the calling one's team wait on when they take turns, if it is in a recorded region.
fn team_address() -> Option<usize> {
    Frame::current().barriers.map(|barriers| ptr::from_ref(barriers).addr())
}

/// Makes a call that may wait until another thread of the team [passes the turn on](pass_turn).
#[inline(always)]
pub fn wait_for_turn<T>(wait: &'static Construct, kind: WaitKind, call: impl FnOnce() -> T) -> T {
    let Some(address) = team_address() else { return call() };
    let node = wait.here(0).and_then(|region| open(region, None));
    let result = call();
    node.and_then(|node| close(node, kind, address));
    result
}

#[inline(always)]
pub fn pass_turn() {
    team_address().and_then(note_release);
}

#[inline(always)]
pub fn begin_ordered(call: impl FnOnce()) {
    wait_for_turn(&ORDERED_WAIT, WaitKind::Lock, call);
    begin_section(&ORDERED, team_address().unwrap_or(0));
}

#[inline(always)]
pub fn end_ordered() {
    pass_turn();
    end_section(team_address().unwrap_or(0));
}

/// Makes a call that waits for an earlier iteration of a loop. Every iteration makes one, so it is recorded only
/// if it was not short.
#[inline(always)]
pub fn wait_for_iteration(call: impl FnOnce()) {
    let (began, address) = (clock::rough(), team_address().unwrap_or(0));
    call();
    let (length, short_runs) = (nanoseconds_since(began), &lock_at(address).short_runs);
    if length > SHORT_NS
        && let Some(node) = ORDERED_WAIT.here(0).and_then(|region| open(region, Some(began)))
    {
        close(node, WaitKind::Task, address);
    }
    match short_runs.get() {
        1.. if length > LONG_WAIT_NS => short_runs.set(0),
        count @ ..SHORT_RUNS if length <= SHORT_NS => short_runs.set(count + 1),
        _ => {}
    }
}

/// Notes the end of such an iteration, unless the team's waits for those have long been short.
pub fn end_iteration() -> Option<()> {
    let address = team_address().filter(|&it| lock_at(it).short_runs.get() < SHORT_RUNS)?;
    let (flow, recorder) = (context::flow_out(), RecorderGuard::enter()?);
    let releaser = recorder.releaser(recorder.current());
    releases::add(address, Handover { at: clock::now(), flow, releaser, site: 0 });
    Some(())
}

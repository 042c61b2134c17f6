//! Finds the waits in calls that need not wait: a launch into a full queue, and a loop of queries.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use tau::__private::adapter::device::{Done, Wait};
use tau::__private::adapter::{self, EventKind};
use tau_system::polling::Failures;

use super::shared::lock;

/// A call that sends work and takes this long is taken to have waited for the device.
pub const BLOCKED: Duration = Duration::from_micros(50);
/// No queue is full with fewer launches than this. The driver's holds about a thousand.
pub const LEAST_BACKLOG: u32 = 64;
/// A full queue slows each launch. One slow launch alone has more likely been interrupted, unless it takes this long.
const BLOCKED_ALONE: Duration = Duration::from_millis(1);
/// Behind short kernels, each launch waits only a little. So many in a row must then take three times the shortest.
const STREAK: u32 = 8;
const MAX_KNOWN: usize = 1 << 16;

/// What has been slow to launch before. The first launch of a kernel may load its code instead of waiting.
static KNOWN: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

thread_local! {
    /// The thread's shortest launch, and how many of the latest were much longer.
    static LAUNCHES: Cell<(Duration, u32)> = const { Cell::new((BLOCKED, 0)) };
    /// Its queries that have found unfinished work, and when the first began.
    static QUERIES: Cell<Option<(Failures, Wait)>> = const { Cell::new(None) };
}

/// Whether a launch of `code` that took this long, behind many others, has waited for room.
pub fn was_queue_full(code: usize, length: Duration) -> bool {
    let (shortest, streak) = LAUNCHES.get();
    let is_slow = length > (3 * shortest).max(BLOCKED / 5);
    let streak = if is_slow { streak.saturating_add(1) } else { 0 };
    LAUNCHES.set((shortest.min(length), streak));
    let least = if streak > 1 { BLOCKED } else { BLOCKED_ALONE };
    (length >= least || streak >= STREAK) && {
        let mut known = lock(&KNOWN);
        known.len() >= MAX_KNOWN || !known.insert(code)
    }
}

/// Call it as any call of the driver begins.
pub fn before_call(is_query: bool) {
    let still_idle = |(failures, wait): (Failures, _)| Some((failures.if_still_idle()?, wait));
    QUERIES.set(QUERIES.get().filter(|_| is_query).and_then(still_idle));
}

/// Notes the result of a query about this work, which began at `wait`.
pub fn after_query(wait: Wait, awaited: &[Done], has_ended: bool) {
    let before = QUERIES.take();
    if !has_ended {
        if before.is_none() {
            adapter::record(EventKind::Polling(false));
        }
        let failures = Failures::with_another(before.map(|it| it.0));
        QUERIES.set(Some((failures, before.map_or(wait, |it| it.1))));
    } else if let Some((_, first)) = before.filter(|it| it.0.are_polling()) {
        adapter::record(EventKind::Polling(true));
        first.end(awaited);
    }
}

#[test]
fn one_launch_that_is_a_little_slow_has_not_waited() {
    let lengths = [2000, 4, 4, 80, 4, 80, 80, 4, 2000].map(Duration::from_micros);
    let waited = lengths.map(|length| u8::from(was_queue_full(1, length)));
    assert_eq!(waited, [0, 0, 0, 0, 0, 0, 1, 0, 1]);
}

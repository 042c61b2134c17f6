//! Ranges of two kinds: those that nest on a thread, and those that any thread may end.

use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tau::__private::adapter::{self, Token, device};
use tau::{Interval, Timer, Track};

/// Ranges that nest deeper than this are not timed.
const MAX_DEPTH: usize = 256;

/// A thread's open ranges, each with the number of its stack. It has no destructor, so that ranges
/// also work in the destructors of others.
struct Open {
    ranges: [(u32, Token, Option<Timer>); MAX_DEPTH],
    depth: usize,
}

thread_local! {
    static OPEN: RefCell<Open> = const { RefCell::new(Open { ranges: [(0, 0, None); MAX_DEPTH], depth: 0 }) };
}

impl Open {
    fn kept(&mut self) -> &mut [(u32, Token, Option<Timer>)] {
        &mut self.ranges[..self.depth.min(MAX_DEPTH)]
    }

    fn level(&mut self, stack: u32) -> usize {
        let kept = self.kept().iter().filter(|range| range.0 == stack).count();
        kept + self.depth.saturating_sub(MAX_DEPTH)
    }
}

/// Begins a range on one of this thread's stacks, and returns its level there, from 0.
pub fn push(stack: u32, timer: Timer) -> Option<usize> {
    OPEN.with(|open| {
        let open = &mut *open.try_borrow_mut().ok()?;
        let level = open.level(stack);
        match open.ranges.get_mut(open.depth) {
            Some(range) => *range = (stack, adapter::begin(timer), Some(timer)),
            None => {
                device::report_lost("a range was left out: over 256 were open on its thread", 1)
            }
        }
        open.depth += 1;
        Some(level)
    })
}

/// Ends the innermost range of a stack, if it has one, and returns its level.
pub fn pop(stack: u32) -> Option<usize> {
    OPEN.with(|open| {
        let open = &mut *open.try_borrow_mut().ok()?;
        if open.depth <= MAX_DEPTH {
            let at = open.kept().iter().rposition(|range| range.0 == stack)?;
            // Later ranges of other stacks go on, but timers must nest.
            open.kept()[at..].iter().rev().for_each(|range| end_call(range.1));
            for (_, token, timer) in &mut open.kept()[at + 1..] {
                *token = timer.filter(|_| *token != 0).map_or(0, adapter::begin_again);
            }
            open.kept()[at..].rotate_left(1);
        }
        open.depth -= 1;
        Some(open.level(stack))
    })
}

/// Ends a call, unless it was not timed.
pub fn end_call(token: Token) {
    if token != 0 {
        adapter::end(token);
    }
}

/// The ranges that any thread may end, each at the place that its id gives. No thread ever waits for
/// one of these locks, so a `fork` may leave one held.
static STARTED: [Mutex<Option<(u64, Interval)>>; PLACES] = [const { Mutex::new(None) }; PLACES];
/// A track has fewer lanes than this.
const PLACES: usize = 1024;

/// Begins a range on a track, and returns an id for [`end`]. That is never 0.
pub fn start(track: &str, timer: Timer) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let take = |_| {
        let id = NEXT.fetch_add(1, Relaxed);
        let mut place = STARTED[id as usize % PLACES].try_lock().ok().filter(|it| it.is_none())?;
        *place = Some((id, Track::new(track).begin(timer)));
        Some(id)
    };
    (0..PLACES).find_map(take).unwrap_or_else(|| {
        device::report_lost("a range was left out: too many had been started and not ended", 1);
        u64::MAX
    })
}

/// Ends a range. An id that is unknown, or that has been ended, is ignored.
pub fn end(id: u64) {
    // Another thread holds the lock only for a moment, to see that the place is taken.
    const TRIES: usize = 10_000;
    let lock =
        |_| STARTED[id as usize % PLACES].try_lock().map_err(|_| std::thread::yield_now()).ok();
    if let Some(mut place) = (0..TRIES).find_map(lock) {
        place.take_if(|(started, _)| *started == id);
    }
}

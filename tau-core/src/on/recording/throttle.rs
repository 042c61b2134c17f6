//! Decides which calls are only counted, because they are too short to be worth timing.
//!
//! Each node is decided by itself, in constant time. The hot path only compares the node's timed calls
//! with `review_at`. A review then looks at the calls since the one before. The way back is in `looks`.

use super::node::{Node, TimerState};
use super::recorder::Recorder;
use crate::definition::Kind;
use crate::on::storage::region::SiteInfo;
use crate::on::system::cell::Word;
use crate::on::system::clock;
use crate::on::system::settings::{self, Throttle};

/// The most calls between two reviews of a node.
const REVIEW_PERIOD: u64 = 64;
/// The share of a thread's time that timed calls may cost, and the nanoseconds that they may cost
/// besides. Beyond that the thread is over its budget.
const BUDGET: f64 = 0.01;
const ALLOWANCE_NS: f64 = 1e6;
/// Over the budget, a timer is throttled after this many calls, if a call is shorter than so many probes.
const FEW_CALLS: u64 = 16;
const SHORT_IN_PROBES: f64 = 300.0;

/// What probes cost here: the ticks that an empty call adds to itself, to its caller, and to its
/// caller when it is only counted. The first three are for timers marked by hand, and the others for
/// automatic ones.
pub static COSTS: [[Word; 3]; 2] = [const { [const { Word::new(0) }; 3] }; 2];

/// The costs of a probe at `site`.
pub fn costs_at(site: &SiteInfo) -> [f64; 3] {
    COSTS[usize::from(site.automatic.get())].each_ref().map(Word::float)
}

/// The limits that apply to a site, if its calls may be counted.
fn limits_at(site: &SiteInfo) -> Option<Throttle> {
    let settings = settings::get();
    let limits = if site.automatic.get() { settings.throttle_automatic } else { settings.throttle };
    limits.filter(|_| site.kind == Kind::Timer && site.times_calls() && !site.polled.get())
}

/// Calls at `site` that average more ticks than this are long, whatever the state of the budget.
pub fn long_call(site: &SiteInfo) -> f64 {
    let ([inside, outside, _], limits) = (costs_at(site), limits_at(site));
    let limit = limits.map_or(0.0, |limits| limits.per_call_ns / clock::tick_ns());
    2.0 * limit.max(SHORT_IN_PROBES * (inside + outside))
}

/// The `review_at` of a new node.
pub(super) fn first_review(timer: &TimerState) -> u64 {
    match limits_at(timer.region.site) {
        Some(_) if timer.throttled.get() => Node::COUNTED,
        Some(_) => 1,
        None => u64::MAX,
    }
}

impl Recorder {
    /// Whether the call that is about to begin at `node` is only to be counted.
    #[inline]
    pub fn throttles(&self, node: &Node, now: u64) -> bool {
        if !node.is_counted() && node.calls.get() >= node.review_at.get() {
            node.review_at.set(self.review(node, now));
        }
        node.is_counted()
    }

    /// Returns the node's new `review_at`.
    #[cold]
    fn review(&self, node: &Node, now: u64) -> u64 {
        let (detail, calls) = (node.detail(), node.calls.get());
        let (timer, site) = (detail.timer, node.region().site);
        let Some(limits) = limits_at(site) else { return u64::MAX };
        let [inside, outside, _] = costs_at(site);
        let new_calls = calls - detail.reviewed_calls.get();
        detail.reviewed_calls.set(calls);
        timer.reviewed_calls.add(new_calls);
        self.spent_on_timing.add((new_calls as f64 * (inside + outside)) as u64);

        // The inner calls of a recursion add no inclusive time. So they are judged together with the
        // outer ones, by how often the timer is called while it is open.
        let totals = match timer.cyclic.get() {
            true if timer.open.get() > 0 => [timer.calls.get(), timer.time.get().wrapping_add(now)],
            true => [timer.calls.get(), timer.time.get()],
            false => [calls, node.inclusive.get()],
        };
        let [count, time] = [0, 1].map(|i| totals[i].saturating_sub(detail.reviewed[i].get()));
        detail.reviewed.iter().zip(totals).for_each(|(word, total)| word.set(total));
        // Where metrics need system calls, the probe alone can take longer than the limit.
        let mean = time as f64 / count as f64 - inside;

        let seen = timer.reviewed_calls.get();
        let is_short = seen > limits.calls && mean * clock::tick_ns() < limits.per_call_ns;
        let is_costly = seen >= FEW_CALLS && mean < SHORT_IN_PROBES * (inside + outside);
        if is_short || is_costly && self.is_over_budget(now) {
            timer.throttled.set(true);
            return Node::COUNTED;
        }
        let to_go = limits.calls.checked_sub(seen).map_or(u64::MAX, |left| left.saturating_add(1));
        calls + calls.clamp(1, REVIEW_PERIOD).min(to_go)
    }

    fn is_over_budget(&self, now: u64) -> bool {
        let elapsed = now.saturating_sub(self.began.get()) as f64;
        self.spent_on_timing.get() as f64 > BUDGET * elapsed + ALLOWANCE_NS / clock::tick_ns()
    }
}

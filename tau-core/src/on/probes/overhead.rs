//! Measures what the probes cost here. Reports state and subtract that, and throttling budgets it.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tau_model::runfile::layout::header;
use tau_system::Once;

use super::InlineScope;
use super::compact::CompactScope;
use super::mode::{self, mode};
use super::site::{Describe, Description, Site};
use super::slow::Callee;
use crate::definition::Kind;
use crate::on::recording::node::Node;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::throttle::COSTS;
use crate::on::storage::process::HEADER;
use crate::on::storage::region::{CALIBRATION, SiteInfo};
use crate::on::system::cell::{Link, Word};
use crate::on::system::table::Key;
use crate::on::system::{clock, settings};

const CALLS: u64 = 32;
/// Counted calls are so short that the clock's own cost would show in a batch of `CALLS`.
const COUNTED_CALLS: u64 = 256;

static SITE: Site = Site::new(SiteInfo::new(Kind::Timer, "", ""), |_, _| 0);

/// Measures the [`COSTS`] of one kind of probe.
struct Measurement(fn() -> Option<[f64; 3]>);

static BY_HAND: Measurement = Measurement(|| {
    measure(Key::of(&CALIBRATION), || mode::end((mode().start)(black_box(&CALIBRATION))))
});
static INLINE: Measurement =
    Measurement(|| measure_automatic(|site, describe| drop(InlineScope::begin(site, describe))));
static COMPACT: Measurement =
    Measurement(|| measure_automatic(|site, describe| drop(CompactScope::begin(site, describe))));

/// What has given each of the [`COSTS`], unless an adapter has.
static TAKEN: [Link<Measurement>; 2] = [const { Link::none() }; 2];
/// When this process began to record.
static BEGAN: Word = Word::new(0);

/// Measures the costs, unless that has been done, and puts them into the run file.
pub fn record() {
    static MEASURED: Once<()> = Once::new();
    BEGAN.set(clock::now());
    MEASURED.get_or_init(|| {
        take(false, &BY_HAND);
        if settings::get().throttle_automatic.is_some() {
            take(true, &INLINE);
        }
    });
    publish();
}

/// Measures the automatic probes again, the first time that the program turns out to have the costlier kind.
pub fn record_for_compact_probes() {
    static IS_MEASURED: AtomicBool = AtomicBool::new(false);
    if !IS_MEASURED.swap(true, Relaxed) {
        take(true, &COMPACT);
        publish();
    }
}

/// A measurement takes microseconds, for all of which the processor may have been slow. So a run that is not very
/// short repeats it at its end, and replaces the costs that were far too high.
pub fn check_at_exit() {
    const SHORTEST_RUN_NS: f64 = 50e6;
    if clock::now().saturating_sub(BEGAN.get()) as f64 * clock::tick_ns() < SHORTEST_RUN_NS {
        return;
    }
    for (words, measurement) in COSTS.iter().zip(&TAKEN) {
        let again = measurement.get().and_then(|it| it.0()).unwrap_or_default();
        words.iter().zip(again).for_each(|(it, again)| it.set_float(checked(it.float(), again)));
    }
    publish();
}

fn checked(first: f64, again: f64) -> f64 {
    const TOO_HIGH: f64 = 1.8;
    if again > 0.0 && first > TOO_HIGH * again { again } else { first }
}

fn take(automatic: bool, measurement: &'static Measurement) {
    if let Some(costs) = measurement.0() {
        keep(automatic, costs, Some(measurement));
    }
}

fn measure_automatic(call: impl Fn(&'static Site, Describe)) -> Option<[f64; 3]> {
    let describe: Describe =
        black_box(|| Description { site: &SITE, closure: "", compute_name: None });
    SITE.set(Some(mode().enter));
    measure(describe.key(), || call(&SITE, describe))
}

/// Measures an adapter's probe. `calls` makes that many calls of the calibration timer through it. From
/// then on, its costs are taken for all automatic timers, or for all others.
pub fn record_for_adapter(automatic: bool, calls: impl Fn(u64)) {
    CALIBRATION.site.selected.set(true);
    CALIBRATION.site.was_selected.set(true);
    if let Some(costs) = measure_batches(Key::of(&CALIBRATION), calls) {
        keep(automatic, costs, None);
        publish();
    }
}

fn publish() {
    let Some(words) = HEADER.get() else { return };
    for (costs, first) in COSTS.iter().zip([header::PROBE_COST, header::AUTOMATIC_PROBE_COST]) {
        costs.iter().zip(&words[first..]).for_each(|(cost, word)| word.set(cost.get()));
    }
}

fn keep(automatic: bool, costs: [f64; 3], measurement: Option<&'static Measurement>) {
    TAKEN[usize::from(automatic)].set(measurement);
    let words = COSTS[usize::from(automatic)].iter();
    words.zip(costs).for_each(|(word, cost)| word.set_float(cost));
}

/// Makes calls through a real probe, on a recorder that is not in the run file. `key` is the one
/// under which that probe looks for its node.
fn measure(key: Key, call: impl Fn()) -> Option<[f64; 3]> {
    measure_batches(key, |calls| (0..calls).for_each(|_| call()))
}

fn measure_batches(key: Key, make_calls: impl Fn(u64)) -> Option<[f64; 3]> {
    if clock::is_scripted() {
        return None;
    }
    thread::with_scratch_recorder(|| {
        let node: &Node = RecorderGuard::enter()?.child(key, &CALIBRATION)?;
        let batch = |calls: u64| {
            let (inside, began) = (node.exclusive.get(), clock::now());
            make_calls(calls);
            [clock::now().saturating_sub(began), node.exclusive.get().wrapping_sub(inside)]
        };
        // The median avoids both batches with cold caches and unusually lucky ones.
        let median = |calls: u64| {
            let mut batches: [_; 7] = std::array::from_fn(|_| batch(calls));
            batches.sort_unstable();
            batches[3].map(|ticks| ticks as f64 / calls as f64)
        };
        node.review_at.set(u64::MAX);
        batch(CALLS);
        let [whole, inside] = median(CALLS);
        node.review_at.set(Node::COUNTED);
        let counted = if settings::get().has_cursors() { median(COUNTED_CALLS)[0] } else { 0.0 };
        Some([inside, (whole - inside).max(0.0), counted])
    })?
}

#[test]
fn only_a_cost_that_was_far_too_high_is_replaced() {
    for (first, again, kept) in
        [(11.3, 4.9, 4.9), (4.9, 11.3, 4.9), (7.5, 4.9, 7.5), (4.9, 0.0, 4.9)]
    {
        assert_eq!(checked(first, again), kept);
    }
}

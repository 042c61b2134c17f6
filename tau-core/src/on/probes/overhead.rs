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
use crate::on::system::table::Key;
use crate::on::system::{clock, settings};

const CALLS: u64 = 32;
/// Counted calls are so short that the clock's own cost would show in a batch of `CALLS`.
const COUNTED_CALLS: u64 = 256;

static SITE: Site = Site::new(SiteInfo::new(Kind::Timer, "", ""), |_, _| 0);

/// Measures the costs, unless that has been done, and puts them into the run file.
pub fn record() {
    static MEASURED: Once<()> = Once::new();
    MEASURED.get_or_init(|| {
        let by_hand = || mode::end((mode().start)(black_box(&CALIBRATION)));
        keep(false, measure(Key::of(&CALIBRATION), by_hand));
        if settings::get().throttle_automatic.is_some() {
            keep(
                true,
                measure_automatic(|site, describe| drop(InlineScope::begin(site, describe))),
            );
        }
    });
    publish();
}

/// Measures the automatic probes again, the first time that the program turns out to have the costlier kind.
pub fn record_for_compact_probes() {
    static IS_MEASURED: AtomicBool = AtomicBool::new(false);
    if !IS_MEASURED.swap(true, Relaxed)
        && let costs @ Some(_) =
            measure_automatic(|site, describe| drop(CompactScope::begin(site, describe)))
    {
        keep(true, costs);
        publish();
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
    if let costs @ Some(_) = measure_batches(Key::of(&CALIBRATION), calls) {
        keep(automatic, costs);
        publish();
    }
}

fn publish() {
    let Some(words) = HEADER.get() else { return };
    for (costs, first) in COSTS.iter().zip([header::PROBE_COST, header::AUTOMATIC_PROBE_COST]) {
        costs.iter().zip(&words[first..]).for_each(|(cost, word)| word.set(cost.get()));
    }
}

fn keep(automatic: bool, costs: Option<[f64; 3]>) {
    let words = COSTS[usize::from(automatic)].iter();
    words.zip(costs.unwrap_or_default()).for_each(|(word, cost)| word.set_float(cost));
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

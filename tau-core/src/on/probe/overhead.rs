//! Measures what a probe costs here, so that reports can state and subtract it.

use std::hint::black_box;

use tau_system::Once;

use super::fast;
use super::mode::mode;
use crate::on::base::clock;
use crate::on::base::table::Key;
use crate::on::process::region::PRACTICE;
use crate::on::record::node::Node;
use crate::on::record::thread;

const CALLS: u64 = 32;

/// The ticks that an empty call adds to itself, to its caller, and to its caller when throttled.
/// The calls go through the real probes, on a recorder that is not in the run file.
pub fn costs() -> [f64; 3] {
    static COSTS: Once<[f64; 3]> = Once::new();
    *COSTS.get_or_init(|| (!clock::is_scripted()).then(measure).flatten().unwrap_or_default())
}

fn measure() -> Option<[f64; 3]> {
    thread::practise(|| {
        let calls =
            |count| (0..count).for_each(|_| fast::end((mode().start)(black_box(&PRACTICE))));
        calls(CALLS);
        let node: &Node = thread::top().children.get(Key::of(&PRACTICE))?;
        let batch = || {
            let (inside, began) = (node.exclusive.get(), clock::now());
            calls(CALLS);
            (clock::now().saturating_sub(began), node.exclusive.get().wrapping_sub(inside))
        };
        // The median batch: neither a cold one nor one that the processor made the best of.
        let median = || {
            let mut batches: [_; 7] = std::array::from_fn(|_| batch());
            batches.sort_unstable();
            batches[3]
        };
        node.review_at.set(u64::MAX);
        let (whole, inside) = median();
        node.throttle();
        let (throttled, _) = median();
        Some([inside, whole.saturating_sub(inside), throttled].map(|t| t as f64 / CALLS as f64))
    })?
}

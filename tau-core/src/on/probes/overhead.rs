//! Measures what a probe costs here, so that reports can state and subtract it.

use std::hint::black_box;

use tau_system::Once;

use super::mode::{self, mode};
use crate::on::recording::node::Node;
use crate::on::recording::{local, thread};
use crate::on::storage::region::CALIBRATION;
use crate::on::system::clock;
use crate::on::system::table::Key;

const CALLS: u64 = 32;

/// The ticks that an empty call adds to itself, to its caller, and to its caller when throttled.
/// The calls go through the real probes, on a recorder that is not in the run file.
pub fn costs() -> [f64; 3] {
    static COSTS: Once<[f64; 3]> = Once::new();
    *COSTS.get_or_init(|| (!clock::is_scripted()).then(measure).flatten().unwrap_or_default())
}

fn measure() -> Option<[f64; 3]> {
    thread::with_scratch_recorder(|| {
        let calls =
            |count| (0..count).for_each(|_| mode::end((mode().start)(black_box(&CALIBRATION))));
        calls(CALLS);
        let node: &Node = local::top().children.get(Key::of(&CALIBRATION))?;
        let batch = || {
            let (inside, began) = (node.exclusive.get(), clock::now());
            calls(CALLS);
            (clock::now().saturating_sub(began), node.exclusive.get().wrapping_sub(inside))
        };
        // The median avoids both batches with cold caches and unusually lucky ones.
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

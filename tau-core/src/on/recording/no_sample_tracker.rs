//! Stands in for `sample_tracker` on systems where no samples are taken.

use super::node::Node;

pub struct SampleTracker;

pub static UNTRACKED: SampleTracker = SampleTracker;

pub fn for_this_thread() -> &'static SampleTracker {
    &UNTRACKED
}

impl SampleTracker {
    pub fn moves_to(&self, _: &'static Node) -> bool {
        true
    }

    pub fn mark_and_move_to(&self, _: &'static Node) {}
}

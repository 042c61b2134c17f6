//! Charges metrics other than time to a thread's nodes. Their timers never take the hot path.

use tau_model::EventKind;
use tau_model::runfile::layout::{kind, measures as layout, pair};

use super::node::Node;
use super::recorder::Recorder;
use crate::on::base::cell::{Flag, Word};
use crate::on::output::store::Store;
use crate::on::process::metrics::{self, COUNT};

/// A thread's readings. A logical track has none.
#[derive(Default)]
pub struct Meter {
    pub is_on: Flag,
    /// The last reading of each metric, and how much of it the thread's nodes have been charged.
    last: [Word; COUNT],
    charged: [Word; COUNT],
}

/// One node's measures block.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Measures {
    header: Word,
    owner: Word,
    figures: [[Word; layout::STRIDE]; COUNT],
}

impl Measures {
    pub fn add_to(store: &mut Store, thread: u32, node: u32) -> Option<&'static Self> {
        let measures = Self { owner: Word::new(pair(thread, node)), ..Self::default() };
        store.add(kind::MEASURES, measures, |measures| &measures.header)
    }
}

impl Recorder {
    /// Charges the innermost node with what was counted since a frame last opened or closed.
    #[inline]
    pub(super) fn read_meter(&self, now: u64) {
        if !self.meter.is_on.get() {
            return;
        }
        let (Meter { last, charged, .. }, top) = (&self.meter, self.top().detail().measures.get());
        for (i, reading) in metrics::read().into_iter().enumerate() {
            if let Some(top) = top {
                let more = reading.wrapping_sub(last[i].get());
                top.figures[i][layout::EXCLUSIVE].add(more);
                charged[i].add(more);
            }
            last[i].set(reading);
            self.trace(now, &EventKind::Metric { metric: i as u32, value: charged[i].get() });
        }
    }

    /// Begins or ends the inclusive values of a node that has just been opened or closed.
    #[inline]
    pub(super) fn meter_inclusive(&self, node: &'static Node, opened: bool) {
        let Some(measures) = node.detail().measures.get() else { return };
        let outermost =
            super::tree::open_calls(node).map(|open| open.is_none_or(|n| n == opened.into()));
        for (figures, charged) in measures.figures.iter().zip(&self.meter.charged) {
            let change = if opened { charged.get().wrapping_neg() } else { charged.get() };
            let words = [layout::INCLUSIVE, layout::PATH_INCLUSIVE].into_iter().zip(outermost);
            words.filter(|word| word.1).for_each(|(word, _)| figures[word].add(change));
        }
    }
}

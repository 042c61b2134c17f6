//! Gives every push and pop the totals of all quantities, as [`EventKind::Metric`] promises.
//!
//! The file has a quantity's total only where it changed, so that other calls stay on the hot path.

use crate::{Event, EventKind, EventStream, Problem};

pub struct WithTotals<S> {
    inner: S,
    /// Each quantity's index in the run, and its latest total.
    totals: Vec<(u32, u64)>,
    batch: Vec<Event>,
}

impl<S> WithTotals<S> {
    pub fn new(inner: S, quantities: impl Iterator<Item = u32>) -> Self {
        Self { inner, totals: quantities.map(|metric| (metric, 0)).collect(), batch: Vec::new() }
    }
}

impl<S: EventStream> EventStream for WithTotals<S> {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        // The caller takes an empty batch for the end of the stream, so read on if a batch held
        // only totals.
        let start = out.len();
        while out.len() == start {
            self.inner.read(&mut self.batch, limit.div_ceil(1 + self.totals.len()), problems);
            if self.batch.is_empty() {
                return;
            }
            for event @ Event { time, kind } in self.batch.drain(..) {
                use EventKind::*;
                if let Metric { metric, value } = kind
                    && let Some(total) = self.totals.iter_mut().find(|total| total.0 == metric)
                {
                    total.1 = value;
                    continue;
                }
                if matches!(kind, Enter(_) | Exit(_) | Suspend(_) | Resume { .. }) {
                    let totals =
                        self.totals.iter().map(|&(metric, value)| Metric { metric, value });
                    out.extend(totals.map(|kind| Event { time, kind }));
                }
                out.push(event);
            }
        }
    }
}

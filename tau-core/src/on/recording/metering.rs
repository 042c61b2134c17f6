//! Charges a thread's counters to its nodes. While there are counters, no timer takes the hot path.

use tau_model::EventKind;
use tau_model::runfile::layout::{kind, measures as layout, pair};

use super::counters::change::Change;
use super::counters::plan;
use super::counters::reader::CounterReader;
use super::node::Node;
use super::node_metrics::{CounterWords, Measures};
use super::recorder::Recorder;
use super::recursion;
use crate::on::storage::process::{self, Process};
use crate::on::system::cell::Word;

/// The groups of a hybrid CPU are read one after the other, so their times never quite add up. A
/// counter that missed no more than this many nanoseconds is taken to have missed nothing.
const READ_SKEW: u64 = 5000;

impl Recorder {
    #[inline]
    pub(super) fn has_counters(&self) -> bool {
        self.counters.get().is_some()
    }

    /// Lets another thread close its calls once the recording has ended, unless it returns false. Only a thread
    /// itself can read its counters, and a recursive call would need them.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn give_up_counters(&self) -> bool {
        let is_recursive =
            |it: &Node| it.detail().parent.is_some() && it.detail().timer.cyclic.get();
        if !self.stack().any(is_recursive) {
            self.counters.set(None);
        }
        !self.has_counters()
    }

    /// Begins to count for the calling thread, which is inside the runtime.
    pub(super) fn start_counters(&self) {
        let new = || CounterReader::new(plan::get()?, &mut process::lock().arena);
        self.counters.set(self.counters.get().or_else(new));
        self.counters.get().map(CounterReader::start);
    }

    pub(super) fn stop_counters(&self) {
        self.counters.get().map(CounterReader::stop);
    }

    /// The measures of a new node, whose block is at `place`.
    pub(super) fn new_measures(
        &self,
        place: u32,
        process: &mut Process,
    ) -> Option<&'static Measures> {
        let metrics = self.counters.get()?.counters.len();
        let length = layout::FIGURES + metrics * layout::STRIDE;
        let words = match self.number.zip(process.store.as_mut()) {
            Some((thread, store)) => {
                store.add_words(kind::MEASURES, pair(thread, place), length)?
            }
            None => process.arena.slice(length, Word::default)?,
        };
        process.arena.keep(Measures(words[layout::FIGURES..length].as_chunks().0))
    }

    /// Charges the innermost node with what was counted since a frame last opened or closed.
    #[inline(always)]
    pub(super) fn charge_counters(&self, now: u64) {
        let Some(reader) = self.counters.get() else { return };
        reader.read(now);
        let mut figures = self.top().detail().measures.get().map_or(&[][..], |top| top.0).iter();
        for (&metric, counter) in reader.plan.numbers.iter().zip(reader.counters) {
            let change = counter.take();
            counter.charged.add(figures.next().map_or(0, |figures| charge(figures, change)));
            self.trace(now, &EventKind::Metric { metric, value: counter.charged.get() });
        }
    }

    /// Begins or ends the inclusive values of a node that has just been opened or closed.
    #[inline(always)]
    pub(super) fn update_inclusive_counters(&self, node: &'static Node, opened: bool) {
        let Some((measures, reader)) = node.detail().measures.get().zip(self.counters.get()) else {
            return;
        };
        let outermost = recursion::is_outermost(node, opened);
        for (figures, counter) in measures.0.iter().zip(reader.counters) {
            let charged = counter.charged.get();
            let change = if opened { charged.wrapping_neg() } else { charged };
            let words = [layout::INCLUSIVE, layout::PATH_INCLUSIVE].into_iter().zip(outermost);
            words.filter(|word| word.1).for_each(|(word, _)| figures[word].add(change));
        }
    }
}

/// Adds a change to a node's exclusive value, and returns what that grew by.
#[inline(always)]
fn charge(figures: &CounterWords, change: Change) -> u64 {
    let Change { count, enabled, running } = change;
    if enabled > 0 {
        let is_whole = running > 0 && running + READ_SKEW >= enabled;
        figures[layout::RUNNING].add(if is_whole { enabled } else { running });
        figures[layout::ENABLED].publish(figures[layout::ENABLED].get().wrapping_add(enabled));
    }
    figures[layout::COUNTED].add(count);
    let is_exact = figures[layout::ENABLED].get() == figures[layout::RUNNING].get();
    let more = if is_exact { count } else { growth_of_estimate(figures) };
    figures[layout::EXCLUSIVE].add(more);
    more
}

/// Scales what a multiplexed counter counted in a node up to all of the node's time, and returns by
/// how much that exceeds the stored value. The stored value never falls, because a trace could not
/// show that. If it was too high, it stays until the estimate has caught up.
fn growth_of_estimate(figures: &CounterWords) -> u64 {
    let [counted, enabled, running] = [layout::COUNTED, layout::ENABLED, layout::RUNNING]
        .map(|word| u128::from(figures[word].get()));
    let estimate = (counted * enabled).checked_div(running).unwrap_or(counted);
    (estimate.min(u64::MAX.into()) as u64).saturating_sub(figures[layout::EXCLUSIVE].get())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A node's value and the share of its time that was counted, after these changes.
    fn after(changes: impl IntoIterator<Item = [u64; 3]>) -> (u64, f64) {
        let figures = CounterWords::default();
        let each = |[count, enabled, running]: [u64; 3]| {
            charge(&figures, Change { count, enabled, running })
        };
        let charged: u64 = changes.into_iter().map(each).sum();
        assert_eq!(charged, figures[layout::EXCLUSIVE].get());
        (charged, figures[layout::RUNNING].get() as f64 / figures[layout::ENABLED].get() as f64)
    }

    #[test]
    fn counts_are_scaled_to_the_whole_time() {
        const HOUR: u64 = 3_600_000_000_000;
        assert_eq!(after([[4 * HOUR, 4 * HOUR, HOUR]]), (16 * HOUR, 0.25), "beyond 64 bits");
        // Calls that are much shorter than a turn are counted wholly or not at all.
        let call = |i| if i / 100 % 2 == 1 { [30, 100, 100] } else { [0, 100, 0] };
        assert_eq!(after((0..1000).map(call)), (30_000, 0.5));
        assert_eq!(after([[0, 1_000_000, 0]]), (0, 0.0));
        assert_eq!(after([[7, 900, 700], [7, 700, 900], [7, 0, 0]]), (21, 1.0), "skew");
    }
}

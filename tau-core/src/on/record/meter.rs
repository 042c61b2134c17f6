//! Charges metrics other than time to a thread's nodes. Their timers never take the hot path.

use tau_model::EventKind;
use tau_model::runfile::layout::{kind, measures as layout, pair};

use super::node::Node;
use super::recorder::Recorder;
use crate::on::base::cell::{Link, Word};
use crate::on::gauge::{Change, Gauge};
use crate::on::process::{self, Process, metrics};

/// The groups of a hybrid CPU are read one after the other, so their times never quite add up. A
/// counter that ran, and missed no more than this many nanoseconds, missed nothing.
const READ_SKEW: u64 = 5000;

/// A thread's gauge. A logical track has none, and nor has a run that records only time.
#[derive(Default)]
pub struct Meter(Link<Gauge>);

/// The words of each metric in one node's measures block.
pub struct Measures(&'static [Figures]);

type Figures = [Word; layout::STRIDE];

impl Meter {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.get().is_some()
    }

    /// Begins to count for the calling thread, which is inside the runtime.
    pub fn start(&self) {
        let new = || metrics::plan().and_then(|plan| Gauge::new(plan, &mut process::lock().arena));
        self.0.set(self.0.get().or_else(new));
        self.0.get().map(Gauge::start);
    }

    pub fn stop(&self) {
        self.0.get().map(Gauge::stop);
    }

    /// Does work of the runtime's own, whose page faults and the like are not the program's.
    #[inline]
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.0.get() {
            Some(gauge) => gauge.aside(work),
            None => work(),
        }
    }
}

impl Recorder {
    /// The measures of a new node, whose block is at `place`.
    pub(super) fn new_measures(
        &self,
        place: u32,
        process: &mut Process,
    ) -> Option<&'static Measures> {
        let metrics = self.meter.0.get()?.dials.len();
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
    pub(super) fn read_meter(&self, now: u64) {
        let Some(gauge) = self.meter.0.get() else { return };
        gauge.read(now);
        let mut figures = self.top().detail().measures.get().map_or(&[][..], |top| top.0).iter();
        for (metric, dial) in (0..).zip(gauge.dials) {
            let change = dial.take();
            dial.charged.add(figures.next().map_or(0, |figures| charge(figures, change)));
            self.trace(now, &EventKind::Metric { metric, value: dial.charged.get() });
        }
    }

    /// Begins or ends the inclusive values of a node that has just been opened or closed.
    #[inline(always)]
    pub(super) fn meter_inclusive(&self, node: &'static Node, opened: bool) {
        let Some((measures, gauge)) = node.detail().measures.get().zip(self.meter.0.get()) else {
            return;
        };
        let outermost =
            super::tree::open_calls(node).map(|open| open.is_none_or(|n| n == opened.into()));
        for (figures, dial) in measures.0.iter().zip(gauge.dials) {
            let charged = dial.charged.own();
            let change = if opened { charged.wrapping_neg() } else { charged };
            let words = [layout::INCLUSIVE, layout::PATH_INCLUSIVE].into_iter().zip(outermost);
            words.filter(|word| word.1).for_each(|(word, _)| figures[word].add(change));
        }
    }
}

/// Adds a change to a node's exclusive value, and returns what that grew by.
#[inline(always)]
fn charge(figures: &Figures, change: Change) -> u64 {
    let Change { count, enabled, running } = change;
    if enabled > 0 {
        let is_whole = running > 0 && running + READ_SKEW >= enabled;
        figures[layout::RUNNING].add(if is_whole { enabled } else { running });
        figures[layout::ENABLED].publish(figures[layout::ENABLED].own().wrapping_add(enabled));
    }
    figures[layout::COUNTED].add(count);
    let is_exact = figures[layout::ENABLED].own() == figures[layout::RUNNING].own();
    let more = if is_exact { count } else { growth_of_estimate(figures) };
    figures[layout::EXCLUSIVE].add(more);
    more
}

/// A node's estimate is what was counted in it, at its own rate for all of its time. The value never
/// falls, as a trace could not show that: it waits for an estimate that was too high to catch up.
fn growth_of_estimate(figures: &Figures) -> u64 {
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
        let figures = Figures::default();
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

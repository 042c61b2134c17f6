//! Adds quantities, such as allocated bytes, to the node that is running.
//!
//! Unlike counters, quantities cost timers nothing. An amount goes straight into the node's
//! exclusive value, and readers sum subtrees for the inclusive ones. Only cyclic timers, which are
//! on the slow path anyway, store their inclusive values.

use std::iter::successors;

use tau_model::EventKind;
use tau_model::runfile::layout::{kind, pair, quantity};

use super::local;
use super::node::{Node, TimerState};
use super::node_metrics::{Amount, Total};
use super::recorder::Recorder;
use crate::on::storage::process;
use crate::on::system::cell::{Flag, Word};

/// Whether the program's global allocator is a `tau::Allocator`.
pub static ALLOCATOR_IS_WRAPPED: Flag = Flag::new();

/// The inclusive words of a flat row and of a call-path row.
const INCLUSIVE: [usize; 2] = [quantity::INCLUSIVE, quantity::PATH_INCLUSIVE];

/// Adds values to quantities of the running node without entering the runtime, and returns whether it
/// could. It cannot for a quantity that is new to the node, nor while tracing.
#[inline(always)]
pub fn add_directly<const N: usize>(additions: [(u32, u64); N]) -> bool {
    let Some(node) = local::untraced_node() else { return false };
    let found = additions.map(|(metric, _)| amount_of(node, metric));
    if found.iter().any(Option::is_none) {
        return false;
    }
    found.into_iter().flatten().zip(additions).for_each(|(amount, (_, value))| amount.add(value));
    true
}

impl Amount {
    #[inline(always)]
    fn add(&self, value: u64) {
        self.words[quantity::EXCLUSIVE].add(value);
        self.total.value.add(value);
    }
}

impl Recorder {
    /// Adds `value` of the quantity with this number to the innermost node.
    #[inline]
    pub fn add_quantity(&self, metric: u32, value: u64) {
        let Some(amount) = self.amount(self.current(), metric) else { return };
        amount.add(value);
        if self.is_tracing() {
            // The next entry or exit must be preceded by the new total, which the slow path writes.
            self.trace_writer.block_hot_path(true);
        }
    }

    #[inline]
    pub(super) fn has_quantities(&self) -> bool {
        self.totals.get().is_some()
    }

    fn totals(&self) -> impl Iterator<Item = &'static Total> + use<> {
        successors(self.totals.get(), |total| total.next)
    }

    /// Traces the totals that have changed. Call it just before a frame opens or closes.
    #[inline(never)]
    pub(super) fn trace_quantities(&self, now: u64) {
        if !self.is_tracing() {
            return;
        }
        self.trace_writer.block_hot_path(false);
        for total in self.totals().filter(|total| total.value.get() != total.traced.get()) {
            total.traced.set(total.value.get());
            self.trace(now, &EventKind::Metric { metric: total.metric, value: total.value.get() });
        }
    }

    /// Starts or ends the inclusive values of a cyclic node, for the rows of which the call is the
    /// outermost. The thread's total is subtracted at the start and added at the end.
    #[inline(never)]
    pub(super) fn update_inclusive_amounts(
        &self,
        node: &'static Node,
        is_outermost: [bool; 2],
        opened: bool,
    ) {
        for (word, _) in INCLUSIVE.into_iter().zip(is_outermost).filter(|row| row.1) {
            for total in self.totals() {
                let value = total.value.get();
                let change = if opened { value.wrapping_neg() } else { value };
                self.amount(node, total.metric).inspect(|amount| amount.words[word].add(change));
            }
        }
    }

    /// Gives inclusive values to a timer that is about to become cyclic, and whose open call is at
    /// `open`. So far each of its nodes' values has been the sum of its subtree.
    pub(super) fn begin_inclusive_amounts(&self, timer: &TimerState) {
        if !self.has_quantities() {
            return;
        }
        for node in timer.nodes() {
            for amount in node.subtree().flat_map(amounts_of) {
                let Some(sum) = self.amount(node, amount.total.metric) else { continue };
                let value = amount.words[quantity::EXCLUSIVE].get();
                INCLUSIVE.into_iter().for_each(|word| sum.words[word].add(value));
            }
        }
    }

    #[inline]
    fn amount(&self, node: &'static Node, metric: u32) -> Option<&'static Amount> {
        amount_of(node, metric).or_else(|| self.new_amount(node, metric))
    }

    #[cold]
    fn new_amount(&self, node: &'static Node, metric: u32) -> Option<&'static Amount> {
        let (thread, detail) = (self.number?, node.detail());
        let make = || {
            let process = &mut *process::lock();
            let total = self.totals().find(|total| total.metric == metric).or_else(|| {
                let (value, traced) = (Word::new(0), Word::new(0));
                let total = Total { metric, value, traced, next: self.totals.get() };
                process.arena.keep(total).inspect(|&total| self.totals.set(Some(total)))
            })?;
            let block = Block::default();
            block.0[quantity::OWNER].set(pair(thread, detail.place));
            block.0[quantity::METRIC].set(metric.into());
            let block = process.store.as_mut()?.add(kind::QUANTITY, block, |block| &block.0[0])?;
            let next = detail.amounts.get();
            let amount = process.arena.keep(Amount { words: &block.0, total, next })?;
            detail.amounts.set(Some(amount));
            Some(amount)
        };
        self.uncounted(make).or_else(|| process::count_missed(None))
    }
}

/// A quantity block of the run file.
#[derive(Default)]
#[repr(C, align(64))]
struct Block([Word; quantity::WORDS]);

#[inline]
fn amounts_of(node: &Node) -> impl Iterator<Item = &'static Amount> + use<> {
    successors(node.detail().amounts.get(), |amount| amount.next)
}

#[inline(always)]
fn amount_of(node: &Node, metric: u32) -> Option<&'static Amount> {
    amounts_of(node).find(|amount| amount.total.metric == metric)
}

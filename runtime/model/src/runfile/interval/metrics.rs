//! Subtracts the metrics other than time.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Capture, Draft, parent_of};
use crate::runfile::blocks::Block;
use crate::runfile::layout::{halves, kind, measures, node, quantity};

/// Each inclusive word, with the node's word that says whether it is open.
const INCLUSIVE: [(usize, usize); 2] =
    [(measures::INCLUSIVE, node::INCLUSIVE), (measures::PATH_INCLUSIVE, node::PATH_INCLUSIVE)];

/// The words of a counter that only ever grow. A quantity has only the first.
const SUMS: [usize; 4] =
    [measures::EXCLUSIVE, measures::COUNTED, measures::ENABLED, measures::RUNNING];

/// Identifies a metric in one process: whether it is a quantity, and its number among the
/// quantities or the counters.
type Metric = (bool, u64);

/// Each metric in a block, with its first word. Blocks of other kinds have none.
fn metrics(block: Block) -> Vec<(Metric, usize)> {
    match block.kind() {
        kind::QUANTITY => vec![((true, block.word(quantity::METRIC)), quantity::FIGURES)],
        kind::MEASURES => {
            let count = (block.bytes.len() / 8 - measures::FIGURES) / measures::STRIDE;
            let each = |i| ((false, i as u64), measures::FIGURES + i * measures::STRIDE);
            (0..count).map(each).collect()
        }
        _ => Vec::new(),
    }
}

/// The sum of each quantity over each node's subtree, by the node's place.
fn subtree_sums(blocks: &HashMap<u32, Block>) -> BTreeMap<(u32, Metric), u64> {
    let (mut pending, mut sums) = (BTreeMap::new(), BTreeMap::new());
    for block in blocks.values().filter(|block| block.kind() == kind::QUANTITY) {
        let key = (halves(block.word(quantity::OWNER)).1, (true, block.word(quantity::METRIC)));
        pending.insert(key, block.word(quantity::EXCLUSIVE));
    }
    // A parent comes before its children in the file, so the last pending node is always complete.
    while let Some(((place, metric), sum)) = pending.pop_last() {
        sums.insert((place, metric), sum);
        if let Some(parent) = blocks.get(&place).map(|&it| parent_of(it)).filter(|&it| it < place) {
            let above: &mut u64 = pending.entry((parent, metric)).or_default();
            *above = above.wrapping_add(sum);
        }
    }
    sums
}

/// Subtracts `earlier`. The stored inclusive value of an open call has its thread's total
/// subtracted. That total starts again from zero in an interval, so the value is corrected for it.
pub fn subtract(later: &Capture, earlier: &Capture, were_open: &HashSet<u32>, file: &mut Draft) {
    let (before, after) = (earlier.blocks(), later.blocks());
    let subtrees = subtree_sums(&before);
    let mut totals = HashMap::<_, u64>::new();
    for &block in before.values() {
        for (metric, first) in metrics(block) {
            let total = totals.entry((halves(block.word(measures::OWNER)).0, metric)).or_default();
            *total = total.wrapping_add(block.word(first + measures::EXCLUSIVE));
        }
    }
    for &block in after.values() {
        let (thread, place) = halves(block.word(measures::OWNER));
        let old = |index| before.get(&block.place).map_or(0, |old| old.word(index));
        let is_open = |word| after.get(&place).is_some_and(|n| later.scale.is_open(n.word(word)));
        let was_cyclic = before.get(&place).filter(|old| old.word(node::LINKS) & node::CYCLIC != 0);
        let was_open = |word| match was_cyclic {
            Some(old) => earlier.scale.is_open(old.word(word)),
            None => were_open.contains(&place),
        };
        for (metric @ (is_quantity, _), first) in metrics(block) {
            let total = totals.get(&(thread, metric)).copied().unwrap_or(0);
            for word in &SUMS[..if is_quantity { 1 } else { SUMS.len() }] {
                file.reduce(block, first + word, old(first + word));
            }
            for (offset, word) in INCLUSIVE {
                let [then, now] = [was_open(word), is_open(word)].map(|is| total * u64::from(is));
                let inclusive_then = match is_quantity && was_cyclic.is_none() {
                    true => subtrees.get(&(place, metric)).copied().unwrap_or(0),
                    false => old(first + offset).wrapping_add(then),
                };
                file.reduce(block, first + offset, inclusive_then.wrapping_sub(now));
            }
        }
    }
}

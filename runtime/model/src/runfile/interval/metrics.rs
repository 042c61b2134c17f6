//! Subtracts the metrics other than time.

use std::collections::{HashMap, HashSet};

use super::{Capture, Draft};
use crate::runfile::blocks::Block;
use crate::runfile::layout::{halves, kind, measures, node};

/// Each inclusive word, with the node's word that says whether it is open.
const INCLUSIVE: [(usize, usize); 2] =
    [(measures::INCLUSIVE, node::INCLUSIVE), (measures::PATH_INCLUSIVE, node::PATH_INCLUSIVE)];

/// The words that only ever grow.
const SUMS: [usize; 4] =
    [measures::EXCLUSIVE, measures::COUNTED, measures::ENABLED, measures::RUNNING];

/// The first word of each metric in a measures block.
fn metrics(block: Block) -> impl Iterator<Item = usize> + use<> {
    let count = (block.bytes.len() / 8 - measures::FIGURES) / measures::STRIDE;
    (0..count).map(|metric| measures::FIGURES + metric * measures::STRIDE)
}

/// An open inclusive value lacks its thread's total, which in an interval starts again from zero.
pub fn subtract(later: &Capture, earlier: &Capture, were_open: &HashSet<u32>, file: &mut Draft) {
    let (before, after) = (earlier.blocks(), later.blocks());
    let is_measures = |block: &&Block| block.kind() == kind::MEASURES;
    let mut totals = HashMap::<_, u64>::new();
    for &block in before.values().filter(is_measures) {
        for metric in metrics(block) {
            let total = totals.entry((halves(block.word(measures::OWNER)).0, metric)).or_default();
            *total = total.wrapping_add(block.word(metric + measures::EXCLUSIVE));
        }
    }
    for &block in after.values().filter(is_measures) {
        let (thread, place) = halves(block.word(measures::OWNER));
        let old = |index| before.get(&block.place).map_or(0, |old| old.word(index));
        let is_open = |word| after.get(&place).is_some_and(|n| later.scale.is_open(n.word(word)));
        let was_open = |word| match before.get(&place) {
            Some(old) if old.word(node::LINKS) & node::CYCLIC != 0 => {
                earlier.scale.is_open(old.word(word))
            }
            _ => were_open.contains(&place),
        };
        for metric in metrics(block) {
            let total = totals.get(&(thread, metric)).copied().unwrap_or(0);
            SUMS.iter().for_each(|word| file.reduce(block, metric + word, old(metric + word)));
            for (offset, word) in INCLUSIVE {
                let [then, now] = [was_open(word), is_open(word)].map(|is| total * u64::from(is));
                let amount = old(metric + offset).wrapping_add(then).wrapping_sub(now);
                file.reduce(block, metric + offset, amount);
            }
        }
    }
}

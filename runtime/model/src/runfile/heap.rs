//! Reads the heap's block, and the rows of the sites that allocate.

use super::blocks::Block;
use super::layout::row::heap as figure;
use super::layout::{halves, heap, row};
use super::time::TimeScale;
use super::tree::Tree;
use crate::heap::{Allocations, Amount, Heap};
use crate::sites::Site;
use crate::{LocationProfile, ValueId};

pub fn whole(block: Block, scale: TimeScale) -> Heap {
    let steps = block.word(heap::STEPS).min((heap::WORDS - heap::HISTORY) as u64) as usize;
    let sizes = |step| {
        <[u32; 2]>::from(halves(block.word(heap::HISTORY + step))).map(|it| u64::from(it) << 10)
    };
    Heap {
        is_exact: block.word(heap::FLAGS) & heap::EXACT != 0,
        peak: block.word(heap::PEAK),
        peak_at: scale.instant(block.word(heap::PEAK_AT)),
        at_end: block.word(heap::LIVE),
        began: scale.instant(block.word(heap::BEGAN)),
        step: scale.span(block.word(heap::STEP)),
        history: (0..steps).map(sizes).collect(),
    }
}

/// Adds a site with its allocations to the profile for each row among `blocks` that belongs to `whole`.
/// That is the block of the heap, or of the other space with this name.
pub fn read_rows(
    blocks: &[Block],
    (whole, space): (Option<Block>, Option<ValueId>),
    scale: TimeScale,
    tree: &Tree,
    profile: &mut LocationProfile,
) {
    let peaks = whole.map_or(0, |block| block.word(heap::PEAKS));
    let name = whole.map(|block| u64::from(halves(block.word(heap::FLAGS)).1));
    let belongs = |block: &&Block| match halves(block.word(row::OWNER)).1 {
        row::SPACE => space.is_some() && name == Some(block.word(row::FIGURES + figure::SPACE)),
        kind => kind == row::HEAP && space.is_none(),
    };
    for block in blocks.iter().filter(belongs) {
        let (node, stack) = halves(block.word(row::KEY));
        let word = |index| block.word(row::FIGURES + index);
        let amount = |bytes, blocks| Amount { bytes: word(bytes), blocks: word(blocks) };
        let at_end = amount(figure::LIVE_BYTES, figure::LIVE_BLOCKS);
        let variance = block.float(row::FIGURES + figure::VARIANCE) / word(figure::BYTES) as f64;
        let allocations = Allocations {
            site: profile.sites.len(),
            allocated: amount(figure::BYTES, figure::BLOCKS),
            short_lived_bytes: word(figure::SHORT_LIVED_BYTES),
            at_peak: match word(figure::PEAKS) < peaks {
                true => at_end,
                false => amount(figure::PEAK_BYTES, figure::PEAK_BLOCKS),
            },
            at_end,
            bytes_at_start: word(figure::BYTES_AT_START),
            most_bytes: word(figure::MOST_BYTES),
            most_at: scale.instant(word(figure::MOST_AT)),
            first_at: scale.instant(word(figure::FIRST_AT)),
            variance_per_byte: if variance.is_finite() { variance.max(0.0) } else { 0.0 },
        };
        match space {
            None => profile.allocations.push(allocations),
            Some(space) => profile
                .space_allocations
                .push((space, Allocations { variance_per_byte: 0.0, ..allocations })),
        }
        let caller = tree.index_of(node).unwrap_or(0) as u32;
        profile.sites.push(Site { caller, stack, ..Site::default() });
    }
}

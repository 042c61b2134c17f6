//! Reads one thread's histograms and slowest calls.

use std::collections::{HashMap, HashSet};

use super::blocks::Block;
use super::definitions::Ids;
use super::latency_layout::{OWNER, checksum, fields, histogram, slow_call};
use super::layout::{halves, kind, node, row};
use super::time::TimeScale;
use crate::*;

/// What has been read of one timer.
#[derive(Default)]
struct Found {
    region: RegionId,
    histogram: Histogram,
    slowest: Vec<SlowCall>,
    /// Its shortest and its longest call.
    range: Option<(f64, f64)>,
}

/// `blocks` are the thread's nodes, its rows and its blocks of `latency_layout`. `profile` is as it was recorded.
pub fn read<'a>(
    blocks: impl Iterator<Item = &'a Block<'a>> + Clone,
    ids: &Ids,
    scale: TimeScale,
    profile: &LocationProfile,
) -> Vec<Latency> {
    let texts = blocks.clone().filter(|block| block.kind() == kind::FIELDS);
    let texts: HashMap<u64, Block> = texts.map(|&block| (call_of(block), block)).collect();
    let counted = profile.tree.iter().filter(|node| node.totals.untimed_calls > 0);
    let with_counted: HashSet<_> =
        counted.filter_map(|node| Some(profile.tree[node.parent? as usize].region)).collect();

    // For each region, its index in `found` plus one, or 0.
    let (mut found, mut places) = (Vec::<Found>::with_capacity(profile.rows.len()), Vec::new());
    for &block in blocks {
        let (owner, key) = (halves(block.word(OWNER)).1, halves(block.word(row::KEY)));
        // The region, and the first word, first bucket and number of its counts.
        let (region, words, first, buckets) = match block.kind() {
            kind::ROW if owner == row::HISTOGRAM => (key.0, row::FIGURES, key.1, 8),
            kind::HISTOGRAM => (owner, histogram::COUNTS, 0, histogram::BUCKETS - 1),
            kind::SLOW_CALL => (owner, 0, 0, 0),
            kind::NODE if uncounted(block).is_some() => {
                (halves(block.word(node::OWNER)).1, 0, 0, 0)
            }
            _ => continue,
        };
        let Some(region) = ids.region(region.into()) else { continue };
        places.resize(places.len().max(region as usize + 1), 0);
        if places[region as usize] == 0 {
            found.push(Found { region, ..Found::default() });
            places[region as usize] = found.len();
        }
        let Found { histogram, slowest, .. } = &mut found[places[region as usize] - 1];
        let first = (first as usize).saturating_mul(8);
        for (bucket, word) in (first..Histogram::BUCKETS).zip(words..words + buckets) {
            if let count @ 1.. = block.word(word) {
                histogram.add(Histogram::middle_of(bucket) * scale.tick_ns, count);
            }
        }
        if let Some(bucket) = uncounted(block) {
            histogram.add(Histogram::middle_of(bucket) * scale.tick_ns, 1);
        }
        if let Some(call) = call(block, ids, scale) {
            let fields = texts.get(&block.word(slow_call::CHECK)).map(|&text| fields_in(text));
            let (fields, has_counted_callees) =
                (fields.unwrap_or_default(), with_counted.contains(&region));
            slowest.push(SlowCall { fields, has_counted_callees, ..call });
        }
    }

    for row in &profile.rows {
        if let Some(&place @ 1..) = places.get(row.region as usize) {
            found[place - 1].range = row.totals.spread.range.or(found[place - 1].range);
        }
    }
    found.retain(|it| !it.histogram.buckets.is_empty());
    found.sort_unstable_by_key(|it| it.region);
    let latency = |Found { region, histogram, mut slowest, range }| {
        slowest.sort_by(|a, b| b.length.total_cmp(&a.length).then(a.ended.cmp(&b.ended)));
        let (floor, longest) = range.unzip();
        let long_calls = slowest.first().map(|call| call.length).or(longest).into_iter();
        let lengths = Lengths::new(histogram, floor.unwrap_or(0.0), long_calls);
        Latency { region, lengths, slowest }
    };
    found.into_iter().map(latency).collect()
}

/// The bucket of the call that a node holds for its timer's histogram, if the block is such a node.
pub fn uncounted(block: Block) -> Option<usize> {
    let has_word = block.kind() == kind::NODE && block.bytes.len() > node::UNCOUNTED * 8;
    let length = block.word(node::UNCOUNTED);
    (has_word && length < histogram::LIMIT).then(|| Histogram::bucket_of(length))
}

/// The call in a block, without its fields, if the block is that of a call and is whole.
fn call(block: Block, ids: &Ids, scale: TimeScale) -> Option<SlowCall> {
    let words = |first| (first..slow_call::WORDS).map(|index| block.word(index));
    if block.kind() != kind::SLOW_CALL
        || block.word(slow_call::CHECK) != checksum(words(slow_call::CHECK + 1))
    {
        return None;
    }
    let has = |flag| block.word(slow_call::FLAGS) & flag != 0;
    let region = |number: u32| ids.region(number.checked_sub(1)?.into());
    let callee = |first: usize| {
        let (number, calls) = halves(block.word(first + 1));
        let calls = (!has(slow_call::RESUMABLE)).then_some(calls.into());
        Some(CalleeTime { region: region(number)?, calls, time: scale.span(block.word(first)) })
    };
    let callees = (slow_call::CALLEES..slow_call::CALLERS).step_by(2).filter_map(callee);
    let mut callees: Vec<_> = callees.collect();
    callees.sort_by(|a, b| b.time.total_cmp(&a.time));
    let callers = words(slow_call::CALLERS).flat_map(|word| <[u32; 2]>::from(halves(word)));
    let [length, busy, own] =
        [slow_call::LENGTH, slow_call::BUSY, slow_call::OWN].map(|i| scale.span(block.word(i)));
    Some(SlowCall {
        ended: scale.instant(block.word(slow_call::ENDED)),
        length,
        busy,
        own,
        is_cancelled: has(slow_call::CANCELLED),
        callers: callers.rev().filter_map(region).collect(),
        callees,
        ..SlowCall::default()
    })
}

/// The check word of the call that a block of fields belongs to.
fn call_of(block: Block) -> u64 {
    let text = (fields::TEXT..fields::WORDS).map(|index| block.word(index));
    block.word(fields::KEY).wrapping_sub(checksum(text))
}

fn fields_in(block: Block) -> Vec<(String, String)> {
    let text = String::from_utf8_lossy(block.bytes.get(fields::TEXT * 8..).unwrap_or_default());
    let mut parts = text.split('\0');
    let field = || {
        let (name, value) = (parts.next().filter(|name| !name.is_empty())?, parts.next()?);
        let value = if secrets::are_withheld() { "(left out)" } else { value };
        Some((name.to_owned(), secrets::hide(name, value).to_string()))
    };
    std::iter::from_fn(field).collect()
}

//! Reads one thread's row blocks: user events, futures, messages, looks and the pending call.

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::{halves, row};
use super::time::TimeScale;
use super::tree::Tree;
use crate::division::{Looks, Tally};
use crate::*;

/// Adds the rows to a profile. One that refers to nothing known is left out.
pub fn read(blocks: &[Block], ids: &Ids, scale: TimeScale, profile: &mut LocationProfile) {
    for &block in blocks {
        read_one(block, ids, scale, profile);
    }
    let lists = blocks.iter().filter(|block| halves(block.word(row::OWNER)).1 == row::REQUESTS);
    let words = lists.flat_map(|block| (row::FIGURES..row::WORDS).map(|index| block.word(index)));
    profile.awaited_requests =
        words.map_while(|word| pending(row::figures_in(word), ids)).collect();
}

fn pending(figures: [u64; 3], ids: &Ids) -> Option<Pending> {
    let mut pending = row::pending_of(figures)?;
    if let Pending::Collective { communicator } = &mut pending {
        *communicator = ids.communicator((*communicator).into())?;
    }
    Some(pending)
}

fn read_one(
    block: Block,
    ids: &Ids,
    scale: TimeScale,
    profile: &mut LocationProfile,
) -> Option<()> {
    let (subject, detail) = halves(block.word(row::KEY));
    let figure = |i| block.word(row::FIGURES + i);
    let kind = halves(block.word(row::OWNER)).1;
    match kind {
        row::VALUE if figure(0) > 0 => {
            let [min, max, mean, squares] = [1, 2, 3, 4].map(|i| f64::from_bits(figure(i)));
            let stats = ValueStats { count: figure(0), min, max, mean, squares };
            profile.values.push((ids.value(subject.into())?, stats));
        }
        row::FUTURE => {
            let stats = future(profile, ids.region(subject.into())?);
            (stats.slow_polls, stats.completed, stats.cancelled) =
                (figure(0), figure(1), figure(2));
            (stats.busy, stats.elapsed) = (scale.span(figure(3)), scale.span(figure(4)));
        }
        row::TRAFFIC | row::OTHER_TRAFFIC => profile.traffic.push(Traffic {
            peer: subject,
            tag: (kind == row::TRAFFIC).then_some(detail as i32),
            sent: figure(0),
            sent_bytes: figure(1),
            received: figure(2),
            received_bytes: figure(3),
        }),
        row::SLOW_PATH => {
            let [new_paths, other] = [0, 1].map(|i| scale.span(figure(i)));
            profile.slow_path = SlowPath { new_paths, other };
        }
        row::CPU_TIME => profile.cpu_time = figure(0) as f64,
        row::DEVICE | row::DEVICE_IDLE => {
            super::devices::add(block, ids, scale, &mut profile.devices)?;
        }
        row::COLLECTIVES => {
            profile.collectives.push((ids.communicator(subject.into())?, figure(0)));
        }
        row::PENDING => profile.pending = pending([0, 1, 2].map(figure), ids),
        _ => {}
    }
    Some(())
}

/// Reads a row if it is one of looks.
pub fn looks(block: Block, scale: TimeScale, tree: &Tree) -> Option<Looks> {
    if halves(block.word(row::OWNER)).1 != row::LOOKS {
        return None;
    }
    let (timed, node) = halves(block.word(row::KEY));
    let timed = tree.index_of(timed)?;
    let tally = |first| Tally {
        count: block.word(row::FIGURES + first) as f64,
        weight: scale.span(block.word(row::FIGURES + first + 1)),
    };
    Some(Looks {
        timed: timed as u32,
        node: tree.index_of(node).unwrap_or(timed) as u32,
        is_in_probe: node == row::looks::IN_PROBE,
        running: tally(row::looks::RUNNING),
        blocked: tally(row::looks::BLOCKED),
        cpu_time: scale.span(block.word(row::FIGURES + row::looks::CPU_TIME)),
    })
}

/// If the row is that of a long counted call, widens the range of its node's calls to hold it.
pub fn add_long_call(block: Block, scale: TimeScale, tree: &Tree, nodes: &mut [TreeNode]) {
    if halves(block.word(row::OWNER)).1 == row::LONG_CALL
        && let Some(node) = tree.index_of(halves(block.word(row::KEY)).0)
    {
        let length = scale.span(block.word(row::FIGURES));
        nodes[node]
            .totals
            .spread
            .merge(&Spread { range: Some((length, length)), ..Spread::default() });
    }
}

/// A region's entry in the futures, which are sorted by region.
fn future(profile: &mut LocationProfile, region: RegionId) -> &mut FutureStats {
    let futures = &mut profile.futures;
    let place =
        futures.binary_search_by_key(&region, |stats| stats.region).unwrap_or_else(|place| {
            futures.insert(place, FutureStats { region, ..FutureStats::default() });
            place
        });
    &mut futures[place]
}

//! Reads native stacks, and finds the sites of timed calls.

use std::collections::HashMap;

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::{halves, kind, node, region, row, stack};
use super::tree::Tree;
use crate::Paradigm;
use crate::samples::file::Code;
use crate::sites::{Module, Purpose, Signal, Site, Stack, Stacks};

/// `threads` gives each thread's nodes and rows.
pub fn stacks<'a>(
    blocks: &[Block],
    threads: impl Iterator<Item = (&'a [Block<'a>], &'a [Block<'a>])> + Clone,
    boot: u64,
) -> Stacks {
    let of_kind = |kind| blocks.iter().filter(move |block| block.kind() == kind);
    let is_wait = |block: &&Block| {
        matches!(region::meaning_in(block.word(region::FLAGS)).0, Paradigm::Lock | Paradigm::OpenMp)
    };
    let waits =
        of_kind(kind::REGION).filter(is_wait).map(|it| (it.word(region::LINE), Purpose::Wait));
    let ended_by = ends_of_waits(blocks, threads.clone());
    let rows = |kind| {
        threads.clone().flat_map(|it| it.1).filter(move |it| halves(it.word(row::OWNER)).1 == kind)
    };
    let releases =
        rows(row::RELEASE).chain(rows(row::SIGNAL)).map(|it| (it.word(row::KEY), Purpose::Release));
    let mut signals = HashMap::<_, Vec<_>>::new();
    for block in rows(row::SIGNAL) {
        let ((wait, stack), filling) = (halves(block.word(row::KEY)), block.word(row::FIGURES + 1));
        let count = block.word(row::FIGURES).saturating_add(filling);
        signals.entry(wait).or_default().push(Signal { stack, count, filling });
    }
    let purposes: HashMap<_, _> = waits.chain(releases).map(|it| (halves(it.0).1, it.1)).collect();
    let module = |block: &Block| {
        let [path] = block.texts();
        Module { path: path.to_vec(), fingerprint: block.word(1), base: block.word(2) }
    };
    let stack = |block: &Block| {
        let (length, form) = halves(block.word(stack::LENGTH));
        let words = (stack::FRAMES..block.bytes.len() / 8).take(length as usize);
        let returns = words.map(|index| Code::from_word(block.word(index))).collect();
        let purpose = match form {
            stack::STATIC => Purpose::Static,
            _ => purposes.get(&block.place).copied().unwrap_or_default(),
        };
        let ended_by = ended_by.get(&block.place).cloned().unwrap_or_default();
        let followed_by = signals.get(&block.place).cloned().unwrap_or_default();
        Stack { place: block.place, returns, is_whole: form == 1, purpose, ended_by, followed_by }
    };
    Stacks {
        boot,
        modules: of_kind(kind::MODULE).map(module).collect(),
        all: of_kind(kind::STACK).map(stack).collect(),
    }
}

/// [`Stack::ended_by`], by the place of each wait's stack.
fn ends_of_waits<'a>(
    blocks: &[Block],
    threads: impl Iterator<Item = (&'a [Block<'a>], &'a [Block<'a>])>,
) -> HashMap<u32, Vec<(u32, u64)>> {
    let regions = blocks.iter().filter(|block| block.kind() == kind::REGION);
    let stacks = Vec::from_iter(regions.map(|block| halves(block.word(region::LINE)).1));
    let mut ends = HashMap::<_, Vec<_>>::new();
    for (nodes, rows) in threads {
        for block in rows.iter().filter(|it| halves(it.word(row::OWNER)).1 == row::WAIT) {
            let figure = |index| block.word(row::FIGURES + index);
            let at = nodes.binary_search_by_key(&halves(block.word(row::KEY)).0, |node| node.place);
            let stack =
                at.ok().and_then(|at| stacks.get(halves(nodes[at].word(node::OWNER)).1 as usize));
            let end = (halves(figure(row::wait::RELEASE_SITE)).1, figure(row::wait::TIME));
            stack.into_iter().for_each(|&stack| ends.entry(stack).or_default().push(end));
        }
    }
    ends
}

/// A site for each node of an interposed function, in the order of their places.
pub fn of_calls(tree: &Tree, ids: &Ids) -> Vec<Site> {
    let sites = tree.nodes.iter().zip(0..).filter_map(|(node, index)| {
        let (stack, caller) = (*ids.stacks.get(&node.local_region())?, node.parent?);
        Some(Site {
            caller,
            call: Some(index),
            place: node.place(),
            stack,
            is_open: node.is_open(),
            ..Site::default()
        })
    });
    sites.collect()
}

//! Reads native stacks, and finds the sites of timed calls.

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::{halves, kind, stack};
use super::tree::Tree;
use crate::samples::file::Code;
use crate::sites::{Module, Site, Stack, Stacks};

pub fn stacks(blocks: &[Block], boot: u64) -> Stacks {
    let of_kind = |kind| blocks.iter().filter(move |block| block.kind() == kind);
    let module = |block: &Block| {
        let [path] = block.texts();
        Module { path: path.to_vec(), fingerprint: block.word(1), base: block.word(2) }
    };
    let stack = |block: &Block| {
        let (length, is_whole) = halves(block.word(stack::LENGTH));
        let words = (stack::FRAMES..block.bytes.len() / 8).take(length as usize);
        let returns = words.map(|index| Code::from_word(block.word(index))).collect();
        Stack { place: block.place, returns, is_whole: is_whole != 0 }
    };
    Stacks {
        boot,
        modules: of_kind(kind::MODULE).map(module).collect(),
        all: of_kind(kind::STACK).map(stack).collect(),
    }
}

/// A site for each node of an interposed function, in the order of their places.
pub fn of_calls(tree: &Tree, ids: &Ids) -> Vec<Site> {
    let sites = tree.nodes.iter().zip(0..).filter_map(|(node, index)| {
        let (stack, caller) = (*ids.stacks.get(&node.local_region())?, node.parent?);
        Some(Site { caller, call: Some(index), place: node.place(), stack, ..Site::default() })
    });
    sites.collect()
}

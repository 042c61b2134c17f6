//! Reads native stacks, and finds the sites of timed calls.

use std::collections::HashMap;

use super::blocks::Block;
use super::definitions::Ids;
use super::layout::{halves, kind, region, row, stack};
use super::tree::Tree;
use crate::Paradigm;
use crate::samples::file::Code;
use crate::sites::{Module, Purpose, Site, Stack, Stacks};

pub fn stacks<'a>(
    blocks: &[Block],
    rows: impl Iterator<Item = &'a Block<'a>>,
    boot: u64,
) -> Stacks {
    let of_kind = |kind| blocks.iter().filter(move |block| block.kind() == kind);
    let is_wait =
        |block: &&Block| region::meaning_in(block.word(region::FLAGS)).0 == Paradigm::Lock;
    let waits =
        of_kind(kind::REGION).filter(is_wait).map(|it| (it.word(region::LINE), Purpose::Wait));
    let releases = rows.filter(|it| halves(it.word(row::OWNER)).1 == row::RELEASE);
    let releases = releases.map(|it| (it.word(row::KEY), Purpose::Release));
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
        Stack { place: block.place, returns, is_whole: form == 1, purpose }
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

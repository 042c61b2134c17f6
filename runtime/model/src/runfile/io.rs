//! Reads the files that a process has used, and the rows of its calls on them.

use super::blocks::Block;
use super::layout::row::io as figure;
use super::layout::{halves, row};
use super::time::TimeScale;
use super::tree::Tree;
use crate::io::{File, FileCalls, FileKind, IoFigures, IoInterface, IoOperation};
use crate::sites::Site;
use crate::{LocationProfile, secrets};
use std::sync::Arc;

pub fn file(block: Block) -> Arc<File> {
    let ([name], kind) = (block.strings(), FileKind::from_code(block.word(1) as u8));
    Arc::new(File { kind: kind.unwrap_or_default(), name: secrets::hide("", &name).to_string() })
}

/// Adds the rows of I/O among `blocks` to a profile whose first sites are those of its timed calls.
pub fn read_rows(
    blocks: &[Block],
    files: &[Arc<File>],
    (scale, now): (TimeScale, u64),
    tree: &Tree,
    profile: &mut LocationProfile,
) {
    let timed_sites = profile.sites.partition_point(|site| site.call.is_some());
    let mut read = |block: &Block| {
        let (place, subject) = halves(block.word(row::KEY));
        let (file, operation, interface) = figure::parts_of(subject);
        let (file, operation) = (files.get(file as usize)?, IoOperation::from_code(operation)?);
        let word = |index| block.word(row::FIGURES + index);
        let site = match profile.sites[..timed_sites].binary_search_by_key(&place, |it| it.place) {
            Ok(site) => site,
            // An adapter has made the row, inside a timer of its own.
            Err(_) => {
                let caller = tree.index_of(place).and_then(|node| tree.nodes[node].parent);
                let (caller, stack) = (caller.unwrap_or(0), word(figure::STACK) as u32);
                profile.sites.push(Site { caller, stack, ..Site::default() });
                profile.sites.len() - 1
            }
        };
        let figures = IoFigures {
            calls: word(figure::CALLS),
            failed: word(figure::FAILED),
            bytes: word(figure::BYTES),
            time: scale.span(scale.total(word(figure::TIME), now)),
            sizes: std::array::from_fn(|bin| word(figure::SIZES + bin)),
        };
        let interface = IoInterface::from_code(interface).unwrap_or_default();
        Some(FileCalls { site, file: file.clone(), operation, interface, figures })
    };
    let rows = blocks.iter().filter(|block| halves(block.word(row::OWNER)).1 == row::IO);
    let calls = rows.filter_map(&mut read).collect();
    profile.io = calls;
}

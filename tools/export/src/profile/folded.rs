//! Folded stacks: `root;caller;callee 1234`, summed over all threads.

use std::io::{self, Write};

use tau_model::{CallTree, ProfileReader, text};

use super::stacks::{check_depth, downwards, is_thread, tree_of};
use crate::whole;

pub fn write(
    reader: &mut dyn ProfileReader,
    metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut merged = <CallTree>::default();
    while let Some(profile) = reader.next_profile() {
        if is_thread(&profile, reader.run()) {
            merged.add_tree(&tree_of(&profile, reader.run()));
        }
    }
    check_depth(&merged)?;
    let frames: Vec<_> = reader.run().regions.iter().map(|region| frame(&region.name)).collect();
    for node in merged.iter() {
        let value = whole(node.totals.measures[metric].exclusive);
        if value > 0 {
            let path = downwards(&merged, node);
            let stack: Vec<_> = path.iter().map(|&region| &*frames[region as usize]).collect();
            writeln!(out, "{} {value}", stack.join(";"))?;
        }
    }
    Ok(())
}

/// Escapes a name so that readers take it for one frame. They split at `;`, and would read the
/// number at the end of `step 3` as the first value of a differential flame graph.
fn frame(name: &str) -> String {
    let name = text::escaped(name, |_, byte| matches!(byte, b';' | b'\t'));
    let is_number =
        |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    match name.trim_end().rsplit_once(' ') {
        Some((start, last)) if is_number(last) => {
            format!("{start}\\x20{}", &name[start.len() + 1..])
        }
        _ => name.into_owned(),
    }
}

//! Gathers all of a run's samples as they were taken, for the tools that show lines and frames.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use tau_model::call_tree::ancestry;
use tau_model::samples::{Samples, Stack};
use tau_model::{Result, runfile};

use crate::assemble::Assembly;

pub fn samples(folder: &Path) -> Result<Samples> {
    let mut assembly = Assembly::open(folder)?;
    let missing = assembly.frames.missing();
    let (mut paths, mut path_ids, mut stacks) = (Vec::new(), HashMap::new(), BTreeMap::new());
    while let Some(batch) = assembly.next_batch() {
        for sample in &batch.samples {
            let profile = batch.threads[sample.thread].profile();
            let upwards = ancestry(&profile.tree, &profile.tree[sample.node as usize]);
            let mut path: Vec<_> = upwards.map(|node| node.region).collect();
            path.reverse();
            let path = *path_ids.entry(path).or_insert_with_key(|path| {
                paths.push(path.clone());
                paths.len() - 1
            });
            let shown = batch.stacks[sample.stack][sample.first_frame()..].iter().copied();
            let frames: Vec<_> =
                sample.is_cut_short.then_some(missing).into_iter().chain(shown).collect();
            let location =
                (assembly.processes.run().locations[profile.location].id, profile.location);
            let sums: &mut (u64, f64) =
                stacks.entry((location, sample.source, path, frames)).or_default();
            *sums = (sums.0.saturating_add(sample.count), sums.1 + sample.weight);
        }
    }
    if !runfile::run_files(folder).is_empty() {
        assembly.processes.require_a_process()?;
    }
    let stack = |(((_, location), source, path, frames), (count, estimate))| Stack {
        location,
        source,
        path,
        frames,
        count,
        estimate,
    };
    Ok(Samples {
        run: assembly.processes.run().clone(),
        sources: assembly.sources,
        frames: assembly.frames.all.into_iter().map(|known| known.frame).collect(),
        paths,
        stacks: stacks.into_iter().map(stack).collect(),
        lost: assembly.lost,
    })
}

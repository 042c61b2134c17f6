//! TAU's text files, with the whole call tree as path rows.

use std::fs;
use std::path::Path;

use tau_model::{Error, PathRow, ProfileReader, Result, TreeNode, text};

use super::stacks::{check_depth, downwards};
use crate::to_file;

pub fn write(reader: &mut dyn ProfileReader, out: &Path) -> Result<()> {
    let run = reader.run();
    let recorded =
        Vec::from_iter((0..run.metrics.len()).filter(|it| !run.site_metrics.contains(it)));
    let folder_of = |&metric: &usize| match recorded.len() {
        1 => (metric, out.to_owned()),
        _ => (metric, out.join(text::metric_folder(&run.metrics[metric].name))),
    };
    let folders: Vec<_> = recorded.iter().map(folder_of).collect();
    for (_, folder) in &folders {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    while let Some(profile) = reader.next_profile() {
        // A profile keeps the path rows that it has. Otherwise each node but the root becomes one.
        let tree = if profile.paths.is_empty() { &profile.tree[..] } else { &[] };
        check_depth(tree).map_err(Error::io(out))?;
        let path = |node: &TreeNode| PathRow {
            regions: downwards(tree, node),
            totals: node.totals.clone(),
        };
        let run = reader.run();
        let name = text::file_name(run.locations[profile.location].id);
        for &(metric, ref folder) in &folders {
            to_file(&folder.join(&name), |file| match tree {
                [] => text::write(file, run, &profile, metric),
                [_, below @ ..] => {
                    text::write_with_paths(file, run, &profile, metric, below.iter().map(path))
                }
            })?;
        }
    }
    Ok(())
}

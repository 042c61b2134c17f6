//! TAU's text files, with the whole call tree as path rows.

use std::fs;
use std::path::Path;

use tau_model::{Error, PathRow, ProfileReader, Result, TreeNode, text};

use crate::stacks::downwards;
use crate::to_file;

pub(crate) fn write(reader: &mut dyn ProfileReader, out: &Path) -> Result<()> {
    let folders: Vec<_> = match &reader.run().metrics[..] {
        [_] => vec![out.to_owned()],
        several => {
            several.iter().map(|metric| out.join(text::metric_folder(&metric.name))).collect()
        }
    };
    for folder in &folders {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    while let Some(mut profile) = reader.next_profile() {
        if profile.paths.is_empty() {
            let tree = &profile.tree;
            let path = |node: &TreeNode| PathRow {
                regions: downwards(tree, node),
                totals: node.totals.clone(),
            };
            profile.paths = tree.iter().skip(1).map(path).collect();
        }
        let name = text::file_name(reader.run().locations[profile.location].id);
        for (metric, folder) in folders.iter().enumerate() {
            to_file(&folder.join(&name), |file| text::write(file, reader.run(), &profile, metric))?;
        }
    }
    Ok(())
}

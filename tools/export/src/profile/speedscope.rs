//! speedscope's JSON: one profile of weighted stacks for each location.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use tau_model::{LocationProfile, ProfileReader, Region, Run, TreeNode, Unit};

use super::stacks::{check_depth, downwards, tree_of};
use crate::{unit_name, whole};

#[derive(Serialize)]
#[serde(tag = "type", rename = "sampled", rename_all = "camelCase")]
struct Sampled<'a> {
    name: String,
    unit: &'static str,
    start_value: u64,
    end_value: u64,
    samples: Stacks<'a>,
    weights: Vec<u64>,
}

/// The stacks of some nodes. Each is made only while it is written.
struct Stacks<'a> {
    tree: &'a [TreeNode],
    nodes: Vec<&'a TreeNode>,
}

impl Serialize for Stacks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.nodes.iter().map(|node| downwards(self.tree, node)))
    }
}

#[derive(Serialize)]
struct Frame<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

pub fn write(
    reader: &mut dyn ProfileReader,
    metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","#)?;
    write!(out, r#""exporter":"tau@{}","profiles":["#, env!("CARGO_PKG_VERSION"))?;
    let mut separator = "";
    while let Some(profile) = reader.next_profile() {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        let tree = tree_of(&profile, reader.run());
        check_depth(&tree)?;
        serde_json::to_writer(&mut *out, &sampled(reader.run(), &profile, &tree, metric))?;
    }
    // The frames come last, since only now are they all known.
    let frames: Vec<_> = reader.run().regions.iter().map(frame).collect();
    let (name, frames) =
        (serde_json::to_string(&reader.run().id)?, serde_json::to_string(&frames)?);
    writeln!(out, r#"],"name":{name},"shared":{{"frames":{frames}}}}}"#)
}

fn frame(region: &Region) -> Frame<'_> {
    Frame {
        name: &region.name,
        file: &region.file,
        line: Some(region.line).filter(|&line| line > 0),
    }
}

/// The nodes depth first, with siblings in the order of their regions. speedscope draws stacks in
/// the order given, and joins equal frames only where they are neighbours.
fn depth_first(tree: &[TreeNode]) -> impl Iterator<Item = &TreeNode> {
    let mut sorted: Vec<_> =
        tree.iter().zip(0u32..).map(|(node, index)| (node.parent, node.region, index)).collect();
    sorted.sort_unstable();
    let push_children = move |parent: Option<u32>, to_visit: &mut Vec<u32>| {
        let first = sorted.partition_point(|entry| entry.0 < parent);
        let count = sorted[first..].iter().take_while(|entry| entry.0 == parent).count();
        to_visit.extend(sorted[first..][..count].iter().rev().map(|entry| entry.2));
    };
    let mut to_visit = Vec::new();
    push_children(None, &mut to_visit);
    std::iter::from_fn(move || {
        let index = to_visit.pop()?;
        push_children(Some(index), &mut to_visit);
        Some(&tree[index as usize])
    })
}

fn sampled<'a>(
    run: &Run,
    profile: &LocationProfile,
    tree: &'a [TreeNode],
    metric: usize,
) -> Sampled<'a> {
    let weighted =
        depth_first(tree).map(|node| (node, whole(node.totals.measures[metric].exclusive)));
    let (nodes, weights): (_, Vec<_>) = weighted.filter(|&(_, weight)| weight > 0).unzip();
    let location = &run.locations[profile.location];
    Sampled {
        name: format!("{} {}", location.id, location.name).trim_end().to_owned(),
        unit: match run.metrics[metric].unit {
            Unit::Count => "none",
            unit => unit_name(unit),
        },
        start_value: 0,
        end_value: weights.iter().fold(0, |sum, &weight| weight.saturating_add(sum)),
        samples: Stacks { tree, nodes },
        weights,
    }
}

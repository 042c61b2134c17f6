//! speedscope's JSON: one profile of weighted stacks for each location.

use std::io::{self, Write};

use serde::Serialize;
use tau_model::{LocationProfile, ProfileReader, Region, RegionId, Run, Unit};

use crate::stacks::{downwards, tree_of};
use crate::{unit_name, whole};

#[derive(Serialize)]
#[serde(tag = "type", rename = "sampled", rename_all = "camelCase")]
struct Sampled {
    name: String,
    unit: &'static str,
    start_value: u64,
    end_value: u64,
    samples: Vec<Vec<RegionId>>,
    weights: Vec<u64>,
}

#[derive(Serialize)]
struct Frame<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

pub(crate) fn write(
    reader: &mut dyn ProfileReader,
    metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, r#"{{"$schema":"https://www.speedscope.app/file-format-schema.json","#)?;
    write!(out, r#""exporter":"tau@{}","profiles":["#, env!("CARGO_PKG_VERSION"))?;
    let mut separator = "";
    while let Some(profile) = reader.next_profile() {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        serde_json::to_writer(&mut *out, &sampled(reader.run(), &profile, metric))?;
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

fn sampled(run: &Run, profile: &LocationProfile, metric: usize) -> Sampled {
    let tree = tree_of(profile, run);
    let weighted = tree.iter().map(|node| (node, whole(node.totals.measures[metric].exclusive)));
    let mut stacks: Vec<_> = weighted
        .filter(|&(_, weight)| weight > 0)
        .map(|(node, weight)| (downwards(&tree, node), weight))
        .collect();
    // speedscope draws stacks in the order given, and joins only neighbours.
    stacks.sort_unstable();
    let (samples, weights): (_, Vec<_>) = stacks.into_iter().unzip();
    let location = &run.locations[profile.location];
    Sampled {
        name: format!("{} {}", location.id, location.name).trim_end().to_owned(),
        unit: match run.metrics[metric].unit {
            Unit::Count => "none",
            unit => unit_name(unit),
        },
        start_value: 0,
        end_value: weights.iter().fold(0, |sum, &weight| weight.saturating_add(sum)),
        samples,
        weights,
    }
}

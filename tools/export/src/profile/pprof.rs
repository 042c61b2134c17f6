//! The `profile.proto` of Google's pprof: one sample for each call path and location.
//!
//! Concatenated protocol buffers are read as one message, so samples can be written in batches.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use tau_model::{LocationProfile, ProfileReader, RegionId, Run, TreeNode};

use super::stacks::{check_depth, tree_of, upwards};
use crate::{signed, unit_name, whole};

/// Each sample holds a whole stack, so this bounds the memory that a deep tree takes.
const SAMPLES_AT_ONCE: usize = 128;

/// An index into [`Profile::strings`].
type Text = i64;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "9")]
    started: i64,
    #[prost(int64, tag = "14")]
    default_sample_type: Text,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: Text,
    #[prost(int64, tag = "2")]
    unit: Text,
}

#[derive(Message)]
struct Sample {
    /// The innermost frame first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Clone, Message)]
struct Label {
    #[prost(int64, tag = "1")]
    key: Text,
    #[prost(int64, tag = "2")]
    value: Text,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    /// Keeps pprof from looking for a binary to take names from.
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, optional, tag = "4")]
    line: Option<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

/// It has no system name: pprof would demangle one, and drop the generic arguments.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: Text,
    #[prost(int64, tag = "4")]
    file: Text,
    #[prost(int64, tag = "5")]
    first_line: i64,
}

#[derive(Default)]
struct Strings {
    list: Vec<String>,
    indices: HashMap<String, Text>,
}

impl Strings {
    fn add(&mut self, text: impl ToString) -> Text {
        *self.indices.entry(text.to_string()).or_insert_with_key(|text| {
            self.list.push(text.clone());
            self.list.len() as Text - 1
        })
    }
}

pub fn write(
    reader: &mut dyn ProfileReader,
    _metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut out = GzEncoder::new(out, Compression::fast());
    let mut strings = Strings::default();
    strings.add("");
    // All samples must have the same values, so a metric that only a later rank has is left out.
    let metrics = reader.run().metrics.len();
    while let Some(profile) = reader.next_profile() {
        let (tree, labels) =
            (tree_of(&profile, reader.run()), labels(reader.run(), &profile, &mut strings));
        check_depth(&tree)?;
        for nodes in tree.chunks(SAMPLES_AT_ONCE) {
            let samples = nodes.iter().map(|node| sample(&tree, node, metrics, &labels)).collect();
            out.write_all(&Profile { samples, ..Profile::default() }.encode_to_vec())?;
        }
    }
    out.write_all(&definitions(reader.run(), metrics, strings).encode_to_vec())?;
    out.finish().map(drop)
}

/// The id of a region's function and of its one location. 0 means none.
fn id_of(region: RegionId) -> u64 {
    u64::from(region) + 1
}

/// What tells the samples of one location from those of the others.
fn labels(run: &Run, profile: &LocationProfile, strings: &mut Strings) -> Vec<Label> {
    let location = &run.locations[profile.location];
    let id = location.id;
    let mut label =
        |key: &str, value: &str| Label { key: strings.add(key), value: strings.add(value) };
    // Numbers are given as text, since pprof drops a numeric label that is 0.
    let numbers = [("node", id.node), ("context", id.context), ("thread", id.thread)];
    let mut labels = Vec::from(numbers.map(|(key, number)| label(key, &number.to_string())));
    if !location.name.is_empty() {
        labels.push(label(if location.is_track { "track" } else { "thread_name" }, &location.name));
    }
    labels
}

fn sample(tree: &[TreeNode], node: &TreeNode, metrics: usize, labels: &[Label]) -> Sample {
    let exclusive = (0..metrics).map(|metric| whole(node.totals.measures[metric].exclusive));
    Sample {
        locations: upwards(tree, node).map(id_of).collect(),
        values: exclusive.chain([node.totals.calls]).map(signed).collect(),
        labels: labels.to_vec(),
    }
}

fn definitions(run: &Run, metrics: usize, mut strings: Strings) -> Profile {
    let mut profile = Profile::default();
    let metrics =
        run.metrics[..metrics].iter().map(|metric| (&*metric.name, unit_name(metric.unit)));
    for (name, unit) in metrics.chain([("calls", "count")]) {
        profile.sample_types.push(ValueType { name: strings.add(name), unit: strings.add(unit) });
    }
    profile.default_sample_type = profile.sample_types[run.default_metric].name;
    profile.mappings.push(Mapping { id: 1, has_functions: true });
    for (region, id) in run.regions.iter().zip((0..).map(id_of)) {
        let (name, file, line) =
            (strings.add(&region.name), strings.add(&region.file), region.line.into());
        profile.functions.push(Function { id, name, file, first_line: line });
        profile.locations.push(Location {
            id,
            mapping: 1,
            line: Some(Line { function: id, line }),
        });
    }
    profile.started =
        signed(run.processes.iter().map(|process| process.started).min().unwrap_or(0));
    Profile { strings: strings.list, ..profile }
}

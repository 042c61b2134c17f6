//! Callgrind's text format: each function's own cost and its calls, summed over all threads.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use tau_model::{LocationProfile, Measure, ProfileReader, RegionId, Run, Totals, text};

use super::stacks::{is_thread, tree_of};
use crate::{unit_name, whole};

#[derive(Default)]
struct Function {
    own: Totals,
    callees: BTreeMap<RegionId, Totals>,
}

pub fn write(
    reader: &mut dyn ProfileReader,
    _metric: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut functions = BTreeMap::new();
    while let Some(profile) = reader.next_profile() {
        if is_thread(&profile, reader.run()) {
            add(&mut functions, reader.run(), &profile);
        }
    }
    let run = reader.run();
    let costs = |totals: &Totals, pick: fn(Measure) -> f64| -> Vec<u64> {
        (0..run.metrics.len()).map(|metric| whole(pick(totals.measures[metric]))).collect()
    };
    write_header(run, out)?;
    let mut sums = vec![0u64; run.metrics.len()];
    let mut is_named = vec![false; run.regions.len()];
    for (&region, Function { own, callees }) in &functions {
        let (line, own) = (run.region(region).line, costs(own, |measure| measure.exclusive));
        writeln!(out)?;
        write_name(run, region, "", &mut is_named, out)?;
        writeln!(out, "{line}{}", spaced(&own))?;
        sums.iter_mut().zip(own).for_each(|(sum, cost)| *sum = sum.saturating_add(cost));
        for (&callee, totals) in callees {
            write_name(run, callee, "c", &mut is_named, out)?;
            // Readers take the cost after `calls=0` for the caller's own.
            writeln!(out, "calls={} {}", totals.calls.max(1), run.region(callee).line)?;
            writeln!(out, "{line}{}", spaced(&costs(totals, |measure| measure.inclusive)))?;
        }
    }
    writeln!(out, "\ntotals:{}", spaced(&sums))
}

fn add(functions: &mut BTreeMap<RegionId, Function>, run: &Run, profile: &LocationProfile) {
    for row in &profile.rows {
        functions.entry(row.region).or_default().own += &row.totals;
    }
    let tree = tree_of(profile, run);
    // TAU's call paths can be cut to their last few callers. A node without figures stands only for
    // such a caller, and is no call itself.
    for node in tree.iter().filter(|node| node.totals != Totals::default()) {
        if let Some(parent) = node.parent {
            let caller = functions.entry(tree[parent as usize].region).or_default();
            *caller.callees.entry(node.region).or_default() += &node.totals;
        }
    }
}

fn one_line(text: &str) -> impl std::fmt::Display {
    text::escaped(text, |_, _| false)
}

fn spaced(costs: &[u64]) -> String {
    costs.iter().fold(String::new(), |mut text, cost| {
        let _ = write!(text, " {cost}");
        text
    })
}

fn write_header(run: &Run, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# callgrind format\nversion: 1\ncreator: tau {}", env!("CARGO_PKG_VERSION"))?;
    let command = run.processes.first().and_then(|process| process.metadata("Command Line"));
    writeln!(out, "cmd: {}\npositions: line", one_line(command.unwrap_or(&run.id)))?;
    let mut events = Vec::new();
    for metric in &run.metrics {
        let event = metric.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        writeln!(out, "event: {event} : {} ({})", one_line(&metric.name), unit_name(metric.unit))?;
        events.push(event);
    }
    writeln!(out, "events: {}", events.join(" "))
}

/// Names a function and its file: in full the first time, and by number afterwards. The number
/// also keeps a name such as `(A+B)` from being read as one.
fn write_name(
    run: &Run,
    id: RegionId,
    prefix: &str,
    is_named: &mut [bool],
    out: &mut impl Write,
) -> io::Result<()> {
    let number = id + 1;
    if std::mem::replace(&mut is_named[id as usize], true) {
        return writeln!(out, "{prefix}fl=({number})\n{prefix}fn=({number})");
    }
    let known = |text| one_line(if str::is_empty(text) { "???" } else { text });
    let (file, name) = (known(&run.region(id).file), known(&run.region(id).name));
    writeln!(out, "{prefix}fl=({number}) {file}\n{prefix}fn=({number}) {name}")
}

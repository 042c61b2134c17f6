//! The formats of `tau_merge` and `tau_convert`.

mod census;
mod vampir;

use std::io;

use tau_model::Run;

use super::output::Rising;
use super::{Input, Output};
use crate::Merge;
use crate::tau::{Definition, Records, Stored};
use census::Census;
pub(super) use vampir::{Cpus, vampir};

/// The records of all threads in one file.
pub(super) fn merged(records: Records, out: &mut Output) -> io::Result<Run> {
    let Records { mut run, edf, places, streams } = records;
    let narrow =
        |&(node, thread): &(u32, u32)| Some((node.try_into().ok()?, thread.try_into().ok()?));
    let places: Vec<(u16, u16)> =
        places.iter().map(narrow).collect::<Option<_>>().ok_or_else(|| {
            io::Error::other(
                "TAU's traces hold nodes and threads up to 65535: choose fewer, or another format",
            )
        })?;
    let mut merge = Merge::new(streams);
    for (stream, record) in &mut merge {
        let ((node, thread), id) = (places[stream], edf.definitions[record.position as usize].id);
        let (parameter, microseconds) = (record.parameter, record.time / 1000);
        out.put(Stored { id, node, thread, parameter, microseconds }.to_bytes()).end_record()?;
    }
    merge.finish(&mut run);
    Ok(run)
}

/// Where a dump has each record's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Names {
    /// In the second column, cut to its width.
    Cut,
    /// At the end of the line.
    Whole,
}

pub(super) fn dump(input: &Input, names: Names, out: &mut Output) -> io::Result<Run> {
    const NAME: &str = " =======================EVENT==";
    const FIGURES: &str = " ==TIME [us]= =NODE= =THRD= ==PARAMETER=";
    let census = Census::of(input)?;
    let (flag, columns) = match names {
        Names::Cut => ("dump", [NAME, FIGURES].concat()),
        Names::Whole => ("dumpname", [FIGURES, NAME].concat()),
    };
    writeln!(out, "#  creation program: tau_convert -{flag}");
    writeln!(out, "#     creation date: {}", census.date);
    writeln!(out, "#    number records: {}", census.records);
    writeln!(out, "# number processors: {}", census.threads);
    writeln!(out, "# max processor num: {}", census.nodes().saturating_sub(1));
    writeln!(out, "#   first timestamp: {}", census.first);
    writeln!(out, "#    last timestamp: {}\n\n#=NO={columns}", census.last);
    let labels = census.for_definitions(|_, definition| dump_name(definition, names));
    let places = census.for_places(|node, thread| format!(" {node:6} {thread:6} "));
    let (mut index, mut indexes, mut times) = (0, Rising::<5>::default(), Rising::<12>::default());
    census.write_records(out, |out, stream, record| {
        let label = &labels[record.position as usize];
        index += 1;
        indexes.put(index, out).put(if names == Names::Cut { label } else { " " });
        times.put(record.time / 1000, out).put(&places[stream]).parameter::<12>(record.parameter);
        if names == Names::Cut {
            out.put("\n")
        } else {
            out.put(label)
        };
    })
}

fn dump_name(definition: &Definition, names: Names) -> String {
    const BYTES: usize = 30;
    let quoted = definition.quoted();
    let cut = &quoted[..quoted.floor_char_boundary(BYTES)];
    match names {
        Names::Cut => format!(" {}{cut} ", " ".repeat(BYTES - cut.len())),
        Names::Whole => format!(" {quoted}\n"),
    }
}

pub(super) fn alog(input: &Input, out: &mut Output) -> io::Result<Run> {
    let census = Census::of(input)?;
    let mut header = |kind: i32, data: u64, time: u64, text: &str| {
        let space = if text.is_empty() { "" } else { " " };
        writeln!(out, "{kind:3}   0 0 {data:10} 0 {time:10}{space}{text}");
    };
    header(-2, census.records, 0, "");
    header(-3, census.nodes(), 0, "");
    header(-4, 1, 0, "");
    header(-5, census.occurring().count() as u64, 0, "");
    header(-6, 0, census.first, "");
    header(-7, 0, census.last, "");
    // The clock has one cycle, and would roll over after 64 bits.
    header(-8, 1, 0, "");
    header(-1, 0, 0, &format!("tau_convert -alog {}", census.date));
    header(-11, 0, u64::MAX, "");
    for (number, definition) in census.occurring() {
        header(-9, number, 0, &definition.quoted());
        header(-10, number, 0, &format!("{}: %d", definition.kind));
    }
    let places = census.for_places(|node, _| format!(" {node:3} 0 "));
    let mut times = Rising::<10>::default();
    census.write_records(out, |out, stream, record| {
        out.aligned::<3>(u64::from(record.position) + 1)
            .put(&places[stream])
            .parameter::<10>(record.parameter);
        times.put(record.time / 1000, out.put(" 0 ")).put("\n");
    })
}

pub(super) fn sddf(input: &Input, out: &mut Output) -> io::Result<Run> {
    let census = Census::of(input)?;
    writeln!(out, "/*\n * \"creation program\" \"tau_convert -SDDF\"");
    writeln!(out, " * \"creation date\" \"{}\"", census.date);
    writeln!(out, " * \"number records\" \"{}\"", census.records);
    writeln!(out, " * \"number processors\" \"{}\"", census.nodes());
    writeln!(out, " * \"first timestamp\" \"{}\"", census.first);
    writeln!(out, " * \"last timestamp\" \"{}\"\n */\n", census.last);
    for (number, definition) in census.occurring() {
        writeln!(
            out,
            "#{number}:\n{} {{\n\tunsigned long long\t\"Timestamp\";",
            definition.quoted()
        );
        writeln!(out, "\tint\t\"Processor Number\";\n\tint\t\"Thread Id\";");
        writeln!(out, "\tlong long\t\"{}\";\n}};;\n", definition.kind);
    }
    let labels = census.for_definitions(|_, definition| format!("{} {{ ", definition.quoted()));
    let places = census.for_places(|node, thread| format!(", {node}, {thread}, "));
    census.write_records(out, |out, stream, record| {
        out.put(&labels[record.position as usize]).number(record.time / 1000).put(&places[stream]);
        out.number(record.parameter).put(" };;\n\n");
    })
}

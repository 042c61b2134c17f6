//! The formats of `tau_merge` and `tau_convert`.

mod header;
mod vampir;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tau_model::Run;
use tau_system::files;

use super::Output;
use super::output::Rising;
use header::Header;
use tau_trace::Input;
use tau_trace::Merge;
use tau_trace::tau::{Definition, Records, Stored};
pub use vampir::{pv, vampir};

/// Whether a file of this name is part of a merged trace's folder.
pub fn is_entry(name: &str) -> bool {
    ["tau.trc", "tau.edf"].contains(&name)
}

/// Writes one merged `.trc` file with an `.edf` file beside it, as `tau_merge` does. `out` is the
/// `.trc` file, or else the folder for both.
pub fn merged(input: &Input, out: &Path) -> io::Result<Run> {
    let mut trc = out.to_owned();
    if out.extension().is_none_or(|extension| extension != "trc") {
        fs::create_dir_all(out)?;
        trc.push("tau.trc");
    }
    let records = input.records()?;
    let mut definitions = Vec::new();
    records.edf.write(&mut definitions)?;
    files::write(&trc.with_extension("edf"), &definitions)?;
    let mut file = File::create(trc)?;
    let run = Output::to(&mut file, |out| merge_records(records, out))?;
    files::close(file).map(|()| run)
}

fn merge_records(records: Records, out: &mut Output) -> io::Result<Run> {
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
enum Names {
    /// In the second column, cut to its width.
    Cut,
    /// At the end of the line.
    Whole,
}

pub fn dump(input: &Input, out: &mut Output) -> io::Result<Run> {
    write_dump(input, Names::Cut, out)
}

pub fn dumpname(input: &Input, out: &mut Output) -> io::Result<Run> {
    write_dump(input, Names::Whole, out)
}

fn write_dump(input: &Input, names: Names, out: &mut Output) -> io::Result<Run> {
    const NAME: &str = " =======================EVENT==";
    const FIGURES: &str = " ==TIME [us]= =NODE= =THRD= ==PARAMETER=";
    let header = Header::of(input)?;
    let (flag, columns) = match names {
        Names::Cut => ("dump", [NAME, FIGURES].concat()),
        Names::Whole => ("dumpname", [FIGURES, NAME].concat()),
    };
    writeln!(out, "#  creation program: tau_convert -{flag}");
    writeln!(out, "#     creation date: {}", header.date);
    writeln!(out, "#    number records: {}", header.records);
    writeln!(out, "# number processors: {}", header.threads);
    writeln!(out, "# max processor num: {}", header.nodes().saturating_sub(1));
    writeln!(out, "#   first timestamp: {}", header.first);
    writeln!(out, "#    last timestamp: {}\n\n#=NO={columns}", header.last);
    let labels = header.for_definitions(|_, definition| dump_name(definition, names));
    let places = header.for_places(|node, thread| format!(" {node:6} {thread:6} "));
    let (mut index, mut indexes, mut times) = (0, Rising::<5>::default(), Rising::<12>::default());
    header.write_records(out, |out, stream, record| {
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

pub fn alog(input: &Input, out: &mut Output) -> io::Result<Run> {
    let header = Header::of(input)?;
    // The header is made of records with negative event numbers.
    const CREATOR: i32 = -1;
    const RECORDS: i32 = -2;
    const PROCESSORS: i32 = -3;
    const TASKS: i32 = -4;
    const EVENT_TYPES: i32 = -5;
    const FIRST_TIME: i32 = -6;
    const LAST_TIME: i32 = -7;
    const CLOCK_CYCLES: i32 = -8;
    const EVENT_NAME: i32 = -9;
    const EVENT_PRINTF: i32 = -10;
    const CLOCK_ROLLOVER: i32 = -11;
    let mut line = |kind: i32, data: u64, time: u64, text: &str| {
        let space = if text.is_empty() { "" } else { " " };
        writeln!(out, "{kind:3}   0 0 {data:10} 0 {time:10}{space}{text}");
    };
    line(RECORDS, header.records, 0, "");
    line(PROCESSORS, header.nodes(), 0, "");
    line(TASKS, 1, 0, "");
    line(EVENT_TYPES, header.occurring().count() as u64, 0, "");
    line(FIRST_TIME, 0, header.first, "");
    line(LAST_TIME, 0, header.last, "");
    line(CLOCK_CYCLES, 1, 0, "");
    line(CREATOR, 0, 0, &format!("tau_convert -alog {}", header.date));
    line(CLOCK_ROLLOVER, 0, u64::MAX, "");
    for (number, definition) in header.occurring() {
        line(EVENT_NAME, number, 0, &definition.quoted());
        line(EVENT_PRINTF, number, 0, &format!("{}: %d", definition.kind));
    }
    let places = header.for_places(|node, _| format!(" {node:3} 0 "));
    let mut times = Rising::<10>::default();
    header.write_records(out, |out, stream, record| {
        out.aligned::<3>(u64::from(record.position) + 1)
            .put(&places[stream])
            .parameter::<10>(record.parameter);
        times.put(record.time / 1000, out.put(" 0 ")).put("\n");
    })
}

pub fn sddf(input: &Input, out: &mut Output) -> io::Result<Run> {
    let header = Header::of(input)?;
    writeln!(out, "/*\n * \"creation program\" \"tau_convert -SDDF\"");
    writeln!(out, " * \"creation date\" \"{}\"", header.date);
    writeln!(out, " * \"number records\" \"{}\"", header.records);
    writeln!(out, " * \"number processors\" \"{}\"", header.nodes());
    writeln!(out, " * \"first timestamp\" \"{}\"", header.first);
    writeln!(out, " * \"last timestamp\" \"{}\"\n */\n", header.last);
    for (number, definition) in header.occurring() {
        writeln!(
            out,
            "#{number}:\n{} {{\n\tunsigned long long\t\"Timestamp\";",
            definition.quoted()
        );
        writeln!(out, "\tint\t\"Processor Number\";\n\tint\t\"Thread Id\";");
        writeln!(out, "\tlong long\t\"{}\";\n}};;\n", definition.kind);
    }
    let labels = header.for_definitions(|_, definition| format!("{} {{ ", definition.quoted()));
    let places = header.for_places(|node, thread| format!(", {node}, {thread}, "));
    header.write_records(out, |out, stream, record| {
        out.put(&labels[record.position as usize]).number(record.time / 1000).put(&places[stream]);
        out.number(record.parameter).put(" };;\n\n");
    })
}

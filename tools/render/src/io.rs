//! The report on I/O as text.

use std::io::{self, Write};

use tau_analysis::io::{Calls, Figures, Io};
use tau_analysis::share;
use tau_text::{Column, Table, count, line, omitted, percent, plural, time};

const TITLES: [&str; 9] =
    ["time", "input wait", "reads", "read", "writes", "written", "rate", "syncs", "opens"];

const NO_CALLS: &str = "No calls on files were seen.";

fn size(bytes: u64) -> String {
    tau_text::bytes(bytes as f64)
}

/// Writes the report for people, in `width` columns if that is given.
pub fn write_text(io: &Io, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    io.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    heading(io).iter().try_for_each(|sentence| line(out, sentence))?;
    if !io.faults.is_empty() {
        writeln!(out)?;
    }
    io.faults.iter().try_for_each(|fault| line(out, &fault.text))?;

    let has_ranks = io.ranks.len() + io.omitted_ranks > 1;
    let mut files = table([Column::text("ranks"), Column::text("MPI-IO"), Column::name("file")]);
    for row in &io.files {
        let nodes = if has_ranks { row.nodes.clone() } else { String::new() };
        let interface = row.interface.strip_prefix("mpi_").unwrap_or_default().to_owned();
        files.row(cells(&row.figures).into_iter().chain([nodes, interface, row.name.clone()]));
    }
    let mut functions = table([Column::name("function"), Column::name("place")]);
    for row in &io.functions {
        let names = [row.function.name.clone(), row.function.place()];
        functions.row(cells(&row.figures).into_iter().chain(names));
    }
    let mut ranks = table([Column::figure("rank")]);
    for row in io.ranks.iter().filter(|_| has_ranks) {
        ranks.row(cells(&row.figures).into_iter().chain([row.node.to_string()]));
    }
    let tables = [
        (files, io.omitted_files),
        (functions, io.omitted_functions),
        (ranks, io.omitted_ranks),
        (sizes(io), 0),
    ];
    for (table, more) in tables.iter().filter(|(table, _)| !table.is_empty()) {
        writeln!(out)?;
        table.write(out, width)?;
        omitted(out, *more)?;
    }
    let notes = notes(io);
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|sentence| line(out, sentence))
}

/// The sentences about all calls together.
pub fn heading(io: &Io) -> Vec<String> {
    let (files, streams) = (&io.on_files, &io.on_streams);
    let moved = |it: &Figures| {
        let calls = plural(it.calls(), "call");
        format!("{calls} read {} and wrote {}", size(it.read.bytes), size(it.write.bytes))
    };
    let mut sentences = vec![match files.calls() {
        0 if files.time == 0.0 => NO_CALLS.to_owned(),
        _ => format!(
            "Files: {}. They took {}, in a run of {}.",
            moved(files),
            time(files.time),
            time(io.wall)
        ),
    }];
    if streams.calls() > 0 || streams.time + streams.input_time > 0.0 {
        sentences.push(format!(
            "Sockets, pipes and terminals: {}. They took {}, besides {} in reading or waiting for input.",
            moved(streams),
            time(streams.time),
            time(streams.input_time)
        ));
    }
    if io.on_unused.calls() > 0 {
        sentences.push(format!(
            "Unused descriptors: {} took {}, in closing what was never read or written, or was not open.",
            plural(io.on_unused.calls(), "call"),
            time(io.on_unused.time)
        ));
    }
    sentences
}

fn table(last: impl IntoIterator<Item = Column>) -> Table {
    Table::new(TITLES.map(Column::figure).into_iter().chain(last))
}

/// An empty text for nothing, so that a column with nothing in it is left out.
fn unless_zero(value: u64, text: impl FnOnce(u64) -> String) -> String {
    if value == 0 { String::new() } else { text(value) }
}

/// The bytes that were moved in a second of calls, if any were.
pub fn rate(figures: &Figures) -> Option<f64> {
    let Figures { read, write, sync, input_time, .. } = *figures;
    // A rate says nothing where the time is spent waiting for input.
    let (moved, took) = match input_time > 0.0 {
        true => (write.bytes, write.time + sync.time),
        false => (figures.bytes(), read.time + write.time + sync.time),
    };
    (moved > 0).then(|| (1e9 * share(moved as f64, took)).round())
}

fn cells(figures: &Figures) -> [String; TITLES.len()] {
    let Figures { read, write, sync, open, input_time, .. } = *figures;
    [
        time(figures.time.round()),
        unless_zero(input_time as u64, |it| time(it as f64)),
        unless_zero(read.calls, count),
        unless_zero(read.calls, |_| size(read.bytes)),
        unless_zero(write.calls, count),
        unless_zero(write.calls, |_| size(write.bytes)),
        rate(figures).map_or(String::new(), |it| format!("{}/s", tau_text::bytes(it))),
        unless_zero(sync.calls, count),
        unless_zero(open.calls, count),
    ]
}

/// The histograms of sizes, side by side.
fn sizes(io: &Io) -> Table {
    let (files, streams) = (&io.on_files, &io.on_streams);
    let all: [(&str, &Calls); 4] = [
        ("file reads", &files.read),
        ("file writes", &files.write),
        ("other reads", &streams.read),
        ("other writes", &streams.write),
    ];
    let mut table = Table::new(
        [Column::figure("size from")].into_iter().chain(all.map(|it| Column::figure(it.0))),
    );
    for (bin, &least) in io.size_bins.iter().enumerate() {
        let cell = |(_, calls): (_, &Calls)| {
            let whole = calls.calls.saturating_sub(calls.failed) as f64;
            unless_zero(calls.sizes[bin], |it| {
                format!("{} {:>6}", count(it), percent(share(it as f64, whole)))
            })
        };
        if all.iter().any(|it| it.1.sizes[bin] > 0) {
            table.row([size(least)].into_iter().chain(all.map(cell)));
        }
    }
    table
}

/// The sentences about what was not seen.
pub fn notes(io: &Io) -> Vec<String> {
    let (not_seen, mut notes) = (&io.not_seen, Vec::new());
    notes.extend(
        not_seen.reason.iter().map(|why| format!("Not seen: I/O is not recorded where {why}.")),
    );
    notes.extend(not_seen.script.iter().map(|script| {
        format!("Not seen: what {script} itself and helpers such as `tee` have read and written.")
    }));
    if not_seen.io_uring {
        notes.push(
            "Not seen: the program uses io_uring, whose reads and writes are not in these figures."
                .to_owned(),
        );
    }
    if not_seen.mapped_files > 0 {
        notes.push(format!(
            "Not seen: what is read and written through memory, into which {} of {} were mapped.",
            size(not_seen.mapped_bytes),
            plural(not_seen.mapped_files as u64, "file")
        ));
    }
    for (bytes, how) in [(not_seen.read_bytes, "read"), (not_seen.written_bytes, "written")] {
        notes.extend((bytes > 0).then(|| {
            format!(
                "Not seen: at least {} more were {how} by system calls that go past the C library.",
                size(bytes)
            )
        }));
    }
    notes
}

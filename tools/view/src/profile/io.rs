//! The `io` parts: the answer of `tau io`, for the whole run or for one thread.

use serde::Serialize;
use tau_analysis::io::{Figures, Io};

use crate::parts::Finding;

/// Calls on files, sockets and pipes.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Io"))]
pub struct IoPart<'a> {
    /// The command's sentences about the whole, and about what the figures lack.
    heading: Vec<String>,
    notes: Vec<String>,
    faults: Vec<Finding>,
    files: Vec<IoRow<'a>>,
    functions: Vec<IoRow<'a>>,
    ranks: Vec<IoRow<'a>>,
    sizes: Vec<IoSizes>,
}

/// The calls on one file, of one function, or of one rank. What does not apply is empty.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct IoRow<'a> {
    /// For a function, the file that it spent the most time on.
    file: &'a str,
    /// For a file, the function that spent the most time on it.
    function: &'a str,
    place: String,
    ranks: String,
    /// How a file was used, if that was through MPI-IO.
    mpi: &'a str,
    time: f64,
    input_wait: f64,
    reads: u64,
    read: u64,
    writes: u64,
    written: u64,
    /// In bytes a second.
    rate: Option<f64>,
    syncs: u64,
    opens: u64,
}

/// The calls that moved at least `from` bytes, and fewer than those of the next row.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct IoSizes {
    from: u64,
    /// Reads and writes of files, and then of all else.
    calls: [u64; 4],
}

impl IoRow<'_> {
    fn of(figures: &Figures) -> Self {
        Self {
            time: figures.time.round(),
            input_wait: figures.input_time.floor(),
            reads: figures.read.calls,
            read: figures.read.bytes,
            writes: figures.write.calls,
            written: figures.write.bytes,
            rate: tau_render::io::rate(figures),
            syncs: figures.sync.calls,
            opens: figures.open.calls,
            ..Self::default()
        }
    }
}

impl<'a> IoPart<'a> {
    pub fn of(io: &'a Io) -> Self {
        let files = io.files.iter().map(|row| IoRow {
            file: &row.name,
            function: &row.function.name,
            place: row.function.place(),
            ranks: row.nodes.clone(),
            mpi: row.interface.strip_prefix("mpi_").unwrap_or_default(),
            ..IoRow::of(&row.figures)
        });
        let functions = io.functions.iter().map(|row| IoRow {
            file: &row.uses,
            function: &row.function.name,
            place: row.function.place(),
            ..IoRow::of(&row.figures)
        });
        let ranks = (io.ranks.iter())
            .map(|row| IoRow { ranks: row.node.to_string(), ..IoRow::of(&row.figures) });
        let all = [io.on_files.read, io.on_files.write, io.on_streams.read, io.on_streams.write];
        let sizes = (io.size_bins.iter().enumerate())
            .map(|(bin, &from)| IoSizes { from, calls: all.map(|calls| calls.sizes[bin]) });
        Self {
            heading: tau_render::io::heading(io),
            notes: tau_render::io::notes(io),
            faults: findings(io).collect(),
            files: files.collect(),
            functions: functions.collect(),
            ranks: ranks.collect(),
            sizes: sizes.filter(|row| row.calls != [0; 4]).collect(),
        }
    }

    /// What is not seen is known only for whole processes.
    pub fn of_thread(io: &'a Io) -> Self {
        Self { notes: Vec::new(), faults: Vec::new(), ..Self::of(io) }
    }
}

fn findings(io: &Io) -> impl Iterator<Item = Finding> {
    io.faults.iter().map(|fault| {
        Finding::new("I/O", fault.text.clone(), "io", &fault.function.name).with("tab", "functions")
    })
}

//! Writes traces in the formats of other tools.

mod classic;
mod input;
mod listing;
mod output;
mod timeline;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tau_model::{Problem, Trace};

use crate::events::BATCH;
pub use input::{Input, counted};
use output::Output;

/// A format that is one file, written from start to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A line for each event.
    Text,
    /// A line for each call, with its times and its call stack.
    Calls,
    /// Perfetto's protobuf.
    Perfetto,
    /// Chrome's JSON.
    Chrome,
    /// `tau_convert -dump`.
    Dump,
    /// `tau_convert -dumpname`.
    DumpName,
    /// `tau_convert -alog`.
    Alog,
    /// `tau_convert -SDDF`.
    Sddf,
    /// `tau_convert -vampir`: a processor for each thread.
    Vampir,
    /// `tau_convert -pv`: a processor for each node.
    Pv,
}

/// Writes `input` to `out`, which needs no buffer. Returns the problems of reading and writing.
pub fn write(
    format: Format,
    input: &Input,
    out: &mut (dyn Write + Send),
) -> io::Result<Vec<Problem>> {
    let run = Output::to(out, |out| match format {
        Format::Text => listing::events(input.trace()?, input.start(), out),
        Format::Calls => listing::calls(input.trace()?, input.start(), out),
        Format::Perfetto => timeline::perfetto(input.trace()?, input.start(), out),
        Format::Chrome => timeline::chrome(input.trace()?, input.start(), out),
        Format::Dump => classic::dump(input, classic::Names::Cut, out),
        Format::DumpName => classic::dump(input, classic::Names::Whole, out),
        Format::Alog => classic::alog(input, out),
        Format::Sddf => classic::sddf(input, out),
        Format::Vampir => classic::vampir(input, classic::Cpus::Threads, out),
        Format::Pv => classic::vampir(input, classic::Cpus::Nodes, out),
    })?;
    Ok(run.problems)
}

/// Writes one merged `.trc` file with its `.edf` file, as `tau_merge` does.
pub fn write_tau_trace(input: &Input, trc: &Path, edf: &Path) -> io::Result<Vec<Problem>> {
    let records = input.records()?;
    let mut definitions = Vec::new();
    records.edf.write(&mut definitions)?;
    std::fs::write(edf, definitions)?;
    Ok(Output::to(&mut File::create(trc)?, |out| classic::merged(records, out))?.problems)
}

/// Writes an OTF2 archive into a new or empty folder.
pub fn write_otf2(input: &Input, folder: &Path) -> io::Result<Vec<Problem>> {
    let Trace { mut run, streams, .. } = input.trace()?;
    let mut writer = tau_otf2::Writer::create(folder, &run).map_err(io::Error::other)?;
    let (mut batch, mut problems) = (Vec::new(), Vec::new());
    for (location, mut stream) in streams.into_iter().enumerate() {
        loop {
            batch.clear();
            stream.read(&mut batch, BATCH, &mut problems);
            if batch.is_empty() {
                break;
            }
            writer.write(location, &batch).map_err(io::Error::other)?;
        }
    }
    problems.extend(writer.finish(&run).map_err(io::Error::other)?);
    problems.into_iter().for_each(|problem| run.report(problem));
    Ok(run.problems)
}

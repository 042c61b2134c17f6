//! Writes profiles in other tools' formats, and profiles and traces as Parquet tables.
//!
//! Every writer takes one location at a time. Each writes straight to the path that it is given:
//! keeping half an output from being seen is the caller's part.
//!
//! This crate promises no Rust API.

mod callgrind;
mod csv;
mod folded;
mod google;
mod parquet;
mod speedscope;
mod stacks;
mod tau_profile;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tau_model::{Error, ProfileReader, Result, Unit};

pub use parquet::write_trace as write_trace_parquet;

/// A format that a profile can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileFormat {
    /// TAU's `profile.N.C.T` files, with call paths.
    TauProfile,
    /// Folded stacks, for flame graphs.
    Folded,
    /// speedscope's JSON.
    Speedscope,
    /// The gzipped protocol buffer of Google's pprof.
    Pprof,
    /// Callgrind's text, for KCachegrind.
    Callgrind,
    /// One row for each thread, timer and metric.
    Csv,
    /// Parquet tables, under `profile/`.
    Parquet,
}

/// Writes all that is left in `reader` to the file or folder `out`. Folded stacks and speedscope
/// hold only `metric`, and the other formats every metric.
pub fn write_profile(
    format: ProfileFormat,
    reader: &mut dyn ProfileReader,
    metric: usize,
    out: &Path,
) -> Result<()> {
    if metric >= reader.run().metrics.len() {
        return Err(Error::new(out, "the profile has no such metric"));
    }
    match format {
        ProfileFormat::TauProfile => tau_profile::write(reader, out),
        ProfileFormat::Folded => to_file(out, |file| folded::write(reader, metric, file)),
        ProfileFormat::Speedscope => to_file(out, |file| speedscope::write(reader, metric, file)),
        ProfileFormat::Pprof => to_file(out, |file| google::write(reader, file)),
        ProfileFormat::Callgrind => to_file(out, |file| callgrind::write(reader, file)),
        ProfileFormat::Csv => to_file(out, |file| csv::write(reader, file)),
        ProfileFormat::Parquet => parquet::write_profile(reader, out),
    }
}

fn to_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path).map_err(Error::io(path))?);
    write(&mut file).and_then(|()| file.flush()).map_err(Error::io(path))
}

/// The word for a unit in every format that has no list of its own.
fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Nanoseconds => "nanoseconds",
        Unit::Count => "count",
        Unit::Bytes => "bytes",
    }
}

/// A value for the formats that take neither fractions nor negative numbers.
fn whole(value: f64) -> u64 {
    value.round() as u64
}

/// A count for the formats that have only signed integers.
fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

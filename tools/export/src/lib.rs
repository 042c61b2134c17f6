//! Writes profiles and traces in other tools' formats.
//!
//! [`FORMATS`] has a row for each format, which names its writer. Writers write straight to the
//! path that they are given, so the caller must keep a half-written output from being seen.
//!
//! This crate promises no Rust API.

mod formats;
mod parquet;
mod profile;
mod trace;

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use tau_model::{Error, Result, Unit};

pub use formats::{FORMATS, Format};

fn to_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let mut file = BufWriter::new(File::create(path).map_err(Error::io(path))?);
    write(&mut file)
        .and_then(|()| tau_system::files::close(file.into_inner()?))
        .map_err(Error::io(path))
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

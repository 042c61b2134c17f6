//! Tells what kind of profile a path holds, and opens it.

mod cube;
mod default_folder;
mod foreign;
mod tau;
mod unpack;
mod xml;

use std::path::{Path, PathBuf};

use tau_model::text::{TextFiles, TextReader};
use tau_model::{Error, ProfileReader, Result, runfile};

pub use default_folder::{default_folder, or_default, trace_or_default};
pub use foreign::refuse_gzip;

/// The most metrics that are read from another tool's file. Every row takes memory for each.
const MOST_METRICS: usize = 1024;

/// Opens the profile at `path`, or in the [default folder](default_folder()).
///
/// That may be one of our runs or a folder of them, TAU's profiles in any of their formats, a Cube
/// file, or a trace, which is folded as it is read. A run's samples are merged into its profile.
pub fn open(path: Option<&Path>) -> Result<Box<dyn ProfileReader>> {
    let path = or_default(path);
    Ok(match Source::at(&path)? {
        Source::Text(files) => Box::new(TextReader::new(files)),
        Source::Model { reader, .. } => reader,
    })
}

/// Opens one of our runs with the frames of its sites named, but without its samples.
pub fn open_sites(run: &Path) -> Result<Box<dyn ProfileReader>> {
    Ok(match runfile::has_sites(&runfile::run_files(run)) {
        true => Box::new(tau_samples::MergedReader::open_without_samples(run)?),
        false => Box::new(runfile::open_profile(run)?),
    })
}

/// A profile that was found.
pub enum Source {
    /// TAU's text files. `pprof` reads them itself, to print their names exactly as written.
    Text(TextFiles),
    /// Any other profile.
    Model {
        /// Where it was found.
        path: PathBuf,
        /// Its profile.
        reader: Box<dyn ProfileReader>,
    },
}

impl Source {
    /// Finds the profile at `path`, which is a file or a folder.
    pub fn at(path: &Path) -> Result<Self> {
        if !path.metadata().map_err(Error::io(path))?.is_dir() {
            return Self::file(path);
        }
        if let Some(run) = runfile::find_run(path) {
            return Self::run(run);
        }
        match TextFiles::in_folder(path)? {
            Some(files) => Ok(Self::Text(files)),
            None => Self::trace(path).unwrap_or_else(|| {
                let (path, reader) = foreign::in_folder(path)?.ok_or_else(|| nothing_in(path))?;
                Ok(Self::Model { path, reader })
            }),
        }
    }

    fn file(path: &Path) -> Result<Self> {
        if let Some(reader) = foreign::open(path)? {
            return Ok(Self::Model { path: path.to_owned(), reader });
        }
        if path.extension().is_some_and(|extension| extension == "run") {
            return Err(Error::new(path, "this is one process's part of a run: name its folder"));
        }
        Self::trace(path).unwrap_or_else(|| TextFiles::single(path).map(Self::Text))
    }

    fn run(path: PathBuf) -> Result<Self> {
        let files = runfile::run_files(&path);
        if files.is_empty() {
            // A program with no timers leaves only samples.
            let profile = tau_samples::as_profile(&tau_samples::open(&path)?);
            return Ok(Self::Model { reader: Box::new(profile.into_reader()), path });
        }
        let reader: Box<dyn ProfileReader> =
            match runfile::has_sites(&files) || !runfile::sample_files(&path).is_empty() {
                true => Box::new(tau_samples::MergedReader::open(&path)?),
                false => Box::new(runfile::open_profile(&path)?),
            };
        Ok(Self::Model { reader, path })
    }

    fn trace(path: &Path) -> Option<Result<Self>> {
        let trace = tau_trace::find(path)?.open();
        Some(trace.map(|trace| Self::Model {
            path: path.to_owned(),
            reader: Box::new(tau_trace::fold(trace)),
        }))
    }
}

fn nothing_in(folder: &Path) -> Error {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    let is_rust = folder.ancestors().any(|above| above.join("Cargo.toml").is_file());
    let command = if is_rust { "cargo tau run" } else { "tau run -- PROGRAM" };
    let cause = format!(
        "no profile here: no tau-runs folder, and none of TAU's or Score-P's profiles or traces.\n\
         To record one, use `{command}`. To read one from elsewhere, name it or set PROFILEDIR."
    );
    Error::new(folder, cause)
}

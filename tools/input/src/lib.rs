//! Tells what kind of profile a path holds, and opens it.

mod default_folder;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tau_model::text::{TextFiles, TextReader};
use tau_model::{Error, ProfileReader, Result, runfile};

pub use default_folder::{default_folder, or_default, trace_or_default};

/// Opens the profile at `path`, or in the [default folder](default_folder()).
///
/// That may be one of our runs or a folder of them, TAU's text files or one of them, or a trace,
/// which is folded as it is read. A run's samples are merged into its profile.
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
    /// One of our runs, or a trace.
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
            None => Self::trace(path).unwrap_or_else(|| Err(nothing_in(path))),
        }
    }

    fn file(path: &Path) -> Result<Self> {
        refuse_gzip(path)?;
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
    let cause = "no profile here: no tau-runs folder, profile.N.C.T files, MULTI__ folders or trace.\n\
        To record one, use `cargo tau run`, or build the program with the `enable` feature of\n\
        tau-profiler and start it with `--profile` or TAU_PROFILE=1.\n\
        To read one from elsewhere, name its folder or set PROFILEDIR.";
    Error::new(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()), cause)
}

/// Fails for a gzip file, which is probably meant for Google's tool that is also called pprof.
pub fn refuse_gzip(path: &Path) -> Result<()> {
    let mut magic = [0; 2];
    let is_read =
        path.is_file() && File::open(path).and_then(|mut f| f.read_exact(&mut magic)).is_ok();
    if is_read && magic == [0x1f, 0x8b] {
        let cause = "this is a gzip file. If it is a profile for Google's pprof, which is another \
                     tool of that name, use `go tool pprof`; if it holds TAU's files, unpack it";
        return Err(Error::new(path, cause));
    }
    Ok(())
}

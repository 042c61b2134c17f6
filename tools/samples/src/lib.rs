//! Reads a run's sample files: unwinds their stacks, names the frames, and puts each sample under
//! the timers that were open. It gives the samples by themselves, or merged into the run's profile.
//!
//! This crate promises no Rust API.

mod advice;
mod assemble;
mod batch;
mod binary;
mod code;
mod definitions;
mod demangle;
mod first_frame;
mod frames;
mod function;
mod listing;
mod merge;
mod openmp;
mod outlined;
mod profile;
mod recorded;
mod resolved;
mod routines;
mod sections;
mod sites;
mod skid;
mod sleeps;
mod source_files;
mod unwind;
mod waits;

use std::path::{Path, PathBuf};

use tau_model::samples::Samples;
use tau_model::{Error, Result, runfile};

pub use demangle::source_name;
pub use merge::{MergedReader, SiteNames};
pub use profile::as_profile;
pub use routines::{RoutineFinder, needs_routines};
pub use waits::WaitNames;

/// The folder of the run at `path`, if that run has samples.
pub fn find(path: &Path) -> Option<PathBuf> {
    let run = runfile::find_run(path)?;
    (!runfile::sample_files(&run).is_empty()).then_some(run)
}

/// Reads the samples of the run at `path`.
pub fn open(path: &Path) -> Result<Samples> {
    path.metadata().map_err(Error::io(path))?;
    let how = "Record some with `tau run --sample -- PROGRAM`, or set TAU_SAMPLING=1";
    match (find(path), runfile::find_run(path)) {
        (Some(run), _) => listing::samples(&run),
        (None, Some(run)) => Err(Error::new(
            &run,
            format!("this run has no samples. {}", why_none(&run).unwrap_or(how.to_owned())),
        )),
        (None, None) if !runfile::list_runs(path).is_empty() => Err(Error::new(
            path,
            "the latest profile here is another tool's: for the samples of an earlier run, name \
             its folder in tau-runs",
        )),
        (None, None) => Err(Error::new(path, format!("no run with samples is here. {how}"))),
    }
}

/// What the runtime said, if it was asked for samples and could take none.
fn why_none(run: &Path) -> Option<String> {
    let problems = runfile::each_process(run, false, |_, _, _| ()).ok()?.problems;
    problems.into_iter().map(|problem| problem.text).find(|text| text.contains("sample"))
}

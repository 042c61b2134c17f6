//! Stands in for `tau-input` in the quick build of `scripts/demo`. It opens only runs of timers.

use std::path::{Path, PathBuf};

use tau_model::text::TextFiles;
use tau_model::{Error, ProfileReader, Result, runfile};

pub enum Source {
    Text(TextFiles),
    Model { path: PathBuf, reader: Box<dyn ProfileReader> },
}

impl Source {
    pub fn at(folder: &Path) -> Result<Self> {
        let has_only_timers = |run: &PathBuf| {
            runfile::sample_files(run).is_empty() && !runfile::has_sites(&runfile::run_files(run))
        };
        let cause =
            "no run of timers here. For other inputs, build pprof with its default features";
        let path = runfile::find_run(folder).filter(has_only_timers);
        let path = path.ok_or_else(|| Error::new(folder, cause))?;
        Ok(Self::Model { reader: Box::new(runfile::open_profile(&path)?), path })
    }
}

pub fn default_folder() -> PathBuf {
    std::env::var_os("PROFILEDIR").unwrap_or_else(|| ".".into()).into()
}

/// [`Source::at`] refuses every file anyway.
pub fn refuse_gzip(_: &Path) -> Result<()> {
    Ok(())
}

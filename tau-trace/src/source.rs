//! Finds a trace of any kind, and opens it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tau_model::tracefile::TraceIndex;
use tau_model::{Error, Result, Trace, runfile};

use crate::{clocks, repair, tau};

/// Where a trace is, and what wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The folder of one of our runs, which need not have been traced.
    Run(PathBuf),
    /// TAU's `.trc` files: one for each thread, or a single merged one.
    Tau(Vec<PathBuf>),
    /// The anchor file of an OTF2 archive.
    Otf2(PathBuf),
}

impl Source {
    /// The trace, with [repaired](repair) streams and each process's own clock.
    pub fn open(&self) -> Result<Trace> {
        self.snapshot()?()
    }

    /// What opens that trace for each of several passes. All see the events that are there now,
    /// though the program may go on recording.
    pub fn snapshot(&self) -> Result<Reopen> {
        Ok(match self {
            Self::Run(folder) => {
                let mut names = tau_samples::WaitNames::default();
                let index =
                    TraceIndex::open(folder, |file, ids, run| names.rename(file, ids, run))?;
                Box::new(move || Ok(repair(index.trace())))
            }
            Self::Tau(files) => tau::Archive::open(files)?.reopen(),
            Self::Otf2(anchor) => {
                let anchor = anchor.clone();
                Box::new(move || Ok(repair(tau_otf2::open(&anchor)?)))
            }
        })
    }

    /// The same for the analyses of waits, with [`Run::routines`](tau_model::Run::routines) if the run needs them.
    pub fn snapshot_with_routines(&self) -> Result<Reopen> {
        let plain = self.snapshot()?;
        let Self::Run(folder) = self else { return Ok(plain) };
        if !tau_samples::needs_routines(&plain()?.run) {
            return Ok(plain);
        }
        let mut finder = tau_samples::RoutineFinder::open(folder)?;
        let mut names = tau_samples::WaitNames::default();
        let index = TraceIndex::open(folder, |file, ids, run| {
            names.rename(file, ids, run);
            finder.name_callers(file, ids, run);
        })?;
        let routines = Arc::new(finder.finish());
        Ok(Box::new(move || {
            let mut trace = repair(index.trace());
            trace.run.routines = Some(Arc::clone(&routines));
            Ok(trace)
        }))
    }

    /// The same on one clock. For one of our runs that may take a pass over it, once and now;
    /// other tools align their clocks as they record.
    pub fn aligned(&self) -> Result<Reopen> {
        let open = self.snapshot()?;
        let ours = matches!(self, Self::Run(_)).then(&open).transpose()?;
        Ok(match ours.filter(|trace| clocks::needed(&trace.run)).map(clocks::align) {
            Some(alignment) => Box::new(move || Ok(alignment.apply(open()?))),
            None => open,
        })
    }
}

/// Opens the same repaired trace from its beginning, each time it is called.
pub type Reopen = Box<dyn Fn() -> Result<Trace> + Send + Sync>;

/// The trace at `path`, if there is one.
pub fn find(path: &Path) -> Option<Source> {
    runfile::find_run(path)
        .map(Source::Run)
        .or_else(|| tau::find(path).map(Source::Tau))
        .or_else(|| tau_otf2::find(path).map(Source::Otf2))
}

/// Like [`find`], with an error that says what was looked for.
pub fn locate(path: &Path) -> Result<Source> {
    path.metadata().map_err(Error::io(path))?;
    find(path).ok_or_else(|| {
        let cause = match runfile::list_runs(path).is_empty() {
            true => "no trace here: record one with TAU_TRACE=1, or name a .trc or .otf2 file",
            false => {
                "the latest profile here is another tool's, and has no trace: for an earlier \
                      run, name its folder in tau-runs"
            }
        };
        Error::new(path, cause)
    })
}

/// Opens the trace that [`find`] finds, with [repaired](repair) streams and on one clock.
pub fn open(path: &Path) -> Result<Trace> {
    locate(path)?.aligned()?()
}

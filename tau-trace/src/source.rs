//! Finds a trace of any kind, and opens it.

use std::path::{Path, PathBuf};

use tau_model::{Error, Result, Trace};

use crate::{repair, tau};

/// Where a trace is, and what wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// TAU's `.trc` files: one for each thread, or a single merged one.
    Tau(Vec<PathBuf>),
}

impl Source {
    /// The trace, with [repaired](repair) streams. Each call starts from the beginning.
    pub fn open(&self) -> Result<Trace> {
        let trace = match self {
            Self::Tau(files) => tau::Archive::open(files)?.into_trace(),
        };
        Ok(repair(trace))
    }
}

/// The path that was given, or else the folder that the environment names.
fn or_default(path: Option<&Path>) -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let folder = || variable("TRACEDIR").or_else(|| variable("PROFILEDIR")).map(PathBuf::from);
    path.map(Path::to_owned).or_else(folder).unwrap_or_else(|| ".".into())
}

/// The trace at `path`, if there is one; by default in `$TRACEDIR`, `$PROFILEDIR` or here.
pub fn find(path: Option<&Path>) -> Option<Source> {
    tau::find(&or_default(path)).map(Source::Tau)
}

/// Like [`find`], with an error that says what was looked for.
pub fn locate(path: Option<&Path>) -> Result<Source> {
    let path = or_default(path);
    path.metadata().map_err(Error::io(&path))?;
    find(Some(&path)).ok_or_else(|| {
        let cause = "no trace here: record one with TAU_TRACE=1, or name a .trc or .otf2 file";
        Error::new(&path, cause)
    })
}

/// Opens the trace that [`find`] finds, with [repaired](repair) streams.
pub fn open(path: Option<&Path>) -> Result<Trace> {
    locate(path)?.open()
}

//! What only a trace tells: who is late, and what the network costs.

use std::path::Path;

use tau_trace::Source;

use crate::Named;
use crate::waits::{self, Options, WhatIf};

/// A larger trace is not read, so that a summary stays quick. This holds about five million events.
const MAX_BYTES: u64 = 16 << 20;

/// What a trace adds to a summary.
#[derive(Clone, Debug, Default)]
pub struct Traced {
    /// Whether the run has a trace, even if that is too large to be read here.
    pub exists: bool,
    /// The run's length if MPI's calls took no time but for waiting.
    pub ideal: Option<f64>,
    /// The function that causes the most waiting, with its share of that.
    pub blamed: Option<(Named, f64)>,
}

impl Traced {
    /// Reads the trace at `path`, if there is one and it is small.
    pub fn at(path: &Path) -> Self {
        let source = tau_trace::find(path).filter(|it| size(it) > 0);
        let (exists, source) = (source.is_some(), source.filter(|it| size(it) <= MAX_BYTES));
        let Some(open) = source.and_then(|source| source.snapshot_with_routines().ok()) else {
            return Self { exists, ..Self::default() };
        };
        let options = Options { lists_functions: false, ..Options::default() };
        let perfect = [WhatIf { function: "MPI_*".into(), speedup: 1e9, latency_ns: 0 }];
        let path = waits::critical_path(&open, &options, &perfect).ok();
        let path = path.filter(|it| it.overview.has_links());
        let waits = waits::waits(&open, &options, &mut |_| {}).ok();
        let blamed = waits.and_then(|it| it.causes.into_iter().find(|it| it.runtime.is_none()));
        let blamed = blamed.map(|cause| {
            let inner = cause.untimed.filter(|it| it.share > 0.5).map(|it| (it.function, it.share));
            let (waits::Function { name, file, line }, part) =
                inner.unwrap_or((cause.function, 1.0));
            (Named { name, file, line }, part * cause.share)
        });
        Self {
            exists,
            ideal: path.and_then(|it| Some(it.predictions.first()?.wall as f64)),
            blamed: blamed.filter(|it| it.0.name != tau_model::ROOT_NAME),
        }
    }
}

fn size(source: &Source) -> u64 {
    let of_file = |path: &Path| path.metadata().map_or(0, |it| it.len());
    let in_folder = |folder: &Path, extension: &str| {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        files
            .filter(|it| it.extension().is_some_and(|it| it == extension))
            .map(|it| of_file(&it))
            .sum()
    };
    match source {
        Source::Run(folder) => in_folder(folder, "trace"),
        Source::Tau(files) => files.iter().map(|file| of_file(file)).sum(),
        Source::Otf2(anchor) => in_folder(&anchor.with_extension(""), "evt"),
    }
}

//! Opens the trace of one of our runs.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::{SLOT, VERSION};
use super::segments::{self, Segment};
use super::stream::{Source, Stream};
use super::totals::WithTotals;
use crate::runfile::layout::flag;
use crate::runfile::{Ids, ProcessFile, TRACE_FILE_KEY, each_process};
use crate::*;

/// The most bytes of a running job's flight recorders that are copied to memory before the job
/// overwrites them.
const MOST_HELD_BYTES: usize = 1 << 30;

/// Opens the trace of the run in `folder`.
pub fn open_trace(folder: &Path) -> Result<Trace> {
    Ok(TraceIndex::open(folder, |_, _, _| ())?.trace())
}

/// Like [`open_trace`], with times in the clock's own ticks, for exact comparisons.
pub fn open_trace_in_ticks(folder: &Path) -> Result<Trace> {
    Ok(TraceIndex::new(folder, true, |_, _, _| ())?.trace())
}

/// A run's trace as it was when this was opened, however long its processes go on writing.
pub struct TraceIndex {
    run: Run,
    fold_depth: u32,
    /// For each location, its process and its segments in order.
    locations: Vec<(Arc<Source>, Vec<Segment>)>,
}

impl TraceIndex {
    /// Finds the segments of the run in `folder`. `rename` may change what each process's regions stand for.
    pub fn open(
        folder: &Path,
        rename: impl FnMut(&ProcessFile, &mut Ids, &mut Run),
    ) -> Result<Self> {
        Self::new(folder, false, rename)
    }

    fn new(
        folder: &Path,
        in_ticks: bool,
        mut rename: impl FnMut(&ProcessFile, &mut Ids, &mut Run),
    ) -> Result<Self> {
        let (mut locations, mut room) = (Vec::new(), MOST_HELD_BYTES / SLOT);
        let (mut fold_depth, mut traced, mut too_new) = (1, false, None);
        let run = each_process(folder, in_ticks, |file, mut ids, run| {
            fold_depth = file.fold_depth();
            let process = &run.processes[ids.process];
            let path = process.metadata(TRACE_FILE_KEY).map(|path| locate(folder, Path::new(path)));
            let state = process.state;
            traced |= path.is_some();
            path.iter().for_each(|_| rename(file, &mut ids, run));
            let index = |path: &Path| {
                let threads = File::open(path).and_then(|file| {
                    let version = segments::later_version(&file);
                    too_new = too_new.take().or(version.map(|version| (path.to_owned(), version)));
                    segments::of_threads(&file, state, &mut room)
                });
                let damage = |error| Error::new(path, error).to_string();
                threads.map_err(|e| run.report(Problem::new(ProblemKind::Damaged, damage(e)))).ok()
            };
            let mut threads = path.as_deref().and_then(index).unwrap_or_default();
            let (path, scale, end) = (path.unwrap_or_default(), file.scale, file.now);
            let has_all_windows = file.has(flag::ALL_WINDOWS);
            let source = Arc::new(Source { path, ids, scale, end, state, has_all_windows });
            for location in &run.locations[source.ids.locations.clone()] {
                let segments = threads.remove(&location.id.thread).unwrap_or_default();
                locations.push((Arc::clone(&source), segments));
            }
        })?;
        match too_new {
            Some((path, version)) => Err(Error::new(path, error::too_new(version, VERSION))),
            None if traced => Ok(Self { run, fold_depth, locations }),
            None => Err(Error::new(folder, "this run has no trace: record one with TAU_TRACE=1")),
        }
    }

    /// Starts a pass over the trace.
    pub fn trace(&self) -> Trace {
        let stream = |(source, segments): &(Arc<Source>, Vec<Segment>)| {
            let stream = Stream::new(Arc::clone(source), segments.clone());
            match source.ids.quantities().next() {
                Some(_) => Box::new(WithTotals::new(stream, source.ids.quantities())) as _,
                None => Box::new(stream) as _,
            }
        };
        // A thread's last segment is partly empty, and a record takes about three bytes.
        let full = self.locations.iter().map(|(_, segments)| segments.len().saturating_sub(1));
        let full_slots = full.sum::<usize>() + self.locations.len().div_ceil(8);
        Trace {
            run: self.run.clone(),
            fold_depth: self.fold_depth,
            estimated_events: (full_slots * SLOT / 3) as u64,
            streams: self.locations.iter().map(stream).collect(),
        }
    }
}

/// Finds a trace file. One beside the run file is preferred to the path that it was written to, so
/// that runs can be moved.
fn locate(folder: &Path, written_to: &Path) -> PathBuf {
    // The run may have been recorded on Windows, whatever system reads it.
    let name = written_to.to_str().and_then(|path| path.rsplit(['/', '\\']).next());
    let beside = folder.join(name.unwrap_or_default());
    if beside.exists() || !written_to.is_file() { beside } else { written_to.to_owned() }
}

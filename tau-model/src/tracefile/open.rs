//! Opens the trace of one of our runs: finds each thread's segments and puts them in order.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::{MAGIC, SLOT, VERSION, header};
use super::stream::{Segment, Source, Stream};
use crate::runfile::layout::halves;
use crate::runfile::{TRACE_FILE_KEY, each_process};
use crate::*;

/// Opens the trace of the run in `folder`.
pub fn open_trace(folder: &Path) -> Result<Trace> {
    open(folder, false)
}

/// Like [`open_trace`], with times in the clock's own ticks, for exact comparisons.
pub fn open_trace_in_ticks(folder: &Path) -> Result<Trace> {
    open(folder, true)
}

fn open(folder: &Path, in_ticks: bool) -> Result<Trace> {
    let mut streams: Vec<Box<dyn EventStream>> = Vec::new();
    let (mut fold_depth, mut slots, mut traced) = (1, 0, false);
    let run = each_process(folder, in_ticks, |file, ids, run| {
        fold_depth = file.fold_depth();
        let process = &run.processes[ids.process];
        let path = process.metadata(TRACE_FILE_KEY).map(|path| locate(folder, Path::new(path)));
        traced |= path.is_some();
        let mut segments = path.as_deref().map(|path| index(path, run)).unwrap_or_default();
        let (path, scale, end) = (path.unwrap_or_default(), file.scale, file.now);
        let source = Arc::new(Source { path, ids, scale, end });
        for location in &run.locations[source.ids.locations.clone()] {
            let segments = segments.remove(&location.id.thread).unwrap_or_default();
            slots += segments.len();
            streams.push(Box::new(Stream::new(source.clone(), segments)));
        }
    })?;
    if !traced {
        return Err(Error::new(folder, "this run has no trace: record one with TAU_TRACE=1"));
    }
    // A thread's last segment is partly empty, and a record takes about three bytes.
    let full_slots = slots.saturating_sub(streams.len()) + streams.len().div_ceil(8);
    Ok(Trace { run, fold_depth, estimated_events: (full_slots * SLOT / 3) as u64, streams })
}

/// A trace file beside the run file beats the path that it was written to, so runs can be moved.
fn locate(folder: &Path, written_to: &Path) -> PathBuf {
    let beside = folder.join(written_to.file_name().unwrap_or_default());
    if beside.exists() || !written_to.exists() { beside } else { written_to.to_owned() }
}

/// The segments of each thread in a trace file, in order.
fn index(path: &Path, run: &mut Run) -> HashMap<u32, Vec<Segment>> {
    let mut threads = HashMap::<u32, Vec<Segment>>::new();
    if let Err(error) = scan(path, &mut threads) {
        run.report(Problem::new(ProblemKind::Damaged, Error::new(path, error).to_string()));
    }
    for segments in threads.values_mut() {
        segments.sort_by_key(|segment| (segment.sequence, segment.flags & header::WINDOW == 0));
        segments.dedup_by_key(|segment| segment.sequence);
        // A window that was not mapped is as old as the run file's last snapshot, which may lack
        // the definitions for what was saved since.
        let window = segments.iter().position(|segment| segment.flags & header::WINDOW != 0);
        segments.truncate(window.map_or(usize::MAX, |window| window + 1));
    }
    threads
}

fn scan(path: &Path, threads: &mut HashMap<u32, Vec<Segment>>) -> io::Result<()> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    for offset in (0..length).step_by(SLOT) {
        let mut bytes = [0; header::BYTES];
        file.seek(SeekFrom::Start(offset))?;
        if file.read_exact(&mut bytes).is_err() || !bytes.starts_with(&MAGIC) {
            continue;
        }
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        if word(header::VERSION) != VERSION {
            return Err(io::Error::other(format!(
                "it is too new: its format has version {} and this release reads {VERSION}",
                word(header::VERSION)
            )));
        }
        let (thread, flags) = halves(word(header::THREAD_AND_FLAGS));
        let (sequence, time) = (word(header::SEQUENCE), word(header::TIME));
        threads.entry(thread).or_default().push(Segment { offset, sequence, time, flags });
    }
    Ok(())
}

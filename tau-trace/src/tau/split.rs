//! Takes a merged file apart again.
//!
//! Reading it once for each thread would take far too long, so one pass copies each thread's
//! records together into an unnamed scratch file.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tau_model::{Error, LocationId, Problem, ProblemKind, Result};

use super::record::Layout;
use super::stream::{Bytes, Ids, cut_at};

/// How many records are sorted in memory at once.
const RECORDS_AT_ONCE: u64 = 256 * 1024;

/// One thread's share of a merged file.
pub(super) struct Part {
    pub bytes: Bytes,
    /// The positions of the watched definitions that it has records of.
    pub seen: Vec<u32>,
}

#[derive(Default)]
struct Gathered {
    waiting: Vec<u8>,
    written: VecDeque<Range<u64>>,
    seen: BTreeSet<u32>,
}

pub(super) fn by_thread(
    path: &Path,
    ids: &Ids,
    watched: &[bool],
    problems: &mut Vec<Problem>,
) -> Result<Vec<(LocationId, Part)>> {
    let mut file = File::open(path).map_err(Error::io(path))?;
    let mut read_more = |bytes: &mut Vec<u8>, count: u64| {
        (&mut file).take(count).read_to_end(bytes).map_err(Error::io(path))
    };
    let mut bytes = Vec::new();
    read_more(&mut bytes, Layout::HEAD as u64)?;
    let layout = Layout::of(&bytes).ok_or_else(|| Error::new(path, Layout::UNKNOWN))?;
    let scratch_error = |error| Error::new(std::env::temp_dir(), error);
    let mut scratch = tempfile::tempfile().map_err(scratch_error)?;
    let mut threads: BTreeMap<(u16, u16), Gathered> = BTreeMap::new();
    let (mut offset, mut written) = (0, 0);
    while bytes.len() >= layout.size() {
        for record in bytes.chunks_exact(layout.size()).map(|bytes| layout.parse(bytes)) {
            let thread = threads.entry((record.node, record.thread)).or_default();
            thread.waiting.extend(record.to_bytes());
            thread.seen.extend(ids.position(record.id).filter(|&at| watched[at as usize]));
        }
        write_waiting(threads.values_mut(), &mut scratch, &mut written).map_err(scratch_error)?;
        offset += bytes.drain(..bytes.len() - bytes.len() % layout.size()).len() as u64;
        read_more(&mut bytes, RECORDS_AT_ONCE * layout.size() as u64)?;
    }
    if !bytes.is_empty() {
        let text = Error::new(path, cut_at(offset)).to_string();
        problems.push(Problem::new(ProblemKind::Damaged, text));
    }
    let scratch = Arc::new(Mutex::new(scratch));
    let part = |((node, thread), gathered): ((u16, u16), Gathered)| {
        let id = LocationId { node: node.into(), context: 0, thread: thread.into() };
        let bytes = Bytes::Parts(Arc::clone(&scratch), gathered.written);
        (id, Part { bytes, seen: gathered.seen.into_iter().collect() })
    };
    Ok(threads.into_iter().map(part).collect())
}

fn write_waiting<'a>(
    threads: impl Iterator<Item = &'a mut Gathered>,
    scratch: &mut File,
    written: &mut u64,
) -> io::Result<()> {
    for thread in threads.filter(|thread| !thread.waiting.is_empty()) {
        let bytes = std::mem::take(&mut thread.waiting);
        scratch.write_all(&bytes)?;
        thread.written.push_back(*written..*written + bytes.len() as u64);
        *written += bytes.len() as u64;
    }
    Ok(())
}

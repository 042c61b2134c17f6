//! Reads the records of one thread.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tau_model::input::read_at;
use tau_model::{Problem, ProblemKind};

use super::record::{Layout, Record};

/// The file is opened for each read, so one read serves several batches. Larger reads than this
/// leave the processor's cache before they are decoded.
const BATCHES_AT_ONCE: usize = 8;
const MOST_RECORDS: usize = 1024;

/// Finds the position of a definition from the id that records have.
pub(super) struct Ids {
    small: Vec<Option<u32>>,
    large: HashMap<i64, u32>,
}

impl Ids {
    pub fn new(positions: impl Iterator<Item = (i64, u32)> + Clone) -> Self {
        let mut ids =
            Self { small: vec![None; 2 * positions.clone().count()], large: HashMap::new() };
        for (id, position) in positions {
            match ids.small.get_mut(id as usize) {
                Some(slot) => *slot = Some(position),
                None => drop(ids.large.insert(id, position)),
            }
        }
        ids
    }

    #[inline]
    pub fn position(&self, id: i64) -> Option<u32> {
        self.small.get(id as usize).copied().unwrap_or_else(|| self.large.get(&id).copied())
    }
}

/// Where a thread's records are.
#[derive(Clone)]
pub(super) enum Bytes {
    /// They are the whole file, as far as it went when it was opened: it may still be growing.
    File(u64),
    /// They were copied from a merged file to these parts of a scratch file.
    Parts(Arc<Mutex<File>>, VecDeque<Range<u64>>),
}

/// The records of one thread as they are in the file. Those without a definition are skipped.
#[derive(Clone)]
pub(crate) struct RecordStream {
    path: PathBuf,
    bytes: Bytes,
    ids: Arc<Ids>,
    layout: Option<Layout>,
    offset: u64,
    /// Whole records, of which those from `used` on are still to be passed on.
    buffer: Vec<u8>,
    used: usize,
    undefined: u64,
    ended: bool,
}

impl RecordStream {
    pub(super) fn new(path: &Path, bytes: Bytes, ids: Arc<Ids>) -> Self {
        let layout = matches!(bytes, Bytes::Parts(..)).then_some(Layout::USUAL);
        Self {
            path: path.to_owned(),
            bytes,
            ids,
            layout,
            offset: 0,
            buffer: Vec::new(),
            used: 0,
            undefined: 0,
            ended: false,
        }
    }

    /// About how many records there are.
    pub fn estimate(&self) -> u64 {
        let bytes = match &self.bytes {
            Bytes::File(length) => *length,
            Bytes::Parts(_, parts) => parts.iter().map(|part| part.end - part.start).sum(),
        };
        bytes / Layout::USUAL.size() as u64
    }

    pub fn problem(&self, kind: ProblemKind, cause: impl std::fmt::Display) -> Problem {
        Problem::new(kind, format!("{}: {cause}", self.path.display()))
    }

    /// Passes up to about `limit` records to `take`. Returns whether there may be more.
    pub fn read(
        &mut self,
        limit: usize,
        problems: &mut Vec<Problem>,
        mut take: impl FnMut(Record),
    ) -> bool {
        if self.ended {
            return false;
        }
        let limit = limit.clamp(1, MOST_RECORDS);
        if self.used == self.buffer.len() {
            self.used = 0;
            if let Err(error) = self.refill(MOST_RECORDS.min(limit * BATCHES_AT_ONCE)) {
                problems.push(self.problem(ProblemKind::Damaged, error));
                self.buffer.clear();
            }
        }
        let left = &self.buffer[self.used..];
        let bytes = &left[..left.len().min(limit * self.layout.map_or(0, Layout::size))];
        self.used += bytes.len();
        crate::cache::fetch(bytes);
        // The usual layout is passed as a constant, so that the compiler specialises the loop for
        // it.
        self.undefined += match self.layout {
            Some(Layout::USUAL) => pass_on(Layout::USUAL, bytes, &self.ids, &mut take),
            Some(other) => pass_on(other, bytes, &self.ids, &mut take),
            None => 0,
        };
        self.ended = bytes.is_empty();
        if self.ended {
            self.buffer = Vec::new();
        }
        if self.ended && self.undefined > 0 {
            let lost =
                self.problem(ProblemKind::Lost, "a record has no definition and was skipped");
            problems.push(Problem { count: self.undefined, ..lost });
        }
        !self.ended
    }

    /// Reads whole records into the buffer, or none at the end.
    fn refill(&mut self, limit: usize) -> io::Result<()> {
        let most = (limit * self.layout.map_or(Layout::HEAD, Layout::size)) as u64;
        let bytes = &mut self.buffer;
        let length = match &mut self.bytes {
            Bytes::File(length) => *length,
            Bytes::Parts(file, parts) => {
                let part = parts.front().cloned().unwrap_or_default();
                bytes.resize(most.min(part.end - part.start) as usize, 0);
                read_at(&file.lock().expect("reading does not panic"), part.start, bytes)?;
                parts.iter_mut().take(1).for_each(|part| part.start += bytes.len() as u64);
                parts.pop_front_if(|part| part.is_empty());
                return Ok(());
            }
        };
        bytes.resize(most.min(length - self.offset) as usize, 0);
        let read = read_at(&File::open(&self.path)?, self.offset, bytes)?;
        self.layout = self.layout.or_else(|| Layout::of(&bytes[..read]));
        let size = self.layout.ok_or_else(|| io::Error::other(Layout::UNKNOWN))?.size();
        if (1..size).contains(&read) {
            return Err(cut_at(self.offset));
        }
        bytes.truncate(read - read % size);
        self.offset += bytes.len() as u64;
        Ok(())
    }
}

/// Passes on the records that have a definition, and returns how many have none.
#[inline(always)]
fn pass_on(layout: Layout, bytes: &[u8], ids: &Ids, take: &mut impl FnMut(Record)) -> u64 {
    let mut undefined = 0;
    for stored in bytes.chunks_exact(layout.size()) {
        let stored = layout.parse(stored);
        let time = stored.microseconds.saturating_mul(1000);
        match ids.position(stored.id) {
            Some(position) => take(Record { time, parameter: stored.parameter, position }),
            None => undefined += 1,
        }
    }
    undefined
}

pub(super) fn cut_at(offset: u64) -> io::Error {
    io::Error::other(format!("the file is cut inside the record at byte {offset}"))
}

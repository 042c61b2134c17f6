//! Finds each thread's segments in a trace file, which its process may still be writing.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::check;
use super::layout::{MAGIC, SLOT, VERSION, header, kind};
use crate::ProcessState;
use crate::input::read_at;
use crate::runfile::layout::halves;

/// How often to try copying a slot that its writer keeps changing, before giving up.
const ATTEMPTS: usize = 8;

/// Where a segment is, and what its header says.
#[derive(Clone, Default)]
pub struct Segment {
    pub offset: u64,
    pub thread: u32,
    pub sequence: u64,
    pub time: u64,
    pub flags: u32,
    /// Where its records begin.
    pub start: usize,
    /// Whether it is part of a flight recorder's ring, whose slots are reused. Such a segment lists
    /// its open frames.
    pub in_ring: bool,
    /// A copy of its slot up to the last record, if the slot could change before it is read.
    pub held: Option<Arc<[u8]>>,
}

impl Segment {
    /// The segment in the slot at `offset`, if there is one.
    fn at(file: &File, offset: u64) -> io::Result<Option<Self>> {
        let Some(bytes) = head(file, offset)? else { return Ok(None) };
        let (thread, flags) = halves(word(&bytes, header::THREAD_AND_FLAGS));
        let version = word(&bytes, header::VERSION);
        let start = if version == 1 { header::BYTES_IN_VERSION_1 } else { header::BYTES };
        Ok((1..=VERSION).contains(&version).then(|| Self {
            start,
            offset,
            thread,
            sequence: word(&bytes, header::SEQUENCE),
            time: word(&bytes, header::TIME),
            flags,
            // Version 1 has no flag for this, but only a ring lists the open frames.
            in_ring: flags & header::RING != 0 || bytes[start] == kind::OPEN_FRAME << 2,
            held: None,
        }))
    }

    pub fn is_window(&self) -> bool {
        self.flags & header::WINDOW != 0
    }

    fn is_emptying(&self) -> bool {
        self.flags & header::EMPTYING != 0
    }

    /// Whether its slot still holds this segment. If so, all earlier reads of the slot were valid.
    pub fn is_intact(&self, file: &File) -> io::Result<bool> {
        let mark = |it: &Self| (it.thread, it.sequence, it.is_emptying());
        let same = |now: Self| mark(&now) == mark(self);
        Ok(Self::at(file, self.offset)?.is_some_and(same))
    }

    /// Adds a copy of the slot to the segment, or returns `None` if the slot was reused meanwhile.
    /// A truncated slot is not copied, so that the later read reports the damage.
    fn hold(self, file: &File) -> io::Result<Option<Self>> {
        let mut bytes = vec![0; SLOT];
        let is_whole = read_at(file, self.offset, &mut bytes)? == SLOT;
        let held = is_whole.then(|| bytes[..check::used(&bytes)].into());
        Ok(self.is_intact(file)?.then_some(Self { held, ..self }))
    }

    /// Reads all of its slot, and returns how many bytes are in use, or `None` if they fail their
    /// check. A slot that is cut short or was given to another passes: decoding it finds that out.
    pub fn verify(&self, path: &Path) -> io::Result<Option<usize>> {
        let mut bytes = vec![0; SLOT];
        if let Some(held) = &self.held {
            bytes[..held.len()].copy_from_slice(held);
        } else {
            let file = File::open(path)?;
            if read_at(&file, self.offset, &mut bytes)? < SLOT || !self.is_intact(&file)? {
                return Ok(Some(0));
            }
        }
        let has_check = self.start == header::BYTES;
        Ok((!has_check || check::holds(&bytes)).then(|| check::used(&bytes)))
    }
}

/// A slot's header and the byte after it, if the slot begins with [`MAGIC`].
fn head(file: &File, offset: u64) -> io::Result<Option<[u8; header::BYTES + 1]>> {
    let mut bytes = [0; header::BYTES + 1];
    let is_whole = read_at(file, offset, &mut bytes)? == bytes.len();
    Ok((is_whole && bytes.starts_with(&MAGIC)).then_some(bytes))
}

fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[index])
}

fn offsets(file: &File) -> io::Result<impl Iterator<Item = u64> + use<>> {
    Ok((0..file.metadata()?.len()).step_by(SLOT))
}

/// The version of a file's first segment, if this release does not read it.
pub fn later_version(file: &File) -> Option<u64> {
    let first = offsets(file).ok()?.find_map(|offset| head(file, offset).ok()?)?;
    Some(word(&first, header::VERSION)).filter(|&version| version > VERSION)
}

/// The segments of each thread, in order. `room` is how many more of a running flight recorder's
/// segments may be held in memory.
pub fn of_threads(
    file: &File,
    state: ProcessState,
    room: &mut usize,
) -> io::Result<HashMap<u32, Vec<Segment>>> {
    let mut threads = HashMap::<u32, Vec<Segment>>::new();
    let mut add = |segment: Segment| threads.entry(segment.thread).or_default().push(segment);
    // Read the threads' windows first. Any segment older than a window has been saved by then, so
    // none is missed.
    for offset in offsets(file)?.take_while(|_| state != ProcessState::Finished) {
        window_at(file, offset)?.into_iter().for_each(&mut add);
    }
    for offset in offsets(file)? {
        let Some(segment) = Segment::at(file, offset)? else { continue };
        let may_be_reused = segment.in_ring || segment.sequence == 1;
        match state {
            ProcessState::Finished => add(segment),
            _ if segment.is_window() => {}
            ProcessState::Running if may_be_reused && *room > 0 => {
                *room -= 1;
                segment.hold(file)?.into_iter().for_each(&mut add);
            }
            _ => add(segment),
        }
    }
    for segments in threads.values_mut() {
        segments.sort_by_key(|segment| (segment.sequence, !segment.is_window()));
        if let Some(at) = segments.iter().position(Segment::is_emptying) {
            // The thread has just saved its window and is clearing it, so use the saved copy as the
            // window.
            let last = segments.remove(at).sequence;
            segments.retain(|segment| segment.sequence <= last);
            segments.last_mut().into_iter().for_each(|saved| saved.flags |= header::WINDOW);
        }
        segments.dedup_by_key(|segment| segment.sequence);
        // A window that is not memory-mapped is written together with the run file's snapshot.
        // Segments that were saved later may use definitions that the snapshot lacks, so drop them.
        let window = segments.iter().position(Segment::is_window);
        segments.truncate(window.map_or(usize::MAX, |window| window + 1));
    }
    Ok(threads)
}

/// A copy of the window at `offset`, which has no header until its thread has begun.
fn window_at(file: &File, offset: u64) -> io::Result<Option<Segment>> {
    for _ in 0..ATTEMPTS {
        match Segment::at(file, offset)? {
            Some(saved) if !saved.is_window() => break,
            Some(window) => match window.hold(file)? {
                None => continue,
                held => return Ok(held),
            },
            None => std::thread::yield_now(),
        }
    }
    Ok(None)
}

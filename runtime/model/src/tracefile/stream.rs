//! Decodes one thread's segments into events.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::layout::{FULL, MAX_RECORD, SLOT, header, kind, tag};
use super::operands::Operands;
use super::segments::Segment;
use crate::input::read_at;
use crate::runfile::{Ids, TimeScale};
use crate::*;

/// How much of a segment is in memory at a time; a merge holds this for every location.
const BUFFER: usize = 16 << 10;

/// One process's trace file.
pub struct Source {
    pub path: PathBuf,
    pub ids: Ids,
    pub scale: TimeScale,
    /// The tick that the process's profile counts open timers up to.
    pub end: u64,
    pub state: ProcessState,
    /// Whether the process saw a window for each of its threads in the file at its exit.
    pub has_all_windows: bool,
}

pub struct Stream {
    source: Arc<Source>,
    segments: std::vec::IntoIter<Segment>,
    segment: Segment,
    /// The length of its slot without the zeros at the end, or 0 if that is not known.
    used: usize,
    /// The segment's bytes from `start` on, followed by zeros.
    buffer: Vec<u8>,
    start: usize,
    /// The next record in the buffer, and where the buffer may no longer hold a whole one.
    at: usize,
    refill_at: usize,
    tick: u64,
    stack: Vec<RegionId>,
    /// After dropped segments: the frames that the next one lists as open, innermost first.
    reopening: Option<Vec<RegionId>>,
    /// Whether the segment was overwritten before all of it was read.
    overtaken: bool,
    ended: bool,
}

impl EventStream for Stream {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let (start, wanted) = (out.len(), out.len() + limit.max(1));
        let is_running = self.source.state == ProcessState::Running;
        while out.len() < wanted && !self.ended {
            self.short_records(out, wanted);
            if let Err(cause) = self.step(out, problems) {
                let place = self.segment.offset + (self.start + self.at) as u64;
                let text = format!("{}: at byte {place}: {cause}", self.source.path.display());
                // A running process uses names that it defined after its run file was read.
                if !is_running || cause.kind() != io::ErrorKind::InvalidData {
                    problems.push(Problem::new(ProblemKind::Damaged, text));
                }
                self.end(out);
            }
        }
        if is_running && self.tick > self.source.end {
            let end = self.source.scale.instant(self.source.end);
            out.truncate(start + out[start..].partition_point(|event| event.time <= end));
            self.end(out);
        }
    }
}

impl Stream {
    pub fn new(source: Arc<Source>, segments: Vec<Segment>) -> Self {
        Self {
            tick: source.scale.started_tick,
            source,
            segments: segments.into_iter(),
            segment: Segment::default(),
            used: 0,
            buffer: Vec::new(),
            start: 0,
            at: 0,
            refill_at: 0,
            stack: Vec::new(),
            reopening: None,
            overtaken: false,
            ended: false,
        }
    }

    /// Decodes the two-, three- and four-byte records that nearly all of a trace consists of.
    fn short_records(&mut self, out: &mut Vec<Event>, wanted: usize) {
        let Source { ids, scale, .. } = &*self.source;
        let (mut at, mut tick) = (self.at, self.tick);
        while at < self.refill_at && out.len() < wanted && self.reopening.is_none() {
            let word = u32::from_le_bytes(self.buffer[at..at + 4].try_into().expect("four bytes"));
            let (length, ticks, entered) = match word % 4 {
                tag::EXIT_2 => (2, word >> 2 & 0x3fff, None),
                tag::ENTER_3 => (3, word >> 2 & 0x3fff, Some(word >> 16 & 0xff)),
                tag::ENTER_4 => (4, word >> 2 & 0x3fff, Some(word >> 16)),
                _ if word as u8 >> 2 >= kind::EXIT_3 => {
                    (3, word >> 2 & 0x1f | (word >> 8 & 0xffff) << 5, None)
                }
                _ => break,
            };
            let kind = match entered {
                None => self.stack.pop().map(EventKind::Exit),
                Some(local) => {
                    let Some(region) = ids.region(local.into()) else { break };
                    self.stack.push(region);
                    Some(EventKind::Enter(region))
                }
            };
            at += length;
            tick = tick.wrapping_add(ticks.into());
            if let Some(kind) = kind {
                out.push(Event { time: scale.instant(tick), kind });
            }
        }
        (self.at, self.tick) = (at, tick);
    }

    /// Handles what `short_records` cannot: a long record, or the end of the buffer or the segment.
    fn step(&mut self, out: &mut Vec<Event>, problems: &mut Vec<Problem>) -> io::Result<()> {
        if self.buffer.is_empty() {
            return self.next_segment(out, problems);
        }
        if self.at >= self.refill_at {
            return self.fill(self.start + self.at);
        }
        let first = self.buffer[self.at];
        if first != kind::OPEN_FRAME << 2 && self.reopening.is_some() {
            self.reopen(out);
        } else if first == 0 {
            // A kill can leave one unfinished record after the end, and only a full window is saved.
            let end = self.start + self.at;
            let is_early = end + MAX_RECORD < self.used || !self.segment.is_window() && end < FULL;
            if is_early && !self.overtaken && self.source.state != ProcessState::Running {
                return Err(invalid("a part of the trace has been overwritten with zeros"));
            }
            self.next_segment(out, problems)?;
        } else if u32::from(first) % 4 == tag::LONG && first >> 2 < kind::EXIT_3 {
            let unknown = || invalid("a record is not understood");
            self.long_record(first >> 2, out).ok_or_else(unknown)?;
        } else {
            let at = self.at;
            self.short_records(out, out.len() + 1);
            if self.at == at {
                return Err(invalid("a record names an unknown timer"));
            }
        }
        Ok(())
    }

    /// Loads the current segment from `start` on.
    fn fill(&mut self, start: usize) -> io::Result<()> {
        let wanted = BUFFER.min(SLOT.saturating_sub(start));
        self.buffer.clear();
        self.buffer.reserve_exact(BUFFER + MAX_RECORD + 4);
        self.buffer.resize(wanted, 0);
        let found = self.load(start)?;
        (self.start, self.at, self.refill_at) = (start, 0, 0);
        self.refill_at = match found {
            _ if found == wanted && start + found >= SLOT => found + 1,
            _ if found > MAX_RECORD => found - MAX_RECORD,
            _ => return Err(io::Error::other("the file is cut short")),
        };
        self.buffer.resize(found + MAX_RECORD + 4, 0);
        Ok(())
    }

    /// Fills the buffer, which holds zeros, unless the file ends first. Returns how far it got.
    fn load(&mut self, start: usize) -> io::Result<usize> {
        if let Some(held) = &self.segment.held {
            self.buffer.iter_mut().zip(held.iter().skip(start)).for_each(|(to, from)| *to = *from);
        } else {
            let file = File::open(&self.source.path)?;
            let found = read_at(&file, self.segment.offset + start as u64, &mut self.buffer)?;
            if self.source.state == ProcessState::Finished || self.segment.is_intact(&file)? {
                return Ok(found);
            }
            self.overtaken = true;
            self.buffer.fill(0);
        }
        Ok(self.buffer.len())
    }

    fn next_segment(
        &mut self,
        out: &mut Vec<Event>,
        problems: &mut Vec<Problem>,
    ) -> io::Result<()> {
        let previous = std::mem::take(&mut self.segment);
        let Some(segment) = self.next_sound_segment(problems)? else {
            // A thread's last segment is its window, unless the file lost it, or the thread had
            // just saved it and was emptying it.
            let is_running = self.source.state == ProcessState::Running;
            let whole = match previous.flags & (header::WINDOW | header::CUT) {
                0 => is_running && previous.sequence > 0 && !self.overtaken,
                flags => flags == header::WINDOW,
            };
            if !whole && self.source.path.is_file() {
                let is_damage = self.source.has_all_windows && !previous.is_window();
                self.gap(self.source.end, is_damage, out, problems);
            }
            self.end(out);
            return Ok(());
        };
        let overtaken = std::mem::take(&mut self.overtaken);
        if overtaken || segment.sequence != previous.sequence.wrapping_add(1) {
            // Only a ring drops segments: its oldest, or those that a running process overtakes.
            let may_drop = segment.in_ring
                && (previous.sequence == 0 || self.source.state != ProcessState::Finished);
            let is_damage = !may_drop && !overtaken && self.source.state != ProcessState::Running;
            self.gap(segment.time, is_damage, out, problems);
            self.reopening = Some(Vec::new());
        }
        (self.tick, self.segment) = (segment.time, segment);
        self.fill(self.segment.start)
    }

    /// The next segment that passes its check. Those that fail it are reported and left out.
    fn next_sound_segment(&mut self, problems: &mut Vec<Problem>) -> io::Result<Option<Segment>> {
        for segment in self.segments.by_ref() {
            // A running thread's window changes while it is copied.
            let is_changing = segment.is_window() && self.source.state == ProcessState::Running;
            if let Some(used) =
                if is_changing { Some(0) } else { segment.verify(&self.source.path)? }
            {
                self.used = used;
                return Ok(Some(segment));
            }
            let (path, offset) = (self.source.path.display(), segment.offset);
            let text = format!("{path}: the block at byte {offset} is damaged, and is left out");
            problems.push(Problem::new(ProblemKind::Damaged, text));
        }
        Ok(None)
    }

    /// Closes all open frames, and reports that the events from here to the tick `until` are missing,
    /// either through damage or because the process dropped them.
    fn gap(
        &mut self,
        until: u64,
        is_damage: bool,
        out: &mut Vec<Event>,
        problems: &mut Vec<Problem>,
    ) {
        let scale = self.source.scale;
        let (time, end) = (scale.instant(self.tick), scale.instant(until.max(self.tick)));
        let leave = |region| Event { time, kind: EventKind::Suspend(region) };
        out.extend(self.stack.drain(..).rev().map(leave));
        out.push(Event { time, kind: EventKind::Gap(end.saturating_sub(time)) });
        let [from, to] = [time, end].map(|time| time.saturating_sub(scale.started) as f64 / 1e9);
        let file = self.source.path.file_name().unwrap_or_default().to_string_lossy();
        let (kind, fate) = match is_damage {
            true => (ProblemKind::Damaged, "are missing: the file is cut or damaged"),
            false => (ProblemKind::Lost, "were dropped"),
        };
        let text = format!("{file}: a thread's events from {from:.3} s to {to:.3} s {fate}");
        problems.push(Problem::new(kind, text));
    }

    fn reopen(&mut self, out: &mut Vec<Event>) {
        let time = self.source.scale.instant(self.tick);
        for region in self.reopening.take().into_iter().flatten().rev() {
            self.stack.push(region);
            out.push(Event {
                time,
                kind: EventKind::Resume { region, inclusive: 0, exclusive: 0 },
            });
        }
    }

    /// Closes the frames that are still open, at the time at which the profile closes them. If the
    /// process has no final record they stay open, as they do in its profile.
    fn end(&mut self, out: &mut Vec<Event>) {
        if self.source.state != ProcessState::Finished {
            self.stack.clear();
        }
        let is_last = self.segments.len() == 0 && self.at < self.refill_at;
        let whole = is_last && self.buffer.get(self.at) == Some(&0);
        let tick = if whole { self.source.end } else { self.tick };
        let time = self.source.scale.instant(tick.max(self.tick));
        out.extend(self.stack.drain(..).rev().map(|r| Event { time, kind: EventKind::Exit(r) }));
        (self.ended, self.buffer, self.refill_at) = (true, Vec::new(), 0);
    }

    fn long_record(&mut self, kind: u8, out: &mut Vec<Event>) -> Option<()> {
        let mut operands = Operands(&self.buffer[self.at + 1..]);
        let tick = self.tick.wrapping_add(operands.next()?);
        let event = match kind {
            kind::EXIT => self.stack.pop().map(EventKind::Exit),
            kind::SUSPEND => self.stack.pop().map(EventKind::Suspend),
            kind::OPEN_FRAME => {
                let region = self.source.ids.region(operands.next()?)?;
                self.reopening.iter_mut().for_each(|frames| frames.push(region));
                None
            }
            _ => Some(match operands.event(kind, &self.source)? {
                EventKind::Waited(wait) => {
                    let known = self.stack.last().and_then(|&it| self.source.ids.wait_kind(it));
                    EventKind::Waited(Wait { kind: known.unwrap_or(wait.kind), ..wait })
                }
                event => event,
            }),
        };
        (self.at, self.tick) = (self.buffer.len() - operands.0.len(), tick);
        if let Some(EventKind::Enter(region) | EventKind::Resume { region, .. }) = event {
            self.stack.push(region);
        }
        out.extend(event.map(|kind| Event { time: self.source.scale.instant(tick), kind }));
        Some(())
    }
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

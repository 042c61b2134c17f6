//! The things drawn on a timeline, called marks. Marks too close to tell apart are merged into
//! one, called a bundle.

use super::store::{put_varint, take_varint};

/// Something on a row of the timeline. Times count from the start of the trace.
pub trait Mark: Copy {
    /// How many pixels a bundle of these may cover.
    const PIXELS: u64;

    fn start(&self) -> u64;
    fn end(&self) -> u64;

    /// The earliest time at which any of it is drawn.
    fn visible_from(&self) -> u64 {
        self.start()
    }

    /// Merges the next mark into this one.
    fn merge(&mut self, next: &Self);

    /// Appends its bytes; `after` is the end of the mark before it.
    fn write(&self, after: u64, out: &mut Vec<u8>);
    fn read(after: u64, bytes: &mut &[u8]) -> Self;

    /// Appends the numbers that `page/timeline/marks.js` reads.
    fn to_numbers(&self, after: u64, out: &mut Vec<Number>);

    /// What it adds to the profile of a range, if anything.
    fn kind_and_time(&self) -> Option<(u32, u64)> {
        None
    }
}

/// A JSON number that has no fraction where it needs none.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "MarkNumber"))]
#[serde(untagged)]
pub enum Number {
    Whole(u64),
    Real(f64),
}

/// A call or a wait, or a bundle of short ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub start: u64,
    pub end: u64,
    /// What it is; in a bundle, the kind that has most of the time, if one has.
    pub kind: u32,
    pub count: u64,
    /// The time between the slices of a bundle.
    pub idle: u64,
    /// The counter of the Boyer-Moore majority vote, weighted by time, that chooses a bundle's `kind`.
    lead: u64,
}

impl Slice {
    pub fn new(start: u64, end: u64, kind: u32) -> Self {
        Self { start, end, kind, count: 1, idle: 0, lead: end - start }
    }
}

impl Mark for Slice {
    const PIXELS: u64 = 1;

    fn start(&self) -> u64 {
        self.start
    }

    fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    fn merge(&mut self, next: &Self) {
        if self.kind == next.kind {
            self.lead = self.lead.saturating_add(next.lead);
        } else {
            self.kind = if next.lead > self.lead { next.kind } else { self.kind };
            self.lead = self.lead.abs_diff(next.lead);
        }
        let between = next.start.saturating_sub(self.end);
        self.idle = self.idle.saturating_add(between).saturating_add(next.idle);
        self.count = self.count.saturating_add(next.count);
        self.end = next.end;
    }

    #[inline]
    fn write(&self, after: u64, out: &mut Vec<u8>) {
        put_varint(out, self.start.saturating_sub(after));
        put_varint(out, self.end - self.start);
        put_varint(out, u64::from(self.kind) << 1 | u64::from(self.count > 1));
        if self.count > 1 {
            [self.count, self.idle, self.lead]
                .into_iter()
                .for_each(|number| put_varint(out, number));
        }
    }

    #[inline]
    fn read(after: u64, bytes: &mut &[u8]) -> Self {
        let start = after.saturating_add(take_varint(bytes));
        let (end, kind) = (start.saturating_add(take_varint(bytes)), take_varint(bytes));
        let slice = Self::new(start, end, (kind >> 1) as u32);
        if kind & 1 == 0 {
            return slice;
        }
        Self {
            count: take_varint(bytes),
            idle: take_varint(bytes),
            lead: take_varint(bytes),
            ..slice
        }
    }

    fn to_numbers(&self, after: u64, out: &mut Vec<Number>) {
        let (gap, length) = (self.start.saturating_sub(after), self.end - self.start);
        out.extend([gap, length, self.kind.into(), self.count, self.idle].map(Number::Whole));
    }

    fn kind_and_time(&self) -> Option<(u32, u64)> {
        Some((self.kind, self.end - self.start))
    }
}

/// A message or a hand-off. A bundle is drawn as its first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrow {
    /// Its place in the row: its arrival, or later if it was matched out of order.
    pub at: u64,
    pub since_sent: u64,
    pub since_arrived: u64,
    pub sender: u32,
    pub receiver: u32,
    pub bytes: u64,
    /// `None` for a hand-off, which is written as 0; tags are written one higher.
    pub tag: Option<i32>,
    pub count: u64,
}

impl Arrow {
    fn numbers(&self, after: u64) -> [u64; 8] {
        let Self { at, since_sent, since_arrived, sender, receiver, bytes, tag, count } = *self;
        let [sender, receiver] = [sender, receiver].map(u64::from);
        let tag = tag.map_or(0, |tag| u64::from(tag.cast_unsigned()) + 1);
        [at.saturating_sub(after), since_sent, since_arrived, sender, receiver, bytes, tag, count]
    }
}

impl Mark for Arrow {
    const PIXELS: u64 = 12;

    fn visible_from(&self) -> u64 {
        self.at.saturating_sub(self.since_sent.max(self.since_arrived))
    }

    fn start(&self) -> u64 {
        self.at
    }

    fn end(&self) -> u64 {
        self.at
    }

    fn merge(&mut self, next: &Self) {
        self.count = self.count.saturating_add(next.count);
    }

    fn write(&self, after: u64, out: &mut Vec<u8>) {
        self.numbers(after).into_iter().for_each(|number| put_varint(out, number));
    }

    fn read(after: u64, rest: &mut &[u8]) -> Self {
        let [gap, since_sent, since_arrived, sender, receiver, bytes, tag, count] =
            std::array::from_fn(|_| take_varint(rest));
        let (at, sender, receiver) = (after.saturating_add(gap), sender as u32, receiver as u32);
        let tag = tag.checked_sub(1).map(|tag| tag as i32);
        Self { at, since_sent, since_arrived, sender, receiver, bytes, tag, count }
    }

    fn to_numbers(&self, after: u64, out: &mut Vec<Number>) {
        out.extend(self.numbers(after).map(Number::Whole));
    }
}

/// A value of a counter, or the range of a bundle of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    time: u64,
    min: f64,
    max: f64,
    last: f64,
}

impl Sample {
    pub fn new(time: u64, value: f64) -> Self {
        Self { time, min: value, max: value, last: value }
    }
}

impl Mark for Sample {
    const PIXELS: u64 = 1;

    fn start(&self) -> u64 {
        self.time
    }

    fn end(&self) -> u64 {
        self.time
    }

    fn merge(&mut self, next: &Self) {
        (self.min, self.max, self.last) =
            (self.min.min(next.min), self.max.max(next.max), next.last);
    }

    /// Round numbers have zeros in their low bytes, so swapping the bytes makes them short.
    fn write(&self, after: u64, out: &mut Vec<u8>) {
        let last = self.last.to_bits();
        put_varint(out, self.time.saturating_sub(after));
        for bits in [last, self.min.to_bits() ^ last, self.max.to_bits() ^ last] {
            put_varint(out, bits.swap_bytes());
        }
    }

    fn read(after: u64, bytes: &mut &[u8]) -> Self {
        let time = after.saturating_add(take_varint(bytes));
        let [last, min, max] = std::array::from_fn(|_| take_varint(bytes).swap_bytes());
        let [last, min, max] = [last, min ^ last, max ^ last].map(f64::from_bits);
        Self { time, min, max, last }
    }

    fn to_numbers(&self, after: u64, out: &mut Vec<Number>) {
        out.push(Number::Whole(self.time.saturating_sub(after)));
        out.extend([self.min, self.max, self.last].map(Number::Real));
    }
}

/// Bundles marks, given in order, so that no bundle is longer than `width`. A mark that is longer
/// stays as it is, and a width of 0 bundles nothing.
pub struct Bundler<M> {
    width: u64,
    pub marks: Vec<M>,
}

impl<M: Mark> Bundler<M> {
    pub fn new(width: u64) -> Self {
        Self { width, marks: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, mark: M) {
        match self.marks.last_mut() {
            Some(last) if mark.end().saturating_sub(last.start()) < self.width => last.merge(&mark),
            _ => self.marks.push(mark),
        }
    }
}

pub fn encode<M: Mark>(marks: &[M]) -> Vec<u8> {
    let (mut bytes, mut after) = (Vec::new(), 0);
    for mark in marks {
        mark.write(after, &mut bytes);
        after = mark.end();
    }
    bytes
}

pub fn decode<M: Mark>(mut bytes: &[u8]) -> impl Iterator<Item = M> {
    let mut after = 0;
    std::iter::from_fn(move || {
        let mark = (!bytes.is_empty()).then(|| M::read(after, &mut bytes))?;
        after = mark.end();
        Some(mark)
    })
}

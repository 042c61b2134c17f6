//! The totals in the headers of `tau_convert`'s formats. Finding them takes a pass over the trace.

use std::cmp::Reverse;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use tau_model::Run;

use crate::trace::Output;
use tau_trace::Input;
use tau_trace::tau::{Definition, Record, Records};
use tau_trace::{Events, Merge};

pub(super) struct Header {
    pub date: String,
    pub records: u64,
    /// How many threads have records.
    pub threads: u64,
    /// The first and last time, in microseconds.
    pub first: u64,
    pub last: u64,
    occurs: Vec<bool>,
    /// The trace, opened again for the pass that writes the records.
    pub trace: Records,
}

impl Header {
    pub fn of(input: &Input) -> io::Result<Self> {
        let (counted, trace) = (input.records()?, input.records()?);
        if (&counted.edf, &counted.places) != (&trace.edf, &trace.places) {
            return Err(changed());
        }
        let mut occurs = vec![false; trace.edf.definitions.len()];
        let (mut records, mut threads, mut first, mut last) = (0, 0, u64::MAX, 0);
        for stream in counted.streams {
            let mut stream = Events::new(stream);
            let Some(&Record { time, .. }) = stream.peek() else { continue };
            (threads, first) = (threads + 1, first.min(time));
            for record in stream {
                occurs[record.position as usize] = true;
                (records, last) = (records + 1, last.max(record.time));
            }
        }
        let days =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 86_400;
        let (first, last) = (first.min(last) / 1000, last / 1000);
        Ok(Self { date: date(days), records, threads, first, last, occurs, trace })
    }

    /// The highest node's number plus one.
    pub fn nodes(&self) -> u64 {
        self.trace.places.iter().map(|&(node, _)| u64::from(node) + 1).max().unwrap_or(0)
    }

    /// The definitions that have records, with their numbers, in the order of TAU's hash table.
    pub fn occurring(&self) -> impl Iterator<Item = (u64, &Definition)> {
        let all = &self.trace.edf.definitions;
        let mut used: Vec<_> =
            (1..).zip(all).filter(|(n, _)| self.occurs[*n as usize - 1]).collect();
        used.sort_by_key(|&(number, d)| (d.id.rem_euclid(all.len() as i64), Reverse(number)));
        used.into_iter()
    }

    /// Calls `make` for each definition, with its number, and collects the results.
    pub fn for_definitions<T>(&self, make: impl Fn(u64, &Definition) -> T) -> Vec<T> {
        (1..).zip(&self.trace.edf.definitions).map(|(number, d)| make(number, d)).collect()
    }

    /// Calls `make` for each stream, with its node and thread, and collects the results.
    pub fn for_places<T>(&self, make: impl Fn(u32, u32) -> T) -> Vec<T> {
        self.trace.places.iter().map(|&(node, thread)| make(node, thread)).collect()
    }

    /// Calls `write` for each record in time order, with the index of its stream.
    pub fn write_records(
        self,
        out: &mut Output,
        mut write: impl FnMut(&mut Output, usize, Record),
    ) -> io::Result<Run> {
        let (mut run, mut written) = (self.trace.run, 0);
        let mut merge = Merge::new(self.trace.streams);
        for (stream, record) in &mut merge {
            write(out, stream, record);
            out.end_record()?;
            written += 1;
        }
        merge.finish(&mut run);
        if written == self.records { Ok(run) } else { Err(changed()) }
    }
}

fn changed() -> io::Error {
    io::Error::other("the trace changed while it was read: convert a copy of it")
}

/// A day since 1970 as TAU spells it, such as `Dec-25-2026`.
fn date(mut day: u64) -> String {
    // TAU writes July in lower case.
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let (mut year, mut month) = (1970u32, 0);
    loop {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < length {
            return format!("{}-{:02}-{year}", MONTHS[month], day + 1);
        }
        (day, year, month) = (day - length, year + u32::from(month == 11), (month + 1) % 12);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_follow_the_calendar() {
        assert_eq!(
            [0, 11_016, 20_812].map(super::date),
            ["Jan-01-1970", "Feb-29-2000", "Dec-25-2026"]
        );
    }
}

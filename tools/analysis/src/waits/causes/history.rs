//! Where one location's recent time went, in bounded memory.

use tau_trace::cache;

use crate::waits::functions::FunctionId;

/// The `origin` of time that a location spent itself.
pub const OWN: u32 = u32::MAX;
/// How many meetings with others are remembered. Nothing before the oldest is asked for.
const MEETINGS: usize = 16;
/// How many entries of other origins a merged period keeps.
const MOST_INHERITED: usize = 16;
const LEAST_ROOM: usize = 256;

/// Time in a function: the location's own, or that of the location `origin`, taken over in a wait.
/// It is negative for work that a wait showed not to have mattered.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: FunctionId,
    pub origin: u32,
    pub time: i64,
}

/// A stretch between two points at which the location dealt with others.
#[derive(Clone, Copy)]
struct Period {
    end: u64,
    /// The index after its last entry.
    entries: usize,
}

pub struct History {
    entries: Vec<Entry>,
    /// The first is empty, and only says where the second begins. Entries after the last are open.
    periods: Vec<Period>,
    /// The number of entries at which they are next compacted.
    room: usize,
    /// The latest times at which it ended a wait, its own or another's, as a ring. 0 is unused.
    meetings: [u64; MEETINGS],
    next_meeting: usize,
}

impl History {
    pub fn new(start: u64) -> Self {
        let periods = vec![Period { end: start, entries: 0 }];
        Self {
            entries: Vec::new(),
            periods,
            room: LEAST_ROOM,
            meetings: [0; MEETINGS],
            next_meeting: 0,
        }
    }

    /// Fetches about what one turn reads and adds into the cache.
    #[inline(always)]
    pub fn fetch_recent(&self) {
        cache::fetch_end(&self.entries, 28, 20);
        cache::fetch_end(&self.periods, 8, 8);
    }

    /// Returns whether it is time to [`compact`](Self::compact).
    #[inline]
    pub fn add(&mut self, entry: Entry) -> bool {
        self.entries.push(entry);
        self.entries.len() >= self.room
    }

    /// Ends the open period.
    #[inline]
    pub fn cut(&mut self, time: u64) {
        if self.periods.last().is_some_and(|last| last.end < time) {
            self.periods.push(Period { end: time, entries: self.entries.len() });
        }
    }

    pub fn meet(&mut self, time: u64) {
        if self.meetings[(self.next_meeting + MEETINGS - 1) % MEETINGS] != time {
            self.meetings[self.next_meeting] = time;
            self.next_meeting = (self.next_meeting + 1) % MEETINGS;
        }
    }

    /// When the two were last in step: what came before cannot explain a wait between them now.
    pub fn last_met(&self, other: &Self) -> u64 {
        let newest_first =
            (1..=MEETINGS).map(|age| (self.next_meeting + MEETINGS - age) % MEETINGS);
        let mut times = newest_first.map(|slot| self.meetings[slot]);
        let common = times.find(|time| other.meetings.contains(time));
        common.unwrap_or(0).max(self.oldest_meeting()).max(other.oldest_meeting())
    }

    fn oldest_meeting(&self) -> u64 {
        self.meetings[self.next_meeting]
    }

    /// Gives the entries between two times, each with the share of it that lies between them.
    #[inline]
    pub fn between(&self, from: u64, to: u64, mut visit: impl FnMut(&Entry, f64)) {
        for [before, period] in self.periods.array_windows().rev() {
            if period.end <= from {
                break;
            }
            let inside = period.end.min(to).saturating_sub(before.end.max(from));
            if inside > 0 {
                let length = period.end - before.end;
                let share = if inside == length { 1.0 } else { inside as f64 / length as f64 };
                self.entries[before.entries..period.entries].iter().for_each(|e| visit(e, share));
            }
        }
    }

    /// Forgets what cannot be asked for, and if that is not enough, merges periods the more the
    /// further they lie before `now`. `sums` is a zero for each function, and is left so.
    #[cold]
    pub fn compact(&mut self, now: u64, sums: &mut [i64]) {
        let stale = self.periods[1..].partition_point(|period| period.end <= self.oldest_meeting());
        let forgotten = self.periods[stale].entries;
        self.periods.drain(..stale);
        self.periods.iter_mut().for_each(|period| period.entries -= forgotten);
        self.entries.drain(..forgotten);
        if self.entries.len() >= LEAST_ROOM.max(self.room / 2) {
            self.thin_periods(now);
            self.merge_entries(sums);
        }
        self.room = LEAST_ROOM.max(2 * self.entries.len());
    }

    /// A period absorbs those before it until it is half as long as it is old.
    fn thin_periods(&mut self, now: u64) {
        let mut kept = self.periods.len() - 1;
        for index in (0..kept).rev() {
            let (start, end) = (self.periods[index].end, self.periods[kept].end);
            if index == 0 || end - start >= now.saturating_sub(end) / 2 {
                kept -= 1;
                self.periods[kept] = self.periods[index];
            }
        }
        self.periods.drain(..kept);
    }

    fn merge_entries(&mut self, sums: &mut [i64]) {
        let old = std::mem::take(&mut self.entries);
        let mut start = 0;
        for period in &mut self.periods {
            merge(&old[start..period.entries], sums, &mut self.entries);
            start = std::mem::replace(&mut period.entries, self.entries.len());
        }
        merge(&old[start..], sums, &mut self.entries);
    }
}

/// Appends one entry for each function and origin among `entries`.
fn merge(entries: &[Entry], sums: &mut [i64], out: &mut Vec<Entry>) {
    let own = || entries.iter().filter(|entry| entry.origin == OWN);
    own().for_each(|entry| {
        sums[entry.function as usize] = sums[entry.function as usize].saturating_add(entry.time)
    });
    for entry in own() {
        let time = std::mem::take(&mut sums[entry.function as usize]);
        out.extend((time != 0).then_some(Entry { time, ..*entry }));
    }
    let mut inherited: Vec<Entry> = entries.iter().filter(|e| e.origin != OWN).copied().collect();
    inherited.sort_unstable_by_key(|entry| (entry.function, entry.origin));
    inherited.dedup_by(|next, kept| {
        let same = (next.function, next.origin) == (kept.function, kept.origin);
        kept.time = kept.time.saturating_add(if same { next.time } else { 0 });
        same
    });
    inherited.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.time.unsigned_abs()));
    out.extend(inherited.into_iter().take(MOST_INHERITED));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_stays_small_and_keeps_its_totals() {
        let (mut history, mut sums) = (History::new(0), [0; 3]);
        for step in 1..=100_000u64 {
            if history.add(Entry { function: (step % 3) as u32, origin: OWN, time: 10 }) {
                history.compact(10 * step, &mut sums);
            }
            history.cut(10 * step);
            assert!(history.entries.len() <= LEAST_ROOM);
        }
        let total = |from, to| {
            let mut total = 0.0;
            history.between(from, to, |entry, share| total += entry.time as f64 * share);
            total.round()
        };
        assert_eq!((total(0, 1_000_000), total(400_000, 500_000)), (1e6, 1e5));
    }
}

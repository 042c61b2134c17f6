//! Where one location's recent time went, in bounded memory.

use tau_trace::cache;

use crate::waits::functions::FunctionId;

/// The `origin` of time that a location spent itself.
pub const OWN: u32 = u32::MAX;
/// How many syncs are remembered. A sync is the end of a wait, for both the waiter and its partner.
/// No comparison reaches back before the oldest.
const SYNCS: usize = 16;
/// How many entries of other origins a merged period keeps.
const MOST_INHERITED: usize = 16;
/// A history with fewer entries than this is never compacted.
const FIRST_LIMIT: usize = 256;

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
    limit: usize,
    /// The times of its latest syncs, as a ring buffer. Unused slots hold 0.
    syncs: [u64; SYNCS],
    next_sync: usize,
}

impl History {
    pub fn new(start: u64) -> Self {
        let periods = vec![Period { end: start, entries: 0 }];
        Self { entries: Vec::new(), periods, limit: FIRST_LIMIT, syncs: [0; SYNCS], next_sync: 0 }
    }

    /// Prefetches about as many entries and periods as one turn of a halo exchange reads and adds.
    #[inline(always)]
    pub fn fetch_recent(&self) {
        cache::fetch_end(&self.entries, 28, 20);
        cache::fetch_end(&self.periods, 8, 8);
    }

    /// Returns whether it is time to [`compact`](Self::compact).
    #[inline]
    pub fn add(&mut self, entry: Entry) -> bool {
        self.entries.push(entry);
        self.entries.len() >= self.limit
    }

    /// Ends the open period.
    #[inline]
    pub fn cut(&mut self, time: u64) {
        if self.periods.last().is_some_and(|last| last.end < time) {
            self.periods.push(Period { end: time, entries: self.entries.len() });
        }
    }

    pub fn note_sync(&mut self, time: u64) {
        if self.syncs[(self.next_sync + SYNCS - 1) % SYNCS] != time {
            self.syncs[self.next_sync] = time;
            self.next_sync = (self.next_sync + 1) % SYNCS;
        }
    }

    /// When the two were last in step: what came before cannot explain a wait between them now.
    pub fn last_sync_with(&self, other: &Self) -> u64 {
        let newest_first = (1..=SYNCS).map(|age| (self.next_sync + SYNCS - age) % SYNCS);
        let mut times = newest_first.map(|slot| self.syncs[slot]);
        let common = times.find(|time| other.syncs.contains(time));
        common.unwrap_or(0).max(self.oldest_sync()).max(other.oldest_sync())
    }

    fn oldest_sync(&self) -> u64 {
        self.syncs[self.next_sync]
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

    /// Like [`Self::between`], for times that need not be the ends of periods. It lays a period's
    /// entries end to end, where `between` would take the same share of each.
    pub fn in_order_between(&self, from: u64, to: u64, mut visit: impl FnMut(&Entry)) {
        let periods = self.periods.array_windows().rev();
        for [before, period] in periods.take_while(|[_, period]| period.end > from) {
            let (first, mut end) = (from.max(before.end), period.end);
            let entries = self.entries[before.entries..period.entries].iter().rev();
            for entry in entries.filter(|entry| entry.time > 0) {
                let start = end.saturating_sub(entry.time as u64).max(first);
                if start < end.min(to) {
                    visit(&Entry { time: (end.min(to) - start) as i64, ..*entry });
                }
                if start == first {
                    break;
                }
                end = start;
            }
        }
    }

    /// Drops the periods before the oldest sync. If that is not enough it merges periods, so that
    /// older ones are longer. `sums` must hold a zero for each function, and does so afterwards.
    #[cold]
    pub fn compact(&mut self, now: u64, sums: &mut [i64]) {
        let stale = self.periods[1..].partition_point(|period| period.end <= self.oldest_sync());
        let forgotten = self.periods[stale].entries;
        self.periods.drain(..stale);
        self.periods.iter_mut().for_each(|period| period.entries -= forgotten);
        self.entries.drain(..forgotten);
        if self.entries.len() >= FIRST_LIMIT.max(self.limit / 2) {
            self.thin_periods(now);
            self.merge_entries(sums);
        }
        self.limit = FIRST_LIMIT.max(2 * self.entries.len());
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

/// Appends one entry for each function and origin among `entries`. The location's own functions
/// are in the order in which they last ran.
fn merge(entries: &[Entry], sums: &mut [i64], out: &mut Vec<Entry>) {
    let own = || entries.iter().filter(|entry| entry.origin == OWN);
    own().for_each(|entry| {
        sums[entry.function as usize] = sums[entry.function as usize].saturating_add(entry.time)
    });
    let first = out.len();
    for entry in own().rev() {
        let time = std::mem::take(&mut sums[entry.function as usize]);
        out.extend((time != 0).then_some(Entry { time, ..*entry }));
    }
    out[first..].reverse();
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
            assert!(history.entries.len() <= FIRST_LIMIT);
        }
        let total = |from, to| {
            let mut total = 0.0;
            history.between(from, to, |entry, share| total += entry.time as f64 * share);
            total.round()
        };
        assert_eq!((total(0, 1_000_000), total(400_000, 500_000)), (1e6, 1e5));
    }
}

//! The events of all locations in time order.

use tau_model::{EventStream, Run};

use crate::events::{Batches, Events};

/// How many events are held for all locations together, unless there are very many locations.
const HELD_EVENTS: usize = 64 * 1024;
const SMALLEST_BATCH: usize = 32;
/// Larger batches would leave the processor's cache between decoding and merging.
const LARGEST_BATCH: usize = 512;

/// The key of a stream that has ended.
const ENDED: u64 = u64::MAX;

/// Packs a stream's next time and its index into one integer, so that one comparison orders streams
/// and breaks ties. Times count from `base`. A time that is too far ahead to fit becomes `far`, and
/// the tree is rebuilt with a new base when such a key wins.
#[derive(Clone, Copy)]
struct Keys {
    base: u64,
    index_bits: u32,
    far: u64,
}

impl Keys {
    fn new(base: u64, streams: usize) -> Self {
        let index_bits = streams.max(1).ilog2() + 1;
        Self { base, index_bits, far: u64::MAX >> index_bits }
    }

    #[inline(always)]
    fn of<S: Batches>(self, stream: &mut Events<S>, index: usize) -> u64 {
        let ahead = |item| S::time(item).saturating_sub(self.base).min(self.far);
        stream.peek().map_or(ENDED, |item| ahead(item) << self.index_bits | index as u64)
    }
}

/// Yields each event with the index of its stream. On a tie the lower index goes first.
///
/// This is a tournament tree: each inner node holds the loser of the match played there, so
/// replacing the winner replays one path, without a branch that the processor could mispredict.
pub struct Merge<S: Batches = Box<dyn EventStream>> {
    streams: Vec<Events<S>>,
    /// Node `n` has the children `2n` and `2n + 1`; stream `i` is node `streams.len() + i`.
    losers: Vec<u64>,
    winner: u64,
    keys: Keys,
}

impl<S: Batches> Merge<S> {
    /// Merges streams that are each in time order.
    pub fn new(streams: Vec<S>) -> Self {
        let batch = (HELD_EVENTS / streams.len().max(1)).clamp(SMALLEST_BATCH, LARGEST_BATCH);
        Self::with_batch(streams, batch)
    }

    pub(crate) fn with_batch(streams: Vec<S>, batch: usize) -> Self {
        let count = streams.len();
        let streams = streams.into_iter().map(|stream| Events::with_batch(stream, batch)).collect();
        let keys = Keys::new(0, count);
        let mut merge = Self { streams, losers: vec![ENDED; count], winner: ENDED, keys };
        merge.start_tournament();
        merge
    }

    /// Plays every match, with times counted from the earliest.
    #[cold]
    fn start_tournament(&mut self) {
        let count = self.streams.len();
        let earliest =
            self.streams.iter_mut().filter_map(|stream| stream.peek().map(S::time)).min();
        self.keys = Keys::new(earliest.unwrap_or(0), count);
        let mut winners = vec![ENDED; count];
        winners.extend(self.streams.iter_mut().enumerate().map(|(i, s)| self.keys.of(s, i)));
        for node in (1..count).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], self.losers[node]) = (left.min(right), left.max(right));
        }
        self.winner = winners.get(1).copied().unwrap_or(ENDED);
    }

    /// Gives up to `count` more items to `visit`. A single stream bypasses the tournament.
    #[inline]
    pub(crate) fn visit(&mut self, count: usize, mut visit: impl FnMut(usize, &S::Item)) {
        if let [only] = &mut self.streams[..] {
            only.visit(count, |item| visit(0, item));
            return self.winner = self.keys.of(only, 0);
        }
        self.take(count).for_each(|(stream, item)| visit(stream, &item));
    }

    /// Adds the problems met so far to `run`.
    pub fn finish(self, run: &mut Run) {
        self.streams.into_iter().for_each(|stream| stream.finish(run));
    }
}

impl<S: Batches> Iterator for Merge<S> {
    type Item = (usize, S::Item);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.winner >> self.keys.index_bits == self.keys.far {
            self.start_tournament();
        }
        let index = (self.winner & ((1 << self.keys.index_bits) - 1)) as usize;
        // The index bits of `ENDED` are those of no stream.
        let stream = self.streams.get_mut(index)?;
        let item = stream.next()?;
        stream.fetch_ahead();
        let mut winner = self.keys.of(stream, index);
        let mut node = (self.losers.len() + index) / 2;
        while node > 0 {
            let other = self.losers[node];
            (winner, self.losers[node]) = (winner.min(other), winner.max(other));
            node /= 2;
        }
        self.winner = winner;
        Some((index, item))
    }
}

#[cfg(test)]
mod tests {
    use tau_model::{Event, EventKind};

    use super::*;

    #[test]
    fn times_too_far_apart_for_one_key_are_merged_in_order() {
        let times = [vec![0, 5, u64::MAX - 1, u64::MAX], vec![5, 1 << 63, u64::MAX], vec![3 << 62]];
        let stream = |times: &Vec<u64>| {
            let events = times.iter().map(|&time| Event { time, kind: EventKind::Enter(0) });
            Box::new(events.collect::<Vec<_>>().into_iter()) as Box<dyn EventStream>
        };
        let merged = Merge::new(times.iter().map(stream).collect());
        let all =
            times.iter().enumerate().flat_map(|(i, times)| times.iter().map(move |&t| (t, i)));
        let mut expected: Vec<_> = all.collect();
        expected.sort_unstable();
        assert_eq!(merged.map(|(i, event)| (event.time, i)).collect::<Vec<_>>(), expected);
    }
}

//! The events of all locations in time order.

use std::hint::select_unpredictable;

use tau_model::{EventStream, Run};

use crate::events::{Batches, Events};

/// How many events are held for all locations together, unless there are very many locations.
const HELD_EVENTS: usize = 128 * 1024;
const SMALLEST_BATCH: usize = 16;
/// Larger batches would leave the processor's cache between decoding and merging.
const LARGEST_BATCH: usize = 512;

/// A stream's next time, and its index to break ties.
#[derive(Clone, Copy)]
struct Key {
    time: u64,
    index: usize,
}

const ENDED: Key = Key { time: u64::MAX, index: usize::MAX };

impl Key {
    /// The earlier key and the later. They are compared and selected a word at a time, since the
    /// compiler turns a 128-bit comparison into a branch.
    #[inline(always)]
    fn sorted(a: Self, b: Self) -> (Self, Self) {
        let a_first = (a.time < b.time) | ((a.time == b.time) & (a.index < b.index));
        let pick = |one: Self, other: Self| Self {
            time: select_unpredictable(a_first, one.time, other.time),
            index: select_unpredictable(a_first, one.index, other.index),
        };
        (pick(a, b), pick(b, a))
    }
}

/// Yields each event with the index of its stream. On a tie the lower index goes first.
///
/// This is a tournament tree: each inner node holds the loser of the match played there, so
/// replacing the winner replays one path, without a branch that the processor could mispredict.
pub struct Merge<S: Batches = Box<dyn EventStream>> {
    streams: Vec<Events<S>>,
    /// Node `n` has the children `2n` and `2n + 1`; stream `i` is node `streams.len() + i`.
    losers: Vec<Key>,
    winner: Key,
}

impl<S: Batches> Merge<S> {
    /// Merges streams that are each in time order.
    pub fn new(streams: Vec<S>) -> Self {
        let count = streams.len();
        let batch = (HELD_EVENTS / count.max(1)).clamp(SMALLEST_BATCH, LARGEST_BATCH);
        let mut streams: Vec<_> =
            streams.into_iter().map(|stream| Events::with_batch(stream, batch)).collect();
        let mut winners = vec![ENDED; count];
        winners.extend(streams.iter_mut().enumerate().map(|(i, stream)| key(stream, i)));
        let mut losers = vec![ENDED; count];
        for node in (1..count).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], losers[node]) = Key::sorted(left, right);
        }
        Self { streams, losers, winner: winners.get(1).copied().unwrap_or(ENDED) }
    }

    /// Adds the problems met so far to `run`.
    pub fn finish(self, run: &mut Run) {
        self.streams.into_iter().for_each(|stream| stream.finish(run));
    }
}

#[inline]
fn key<S: Batches>(stream: &mut Events<S>, index: usize) -> Key {
    stream.peek().map_or(ENDED, |item| Key { time: S::time(item), index })
}

impl<S: Batches> Iterator for Merge<S> {
    type Item = (usize, S::Item);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.winner.index;
        let stream = self.streams.get_mut(index)?;
        let item = stream.next()?;
        let mut winner = key(stream, index);
        let mut node = (self.losers.len() + index) / 2;
        while node > 0 {
            (winner, self.losers[node]) = Key::sorted(self.losers[node], winner);
            node /= 2;
        }
        self.winner = winner;
        Some((index, item))
    }
}

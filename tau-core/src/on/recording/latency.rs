//! Counts each timed call in its timer's histogram, and keeps the slowest calls.
//!
//! A thread has one histogram for each timer, however many paths lead to it. It starts as rows of eight
//! buckets, made as they are needed. A timer with many short calls also gets a block for all the short
//! lengths, in which the hot path counts. A call that may be kept always ends on the slow path.

use tau_model::Histogram;
use tau_model::runfile::latency_layout::{OWNER, checksum, fields, slow_call};
use tau_model::runfile::layout::{kind, pair, row};

use super::callees::{self, Callees};
use super::node::{Node, Span, TimerState};
use super::node_latency::{Block, Counts, RECENT_KEPT, Slot, Slots};
use super::recorder::Recorder;
use crate::on::storage::process::{self, SHORTEST_KEPT};
use crate::on::system::cell::Link;

/// A timer gets its block of counts after this many short calls. One that is throttled early has fewer.
const CALLS_BEFORE_COUNTS: u64 = 20;
/// In multiples of [`SHORTEST_KEPT`]: the shortest call that is kept for being recent, and the longest
/// that a period may be. The slow path is far below 1% of such a call.
const SHORTEST_RECENT: u64 = 10;
const PERIOD: u64 = 1_000_000;

/// What an async call or a span keeps between its frames. Times are in ticks.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Progress {
    pub began: u64,
    pub so_far: Span,
    /// The node of its first frame, which may be another thread's.
    pub first: Option<&'static Node>,
    pub callees: Callees,
}

/// A call that has ended.
struct Ended {
    /// The node whose path it is listed under.
    path: &'static Node,
    at: u64,
    length: u64,
    whole: Span,
    flags: u64,
}

impl Recorder {
    /// Notes a call that was one frame, which has just been closed at `node`.
    #[inline]
    pub(super) fn note_call(&self, node: &'static Node, whole: Span, now: u64) {
        if node.detail().parent.is_none() {
            return;
        }
        let (timer, length) = (node.detail().timer, whole.inclusive);
        self.count_length(timer, length);
        if length >= SHORTEST_KEPT.get() {
            self.note_long_call(node, whole, now);
        }
        if node.fast_token.get() != 0
            && let Some(counts) = timer.latency.counts.get()
        {
            let unkept = SHORTEST_KEPT.get().max(timer.latency.threshold.get() + 1);
            node.counts.set(counts);
            node.limit.set(node.max.get().saturating_add(1).min(unkept).min(short_limit()));
        }
    }

    fn note_long_call(&self, node: &'static Node, whole: Span, now: u64) {
        let (timer, length) = (node.detail().timer, whole.inclusive);
        callees::set_aside(self.top(), node);
        if let Some(slot) = self.slot_for(timer, length, now) {
            let mut callees = Callees::default();
            callees.add_frame(node, whole, false);
            let call = Ended { path: node, at: now, length, whole, flags: 0 };
            self.keep(timer, slot, &call, &callees);
        }
    }

    /// Notes an async call or a span that ran until `at`, and has ended at `node`. Returns its slot
    /// if it is kept.
    #[inline]
    pub fn note_resumable(
        &self,
        node: &'static Node,
        call: &mut Progress,
        at: u64,
        is_cancelled: bool,
    ) -> Option<&'static Slot> {
        let length = at.saturating_sub(call.began);
        self.count_length(node.detail().timer, length);
        if length < SHORTEST_KEPT.get() {
            return None;
        }
        let (timer, path, whole) = (node.detail().timer, call.first?, call.so_far);
        if is_cancelled {
            self.take_cancelled_callee(path, call);
        }
        let suspended = length.saturating_sub(whole.inclusive);
        if node.detail().path_hash != path.detail().path_hash {
            self.cancelled.set(is_cancelled.then_some(path));
            self.cancelled_times
                .iter()
                .zip([call.began, suspended])
                .for_each(|(to, it)| to.set(it));
        } else if call.began < self.top().start.get() {
            callees::note_awaited(self.top(), node, suspended);
        }
        let slot = self.slot_for(timer, length, at)?;
        let flags = slow_call::RESUMABLE | if is_cancelled { slow_call::CANCELLED } else { 0 };
        self.keep(timer, slot, &Ended { path, at, length, whole, flags }, &call.callees)?;
        Some(slot)
    }

    /// A future that is dropped first drops the one that it awaits, which then ends outside its caller's
    /// frame. This adds such a callee to `call`, which began at `first`.
    fn take_cancelled_callee(&self, first: &Node, call: &mut Progress) {
        let [began, suspended] = self.cancelled_times.each_ref().map(|word| word.get());
        let is_first = |above: &Node| above.detail().path_hash == first.detail().path_hash;
        if let Some(callee) = self.cancelled.get()
            && began >= call.began
            && callee.path().skip(1).any(is_first)
        {
            call.callees.add(callee, 0, suspended);
        }
        self.cancelled.set(None);
    }

    #[inline]
    fn count_length(&self, timer: &TimerState, length: u64) {
        match timer.latency.counts.get() {
            Some(counts) if length < Counts::LIMIT => counts.add(length),
            _ => self.count_in_row(timer, length),
        }
    }

    fn count_in_row(&self, timer: &TimerState, length: u64) {
        let (bucket, latency) = (Histogram::bucket_of(length), &timer.latency);
        let (region, eighth) = (timer.region.id, bucket as u32 / 8);
        let known = self.known_row(row::HISTOGRAM, region, eighth).map(|row| &row.figures);
        let new = || self.uncounted(|| self.figures(row::HISTOGRAM, region, eighth));
        known.or_else(new).inspect(|counts| counts[bucket % 8].add(1));
        if length < short_limit() {
            latency.short_calls.add(1);
            if latency.short_calls.get() == CALLS_BEFORE_COUNTS {
                self.block(&latency.counts, kind::HISTOGRAM, region);
            }
        }
    }

    /// The slot that a call is to be kept in, if any: that of the least of the slowest calls, or
    /// else that of its period. The latter give an interval of a long run its slow calls.
    fn slot_for(&self, timer: &TimerState, length: u64, at: u64) -> Option<&'static Slot> {
        let latency = &timer.latency;
        let is_among_slowest = length > latency.threshold.get();
        if !is_among_slowest && length < SHORTEST_RECENT * SHORTEST_KEPT.get() {
            return None;
        }
        let slots = latency.slots.get().or_else(|| {
            self.number?;
            latency.slots.set(self.uncounted(|| process::lock().arena.keep(Slots::default())));
            latency.slots.get()
        })?;
        if is_among_slowest {
            return slots.slowest.iter().min_by_key(|slot| slot.word(slow_call::LENGTH));
        }
        let period_of = |tick: u64| tick >> (PERIOD * SHORTEST_KEPT.get()).ilog2();
        let slot = &slots.recent[period_of(at) as usize % RECENT_KEPT];
        let is_older = period_of(slot.word(slow_call::ENDED)) != period_of(at);
        (is_older || length > slot.word(slow_call::LENGTH)).then_some(slot)
    }

    #[cold]
    fn keep(&self, timer: &TimerState, slot: &Slot, call: &Ended, callees: &Callees) -> Option<()> {
        let Ended { path, at, length, whole, flags } = *call;
        let mut words = [0; slow_call::WORDS];
        words[slow_call::ENDED..slow_call::CALLEES].copy_from_slice(&[
            at,
            length,
            whole.inclusive,
            whole.exclusive,
            flags,
        ]);
        words[slow_call::CALLEES..slow_call::CALLERS].copy_from_slice(callees.0.as_flattened());
        let mut callers = path.path().skip(1).filter(|caller| caller.detail().parent.is_some());
        let mut next = || callers.next().map_or(0, |caller| caller.region().id + 1);
        words[slow_call::CALLERS..].fill_with(|| pair(next(), next()));
        words[slow_call::CHECK] = checksum(words[slow_call::CHECK + 1..].iter().copied());

        let block = self.block(&slot.call, kind::SLOW_CALL, timer.region.id)?;
        block.0.iter().zip(words).skip(slow_call::CHECK).for_each(|(to, word)| to.set(word));
        let lengths =
            timer.latency.slots.get()?.slowest.iter().map(|it| it.word(slow_call::LENGTH));
        lengths.min().map(|least| timer.latency.threshold.set(least))
    }

    /// Gives fields to the call that has just been kept in `slot`. Those that do not fit are left out.
    pub fn keep_fields(&self, slot: &Slot, text: &str) -> Option<()> {
        let ends = text.match_indices('\0').skip(1).step_by(2).map(|(at, _)| at);
        let length = ends.take_while(|&end| end < fields::BYTES).last()?;
        let mut bytes = [0; fields::BYTES];
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let block = self.block(&slot.fields, kind::FIELDS, (slot.word(OWNER) >> 32) as u32)?;
        block.0[fields::TEXT..].iter().zip(words.clone()).for_each(|(to, word)| to.set(word));
        block.0[fields::KEY].set(checksum(words).wrapping_add(slot.word(slow_call::CHECK)));
        Some(())
    }

    /// The block at `link`, which is made if there is none.
    #[cold]
    fn block<const N: usize>(
        &self,
        link: &Link<Block<N>>,
        kind: u32,
        region: u32,
    ) -> Option<&'static Block<N>> {
        link.get().or_else(|| {
            let block = Block::new();
            block.0[OWNER].set(pair(self.number.unwrap_or(0), region));
            link.set(self.uncounted(|| {
                let process = &mut *process::lock();
                match self.number {
                    Some(_) => process.store.as_mut()?.add(kind, block, |block| &block.0[0]),
                    None => process.arena.keep(block),
                }
            }));
            link.get()
        })
    }
}

/// Only calls that are shorter than this may end on the hot path.
#[inline]
fn short_limit() -> u64 {
    Counts::LIMIT.min(SHORTEST_RECENT * SHORTEST_KEPT.get())
}

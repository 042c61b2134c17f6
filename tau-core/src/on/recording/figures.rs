//! A thread's figures that belong to no call path: user events, futures and messages.

use tau_model::runfile::layout::{kind, pair, row};
use tau_model::{CommunicatorId, EventKind, Message, PollOutcome, ValueStats};

use super::calls::Closing;
use super::cpu_time::CpuTime;
use super::node::Span;
use super::recorder::Recorder;
use super::row::{Figures, Row};
use super::{fresh_child, problems};
use crate::on::storage::process::{self, SLOW_POLL};
use crate::on::storage::region::Region;
use crate::on::system::table::Key;
use crate::on::system::{clock, os};

/// The most pairs of peer and tag that get a row each on one thread. The limit is needed because some
/// programs give every message a new tag.
const MAX_TAGS: u32 = 4096;

impl Recorder {
    #[inline]
    pub(super) fn known_row(&self, kind: u32, subject: u32, detail: u32) -> Option<&'static Row> {
        self.rows[kind as usize].get(row_key(subject, detail))
    }

    #[inline]
    pub(super) fn row(&self, kind: u32, subject: u32, detail: u32) -> Option<&'static Row> {
        self.known_row(kind, subject, detail).or_else(|| self.new_row(kind, subject, detail))
    }

    #[inline]
    pub fn figures(&self, kind: u32, subject: u32, detail: u32) -> Option<&'static Figures> {
        self.row(kind, subject, detail).map(|row| &row.figures)
    }

    #[cold]
    fn new_row(&self, kind: u32, subject: u32, detail: u32) -> Option<&'static Row> {
        if matches!(kind, row::VALUE | row::TRAFFIC | row::COLLECTIVES) {
            fresh_child::note_work();
        }
        let row = Row::default();
        row.key.set(pair(subject, detail));
        self.add_row(kind, row_key(subject, detail), row)
    }

    /// Puts a row into the run file, and into its kind's table under `key`.
    pub(super) fn add_row(&self, kind: u32, key: Key, row: Row) -> Option<&'static Row> {
        row.owner.set(pair(self.number?, kind));
        let process = &mut *process::lock();
        let row = process.store.as_mut()?.add(kind::ROW, row, |row| &row.header)?;
        self.rows[kind as usize].insert(key, row, &mut process.arena).map(|()| row)
    }

    /// Starts to count the calling thread's time on a CPU.
    pub(super) fn start_cpu_time(&self) -> Option<()> {
        let thread = os::thread_id();
        let time = os::cpu_time_of(thread).filter(|_| !clock::is_scripted())?;
        if self.cpu_time.get().is_none() {
            self.cpu_time.set(CpuTime::new(&self.figures(row::CPU_TIME, 0, 0)?[0]));
        }
        self.cpu_time.get().map(|account| account.start(thread, time))
    }

    /// Adds one value of a user event.
    #[inline]
    pub fn value(&self, name: &Region, value: f64) -> Option<()> {
        self.value_at(name, value, clock::now)
    }

    /// Like [`value`](Self::value), at the tick that `now` gives.
    #[inline]
    pub fn value_at(&self, name: &Region, value: f64, now: impl FnOnce() -> u64) -> Option<()> {
        if !value.is_finite() {
            problems::not_a_number(name);
            return None;
        }
        add_value(self.figures(row::VALUE, name.id, 0)?, value);
        if self.is_tracing() {
            self.trace(now(), &EventKind::Value { name: name.id, value });
        }
        Some(())
    }

    /// Closes the innermost frame, which is a poll of a call that had `so_far` before it.
    pub fn end_poll(&self, now: u64, outcome: PollOutcome, so_far: Span) -> Span {
        let node = self.top();
        let now = self.trace(self.not_backwards(now), &EventKind::Poll(outcome));
        let pending = outcome == PollOutcome::Pending;
        let span =
            self.close(now, if pending { Closing::Suspend } else { Closing::Finish(so_far) });
        let polled = !matches!(outcome, PollOutcome::Cancelled(_));
        if polled {
            node.polls.add(1);
            node.longest_poll.set(node.longest_poll.get().max(span.inclusive));
        }
        let region = node.region().id;
        if let Some([slow, completed, cancelled, busy, all_elapsed, ..]) =
            self.figures(row::FUTURE, region, 0)
        {
            slow.add(u64::from(polled && span.inclusive > SLOW_POLL.get()));
            if let PollOutcome::Ready(elapsed) | PollOutcome::Cancelled(elapsed) = outcome {
                if polled { completed } else { cancelled }.add(1);
                busy.add(so_far.inclusive.wrapping_add(span.inclusive));
                all_elapsed.add(elapsed);
            }
        }
        span
    }

    /// Adds one end of a message; `event` is its `Send` or `Recv`.
    #[inline]
    pub fn message(&self, message: &Message, event: &EventKind) {
        let (peer, tag) = (message.peer, message.tag as u32);
        let row = self.known_row(row::TRAFFIC, peer, tag).or_else(|| {
            if self.rows[row::TRAFFIC as usize].length() == MAX_TAGS {
                return self.row(row::OTHER_TRAFFIC, peer, 0);
            }
            self.new_row(row::TRAFFIC, peer, tag)
        });
        let first = if matches!(event, EventKind::Send(_)) { 0 } else { 2 };
        if let Some(Row { figures, .. }) = row {
            figures[first].add(1);
            figures[first + 1].add(message.bytes);
        }
    }

    /// Adds one end of a message and its size, if both have their rows. The thread need not be inside the runtime.
    #[inline(always)]
    pub fn known_message(&self, is_sent: bool, (peer, tag): (u32, i32), bytes: u64) -> Option<()> {
        let traffic = &self.known_row(row::TRAFFIC, peer, tag as u32)?.figures;
        let sizes @ [count, _, _, mean, ..] =
            &self.message_sizes[usize::from(is_sent)].get()?.figures;
        match bytes.cast_signed() as f64 {
            size if size.to_bits() == mean.get() => count.add(1),
            size => add_value(sizes, size),
        }
        let first = if is_sent { 0 } else { 2 };
        traffic[first].add(1);
        traffic[first + 1].add(bytes);
        Some(())
    }

    /// Adds the size of a message to its user event.
    pub fn message_size(&self, is_sent: bool, name: &Region, bytes: u64) -> Option<()> {
        self.value(name, bytes as f64)?;
        let row = &self.message_sizes[usize::from(is_sent)];
        row.get().is_none().then(|| row.set(self.known_row(row::VALUE, name.id, 0)))
    }

    /// Adds the time from `began` to `ended`, in which a probe made a node.
    pub fn spent_on_new_path(&self, began: u64, ended: u64) {
        self.add_slow_path(0, ended.saturating_sub(began), 1);
    }

    /// Adds the time since `began`, which a probe has spent on its slow path. To save reads of the clock,
    /// only some calls are measured. With counters, the cost that start-up measures is that of the slow path.
    #[inline]
    pub fn spent_on_slow_path(&self, began: u64) {
        const ONE_IN: u64 = 16;
        let is_drawn = began.wrapping_mul(0x9e37_79b9_7f4a_7c15) <= u64::MAX / ONE_IN;
        if is_drawn && !self.has_counters() {
            self.add_slow_path(1, clock::now().saturating_sub(began), ONE_IN);
        }
    }

    /// Adds the time that finding a native stack or recording an allocation has taken.
    pub(super) fn spent_on_library_call(&self, ticks: u64) {
        self.add_slow_path(1, ticks, 1);
    }

    #[cold]
    fn add_slow_path(&self, figure: usize, ticks: u64, stands_for: u64) {
        /// A probe that took longer was most likely preempted.
        const LONGEST_NS: f64 = 1e5;
        if ticks > 0
            && let Some(figures) = self.figures(row::SLOW_PATH, 0, 0)
        {
            figures[figure].add(ticks.min((LONGEST_NS / clock::tick_ns()) as u64) * stands_for);
        }
    }

    pub fn collective(&self, communicator: CommunicatorId) -> Option<()> {
        self.figures(row::COLLECTIVES, communicator, 0).map(|figures| figures[0].add(1))
    }

    #[cold]
    pub fn add_pending_row(&self) -> Option<&'static Row> {
        self.row(row::PENDING, 0, 0).inspect(|&row| self.pending.set(Some(row)))
    }
}

#[inline(always)]
fn add_value([count, min, max, mean, squares, ..]: &Figures, value: f64) {
    let mut stats = ValueStats {
        count: count.get(),
        min: min.float(),
        max: max.float(),
        mean: mean.float(),
        squares: squares.float(),
    };
    stats.add(value);
    min.set_float(stats.min);
    max.set_float(stats.max);
    mean.set_float(stats.mean);
    squares.set_float(stats.squares);
    count.set(stats.count);
}

/// The key within one kind's table. One bit is flipped because keys 0 and 1 are the same key, and
/// subjects 0 and 1 are common. No region, rank or communicator is as high as 2³¹.
#[inline]
fn row_key(subject: u32, detail: u32) -> Key {
    Key::new(pair(subject ^ 1 << 31, detail))
}

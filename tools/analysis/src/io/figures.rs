//! Sums over calls on files.

use std::ops::{AddAssign, Index};

use serde::Serialize;
use tau_model::io::{IoFigures, IoOperation, SIZE_BINS};

/// Sums over calls of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Calls {
    /// The calls that have returned.
    pub calls: u64,
    /// Those that returned an error, even if it only said that nothing was ready.
    pub failed: u64,
    /// The bytes that they moved.
    pub bytes: u64,
    /// Their time, with that of calls which have not returned.
    pub time: f64,
    /// For each bin of sizes, the calls that succeeded with so many bytes.
    pub sizes: [u64; SIZE_BINS.len()],
}

impl Calls {
    /// The mean size of those that succeeded.
    pub fn mean_size(&self) -> f64 {
        crate::share(self.bytes as f64, self.calls.saturating_sub(self.failed) as f64)
    }
}

impl From<IoFigures> for Calls {
    fn from(IoFigures { calls, failed, bytes, time, sizes }: IoFigures) -> Self {
        Self { calls, failed, bytes, time, sizes }
    }
}

impl AddAssign for Calls {
    fn add_assign(&mut self, other: Self) {
        let sums = [&mut self.calls, &mut self.failed, &mut self.bytes].into_iter();
        let more = [other.calls, other.failed, other.bytes].into_iter().chain(other.sizes);
        sums.chain(&mut self.sizes).zip(more).for_each(|(sum, it)| *sum = sum.saturating_add(it));
        self.time += other.time;
    }
}

/// Sums over calls of all kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// The time of all calls, without `input_time`.
    pub time: f64,
    /// The time in reads of sockets, pipes and terminals, which is mostly a wait for the other party.
    pub input_time: f64,
    /// Reading and receiving.
    pub read: Calls,
    /// Writing and sending.
    pub write: Calls,
    /// `fsync` and its like.
    pub sync: Calls,
    /// Opening.
    pub open: Calls,
    /// Closing.
    pub close: Calls,
    /// Mapping into memory.
    pub map: Calls,
}

impl Figures {
    pub(super) fn add(&mut self, operation: IoOperation, is_stream: bool, calls: Calls) {
        let is_input = is_stream && operation == IoOperation::Read;
        *if is_input { &mut self.input_time } else { &mut self.time } += calls.time;
        *match operation {
            IoOperation::Read => &mut self.read,
            IoOperation::Write => &mut self.write,
            IoOperation::Sync => &mut self.sync,
            IoOperation::Open => &mut self.open,
            IoOperation::Close => &mut self.close,
            IoOperation::Map => &mut self.map,
        } += calls;
    }

    /// The number of all calls.
    pub fn calls(&self) -> u64 {
        IoOperation::ALL.iter().fold(0, |sum, &it| sum.saturating_add(self[it].calls))
    }

    /// The bytes that were read or written.
    pub fn bytes(&self) -> u64 {
        self.read.bytes.saturating_add(self.write.bytes)
    }
}

impl Index<IoOperation> for Figures {
    type Output = Calls;

    fn index(&self, operation: IoOperation) -> &Calls {
        match operation {
            IoOperation::Read => &self.read,
            IoOperation::Write => &self.write,
            IoOperation::Sync => &self.sync,
            IoOperation::Open => &self.open,
            IoOperation::Close => &self.close,
            IoOperation::Map => &self.map,
        }
    }
}

/// What rows are ordered by, largest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// The time, without waits for input.
    #[default]
    Time,
    /// The bytes that were read or written.
    Bytes,
    /// The number of calls.
    Calls,
}

impl Order {
    /// The figure that it means.
    pub fn key(self, figures: &Figures) -> f64 {
        match self {
            Self::Time => figures.time,
            Self::Bytes => figures.bytes() as f64,
            Self::Calls => figures.calls() as f64,
        }
    }
}

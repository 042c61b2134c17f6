//! Records waits: which node waited, on what, and who ended the wait.

use tau_model::runfile::layout::{pair, row};
use tau_model::{EventKind, Wait, WaitKind};

use super::recorder::Recorder;
use super::row::Row;
use crate::on::storage::region::Region;
use crate::on::system::cell::Word;
use crate::on::system::table::Key;

/// Once a thread has this many rows of waits, new ones no longer keep objects and releasers apart.
const MAX_ROWS: u32 = 4096;

/// The point at which a thread lets a waiting one go on: an unlock, a send, the end of a task.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Release {
    /// The id of its flow in the trace, or 0.
    flow: u64,
    /// The releasing thread's number paired with the token of its innermost timer, or 0 if unknown.
    releaser: u64,
}

impl Release {
    /// A release of which only the flow is known.
    pub fn of_flow(flow: u64) -> Self {
        Self { flow, ..Self::default() }
    }
}

impl Recorder {
    /// Describes a release by the innermost node. `flow` is the id of its flow, or 0.
    pub fn release(&self, flow: u64) -> Release {
        let token = self.current().region().token();
        Release { flow, releaser: self.number.map_or(0, |thread| pair(thread, token)) }
    }

    /// Records that the innermost node waited from the tick `began` until `now`.
    pub fn waited(
        &self,
        (began, now): (u64, u64),
        kind: WaitKind,
        object: Option<&Region>,
        release: Release,
    ) {
        let length = now.saturating_sub(began);
        if let Some(row) = self.wait_row(kind, object.map_or(0, Region::token), release.releaser) {
            let figure = |index: usize| &row.figures[index];
            figure(row::wait::LONGEST).set(figure(row::wait::LONGEST).get().max(length));
            figure(row::wait::TIME).add(length);
            figure(row::wait::COUNT).add(1);
        }
        let (object, released_by) = (object.map(|name| name.id), Some(release.flow));
        let wait = Wait { length, kind, object, released_by: released_by.filter(|&id| id != 0) };
        self.trace(now, &EventKind::Waited(wait));
    }

    fn wait_row(&self, kind: WaitKind, object: u32, releaser: u64) -> Option<&'static Row> {
        let rows = &self.rows[row::WAIT as usize];
        let identity = [pair(self.current().detail().place, object), releaser, kind.code().into()];
        let mix = |hash: u64, word: u64| {
            (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let mut hash = identity.into_iter().fold(0, mix);
        while let Some(row) = rows.get(Key::new(hash)) {
            if identity_words(row).map(|word| word.get()) == identity {
                return Some(row);
            }
            hash = hash.wrapping_add(1);
        }
        if rows.length() >= MAX_ROWS && (object, releaser) != (0, 0) {
            return self.wait_row(kind, 0, 0);
        }
        let row = Row::default();
        identity_words(&row).into_iter().zip(identity).for_each(|(word, value)| word.set(value));
        self.add_row(row::WAIT, Key::new(hash), row)
    }
}

/// The words that tell one row of waits from another.
fn identity_words(row: &Row) -> [&Word; 3] {
    [&row.key, &row.figures[row::wait::RELEASER], &row.figures[row::wait::KIND]]
}

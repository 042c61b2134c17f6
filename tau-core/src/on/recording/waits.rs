//! Records waits: which node waited, on what, and who ended the wait.

use tau_model::runfile::layout::{pair, row};
use tau_model::{EventKind, Wait, WaitKind};

use super::node::Node;
use super::recorder::Recorder;
use super::row::{Figures, Row};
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

/// A release at a moment, with the place in the code.
#[derive(Clone, Copy, Default)]
pub struct Handover {
    pub at: u64,
    /// These two are as in a [`Release`].
    pub flow: u64,
    pub releaser: u64,
    /// The key of the releasing thread's row for its node and native stack, or 0.
    pub site: u64,
}

impl Recorder {
    /// This thread's number paired with the token of a node's timer.
    pub fn releaser(&self, node: &Node) -> u64 {
        self.number.map_or(0, |thread| pair(thread, node.region().token()))
    }

    /// Describes a release by the innermost node. `flow` is the id of its flow, or 0.
    pub fn release(&self, flow: u64) -> Release {
        Release { flow, releaser: self.releaser(self.current()) }
    }

    /// The same for a call of a system library, which has the native stack at the place `stack`.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn release_at(&self, flow: u64, stack: u32, at: u64) -> Handover {
        let node = self.current();
        let row = self.row(row::RELEASE, node.detail().place, stack);
        row.inspect(|row| row.figures[0].add(1));
        Handover { at, flow, releaser: self.releaser(node), site: row.map_or(0, |it| it.key.get()) }
    }

    /// Records that the innermost node waited from the tick `began` until `now`.
    pub fn waited(
        &self,
        (began, now): (u64, u64),
        kind: WaitKind,
        object: Option<&Region>,
        Release { flow, releaser }: Release,
    ) {
        let only = Handover { at: now, flow, releaser, site: 0 };
        self.waited_for((began, now), kind, object, [only].into_iter());
    }

    /// The same for any number of releases, newest first. Each is charged the time since the one before it, and
    /// the newest also the time since itself. The wait is counted for the one that is charged most.
    pub fn waited_for(
        &self,
        (began, now): (u64, u64),
        kind: WaitKind,
        object: Option<&Region>,
        mut releases: impl Iterator<Item = Handover>,
    ) {
        let (length, place) = (now.saturating_sub(began), self.current().detail().place);
        let key = pair(place, object.map_or(0, Region::token));
        let mut largest: Option<(u64, &Figures)> = None;
        let mut charge = |by: Handover, time: u64| {
            let identity = [key, kind.code().into(), by.releaser, by.site];
            if let Some(figures) = self.wait_figures(row::WAIT, identity, pair(place, 0)) {
                figures[row::wait::TIME].add(time);
                largest = largest.filter(|it| it.0 >= time).or(Some((time, figures)));
            }
        };
        let last = releases.next().unwrap_or_default();
        let (mut by, mut end) = (last, began + length);
        for earlier in releases {
            if (earlier.releaser, earlier.site) != (by.releaser, by.site) {
                let start = earlier.at.clamp(began, end);
                charge(by, end - start);
                (by, end) = (earlier, start);
            }
        }
        charge(by, end - began);
        if let Some((_, figures)) = largest {
            figures[row::wait::LONGEST].set(figures[row::wait::LONGEST].get().max(length));
            figures[row::wait::COUNT].add(1);
        }
        let (object, released_by) = (object.map(|name| name.id), Some(last.flow));
        let wait = Wait { length, kind, object, released_by: released_by.filter(|&id| id != 0) };
        self.trace(now, &EventKind::Waited(wait));
    }

    /// The figures of the row that has these [`identity_words`]. Once there are too many rows, it is the one with
    /// `plain_key` and no releaser.
    pub(super) fn wait_figures(
        &self,
        kind: u32,
        identity: [u64; 4],
        plain_key: u64,
    ) -> Option<&'static Figures> {
        let rows = &self.rows[kind as usize];
        let mix = |hash: u64, word: u64| {
            (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let mut hash = identity.into_iter().fold(0, mix);
        while let Some(row) = rows.get(Key::new(hash)) {
            if identity_words(row).map(|word| word.get()) == identity {
                return Some(&row.figures);
            }
            hash = hash.wrapping_add(1);
        }
        let plain = [plain_key, identity[1], 0, 0];
        if rows.length() >= MAX_ROWS && identity != plain {
            return self.wait_figures(kind, plain, plain_key);
        }
        let row = Row::default();
        identity_words(&row).into_iter().zip(identity).for_each(|(word, value)| word.set(value));
        self.add_row(kind, Key::new(hash), row).map(|row| &row.figures)
    }
}

/// The words that tell one row of waits from another.
fn identity_words(row: &Row) -> [&Word; 4] {
    let [kind, releaser, site] = [row::wait::KIND, row::wait::RELEASER, row::wait::RELEASE_SITE];
    [&row.key, &row.figures[kind], &row.figures[releaser], &row.figures[site]]
}

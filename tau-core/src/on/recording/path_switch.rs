//! Moves a thread to another call path for a while, to do work that was launched there.
//!
//! The thread's frames that are not on the launcher's path are suspended, so the work is not charged
//! to them. The rest of the launcher's path is opened without counting calls, and gets no exclusive
//! time.

use super::calls::{Closing, Opening};
use super::cursor::{COUNTED, INLINE, TIMED};
use super::node::{Node, Span};
use super::recorder::{Recorder, SavedFrame};

/// What a thread needs to return to its own path. The default means that it has not left it.
#[derive(Default)]
#[repr(C)]
pub struct PathSwitch {
    /// The suspended frames, outermost first.
    suspended: Option<&'static SavedFrame>,
    /// The innermost node after the switch, if there was a switch.
    reached: Option<&'static Node>,
    /// How many frames of the launcher's path were opened.
    opened: usize,
}

impl PathSwitch {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.reached.is_some()
    }
}

impl Recorder {
    /// Makes the open path equal to that of `launcher`, a node of any thread.
    pub fn switch_path(&self, launcher: &'static Node, now: u64) -> PathSwitch {
        let mut suspended = None;
        while !is_prefix(self.current().fold_target(), launcher) {
            let Some(frame) = self.new_frame(self.current()) else { break };
            let cursor = self.cursor.get();
            let kind = cursor.map_or(TIMED, |cursor| cursor.innermost().tag());
            match (kind, cursor) {
                (INLINE, Some(cursor)) => cursor.leave_chain(),
                (COUNTED, Some(cursor)) => cursor.pop(),
                _ => {
                    let so_far = self.close(now, Closing::Suspend);
                    frame.time.set(so_far.inclusive);
                    frame.exclusive.set(so_far.exclusive);
                }
            }
            frame.kind.set(kind as u64);
            frame.next.set(suspended.replace(frame));
        }
        let shared = self.current().fold_target().detail().depth;
        let missing =
            self.save_path(launcher.path().take_while(|node| node.detail().depth > shared));
        let opened = self.reopen(missing, now);
        let reached = (opened > 0 || suspended.is_some()).then(|| self.top());
        PathSwitch { suspended, reached, opened }
    }

    /// Undoes [`switch_path`](Self::switch_path).
    pub fn restore_path(&self, switch: PathSwitch, now: u64) {
        let Some(reached) = switch.reached else { return };
        if switch.opened == 0 || self.unwind_to(reached.region().token(), now) {
            for _ in 0..switch.opened {
                if self.top().detail().parent.is_some() {
                    self.close(now, Closing::Suspend);
                }
            }
        }
        self.reopen(switch.suspended, now);
    }

    /// Turns nodes, innermost first, into a list of timed frames with no time, outermost first.
    pub(super) fn save_path(
        &self,
        nodes: impl Iterator<Item = &'static Node>,
    ) -> Option<&'static SavedFrame> {
        let mut frames = None;
        for frame in nodes.map_while(|node| self.new_frame(node)) {
            frame.time.set(0);
            frame.exclusive.set(0);
            frame.kind.set(TIMED as u64);
            frame.next.set(frames.replace(frame));
        }
        frames
    }

    /// Resumes a list of frames, frees it, and returns how many were opened.
    pub fn reopen(&self, mut frames: Option<&'static SavedFrame>, now: u64) -> usize {
        let mut opened = 0;
        while let Some(frame) = frames {
            let so_far = Span { inclusive: frame.time.get(), exclusive: frame.exclusive.get() };
            let (node, kind) = (frame.node.get(), frame.kind.get() as usize);
            frames = frame.next.get();
            self.free_frame(frame);
            let is_open = match (kind, self.cursor.get()) {
                (INLINE, Some(cursor)) => {
                    cursor.return_to_chain(node);
                    true
                }
                (COUNTED, _) => self.open_counted(node).is_some(),
                _ => self.open_region(node.region(), now, Opening::Resume(so_far)).is_some(),
            };
            opened += usize::from(is_open);
        }
        opened
    }
}

/// Whether the path of `node` is the beginning of that of `other`.
fn is_prefix(node: &Node, other: &'static Node) -> bool {
    let detail = node.detail();
    let level = other.path().map(Node::detail).find(|above| above.depth <= detail.depth);
    detail.depth == 0 || level.is_some_and(|above| above.path_hash == detail.path_hash)
}

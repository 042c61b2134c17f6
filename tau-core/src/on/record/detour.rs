//! Moves a thread to another path for a while, to do work that was launched there.
//!
//! Frames that the two paths do not share are suspended, so the work is not charged to them. The
//! rest of the launcher's path is opened with no calls, and gets no time but the work's own.

use super::node::{Node, Span};
use super::recorder::{Closing, Frame, Opening, Recorder};
use crate::on::probe::slow;

/// The way back from a detour.
pub struct Detour {
    /// The suspended frames, outermost first.
    paused: Option<&'static Frame>,
    /// How many frames of the launcher's path were opened, and the innermost.
    opened: usize,
    reached: &'static Node,
}

impl Recorder {
    /// Makes the open path equal to that of `launcher`, a node of any thread.
    pub fn detour(&self, launcher: &'static Node, now: u64) -> Option<Detour> {
        let mut paused = None;
        while !leads_to(self.top().home(), launcher) {
            let Some(frame) = self.new_frame(self.top()) else { break };
            let so_far = self.close(now, Closing::Suspend);
            frame.time.set(so_far.inclusive);
            frame.exclusive.set(so_far.exclusive);
            frame.next.set(paused.replace(frame));
        }
        let shared = self.top().home().detail().depth;
        let mut missing = None;
        for node in launcher.path().take_while(|node| node.detail().depth > shared) {
            let Some(frame) = self.new_frame(node) else { break };
            frame.time.set(0);
            frame.exclusive.set(0);
            frame.next.set(missing.replace(frame));
        }
        let opened = self.reopen(missing, now);
        (opened > 0 || paused.is_some()).then(|| Detour { paused, opened, reached: self.top() })
    }

    pub fn end_detour(&self, detour: Detour, now: u64) {
        if detour.opened == 0 || slow::unwind_to(self, detour.reached.region().token(), now) {
            for _ in 0..detour.opened {
                if self.top().detail().parent.is_some() {
                    self.close(now, Closing::Suspend);
                }
            }
        }
        self.reopen(detour.paused, now);
    }

    /// Resumes a list of frames, frees it, and returns how many were opened.
    pub fn reopen(&self, mut frames: Option<&'static Frame>, now: u64) -> usize {
        let mut opened = 0;
        while let Some(frame) = frames {
            let so_far = Span { inclusive: frame.time.get(), exclusive: frame.exclusive.get() };
            let region = frame.node.get().region();
            frames = frame.next.get();
            self.free_frame(frame);
            opened += usize::from(self.open_region(region, now, Opening::Resume(so_far)).is_some());
        }
        opened
    }
}

/// Whether the path of `node` is the beginning of that of `other`.
fn leads_to(node: &Node, other: &'static Node) -> bool {
    let detail = node.detail();
    let level = other.path().map(Node::detail).find(|above| above.depth <= detail.depth);
    detail.depth == 0 || level.is_some_and(|above| above.path_hash == detail.path_hash)
}

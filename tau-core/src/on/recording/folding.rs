//! Keeps a thread's call tree within its budget. [`tau_model::TreeNode`] describes the result.
//!
//! A call that has no room on its own path goes to the one node for its pair of caller and callee.
//! The timers that are open meanwhile no longer have that call in their subtrees, so they become
//! cyclic, which makes them record their own inclusive values.

use std::ptr;

use tau_model::ProblemKind;
use tau_model::call_tree::{FOLDED_NAME, path_budget};

use super::node::{Node, Position, TimerState};
use super::recorder::Recorder;
use crate::definition::Kind;
use crate::on::storage::process;
use crate::on::storage::region::{self, SiteInfo};

/// This many callees of a node are always in its table of children, and so reach the hot path.
const LINKS_OF_A_NODE: u32 = 4;
/// The same for a pair of caller and callee, which stands for many paths.
const LINKS_OF_A_PAIR: u32 = 64;

impl Recorder {
    fn budget(&self) -> usize {
        path_budget(self.timers.length() as usize)
    }

    /// Whether a new call of `timer` from `parent` gets a node of its own there.
    pub(super) fn has_room(&self, parent: &Node, timer: &TimerState) -> bool {
        let above = parent.detail();
        match above.position {
            Position::FoldedPaths | Position::FoldedCaller => true,
            Position::FoldedCallee => false,
            Position::OnPath if above.depth == 0 || timer.latest.get().is_none() => true,
            Position::OnPath => {
                !above.folds_callees.get() && (self.nodes.length() as usize) < self.budget()
            }
        }
    }

    /// Returns the node under `[folded paths]` that stands for the timer of `open` as a caller.
    /// `open` is the innermost node, or the ancestor that it continues in.
    pub(super) fn folded_caller(&self, open: &'static Node) -> Option<&'static Node> {
        let detail = open.detail();
        if !detail.folds_callees.get() {
            detail.folds_callees.set(true);
            // The nodes above a pair are not open. Its real callers became cyclic on the way to it.
            let count = if detail.position == Position::OnPath { usize::MAX } else { 1 };
            open.path().take(count).for_each(|open| self.make_cyclic(open));
        }
        let folded_paths = self.folded_paths.get().or_else(|| self.begin_folding(open))?;
        self.child_of(folded_paths, detail.timer)
    }

    #[cold]
    fn begin_folding(&self, open: &'static Node) -> Option<&'static Node> {
        static SITE: SiteInfo = SiteInfo::new(Kind::Timer, "", "");
        let region = {
            let process = &mut *process::lock();
            process.report(ProblemKind::Note, &format_args!(
                "a thread had too many call paths, so further ones are listed by caller and callee \
                 under `{FOLDED_NAME}`; each timer's own figures are exact, but other paths and \
                 phases lack those calls"
            ));
            region::intern(process, &FOLDED_NAME, &FOLDED_NAME, &SITE)?
        };
        self.child_of(open.path().last()?, self.timer(region)?)
    }

    /// Whether to enter `child` in the table of `top`. Recursion and folding lead from every node to
    /// the children of others, so such entries need a budget too. A call that has none is looked up
    /// on the slow path each time.
    pub(super) fn may_link(&self, top: &Node, child: &Node) -> bool {
        let is_pair = top.detail().position == Position::FoldedCallee;
        let always = if is_pair { LINKS_OF_A_PAIR } else { LINKS_OF_A_NODE };
        if child.detail().parent.is_some_and(|parent| ptr::eq(parent, top))
            || top.children.length() < always
        {
            return true;
        }
        let has_room = (self.cross_links.get() as usize) < self.budget();
        self.cross_links.add(has_room.into());
        has_room
    }
}

/// The position of a new child of `parent`.
pub(super) fn position_under(parent: &Node, timer: &TimerState) -> Position {
    let is_root = parent.is_real() && parent.detail().depth == 0;
    match parent.detail().position {
        Position::OnPath if is_root && timer.region.name == FOLDED_NAME => Position::FoldedPaths,
        Position::OnPath => Position::OnPath,
        Position::FoldedPaths => Position::FoldedCaller,
        Position::FoldedCaller | Position::FoldedCallee => Position::FoldedCallee,
    }
}

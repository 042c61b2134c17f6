//! Opens and closes calls that are counted and read no clock, in every case that the probes do not.

use super::calls::Closing;
use super::cursor::{COUNTED, Call, Cursor, INLINE, TIMED};
use super::node::Node;
use super::problems;
use super::recorder::Recorder;
use crate::on::storage::process;
use crate::on::storage::region::{Region, Token};

/// This bit is set in the token of a counted call. The number of regions is limited far below it.
pub const COUNTED_TOKEN: Token = 1 << 30;

impl Cursor {
    /// Makes room for a frame. It fails only when memory runs out.
    #[inline]
    pub(super) fn reserve(&self) -> Option<()> {
        if self.has_room() {
            return Some(());
        }
        self.grow(&mut process::lock().arena).or_else(|| process::count_missed(None))
    }
}

impl Recorder {
    /// The node of the innermost open call, whether that is timed or counted.
    #[inline]
    pub fn current(&self) -> &'static Node {
        self.cursor.get().map_or_else(|| self.top(), Cursor::node)
    }

    /// Opens a frame of a counted call at a child of the current node, without counting it.
    pub fn open_counted(&self, node: &'static Node) -> Option<Token> {
        let cursor = self.cursor.get()?;
        cursor.reserve()?;
        cursor.push(node, COUNTED).then(|| node.region().token() | COUNTED_TOKEN)
    }

    /// Whether the innermost open call is a timed one.
    #[inline]
    pub fn is_timing(&self) -> bool {
        self.cursor.get().is_none_or(|cursor| cursor.innermost().tag() == TIMED)
    }

    /// Ends the innermost call, which has a frame.
    #[inline]
    pub fn end_innermost(&self, now: u64) {
        match self.cursor.get().filter(|_| !self.is_timing()) {
            Some(cursor) => cursor.pop(),
            None => _ = self.close(now, Closing::End),
        }
    }

    /// Ends the innermost call early, because the call of `outer` around it is ending.
    pub(super) fn cut_innermost(&self, outer: &Region, now: u64) {
        let inner = self.current();
        problems::overlap(outer, inner.region());
        match self.cursor.get().filter(|cursor| cursor.innermost().tag() == INLINE) {
            Some(cursor) => cursor.cut_chain(),
            None => {
                inner.detail().timer.expect_late_stop(now);
                self.end_innermost(now);
            }
        }
    }

    /// Ends an inline call that found another kind of call to be the innermost. `before` is what the
    /// cursor held when it began.
    #[allow(dead_code, reason = "only x86-64 Linux has the inline probe")]
    pub fn end_inline(&self, before: usize, now: u64) {
        let Some(cursor) = self.cursor.get() else { return };
        let (call, ends_chain) = (cursor.innermost(), before & Call::TAG_BITS != INLINE);
        // A signal handler has jumped out of its hook, which had not yet moved the cursor or had moved it back.
        if std::ptr::from_ref(call.get()).addr() | call.tag() == before && !cursor.has_late_chains()
        {
            return;
        }
        if !cursor.has_open_chain() {
            return if ends_chain {
                cursor.end_late_chain()
            };
        }
        while cursor.innermost().tag() != INLINE {
            let inner = cursor.node();
            self.cut_innermost(inner.detail().parent.unwrap_or(inner).region(), now);
        }
        // The probe's own record of its caller may be from another thread or process.
        match cursor.node().detail().parent.filter(|_| !ends_chain) {
            Some(caller) => cursor.return_to_chain(caller),
            None => cursor.leave_chain(),
        }
    }
}

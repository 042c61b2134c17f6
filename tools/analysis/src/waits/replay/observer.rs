//! What a replay tells an analysis.

use std::cell::OnceCell;
use std::rc::Rc;

use tau_model::ValueId;

use super::point::{Kind, Need};
use crate::waits::functions::{Activity, FunctionId};

/// What the time in an open call is attributed to.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: FunctionId,
    pub activity: Activity,
    /// The innermost function of the program's own. An idle worker has none.
    pub site: Option<FunctionId>,
    /// A bit for each what-if that names this call or one of its callers.
    pub tags: u32,
    /// A bit for each what-if that names this call itself.
    pub own_tags: u32,
    /// Whether the call lasts only until something arrives, as idle time and a blocking probe do.
    pub(super) ends_on_arrival: bool,
}

/// A stretch of time in one innermost call.
#[derive(Clone, Copy)]
pub struct Slice {
    pub call: Call,
    pub start: u64,
    pub end: u64,
}

impl Slice {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }
}

/// The one shape of wait: who waited, in which call, on what, and who released it.
///
/// Messages, collectives, flows and the waits that adapters record all become this, and the
/// analyses see nothing else. If what was needed had already happened, `until` equals `ready`.
pub struct Wait {
    pub location: usize,
    pub call: Call,
    /// When the location was ready to go on.
    pub ready: u64,
    /// When it could go on.
    pub until: u64,
    pub kind: Kind,
    /// The name of the lock, channel or queue, where an adapter gave one.
    pub object: Option<ValueId>,
    /// The location that released it. If it needed several, this is the one that came last.
    pub partner: usize,
}

/// A mark that is empty until the replay passes its point, and then holds a `T`.
pub type NoteCell<T> = Rc<OnceCell<T>>;

/// What the mark of a need holds.
pub fn note_in<T>(mark: &NoteCell<T>) -> &T {
    mark.get().expect("a point is replayed before the waits that need it")
}

/// How soon a location will be replayed, for prefetching. Its structs are fetched two turns ahead,
/// and the lists that they point to one turn ahead, when the pointers can be read without a stall.
#[derive(Clone, Copy)]
pub enum Turn {
    Next,
    AfterNext,
}

/// An analysis. Each location's slices and waits come in order, and cover its time without a gap.
pub trait Observer {
    /// Where the analysis leaves a note at a point, for the waits that need that point. Marks are
    /// cloned before the point is replayed, so this is a [`NoteCell`], or `()` for no note.
    type Mark: Clone + Default;

    /// The location spent a slice of time.
    fn spend(&mut self, location: usize, slice: &Slice);

    /// The location passed a point that others may need.
    fn pass_point(&mut self, location: usize, time: u64, mark: &Self::Mark);

    /// A location needed another. `mark` is that of the partner's point.
    fn wait(&mut self, wait: &Wait, mark: &Self::Mark);

    /// A wait timed out, or whoever ended it was not recorded. Its `partner` is the waiter itself.
    /// The same time follows as a slice whose activity is [`Activity::Blocked`].
    fn unreleased_wait(&mut self, _wait: &Wait) {}

    /// Follows a wait, once for each of its needs. That need was met `slack` nanoseconds before
    /// the wait's `until`.
    fn depend(&mut self, _location: usize, _slack: u64, _need: &Need<Self::Mark>) {}

    /// An outermost call begins of a function that the what-ifs in `tags` name. Slices from before
    /// the call, and the wait that let it begin, may still follow.
    fn begin_call(&mut self, _location: usize, _tags: u32) {}

    /// Such a call has ended.
    fn finish_call(&mut self, _location: usize, _tags: u32) {}

    /// The location will be replayed soon, so what is kept for it can be prefetched.
    fn prepare(&self, _location: usize, _turn: Turn) {}

    /// All locations have been replayed up to about this time.
    fn reach(&mut self, _time: u64) {}
}

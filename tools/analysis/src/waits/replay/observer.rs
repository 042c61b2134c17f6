//! What a replay tells an analysis.

use std::cell::OnceCell;
use std::rc::Rc;

use super::point::{Kind, Need};
use crate::waits::functions::{Activity, FunctionId};

/// What is known of an open call.
#[derive(Clone, Copy)]
pub struct Frame {
    pub function: FunctionId,
    pub activity: Activity,
    /// The innermost function of the program's own. An idle worker has none.
    pub site: Option<FunctionId>,
    /// The what-ifs that name this call or one around it, and those that name this one.
    pub tags: u32,
    pub own_tags: u32,
    /// Whether time in it lasts just until something arrives.
    pub(super) elastic: bool,
}

/// A stretch of time in one innermost call.
#[derive(Clone, Copy)]
pub struct Slice {
    pub frame: Frame,
    pub start: u64,
    pub end: u64,
}

impl Slice {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }
}

/// A location was `ready` to go on, and could from `until`. If those differ, it waited.
pub struct Join {
    pub location: usize,
    pub ready: u64,
    pub until: u64,
    pub kind: Kind,
    /// The location that came last.
    pub partner: usize,
    pub frame: Frame,
}

/// A mark that holds a `T` once its point is passed.
pub type Noted<T> = Rc<OnceCell<T>>;

/// What the mark of a need holds.
pub fn noted<T>(mark: &Noted<T>) -> &T {
    mark.get().expect("needs are replayed first")
}

/// How soon a location's turn comes. What its lists hold can be fetched only once they are at hand.
#[derive(Clone, Copy)]
pub enum Near {
    Next,
    AfterNext,
}

/// An analysis. Each location's slices and waits come in order, and tile its time.
pub trait Observer {
    /// Where it notes something at a point, for those that depend on it. Each holds a clone of one
    /// that was made empty, so this is a [`Noted`], or `()`.
    type Mark: Clone + Default;

    fn spend(&mut self, location: usize, slice: &Slice);

    fn offer(&mut self, location: usize, time: u64, mark: &Self::Mark);

    /// `mark` is from the partner's point.
    fn join(&mut self, join: &Join, mark: &Self::Mark);

    /// Follows a join for each of its needs, which was met `slack` nanoseconds before `until`.
    fn depend(&mut self, _location: usize, _slack: u64, _need: &Need<Self::Mark>) {}

    /// An outermost call of a function that these what-ifs name begins. Slices from before it, and
    /// the join that let it begin, may still follow.
    fn begin_call(&mut self, _location: usize, _tags: u32) {}

    /// Such a call has ended.
    fn finish_call(&mut self, _location: usize, _tags: u32) {}

    /// A location's turn is [`Near`], so what is kept for it can be fetched into the cache.
    fn prepare(&self, _location: usize, _near: Near) {}

    /// All locations have been replayed up to about this time.
    fn reach(&mut self, _time: u64) {}
}

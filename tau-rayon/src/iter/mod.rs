//! Parallel iterators.
//!
//! Rayon splits an iterator into pieces, and runs each through all its adaptors in one go. A piece
//! has a producer at one end and a consumer at the other. Wrapping either tells us when the piece
//! begins and ends, so the cost is per piece and not per item.

mod consumer;
mod piece;
mod producer;

use rayon::iter::plumbing::{Consumer, ProducerCallback, UnindexedConsumer};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};
use tau::Context;

use crate::launch::{Ends, is_recording};
use piece::{Launch, Launched};

/// Adds [`carried`](Self::carried) to every parallel iterator.
pub trait Carry: ParallelIterator {
    /// Makes the whole pipeline run under the timers that are open here, with the adaptors before
    /// this call and those after it.
    ///
    /// Put it after `chunks`, `fold_chunks`, `chain` and `flat_map`, where there are any: they do
    /// work of their own outside the pieces of their input.
    #[inline]
    fn carried(self) -> Carried<Self> {
        Carried { base: self, launcher: Context::current() }
    }
}

impl<I: ParallelIterator> Carry for I {}

/// [`Carry::carried`] as a function, for `cargo tau`, which can add no import.
#[doc(hidden)]
#[inline]
pub fn carry_iterator<I: ParallelIterator>(iterator: I) -> Carried<I> {
    iterator.carried()
}

/// A parallel iterator that runs under the timers that launched it. It is indexed if its input is.
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct Carried<I> {
    base: I,
    launcher: Context,
}

/// Waits while `drive` has the pool run the pieces.
fn launch<R>(launcher: Context, drive: impl FnOnce(Launch<'_>) -> R) -> R {
    let ends = &Ends::new();
    ends.wait(|| drive(Launch { launcher, ends }))
}

impl<I: ParallelIterator> ParallelIterator for Carried<I> {
    type Item = I::Item;

    #[inline]
    fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, consumer: C) -> C::Result {
        if !is_recording() {
            return self.base.drive_unindexed(consumer);
        }
        launch(self.launcher, |launch| self.base.drive_unindexed(Launched(consumer, launch)))
    }

    #[inline]
    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Carried<I> {
    #[inline]
    fn len(&self) -> usize {
        self.base.len()
    }

    #[inline]
    fn drive<C: Consumer<Self::Item>>(self, consumer: C) -> C::Result {
        if !is_recording() {
            return self.base.drive(consumer);
        }
        launch(self.launcher, |launch| self.base.drive(Launched(consumer, launch)))
    }

    #[inline]
    fn with_producer<C: ProducerCallback<Self::Item>>(self, callback: C) -> C::Output {
        if !is_recording() {
            return self.base.with_producer(callback);
        }
        launch(self.launcher, |launch| self.base.with_producer(Launched(callback, launch)))
    }
}

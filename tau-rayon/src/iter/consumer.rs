//! Wraps rayon's consumers, for pipelines that push their items to a consumer.

use rayon::iter::plumbing::{Consumer, Folder, Reducer, UnindexedConsumer};

use super::piece::{Launched, Running};

impl<'a, T, C: Consumer<T>> Consumer<T> for Launched<'a, C> {
    type Folder = Running<'a, C::Folder>;
    type Reducer = Launched<'a, C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let Self(consumer, launch) = self;
        let (left, right, reducer) = consumer.split_at(index);
        (Self(left, launch), Self(right, launch), Launched(reducer, launch))
    }

    fn into_folder(self) -> Self::Folder {
        let piece = self.1.begin();
        Running(self.0.into_folder(), piece)
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Launched<'_, C> {
    fn split_off_left(&self) -> Self {
        Self(self.0.split_off_left(), self.1)
    }

    fn to_reducer(&self) -> Self::Reducer {
        Launched(self.0.to_reducer(), self.1)
    }
}

impl<T, F: Folder<T>> Folder<T> for Running<'_, F> {
    type Result = F::Result;

    #[inline]
    fn consume(self, item: T) -> Self {
        Self(self.0.consume(item), self.1)
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Self(self.0.consume_iter(items), self.1)
    }

    fn complete(self) -> F::Result {
        self.0.complete()
    }

    #[inline]
    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Launched<'_, R> {
    fn reduce(self, left: T, right: T) -> T {
        // If both the result and the reducer are zero-sized, as in `for_each`, the reduction does
        // no work and is not timed.
        let _piece = (size_of::<T>() + size_of::<R>() > 0).then(|| self.1.begin());
        self.0.reduce(left, right)
    }
}

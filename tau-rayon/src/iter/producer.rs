//! The producer's end, for adaptors such as `zip` and `enumerate` that pull their items from us.

use rayon::iter::plumbing::{Folder, Producer, ProducerCallback};

use super::piece::{Launched, Running};

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Launched<'_, C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Output {
        self.0.callback(Launched(producer, self.1))
    }
}

impl<'a, P: Producer> Producer for Launched<'a, P> {
    type Item = P::Item;
    type IntoIter = Running<'a, P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        let piece = self.1.begin();
        Running(self.0.into_iter(), piece)
    }

    fn min_len(&self) -> usize {
        self.0.min_len()
    }

    fn max_len(&self) -> usize {
        self.0.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.0.split_at(index);
        (Self(left, self.1), Self(right, self.1))
    }

    fn fold_with<F: Folder<Self::Item>>(self, folder: F) -> F {
        let _piece = self.1.begin();
        self.0.fold_with(folder)
    }
}

impl<I: Iterator> Iterator for Running<'_, I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<I::Item> {
        self.0.nth(skipped)
    }

    #[inline]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, first: B, step: F) -> B {
        self.0.fold(first, step)
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Running<'_, I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Running<'_, I> {}

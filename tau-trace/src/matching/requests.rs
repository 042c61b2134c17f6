//! Puts a process's completed requests back into the order in which it began them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::End;

/// How many completed requests one open request may block. A program may post a receive at its
/// start for a signal to stop, and that must not make us keep every later message.
const MOST_BLOCKED: usize = 4096;

enum Entry<T, D> {
    Open(u64, End<T>),
    Complete(Option<End<T>>, End<T>, D),
    Cancelled,
}

/// The requests of one process, in the order in which it began them. `D` is the message or
/// collective that a request turns out to be when it completes.
pub struct Requests<T, D> {
    queue: VecDeque<Entry<T, D>>,
    /// How many entries have left the front of the queue.
    passed: u64,
    /// How many entries in the queue are complete or cancelled.
    blocked: usize,
    /// The number of each open request, counted from the first that was ever queued. It covers the
    /// numbers below `indexed`, and is filled only when a request completes out of order, which is
    /// rare.
    index: FxHashMap<u64, u64>,
    indexed: u64,
    /// Open requests that were taken out of the queue, so that they block nothing.
    skipped: FxHashMap<u64, End<T>>,
}

impl<T, D> Requests<T, D> {
    pub fn new() -> Self {
        let (queue, index, skipped) = Default::default();
        Self { queue, passed: 0, blocked: 0, index, indexed: 0, skipped }
    }

    #[inline(always)]
    pub fn open(&mut self, request: u64, begin: End<T>) {
        self.queue.push_back(Entry::Open(request, begin));
    }

    /// Completes a request. One that was never opened, as with a blocking call, goes to the back of
    /// the queue.
    #[inline(always)]
    pub fn complete(&mut self, request: u64, end: End<T>, details: D) {
        self.blocked += 1;
        let Some(position) = self.find(request) else {
            let begin = if self.skipped.is_empty() { None } else { self.skipped.remove(&request) };
            return self.queue.push_back(Entry::Complete(begin, end, details));
        };
        let entry = &mut self.queue[position];
        if let Entry::Open(_, begin) = std::mem::replace(entry, Entry::Cancelled) {
            *entry = Entry::Complete(Some(begin), end, details);
        }
    }

    /// The fast path of [`Self::complete`]. If this request is the oldest and blocks no other, this
    /// takes it out and returns its beginning.
    #[inline(always)]
    pub fn complete_oldest(&mut self, request: u64) -> Option<End<T>> {
        let is_alone = self.blocked == 0 && self.index.is_empty() && request != 0;
        let is_it = |entry: &mut _| matches!(entry, Entry::Open(first, _) if *first == request);
        let Entry::Open(_, begin) = self.queue.pop_front_if(|entry| is_alone && is_it(entry))?
        else {
            return None;
        };
        self.passed += 1;
        Some(begin)
    }

    /// Returns whether the request was open here.
    pub fn cancel(&mut self, request: u64) -> bool {
        let Some(position) = self.find(request) else {
            return self.skipped.remove(&request).is_some();
        };
        self.queue[position] = Entry::Cancelled;
        self.blocked += 1;
        true
    }

    /// Takes the next completed request that nothing blocks. Returns its beginning if it had one,
    /// its end, and its details.
    #[inline]
    pub fn next(&mut self) -> Option<(Option<End<T>>, End<T>, D)> {
        while self.blocked > 0 {
            if matches!(self.queue.front(), Some(Entry::Open(..))) {
                if self.blocked <= MOST_BLOCKED {
                    break;
                }
                self.skip_oldest();
                continue;
            }
            self.passed += 1;
            self.blocked -= 1;
            if let Some(Entry::Complete(begin, end, details)) = self.queue.pop_front() {
                return Some((begin, end, details));
            }
        }
        None
    }

    /// When the oldest request began, if it is still open and so blocks all the others.
    pub fn oldest(&self) -> Option<u64> {
        match self.queue.front() {
            Some(Entry::Open(_, begin)) => Some(begin.time),
            _ => None,
        }
    }

    /// Takes that request out of the queue, and returns whether there was one.
    pub fn skip_oldest(&mut self) -> bool {
        let front = self.queue.pop_front_if(|entry| matches!(entry, Entry::Open(..)));
        let Some(Entry::Open(request, begin)) = front else { return false };
        self.passed += 1;
        self.index.remove(&request);
        self.skipped.insert(request, begin);
        true
    }

    /// How many open requests have been taken out of the queue.
    pub fn count_skipped(&self) -> usize {
        self.skipped.len()
    }

    /// The position of an open request. It leaves the index, so the caller must complete or cancel
    /// it.
    #[inline]
    fn find(&mut self, request: u64) -> Option<usize> {
        match self.queue.front() {
            None => None,
            _ if request == 0 => None,
            Some(Entry::Open(first, _)) if *first == request && self.index.is_empty() => Some(0),
            _ => self.look_up(request),
        }
    }

    fn look_up(&mut self, request: u64) -> Option<usize> {
        let end = self.passed + self.queue.len() as u64;
        for number in self.indexed.max(self.passed)..end {
            if let Entry::Open(request, _) = self.queue[(number - self.passed) as usize] {
                self.index.insert(request, number);
            }
        }
        self.indexed = end;
        Some(self.index.remove(&request)?.checked_sub(self.passed)? as usize)
    }
}

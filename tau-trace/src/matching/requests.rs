//! Puts a process's completed requests back into the order in which it began them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::End;

/// How many completed requests one open request may hold up. A receive that is posted at the start
/// of a run, for a signal to stop, must not make us keep every message after it.
const MOST_HELD_UP: usize = 4096;

enum Entry<T, D> {
    Open(u64, End<T>),
    Complete(Option<End<T>>, End<T>, D),
    Cancelled,
}

/// `D` is what the completion says the request was.
pub struct Requests<T, D> {
    queue: VecDeque<Entry<T, D>>,
    /// How many entries have left the front of the queue, and how many in it are not open.
    passed: u64,
    held_up: usize,
    /// Where open requests are, counting from the first ever, up to `indexed`. It is filled only
    /// when one completes out of turn, which is rare.
    index: FxHashMap<u64, u64>,
    indexed: u64,
    /// Open requests that no longer hold up any.
    aside: FxHashMap<u64, End<T>>,
}

impl<T, D> Requests<T, D> {
    pub fn new() -> Self {
        let (queue, index, aside) = Default::default();
        Self { queue, passed: 0, held_up: 0, index, indexed: 0, aside }
    }

    #[inline(always)]
    pub fn open(&mut self, request: u64, begin: End<T>) {
        self.queue.push_back(Entry::Open(request, begin));
    }

    /// A request that was never opened, as with a blocking call, takes its turn now.
    #[inline(always)]
    pub fn complete(&mut self, request: u64, end: End<T>, details: D) {
        self.held_up += 1;
        let Some(position) = self.find(request) else {
            let begin = if self.aside.is_empty() { None } else { self.aside.remove(&request) };
            return self.queue.push_back(Entry::Complete(begin, end, details));
        };
        let entry = &mut self.queue[position];
        if let Entry::Open(_, begin) = std::mem::replace(entry, Entry::Cancelled) {
            *entry = Entry::Complete(Some(begin), end, details);
        }
    }

    /// If this is the oldest request and holds up none, takes it out and returns its beginning.
    #[inline(always)]
    pub fn complete_in_turn(&mut self, request: u64) -> Option<End<T>> {
        let is_alone = self.held_up == 0 && self.index.is_empty() && request != 0;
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
            return self.aside.remove(&request).is_some();
        };
        self.queue[position] = Entry::Cancelled;
        self.held_up += 1;
        true
    }

    /// The next completed request in turn: its beginning if it had one, its end, and what it was.
    #[inline]
    pub fn next(&mut self) -> Option<(Option<End<T>>, End<T>, D)> {
        while self.held_up > 0 {
            if matches!(self.queue.front(), Some(Entry::Open(..))) {
                if self.held_up <= MOST_HELD_UP {
                    break;
                }
                self.set_aside();
                continue;
            }
            self.passed += 1;
            self.held_up -= 1;
            if let Some(Entry::Complete(begin, end, details)) = self.queue.pop_front() {
                return Some((begin, end, details));
            }
        }
        None
    }

    /// When the open request that holds up all others began.
    pub fn oldest(&self) -> Option<u64> {
        match self.queue.front() {
            Some(Entry::Open(_, begin)) => Some(begin.time),
            _ => None,
        }
    }

    /// Takes that request out of the order, and returns whether there was one.
    pub fn set_aside(&mut self) -> bool {
        let front = self.queue.pop_front_if(|entry| matches!(entry, Entry::Open(..)));
        let Some(Entry::Open(request, begin)) = front else { return false };
        self.passed += 1;
        self.index.remove(&request);
        self.aside.insert(request, begin);
        true
    }

    /// How many open requests have been taken out of the order.
    pub fn count_aside(&self) -> usize {
        self.aside.len()
    }

    /// The position of an open request, which is about to stop being open.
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

//! Follows one location through its steps, and tells the observer where its time went.

use tau_trace::cache;

use super::point::{Kind, Need};
use super::{Frame, Join, Near, Observer, Slice};
use crate::waits::functions::{Activity, Functions, Traits};

/// How many slices may lie between idle time and the dependency that ended it.
const MOST_HELD: usize = 64;

pub struct Thread<M> {
    location: usize,
    /// The main thread works outside its timers; any other is taken to be idle there.
    is_main: bool,
    frame: Frame,
    callers: Vec<Frame>,
    /// The time up to which slices have been made.
    now: u64,
    /// The end of its last slice that was not idle.
    pub last_active: u64,
    /// Idle time or a probe, and the slices since. They are kept from the observer because a task
    /// names what it waited for only after it has begun, and a probe only in the next call.
    held: Vec<Slice>,
    /// The needs of completions that came together, as from one `MPI_Waitall`.
    needs: Vec<Need<M>>,
    /// When the first and the last of them completed.
    completed: (u64, u64),
}

impl<M: Clone> Thread<M> {
    pub fn new(location: usize, is_main: bool, start: u64, functions: &Functions) -> Self {
        let Traits { function, activity, .. } = functions.traits[functions.not_running as usize];
        let frame = Frame { function, activity, site: None, elastic: true, tags: 0, own_tags: 0 };
        let (callers, held, needs) = Default::default();
        let completed = (start, start);
        Self {
            location,
            is_main,
            frame,
            callers,
            now: start,
            last_active: start,
            held,
            needs,
            completed,
        }
    }

    /// When the thread's previous step was, which is when a wait for the next would have begun.
    pub fn ready(&self) -> u64 {
        self.now
    }

    #[inline(always)]
    pub fn prepare(&self, near: Near) {
        match near {
            Near::AfterNext => cache::fetch(self),
            Near::Next => {
                cache::fetch_end(&self.callers, 3, 1);
                cache::fetch_end(&self.needs, 0, 2);
            }
        }
    }

    pub fn is_joining(&self) -> bool {
        !self.needs.is_empty()
    }

    #[inline]
    pub fn push(
        &mut self,
        time: u64,
        traits: &Traits,
        begins: bool,
        to: &mut impl Observer<Mark = M>,
    ) {
        self.advance(time, to);
        if begins && traits.tags & !self.frame.tags != 0 {
            to.begin_call(self.location, traits.tags & !self.frame.tags);
        }
        let activity =
            if traits.is_root && !self.is_main { Activity::Idle } else { traits.activity };
        let frame = Frame {
            function: traits.function,
            activity,
            site: if activity == Activity::Work { Some(traits.function) } else { self.frame.site },
            elastic: activity == Activity::Idle || traits.is_probe,
            tags: self.frame.tags | traits.tags,
            own_tags: traits.tags,
        };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
    }

    #[inline]
    pub fn pop(&mut self, time: u64, finished: bool, to: &mut impl Observer<Mark = M>) {
        self.advance(time, to);
        let Some(caller) = self.callers.pop() else { return };
        let left = std::mem::replace(&mut self.frame, caller);
        if finished && !left.elastic {
            self.release(to);
        }
        if finished && left.tags != caller.tags {
            to.finish_call(self.location, left.tags & !caller.tags);
        }
    }

    #[inline]
    pub fn offer(&mut self, time: u64, mark: &M, to: &mut impl Observer<Mark = M>) {
        self.advance(time, to);
        self.release(to);
        to.offer(self.location, time, mark);
    }

    /// Adds a completion. One that needs something later than those before it did not come with them.
    #[inline]
    pub fn join(&mut self, time: u64, need: Need<M>, to: &mut impl Observer<Mark = M>) {
        if self.is_joining() && need.latest().time > self.completed.0 && time > self.completed.1 {
            self.advance(self.completed.1, to);
        }
        self.completed = (if self.is_joining() { self.completed.0 } else { time }, time);
        self.needs.push(need);
    }

    /// Idle time at the end is dropped: nothing waited for it.
    pub fn finish(&mut self, to: &mut impl Observer<Mark = M>) {
        self.advance(self.completed.1.max(self.now), to);
        if self.held.iter().any(|slice| slice.frame.activity != Activity::Idle) {
            self.release(to);
        }
    }

    #[inline(always)]
    fn advance(&mut self, time: u64, to: &mut impl Observer<Mark = M>) {
        if self.is_joining() {
            self.settle(to);
        }
        if time > self.now {
            let slice = Slice { frame: self.frame, start: self.now, end: time };
            self.now = time;
            if self.held.is_empty() && !slice.frame.elastic {
                self.spend(&slice, to);
            } else {
                self.hold(slice, to);
            }
        }
    }

    #[inline]
    fn spend(&mut self, slice: &Slice, to: &mut impl Observer<Mark = M>) {
        if slice.frame.activity != Activity::Idle {
            self.last_active = slice.end;
        }
        to.spend(self.location, slice);
    }

    /// The first slice held is always elastic, and the others never are.
    fn hold(&mut self, slice: Slice, to: &mut impl Observer<Mark = M>) {
        match &mut self.held[..] {
            [idle]
                if idle.frame.activity == Activity::Idle
                    && slice.frame.activity == Activity::Idle =>
            {
                let frame = if slice.length() > idle.length() { slice.frame } else { idle.frame };
                *idle = Slice { frame, start: idle.start, end: slice.end };
            }
            _ if slice.frame.elastic => {
                self.release(to);
                self.held.push(slice);
            }
            _ => {
                self.held.push(slice);
                if self.held.len() > MOST_HELD {
                    self.release(to);
                }
            }
        }
    }

    #[inline]
    fn release(&mut self, to: &mut impl Observer<Mark = M>) {
        for index in 0..self.held.len() {
            self.spend(&{ self.held[index] }, to);
        }
        self.held.clear();
    }

    /// Carves the wait for the gathered needs out of the time before their completion.
    fn settle(&mut self, to: &mut impl Observer<Mark = M>) {
        let mut needs = std::mem::take(&mut self.needs);
        let rank = |need: &&Need<M>| (need.latest().time, need.kind() != Kind::LateReceiver);
        let last = needs.iter().max_by_key(rank).expect("a thread that is joining has needs");
        let (completed, arrived) = (self.completed.0, last.latest().time.min(self.completed.0));
        if self.frame.elastic {
            self.advance(completed, to);
        }
        if self.held.first().is_some_and(|elastic| arrived > elastic.end) {
            self.release(to);
        }
        let open = Slice { frame: self.frame, start: self.now, end: completed };
        let Slice { frame, start: ready, .. } = *self.held.first().unwrap_or(&open);
        let (partner, until) = (last.latest().location as usize, arrived.max(ready));
        let join =
            Join { location: self.location, ready, until, kind: last.kind(), partner, frame };
        to.join(&join, &last.latest().mark);
        for need in needs.drain(..) {
            let slack = until.saturating_sub(need.latest().time);
            to.depend(self.location, slack, &need);
        }
        self.needs = needs;
        match self.held.first_mut() {
            Some(elastic) => elastic.start = until,
            None => self.now = until,
        }
        self.release(to);
    }
}

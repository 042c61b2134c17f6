//! Follows one location through its steps, and tells the observer where its time went.

use tau_model::{Event, EventKind, Location, RegionId, ValueId};
use tau_trace::{CallStack, cache};

use super::point::{Kind, Need};
use super::polling::Polling;
use super::{Call, Observer, Slice, Turn, Wait};
use crate::waits::functions::{Activity, Functions, RegionInfo};
use crate::waits::gaps::{Gaps, Place};

/// How many slices may lie between idle time and the dependency that ended it.
const MOST_HELD: usize = 64;

pub struct Thread<'a, M> {
    location: usize,
    functions: &'a Functions,
    /// How samples divide its time, if they do.
    gaps: Option<&'a Gaps>,
    /// The region of the frame that was last opened or closed.
    last_region: RegionId,
    polling: Polling,
    /// The main thread works outside its timers, as do all threads of a program that has none. Any other
    /// thread is taken to be idle there.
    is_main: bool,
    /// A device's stream is "(not running)" outside its work, as while a launch is on its way.
    is_device: bool,
    /// A library's own thread is idle outside the program's timers.
    is_service: bool,
    /// The innermost call, or "(not running)" if there is none.
    call: Call,
    /// Each frame holds the value of `call` that is restored when it closes.
    stack: CallStack<Call>,
    /// The time up to which slices have been made.
    now: u64,
    /// The end of its last slice that was not idle.
    pub last_active: u64,
    /// A slice of idle time or of a probe, and the slices since then. The observer does not get
    /// them yet, because the first may still turn out to be a wait: a task names what it needed
    /// only after it has begun, and the message of a probe is received by the next call.
    held: Vec<Slice>,
    /// The needs that were met together, such as the requests of one `MPI_Waitall`.
    needs: Vec<Need<M>>,
    /// When the first and the last of those completed.
    completed: (u64, u64),
}

impl<'a, M: Clone> Thread<'a, M> {
    pub fn new(
        location: usize,
        of: &Location,
        has_timers: bool,
        start: u64,
        functions: &'a Functions,
    ) -> Self {
        let RegionInfo { function, activity, .. } = functions.info[functions.not_running as usize];
        let call =
            Call { function, activity, site: None, ends_on_arrival: true, tags: 0, own_tags: 0 };
        let (stack, held, needs) = Default::default();
        let (now, last_active, completed) = (start, start, (start, start));
        let (is_main, is_device) =
            ((of.id.thread == 0 || !has_timers) && !of.is_track, of.device().is_some());
        let (gaps, last_region, polling) =
            (functions.gaps.get(location).filter(|it| !it.is_empty()), 0, Polling::default());
        Self {
            location,
            functions,
            gaps,
            last_region,
            polling,
            is_service: of.is_service(),
            is_main,
            is_device,
            call,
            stack,
            now,
            last_active,
            held,
            needs,
            completed,
        }
    }

    /// The time of the thread's previous step, at which a wait for the next would have begun.
    pub fn ready(&self) -> u64 {
        self.now
    }

    /// Starts to load what the thread's next turn will use into the processor's cache.
    #[inline(always)]
    pub fn prepare(&self, turn: Turn) {
        match turn {
            Turn::AfterNext => cache::fetch(self),
            Turn::Next => {
                cache::fetch_end(self.stack.frames(), 2, 1);
                cache::fetch_end(&self.needs, 0, 2);
            }
        }
    }

    /// Whether it has needs whose wait has not been reported yet.
    pub fn has_needs(&self) -> bool {
        !self.needs.is_empty()
    }

    /// Opens a frame. `begins` is false if it only resumes a call.
    #[inline]
    pub fn push(
        &mut self,
        time: u64,
        (region, info): (RegionId, &RegionInfo),
        begins: bool,
        to: &mut impl Observer<Mark = M>,
    ) {
        self.advance(time, to);
        if begins && info.tags & !self.call.tags != 0 {
            to.begin_call(self.location, info.tags & !self.call.tags);
        }
        let is_idle = info.is_root && !self.is_main
            || self.is_service && (info.is_root || info.is_interposed);
        let activity = if is_idle { Activity::Idle } else { info.activity };
        // A faster launch does not make the kernel faster that is shown under it.
        let (tags, tags_of_callers) =
            if !begins && info.is_interposed { (0, 0) } else { (info.tags, info.tags_of_callers) };
        let call = Call {
            function: if info.is_root && self.is_device {
                self.call.function
            } else {
                info.function
            },
            activity,
            site: if activity == Activity::Work && !(info.is_interposed && info.caller.is_some()) {
                Some(info.function)
            } else {
                info.caller.or(self.call.site)
            },
            ends_on_arrival: activity == Activity::Idle || info.is_probe,
            tags: self.call.tags | tags | tags_of_callers,
            own_tags: tags,
        };
        let caller = std::mem::replace(&mut self.call, call);
        self.last_region = region;
        self.stack.push(region, &Event { time, kind: EventKind::Enter(region) }, caller);
    }

    /// Closes the innermost frame. `finished` is false if its call is only suspended.
    #[inline]
    pub fn pop(&mut self, time: u64, finished: bool, to: &mut impl Observer<Mark = M>) {
        self.advance(time, to);
        let Some(frame) = self.stack.pop(time) else { return };
        let left = std::mem::replace(&mut self.call, frame.data);
        self.last_region = frame.region;
        // Other calls may come between a probe and its receive.
        let follows_idle_time =
            self.held.first().is_some_and(|it| it.call.activity == Activity::Idle);
        if finished && !left.ends_on_arrival && follows_idle_time {
            self.flush_held(to);
        }
        if finished && left.tags != self.call.tags {
            to.finish_call(self.location, left.tags & !self.call.tags);
        }
    }

    #[inline]
    pub fn pass_point(&mut self, time: u64, mark: &M, to: &mut impl Observer<Mark = M>) {
        self.advance(time, to);
        self.stop_polling(to);
        self.flush_held(to);
        to.pass_point(self.location, time, mark);
    }

    /// Follows a point where polling may begin. Once it has ended, all its time is that of the last test, and
    /// that is like a probe.
    pub fn poll(&mut self, time: u64, has_ended: bool) {
        if !has_ended {
            self.polling.begin(time);
        } else if let Some(began) = self.polling.end_as_wait() {
            (self.now, self.call.ends_on_arrival) = (began, true);
        }
    }

    #[inline]
    fn stop_polling(&mut self, to: &mut impl Observer<Mark = M>) {
        if self.polling.is_under_way() {
            self.polling.end_as_work().iter().for_each(|slice| self.spend(slice, to));
        }
    }

    /// Adds a need that was met at `time`. It joins the earlier ones in one wait, unless what it
    /// needed happened only after the first of those had completed.
    #[inline]
    pub fn add_need(&mut self, time: u64, need: Need<M>, to: &mut impl Observer<Mark = M>) {
        self.stop_polling(to);
        if self.has_needs() && need.latest().time > self.completed.0 && time > self.completed.1 {
            self.advance(self.completed.1, to);
        }
        self.completed = (if self.has_needs() { self.completed.0 } else { time }, time);
        self.needs.push(need);
    }

    /// Ends a wait that an adapter recorded, and whose beginning is therefore known. `release` is
    /// `None` if the trace does not say who ended it.
    pub fn end_recorded_wait(
        &mut self,
        time: u64,
        wait: &tau_model::Wait,
        release: Option<Need<M>>,
        to: &mut impl Observer<Mark = M>,
    ) {
        self.stop_polling(to);
        // Needs that were met at this same moment are part of this wait. Earlier ones are not.
        if self.has_needs() && self.completed.0 < time {
            self.report_wait(None, to);
        }
        let mut needs = std::mem::take(&mut self.needs);
        needs.extend(release);

        // The time before the wait is ordinary. A future's wait, though, can reach back into the
        // idle time before this poll, and is then taken out of that.
        let began = time.saturating_sub(wait.length);
        if !self.call.ends_on_arrival && self.held.first().is_none_or(|idle| idle.end <= began) {
            self.advance(began, to);
            self.flush_held(to);
        }
        let on = (Kind::from(wait.kind), wait.object);
        if !needs.is_empty() {
            (self.needs, self.completed) = (needs, (time, time));
            self.report_wait(Some(on), to);
        } else if self.held.is_empty() && !self.call.ends_on_arrival && time > self.now {
            self.report_unreleased_wait(time, on, to);
        }
    }

    /// Idle time at the end is dropped, since nothing waited for it.
    pub fn finish(&mut self, to: &mut impl Observer<Mark = M>) {
        self.advance(self.completed.1.max(self.now), to);
        self.stop_polling(to);
        if self.held.iter().any(|slice| slice.call.activity != Activity::Idle) {
            self.flush_held(to);
        }
    }

    /// Accounts for the time up to `time`, which the thread spent in its innermost call.
    #[inline(always)]
    fn advance(&mut self, time: u64, to: &mut impl Observer<Mark = M>) {
        if self.has_needs() {
            self.report_wait(None, to);
        }
        if time > self.now {
            let slice = Slice { call: self.call, start: self.now, end: time };
            self.now = time;
            match self.gaps {
                Some(gaps) if slice.call.activity == Activity::Work => self.divide(slice, gaps, to),
                _ => self.take(slice, to),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, slice: Slice, to: &mut impl Observer<Mark = M>) {
        if self.polling.is_under_way() {
            if !self.polling.add(&slice) {
                self.stop_polling(to);
            }
        } else if self.held.is_empty() && !slice.call.ends_on_arrival {
            self.spend(&slice, to);
        } else {
            self.hold(slice, to);
        }
    }

    /// Takes the parts of a slice that samples have found in other functions, and then the rest.
    fn divide(&mut self, mut rest: Slice, gaps: &Gaps, to: &mut impl Observer<Mark = M>) {
        let (Slice { call, start, .. }, length) = (rest, rest.length());
        let info = self.stack.innermost().map(|frame| &self.functions.info[frame.region as usize]);
        let (place, mut so_far) = (Place { after: self.last_region, function: call.function }, 0.0);
        for &(share, path) in gaps.parts(place, length) {
            let path = self.functions.paths[path as usize];
            let own = path.function.filter(|_| info.is_some_and(|info| info.yields_to_samples));
            let call = Call {
                function: own.unwrap_or(call.function),
                tags: call.tags | path.tags,
                ..call
            };
            so_far += f64::from(share);
            let end = start + ((so_far * length as f64).round() as u64).min(length);
            if end > rest.start {
                self.take(Slice { call, start: std::mem::replace(&mut rest.start, end), end }, to);
            }
        }
        if rest.end > rest.start {
            self.take(rest, to);
        }
    }

    #[inline]
    fn spend(&mut self, slice: &Slice, to: &mut impl Observer<Mark = M>) {
        if slice.call.activity != Activity::Idle {
            self.last_active = slice.end;
        }
        to.spend(self.location, slice);
    }

    /// The first slice held always [ends on an arrival](Call::ends_on_arrival), and no other does.
    fn hold(&mut self, slice: Slice, to: &mut impl Observer<Mark = M>) {
        match &mut self.held[..] {
            [idle]
                if idle.call.activity == Activity::Idle
                    && slice.call.activity == Activity::Idle =>
            {
                let call = if slice.length() > idle.length() { slice.call } else { idle.call };
                *idle = Slice { call, start: idle.start, end: slice.end };
            }
            _ if slice.call.ends_on_arrival => {
                self.flush_held(to);
                self.held.push(slice);
            }
            _ => {
                self.held.push(slice);
                if self.held.len() > MOST_HELD {
                    self.flush_held(to);
                }
            }
        }
    }

    #[inline]
    fn flush_held(&mut self, to: &mut impl Observer<Mark = M>) {
        for index in 0..self.held.len() {
            self.spend(&{ self.held[index] }, to);
        }
        self.held.clear();
    }

    /// Reports the one wait for all of `needs`. It lasts until the latest of them was met, and the
    /// rest of the time up to their completion stays with the call.
    ///
    /// Every kind of wait takes its shape here. `recorded` is what an adapter said that it was on.
    fn report_wait(&mut self, recorded: Option<Target>, to: &mut impl Observer<Mark = M>) {
        let mut needs = std::mem::take(&mut self.needs);
        let rank = |need: &&Need<M>| (need.latest().time, need.kind() != Kind::LateReceiver);
        let last = needs.iter().max_by_key(rank).expect("callers check that there are needs");
        let (completed, arrived) = (self.completed.0, last.latest().time.min(self.completed.0));
        if self.call.ends_on_arrival {
            self.advance(completed, to);
        }
        if self.held.first().is_some_and(|idle| arrived > idle.end) {
            self.flush_held(to);
        }
        let open = Slice { call: self.call, start: self.now, end: completed };
        let Slice { mut call, start: ready, .. } = *self.held.first().unwrap_or(&open);
        let (kind, object) = recorded.unwrap_or((last.kind(), None));
        if recorded.is_some() {
            call = charged_call(call, kind);
        }
        let (partner, until) = (last.latest().location as usize, arrived.max(ready));
        let wait = Wait { location: self.location, call, ready, until, kind, object, partner };
        to.wait(&wait, &last.latest().mark);
        for need in needs.drain(..) {
            let slack = until.saturating_sub(need.latest().time);
            to.depend(self.location, slack, &need);
        }
        self.needs = needs;
        match self.held.first_mut() {
            Some(idle) => idle.start = until,
            None => self.now = until,
        }
        self.flush_held(to);
    }

    /// With nobody to hand it to, the critical path stays on this thread, so the wait is a slice too.
    fn report_unreleased_wait(&mut self, until: u64, on: Target, to: &mut impl Observer<Mark = M>) {
        let (location, ready, (kind, object)) = (self.location, self.now, on);
        let call = charged_call(self.call, kind);
        to.unreleased_wait(&Wait { location, call, ready, until, kind, object, partner: location });
        let call = Call { activity: Activity::Blocked, own_tags: 0, ..call };
        self.spend(&Slice { call, start: ready, end: until }, to);
        self.now = until;
    }
}

/// The kind of thing that a recorded wait was on, and the name of that thing.
type Target = (Kind, Option<ValueId>);

/// Decides whether a recorded wait in this call is lost time, which it is if the result has a site.
fn charged_call(call: Call, kind: Kind) -> Call {
    let site = match (call.activity, kind) {
        // A thread that joins tasks is idle meanwhile, but is still held up by them.
        (Activity::Idle, Kind::Dependency) => call.site,
        // A worker that waits for its next job loses nothing.
        (Activity::Idle, _) => None,
        _ => call.site.or(Some(call.function)),
    };
    Call { site, ..call }
}

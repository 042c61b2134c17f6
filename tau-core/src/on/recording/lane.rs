//! The lanes of a track. A lane is a recorder that belongs to no thread. The thread that holds a
//! call on it is its only writer, and supplies the times.
//!
//! A lane is taken with one atomic swap. The process's lock is needed only to add a lane.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;
use std::{mem, ptr};

use tau_model::{EventKind, ProblemKind};

use super::calls::{Closing, Opening};
use super::local::{self, IgnoreProbes};
use super::node::Node;
use super::path_switch::PathSwitch;
use super::recorder::Recorder;
use super::{problems, thread_pool};
use crate::on::storage::process::{self, HEADER, Process};
use crate::on::storage::region::{ROOT, Region};
use crate::on::storage::state;
use crate::on::storage::store::Header;
use crate::on::system::cell::{Link, Word};
use crate::on::system::clock;

/// Each lane is a location with a window of the trace, so their number needs a limit.
const MAX_LANES: usize = 256;

/// A time on two clocks: in our ticks, and as [`clock::nanoseconds_of`] gives it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Moment {
    tick: u64,
    pub nanoseconds: u64,
}

impl Moment {
    #[inline]
    pub fn now() -> Self {
        Self { tick: clock::now(), nanoseconds: clock::nanoseconds_of(Instant::now()) }
    }

    /// Converts two past times. One that is in the future becomes the present.
    pub fn past(nanoseconds: [u64; 2]) -> [Self; 2] {
        if process::calibration_is_due(clock::now()) {
            local::with_process(Process::refresh_calibration);
        }
        let (present, tick) = clock::together(Instant::now);
        let present = clock::nanoseconds_of(present);
        nanoseconds.map(|then| {
            let ago = present.saturating_sub(then) as f64 / clock::tick_ns();
            Self { tick: tick.saturating_sub(ago as u64), nanoseconds: then.min(present) }
        })
    }

    /// The tick of another time.
    pub fn tick_of(self, nanoseconds: u64) -> u64 {
        let later = nanoseconds.wrapping_sub(self.nanoseconds) as i64;
        self.tick.saturating_add_signed((later as f64 / clock::tick_ns()) as i64)
    }

    pub fn not_before_tick(self, earliest: u64) -> Self {
        Self { tick: self.tick.max(earliest), ..self }
    }

    pub fn not_before(self, earliest: Self) -> Self {
        let nanoseconds = self.nanoseconds.max(earliest.nanoseconds);
        Self { tick: self.tick.max(earliest.tick), nanoseconds }
    }
}

/// A list of lanes that share a name. Lanes are only ever appended.
pub struct Lanes {
    name: &'static str,
    first: Link<Lane>,
}

/// It fills a cache line, so that threads on neighbouring lanes do not slow each other.
#[repr(align(64))]
struct Lane {
    recorder: &'static Recorder,
    /// The run file that it is in. A forked child has another.
    file: &'static Header,
    /// Whether a call is open on it. Only the holder of that call uses the next two fields.
    taken: AtomicBool,
    /// The time of its latest event.
    tick: Word,
    /// When its latest call ended, in nanoseconds. This decides whether a call fits right after
    /// another, because converting one instant to ticks twice need not give the same result.
    free_since: Word,
    next: Link<Lane>,
}

impl Lane {
    /// False for a lane that a forked child has inherited.
    fn is_ours(&self) -> bool {
        HEADER.get().is_some_and(|file| ptr::eq(file, self.file))
    }

    /// Takes the lane, if it is free and has been since `start`.
    fn try_take(&self, start: Moment) -> bool {
        let fits = || self.free_since.get() <= start.nanoseconds;
        if !fits() || self.taken.load(Relaxed) || self.taken.swap(true, Acquire) {
            return false;
        }
        // Another thread may have recorded a whole call here since the first test.
        let still_fits = fits();
        if !still_fits {
            self.taken.store(false, Release);
        }
        still_fits
    }

    /// Moves the lane's time on to `at`, but never back.
    fn advance(&self, at: Moment) -> u64 {
        self.tick.set(self.tick.get().max(at.tick));
        self.tick.get()
    }
}

impl Lanes {
    pub fn new(name: &'static str) -> Self {
        Self { name, first: Link::none() }
    }

    /// Begins a call of `region` under the path of `launcher`, or else under the root, on the first
    /// lane that is free.
    pub fn open(
        &self,
        launcher: Option<&'static Node>,
        region: &'static Region,
        at: Moment,
    ) -> Option<LaneCall> {
        let _ignore = enter_runtime()?;
        let lane = self.take(at)?;
        let (recorder, now) = (lane.recorder, lane.advance(at));
        if !recorder.top().is_real() {
            recorder.open_region(&ROOT, now, Opening::Call)?;
        }
        let switch = launcher.map(|node| recorder.switch_path(node, now)).unwrap_or_default();
        recorder.open_region(region, now, Opening::Call)?;
        Some(LaneCall { lane: Some(lane), switch })
    }

    fn take(&self, at: Moment) -> Option<&'static Lane> {
        let mut link = &self.first;
        for index in 0..MAX_LANES {
            let known = link.get().filter(|lane| lane.is_ours());
            let lane = known.or_else(|| self.append(link, index))?;
            if lane.try_take(at) {
                return Some(lane);
            }
            link = &lane.next;
        }
        let name = self.name;
        problems::report(
            ProblemKind::Lost,
            format_args!(
                "an interval was left out: all {MAX_LANES} lanes of the track `{name}` were taken"
            ),
        );
        None
    }

    /// Puts a new lane at `link`, unless another thread just has, and returns the lane that is there.
    #[cold]
    fn append(&self, link: &Link<Lane>, index: usize) -> Option<&'static Lane> {
        let process = &mut *process::lock();
        if let Some(lane) = link.get().filter(|lane| lane.is_ours()) {
            return Some(lane);
        }
        let name = match index {
            0 => self.name,
            _ => process.arena.text(format_args!("{} #{}", self.name, index + 1))?,
        };
        let lane = Lane {
            recorder: thread_pool::new_lane(name, process)?,
            file: HEADER.get()?,
            taken: AtomicBool::new(false),
            tick: Word::new(process.began),
            free_since: Word::new(0),
            next: Link::none(),
        };
        process.arena.keep(lane).inspect(|&lane| link.set(Some(lane)))
    }
}

/// A call that is open on a lane. The default is no call.
#[derive(Default)]
#[repr(C)]
pub struct LaneCall {
    lane: Option<&'static Lane>,
    switch: PathSwitch,
}

impl LaneCall {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.lane.is_some()
    }

    /// Whether it was open at a fork, and this is the child. Only the parent may end such a call.
    pub fn is_inherited(&self) -> bool {
        self.lane.is_some_and(|lane| !lane.is_ours())
    }

    /// Adds an event to the lane's trace.
    pub fn trace(&self, at: Moment, event: EventKind) {
        self.with_recorder(at, |recorder, now| _ = recorder.trace(now, &event));
    }

    /// Gives `work` the lane's recorder and its tick for `at`.
    pub fn with_recorder(&self, at: Moment, work: impl FnOnce(&Recorder, u64)) {
        if let Some((lane, _ignore)) = self.enter() {
            work(lane.recorder, lane.advance(at));
        }
    }

    pub fn close(&mut self, at: Moment) {
        let call = mem::take(self);
        let Some((lane, _ignore)) = call.enter() else { return };
        let now = lane.advance(at);
        lane.recorder.close(now, Closing::End);
        lane.recorder.restore_path(call.switch, now);
        lane.free_since.set(lane.free_since.get().max(at.nanoseconds));
        lane.taken.store(false, Release);
    }

    fn enter(&self) -> Option<(&'static Lane, IgnoreProbes)> {
        Some((self.lane.filter(|lane| lane.is_ours())?, enter_runtime()?))
    }
}

fn enter_runtime() -> Option<IgnoreProbes> {
    local::notice_fork();
    if local::is_inside() && !local::is_runtime_thread() {
        return local::ignore(None);
    }
    state::is_recording().then(IgnoreProbes::begin)
}

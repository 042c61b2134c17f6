//! The lanes of a logical track. A lane is a recorder that no thread owns: whoever holds a call on
//! it is its only writer, and gives it explicit times.

use std::ptr;
use std::time::Instant;

use tau_model::runfile::layout::thread::TRACK;
use tau_model::{EventKind, ProblemKind};

use super::detour::Detour;
use super::node::{Node, Span};
use super::recorder::{Closing, Opening, Recorder};
use super::thread::{self, Quiet};
use crate::on::base::cell::{Flag, Link, Word};
use crate::on::base::clock;
use crate::on::output::store::Header;
use crate::on::process::region::{ROOT, Region};
use crate::on::process::{self, HEADER, Process, threads};

/// Each lane is a location, with a window of the trace, so their number needs a limit.
const MAX_LANES: usize = 256;

/// A time on our clock and on the system's.
#[derive(Clone, Copy)]
pub struct Moment {
    tick: u64,
    instant: Instant,
}

impl Moment {
    pub fn now() -> Self {
        Self { tick: clock::now(), instant: Instant::now() }
    }

    /// Two times that have passed. One that has not is taken for the present.
    pub fn past(instants: [Instant; 2]) -> [Self; 2] {
        process::with(Process::refresh_calibration);
        let (present, tick) = clock::together(Instant::now);
        instants.map(|instant| {
            let ago = present.saturating_duration_since(instant).as_nanos() as f64;
            let tick = tick.saturating_sub((ago / clock::tick_ns()) as u64);
            Self { tick, instant: instant.min(present) }
        })
    }

    pub fn not_before(self, earliest: Self) -> Self {
        Self { tick: self.tick.max(earliest.tick), instant: self.instant.max(earliest.instant) }
    }
}

/// Lanes that share a name. Only the holder of the process's lock looks at them.
pub struct Lanes {
    name: &'static str,
    origin: Instant,
    first: Link<Lane>,
}

struct Lane {
    recorder: &'static Recorder,
    /// The run file that it is in. A forked child has another.
    file: &'static Header,
    taken: Flag,
    /// The time of its latest event.
    tick: Word,
    /// When its latest call ended, by the system's clock. Converting one instant twice need not
    /// give the same tick, so this decides whether a call fits right after another.
    free_since: Word,
    next: Link<Lane>,
}

impl Lane {
    fn is_ours(&self) -> bool {
        HEADER.get().is_some_and(|file| ptr::eq(file, self.file))
    }

    /// Moves on to `at`, but never back.
    fn advance(&self, at: Moment) -> u64 {
        self.tick.set(self.tick.get().max(at.tick));
        self.tick.get()
    }
}

impl Lanes {
    pub fn new(name: &'static str) -> Self {
        Self { name, origin: Instant::now(), first: Link::none() }
    }

    /// Nanoseconds on the system's clock, with the origin in the middle of their range.
    fn number_of(&self, at: Moment) -> u64 {
        let after = at.instant.saturating_duration_since(self.origin).as_nanos() as u64;
        let before = self.origin.saturating_duration_since(at.instant).as_nanos() as u64;
        (1u64 << 63).saturating_add(after).saturating_sub(before)
    }

    /// Begins a call of `region` under the path of `launcher`, on the first lane that is free.
    pub fn open(
        &'static self,
        launcher: &'static Node,
        region: &'static Region,
        at: Moment,
    ) -> Option<Call> {
        let _quiet = enter_runtime()?;
        let lane = self.take(at, &mut process::lock())?;
        let (recorder, now) = (lane.recorder, lane.advance(at));
        if !recorder.top().is_real() {
            recorder.open_region(&ROOT, now, Opening::Call)?;
        }
        let detour = recorder.detour(launcher, now);
        recorder.open_region(region, now, Opening::Call)?;
        Some(Call { lanes: self, lane, detour })
    }

    fn take(&self, at: Moment, process: &mut Process) -> Option<&'static Lane> {
        let (mut link, start) = (&self.first, self.number_of(at));
        for index in 0..MAX_LANES {
            let known = link.get().filter(|lane| lane.is_ours());
            let lane = known.or_else(|| self.new_lane(index, process))?;
            link.set(Some(lane));
            if !lane.taken.get() && lane.free_since.get() <= start {
                lane.taken.set(true);
                return Some(lane);
            }
            link = &lane.next;
        }
        let text = tau_model::display_with(|f| {
            write!(
                f,
                "an interval was left out: all {MAX_LANES} lanes of the track `{}` were taken",
                self.name
            )
        });
        process.report(ProblemKind::Lost, &text);
        None
    }

    fn new_lane(&self, index: usize, process: &mut Process) -> Option<&'static Lane> {
        let name = match index {
            0 => self.name,
            _ => process.arena.text(format_args!("{} #{}", self.name, index + 1))?,
        };
        let number = process.threads.next_number();
        let lane = Lane {
            recorder: threads::new_seat(process, number, TRACK, name, &"")?.recorder,
            file: HEADER.get()?,
            taken: Flag::new(),
            tick: Word::new(process.began),
            free_since: Word::new(0),
            next: Link::none(),
        };
        process.arena.keep(lane)
    }
}

/// A call that is open on a lane.
pub struct Call {
    lanes: &'static Lanes,
    lane: &'static Lane,
    detour: Option<Detour>,
}

impl Call {
    /// Adds an event to the trace.
    pub fn mark(&self, at: Moment, event: EventKind) {
        if let Some(_quiet) = self.enter() {
            self.lane.recorder.trace(self.lane.advance(at), &event);
        }
    }

    pub fn close(self, at: Moment) {
        let Some(_quiet) = self.enter() else { return };
        let (recorder, now) = (self.lane.recorder, self.lane.advance(at));
        recorder.close(now, Closing::End(Span::ZERO));
        if let Some(detour) = self.detour {
            recorder.end_detour(detour, now);
        }
        let _lock = process::lock();
        self.lane.free_since.set(self.lane.free_since.get().max(self.lanes.number_of(at)));
        self.lane.taken.set(false);
    }

    /// A call that was open at a fork is the parent's to end.
    pub fn is_ours(&self) -> bool {
        self.lane.is_ours()
    }

    fn enter(&self) -> Option<Quiet> {
        self.is_ours().then(enter_runtime)?
    }
}

fn enter_runtime() -> Option<Quiet> {
    if thread::is_inside() {
        return thread::ignore(None);
    }
    process::is_recording().then(Quiet::begin)
}

//! Replays a location's call stack. Everything that follows calls through a trace uses this.
//!
//! A *frame* is one stay of a call on the stack. Most calls have one, but a future has a frame for
//! each poll, and a call that is open at the start of a cut span gets a new one there.

use tau_model::{Event, EventKind, ROOT_NAME, RegionId, Run};

/// The effect of an event on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It opens a frame of this region.
    Push(RegionId),
    /// It closes the innermost frame, which is of this region.
    Pop(RegionId),
    /// It leaves the stack as it is.
    Stay,
}

impl Step {
    /// The effect of this event.
    #[inline]
    pub fn of(kind: &EventKind) -> Self {
        match *kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => Self::Push(region),
            EventKind::Exit(region) | EventKind::Suspend(region) => Self::Pop(region),
            _ => Self::Stay,
        }
    }
}

/// The inclusive and exclusive time of a frame or a call, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// With the time in callees.
    pub inclusive: u64,
    /// Without it.
    pub exclusive: u64,
}

/// A frame, with whatever the user of the stack keeps for it.
#[derive(Clone, Copy, Debug)]
pub struct Frame<T = ()> {
    /// What is being called.
    pub region: RegionId,
    /// When the frame was opened.
    pub began: u64,
    /// Whether it continues a call that was counted earlier or elsewhere.
    pub resumed: bool,
    /// The user's own data.
    pub data: T,
    /// The time that the call had before this frame.
    earlier: Times,
    /// The time in the callees that have returned.
    in_callees: u64,
}

impl<T> Frame<T> {
    /// The time of this frame up to `now`, at which no callee may be open.
    #[inline]
    pub fn times(&self, now: u64) -> Times {
        let inclusive = now - self.began;
        Times { inclusive, exclusive: inclusive - self.in_callees }
    }

    /// The same, added to the time of the call's earlier frames.
    #[inline]
    pub fn call_times(&self, now: u64) -> Times {
        let (own, earlier) = (self.times(now), self.earlier);
        Times {
            inclusive: earlier.inclusive.saturating_add(own.inclusive),
            exclusive: earlier.exclusive.saturating_add(own.exclusive),
        }
    }
}

/// The open frames of one location of a [repaired](crate::repair) trace.
#[derive(Clone, Debug)]
pub struct CallStack<T = ()> {
    frames: Vec<Frame<T>>,
}

impl<T> Default for CallStack<T> {
    fn default() -> Self {
        Self { frames: Vec::new() }
    }
}

impl<T> CallStack<T> {
    /// The open frames, outermost first.
    #[inline]
    pub fn frames(&self) -> &[Frame<T>] {
        &self.frames
    }

    /// The frame that was opened last.
    #[inline]
    pub fn innermost(&self) -> Option<&Frame<T>> {
        self.frames.last()
    }

    /// Opens the frame of `region` that `event` pushes.
    #[inline]
    pub fn push(&mut self, region: RegionId, event: &Event, data: T) {
        let (resumed, earlier) = match event.kind {
            EventKind::Resume { inclusive, exclusive, .. } => {
                (true, Times { inclusive, exclusive })
            }
            _ => (false, Times::default()),
        };
        self.frames.push(Frame {
            region,
            began: event.time,
            resumed,
            data,
            earlier,
            in_callees: 0,
        });
    }

    /// Closes the innermost frame at `time`, and returns it.
    #[inline]
    pub fn pop(&mut self, time: u64) -> Option<Frame<T>> {
        let frame = self.frames.pop()?;
        if let Some(caller) = self.frames.last_mut() {
            caller.in_callees += time - frame.began;
        }
        Some(frame)
    }

    /// The events that would open these frames again at `now`, outermost first.
    pub fn reopened(&self, now: u64) -> impl Iterator<Item = EventKind> {
        // A caller has had no time of its own since its open callee began.
        let own_time_ends = self.frames.iter().skip(1).map(|callee| callee.began).chain([now]);
        self.frames.iter().zip(own_time_ends).map(move |(frame, end)| EventKind::Resume {
            region: frame.region,
            inclusive: frame.call_times(now).inclusive,
            exclusive: frame.call_times(end).exclusive,
        })
    }
}

impl CallStack {
    /// Applies any event, and returns the frame that it closes.
    #[inline]
    pub fn follow(&mut self, event: &Event) -> Option<Frame> {
        match Step::of(&event.kind) {
            Step::Push(region) => self.push(region, event, ()),
            Step::Pop(_) => return self.pop(event.time),
            Step::Stay => {}
        }
        None
    }
}

/// The timer that encloses everything on a thread. A repaired trace has one.
pub(crate) fn root_of(run: &Run) -> Option<RegionId> {
    run.regions.iter().position(|region| region.name == ROOT_NAME).map(|root| root as RegionId)
}

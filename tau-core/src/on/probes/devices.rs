//! Work that a device has finished, the device's totals, and the host's waits for it.

use tau_model::runfile::layout::row;
use tau_model::{EventKind, WaitKind};

use super::context::{self, Launch};
use super::tracks::Track;
use crate::on::recording::lane::Moment;
use crate::on::recording::recorder::{Recorder, Watched};
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::waits::Release;
use crate::on::storage::region::{ROOT, Region};
use crate::on::system::clock;

/// Where work was sent to a device. The default is an unknown place.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sent {
    pub launch: Launch,
    /// The id of the flow that will begin where the work ends, or 0.
    pub done: u64,
    /// A tick just after the launch, or 0.
    tick: u64,
    /// The launching thread, if it gets looks.
    thread: Option<&'static Watched>,
}

/// Time in which a device had nothing to do, in the nanoseconds of a [`Moment`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Idle {
    pub start: u64,
    pub end: u64,
    /// The launch that ended it.
    pub ended_by: Sent,
    /// Whether it was reported before, and has turned out not to be idle.
    pub is_taken_back: bool,
}

/// One piece of finished work. Its times are in the nanoseconds of a [`Moment`].
#[repr(C)]
pub struct Finished {
    pub device: Option<&'static Region>,
    pub timer: Option<&'static Region>,
    /// The user event for its bytes, if it has any.
    pub bytes_name: Option<&'static Region>,
    pub sent: Sent,
    pub times: [u64; 2],
    /// The number of its `DeviceWork`.
    pub work: u32,
    pub bytes: u64,
    /// By how much it makes the device's span and busy time grow.
    pub growth: [u64; 2],
}

impl Sent {
    /// Marks that this thread sends the work to its device now.
    pub fn mark(&mut self) {
        (self.launch.flow, self.done) = (context::flow_out(), context::new_flow_id());
        self.thread = thread::recorder().and_then(Recorder::count_launch);
        self.tick = clock::now();
    }
}

/// Records finished work on a track. `after` holds the flows that lead to its start, besides its launch.
pub fn record(track: &Track, finished: &Finished, after: &[u64], idle: &[Idle]) -> Option<()> {
    let Finished { sent, times, bytes, growth: [span, busy], .. } = *finished;
    let ([start, end], device) = (Moment::past(times), finished.device?.id);
    // Work that began before its launch, by an error in converting times, would not follow from it.
    let [start, end] = [start, end].map(|it| it.not_before_tick(sent.tick));
    let mut call = track.open_under(sent.launch, finished.timer?, start)?;
    for &id in after.iter().chain([&sent.launch.flow]).filter(|&&id| id != 0) {
        call.trace(start, EventKind::FlowIn(id));
    }
    call.with_recorder(start, |recorder, now| {
        finished.bytes_name.and_then(|name| recorder.value_at(name, bytes as f64, || now));
        idle.iter().for_each(|idle| add_idle(recorder, device, idle, start));
        let figures = recorder.figures(row::DEVICE, device, finished.work).into_iter().flatten();
        let amounts = [1, times[1] - times[0], bytes, span, busy];
        figures.zip(amounts).for_each(|(figure, amount)| figure.add(amount));
    });
    if sent.done != 0 {
        call.trace(end, EventKind::FlowOut(sent.done));
    }
    call.close(end);
    Some(())
}

/// Charges idle time to what the thread that ended it was running. `near` is any moment.
fn add_idle(recorder: &Recorder, device: u32, idle: &Idle, near: Moment) {
    let add = |figure: usize, region: u32, ticks: u64| {
        if let Some(figures) = recorder.figures(row::DEVICE_IDLE, device, region) {
            figures[figure].add(if idle.is_taken_back { ticks.wrapping_neg() } else { ticks });
        }
    };
    let (start, end) = (near.tick_of(idle.start), near.tick_of(idle.end));
    let uncovered = match idle.ended_by.thread.and_then(|thread| thread.history.get()) {
        Some(history) => history.during(start, end, |region, ticks| add(0, region, ticks)),
        None => end.saturating_sub(start),
    };
    if uncovered > 0 {
        add(1, idle.ended_by.launch.parent().map_or(ROOT.id, |node| node.region().id), uncovered);
    }
}

/// Records that this thread has waited since the tick `began` for all of these flows.
pub fn waited(began: u64, flows: &[u64]) -> Option<()> {
    let (recorder, mut now) = (RecorderGuard::enter()?, clock::now());
    let (&last, others) = flows.split_last().unwrap_or((&0, &[]));
    for &id in others {
        now = recorder.trace(now, &EventKind::FlowIn(id));
    }
    recorder.waited((began, now), WaitKind::Device, None, Release::of_flow(last));
    Some(())
}

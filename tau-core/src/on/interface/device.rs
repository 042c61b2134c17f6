//! A device whose work is reported after it has run. `crate::device` documents these calls.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use tau_model::DeviceWork;

use super::abi::Handle;
use super::busy_time::BusyTime;
use super::timer::Timer;
use super::track::nanoseconds_in_primary;
use super::{forwarding, table};
use crate::definition::{Definition, Kind};
use crate::on::probes::devices::{Finished, Idle, Sent};
use crate::on::probes::tracks::Track;

/// A program may create streams without end. Past this many, what is known of them is forgotten.
const MAX_STREAMS: usize = 4096;

/// The user events for the bytes of each [`DeviceWork`] after the first.
const BYTES: [&str; 4] = [
    "Bytes copied to the device",
    "Bytes copied to the host",
    "Bytes in other copies",
    "Bytes filled on the device",
];

#[derive(Clone, Copy, Default)]
pub struct Launch {
    sent: Sent,
    /// When it was sent, or 0.
    at: u64,
}

impl Launch {
    #[inline]
    pub fn here() -> Self {
        let mut launch = Self::default();
        launch.sent.launch = table::launch_here();
        launch
    }

    #[inline]
    pub fn sent(mut self) -> Self {
        table::send_to_device(&mut self.sent);
        Self { at: nanoseconds_in_primary(Instant::now()), ..self }
    }

    #[inline]
    pub fn done(&self) -> u64 {
        self.sent.done
    }

    #[inline]
    pub fn for_part(mut self) -> Self {
        self.sent.done = table::new_flow_id();
        self
    }
}

struct Stream {
    track: Option<&'static Track>,
    /// When its latest work ended, as reported and as recorded.
    reported_end: u64,
    end: u64,
    /// The flow that began there.
    done: u64,
}

pub struct Device {
    name: String,
    handle: Handle,
    bytes_names: [Handle; BYTES.len()],
    streams: BTreeMap<u32, Stream>,
    busy_time: BusyTime<Sent>,
    /// Buffers that each call of `record` reuses.
    idle: Vec<Idle>,
    after: Vec<u64>,
}

fn value_name(name: &str) -> Handle {
    Timer::define(&Definition::new(Kind::Value, name)).region().and_then(forwarding::handle_of)
}

impl Device {
    pub fn new(name: &str) -> Self {
        let (bytes_names, streams, idle, after) = Default::default();
        let (handle, busy_time) = (value_name(name), BusyTime::new());
        Self { name: name.to_owned(), handle, bytes_names, streams, busy_time, idle, after }
    }

    pub fn record(
        &mut self,
        (number, launch): (u32, Launch),
        (timer, work, bytes): (Timer, DeviceWork, u64),
        times: Range<Instant>,
        after: &[u64],
    ) {
        let Some(timer) = timer.selected().filter(|region| !region.excluded) else { return };
        if self.streams.len() > MAX_STREAMS {
            self.streams.clear();
        }
        let stream = self.streams.entry(number).or_insert_with(|| {
            let track = table::track(format!("{} stream {number}", self.name).as_str().into());
            Stream { track, reported_end: 0, end: 0, done: 0 }
        });
        let Some(track) = stream.track else { return };

        // A device's clock is converted with some error. Work keeps its length, but is moved so that
        // it follows its launch, and the work that it followed on the device.
        let [reported, reported_end] = [times.start, times.end].map(nanoseconds_in_primary);
        let follows = reported >= stream.reported_end;
        let start = reported.max(launch.at).max(if follows { stream.end } else { 0 });
        let end = start + reported_end.saturating_sub(reported);
        // The order of a lane already says that work follows what came before it there.
        self.after.clear();
        self.after.extend(after.iter().filter(|&&id| !follows || id != stream.done));
        if follows {
            *stream = Stream { reported_end, end, done: launch.sent.done, ..*stream };
        }

        self.idle.clear();
        let growth = self.busy_time.add((start, end), launch.sent, |start, end, ended_by, back| {
            self.idle.push(Idle { start, end, ended_by, is_taken_back: back });
        });
        let bytes_name = (work as usize).checked_sub(1).and_then(|index| {
            let known = &mut self.bytes_names[index];
            *known = known.or_else(|| value_name(BYTES[index]));
            *known
        });
        let (device, timer, sent) = (self.handle, forwarding::handle_of(timer), launch.sent);
        let (times, work) = ([start, end], work as u32);
        let finished = Finished { device, timer, bytes_name, sent, times, work, bytes, growth };
        table::finished_on_device(track, &finished, self.after[..].into(), self.idle[..].into());
    }
}

#[inline]
pub fn begin_wait() -> u64 {
    table::now()
}

#[inline]
pub fn end_wait(began: u64, done: &[u64]) {
    table::waited_for_device(began, done.into());
}

pub fn report_lost(text: &str, count: u64) {
    if count > 0 {
        table::lost(text.into(), count);
    }
}

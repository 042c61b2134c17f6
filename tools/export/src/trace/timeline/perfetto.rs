//! Perfetto's native format: one sequence of track events, with interned names.

use rustc_hash::FxHashMap;

use tau_model::{Region, RegionId, Run, Unit};

use super::protobuf::Fields;
use super::{Arrow, Canvas, Counter, Mark, Point};
use super::{location_name, pid, process_name, shown_processes, tid};
use crate::trace::Output;

/// The numbers in `perfetto_trace.proto`, by message.
#[rustfmt::skip]
mod schema {
    pub const TRACE_PACKET: u32 = 1;

    pub const PACKET_TIMESTAMP: u32 = 8;
    pub const PACKET_SEQUENCE: u32 = 10;
    pub const PACKET_EVENT: u32 = 11;
    pub const PACKET_INTERNED: u32 = 12;
    pub const PACKET_FLAGS: u32 = 13;
    pub const PACKET_TRACK: u32 = 60;
    pub const STATE_CLEARED: u64 = 1;

    pub const EVENT_CATEGORY_ID: u32 = 3;
    pub const EVENT_ANNOTATION: u32 = 4;
    pub const EVENT_TYPE: u32 = 9;
    pub const EVENT_NAME_ID: u32 = 10;
    pub const EVENT_TRACK: u32 = 11;
    pub const EVENT_NAME: u32 = 23;
    pub const EVENT_SOURCE_ID: u32 = 34;
    pub const EVENT_COUNTER_VALUE: u32 = 44;
    pub const EVENT_FLOW: u32 = 47;
    pub const EVENT_TERMINATING_FLOW: u32 = 48;
    pub const SLICE_BEGIN: u64 = 1;
    pub const SLICE_END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;

    pub const ANNOTATION_INTEGER: u32 = 4;
    pub const ANNOTATION_NAME: u32 = 10;

    pub const INTERNED_CATEGORY: u32 = 1;
    pub const INTERNED_NAME: u32 = 2;
    pub const INTERNED_SOURCE: u32 = 4;
    pub const ENTRY_ID: u32 = 1;
    pub const ENTRY_TEXT: u32 = 2;
    pub const ENTRY_LINE: u32 = 4;

    pub const TRACK_ID: u32 = 1;
    pub const TRACK_NAME: u32 = 2;
    pub const TRACK_PROCESS: u32 = 3;
    pub const TRACK_THREAD: u32 = 4;
    pub const TRACK_PARENT: u32 = 5;
    pub const TRACK_COUNTER: u32 = 8;
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const THREAD_NAME: u32 = 5;
    pub const PROCESS_NAME: u32 = 6;
    pub const COUNTER_UNIT: u32 = 3;
}
use schema::*;

pub(super) struct Perfetto {
    /// The track of location 0. Each process and location has the track numbered by its id.
    first_location: u64,
    first_counter: u64,
    /// The track of each location's counters, declared at their first values.
    counters: FxHashMap<(usize, u64), u64>,
    has_source: Vec<bool>,
}

#[inline(always)]
fn packet(
    out: &mut Output,
    fill: impl for<'a, 'b> FnOnce(&'a mut Fields<'b>) -> &'a mut Fields<'b>,
) {
    Fields(&mut out.bytes).message(TRACE_PACKET, |packet| fill(packet.number(PACKET_SEQUENCE, 1)));
}

fn track(
    out: &mut Output,
    id: u64,
    fill: impl for<'a, 'b> FnOnce(&'a mut Fields<'b>) -> &'a mut Fields<'b>,
) {
    packet(out, |packet| packet.message(PACKET_TRACK, |track| fill(track.number(TRACK_ID, id))));
}

#[inline(always)]
fn event(
    out: &mut Output,
    (time, track, kind): (u64, u64, u64),
    fill: impl for<'a, 'b> FnOnce(&'a mut Fields<'b>) -> &'a mut Fields<'b>,
) {
    packet(out, |packet| {
        let packet = packet.number(PACKET_TIMESTAMP, time);
        packet.message(PACKET_EVENT, |event| {
            fill(event.number(EVENT_TYPE, kind).number(EVENT_TRACK, track))
        })
    });
}

/// Gives a region's name, groups and source place the same id.
fn intern(out: &mut Output, id: u64, region: &Region) {
    let groups =
        if region.groups.is_empty() { "DEFAULT".to_owned() } else { region.groups.join(",") };
    packet(out, |packet| {
        packet.message(PACKET_INTERNED, |data| {
            data.message(INTERNED_NAME, |e| e.number(ENTRY_ID, id).text(ENTRY_TEXT, &region.name));
            data.message(INTERNED_CATEGORY, |e| e.number(ENTRY_ID, id).text(ENTRY_TEXT, &groups));
            data.message(INTERNED_SOURCE, |entry| {
                entry.number(ENTRY_ID, id).text(ENTRY_TEXT, &region.file);
                entry.number(ENTRY_LINE, region.line.into())
            })
        })
    });
}

impl Perfetto {
    /// Writes the definitions.
    pub fn new(run: &Run, out: &mut Output) -> Self {
        packet(out, |packet| packet.number(PACKET_FLAGS, STATE_CLEARED));
        (1..).zip(run.regions.iter()).for_each(|(id, region)| intern(out, id, region));
        for (index, process) in shown_processes(run) {
            let (pid, name) = (pid(index), process_name(process));
            track(out, pid, |t| {
                t.message(TRACK_PROCESS, |p| p.number(PID, pid).text(PROCESS_NAME, &name))
            });
        }
        let (mut devices, after_locations) = (FxHashMap::default(), tid(run, run.locations.len()));
        for (index, location) in run.locations.iter().enumerate() {
            let (pid, tid, name) =
                (pid(location.process), tid(run, index), location_name(location));
            // A device's streams are gathered under a track of its own.
            let next = after_locations + devices.len() as u64;
            let parent = location.device().map_or(pid, |device| {
                *devices.entry((pid, device)).or_insert_with(|| {
                    track(out, next, |t| t.number(TRACK_PARENT, pid).text(TRACK_NAME, device));
                    next
                })
            });
            track(out, tid, |track| match location.is_track {
                true => track.number(TRACK_PARENT, parent).text(TRACK_NAME, &name),
                false => track.message(TRACK_THREAD, |thread| {
                    thread.number(PID, pid).number(TID, tid).text(THREAD_NAME, &name)
                }),
            });
        }
        Self {
            first_location: tid(run, 0),
            first_counter: after_locations + devices.len() as u64,
            counters: FxHashMap::default(),
            has_source: run.regions.iter().map(|region| !region.file.is_empty()).collect(),
        }
    }

    fn track_of(&self, at: Point) -> u64 {
        self.first_location + at.location as u64
    }
}

impl Canvas for Perfetto {
    #[inline]
    fn begin(&mut self, at: Point, region: RegionId, out: &mut Output) {
        let id = u64::from(region) + 1;
        event(out, (at.time, self.track_of(at), SLICE_BEGIN), |event| {
            event.number(EVENT_NAME_ID, id).number(EVENT_CATEGORY_ID, id);
            if self.has_source[region as usize] { event.number(EVENT_SOURCE_ID, id) } else { event }
        });
    }

    #[inline]
    fn end(&mut self, at: Point, out: &mut Output) {
        event(out, (at.time, self.track_of(at), SLICE_END), |event| event);
    }

    fn mark(&mut self, at: Point, mark: Mark, out: &mut Output) {
        event(out, (at.time, self.track_of(at), INSTANT), |event| {
            event.text(EVENT_NAME, mark.name);
            for &(name, value) in mark.figures {
                event.message(EVENT_ANNOTATION, |annotation| {
                    annotation.text(ANNOTATION_NAME, name).number(ANNOTATION_INTEGER, value as u64)
                });
            }
            match mark.arrow {
                Some(Arrow::Tail(id)) => event.fixed(EVENT_FLOW, id),
                Some(Arrow::Head(id)) => event.fixed(EVENT_TERMINATING_FLOW, id),
                None => event,
            }
        });
    }

    fn count(&mut self, at: Point, counter: Counter, value: f64, out: &mut Output) {
        let (parent, next) = (self.track_of(at), self.first_counter + self.counters.len() as u64);
        let id = *self.counters.entry((at.location, counter.key)).or_insert(next);
        if id == next {
            let unit = match counter.unit {
                None => 0,
                Some(Unit::Nanoseconds) => 1,
                Some(Unit::Count) => 2,
                Some(Unit::Bytes) => 3,
            };
            track(out, id, |track| {
                track.number(TRACK_PARENT, parent).text(TRACK_NAME, counter.name);
                track.message(TRACK_COUNTER, |counter| counter.number(COUNTER_UNIT, unit))
            });
        }
        event(out, (at.time, id, COUNTER), |event| {
            event.fixed(EVENT_COUNTER_VALUE, value.to_bits())
        });
    }
}

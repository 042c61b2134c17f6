//! Writes the event file of one location.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use tau_model::{Collective, Event, EventKind, Message, PollOutcome};

use super::chunks::Chunks;
use super::layout::Layout;
use crate::fields::Encoder;
use crate::format::{UNDEFINED, chunk, event, ours, value};

/// Readers hold one chunk for each location, so the smallest size serves them best.
pub const CHUNK_SIZE: usize = chunk::SMALLEST;
/// An upper bound on the bytes of one event, with its timestamps, its attributes and 255 counters.
const LONGEST_EVENT: usize = 3000;

/// What the definitions say about a location's events, or about all of them.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub events: u64,
    /// The times of the first and last events.
    pub span: Option<(u64, u64)>,
    pub sends: u64,
    pub receives: u64,
    /// Sends and receives whose other end is not in the archive.
    pub dropped: u64,
    pub has_gaps: bool,
}

pub struct EventFile {
    chunks: Chunks,
    summary: Summary,
    time: u64,
    /// Whether the current chunk has a timestamp for `time`.
    stamped: bool,
    /// The latest total of each counter, and whether one came since the last push or pop.
    totals: Vec<u64>,
    totals_are_new: bool,
    /// When the open gap ends.
    gap_end: Option<u64>,
    dropped_sends: HashSet<u64>,
}

impl EventFile {
    pub fn create(path: &Path, layout: &Layout) -> io::Result<Self> {
        Ok(Self {
            chunks: Chunks::create(path, CHUNK_SIZE)?,
            summary: Summary::default(),
            time: 0,
            stamped: false,
            totals: vec![0; layout.counters.len()],
            totals_are_new: false,
            gap_end: None,
            dropped_sends: HashSet::new(),
        })
    }

    pub fn write(&mut self, events: &[Event], layout: &Layout) -> io::Result<()> {
        if let (None, Some(first)) = (self.summary.span, events.first()) {
            self.summary.span = Some((first.time, first.time));
        }
        for event in events {
            self.close_gap_by(event.time)?;
            self.advance(event.time)?;
            self.event(&event.kind, layout);
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Summary> {
        self.close_gap_by(u64::MAX)?;
        let span = self.summary.span.map(|(first, _)| (first, self.time));
        let summary = Summary { events: self.chunks.events, span, ..self.summary };
        self.chunks.finish().map(|()| summary)
    }

    /// Advances to `time` unless that is earlier than the last event, and makes sure that the chunk
    /// has room for one more event.
    #[inline]
    fn advance(&mut self, time: u64) -> io::Result<()> {
        let new_chunk = self.chunks.make_room(LONGEST_EVENT)?;
        self.stamped &= !new_chunk && time <= self.time;
        self.time = self.time.max(time);
        Ok(())
    }

    #[inline]
    fn close_gap_by(&mut self, time: u64) -> io::Result<()> {
        if let Some(end) = self.gap_end.take_if(|end| *end <= time) {
            self.advance(end)?;
            self.next().record(event::MEASUREMENT, |f| f.byte(event::MEASUREMENT_ON));
        }
        Ok(())
    }

    /// Counts one event record, and gives the place to write it.
    #[inline]
    fn next(&mut self) -> &mut Encoder {
        if !std::mem::replace(&mut self.stamped, true) {
            self.chunks.out.byte(event::TIME).plain(self.time);
        }
        self.chunks.events += 1;
        &mut self.chunks.out
    }

    #[inline]
    fn event(&mut self, kind: &EventKind, layout: &Layout) {
        match *kind {
            EventKind::Enter(region) => self.frame(event::ENTER, region, &[]),
            EventKind::Exit(region) => self.frame(event::LEAVE, region, &[]),
            EventKind::Suspend(region) => self.frame(event::LEAVE, region, &[(ours::SUSPENDED, 1)]),
            EventKind::Resume { region, inclusive, exclusive } => {
                let so_far = [(ours::INCLUSIVE, inclusive), (ours::EXCLUSIVE, exclusive)];
                self.frame(event::ENTER, region, &so_far);
            }
            EventKind::Metric { metric, value } => {
                if let Ok(slot) = layout.counters.binary_search(&metric) {
                    (self.totals[slot], self.totals_are_new) = (value, true);
                }
            }
            EventKind::Value { name, value } => {
                self.next().record(event::METRIC, |f| {
                    f.narrow(layout.value_class(name)).byte(1).byte(value::DOUBLE);
                    f.wide(value.to_bits())
                });
            }
            EventKind::Send(message) => self.send(&message, layout),
            EventKind::Recv(message) => self.receive(&message, layout),
            EventKind::SendComplete(request) => self.end_request(event::ISEND_COMPLETE, request),
            EventKind::Cancelled(request) => self.end_request(event::REQUEST_CANCELLED, request),
            EventKind::RecvPosted(id) => _ = self.next().byte(event::IRECV_REQUEST).wide(id),
            EventKind::CollectiveBegin(0) => _ = self.next().record(event::COLLECTIVE_BEGIN, |f| f),
            EventKind::CollectiveBegin(request) => {
                self.next().record(event::ICOLLECTIVE_REQUEST, |f| f.wide(request));
            }
            EventKind::CollectiveEnd(collective) => self.collective(&collective, layout),
            EventKind::FlowOut(id) => self.parameter(ours::FLOW_OUT, id),
            EventKind::FlowIn(id) => self.parameter(ours::FLOW_IN, id),
            EventKind::Waited(wait) => self.waited(&wait, layout),
            EventKind::Poll(PollOutcome::Pending) => self.parameter(ours::POLL_PENDING, 0),
            EventKind::Poll(PollOutcome::Ready(age)) => self.parameter(ours::POLL_READY, age),
            EventKind::Poll(PollOutcome::Cancelled(age)) => {
                self.parameter(ours::POLL_CANCELLED, age);
            }
            EventKind::Polling(has_ended) => self.parameter(ours::POLLING, has_ended.into()),
            EventKind::Flush(length) => {
                let end = self.time.saturating_add(length);
                self.next().record(event::FLUSH, |f| f.plain(end));
            }
            EventKind::Gap(length) => self.gap(length),
        }
    }

    #[inline]
    fn frame(&mut self, id: u8, region: u32, attributes: &[(u32, u64)]) {
        if self.totals_are_new {
            self.counters();
        }
        self.next_with(attributes).byte(id).narrow(region);
    }

    /// Like [`Self::next`], for a record with these attributes.
    #[inline]
    fn next_with(&mut self, attributes: &[(u32, u64)]) -> &mut Encoder {
        let out = self.next();
        if !attributes.is_empty() {
            out.record(event::ATTRIBUTES, |f| {
                let f = f.narrow(attributes.len() as u32);
                attributes.iter().fold(f, |f, &(id, n)| f.narrow(id).byte(value::UINT64).wide(n))
            });
        }
        out
    }

    fn waited(&mut self, wait: &tau_model::Wait, layout: &Layout) {
        let mut details = vec![(ours::WAIT_KIND, wait.kind.code().into())];
        details.extend(wait.object.map(|name| (ours::WAITED_ON, layout.value_class(name).into())));
        details.extend(wait.released_by.map(|flow| (ours::RELEASED_BY, flow)));
        self.next_with(&details)
            .record(event::PARAMETER_UNSIGNED, |f| f.narrow(ours::WAITED).wide(wait.length));
    }

    fn counters(&mut self) {
        let totals = std::mem::take(&mut self.totals);
        self.next().record(event::METRIC, |f| {
            let f = f.narrow(0).byte(totals.len() as u8);
            totals.iter().fold(f, |f, &total| f.byte(value::UINT64).wide(total))
        });
        (self.totals, self.totals_are_new) = (totals, false);
    }

    fn send(&mut self, message: &Message, layout: &Layout) {
        if self.message([event::SEND, event::ISEND], message, layout) {
            self.summary.sends += 1;
        } else if message.request != 0 {
            self.dropped_sends.insert(message.request);
        }
    }

    fn receive(&mut self, message: &Message, layout: &Layout) {
        if self.message([event::RECV, event::IRECV], message, layout) {
            self.summary.receives += 1;
        } else if message.request != 0 {
            // The posting of this receive has been written already, and OTF2 requires every request
            // to end.
            self.next().byte(event::REQUEST_CANCELLED).wide(message.request);
        }
    }

    /// Writes one end of a message if the archive holds the other, and says whether it did.
    fn message(&mut self, [blocking, immediate]: [u8; 2], of: &Message, layout: &Layout) -> bool {
        let Some((rank, comm)) = layout.address(of.peer, of.communicator) else {
            self.summary.dropped += 1;
            return false;
        };
        self.next().record(if of.request == 0 { blocking } else { immediate }, |f| {
            f.narrow(rank).narrow(comm).narrow(of.tag as u32).wide(of.bytes);
            if of.request == 0 { f } else { f.wide(of.request) }
        });
        true
    }

    fn end_request(&mut self, id: u8, request: u64) {
        if self.dropped_sends.is_empty() || !self.dropped_sends.remove(&request) {
            self.next().byte(id).wide(request);
        }
    }

    fn collective(&mut self, of: &Collective, layout: &Layout) {
        let comm = layout.comm_id(of.communicator);
        let root = of.root.and_then(|node| layout.comms[comm as usize].rank_of(node));
        let id = if of.request == 0 { event::COLLECTIVE_END } else { event::ICOLLECTIVE_COMPLETE };
        self.next().record(id, |f| {
            f.byte(of.operation as u8).narrow(comm).narrow(root.unwrap_or(UNDEFINED));
            f.wide(of.sent).wide(of.received);
            if of.request == 0 { f } else { f.wide(of.request) }
        });
    }

    fn parameter(&mut self, id: u32, number: u64) {
        self.next().record(event::PARAMETER_UNSIGNED, |f| f.narrow(id).wide(number));
    }

    fn gap(&mut self, length: u64) {
        self.summary.has_gaps = true;
        if self.gap_end.is_none() {
            self.next().record(event::MEASUREMENT, |f| f.byte(event::MEASUREMENT_OFF));
        }
        self.gap_end = self.gap_end.max(Some(self.time.saturating_add(length)));
    }
}

//! Turns the records of one event file into the model's events.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tau_model::{Collective, Event, EventKind, Message, Operation, PollOutcome};

use super::catalog::{Catalog, Column, Comm};
use super::local::Local;
use crate::fields::Fields;
use crate::format::{UNDEFINED, event, ours, value};

pub struct Decoder {
    pub local: Local,
    /// How many records of each family were not modelled.
    pub skipped: BTreeMap<&'static str, u64>,
    catalog: Arc<Catalog>,
    node: u32,
    time: u64,
    /// Our own attributes, which belong to the next push, pop or wait.
    attributes: [Option<u64>; ours::ATTRIBUTES.len()],
    /// When measurement was switched off, or the time of the last event since then.
    off_since: Option<u64>,
}

impl Decoder {
    pub fn new(catalog: Arc<Catalog>, node: u32) -> Self {
        let (local, skipped, attributes) = Default::default();
        Self { local, skipped, catalog, node, time: 0, attributes, off_since: None }
    }

    /// Appends what one record means. `None` says that it is malformed.
    #[inline(always)]
    pub fn add(&mut self, id: u8, mut fields: Fields<'_>, out: &mut Vec<Event>) -> Option<()> {
        match id {
            event::TIME => self.time = self.time_of(fields.plain()?),
            event::ENTER => {
                let region = self.region(fields)?;
                match self.attributes[ours::INCLUSIVE as usize].take() {
                    None => self.emit(EventKind::Enter(region), out),
                    Some(inclusive) => {
                        let exclusive = self.attributes[ours::EXCLUSIVE as usize].take()?;
                        self.emit(EventKind::Resume { region, inclusive, exclusive }, out);
                    }
                }
            }
            event::LEAVE => match self.attributes[ours::SUSPENDED as usize].take() {
                None => self.emit(EventKind::Exit(self.region(fields)?), out),
                Some(_) => self.emit(EventKind::Suspend(self.region(fields)?), out),
            },
            event::ATTRIBUTES => self.note_attributes(fields)?,
            event::METRIC => self.metrics(fields, out)?,
            event::MEASUREMENT => self.measurement(fields, out)?,
            _ => match self.other(id, &mut fields)? {
                Ok(kind) => self.emit(kind, out),
                Err(family) => *self.skipped.entry(family).or_default() += 1,
            },
        }
        Some(())
    }

    #[inline(always)]
    fn emit(&mut self, kind: EventKind, out: &mut Vec<Event>) {
        if let Some(last) = &mut self.off_since {
            *last = self.time;
        }
        out.push(Event { time: self.time, kind });
    }

    #[inline]
    fn time_of(&self, tick: u64) -> u64 {
        self.catalog.clock.time(self.local.offsets.correct(tick))
    }

    #[inline(always)]
    fn region(&self, mut fields: Fields<'_>) -> Option<u32> {
        self.catalog.regions.get(self.local.regions.global(fields.narrow()?)).copied()
    }

    /// The event, or the family that the record is skipped as.
    #[inline(always)]
    fn other(&mut self, id: u8, f: &mut Fields<'_>) -> Option<Result<EventKind, &'static str>> {
        Some(Ok(match id {
            event::SEND | event::ISEND => return Some(self.message(id, f)?.map(EventKind::Send)),
            event::RECV | event::IRECV => return Some(self.message(id, f)?.map(EventKind::Recv)),
            event::ISEND_COMPLETE => EventKind::SendComplete(request(f)?),
            event::IRECV_REQUEST => EventKind::RecvPosted(request(f)?),
            event::REQUEST_CANCELLED => EventKind::Cancelled(request(f)?),
            event::COLLECTIVE_BEGIN => EventKind::CollectiveBegin(0),
            event::ICOLLECTIVE_REQUEST => EventKind::CollectiveBegin(request(f)?),
            event::COLLECTIVE_END | event::ICOLLECTIVE_COMPLETE => return self.collective(id, f),
            event::FLUSH => EventKind::Flush(self.time_of(f.plain()?).saturating_sub(self.time)),
            event::THREAD_CREATE => EventKind::FlowOut(self.thread_flow(f, "start")?),
            event::THREAD_BEGIN => EventKind::FlowIn(self.thread_flow(f, "start")?),
            event::THREAD_END => EventKind::FlowOut(self.thread_flow(f, "end")?),
            event::THREAD_WAIT => EventKind::FlowIn(self.thread_flow(f, "end")?),
            event::PARAMETER_UNSIGNED if self.catalog.is_ours => self.our_parameter(f)?,
            _ => return Some(Err(event::family(id))),
        }))
    }

    fn our_parameter(&mut self, fields: &mut Fields<'_>) -> Option<EventKind> {
        Some(match (fields.narrow()?, fields.wide()?) {
            (ours::FLOW_OUT, id) => EventKind::FlowOut(id),
            (ours::FLOW_IN, id) => EventKind::FlowIn(id),
            (ours::POLLING, has_ended) => EventKind::Polling(has_ended != 0),
            (ours::POLL_PENDING, _) => EventKind::Poll(PollOutcome::Pending),
            (ours::POLL_READY, age) => EventKind::Poll(PollOutcome::Ready(age)),
            (ours::POLL_CANCELLED, age) => EventKind::Poll(PollOutcome::Cancelled(age)),
            (ours::WAITED, length) => EventKind::Waited(self.wait(length)?),
            _ => return None,
        })
    }

    fn wait(&mut self, length: u64) -> Option<tau_model::Wait> {
        let [kind, class, released_by] = [ours::WAIT_KIND, ours::WAITED_ON, ours::RELEASED_BY]
            .map(|attribute| self.attributes[attribute as usize].take());
        let columns = class.and_then(|class| self.catalog.metrics.get(class.try_into().ok()?));
        let object = match columns.map(Vec::as_slice) {
            Some(&[Column::Value(name, _)]) => Some(name),
            _ => None,
        };
        let kind = tau_model::WaitKind::from_code(kind?.try_into().ok()?)?;
        Some(tau_model::Wait { length, kind, object, released_by })
    }

    #[inline]
    fn comm(&self, id: u32) -> Result<&Comm, &'static str> {
        let comm = self.catalog.comms.get(self.local.comms.global(id));
        comm.ok_or("inter-communicators and undefined communicators")
    }

    fn node_of(&self, comm: &Comm, rank: u32) -> Option<u32> {
        comm.nodes.as_ref().map_or(Some(self.node), |nodes| nodes.get(rank as usize).copied())
    }

    #[inline(always)]
    fn message(&self, id: u8, f: &mut Fields<'_>) -> Option<Result<Message, &'static str>> {
        let (rank, comm, tag, bytes) = (f.narrow()?, f.narrow()?, f.narrow()? as i32, f.wide()?);
        let request = if matches!(id, event::ISEND | event::IRECV) { request(f)? } else { 0 };
        Some(self.comm(comm).and_then(|comm| {
            let peer = self.node_of(comm, rank).ok_or("messages to undefined ranks")?;
            Ok(Message { peer, tag, communicator: Some(comm.id), bytes, request })
        }))
    }

    fn collective(&self, id: u8, f: &mut Fields<'_>) -> Option<Result<EventKind, &'static str>> {
        let (operation, comm, root) = (f.byte()?, f.narrow()?, f.narrow()?);
        let (sent, received) = (f.wide()?, f.wide()?);
        let request = if id == event::ICOLLECTIVE_COMPLETE { request(f)? } else { 0 };
        Some(self.comm(comm).and_then(|comm| {
            Ok(EventKind::CollectiveEnd(Collective {
                operation: Operation::from_number(operation).ok_or("unknown collectives")?,
                communicator: comm.id,
                root: self.node_of(comm, root).filter(|_| root != UNDEFINED),
                sent,
                received,
                request,
                is_loose: false,
            }))
        }))
    }

    /// A thread's sequence number is unique among the threads of its communicator.
    fn thread_flow(&self, fields: &mut Fields<'_>, edge: &str) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        (self.node, fields.narrow()?, fields.wide()?, edge).hash(&mut hasher);
        Some(hasher.finish())
    }

    fn note_attributes(&mut self, mut fields: Fields<'_>) -> Option<()> {
        if self.catalog.is_ours {
            for _ in 0..fields.narrow()? {
                let (id, _type, value) = (fields.narrow()?, fields.byte()?, fields.wide()?);
                *self.attributes.get_mut(id as usize)? = Some(value);
            }
        }
        Some(())
    }

    fn metrics(&self, mut fields: Fields<'_>, out: &mut Vec<Event>) -> Option<()> {
        let columns = self.catalog.metrics.get(self.local.metrics.global(fields.narrow()?))?;
        for &column in columns.iter().take(fields.byte()?.into()) {
            let (of_type, bits) = (fields.byte()?, fields.wide()?);
            let number = match of_type {
                value::DOUBLE => f64::from_bits(bits),
                value::INT64 => bits as i64 as f64,
                _ => bits as f64,
            };
            let kind = match column {
                Column::Total(metric, 1.0) if of_type == value::UINT64 => {
                    EventKind::Metric { metric, value: bits }
                }
                Column::Total(metric, factor) => {
                    EventKind::Metric { metric, value: (number * factor).round() as u64 }
                }
                Column::Value(name, factor) => EventKind::Value { name, value: number * factor },
            };
            out.push(Event { time: self.time, kind });
        }
        Some(())
    }

    /// A gap's length is known only when measurement is switched on again.
    fn measurement(&mut self, mut fields: Fields<'_>, out: &mut Vec<Event>) -> Option<()> {
        if fields.byte()? == event::MEASUREMENT_OFF {
            self.off_since = Some(self.time);
        } else if let Some(time) = self.off_since.take() {
            out.push(Event { time, kind: EventKind::Gap(self.time.saturating_sub(time)) });
        }
        Some(())
    }
}

/// OTF2 allows request 0, which the model keeps for blocking calls.
#[inline(always)]
fn request(fields: &mut Fields<'_>) -> Option<u64> {
    fields.wide().map(|request| if request == 0 { u64::MAX } else { request })
}

//! The tables of a trace. SQL is poor at pairing entries with exits, so a call is one row.

use std::collections::HashMap;
use std::path::Path;

use tau_model::{Collective, Event, EventKind, LocationId, Message, RegionId, Result, Run, Trace};
use tau_trace::Events;

use super::definitions;
use super::table::Kind::{Flag, Float, Integer, Text};
use super::table::{Table, cells};

/// Writes a trace, whose streams must nest, as Parquet tables under `out/trace`. The run comes
/// back with the problems met on the way.
pub fn write_trace(trace: Trace, out: &Path) -> Result<Run> {
    let (folder, mut run) = (out.join("trace"), trace.run);
    let mut tables = Tables::new(&folder);
    for (location, stream) in trace.streams.into_iter().enumerate() {
        let mut thread = Thread { id: run.locations[location].id, ..Thread::default() };
        let mut events = Events::new(stream);
        events.try_for_each(|event| thread.add(event, &run, &mut tables))?;
        events.finish(&mut run);
    }
    let Tables { calls, messages, collectives, values, counters, flows } = tables;
    [calls, messages, collectives, values, counters, flows]
        .into_iter()
        .try_for_each(Table::finish)?;
    definitions::write(&run, &folder)?;
    Ok(run)
}

struct Tables {
    calls: Table,
    messages: Table,
    collectives: Table,
    values: Table,
    counters: Table,
    flows: Table,
}

impl Tables {
    #[rustfmt::skip]
    fn new(folder: &Path) -> Self {
        let table = |name: &str, columns: &[_]| Table::by_location(&folder.join(name), columns);
        Self {
            calls: table("calls", &[
                ("region", Integer), ("caller", Integer), ("depth", Integer), ("start", Integer),
                ("duration", Integer), ("exclusive", Integer), ("resumed", Flag), ("suspended", Flag),
            ]),
            messages: table("messages", &[
                ("time", Integer), ("is_send", Flag), ("peer", Integer), ("tag", Integer),
                ("communicator", Integer), ("bytes", Integer), ("region", Integer),
            ]),
            collectives: table("collectives", &[
                ("start", Integer), ("duration", Integer), ("operation", Text),
                ("communicator", Integer), ("root", Integer),
                ("sent_bytes", Integer), ("received_bytes", Integer),
            ]),
            values: table("user_events", &[("time", Integer), ("name", Text), ("value", Float)]),
            counters: table("counters", &[("time", Integer), ("metric", Text), ("total", Integer)]),
            flows: table("flows", &[("time", Integer), ("flow", Integer), ("is_source", Flag)]),
        }
    }
}

struct Frame {
    region: RegionId,
    start: u64,
    in_callees: u64,
    resumed: bool,
}

/// What is open on one location.
#[derive(Default)]
struct Thread {
    id: LocationId,
    frames: Vec<Frame>,
    /// When each open collective began, by request.
    collectives: HashMap<u64, u64>,
}

impl Thread {
    fn add(&mut self, Event { time, kind }: Event, run: &Run, tables: &mut Tables) -> Result<()> {
        match kind {
            EventKind::Enter(region) | EventKind::Resume { region, .. } => {
                let resumed = kind != EventKind::Enter(region);
                self.frames.push(Frame { region, start: time, in_callees: 0, resumed });
                Ok(())
            }
            EventKind::Exit(_) => self.leave(time, false, &mut tables.calls),
            EventKind::Suspend(_) => self.leave(time, true, &mut tables.calls),
            EventKind::Send(message) => self.message(time, true, message, &mut tables.messages),
            EventKind::Recv(message) => self.message(time, false, message, &mut tables.messages),
            EventKind::CollectiveBegin(request) => {
                self.collectives.insert(request, time);
                Ok(())
            }
            EventKind::CollectiveEnd(end) => self.collective(time, end, &mut tables.collectives),
            EventKind::Value { name, value } => {
                tables.values.row_at(self.id, cells![time, &*run.value_names[name as usize], value])
            }
            EventKind::Metric { metric, value } => tables
                .counters
                .row_at(self.id, cells![time, &*run.metrics[metric as usize].name, value]),
            EventKind::FlowOut(flow) | EventKind::FlowIn(flow) => {
                // An id may use all 64 bits, and only has to equal itself.
                let flow = super::table::Cell::Integer(flow.cast_signed());
                tables
                    .flows
                    .row_at(self.id, cells![time, flow, matches!(kind, EventKind::FlowOut(_))])
            }
            _ => Ok(()),
        }
    }

    fn innermost(&self) -> Option<RegionId> {
        self.frames.last().map(|frame| frame.region)
    }

    fn leave(&mut self, time: u64, suspended: bool, calls: &mut Table) -> Result<()> {
        let Some(Frame { region, start, in_callees, resumed }) = self.frames.pop() else {
            return Ok(());
        };
        let duration = time.saturating_sub(start);
        if let Some(caller) = self.frames.last_mut() {
            caller.in_callees += duration;
        }
        let (depth, exclusive) = (self.frames.len() as u64, duration.saturating_sub(in_callees));
        calls.row_at(
            self.id,
            cells![region, self.innermost(), depth, start, duration, exclusive, resumed, suspended],
        )
    }

    fn message(&self, time: u64, is_send: bool, message: Message, table: &mut Table) -> Result<()> {
        let Message { peer, tag, communicator, bytes, .. } = message;
        table.row_at(
            self.id,
            cells![time, is_send, peer, tag, communicator, bytes, self.innermost()],
        )
    }

    fn collective(&mut self, time: u64, end: Collective, table: &mut Table) -> Result<()> {
        let Collective { operation, communicator, root, sent, received, request } = end;
        let start = self.collectives.remove(&request).unwrap_or(time);
        let (duration, operation) = (time.saturating_sub(start), format!("{operation:?}"));
        table.row_at(
            self.id,
            cells![start, duration, &*operation, communicator, root, sent, received],
        )
    }
}

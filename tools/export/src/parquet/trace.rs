//! The tables of a trace. SQL is poor at pairing entries with exits, so a call is one row.

use std::path::Path;

use rustc_hash::FxHashMap;
use tau_model::{
    Collective, Event, EventKind, LocationId, Message, RegionId, Result, Run, Trace, Wait,
};
use tau_trace::{CallStack, Events, Frame};

use super::definitions;
use super::table::Kind::{Flag, Float, Integer, Text};
use super::table::{Cell, Table, cells};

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
    let Tables { calls, messages, collectives, values, counters, flows, waits } = tables;
    [calls, messages, collectives, values, counters, flows, waits]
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
    waits: Table,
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
            waits: table("waits", &[
                ("start", Integer), ("duration", Integer), ("kind", Text), ("object", Text),
                ("region", Integer), ("flow", Integer),
            ]),
        }
    }
}

/// A flow's id may use all 64 bits. It only has to equal itself, so its sign does not matter.
fn flow_cell(id: u64) -> Cell<'static> {
    Cell::Integer(id.cast_signed())
}

/// What is open on one location.
#[derive(Default)]
struct Thread {
    id: LocationId,
    stack: CallStack,
    /// When each open collective began, by request.
    collectives: FxHashMap<u64, u64>,
}

impl Thread {
    fn add(&mut self, event: Event, run: &Run, tables: &mut Tables) -> Result<()> {
        if let Some(frame) = self.stack.follow(&event) {
            return self.call(&frame, &event, &mut tables.calls);
        }
        let Event { time, kind } = event;
        match kind {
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
                let is_source = matches!(kind, EventKind::FlowOut(_));
                tables.flows.row_at(self.id, cells![time, flow_cell(flow), is_source])
            }
            EventKind::Waited(wait) => self.wait(time, wait, run, &mut tables.waits),
            _ => Ok(()),
        }
    }

    fn innermost(&self) -> Option<RegionId> {
        self.stack.innermost().map(|frame| frame.region)
    }

    /// Adds the frame that `end` has just closed.
    fn call(&self, frame: &Frame, end: &Event, table: &mut Table) -> Result<()> {
        let (depth, times) = (self.stack.frames().len() as u64, frame.times(end.time));
        let suspended = matches!(end.kind, EventKind::Suspend(_));
        #[rustfmt::skip]
        return table.row_at(self.id, cells![
            frame.region, self.innermost(), depth, frame.began,
            times.inclusive, times.exclusive, frame.resumed, suspended,
        ]);
    }

    fn wait(&self, end: u64, wait: Wait, run: &Run, table: &mut Table) -> Result<()> {
        let object = wait.object.map(|name| &*run.value_names[name as usize]);
        let (start, flow) = (end.saturating_sub(wait.length), wait.released_by.map(flow_cell));
        table.row_at(
            self.id,
            cells![start, end - start, wait.kind.name(), object, self.innermost(), flow],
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
        let Collective { operation, communicator, root, sent, received, request, .. } = end;
        let start = self.collectives.remove(&request).unwrap_or(time);
        let (duration, operation) = (time.saturating_sub(start), format!("{operation:?}"));
        table.row_at(
            self.id,
            cells![start, duration, &*operation, communicator, root, sent, received],
        )
    }
}

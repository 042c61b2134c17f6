//! Turns the model's events into TAU's records.

use tau_model::text::escape_event;
use tau_model::{Event, EventKind, EventStream, Message, Problem, ProblemKind, Run, Trace};

use super::record::{FIRST_PARAMETER, pack, unpack};
use super::{Definition, Edf, Record, Recorded, Records, names, places};
use crate::events::count_problem;
use crate::stack::Step;

/// The events that every trace defines, as group, tag, name and kind. They are listed first.
const SPECIAL: [(&str, i32, &str, &str); 6] = [
    ("TRACER", 0, "EV_INIT", "none"),
    ("TRACER", 0, "FLUSH", "EntryExit"),
    ("TRACER", 0, "FLUSH_CLOSE", "none"),
    ("TRACER", 0, "WALL_CLOCK", "none"),
    ("TAU_MESSAGE", -7, "MESSAGE_SEND", "par"),
    ("TAU_MESSAGE", -8, "MESSAGE_RECV", "par"),
];
const INIT: u32 = 0;
const FLUSH: u32 = 1;
const CLOSE: u32 = 2;
const WALL_CLOCK: u32 = 3;
const SEND: u32 = 4;
const RECV: u32 = 5;
const FIRST_TIMER: u32 = SPECIAL.len() as u32;

impl From<Trace> for Records {
    fn from(Trace { run, streams, .. }: Trace) -> Self {
        let first_value = FIRST_TIMER + run.regions.len() as u32;
        let first_metric = first_value + run.value_names.len() as u32;
        let encode = |events| {
            let encoder = Encoder { first_value, first_metric, ..Encoder::default() };
            Box::new(Encoded { events, encoder }) as _
        };
        let places = places(run.locations.iter().map(|location| location.id));
        Self { edf: define(&run), places, streams: streams.into_iter().map(encode).collect(), run }
    }
}

fn define(run: &Run) -> Edf {
    let special =
        SPECIAL.map(|(group, tag, name, kind)| (group.to_owned(), tag, name.to_owned(), kind));
    let timers = run.regions.iter().map(|r| (names::group(r), 0, names::timer(r), "EntryExit"));
    let event =
        |tag, name: &str| ("TAUEVENT".to_owned(), tag, escape_event(name).into(), "TriggerValue");
    let values = run.value_names.iter().map(|name| event(0, name));
    let metrics = run.metrics.iter().skip(1).map(|metric| event(1, &metric.name));
    let all = special.into_iter().chain(timers).chain(values).chain(metrics).zip(1..);
    let definition = |((group, tag, name, kind), id): ((_, _, _, &str), _)| Definition {
        id,
        group,
        tag,
        name,
        kind: kind.to_owned(),
    };
    Edf { definitions: all.map(definition).collect(), ours: true }
}

#[derive(Default)]
struct Encoder {
    first_value: u32,
    first_metric: u32,
    /// The time of the last event. It is `None` before the thread's first record and after its
    /// last.
    time: Option<u64>,
    /// Readings that wait for their entry or exit, which TAU writes first.
    readings: Vec<Record>,
    flush_ends: Option<u64>,
    cut_values: u64,
    cut_messages: u64,
}

fn wall_clock(time: u64) -> Record {
    Record { time, position: WALL_CLOCK, parameter: (time / 1_000_000_000) as i64 }
}

impl Encoder {
    #[inline]
    fn encode(&mut self, &Event { time, kind }: &Event, out: &mut Vec<Record>) {
        let record = |position, parameter| Record { time, position, parameter };
        match self.time.replace(time) {
            None => out.extend([record(INIT, FIRST_PARAMETER), wall_clock(time)]),
            Some(before) if before < time => self.catch_up(time, out),
            Some(_) => {}
        }
        match (Step::of(&kind), kind) {
            (Step::Push(region), _) => out.push(record(FIRST_TIMER + region, 1)),
            (Step::Pop(region), _) => out.push(record(FIRST_TIMER + region, -1)),
            (_, EventKind::Metric { metric, value }) => {
                return self.readings.push(record(self.first_metric + metric - 1, value as i64));
            }
            (_, EventKind::Value { name, value }) => {
                self.cut_values += u64::from(value as i64 as f64 != value);
                out.extend(
                    [0, value as i64, 0].map(|value| record(self.first_value + name, value)),
                );
            }
            (_, EventKind::Send(message)) => out.push(record(SEND, self.pack(&message))),
            (_, EventKind::Recv(message)) => out.push(record(RECV, self.pack(&message))),
            (_, EventKind::Flush(length)) if self.flush_ends.is_none() => {
                self.flush_ends = Some(time.saturating_add(length));
                out.push(record(FLUSH, 1));
            }
            _ => return,
        }
        if !self.readings.is_empty() {
            out.append(&mut self.readings);
        }
    }

    /// Writes the pending readings and the end of a flush, now that time has moved on.
    #[inline]
    fn catch_up(&mut self, now: u64, out: &mut Vec<Record>) {
        if !self.readings.is_empty() {
            out.append(&mut self.readings);
        }
        if let Some(end) = self.flush_ends.take() {
            out.push(Record { time: end.min(now), position: FLUSH, parameter: -1 });
        }
    }

    fn pack(&mut self, message: &Message) -> i64 {
        let parameter = pack(message);
        let wanted = Message { communicator: None, request: 0, ..*message };
        self.cut_messages += u64::from(unpack(parameter) != wanted);
        parameter
    }

    fn close(&mut self, out: &mut Vec<Record>, problems: &mut Vec<Problem>) {
        let Some(time) = self.time.take() else { return };
        self.catch_up(time, out);
        out.extend([Record { time, position: CLOSE, parameter: 0 }, wall_clock(time)]);
        let values = "this format holds whole numbers only: a user event's value was cut to one";
        count_problem(problems, ProblemKind::Lost, self.cut_values, values);
        let messages = "this format holds tags below 65536 and lengths below 64 MiB: a message's wrapped around";
        count_problem(problems, ProblemKind::Lost, self.cut_messages, messages);
    }
}

struct Encoded {
    events: Box<dyn EventStream>,
    encoder: Encoder,
}

impl Recorded for Encoded {
    fn read(&mut self, out: &mut Vec<Record>, limit: usize, problems: &mut Vec<Problem>) {
        let (start, mut batch) = (out.len(), Vec::with_capacity(limit + 1));
        while out.len() == start {
            batch.clear();
            self.events.read(&mut batch, limit, problems);
            if batch.is_empty() {
                return self.encoder.close(out, problems);
            }
            batch.iter().for_each(|event| self.encoder.encode(event, out));
        }
    }
}

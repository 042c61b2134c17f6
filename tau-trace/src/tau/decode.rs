//! Turns TAU's records into the model's events.

use std::collections::BTreeSet;
use std::sync::Arc;

use tau_model::{
    Event, EventKind, EventStream, Location, Metric, Problem, ProblemKind, Process, RegionId, Run,
    Trace, Unit, ValueId,
};

use super::edf::Class;
use super::record::{Record, unpack};
use super::stream::RecordStream;
use super::{Archive, Edf, Thread, names};

/// What the records of a definition become.
#[derive(Clone, Copy)]
enum Meaning {
    Timer(RegionId),
    Value(ValueId),
    Metric(u32),
    Send,
    Recv,
    Flush,
    Marker,
    Metadata,
    Unknown,
}

impl Archive {
    /// Returns a function that opens the archive as a repaired trace.
    pub fn reopen(self) -> crate::Reopen {
        Box::new(move || Ok(crate::repair(self.clone().into_trace())))
    }

    /// The trace, not yet repaired.
    fn into_trace(self) -> Trace {
        let mut run = Run::new(self.name, vec![Metric::time()]);
        self.problems.into_iter().for_each(|problem| run.report(problem));
        let meanings = define(&self.edf, &mut run);
        let metadata: Vec<_> = self.edf.metadata().collect();
        for threads in
            self.threads.chunk_by(|a, b| a.id.node == b.id.node && a.id.context == b.id.context)
        {
            let process = run.processes.len();
            run.processes.push(process_of(threads, &metadata));
            let location =
                |thread: &Thread| Location { id: thread.id, process, ..Location::default() };
            run.locations.extend(threads.iter().map(location));
        }
        let estimated_events = self.threads.iter().map(|thread| thread.records.estimate()).sum();
        let decode = |thread: Thread| {
            let decoder = Decoder { meanings: Arc::clone(&meanings), ..Decoder::default() };
            Box::new(Decoded { records: thread.records, decoder, held: None, ended: false }) as _
        };
        let streams = self.threads.into_iter().map(decode).collect();
        Trace { run, fold_depth: 1, estimated_events, streams }
    }
}

fn process_of(threads: &[Thread], metadata: &[Option<(&str, &str)>]) -> Process {
    let listed: BTreeSet<_> = threads.iter().flat_map(|thread| thread.listed.iter()).collect();
    let items = listed.into_iter().filter_map(|&position| metadata[position as usize]);
    let mut process = Process {
        node: threads[0].id.node,
        context: threads[0].id.context,
        metadata: items.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        ..Process::default()
    };
    process.host = process.metadata("Hostname").unwrap_or_default().to_owned();
    process.pid = process.metadata("pid").and_then(|pid| pid.parse().ok()).unwrap_or(0);
    process.hide_secrets();
    process
}

/// Adds the definitions to `run` in the order of their ids, which is the order of their creation.
fn define(edf: &Edf, run: &mut Run) -> Arc<[Meaning]> {
    let mut meanings = vec![Meaning::Unknown; edf.definitions.len()];
    let mut definitions: Vec<_> = edf.definitions.iter().zip(edf.metadata()).enumerate().collect();
    definitions.sort_by_key(|(_, (definition, _))| definition.id);
    for (position, (definition, metadata)) in definitions {
        meanings[position] = match definition.class() {
            _ if metadata.is_some() => Meaning::Metadata,
            _ if definition.name == ".TAU <unknown event>" => Meaning::Unknown,
            Class::Timer => Meaning::Timer(run.intern_region(names::region(definition, edf.ours))),
            Class::Value => Meaning::Value(run.intern_value(&names::event(definition, edf.ours))),
            Class::Counter => {
                let name = names::event(definition, edf.ours);
                run.metrics.push(Metric { name, unit: Unit::Count });
                Meaning::Metric(run.metrics.len() as u32 - 1)
            }
            Class::Send => Meaning::Send,
            Class::Recv => Meaning::Recv,
            Class::Flush => Meaning::Flush,
            Class::Marker => Meaning::Marker,
            Class::Unknown => Meaning::Unknown,
        };
    }
    meanings.into()
}

#[derive(Default)]
struct Decoder {
    meanings: Arc<[Meaning]>,
    /// Whether the last event is an entry or an exit. TAU writes metric readings after those, and
    /// the model wants them before.
    takes_metrics: bool,
    /// TAU writes a user event as three records, with 0, the value and 0. This is how many of them
    /// have been seen.
    value_records: u8,
    flush_began: Option<u64>,
    /// The time of the last record, if it was a marker.
    marked: Option<u64>,
    backward: u64,
    unknown: u64,
}

impl Decoder {
    #[inline(always)]
    fn decode(&mut self, Record { time, parameter, position }: Record, out: &mut Vec<Event>) {
        let meaning = self.meanings[position as usize];
        self.backward += u64::from(self.marked.take().is_some_and(|marked| time < marked));
        if let (Meaning::Timer(region), 1 | -1) = (meaning, parameter) {
            let kind =
                if parameter == 1 { EventKind::Enter(region) } else { EventKind::Exit(region) };
            (self.takes_metrics, self.value_records) = (true, 0);
            out.push(Event { time, kind });
        } else {
            self.decode_other(meaning, time, parameter, out);
        }
    }

    fn decode_other(
        &mut self,
        meaning: Meaning,
        mut time: u64,
        parameter: i64,
        out: &mut Vec<Event>,
    ) {
        let kind = match meaning {
            Meaning::Metric(metric) => {
                let kind = EventKind::Metric { metric, value: parameter as u64 };
                match out.pop_if(|_| self.takes_metrics) {
                    Some(owner) => out.extend([Event { kind, ..owner }, owner]),
                    None => out.push(Event { time, kind }),
                }
                return;
            }
            Meaning::Value(name) => match (self.value_records, parameter) {
                (0, 0) => return self.value_records = 1,
                (2, 0) => return self.value_records = 0,
                (seen, _) => {
                    self.value_records = if seen == 1 { 2 } else { 0 };
                    EventKind::Value { name, value: parameter as f64 }
                }
            },
            Meaning::Send => EventKind::Send(unpack(parameter)),
            Meaning::Recv => EventKind::Recv(unpack(parameter)),
            Meaning::Flush if parameter > 0 => return self.flush_began = Some(time),
            Meaning::Flush => {
                let began = self.flush_began.take().unwrap_or(time).min(time);
                EventKind::Flush(std::mem::replace(&mut time, began) - began)
            }
            Meaning::Marker => return self.marked = Some(time),
            Meaning::Metadata => return,
            Meaning::Timer(_) | Meaning::Unknown => return self.unknown += 1,
        };
        self.takes_metrics = false;
        out.push(Event { time, kind });
    }
}

struct Decoded {
    records: RecordStream,
    decoder: Decoder,
    /// An entry or exit that ended a batch, and whose metrics may begin the next.
    held: Option<Event>,
    ended: bool,
}

impl Decoded {
    fn report(&self, problems: &mut Vec<Problem>) {
        let Decoder { backward, unknown, marked, .. } = self.decoder;
        let counted = [
            (
                backward,
                ProblemKind::Repaired,
                "time steps back after a start-up record, whose own time was ignored",
            ),
            (unknown, ProblemKind::Lost, "a record of an unknown kind was skipped"),
            (
                marked.is_none().into(),
                ProblemKind::Partial,
                "a thread's trace ends without its final record",
            ),
        ];
        for (count, kind, cause) in counted.into_iter().filter(|counted| counted.0 > 0) {
            problems.push(Problem { count, ..self.records.problem(kind, cause) });
        }
    }
}

impl EventStream for Decoded {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let start = out.len();
        while out.len() == start && !self.ended {
            out.reserve_exact(limit.min(crate::events::BATCH) + 1);
            out.extend(self.held.take());
            let decoder = &mut self.decoder;
            self.ended = !self.records.read(limit, problems, |record| decoder.decode(record, out));
            if self.ended {
                self.report(problems);
            } else if self.decoder.takes_metrics {
                self.held = out.pop();
            }
        }
    }
}

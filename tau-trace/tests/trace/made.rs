//! Traces made for the tests. Those of `tau-export` use this file too.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tau_model::EventKind::{self, Enter, Exit, Resume, Suspend};
use tau_model::{
    Event, Location, LocationId, Message, Metric, Process, Profile, ROOT_NAME, Region, Run, Trace,
    Unit,
};
use tau_trace::Events;

pub const ROOT: u32 = 0;
pub const A: u32 = 1;
pub const B: u32 = 2;
pub const C: u32 = 3;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        cases: 128,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn events(list: &[(u64, EventKind)]) -> Vec<Event> {
    list.iter().map(|&(time, kind)| Event { time, kind }).collect()
}

/// A run with one single-threaded node for each stream, and the regions `a` (IO), `b` and `c`.
pub fn raw(streams: Vec<Vec<Event>>) -> Trace {
    let cycles = Metric { name: "cycles".to_owned(), unit: Unit::Count };
    let mut run = Run::new("made", vec![Metric::time(), cycles]);
    for (name, group) in [(ROOT_NAME, "DEFAULT"), ("a", "IO"), ("b", "FIELD"), ("c", "FIELD")] {
        run.intern_region(
            Region { groups: vec![group.to_owned()], ..Region::named(name) }
                .with_inferred_meaning(),
        );
    }
    run.intern_value("residual");
    for process in 0..streams.len() {
        let id = LocationId { node: process as u32, ..LocationId::default() };
        run.processes.push(Process { node: id.node, ..Process::default() });
        run.locations.push(Location { id, process, ..Location::default() });
    }
    let estimated_events = streams.iter().map(|events| events.len() as u64).sum();
    let streams = streams.into_iter().map(|events| Box::new(events.into_iter()) as _).collect();
    Trace { run, fold_depth: 1, estimated_events, streams }
}

pub fn trace(streams: Vec<Vec<Event>>) -> Trace {
    tau_trace::repair(raw(streams))
}

/// Reads a trace to its end.
pub fn drain(trace: Trace) -> (Run, Vec<Vec<Event>>) {
    let mut run = trace.run;
    let read = |stream| {
        let mut events = Events::new(stream);
        let all = events.by_ref().collect();
        events.finish(&mut run);
        all
    };
    let streams = trace.streams.into_iter().map(read).collect();
    (run, streams)
}

pub fn profile(trace: Trace) -> Profile {
    Profile::collect(&mut tau_trace::fold(trace))
}

/// Each frame as (region, begin, end), in the order of their ends. Panics unless the frames nest
/// inside one root and time never steps back.
pub fn frames(events: &[Event]) -> Vec<(u32, u64, u64)> {
    assert!(events.is_sorted_by_key(|event| event.time));
    let (mut open, mut closed, mut root) = (Vec::new(), Vec::new(), None);
    for event in events {
        match event.kind {
            Enter(region) | Resume { region, .. } => {
                assert!(!open.is_empty() || region == *root.get_or_insert(region));
                open.push((region, event.time));
            }
            Exit(region) | Suspend(region) => {
                let (entered, began) = open.pop().expect("an open frame");
                assert_eq!(entered, region);
                closed.push((region, began, event.time));
            }
            _ => {}
        }
    }
    assert_eq!(open, []);
    closed
}

/// Sound events with recursion, metrics, values and messages, `tick` nanoseconds apart or more.
pub fn program(tick: u64) -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec((0..9u32, 0..5u64), 0..80).prop_map(move |steps| {
        let (mut time, mut open, mut list) = (tick, vec![ROOT], Vec::new());
        let mut add = |time: u64, kind| {
            if let Enter(_) | Exit(_) = kind {
                list.push((time, EventKind::Metric { metric: 1, value: 3 * time }));
            }
            list.push((time, kind));
        };
        add(time, Enter(ROOT));
        for (step, pause) in steps {
            time += pause * tick;
            let message = Message { tag: pause as i32, bytes: 70_000, ..Message::default() };
            let kind = match step {
                A..=C => Enter(*open.push_mut(step)),
                4 => EventKind::Value { name: 0, value: pause as f64 },
                5 if pause % 2 == 0 => EventKind::Send(message),
                5 => EventKind::Recv(message),
                _ if open.len() > 1 => Exit(open.pop().unwrap()),
                _ => continue,
            };
            add(time, kind);
        }
        open.into_iter().rev().for_each(|region| add(time + tick, Exit(region)));
        events(&list)
    })
}

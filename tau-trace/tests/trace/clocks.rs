//! Clocks with planted skew and drift. A message's length names it, which checks the result
//! without the matcher.

use std::collections::HashMap;

use proptest::prelude::*;
use tau_model::EventKind::{self, CollectiveBegin, CollectiveEnd, Recv, Send};
use tau_model::{Collective, Communicator, Event, Message, Operation, ProcessState, Trace};
use tau_trace::clocks::{self, Alignment};

use crate::made::{drain, raw, seeded};

const START: u64 = 1_790_000_000_000_000_000;
const STEP: u64 = 50_000_000;
const LATENCY: u64 = 2_000;

/// A job by the true clock.
struct Job {
    truth: Vec<Vec<Event>>,
    hosts: Vec<String>,
    /// The offset in nanoseconds and the drift in parts per million of each rank's clock.
    faults: Vec<(i64, i64)>,
    /// From when on the last rank's clock is how much further ahead.
    jump: (u64, u64),
}

impl Job {
    fn new(faults: &[(i64, i64)]) -> Self {
        let hosts = (0..faults.len()).map(|rank| format!("host{rank}")).collect();
        Self { truth: vec![Vec::new(); faults.len()], hosts, faults: faults.to_vec(), jump: (0, 0) }
    }

    fn add(&mut self, rank: usize, time: u64, kind: EventKind) {
        self.truth[rank].push(Event { time: START + time, kind });
    }

    /// Ten seconds of messages along `edges`, most of them slower than the latency.
    fn exchange(mut self, edges: &[(usize, usize)]) -> Self {
        let mut bytes = 0;
        for step in 0..200 {
            for (&(from, to), turn) in edges.iter().zip(0..) {
                bytes += 1;
                let time = step * STEP + turn * 200_000;
                let delay = LATENCY + bytes * 7919 % 13 * (bytes % 11) * 500;
                let message = |peer| Message { peer: peer as u32, bytes, ..Message::default() };
                self.add(from, time, Send(message(to)));
                self.add(to, time + delay, Recv(message(from)));
            }
        }
        self
    }

    fn barriers(mut self) -> Self {
        let operation = Operation::Barrier;
        let end = Collective {
            operation,
            communicator: 0,
            root: None,
            sent: 8,
            received: 8,
            request: 0,
            is_loose: false,
        };
        for step in 1..=20 {
            for rank in 0..self.truth.len() {
                self.add(rank, step * 10 * STEP - rank as u64 * 1_000_000, CollectiveBegin(0));
                self.add(rank, step * 10 * STEP + LATENCY, CollectiveEnd(end));
            }
        }
        self
    }

    fn recorded(&self) -> Trace {
        let mut streams = self.truth.clone();
        for (events, (offset, ppm)) in streams.iter_mut().zip(&self.faults) {
            for Event { time, .. } in events {
                *time = time.strict_add_signed(offset + (*time - START) as i64 * ppm / 1_000_000);
            }
        }
        let late = streams.last_mut().unwrap().iter_mut().filter(|e| e.time > START + self.jump.0);
        late.for_each(|event| event.time += self.jump.1);
        let mut trace = raw(streams);
        trace.run.processes.iter_mut().zip(&self.hosts).for_each(|(p, host)| p.host = host.clone());
        let members = (0..self.truth.len() as u32).collect();
        trace.run.communicators.push(Communicator { name: String::new(), members });
        tau_trace::repair(trace)
    }

    fn aligned(&self) -> (Alignment, Vec<String>, Vec<Vec<Event>>) {
        let alignment = clocks::align(self.recorded());
        let (run, events) = drain(alignment.apply(self.recorded()));
        assert!(events.iter().all(|events| events.is_sorted_by_key(|event| event.time)));
        (alignment, run.problems.into_iter().map(|problem| problem.text).collect(), events)
    }

    /// How far any time is from what rank 0's clock, had it no fault, would have shown.
    fn worst_error(&self, events: &[Vec<Event>]) -> u64 {
        let pairs = events.iter().flatten().zip(self.truth.iter().flatten());
        pairs.map(|(found, truth)| found.time.abs_diff(truth.time)).max().unwrap()
    }
}

/// The shortest time from a send to its receive.
fn fastest(events: &[Vec<Event>]) -> i64 {
    let mut delays = HashMap::<u64, i64>::new();
    for event in events.iter().flatten() {
        match event.kind {
            Send(message) => *delays.entry(message.bytes).or_default() -= event.time as i64,
            Recv(message) => *delays.entry(message.bytes).or_default() += event.time as i64,
            _ => {}
        }
    }
    delays.into_values().min().unwrap()
}

fn chain(ranks: usize) -> Vec<(usize, usize)> {
    (1..ranks).flat_map(|rank| [(rank - 1, rank), (rank, rank - 1)]).collect()
}

#[test]
fn skew_and_drift_are_recovered_within_the_reported_uncertainty() {
    let hour = 3_600_000_000_000;
    let job = Job::new(&[(0, 0), (5_000_000, 40), (-hour, -90), (30_000, 3)]).exchange(&chain(4));
    assert!(fastest(&drain(job.recorded()).1) < -hour);
    let (alignment, notes, events) = job.aligned();
    let uncertainty = alignment.uncertainty().unwrap();
    assert!(fastest(&events) >= 0);
    assert!(job.worst_error(&events) <= uncertainty.min(500), "{}", job.worst_error(&events));
    assert!((3 * LATENCY..5 * LATENCY).contains(&uncertainty), "{uncertainty}");
    assert!(alignment.error(2, 3) < 2 * LATENCY && alignment.error(3, 3) == 0);
    assert!(notes.len() == 1 && notes[0].contains("they now agree within"), "{notes:?}");
}

#[test]
fn collectives_alone_are_enough() {
    let job = Job::new(&[(0, 0), (-7_000_000, 25), (900_000_000, -60)]).barriers();
    let (alignment, _, events) = job.aligned();
    assert!(job.worst_error(&events) <= alignment.uncertainty().unwrap());
    // The ranks came a millisecond or two early, and no more can be known than that.
    assert!(alignment.uncertainty().unwrap() < 2_600_000);
}

#[test]
fn clocks_that_no_message_contradicts_are_left_alone() {
    let job = Job::new(&[(0, 0), (1_000, 0)]).exchange(&chain(2));
    let (alignment, notes, events) = job.aligned();
    assert_eq!((alignment.largest_correction(), notes.len()), (0, 0));
    assert_eq!(events, drain(job.recorded()).1);
    assert!(alignment.uncertainty().unwrap() >= 1_000);
}

#[test]
fn messages_one_way_are_put_in_order_but_bound_nothing() {
    let job = Job::new(&[(0, 0), (-5_000_000, -20)]).exchange(&[(0, 1)]);
    let (alignment, notes, events) = job.aligned();
    assert!(fastest(&events) >= 0 && alignment.uncertainty().is_none());
    assert!(notes[0].contains("unknown"), "{notes:?}");
}

#[test]
fn a_killed_process_is_aligned_with_its_own_host() {
    let mut job = Job::new(&[(0, 0), (0, 0), (0, 9)]).exchange(&chain(3));
    job.hosts.fill("one".to_owned());
    let mut run = job.recorded().run;
    assert!(!clocks::needed(&run));
    run.processes[2].state = ProcessState::Unfinished;
    assert!(clocks::needed(&run));
    let (alignment, _, events) = job.aligned();
    assert!(fastest(&events) >= 0 && alignment.error(1, 2) > 80_000);
}

#[test]
fn a_clock_that_jumps_is_reported() {
    let mut job = Job::new(&[(0, 0), (0, 0)]).exchange(&chain(2));
    job.jump = (100 * STEP + STEP / 2, 1_000_000);
    let (alignment, notes, events) = job.aligned();
    assert!((-600_000..0).contains(&fastest(&events)), "{}", fastest(&events));
    assert!(alignment.error(0, 1) >= fastest(&events).unsigned_abs());
    assert!(notes.iter().any(|note| note.contains("a clock jumped")), "{notes:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..seeded() })]

    /// In the ring no two ranks talk both ways, so only the whole cycle shows the drifts.
    #[test]
    fn no_message_arrives_before_it_was_sent(
        faults in prop::collection::vec((-50_000_000..50_000_000i64, -100..100i64), 3..9),
        is_ring: bool,
    ) {
        let ring: Vec<_> = (0..faults.len()).map(|r| (r, (r + 1) % faults.len())).collect();
        let job = Job::new(&faults).exchange(&if is_ring { ring } else { chain(faults.len()) });
        let (alignment, _, events) = job.aligned();
        prop_assert!(fastest(&events) >= 0, "{}", fastest(&events));
        prop_assert!(alignment.uncertainty().unwrap() < 40_000, "{:?}", alignment.uncertainty());
    }
}

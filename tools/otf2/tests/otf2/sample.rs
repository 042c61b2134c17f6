//! A seeded job that uses every kind of event.

use std::path::Path;

use tau_model::EventKind::*;
use tau_model::*;

pub struct Sample {
    pub run: Run,
    pub events: Vec<Vec<Event>>,
    random: fastrand::Rng,
    now: u64,
}

const TRACK: usize = 3;
const WORLD: CommunicatorId = 0;
/// Ranks 2 and 0, in that order.
const REVERSED: CommunicatorId = 1;

fn definitions() -> Run {
    let cpu_time = tau_model::Metric { name: "CPU_TIME".into(), unit: Unit::Nanoseconds };
    let mut run = Run::new("sample", vec![tau_model::Metric::time(), cpu_time]);
    let region = |name: &str, group: &str, role| Region {
        groups: vec![group.into()],
        role,
        ..Region::named(name)
    };
    for region in [
        region(ROOT_NAME, "DEFAULT", Role::Work),
        region("MPI_Sendrecv()", "MESSAGE", Role::Work),
        region("a \"b\"\n=> </script> é", "USER", Role::Task),
        region(&"long".repeat(100), "USER", Role::Idle),
        Region {
            function: "field::fill".into(),
            file: "src/field.rs".into(),
            line: 88,
            phase: true,
            ..region("field::fill<f64>", "FIELD", Role::Work)
        },
    ] {
        run.intern_region(region.with_inferred_meaning());
    }
    for &paradigm in tau_model::Paradigm::ALL {
        for &role in Role::ALL {
            let name = format!("{} {}", paradigm.name(), role.name());
            run.intern_region(Region { paradigm, ..region(&name, "USER", role) });
        }
    }
    run.intern_value("residual");
    for node in 0..3 {
        let metadata = vec![("Command Line".into(), "app \"x\"".into())];
        let host = format!("host{}", node / 2);
        run.processes.push(Process { node, host, metadata, ..Process::default() });
    }
    for (node, thread) in [(0, 0), (1, 0), (2, 0), (2, 70_000)] {
        run.locations.push(Location {
            id: LocationId { node, context: 0, thread },
            process: node as usize,
            name: format!("lane {thread}"),
            is_track: thread > 0,
            affinity: String::new(),
        });
    }
    run.communicators = vec![
        Communicator { name: "MPI_COMM_WORLD".into(), members: vec![0, 1, 2] },
        Communicator { name: "reversed".into(), members: vec![2, 0] },
    ];
    run
}

impl Sample {
    pub fn new(seed: u64, steps: u64) -> Self {
        let (random, now) = (fastrand::Rng::with_seed(seed), 1_790_000_000_000_000_000);
        let mut sample = Self { run: definitions(), events: vec![Vec::new(); 4], random, now };
        (0..4).for_each(|location| sample.add(location, &[Enter(0)]));
        (1..=steps).for_each(|step| sample.step(step));
        (0..4).for_each(|location| sample.add(location, &[Exit(0)]));
        sample
    }

    fn add(&mut self, location: usize, kinds: &[EventKind]) {
        for &kind in kinds {
            if matches!(kind, Enter(_) | Exit(_) | Suspend(_) | Resume { .. }) {
                let total = EventKind::Metric { metric: 1, value: self.now % (1 << 40) };
                self.events[location].push(Event { time: self.now, kind: total });
            }
            self.events[location].push(Event { time: self.now, kind });
            self.now += if let Gap(length) = kind { length } else { self.random.u64(0..3) * 500 };
        }
    }

    fn step(&mut self, request: u64) {
        let number = self.random.u64(..) >> self.random.u32(0..64);
        let (tag, anywhere) = (self.random.i32(..), self.random.usize(0..4));
        let message = |peer, communicator, request| {
            let communicator = Some(communicator);
            Message { peer, tag, communicator, bytes: number, request }
        };
        match request % 6 {
            0 => {
                self.add(0, &[Enter(1), Send(message(2, REVERSED, 0)), Exit(1)]);
                self.add(2, &[Enter(1), Recv(message(0, REVERSED, 0)), Exit(1)]);
            }
            1 => {
                self.add(1, &[Send(message(0, WORLD, request)), SendComplete(request)]);
                self.add(0, &[RecvPosted(request), Recv(message(1, WORLD, request))]);
                self.add(2, &[RecvPosted(request), Cancelled(request)]);
            }
            2 => self.collective(if self.now.is_multiple_of(1000) { request } else { 0 }, number),
            3 => {
                self.add(2, &[FlowOut(number)]);
                self.add(TRACK, &[Enter(3), Exit(3), Enter(2), FlowIn(number), Exit(2)]);
                let wait = tau_model::Wait {
                    length: number % 1000,
                    kind: *self.random.choice(tau_model::WaitKind::ALL).unwrap(),
                    object: self.random.bool().then_some(0),
                    released_by: self.random.bool().then_some(number),
                };
                self.add(anywhere, &[Waited(wait)]);
            }
            4 => {
                let resume = Resume { region: 4, inclusive: number, exclusive: number / 2 };
                self.add(anywhere, &[Enter(4), Poll(PollOutcome::Pending), Suspend(4)]);
                self.add(anywhere, &[resume, Poll(PollOutcome::Ready(number)), Exit(4)]);
            }
            _ => self.add(
                anywhere,
                &[Value { name: 0, value: f64::from(tag) / 4.0 }, Flush(7), Gap(90)],
            ),
        }
    }

    fn collective(&mut self, request: u64, sent: u64) {
        let (operation, root) = (Operation::Bcast, Some(2));
        let end = Collective {
            operation,
            communicator: REVERSED,
            root,
            sent,
            received: 8,
            request,
            is_loose: false,
        };
        for location in [0, 2] {
            self.add(location, &[CollectiveBegin(request), CollectiveEnd(end)]);
        }
    }

    pub fn write(&self, folder: &Path) -> Vec<Problem> {
        let mut writer = tau_otf2::Writer::create(folder, &self.run).unwrap();
        for (location, events) in self.events.iter().enumerate() {
            events.chunks(1000).for_each(|batch| writer.write(location, batch).unwrap());
        }
        writer.finish(&self.run).unwrap()
    }
}

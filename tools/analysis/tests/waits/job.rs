//! Simulates small parallel programs, so that every answer is known and any change can be made.

use std::collections::HashMap;

use tau_analysis::waits::{CriticalPath, Options, Waits, WhatIf};
use tau_model::EventKind::{self, Enter, Exit};
use tau_model::*;

pub const MS: u64 = 1_000_000;
/// How long a message or collective takes once everything is ready.
pub const LATENCY: u64 = 2_000;
const START: u64 = 1_790_000_000_000_000_000;

/// A message is named by its number, which is also its tag.
#[derive(Clone, Debug)]
pub enum Act {
    Work(&'static str, u64),
    /// Works in the timer that is open.
    Pass(u64),
    Begin(&'static str),
    End(&'static str),
    /// To a rank.
    Send(u32, i32),
    /// The same, but it does not return before its receive is posted.
    Ssend(u32, i32),
    /// From a rank.
    Recv(u32, i32),
    /// `MPI_Mprobe`, then `MPI_Mrecv`.
    ProbeAndRecv(u32, i32),
    Irecv(i32),
    Waitall(Vec<(u32, i32)>),
    /// Rank 0 is the root, where there is one.
    Together(Operation),
    FlowOut(u64),
    /// Idles until all these flows have come, and then runs a task that ends with a flow.
    Task(Vec<u64>, &'static str, u64, u64),
    /// Blocks for a flow.
    Await(u64),
    /// Blocks for all these flows and records that as a wait, with no timer around it.
    Block(WaitKind, Vec<u64>),
    /// Records a wait of this length that nobody ends.
    TimeOut(WaitKind, u64),
}

#[derive(Clone)]
pub struct Job {
    pub programs: Vec<Vec<Act>>,
    /// Whether the programs are threads of one process, and not ranks.
    pub threads: bool,
    /// A host for each rank, with its clock this many nanoseconds ahead. Without, they share one.
    pub skews: Vec<u64>,
}

/// A moment that others can wait for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Moment {
    Sent(i32),
    Posted(i32),
    Arrived(usize, usize),
    Flow(u64),
}

struct Simulation {
    run: Run,
    moments: HashMap<Moment, u64>,
    events: Vec<Vec<Event>>,
    /// The program being run, its clock, and the collectives that it has done.
    at: usize,
    now: u64,
    collectives: usize,
}

impl Job {
    pub fn ranks(count: u32, program: impl FnMut(u32) -> Vec<Act>) -> Self {
        Self { programs: (0..count).map(program).collect(), threads: false, skews: Vec::new() }
    }

    pub fn threads(programs: Vec<Vec<Act>>) -> Self {
        Self { programs, threads: true, skews: Vec::new() }
    }

    /// The same job with each call of a function changed.
    pub fn changed(&self, function: &str, change: impl Fn(u64) -> u64) -> Self {
        let mut job = self.clone();
        for act in job.programs.iter_mut().flatten() {
            if let Act::Work(name, time) | Act::Task(_, name, time, _) = act
                && *name == function
            {
                *time = change(*time);
            }
        }
        job
    }

    fn definitions(&self) -> Run {
        let mut run = Run::new("job", vec![Metric::time()]);
        for index in 0..self.programs.len() as u32 {
            let (node, thread) = if self.threads { (0, index) } else { (index, 0) };
            let host = format!("host{}", if self.skews.is_empty() { 0 } else { node });
            run.processes.extend((thread == 0).then(|| Process {
                node,
                host,
                ..Process::default()
            }));
            let id = LocationId { node, context: 0, thread };
            let is_track =
                matches!(self.programs[index as usize].first(), Some(Act::Task(_, "kernel", ..)));
            run.locations.push(Location {
                id,
                process: node as usize,
                is_track,
                ..Location::default()
            });
        }
        let members = (0..run.processes.len() as u32).collect();
        run.communicators.push(Communicator { name: "MPI_COMM_WORLD".into(), members });
        run
    }

    pub fn simulate(&self) -> (Run, Vec<Vec<Event>>) {
        let count = self.programs.len();
        let (run, moments, events) = (self.definitions(), HashMap::new(), vec![Vec::new(); count]);
        let mut sim = Simulation { run, moments, events, at: 0, now: 0, collectives: 0 };
        let framed = |acts: &Vec<Act>| {
            [&[Act::Begin(ROOT_NAME)], &acts[..], &[Act::End(ROOT_NAME)]].concat()
        };
        let programs: Vec<Vec<Act>> = self.programs.iter().map(framed).collect();
        let mut states = vec![(0, START, 0); count];
        while states.iter().zip(&programs).any(|(state, acts)| state.0 < acts.len()) {
            let before = (states.clone(), sim.moments.len());
            for (at, (state, acts)) in states.iter_mut().zip(&programs).enumerate() {
                while let Some(act) = acts.get(state.0) {
                    (sim.at, sim.now, sim.collectives) = (at, state.1, state.2);
                    let recorded = sim.events[at].len();
                    if sim.act(act).is_none() {
                        sim.events[at].truncate(recorded);
                        break;
                    }
                    *state = (state.0 + 1, sim.now, sim.collectives);
                }
            }
            assert!(before != (states.clone(), sim.moments.len()), "the job is deadlocked");
        }
        for (events, skew) in sim.events.iter_mut().zip(&self.skews) {
            events.iter_mut().for_each(|event| event.time += skew);
        }
        (sim.run, sim.events)
    }

    pub fn length(&self) -> u64 {
        self.simulate().1.iter().flatten().map(|event| event.time).max().unwrap() - START
    }

    pub fn waits(&self) -> Waits {
        let (run, events) = self.simulate();
        tau_analysis::waits::waits(&|| Ok(trace(&run, &events)), &Options::default(), &mut |_| {})
            .unwrap()
    }

    pub fn critical_path(&self, what_ifs: &[WhatIf]) -> CriticalPath {
        let (run, events) = self.simulate();
        tau_analysis::waits::critical_path(
            &|| Ok(trace(&run, &events)),
            &Options::default(),
            what_ifs,
        )
        .unwrap()
    }
}

pub fn trace(run: &Run, events: &[Vec<Event>]) -> Trace {
    let streams = events.iter().map(|events| Box::new(events.clone().into_iter()) as _).collect();
    tau_trace::repair(Trace { run: run.clone(), fold_depth: 1, estimated_events: 0, streams })
}

fn message(peer: u32, tag: i32, request: u64) -> Message {
    Message { peer, tag, communicator: Some(0), bytes: 8, request }
}

impl Simulation {
    fn record(&mut self, kind: EventKind) {
        self.events[self.at].push(Event { time: self.now, kind });
    }

    fn region(&mut self, name: &str) -> RegionId {
        let (paradigm, role) = match name {
            "idle" => (Paradigm::User, Role::Idle),
            "cudaStreamSynchronize" => (Paradigm::Gpu, Role::Wait),
            _ => (Paradigm::User, Role::Work),
        };
        let file = if name.starts_with("MPI_") { String::new() } else { format!("{name}.rs") };
        self.run.intern_region(
            Region { paradigm, role, file, line: 7, ..Region::named(name) }.with_inferred_meaning(),
        )
    }

    fn call(&mut self, name: &str, body: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let region = self.region(name);
        self.record(Enter(region));
        body(self)?;
        self.record(Exit(region));
        Some(())
    }

    fn pass(&mut self, time: u64) -> Option<()> {
        self.now += time;
        Some(())
    }

    fn note(&mut self, moment: Moment) {
        self.moments.insert(moment, self.now);
    }

    /// `None` if one of them has not been simulated yet.
    fn wait(&mut self, moments: impl IntoIterator<Item = Moment>) -> Option<()> {
        for moment in moments {
            self.now = self.now.max(*self.moments.get(&moment)?);
        }
        self.pass(LATENCY)
    }

    fn act(&mut self, act: &Act) -> Option<()> {
        match *act {
            Act::Work(name, time) => self.call(name, |s| s.pass(time)),
            Act::Begin(name) | Act::End(name) => {
                let region = self.region(name);
                self.record(if matches!(act, Act::Begin(_)) {
                    Enter(region)
                } else {
                    Exit(region)
                });
                Some(())
            }
            Act::Send(to, tag) | Act::Ssend(to, tag) => self.call("MPI_Send()", |s| {
                s.record(EventKind::Send(message(to, tag, 0)));
                s.note(Moment::Sent(tag));
                if matches!(act, Act::Ssend(..)) { s.wait([Moment::Posted(tag)]) } else { Some(()) }
            }),
            Act::Recv(from, tag) => self.call("MPI_Recv()", |s| {
                s.note(Moment::Posted(tag));
                s.wait([Moment::Sent(tag)])
                    .map(|()| s.record(EventKind::Recv(message(from, tag, 0))))
            }),
            Act::ProbeAndRecv(from, tag) => {
                self.note(Moment::Posted(tag));
                self.call("MPI_Mprobe()", |s| s.wait([Moment::Sent(tag)]))?;
                self.pass(100)?;
                self.call("MPI_Mrecv()", |s| {
                    s.pass(100).map(|()| s.record(EventKind::Recv(message(from, tag, 0))))
                })
            }
            Act::Irecv(tag) => self.call("MPI_Irecv()", |s| {
                s.record(EventKind::RecvPosted(tag as u64 + 1));
                s.note(Moment::Posted(tag));
                s.pass(100)
            }),
            Act::Waitall(ref all) => self.call("MPI_Waitall()", |s| {
                s.wait(all.iter().map(|&(_, tag)| Moment::Sent(tag)))?;
                let done = all.iter().map(|&(from, tag)| message(from, tag, tag as u64 + 1));
                done.for_each(|message| s.record(EventKind::Recv(message)));
                Some(())
            }),
            Act::Together(operation) => {
                self.call(&format!("MPI_{operation:?}()"), |s| s.collective(operation))
            }
            Act::FlowOut(id) => {
                self.record(EventKind::FlowOut(id));
                self.note(Moment::Flow(id));
                Some(())
            }
            Act::Task(ref needs, name, time, done) => {
                self.call("idle", |s| s.wait(needs.iter().map(|&id| Moment::Flow(id))))?;
                self.pass(10)?;
                self.call(name, |s| {
                    needs.iter().for_each(|&id| s.record(EventKind::FlowIn(id)));
                    s.pass(time)?;
                    s.act(&Act::FlowOut(done))
                })
            }
            Act::Block(kind, ref flows) => {
                let began = self.now;
                self.wait(flows.iter().map(|&id| Moment::Flow(id)))?;
                flows[1..].iter().for_each(|&id| self.record(EventKind::FlowIn(id)));
                let (length, object) = (self.now - began, Some(self.run.intern_value("SHARED")));
                self.record(EventKind::Waited(Wait {
                    length,
                    kind,
                    object,
                    released_by: Some(flows[0]),
                }));
                Some(())
            }
            Act::TimeOut(kind, length) => {
                self.pass(length)?;
                self.record(EventKind::Waited(Wait { length, kind, ..Wait::default() }));
                Some(())
            }
            Act::Pass(time) => self.pass(time),
            Act::Await(id) => self.call("join", |s| {
                s.wait([Moment::Flow(id)]).map(|()| s.record(EventKind::FlowIn(id)))
            }),
        }
    }

    fn collective(&mut self, operation: Operation) -> Option<()> {
        let (number, all) = (self.collectives, self.events.len());
        self.record(EventKind::CollectiveBegin(0));
        self.note(Moment::Arrived(number, self.at));
        let (needed, root) = match operation {
            Operation::Bcast => (1, Some(0)),
            Operation::Reduce => (if self.at == 0 { all } else { 0 }, Some(0)),
            Operation::Scan => (self.at, None),
            _ => (all, None),
        };
        self.wait((0..needed).map(|rank| Moment::Arrived(number, rank)))?;
        let end = Collective {
            operation,
            communicator: 0,
            root,
            sent: 8,
            received: 8,
            request: 0,
            is_loose: false,
        };
        self.record(EventKind::CollectiveEnd(end));
        self.collectives += 1;
        Some(())
    }
}

/// A row of ranks that each compute, and then exchange with their neighbours.
pub fn halo(ranks: u32, steps: u32, mut compute: impl FnMut(u32) -> Vec<Act>) -> Job {
    Job::ranks(ranks, |rank| {
        let neighbours = [rank.wrapping_sub(1), rank + 1].into_iter().filter(|&n| n < ranks);
        let step = |step| {
            let tag =
                |from: u32, to: u32| ((step * ranks + from) * 2 + u32::from(to > from)) as i32;
            let mut acts = compute(rank);
            acts.push(Act::Begin("exchange"));
            acts.extend(neighbours.clone().map(|from| Act::Irecv(tag(from, rank))));
            acts.extend(neighbours.clone().map(|to| Act::Send(to, tag(rank, to))));
            acts.push(Act::Waitall(neighbours.clone().rev().map(|n| (n, tag(n, rank))).collect()));
            acts.push(Act::End("exchange"));
            acts
        };
        (0..steps).flat_map(step).collect()
    })
}

/// Any mixture of work, messages and collectives, in an order that cannot deadlock.
pub fn random(seed: u64) -> Job {
    let mut random = fastrand::Rng::with_seed(seed);
    let ranks = random.u32(2..6);
    let mut job = Job::ranks(ranks, |_| Vec::new());
    for tag in 0..random.i32(1..60) {
        let from = random.u32(..ranks);
        let to = (from + random.u32(1..ranks)) % ranks;
        for rank in [from, to] {
            let name = random.choice(["a", "b", "c", "d", "e", "f", "g"]).unwrap();
            job.programs[rank as usize].push(Act::Work(name, random.u64(1..2000) * 4000));
        }
        let receive = match random.u32(..8) {
            0 => {
                use Operation::*;
                let operation = random.choice([Barrier, Allreduce, Bcast, Reduce]).unwrap();
                job.programs.iter_mut().for_each(|acts| acts.push(Act::Together(operation)));
                continue;
            }
            1 => vec![Act::ProbeAndRecv(from, tag)],
            2..5 => vec![Act::Irecv(tag), Act::Work("a", MS), Act::Waitall(vec![(from, tag)])],
            _ => vec![Act::Recv(from, tag)],
        };
        job.programs[from as usize].push(Act::Send(to, tag));
        job.programs[to as usize].extend(receive);
    }
    job
}

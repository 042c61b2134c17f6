//! Runs each algorithm on a pool of workers as soon as its inputs are there.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use tau::{Context, Dependency, Track};

use crate::device::Device;
use crate::graph::{Algorithm, Place};

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// The workers and the device. They stop when all clones of this are gone.
#[derive(Clone)]
pub struct Scheduler<'a> {
    jobs: Sender<Job<'a>>,
    device: Device<'a>,
    track: Track,
}

/// One event on its way through the graph.
struct Event<'a> {
    algorithms: &'a [Algorithm],
    launcher: Context,
    /// For each finished algorithm, the point that later ones can depend on.
    ends: Mutex<Vec<Option<Dependency>>>,
    finished: Sender<Dependency>,
}

impl<'a> Scheduler<'a> {
    pub fn start(threads: &'a Scope<'a, '_>, workers: u16) -> std::io::Result<Self> {
        let (jobs, queue) = channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        for number in 0..workers {
            let queue = Arc::clone(&queue);
            let next = move || queue.lock().ok()?.recv().ok();
            let work = move || std::iter::from_fn(next).for_each(|job| job());
            thread::Builder::new().name(format!("worker {number}")).spawn_scoped(threads, work)?;
        }
        Ok(Self { jobs, device: Device::start(threads), track: Track::new("device") })
    }

    /// Runs `algorithms` for one event. The first must be the only one without inputs, and the last
    /// the only one that no other depends on.
    pub fn process(&self, algorithms: &'a [Algorithm]) {
        tau::scope!("event");
        let (finished, end) = channel();
        let ends = Mutex::new(vec![None; algorithms.len()]);
        let event = Event { algorithms, launcher: Context::current(), ends, finished };
        self.schedule(&Arc::new(event), 0, Vec::new());
        wait_for(&end);
    }

    /// Runs `step` on a worker under the event's timers, and records a dependency on each of
    /// `after`.
    fn submit(
        &self,
        event: &Arc<Event<'a>>,
        after: Vec<Dependency>,
        step: impl FnOnce(&Self, &Arc<Event<'a>>) + Send + 'a,
    ) {
        let (scheduler, event) = (self.clone(), Arc::clone(event));
        let job = move || {
            after.into_iter().for_each(Dependency::met);
            event.launcher.run(|| step(&scheduler, &event));
        };
        self.jobs.send(Box::new(job)).expect("the workers outlive the scheduler");
    }

    fn schedule(&self, event: &Arc<Event<'a>>, index: usize, inputs: Vec<Dependency>) {
        self.submit(event, inputs, move |scheduler, event| {
            let algorithm = &event.algorithms[index];
            match algorithm.place {
                Place::Worker => {
                    let _call = algorithm.timer.scope();
                    thread::sleep(algorithm.work);
                }
                Place::DeviceAndWait => {
                    let (done, end) = channel();
                    scheduler.offload(algorithm, move |ran| _ = done.send(ran));
                    wait_for(&end);
                }
                Place::Device => return scheduler.acquire(event, index),
            }
            scheduler.complete(event, index);
        });
    }

    /// The first of an offloaded algorithm's three steps. The second is the device's, and the third
    /// is a new task, for whichever worker is free by then.
    fn acquire(&self, event: &Arc<Event<'a>>, index: usize) {
        let algorithm = &event.algorithms[index];
        tau::scope!(format!("acquire {}", algorithm.name));
        let (scheduler, event) = (self.clone(), Arc::clone(event));
        self.offload(algorithm, move |ran| {
            scheduler.submit(&event, vec![ran], move |scheduler, event| {
                tau::scope!(format!("produce {}", algorithm.name));
                scheduler.complete(event, index);
            });
        });
    }

    fn offload(&self, algorithm: &Algorithm, then: impl FnOnce(Dependency) + Send + 'a) {
        let kernel = self.track.enqueue(algorithm.timer);
        self.device.launch(algorithm.work, move |times| then(kernel.ran(times)));
    }

    /// Schedules the algorithms whose last missing input has just been made.
    fn complete(&self, event: &Arc<Event<'a>>, index: usize) {
        let end = Dependency::new();
        let mut ends = event.ends.lock().expect("no worker panics");
        ends[index] = Some(end);
        let readers = event.algorithms.iter().enumerate();
        for (reader, algorithm) in readers.filter(|(_, reader)| reader.inputs.contains(&index)) {
            if let Some(inputs) = algorithm.inputs.iter().map(|&input| ends[input]).collect() {
                self.schedule(event, reader, inputs);
            }
        }
        if index + 1 == ends.len() {
            event.finished.send(end).expect("the event is waited for");
        }
    }
}

fn wait_for(end: &Receiver<Dependency>) {
    tau::scope!("wait");
    end.recv().expect("no worker panics").met();
}

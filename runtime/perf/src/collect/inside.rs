//! Samples the process that it runs in, with a sampler on each thread.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use tau_model::samples::file::Start;
use tau_system::host::{self, Identity};

use super::budget::{Budget, Limits, Scope};
use super::collector::{Collector, Thread};
use super::files::{self, Cause};
use super::heap::{self, List, Text, text};
use super::sampler::{self, Sampler, Target};
use super::source::Source;
use super::task::Task;
use super::writer::Writer;
use super::{Timers, inner_blocking, sys};
use crate::Request;

pub use super::sys::{thread_cpu_time, thread_id, use_own_descriptors};

/// The shortest time between two searches for new threads. A thread that lives for less than this
/// would get no sample anyway.
const SEARCH_PAUSE: Duration = Duration::from_millis(1);
/// How often to search for new threads even if none was reported. The kernel does not report a
/// thread that was started by a thread without a sampler.
const SEARCH_PERIOD: Duration = Duration::from_secs(1);
/// The most threads that are sampled at once, whatever the limit on locked memory.
const MAX_SAMPLERS: usize = 1024;
/// Once half of the locked memory is taken, a thread gets a sampler only after it has used this
/// much CPU time. Hundreds of idle threads then leave the rest to those that work.
const BUSY_AFTER: Duration = Duration::from_millis(5);
/// The shortest time between two checks of the threads that have no sampler yet.
const BUSY_CHECK_PAUSE: Duration = Duration::from_millis(20);
/// The shortest time between two readings of the mappings, unless the size of the libraries' code has changed.
/// A reading takes about a millisecond, and some programs start thousands of threads a second.
const MAPS_PAUSE: Duration = Duration::from_millis(200);

const NO_MEMORY: &str = "samples are lost: memory is short";

/// The runtime, as the collector sees it.
pub trait Runtime: Timers + Sync {
    /// Gives a thread a reference to the head of its ring, which advances with each sample. `None`
    /// takes the reference back. Only that thread may read it, because the ring is unmapped when
    /// the thread has ended.
    fn lend(&self, tid: u32, head: Option<&'static AtomicU64>);

    /// Forgets the threads that have ended.
    fn sweep(&self, exists: &dyn Fn(u32) -> bool);

    /// Tells the user of something that went wrong.
    fn warn(&self, text: &str);

    /// Says that sampling has begun.
    fn began(&self);

    /// Whether it is time to end.
    fn is_ending(&self) -> bool;

    /// Calls `save` if the process may be about to end without further notice.
    fn save_if_asked(&self, save: &mut dyn FnMut());

    /// Whether a thread is one of the runtime's own, which gets no samples.
    fn is_own(&self, tid: u32) -> bool;

    /// The nanoseconds for which its adapters' threads have run.
    fn cpu_time_of_adapters(&self) -> u64 {
        0
    }

    /// If it takes looks, returns when to ask again, and calls `poll` for each thread that has lately
    /// been blocked in a call that is not recorded. `poll` gets a function that gives the thread's innermost node.
    fn poll_blocked(&self, _poll: &mut dyn FnMut(u32, &dyn Fn() -> u32)) -> Option<Duration> {
        None
    }
}

/// What to sample, and with how much memory. Making it allocates, but following it does not.
pub struct Plan {
    sources: Vec<Source>,
    stack: u32,
    budget: Budget,
    cpus: usize,
}

impl Plan {
    /// Calls `warn` for each source that cannot be sampled. Returns `None` if none can.
    pub fn new(request: &Request, mut warn: impl FnMut(String)) -> Option<Self> {
        let sources = Some(Source::all(request, &mut warn)).filter(|all| !all.is_empty())?;
        // Only its first call allocates.
        host::boot_id();
        Some(Self {
            budget: Budget::new(request, &sources, Scope::Thread, Limits::of_this_process()),
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            stack: request.stack,
            sources,
        })
    }
}

/// Samples until the runtime ends. It blocks the calling thread, which must not be the program's, and
/// should have [descriptors of its own](use_own_descriptors). With a `shared` file, it creates none in `folder`.
pub fn collect(plan: &Plan, folder: &Path, shared: Option<File>, runtime: &dyn Runtime) {
    let (before, start) =
        (Inside::cpu_time(runtime), Start { pid: std::process::id(), ..Start::default() });
    match Writer::create(folder.as_os_str().as_bytes(), shared, start) {
        Ok((writer, _)) => Inside {
            collector: Collector::new(&plan.sources, writer, plan.stack, runtime),
            runtime,
            plan,
            samplers: ManuallyDrop::default(),
            waiting: List::new(),
            warned: 0,
            maps_read: (Instant::now(), None),
        }
        .run(before),
        Err(_) if heap::has_failed() => runtime.warn(NO_MEMORY),
        Err(error) => {
            runtime.warn(&text!("no samples are taken: {}: {}", folder.display(), Cause(&error)))
        }
    }
}

/// Wakes the collector, so that it checks at once whether to stop. This works only if the calling
/// thread is being sampled.
pub fn wake() {
    sys::rewrite_thread_name();
}

/// The size of this process's executable mappings besides its program's, in KiB.
fn library_code_size() -> Option<u64> {
    host::with_kernel_text("/proc/thread-self/status", |status| {
        status.split_once("VmLib:")?.1.split_whitespace().next()?.parse().ok()
    })
}

struct Inside<'a> {
    collector: Collector<'a>,
    runtime: &'a dyn Runtime,
    plan: &'a Plan,
    /// These are never dropped, even in a panic, because running threads still read the ring heads.
    samplers: ManuallyDrop<List<Sampler>>,
    /// The threads that have no sampler yet, for want of locked memory.
    waiting: List<u32>,
    /// How many of the collector's notes have been passed to the runtime.
    warned: usize,
    /// When the mappings were last read, with the size of the libraries' code then.
    maps_read: (Instant, Option<u64>),
}

impl Inside<'_> {
    /// `before` is the CPU time that had been used when samples were asked for.
    fn run(mut self, before: [u64; 2]) {
        self.search();
        self.read_maps();
        self.runtime.began();
        let (mut searched, mut maps_are_stale) = (Instant::now(), false);
        let (mut checked, mut polls) = (searched, inner_blocking::Polls::new());
        while !self.runtime.is_ending() && !heap::has_failed() {
            let runtime = self.runtime;
            runtime.save_if_asked(&mut || {
                self.collector.save(&self.samplers, self.cpu_time_since(before))
            });
            let hung_up =
                self.collector.wait(self.samplers.iter().flat_map(Sampler::files), polls.due);
            self.collector.poll_if_due();
            let has_samples = |sampler: &Sampler| {
                sampler.samples.head().load(std::sync::atomic::Ordering::Relaxed)
                    != sampler.samples.tail()
            };
            // A thread may have loaded a library before it had a sampler.
            if maps_are_stale && self.samplers.iter().any(has_samples) && self.are_maps_due() {
                self.read_maps();
                maps_are_stale = false;
            }
            let changes = self.collector.drain(&self.samplers);
            polls.poll_if_due(&mut self.collector, runtime);
            self.close_samplers(&hung_up);
            self.collector.flush_if_due();
            let is_stale = self.samplers.is_empty() || searched.elapsed() > SEARCH_PERIOD;
            if changes.any_began || changes.lost_sideband || is_stale {
                std::thread::sleep(SEARCH_PAUSE.saturating_sub(searched.elapsed()));
                maps_are_stale |= self.search() | changes.lost_sideband;
                searched = Instant::now();
            }
            if !self.waiting.is_empty() && checked.elapsed() > BUSY_CHECK_PAUSE {
                maps_are_stale |= self.admit_busy_threads();
                checked = Instant::now();
            }
            self.forward_notes();
            if self.is_alone() {
                break;
            }
        }
        self.collector.finish(&self.samplers, self.cpu_time_since(before));
        if heap::has_failed() { self.runtime.warn(NO_MEMORY) } else { self.forward_notes() }
    }

    fn cpu_time_since(&self, before: [u64; 2]) -> [u64; 2] {
        let after = Self::cpu_time(self.runtime);
        [0, 1].map(|mode| after[mode].saturating_sub(before[mode]))
    }

    /// The CPU time of all threads but this one and the adapters'.
    fn cpu_time(runtime: &dyn Runtime) -> [u64; 2] {
        let [mut own, all] = [libc::RUSAGE_THREAD, libc::RUSAGE_SELF].map(sys::cpu_time);
        own[0] += runtime.cpu_time_of_adapters();
        [0, 1].map(|mode| all[mode].saturating_sub(own[mode]))
    }

    fn forward_notes(&mut self) {
        self.collector.notes[self.warned..].iter().for_each(|text| self.runtime.warn(text));
        self.warned = self.collector.notes.len();
    }

    /// Whether all of the program's threads have ended while the process lives on. That happens
    /// when the main thread calls `pthread_exit`.
    fn is_alone(&self) -> bool {
        let pid = std::process::id;
        self.samplers.is_empty()
            && self.collector.threads.keys().all(|tid| tid == pid())
            && Identity::of(pid()).is_none()
    }

    /// Closes the samplers of the threads that have ended. Each has two entries in `hung_up`.
    fn close_samplers(&mut self, hung_up: &[bool]) {
        let mut ended = hung_up.iter().step_by(2);
        self.samplers.retain(|sampler| match (ended.next(), sampler.target) {
            (Some(true), Target::Thread(tid)) => {
                self.collector.close(sampler);
                self.runtime.lend(tid, None);
                false
            }
            _ => true,
        });
    }

    /// Gives each new thread a sampler and forgets those that have ended. Says whether any was new.
    fn search(&mut self) -> bool {
        let (pid, mut any_is_new) = (std::process::id(), false);
        // A new thread may start another one before it has a sampler, and the kernel does not
        // report that. So search again, a few times, until nothing is new.
        for _ in 0..3 {
            let mut listed = files::numbers_in("/proc/self/task").unwrap_or_default();
            if listed.binary_search(&thread_id()).is_err() {
                self.collector.note("no samples are taken: /proc does not list the threads");
                break;
            }
            // Keep a thread while it has a sampler, because its last samples may still be in the
            // ring.
            let has_sampler =
                |tid| self.samplers.iter().any(|sampler| sampler.target == Target::Thread(tid));
            let exists = |tid| {
                listed.binary_search(&tid).is_ok()
                    || has_sampler(tid)
                    || Task::of(pid, tid).exists()
            };
            self.collector.threads.retain(exists);
            self.runtime.sweep(&exists);
            listed.retain(|&tid| {
                !self.runtime.is_own(tid) && self.collector.threads.get(tid).is_none()
            });
            if listed.is_empty() {
                break;
            }
            any_is_new = true;
            listed.iter().for_each(|&tid| self.add_thread(pid, tid));
        }
        any_is_new
    }

    fn locked(&self) -> usize {
        self.samplers.iter().map(|sampler| sampler.locked).sum()
    }

    fn add_thread(&mut self, pid: u32, tid: u32) {
        let name = Text::of(Task::of(pid, tid).text("comm").trim_end_matches('\n'));
        self.collector.threads.insert(tid, Thread::new(pid, name));
        let has_room =
            self.samplers.len() <= self.plan.cpus || self.locked() < self.plan.budget.total / 2;
        if !(has_room && self.open_sampler(tid)) {
            self.waiting.push(tid);
        }
    }

    /// Gives a sampler to each waiting thread that has worked. Says whether any got one.
    fn admit_busy_threads(&mut self) -> bool {
        let (mut waiting, before) = (std::mem::take(&mut self.waiting), self.samplers.len());
        waiting.retain(|&tid| match sys::thread_cpu_time(tid) {
            Some(time) if time < BUSY_AFTER => true,
            Some(_) if !self.open_sampler(tid) => {
                self.collector.note(&text!(
                    "some threads are not sampled: samples take only a share of `ulimit -l`, and \
                     follow at most {MAX_SAMPLERS} threads. Raise that limit"
                ));
                true
            }
            _ => false,
        });
        self.waiting = waiting;
        self.samplers.len() > before
    }

    /// Returns false if the budget has no room for another sampler now.
    fn open_sampler(&mut self, tid: u32) -> bool {
        let room =
            self.plan.budget.for_next_thread(self.locked(), self.samplers.len(), self.plan.cpus);
        let Some(room) = room.filter(|_| self.samplers.len() < MAX_SAMPLERS) else { return false };
        let open = |sizes| Sampler::open(Target::Thread(tid), self.collector.sources, sizes);
        match sampler::largest_that_opens(self.plan.budget.within(room), open) {
            Ok(sampler) => {
                #[allow(unsafe_code)]
                // SAFETY: the ring is unmapped only once its thread has ended, and the runtime lets
                // no other thread read the head.
                let head = unsafe { &*std::ptr::from_ref(sampler.samples.head()) };
                self.samplers.push(sampler);
                // If memory has run out, the ring may be gone.
                if let Some(sampler) = self.samplers.last().filter(|_| !heap::has_failed()) {
                    self.runtime.lend(tid, Some(head));
                    sampler.set_enabled(true);
                }
            }
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(error) => self
                .collector
                .note(&text!("some threads are not sampled: {}", &*sampler::explain(&error))),
        }
        true
    }

    fn are_maps_due(&self) -> bool {
        let (at, size) = self.maps_read;
        at.elapsed() > MAPS_PAUSE || size.is_none() || size != library_code_size()
    }

    /// Reads the process's current executable mappings.
    fn read_maps(&mut self) {
        self.maps_read = (Instant::now(), library_code_size());
        let maps = files::read("/proc/thread-self/maps").unwrap_or_default();
        let executable = |line| {
            let mut fields = <[u8]>::splitn(line, 6, |&byte| byte == b' ');
            let mut word = || std::str::from_utf8(fields.next()?).ok();
            let ((start, end), access, offset) = (word()?.split_once('-')?, word()?, word()?);
            let [start, end, offset] =
                [start, end, offset].map(|n| u64::from_str_radix(n, 16).ok());
            let path = fields.nth(2).unwrap_or_default().trim_ascii_start();
            access.contains('x').then_some((start?..end?, offset?, path))
        };
        for (range, offset, path) in maps.split(|&byte| byte == b'\n').filter_map(executable) {
            let pid = std::process::id();
            if !self
                .collector
                .address_spaces
                .get(pid)
                .is_some_and(|space| space.has(&range, offset))
            {
                self.collector.map(pid, range, offset, path);
            }
        }
    }
}

//! Samples the process that it runs in, with a tap on each thread.

use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use super::collector::{Collector, Thread};
use super::log::Log;
use super::source::Source;
use super::tap::{self, Tap, Target};
use super::task::Task;
use super::{Timers, sys};
use crate::Request;
use tau_model::samples::file::Start;
use tau_system::host::Identity;

pub use super::sys::thread_id;

/// The threads that [`collect`] occupies, with the caller's.
pub const THREADS: usize = 2;

/// A thread that ends sooner than this would have no sample anyway, so while threads begin in quick
/// succession they are looked for only this often.
const SEARCH_PAUSE: Duration = Duration::from_millis(1);
/// Nothing tells of the threads that one without a tap starts.
const SEARCH_ANYWAY: Duration = Duration::from_secs(1);
/// However much memory may be locked, no more threads than this are sampled at a time.
const MOST_TAPS: usize = 1024;
/// The threads beyond one for each CPU cannot all be busy, and get this much smaller rings.
const CROWDED: usize = 4;

/// The runtime, as the collector sees it.
pub trait Runtime: Timers + Sync {
    /// Lends a thread the head of its ring, which moves with each sample, or takes it back. Only
    /// that thread may read it: the ring goes away when the thread has ended.
    fn lend(&self, tid: u32, head: Option<&'static AtomicU64>);

    /// Forgets the threads that have ended.
    fn sweep(&self, exists: &dyn Fn(u32) -> bool);

    /// Tells the user of something that went wrong.
    fn warn(&self, text: &str);

    /// Says that sampling has begun.
    fn began(&self);

    /// Whether it is time to end.
    fn is_ending(&self) -> bool;

    /// Keeps the calling thread, a new one, out of the recording.
    fn hide_thread(&self);
}

/// Samples until the runtime ends. It blocks the calling thread, which must not be the program's.
///
/// The work is done on a further thread, which has its own descriptors. If the program's threads
/// all end, the C library exits on the last one, and that must be one that has the program's.
pub fn collect(request: &Request, folder: &Path, runtime: &dyn Runtime) {
    let waiting = thread_id();
    let work = || {
        runtime.hide_thread();
        sys::use_own_descriptors();
        let before = Inside::cpu_time();
        let sources = Source::all(request, &mut |text| runtime.warn(&text));
        if sources.is_empty() {
            return;
        }
        match Log::create(folder, Start { pid: std::process::id(), ..Start::default() }) {
            Ok((log, _)) => Inside {
                ring_sizes: tap::ring_sizes(&sources, request.stack),
                collector: Collector::new(sources, log, request.stack, runtime),
                runtime,
                own: [waiting, thread_id()],
                taps: ManuallyDrop::default(),
                cpus: std::thread::available_parallelism().map_or(1, usize::from),
                warned: 0,
            }
            .run(before),
            Err(error) => {
                runtime.warn(&format!("no samples are taken: {}: {error}", folder.display()))
            }
        }
    };
    if let Err(error) = sys::on_another_thread(c"tau-samples", &work) {
        runtime.warn(&format!("no samples are taken: no thread starts: {error}"));
    }
}

/// Makes the collector ask at once whether it is time to end, if the calling thread is sampled.
pub fn wake() {
    sys::restate_name();
}

struct Inside<'a> {
    collector: Collector<'a>,
    runtime: &'a dyn Runtime,
    /// The threads that are ours.
    own: [u32; THREADS],
    /// They outlive the collector, even in a panic: running threads go on reading the heads.
    taps: ManuallyDrop<Vec<Tap>>,
    ring_sizes: (usize, usize),
    cpus: usize,
    /// How many of the collector's notes the runtime has been told.
    warned: usize,
}

impl Inside<'_> {
    /// `before` is the CPU time that had been used when samples were asked for.
    fn run(mut self, before: [u64; 2]) {
        self.search();
        self.read_maps();
        self.runtime.began();
        let (mut searched, mut lacks_code) = (Instant::now(), false);
        while !self.runtime.is_ending() {
            let hung_up = self.collector.wait(self.taps.iter().flat_map(Tap::files));
            self.collector.look_if_due();
            let has_samples = |tap: &Tap| {
                tap.samples.head().load(std::sync::atomic::Ordering::Relaxed) != tap.samples.tail()
            };
            // A thread may have loaded a library before it had a tap.
            if lacks_code && self.taps.iter().any(has_samples) {
                self.read_maps();
                lacks_code = false;
            }
            let changes = self.collector.drain(&self.taps);
            self.close_taps(&hung_up);
            self.collector.flush_if_due();
            let is_stale = self.taps.is_empty() || searched.elapsed() > SEARCH_ANYWAY;
            if changes.any_began || changes.has_gap || is_stale {
                std::thread::sleep(SEARCH_PAUSE.saturating_sub(searched.elapsed()));
                lacks_code |= self.search() | changes.has_gap;
                searched = Instant::now();
            }
            self.pass_notes_on();
            if self.is_alone() {
                break;
            }
        }
        let after = Self::cpu_time();
        self.collector
            .finish(&self.taps, [0, 1].map(|mode| after[mode].saturating_sub(before[mode])));
        self.pass_notes_on();
    }

    /// The CPU time of all other threads.
    fn cpu_time() -> [u64; 2] {
        let [own, all] = [libc::RUSAGE_THREAD, libc::RUSAGE_SELF].map(sys::cpu_time);
        [0, 1].map(|mode| all[mode].saturating_sub(own[mode]))
    }

    fn pass_notes_on(&mut self) {
        self.collector.notes[self.warned..].iter().for_each(|text| self.runtime.warn(text));
        self.warned = self.collector.notes.len();
    }

    /// Whether the main thread has ended without ending the process, and all others too.
    fn is_alone(&self) -> bool {
        let pid = std::process::id;
        self.taps.is_empty()
            && self.collector.threads.keys().all(|&tid| tid == pid())
            && Identity::of(pid()).is_none()
    }

    /// Closes the taps of the threads that have ended. Each has two entries in `hung_up`.
    fn close_taps(&mut self, hung_up: &[bool]) {
        let mut ended = hung_up.iter().step_by(2);
        self.taps.retain(|tap| match (ended.next(), tap.target) {
            (Some(true), Target::Thread(tid)) => {
                self.collector.close(tap);
                self.runtime.lend(tid, None);
                false
            }
            _ => true,
        });
    }

    /// Gives each new thread a tap and forgets those that have ended. Says whether any was new.
    fn search(&mut self) -> bool {
        let (pid, mut any_is_new) = (std::process::id(), false);
        // A new thread may start another before it has its tap, and nothing tells of that one.
        for _ in 0..3 {
            let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
            let mut listed: Vec<u32> =
                entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
            listed.sort_unstable();
            if listed.binary_search(&self.own[0]).is_err() {
                self.collector
                    .note("no samples are taken: /proc does not list the threads".to_owned());
                break;
            }
            // Its last samples are in the ring for as long as a thread has a tap.
            let has_tap = |tid| self.taps.iter().any(|tap| tap.target == Target::Thread(tid));
            let exists = |tid| {
                listed.binary_search(&tid).is_ok() || has_tap(tid) || Task::of(pid, tid).exists()
            };
            self.collector.threads.retain(|&tid, _| exists(tid));
            self.runtime.sweep(&exists);
            listed
                .retain(|tid| !self.own.contains(tid) && !self.collector.threads.contains_key(tid));
            if listed.is_empty() {
                break;
            }
            any_is_new = true;
            listed.into_iter().for_each(|tid| self.open_tap(pid, tid));
        }
        any_is_new
    }

    fn open_tap(&mut self, pid: u32, tid: u32) {
        let name = Task::of(pid, tid).text("comm").trim_end_matches('\n').to_owned();
        self.collector.threads.insert(tid, Thread::new(pid, name));
        if self.taps.len() >= MOST_TAPS {
            return self
                .collector
                .note(format!("some threads are not sampled: more than {MOST_TAPS} ran at once"));
        }
        let (size, least) = self.ring_sizes;
        let size = if self.taps.len() > self.cpus { least.max(size / CROWDED) } else { size };
        match Tap::open(Target::Thread(tid), &self.collector.sources, size, least) {
            Ok(tap) => {
                #[allow(unsafe_code)]
                // SAFETY: the ring is unmapped only once its thread has ended, and the runtime lets
                // no other thread read the head.
                let head = unsafe { &*std::ptr::from_ref(tap.samples.head()) };
                self.runtime.lend(tid, Some(head));
                tap.set_enabled(true);
                self.taps.push(tap);
            }
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(error) => self
                .collector
                .note(format!("some threads are not sampled: {}", tap::explain(&error))),
        }
    }

    /// Learns where the process has code now.
    fn read_maps(&mut self) {
        let maps = std::fs::read("/proc/thread-self/maps").unwrap_or_default();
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
            if !self.collector.spaces.get(&pid).is_some_and(|space| space.has(&range, offset)) {
                self.collector.map(pid, range, offset, path);
            }
        }
    }
}

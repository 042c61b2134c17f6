//! What the rings of real samplers lock. There is one test, because it reads the process's maps.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use tau_perf::Request;
use tau_perf::collect::inside::{self, Runtime};
use tau_perf::collect::{Outside, Timers};

#[derive(Default)]
struct Recorder {
    sampled: Mutex<BTreeSet<u32>>,
    is_ending: AtomicBool,
}

impl Timers for Recorder {
    fn place(&self, tid: u32, _: Option<u64>) -> Option<u32> {
        self.sampled.lock().unwrap().insert(tid);
        Some(0)
    }
}

impl Runtime for Recorder {
    fn is_own(&self, tid: u32) -> bool {
        tid == inside::thread_id()
    }

    fn save_if_asked(&self, _: &mut dyn FnMut()) {}

    fn lend(&self, _: u32, _: Option<&'static AtomicU64>) {}
    fn sweep(&self, _: &dyn Fn(u32) -> bool) {}
    fn warn(&self, _: &str) {}
    fn began(&self) {}
    fn is_ending(&self) -> bool {
        self.is_ending.load(SeqCst)
    }
}

/// The size of each ring that this process has mapped.
fn rings() -> Vec<u64> {
    let size = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some(u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?)
    };
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().filter(|line| line.contains("[perf_event]")).filter_map(size).collect()
}

#[allow(unsafe_code)]
fn keep_to_one_cpu_and_lock_at_most(bytes: u64) {
    // SAFETY: zeros are an empty set, and each call only reads or writes the value that it is given.
    unsafe {
        let (mut set, mut limit): (libc::cpu_set_t, libc::rlimit64) = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        libc::getrlimit64(libc::RLIMIT_MEMLOCK, &mut limit);
        limit.rlim_cur = bytes.min(limit.rlim_max);
        assert_eq!(libc::setrlimit64(libc::RLIMIT_MEMLOCK, &limit), 0);
    }
}

#[test]
fn samplers_cover_only_allowed_cpus_and_working_threads_within_a_share_of_the_limit() {
    const IDLE_THREADS: usize = 300;
    let (folder, request) = (tempfile::tempdir().unwrap(), Request::read(|_| None, &mut vec![]));
    keep_to_one_cpu_and_lock_at_most(8 << 20);
    let outside = match Outside::begin(request.clone(), vec![], folder.path().join("outside"), 0) {
        Ok(outside) => outside,
        // The harness would capture `eprintln!`.
        Err(why) => return writeln!(std::io::stderr(), "SKIPPED: {why:?}").unwrap(),
    };
    assert_eq!(rings().len(), 2, "one CPU has a ring of samples and a side-band ring");
    outside.finish(false);

    let plan = inside::Plan::new(&request, drop).unwrap();
    let (recorder, end) = (Recorder::default(), Barrier::new(IDLE_THREADS + 1));
    let (was_sampled, locked) = std::thread::scope(|scope| {
        (0..IDLE_THREADS).for_each(|_| _ = scope.spawn(|| end.wait()));
        scope.spawn(|| inside::collect(&plan, folder.path(), None, &recorder));
        let worker = scope.spawn(|| {
            let (tid, began) = (inside::thread_id(), Instant::now());
            let is_sampled = || recorder.sampled.lock().unwrap().contains(&tid);
            while !is_sampled() && began.elapsed() < Duration::from_secs(60) {}
            (is_sampled(), rings().iter().sum::<u64>())
        });
        let seen = worker.join().unwrap();
        recorder.is_ending.store(true, SeqCst);
        end.wait();
        seen
    });
    assert!(was_sampled && locked <= 2 << 20, "{was_sampled} {locked}");
}

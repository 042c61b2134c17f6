//! The user events that TAU keeps about memory.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::Instant;

use tau::__private::adapter;

use crate::panics::contained;
use crate::{contexts, switches};

/// The header has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    Heap,
    Headroom,
    Footprint,
}

pub const FIGURES: [Figure; 3] = [Figure::Heap, Figure::Headroom, Figure::Footprint];

/// Bits for the figures that are recorded periodically, and for those that are switched off.
static TRACKED: AtomicU8 = AtomicU8::new(0);
static DISABLED: AtomicU8 = AtomicU8::new(0);
/// When tracking began, and in milliseconds its period and how long after its beginning it last recorded.
static BEGAN: OnceLock<Instant> = OnceLock::new();
static PERIOD: AtomicU64 = AtomicU64::new(10_000);
static LATEST: AtomicU64 = AtomicU64::new(0);

impl Figure {
    fn bit(self) -> u8 {
        1 << self as u8
    }

    pub fn track(self) {
        BEGAN.get_or_init(Instant::now);
        TRACKED.fetch_or(self.bit(), Relaxed);
        switches::mark_special();
    }

    pub fn enable(self, is_enabled: bool) {
        match is_enabled {
            true => DISABLED.fetch_and(!self.bit(), Relaxed),
            false => DISABLED.fetch_or(self.bit(), Relaxed),
        };
    }

    pub fn record(self) {
        if DISABLED.load(Relaxed) & self.bit() != 0 || !adapter::is_recording() {
            return;
        }
        let own = |key| kilobytes("/proc/self/status", key);
        let record = |name, value: Option<f64>| value.map(|it| contexts::record_both(name, it));
        match self {
            Self::Heap => heap()
                .or_else(|| own("RssAnon:"))
                .map(|it| contexts::record("Heap Memory Used (KB)", it)),
            Self::Headroom => {
                record("Memory Headroom Left (MB)", headroom().map(|it| (it / 1024.0).floor()))
            }
            Self::Footprint => {
                record("Peak Memory Usage Resident Set Size (VmHWM) (KB)", own("VmHWM:"));
                record("Memory Footprint (VmRSS) (KB)", own("VmRSS:"))
            }
        };
    }
}

pub fn set_period(seconds: i32) {
    PERIOD.store(1000 * seconds.max(1) as u64, Relaxed);
}

/// Timers call this as they start and stop. A signal, which TAU uses, would cut the program's sleeps short.
pub fn record_if_due() {
    let Some(began) = BEGAN.get() else { return };
    let (now, period) = (began.elapsed().as_millis() as u64, PERIOD.load(Relaxed));
    let next = |latest: u64| (now >= latest + period).then_some(now - now % period);
    if LATEST.fetch_update(Relaxed, Relaxed, next).is_ok() {
        let tracked = FIGURES.into_iter().filter(|it| TRACKED.load(Relaxed) & it.bit() != 0);
        contained(|| tracked.for_each(Figure::record));
    }
}

/// The number after `key` in one of the kernel's small files.
fn kilobytes(path: &str, key: &str) -> Option<f64> {
    let mut text = [0; 4096];
    let length = std::io::Read::read(&mut std::fs::File::open(path).ok()?, &mut text).ok()?;
    let after = text[..length]
        .split(|&byte| byte == b'\n')
        .find_map(|line| line.strip_prefix(key.as_bytes()))?;
    str::from_utf8(after).ok()?.split_whitespace().next()?.parse().ok()
}

/// The kilobytes that glibc's allocator has handed out.
fn heap() -> Option<f64> {
    /// The fields of `struct mallinfo2`.
    #[repr(C)]
    struct Figures([usize; 10]);
    const MAPPED: usize = 4;
    const IN_USE: usize = 7;
    // SAFETY: where the function exists it has this type. It is looked up, since glibc before 2.33 lacks it.
    let ask: Option<extern "C" fn() -> Figures> =
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"mallinfo2".as_ptr())) };
    let Figures(bytes) = ask?();
    Some((bytes[MAPPED] + bytes[IN_USE]) as f64 / 1024.0)
}

/// The kilobytes that the host has available, or fewer if `ulimit -v` leaves fewer.
fn headroom() -> Option<f64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call only fills it in.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    let unused = limit.rlim_cur as f64 / 1024.0 - kilobytes("/proc/self/status", "VmSize:")?;
    Some(kilobytes("/proc/meminfo", "MemAvailable:")?.min(unused).max(0.0))
}

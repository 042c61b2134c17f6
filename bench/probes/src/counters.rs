//! What a call costs with metrics other than time, beside two raw reads of the same metrics.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::os::fd::AsFd;

use tau_model::metrics::Plain;
use tau_perf::metrics::{self, Source};
use tau_perf::{Attr, Machine};
use tau_testkit::bench::report;

use crate::harness::*;

/// The events of each list make one group.
const LISTS: [&str; 4] = [
    "CPU_TIME",
    "page-faults",
    "page-faults,minor-faults,major-faults,task-clock",
    "cycles,instructions",
];

/// `PERF_FORMAT_GROUP`, `PERF_FORMAT_TOTAL_TIME_ENABLED` and `PERF_FORMAT_TOTAL_TIME_RUNNING`: one
/// read gives all counts, and the two times that are needed to scale them.
const READ_FORMAT: u64 = 0b1011;

pub fn all() {
    for list in LISTS {
        if let Err(why) = sources(list) {
            println!("{list} is not measured: {why}");
            continue;
        }
        let folder = tau_testkit::scratch();
        let mut part = crate::this_program(folder.path());
        part.args(["--counters", list]).env("TAU_METRICS", format!("TIME,{list}"));
        assert!(part.status().expect("this program starts").success(), "{list} failed");
    }
}

fn sources(list: &str) -> Result<Vec<Source>, tau_perf::Refusal> {
    let machine = Machine::this();
    metrics::split(list, &machine).iter().map(|name| Source::named(name, &machine)).collect()
}

pub fn part(list: &str) {
    let sources = sources(list).expect("they have just opened");
    let group = open(&sources);
    let raw = match sources[..] {
        [Source::Plain(Plain::CpuTime)] => calling(|| twice(cpu_time)),
        _ => {
            calling(|| twice(|| _ = black_box((&group[0]).read(&mut [0; 64]).expect("a reading"))))
        }
    };
    let rounds = Rounds::of(&mut [calling(crate::cases::plain), raw, calling(bare_floor)]);
    report(list, rounds.ratio(0, 1), "x two raw reads", 1.1);
    show("  a call", rounds.ns(0), "ns");
    show("  a call", rounds.ratio(0, 2), "bare floors");
    show("  two raw reads", rounds.ns(1), "ns");
}

/// The events as one group, the leader first.
fn open(sources: &[Source]) -> Vec<File> {
    let mut group = Vec::<File>::new();
    for source in sources {
        let Source::Perf(event) = source else { continue };
        let attr = Attr { read_format: READ_FORMAT, ..event.attrs[0] };
        let event = tau_perf::sys::open(&attr, 0, -1, group.first().map(File::as_fd));
        group.push(event.expect("it has just opened").into());
    }
    // Members that join a running group begin to count when the thread next wakes.
    std::thread::sleep(std::time::Duration::from_millis(1));
    group
}

#[inline(never)]
fn twice(read: impl Fn()) {
    read();
    black_box(());
    read();
}

fn cpu_time() {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
}

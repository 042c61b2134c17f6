//! The speed and memory of `tau waits`, on an OTF2 archive of 1,000 ranks on 32 hosts.
//!
//! The job does little but communicate, and nearly every exchange and allreduce has a wait to be
//! traced back. The argument is the number of events; memory is also shown for a tenth of that.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use tau_analysis::waits::Options;
use tau_model::EventKind::*;
use tau_model::*;
use tau_testkit::bench::{bare_floor_ns, median, peak_megabytes, report};
use tau_testkit::{scratch, stdout_of};

const RANKS: usize = 1000;
const SLOW_RANK: usize = 16;
const EVENTS_PER_STEP: u64 = 32;
const NAMES: [&str; 10] = [
    ROOT_NAME,
    "step",
    "apply",
    "pack",
    "exchange",
    "dot",
    "MPI_Irecv()",
    "MPI_Isend()",
    "MPI_Waitall()",
    "MPI_Allreduce()",
];
/// In nanoseconds: the work between two events, and a message's way.
const TICK: u64 = 100;
const LATENCY: u64 = 3000;

/// When each rank ended `apply` in one step, and when the step's allreduce ended.
struct Step {
    applied: Vec<u64>,
    end: u64,
}

fn neighbours(rank: usize) -> [usize; 2] {
    [(rank + RANKS - 1) % RANKS, (rank + 1) % RANKS]
}

impl Step {
    fn exchanged(&self, rank: usize) -> u64 {
        let [left, right] = neighbours(rank).map(|neighbour| self.applied[neighbour]);
        left.max(right).max(self.applied[rank]) + 20 * TICK + LATENCY
    }

    /// An even step has no work, as when a job starts and stops.
    fn after(start: u64, is_even: bool, random: &mut fastrand::Rng) -> Self {
        let work = |rank| if rank == SLOW_RANK { 1_500_000 } else { 1_000_000 };
        let applied = (0..RANKS).map(|rank| match is_even {
            true => start + 10 * TICK,
            false => start + work(rank) + random.u64(..50_000),
        });
        let step = Self { applied: applied.collect(), end: 0 };
        let last = (0..RANKS).map(|rank| step.exchanged(rank)).max().unwrap();
        Self { end: last + 20 * TICK + LATENCY, ..step }
    }

    /// Each list of events begins at its time, or where the one before ended.
    fn events(&self, rank: usize, now: &mut u64, out: &mut Vec<Event>) {
        let [left, right] = neighbours(rank).map(|peer| peer as u32);
        let halo =
            |peer, request| Message { peer, tag: 7, communicator: Some(0), bytes: 4096, request };
        let operation = Operation::Allreduce;
        let sum = Collective {
            operation,
            communicator: 0,
            root: None,
            sent: 8,
            received: 8,
            request: 0,
            is_loose: false,
        };
        let completions =
            [Recv(halo(left, 1)), Recv(halo(right, 2)), SendComplete(3), SendComplete(4)];
        for (time, kinds) in [
            (0, &[Enter(1), Enter(2)][..]),
            (self.applied[rank], &[Exit(2), Enter(3), Exit(3), Enter(4)]),
            (0, &[Enter(6), RecvPosted(1), Exit(6), Enter(6), RecvPosted(2), Exit(6)]),
            (0, &[Enter(7), Send(halo(left, 3)), Exit(7), Enter(7), Send(halo(right, 4)), Exit(7)]),
            (0, &[Enter(8)]),
            (self.exchanged(rank), &completions),
            (0, &[Exit(8), Exit(4), Enter(5), Enter(9), CollectiveBegin(0)]),
            (self.end, &[CollectiveEnd(sum), Exit(9), Exit(5), Exit(1)]),
        ] {
            *now = time.max(*now);
            for &kind in kinds {
                out.push(Event { time: *now + skew(rank), kind });
                *now += TICK;
            }
        }
    }
}

fn skew(rank: usize) -> u64 {
    rank as u64 / 32 * 400_000
}

fn definitions() -> Run {
    let mut run = Run::new("halo", vec![tau_model::Metric::time()]);
    NAMES
        .iter()
        .for_each(|name| _ = run.intern_region(Region::named(*name).with_inferred_meaning()));
    for process in 0..RANKS {
        let (node, host) = (process as u32, format!("host{}", process / 32));
        run.processes.push(Process { node, host, ..Process::default() });
        let id = LocationId { node, ..LocationId::default() };
        run.locations.push(Location { id, process, ..Location::default() });
    }
    let members = (0..RANKS as u32).collect();
    run.communicators.push(Communicator { name: "MPI_COMM_WORLD".into(), members });
    run
}

fn write(folder: &Path, events: u64) {
    const START: u64 = 1 << 60;
    let count = (events / RANKS as u64 / EVENTS_PER_STEP).max(3);
    let (mut random, mut steps) = (fastrand::Rng::with_seed(8), Vec::<Step>::new());
    for number in 0..count {
        let start = steps.last().map_or(START, |step| step.end);
        steps.push(Step::after(start, number == 0 || number + 1 == count, &mut random));
    }
    let run = definitions();
    let mut writer = tau_otf2::Writer::create(folder, &run).unwrap();
    let mut out = Vec::new();
    for rank in 0..RANKS {
        let mut now = START;
        out.clear();
        steps.iter().for_each(|step| step.events(rank, &mut now, &mut out));
        writer.write(rank, &out).unwrap();
    }
    writer.finish(&run).unwrap();
}

/// Runs in a process of its own, so that the peak of memory is the analysis's.
fn measure(folder: &Path) {
    let open = || tau_trace::open(folder);
    let events = open().unwrap().estimated_events;
    let once = |_| {
        let (floor, began) = (bare_floor_ns(), Instant::now());
        let waits = tau_analysis::waits::waits(&open, &Options::default(), &mut |_| {}).unwrap();
        let floors = began.elapsed().as_nanos() as f64 / events as f64 / floor;
        let cause = &waits.causes[0];
        assert_eq!(
            (&*cause.function.name, cause.ranks.to_string()),
            ("apply", SLOW_RANK.to_string())
        );
        assert_eq!(waits.overview.messages, events / EVENTS_PER_STEP * 2);
        floors
    };
    let floors = median((0..3).map(once).collect());
    report(&format!("waits in {events} events of 1,000 ranks"), floors, "bare floors", 5.0);
    report("  its memory", peak_megabytes(), "MB", 150.0);
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["write", folder, events] => write(folder.as_ref(), events.parse().unwrap()),
        ["measure", folder] => measure(folder.as_ref()),
        [events] => {
            for share in [10, 1] {
                let folder = scratch();
                write(folder.path(), events.parse::<u64>().unwrap() / share);
                let mut child = Command::new(std::env::current_exe().unwrap());
                print!("{}", stdout_of(child.arg("measure").arg(folder.path())));
            }
        }
        _ => eprintln!("run this through bench/sections/waits"),
    }
}

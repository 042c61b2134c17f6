//! The speed of merging and converting, and the memory that converting takes.
//!
//! Arguments: the number of events to time with, and the `many-threads` example, which records our
//! own runs. Memory is measured with that many events and with ten times as many.

use std::fs::File;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tau_model::{Event, EventKind, EventStream, Location, LocationId, Metric, Problem, Process};
use tau_model::{Region, Run, Trace};
use tau_testkit::bench::{bare_floor_ns, median, peak_megabytes, report};
use tau_testkit::{TempDir, command, scratch, stdout_of};
use tau_trace::{Cut, Input, Merge};

const FORMATS: [&str; 3] = ["dump", "otf2", "perfetto"];

/// Calls at random intervals. Threads that all ran at once like this are the hardest to merge.
struct Calls {
    random: u64,
    time: u64,
    left: u64,
    open: Vec<u32>,
}

impl EventStream for Calls {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, _: &mut Vec<Problem>) {
        for _ in 0..self.left.min(limit as u64) {
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            self.time += self.random >> 46;
            let depth = self.open.len() as u64;
            let leaves = depth >= self.left || depth > 1 + (self.random >> 40) % 4;
            let kind = match self.open.pop_if(|_| leaves) {
                Some(region) => EventKind::Exit(region),
                None => EventKind::Enter(*self.open.push_mut((self.random >> 32) as u32 % 20)),
            };
            out.push(Event { time: self.time, kind });
            self.left -= 1;
        }
    }
}

fn one_node(node: u32, events: u64) -> Trace {
    let mut run = Run::new("made", vec![Metric::time()]);
    (0..20).for_each(|i| _ = run.intern_region(Region::named(format!("solver::stage_{i}"))));
    run.processes.push(Process { node, ..Process::default() });
    run.locations
        .push(Location { id: LocationId { node, ..LocationId::default() }, ..Location::default() });
    let calls = Calls {
        random: u64::from(node) << 32,
        time: 1 << 60,
        left: events / 2 * 2,
        open: Vec::new(),
    };
    tau_trace::repair(Trace {
        run,
        fold_depth: 1,
        estimated_events: events,
        streams: vec![Box::new(calls)],
    })
}

fn tau_files(nodes: u32, events: u64) -> TempDir {
    let folder = scratch();
    for node in 0..nodes {
        let make = move || Ok(one_node(node, events / u64::from(nodes)));
        let trc = folder.path().join(format!("tautrace.{node}.0.0.trc"));
        let edf = folder.path().join(format!("events.{node}.edf"));
        named("tau-trace")
            .write_trace_folder(&Input::from_fn(make, Cut::default()).unwrap(), &trc)
            .unwrap();
        std::fs::rename(trc.with_extension("edf"), edf).unwrap();
    }
    folder
}

fn own_run(recorder: &Path, threads: u32, events: u64) -> TempDir {
    let folder = scratch();
    let mut record = command(recorder, folder.path());
    stdout_of(record.env("TAU_TRACE", "1").args([threads.to_string(), events.to_string()]));
    folder
}

fn named(format: &str) -> &'static tau_export::Format {
    tau_export::Format::named(format).unwrap()
}

fn input(run: &Path) -> Input {
    Input::new(&tau_trace::locate(run).unwrap(), Cut::default()).unwrap()
}

fn convert(run: &Path, format: &str, folder: &Path) {
    let (format, input) = (named(format), input(run));
    match format.folder_entries {
        Some(_) => format.write_trace_folder(&input, folder),
        None => format.write_trace_file(&input, &mut File::create(folder.join("out")).unwrap()),
    }
    .unwrap();
}

/// The median of three, from opening the trace to the last write. `work` gets an empty folder.
fn floors_per_event(events: u64, work: impl Fn(&Path)) -> f64 {
    let once = |_| {
        let (folder, floor, began) = (scratch(), bare_floor_ns(), Instant::now());
        work(folder.path());
        began.elapsed().as_nanos() as f64 / events as f64 / floor
    };
    median((0..3).map(once).collect())
}

fn time(source: &str, make: impl Fn(u32) -> TempDir) {
    for (threads, target) in [(64, 1.5), (512, 2.5)] {
        let run = make(threads);
        let events = input(run.path()).count().unwrap();
        let merged = floors_per_event(events, |_| {
            let streams = tau_trace::open(run.path()).unwrap().streams;
            Merge::new(streams).for_each(|event| _ = black_box(event));
        });
        report(&format!("merge {threads} locations of {source}"), merged, "bare floors", target);
        for format in FORMATS.into_iter().filter(|_| threads == 64) {
            let floors = floors_per_event(events, |folder| convert(run.path(), format, folder));
            report(
                &format!("convert 64 locations of {source} to {format}"),
                floors,
                "bare floors",
                4.0,
            );
        }
    }
}

fn memory(recorder: &Path, events: u64) {
    let run = own_run(recorder, 64, events);
    for format in FORMATS {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let peak = stdout_of(child.args(["peak", format]).arg(run.path())).trim().parse().unwrap();
        report(&format!("memory while converting {events} events to {format}"), peak, "MB", 100.0);
    }
}

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match &arguments[..] {
        [peak, format, run] if peak == "peak" => {
            // A dump of 100 million events would take 8 GB of disk.
            match format.as_str() {
                "dump" => drop(
                    named("dump")
                        .write_trace_file(&input(run.as_ref()), &mut std::io::sink())
                        .unwrap(),
                ),
                _ => convert(run.as_ref(), format, scratch().path()),
            }
            println!("{}", peak_megabytes());
        }
        [events, recorder] => {
            let (events, recorder): (u64, PathBuf) = (events.parse().unwrap(), recorder.into());
            time("TAU's files", |nodes| tau_files(nodes, events));
            time("our run", |threads| own_run(&recorder, threads, events));
            memory(&recorder, events);
            memory(&recorder, 10 * events);
        }
        _ => eprintln!("run this through bench/sections/convert"),
    }
}

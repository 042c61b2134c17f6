//! Small runs whose figures are known by construction.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use tau_model::*;

pub const MS: u64 = 1_000_000;
pub const HOSTILE: &str = "</script><img src=x onerror=\"window.attacked=1\"><!--";

/// The regions of [`job`], by id.
const TIMERS: [(&str, &str, u32); 7] = [
    (ROOT_NAME, "DEFAULT", 0),
    ("sim::main", "DEFAULT", 1),
    ("sim::solve<Square>", "FIELD", 6),
    ("MPI_Send()", "MESSAGE", 0),
    ("MPI_Recv()", "MESSAGE", 0),
    ("sim::tick", "FIELD", 0),
    (HOSTILE, "IO", 0),
];

/// A run of `ranks` processes with one thread each.
pub fn empty_run(ranks: u32, metrics: Vec<Metric>) -> Run {
    let mut run = Run::new("fixture", metrics);
    for node in 0..ranks {
        run.processes.push(Process { node, host: "alpha".into(), ..Process::default() });
        let id = LocationId { node, ..LocationId::default() };
        run.locations.push(Location { id, process: node as usize, ..Location::default() });
    }
    run
}

fn add_timers(run: &mut Run) {
    for (name, group, line) in TIMERS {
        let function = names::without_arguments(name).into_owned();
        let (groups, file) = (vec![group.to_owned()], if line > 0 { "src/main.rs" } else { "" });
        run.intern_region(
            Region { groups, function, file: file.into(), line, ..Region::named(name) }
                .with_inferred_meaning(),
        );
    }
}

/// Writes one location's events as a clock goes on.
struct Script {
    now: u64,
    events: Vec<Event>,
}

impl Script {
    fn mark(&mut self, kind: EventKind) {
        self.events.push(Event { time: self.now, kind });
    }

    fn call(&mut self, region: RegionId, body: impl FnOnce(&mut Self)) {
        self.mark(EventKind::Enter(region));
        body(self);
        self.mark(EventKind::Exit(region));
    }
}

fn write_trace(folder: &Path, run: &Run, body: impl Fn(usize, &mut Script)) {
    let mut writer = tau_otf2::Writer::create(folder, run).unwrap();
    for location in 0..run.locations.len() {
        let mut script = Script { now: 0, events: Vec::new() };
        script.call(0, |script| script.call(1, |script| body(location, script)));
        writer.write(location, &script.events).unwrap();
    }
    writer.finish(run).unwrap();
}

/// An OTF2 trace of two ranks and ten steps of `solving + 10` ms.
///
/// In each step rank 0 solves for `solving` ms, sends 1,000 bytes for 2 ms and spends 8 ms in
/// [`HOSTILE`]. Rank 1 solves for 20 ms, waits for the message, which comes 2 ms after it is sent,
/// and spends 8 ms in main.
pub fn job(folder: &Path, solving: u64) {
    let mut run = empty_run(2, vec![Metric::time()]);
    add_timers(&mut run);
    let residual = run.intern_value("Residual");
    let message = |peer| Message { peer, tag: 7, bytes: 1000, ..Message::default() };
    write_trace(folder, &run, |rank, script| {
        for step in 0..10 {
            script.call(2, |s| s.now += if rank == 0 { solving } else { 20 } * MS);
            if rank == 0 {
                script.call(3, |s| {
                    s.mark(EventKind::Send(message(1)));
                    s.now += 2 * MS;
                });
                script.mark(EventKind::Value { name: residual, value: f64::from(10 - step) });
                script.call(6, |s| s.now += 8 * MS);
            } else {
                script.call(4, |s| {
                    s.now += (solving - 18) * MS;
                    s.mark(EventKind::Recv(message(0)));
                });
                script.now += 8 * MS;
            }
        }
    });
}

/// An OTF2 trace of two threads. The first solves for 10 ms and hands over to the second, which
/// takes that up 20 ms later and solves for 10 ms.
pub fn hand_off(folder: &Path) {
    let mut run = empty_run(2, vec![Metric::time()]);
    add_timers(&mut run);
    write_trace(folder, &run, |rank, script| {
        if rank == 1 {
            script.now += 30 * MS;
            script.mark(EventKind::FlowIn(1));
        }
        script.call(2, |s| {
            s.now += 10 * MS;
            s.events
                .extend((rank == 0).then_some(Event { time: s.now, kind: EventKind::FlowOut(1) }));
        });
    });
}

/// An OTF2 trace in which rank 0 sends tag N at N ms, for N from 1 to 5. Rank 1 receives them all
/// 10 ms after they were sent.
pub fn late_messages(folder: &Path) {
    let mut run = empty_run(2, vec![Metric::time()]);
    add_timers(&mut run);
    write_trace(folder, &run, |rank, script| {
        script.now += rank as u64 * 10 * MS;
        for tag in 1..=5 {
            let message = Message { peer: 1 - rank as u32, tag, ..Message::default() };
            script.now += MS;
            script.call(3 + rank as RegionId, |s| {
                s.mark(if rank == 0 { EventKind::Send(message) } else { EventKind::Recv(message) });
                s.now += 1;
            });
        }
    });
}

/// An OTF2 trace of one thread that makes a call of 600 ns in each of `calls` microseconds.
pub fn ticking(folder: &Path, calls: u64) {
    let mut run = empty_run(1, vec![Metric::time()]);
    add_timers(&mut run);
    write_trace(folder, &run, |_, script| {
        for _ in 0..calls {
            script.call(5, |s| s.now += 600);
            script.now += 400;
        }
    });
}

/// An OTF2 trace of one future that is polled for 12 ms, suspended for 30 and polled for 3 more.
pub fn service(folder: &Path) {
    let mut run = empty_run(1, vec![Metric::time()]);
    add_timers(&mut run);
    write_trace(folder, &run, |_, script| {
        let resume = EventKind::Resume { region: 2, inclusive: 12 * MS, exclusive: 12 * MS };
        for (after, kind) in [
            (0, EventKind::Enter(2)),
            (12, EventKind::Poll(PollOutcome::Pending)),
            (0, EventKind::Suspend(2)),
            (30, resume),
            (3, EventKind::Poll(PollOutcome::Ready(45 * MS))),
            (0, EventKind::Exit(2)),
        ] {
            script.now += after * MS;
            script.mark(kind);
        }
    });
}

/// Flat TAU profiles with two metrics. `timers` gives each rank's names, calls and milliseconds; a
/// millisecond takes 1,000 instructions.
pub fn flat(folder: &Path, ranks: u32, timers: impl Fn(u32) -> Vec<(String, u64, f64)>) {
    flat_with_metadata(folder, ranks, &[], timers);
}

/// Like [`flat`], with these keys and values in every rank's metadata.
pub fn flat_with_metadata(
    folder: &Path,
    ranks: u32,
    metadata: &[(&str, &str)],
    timers: impl Fn(u32) -> Vec<(String, u64, f64)>,
) {
    let instructions = Metric { name: "PAPI_TOT_INS".into(), unit: Unit::Count };
    let mut run = empty_run(ranks, vec![Metric::time(), instructions]);
    for process in &mut run.processes {
        process.metadata.extend(metadata.iter().map(|&(key, value)| (key.into(), value.into())));
    }
    let mut row = |name: &str, calls: u64, inclusive: f64, exclusive: f64| {
        let measure = |unit: u64| Measure {
            inclusive: inclusive * unit as f64,
            exclusive: exclusive * unit as f64,
        };
        let mut measures = Measures::from(measure(MS));
        measures[1] = measure(1000);
        let region = run.intern_region(Region::named(name));
        Row { region, totals: Totals { calls, measures, ..Totals::default() }, partial: false }
    };
    let profile = |rank: u32| {
        let timers = timers(rank);
        let mut rows = vec![row(ROOT_NAME, 1, timers.iter().map(|timer| timer.2).sum(), 0.0)];
        rows.extend(timers.iter().map(|(name, calls, time)| row(name, *calls, *time, *time)));
        LocationProfile { location: rank as usize, rows, ..LocationProfile::default() }
    };
    let profiles: Vec<_> = (0..ranks).map(profile).collect();
    for (index, metric) in run.metrics.iter().enumerate() {
        let folder = folder.join(text::metric_folder(&metric.name));
        fs::create_dir_all(&folder).unwrap();
        for profile in &profiles {
            let name = text::file_name(run.locations[profile.location].id);
            let mut file = BufWriter::new(File::create(folder.join(name)).unwrap());
            text::write(&mut file, &run, profile, index).unwrap();
        }
    }
}

/// The workspace that [`job`] ran.
pub fn workspace(folder: &Path) {
    const MANIFEST: &str = "[package]\nname = \"sim\"\nedition = \"2021\"\n[workspace]\n";
    const MAIN: &str = r#"fn main() {
    for _ in 0..10 { solve(&Square(2.0)) }
}

// </script> stays text, and so does this trade secret.
fn solve<S: Shape>(shape: &S) {
    while shape.area() < 1.0 { unused() }
}

fn unused() {
    loop { std::thread::yield_now() }
}

trait Named {}
trait Shape: Named { fn area(&self) -> f64; }
struct Square(f64);
impl Named for Square {}
impl Shape for Square { fn area(&self) -> f64 { self.0 * self.0 } }
#[path = "a/rather/long/path/of/folders/that/cannot/fit/into/the/list/of/files/innermost.rs"]
mod innermost;
"#;
    let deep =
        folder.join("src/a/rather/long/path/of/folders/that/cannot/fit/into/the/list/of/files");
    fs::create_dir_all(&deep).unwrap();
    fs::write(deep.join("innermost.rs"), "").unwrap();
    fs::write(folder.join("Cargo.toml"), MANIFEST).unwrap();
    fs::write(folder.join("src/main.rs"), MAIN).unwrap();
}

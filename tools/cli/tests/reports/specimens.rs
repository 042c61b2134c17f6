//! Runs that between them have something for every field of the JSON.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use tau_model::Unit;
use tau_model::samples::file::*;
use tau_testkit::{binary, command, stdout_of};

use crate::planted::{planted, record};

pub fn record_all(folder: &Path) {
    for (run, program) in [
        ("pool", "scripted pool 4 40"),
        ("single", "scripted pool 1 0"),
        ("job", "scripted rank 0 100 1"),
        ("job", "scripted rank 1 200 1"),
        ("old/0", "scripted solver 100 0 1"),
        ("old/1", "scripted solver 100 0 1"),
        ("new/0", "scripted solver 100 10 4"),
        ("new/1", "scripted solver 100 10 4"),
        ("tiny", "scripted tiny 10000"),
        ("requests", "scripted requests 5000"),
        ("parts", "scripted parts"),
        ("real", "real parts"),
        ("device", "real device"),
    ] {
        record(folder, run, program);
    }
    stdout_of(planted(folder, "service", "scripted service").env("TAU_ASYNC_READY", "1"));
    stdout_of(planted(folder, "late", "real late").env("TAU_TRACE", "1"));
    let mut tasks = command(binary("task-graph"), folder);
    stdout_of(
        tasks.envs([("PROFILEDIR", "tasks"), ("TAU_TRACE", "1")]).args(["--events=1", "--profile"]),
    );
    let copy = "run -q -o files -- dd if=/dev/zero of=zeros bs=1 count=20000 status=none";
    let mut tau = command(env!("CARGO_BIN_EXE_tau"), folder);
    stdout_of(tau.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).args(copy.split(' ')));
    for (run, interposes) in [("killed", "0"), ("killed_heap", "1")] {
        (0..2).for_each(|rank| record_killed(folder, run, rank, interposes));
    }
    let settings = ["TAU_PROFILE", "TAU_INTERPOSE", "TAU_ASYNC_READY"].map(|name| (name, "1"));
    kill_when_stuck(
        command(binary("deadlocked"), folder).envs(settings).env("PROFILEDIR", "deadlocked"),
    );
    (0..3).for_each(|run| write_counted(&folder.join(format!("counted{run}")), run));
    tau_testkit::samples::write(&folder.join("sampled"), "inner");
    write_library_samples(&folder.join("sampled/2.samples"));
}

fn record_killed(folder: &Path, run: &str, rank: u32, interposes: &str) {
    let mut stuck = planted(folder, run, &format!("scripted stuck {rank}"));
    stuck.envs([("TAU_INTERPOSE", interposes), ("TAU_SAMPLING", "0")]);
    kill_when_stuck(&mut stuck);
}

fn kill_when_stuck(stuck: &mut Command) {
    let mut stuck = stuck.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(stuck.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    stuck.kill().unwrap();
    stuck.wait().unwrap();
}

/// Text files of two threads, whose cycles were counted for half of the time. In a phase, four
/// functions call a tiny generic one. Each later run is on a slower machine, and loses more elapsed
/// time in the phase itself.
fn write_counted(folder: &Path, run: u32) {
    let attribute =
        |(key, value)| format!("<attribute><name>{key}</name><value>{value}</value></attribute>");
    for (metric, lost, share) in [("TIME", run, "1"), ("CPU_TIME", 0, "1"), ("cycles", 0, "0.5")] {
        let metadata =
            [("Metric Name", metric), ("Run ID", "counted"), ("Share of Time Counted", share)];
        let metadata = metadata.map(attribute).concat();
        let (unit, own) = (1000 * (1 + run), 1000 * (1 + run + lost * lost));
        let row = |name: &str, calls: u32, exclusive: u32, inclusive: u32, group: &str| {
            format!("\"{name}\" {calls} 0 {exclusive} {inclusive} 0 GROUP=\"{group}\"\n")
        };
        let mut rows = vec![row("step", 1, own, own + 12 * unit, "TAU_PHASE")];
        for callee in ["abs<int>", "abs<long>"] {
            rows.push(row(callee, 4000, 4 * unit, 4 * unit, "TAU_USER"));
        }
        for caller in ["a", "b", "c", "d"] {
            rows.push(row(caller, 1, unit, 3 * unit, "TAU_USER"));
            rows.push(row(&format!("step => {caller}"), 1, unit, 3 * unit, "TAU_CALLPATH"));
            for callee in ["abs<int>", "abs<long>"] {
                rows.push(row(&format!("{caller} => {callee}"), 1000, unit, unit, "TAU_CALLPATH"));
            }
        }
        let text = format!(
            "{} templated_functions_MULTI_{metric}\n\
             # Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>\n\
             {}0 aggregates\n",
            rows.len(),
            rows.concat()
        );
        let folder = folder.join(format!("MULTI__{metric}"));
        fs::create_dir_all(&folder).unwrap();
        (0..2).for_each(|n| fs::write(folder.join(format!("profile.0.0.{n}")), &text).unwrap());
    }
}

/// A sample in the C library, whose frame pointer leads to the program.
fn write_library_samples(file: &Path) {
    let module = |path: &str| Record::Module { path: path.into(), fingerprint: 0 };
    let (code, returns_to) = (Code::new(1, 64), Code::new(2, 64));
    let context =
        Context { code, stack_pointer: 16, frame_pointer: 16, stack: 1, ..Context::default() };
    let (name, rate) = ("CPU_TIME".into(), Rate::Frequency(1000));
    let records = [
        Record::Start(Start { machine: "x86_64".into(), ..Start::default() }),
        Record::Source { name, unit: Unit::Nanoseconds, rate, in_kernel: true },
        module("/lib/libc.so.6"),
        module("/app"),
        Record::Word(Word { outer: 0, address: 24, value: returns_to }),
        Record::Thread { pid: 2, tid: 2, name: String::new() },
        Record::Samples { origin: Origin { context, ..Origin::default() }, count: 1, weight: 1 },
    ];
    let mut bytes = MAGIC.to_vec();
    records.iter().for_each(|record| record.write(&mut bytes));
    fs::write(file, bytes).unwrap();
}

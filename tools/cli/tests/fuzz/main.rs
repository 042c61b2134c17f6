//! No input makes a command panic, hang or allocate without bound.
//!
//! Each case damages a real file or argument, by a seed that is its number. For a longer search:
//! `TAU_TEST_FUZZ=0..5000 cargo test --workspace --test fuzz`.

#![cfg(target_os = "linux")]

mod harness;
#[allow(dead_code, reason = "the tests of the readers use the rest")]
#[path = "../imports/job.rs"]
mod job;
mod mutate;

use std::fs;

use harness::{Faults, assert_works, capped, cases, files, fuzz, outcome};
use tau_testkit::{TempDir, binary, command, scratch, skip, stdout_of};

const OF_PROFILES: [&str; 21] = [
    "pprof -x -v -a in",
    "tau summary in",
    "tau report in",
    "tau report in --json --compensate",
    "tau report in --tree --width 60",
    "tau report in --bottom-up --by module",
    "tau report in --events",
    "tau report in --phases",
    "tau report in --per-thread",
    "tau diff in in",
    "tau imbalance in",
    "tau scaling in in --workers 1,2",
    "tau inlining in --min-calls 1",
    "tau view in -o out",
    "tau convert in --to tau-profile -o out",
    "tau convert in --to folded",
    "tau convert in --to speedscope -o out",
    "tau convert in --to pprof -o out",
    "tau convert in --to callgrind -o out",
    "tau convert in --to csv",
    "tau convert in --to parquet -o out",
];

const OF_TRACES: [&str; 17] = [
    "tau waits in",
    "tau waits in --clock-error 0 --json",
    "tau critical-path in --what-if solve=4x+1us",
    "tau convert in --to text",
    "tau convert in --to calls --time 1us..100ms",
    "tau convert in --to otf2 -o out",
    "tau convert in --to perfetto -o out --shortest 1us",
    "tau convert in --to chrome -o out",
    "tau convert in --to tau-trace -o out",
    "tau convert in --to dump",
    "tau convert in --to alog -o out",
    "tau convert in --to sddf -o out",
    "tau convert in --to vampir -o out",
    "tau convert in --to parquet -o out",
    "tau report in --tree",
    "tau view in -o out",
    "pprof in",
];

const OF_OUR_RUNS: [&str; 5] =
    ["tau slowest in", "tau stacks in", "tau runs in", "tau matrix in", "tau async in"];

/// Three ranks with messages and collectives, and one with futures, tasks and user events.
const FINISHED: [&str; 5] = ["rank 0", "rank 1", "rank 2", "random 1 12", "phases"];
const KILLED: [&str; 3] = ["rank 0", "rank 1", "end kill"];

/// A run in the folder `in`, with a node for each of these scenarios. They differ in their metrics.
fn recorded(scenarios: &[&str]) -> TempDir {
    let folder = scratch();
    for (node, arguments) in scenarios.iter().enumerate() {
        let mut program = command(binary("scenario"), folder.path());
        program.envs([("TAU_TRACE", "1"), ("TAU_CALLPATH", "1"), ("TAU_RUN_ID", "job")]);
        program.env("TAU_METRICS", ["TIME,CPU_TIME", "BLOCKED_TIME,TIME,CPU_TIME"][node % 2]);
        program.env("PROFILEDIR", "in").env("PMI_RANK", node.to_string());
        program.args(arguments.split(' ')).output().unwrap();
    }
    folder
}

fn our_run() -> TempDir {
    recorded(&FINISHED)
}

/// That run in another format.
fn converted(format: &str, name: &str) -> TempDir {
    let folder = our_run();
    fs::rename(folder.path().join("in"), folder.path().join("ours")).unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    let line = format!("tau convert ours --force --to {format} -o in{name}");
    stdout_of(&mut capped(folder.path(), &line));
    folder
}

#[test]
fn run_files() {
    let (run, lines) = (our_run(), [&OF_PROFILES[..], &OF_TRACES, &OF_OUR_RUNS].concat());
    lines.iter().for_each(|line| assert_works(&mut capped(run.path(), line)));
    fuzz(&run, ".run", &lines, 82);
}

#[test]
fn files_of_a_killed_run() {
    fuzz(&recorded(&KILLED), "", &[&OF_TRACES[..], &OF_OUR_RUNS].concat(), 21);
}

#[test]
fn trace_files() {
    fuzz(&our_run(), ".trace", &OF_TRACES, 30);
}

#[test]
fn text_profiles() {
    fuzz(&converted("tau-profile", ""), "profile", &OF_PROFILES, 40);
}

/// A made-up job in the folder `in`, as this file. None is compressed, so that damage gets past gzip.
fn imported(name: &str, write: impl Fn(&job::Job) -> Vec<u8>) -> TempDir {
    let (folder, job) = (scratch(), job::Job::random(&mut fastrand::Rng::with_seed(1)));
    fs::create_dir(folder.path().join("in")).unwrap();
    fs::write(folder.path().join("in").join(name), write(&job)).unwrap();
    folder
}

#[test]
fn merged_profiles() {
    let folder = imported("tauprofile.xml", |job| job.merged_xml().replace('\0', "").into());
    fuzz(&folder, "", &OF_PROFILES, 40);
}

#[test]
fn packed_profiles() {
    fuzz(&imported("job.ppk", job::Job::packed), "", &OF_PROFILES, 20);
}

#[test]
fn cube_files() {
    for compressed in [false, true] {
        let style = job::CubeStyle { compressed, ..Default::default() };
        let folder = imported("profile.cubex", |job| style.archive(&job.cube_members(style)));
        fuzz(&folder, "", &OF_PROFILES, 20);
    }
}

#[test]
fn merged_tau_traces() {
    fuzz(&converted("tau-trace", ""), "tau.", &OF_TRACES, 30);
}

#[test]
fn tau_traces_of_single_threads() {
    let folder = converted("tau-trace --nodes 0", "/tautrace.0.0.0.trc");
    let input = folder.path().join("in");
    fs::rename(input.join("tautrace.0.0.0.edf"), input.join("events.0.edf")).unwrap();
    fs::copy(input.join("events.0.edf"), input.join("events.1.edf")).unwrap();
    fs::copy(input.join("tautrace.0.0.0.trc"), input.join("tautrace.1.0.0.trc")).unwrap();
    fuzz(&folder, "", &OF_TRACES, 30);
}

#[test]
fn otf2_events() {
    fuzz(&converted("otf2", ""), ".evt", &OF_TRACES, 30);
}

#[test]
fn otf2_definitions() {
    fuzz(&converted("otf2", ""), "traces.", &OF_TRACES, 30);
}

#[test]
fn samples_and_their_names() {
    const LINES: [&str; 5] = [
        "tau samples in",
        "tau samples in --tree --json",
        "tau convert in --samples --to pprof -o out",
        "tau convert in --samples --to folded",
        "tau view in -o out",
    ];
    let folder = scratch();
    let mut program = command(binary("sampled"), folder.path());
    program.envs([("TAU_SAMPLING", "1"), ("TAU_SAMPLE_STACK", "2K"), ("PROFILEDIR", "in")]);
    stdout_of(program.args(["threads", "30"]));
    match outcome(&mut capped(folder.path(), LINES[0])).unwrap() {
        (0, _) => fuzz(&folder, ".frames", &LINES, 10),
        (_, said) if said.contains("has no samples") => return skip(&said),
        (_, said) => panic!("{said}"),
    }
    for path in files(folder.path()) {
        if path.extension().is_some_and(|ending| ending == "frames") {
            fs::remove_file(path).unwrap();
        }
    }
    fuzz(&folder, ".samples", &LINES, 10);
}

#[test]
fn selection_files_and_settings() {
    const SELECTION: &str = "# tiny ones\nBEGIN_EXCLUDE_LIST\n#ve\n\"#::size#\"\nEND_EXCLUDE_LIST\n\
        BEGIN_FILE_INCLUDE_LIST\n*.rs\nsrc/io/?.rs\nEND_FILE_INCLUDE_LIST\n";
    const SETTINGS: [(&str, &str); 10] = [
        ("TAU_SAMPLE_EVENTS", "CPU_TIME@f100,page-faults@10"),
        ("TAU_SAMPLE_RATE", "100"),
        ("TAU_SAMPLE_STACK", "4K"),
        ("TAU_GROUPS", "io+message+user"),
        ("TAU_CALLPATH_DEPTH", "3"),
        ("TAU_TRACE_LIMIT", "1.5M"),
        ("TAU_SNAPSHOT", "60s"),
        ("TAU_THROTTLE_NUMCALLS", "10"),
        ("TAU_THROTTLE_PERCALL", "10"),
        ("TAU_METRICS", "TIME:CPU_TIME,page-faults:u,cpu/event=0x3c/,r01c4"),
    ];
    let mut faults = Faults::default();
    for (case, mut random) in cases(60) {
        let (folder, mut selection) = (scratch(), SELECTION.as_bytes().to_vec());
        mutate::file(&mut selection, &mut random);
        fs::write(folder.path().join("selection"), selection).unwrap();
        let (name, value) = SETTINGS[case as usize % SETTINGS.len()];
        let mut program = capped(folder.path(), "scenario tiny 20");
        program.envs([("TAU_SELECT_FILE", "selection"), ("TAU_TRACE", "1"), ("TAU_THROTTLE", "1")]);
        faults.check(case, program.env(name, mutate::words(value, &mut random)));
    }
    faults.assert_none();
}

#[test]
fn expressions() {
    const OPTIONS: [(&str, &str); 12] = [
        ("tau report in --derive", "rate = 1e3 * (calls - 1) / (TIME + 2.5)"),
        ("tau report in --name", "MPI_*all"),
        ("tau report in --callers", "MPI_*all()"),
        ("tau report in --nodes", "0-1,2"),
        ("tau report in --tree --min-share", "0.5%"),
        ("tau diff in in --fail-over", "5%"),
        ("tau scaling in in --workers", "1,2"),
        ("tau critical-path in --what-if", "so*e=4.5x+50us"),
        ("tau waits in --clock-error", "5us"),
        ("tau convert in --to calls --time", "1ms..2.5s"),
        ("tau convert in --to calls --nodes", "0-1,2"),
        ("tau convert in --to calls --groups", "message+default"),
    ];
    let (folder, mut faults) = (our_run(), Faults::default());
    for (line, value) in OPTIONS {
        assert_works(capped(folder.path(), line).arg(value));
    }
    for (case, mut random) in cases(60) {
        let (line, value) = OPTIONS[case as usize % OPTIONS.len()];
        faults.check(case, capped(folder.path(), line).arg(mutate::words(value, &mut random)));
    }
    faults.assert_none();
}

#[test]
fn a_newer_file_is_refused_as_too_new() {
    for ending in ["run", "trace"] {
        let folder = our_run();
        let paths = files(&folder.path().join("in")).into_iter();
        for path in paths.filter(|path| path.extension().is_some_and(|found| found == ending)) {
            let mut bytes = fs::read(&path).unwrap();
            bytes[8] += 1;
            fs::write(path, bytes).unwrap();
        }
        for line in ["tau waits in", "tau convert in --to otf2 -o out"] {
            let (status, said) = outcome(&mut capped(folder.path(), line)).unwrap();
            assert!(status == 2 && said.contains(&format!(".{ending}: it is too new")), "{said}");
        }
        assert!(!folder.path().join("out").exists());
    }
}

//! Rust and C in one process, with one copy of the runtime or with two.

use std::path::{Path, PathBuf};

use tau_model::{EventKind, Profile, runfile};
use tau_testkit::{library, stdout_of, workspace};

use crate::work::{Work, source};

/// Builds `driver.rs` as this kind of crate, with more for the linker, and returns its folder.
fn build_driver(work: &Work, kind: &[&str], link: &[PathBuf]) -> PathBuf {
    let (top, driver) = (workspace(), source("driver.rs"));
    let (runtime, c) = (top.join("tau-core"), top.join("tau-c"));
    let manifest = format!(
        "package = {{ name = 'driver', edition = '2024' }}
         workspace = {{}}
         profile.dev.debug = false
         features.linked = ['dep:tau-c']
         dependencies.tau = {{ package = 'tau-profiler', path = {runtime:?}, features = ['enable'] }}
         dependencies.tau-c = {{ path = {c:?}, optional = true }}
         {} path = {driver:?}",
        if kind.contains(&"--lib") { "[lib]\n" } else { "[[bin]]\nname = 'driver'\n" }
    );
    std::fs::write(work.folder().join("Cargo.toml"), manifest).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mixed");
    let mut cargo = work.command(env!("CARGO"));
    cargo.args(["rustc", "--offline", "--target-dir"]).arg(&target).args(kind).arg("--");
    stdout_of(cargo.args(link.iter().map(|path| format!("-Clink-arg={}", path.display()))));
    target.join("debug")
}

fn check(work: &Work) {
    work.run(&["--profile", "field"]);
    work.expect_paths(&[
        ("main", 1),
        ("main > drive", 1),
        ("main > drive > kernel", 2),
        ("main > drive > kernel > back", 2),
    ]);
    let profile = work.profile();
    assert_eq!(profile.run.value_names, ["depth"]);
    assert_eq!(profile.locations[0].values[0].1.count, 2);
}

/// Runs the driver's use of the whole interface, and describes all of the recording but its times.
fn describe_everything(work: &Work) -> Vec<String> {
    let settings = [("USE_EVERYTHING", "1"), ("TAU_TRACE", "1"), ("TAU_ASYNC_READY", "1")];
    let mut program = work.command(work.folder().join("a.out"));
    stdout_of(program.envs(settings).env("TAU_RUN_ID", "all").env("TAU_GROUPS", "field+message"));
    let folder = work.folder().join("tau-runs/all");
    let Profile { run, locations } = Profile::collect(&mut runfile::open_profile(&folder).unwrap());
    assert_eq!(run.problems, []);
    let name = |region| &run.region(region).name;
    let metric = |name| run.metrics.iter().position(|metric| metric.name == name).unwrap();
    let mut lines = Vec::new();
    let streams = runfile::open_trace(&folder).unwrap().streams;
    for (profile, mut stream) in locations.iter().zip(streams) {
        for node in &profile.tree {
            let (region, totals) = (run.region(node.region), &node.totals);
            let parent = node.parent.map_or("", |it| name(profile.tree[it as usize].region));
            let amount = match &*region.name {
                "allocate" => totals.measures[metric("ALLOCATED_BYTES")].exclusive,
                _ => totals.measures[metric("WRITTEN")].exclusive,
            };
            let (paradigm, role) = (region.paradigm.name(), region.role.name());
            lines.push(format!(
                "{parent} > {}: {} {amount} {paradigm} {role}",
                region.name, totals.calls
            ));
        }
        for it in &profile.futures {
            lines.push(format!(
                "{} polls: {:?}",
                name(it.region),
                [it.polls, it.completed, it.cancelled]
            ));
        }
        for (value, stats) in &profile.values {
            lines.push(format!("{}: {}", run.value_names[*value as usize], stats.count));
        }
        for wait in &profile.waits {
            let object = &run.value_names[wait.object.unwrap() as usize];
            lines.push(format!("wait on {object} for {}", name(wait.releaser.unwrap().region)));
        }
        lines.push(format!("{:?}", profile.traffic));
        let (mut events, mut length) = (Vec::new(), usize::MAX);
        while std::mem::replace(&mut length, events.len()) != length {
            stream.read(&mut events, 1000, &mut Vec::new());
        }
        lines.extend(events.iter().filter_map(|event| match event.kind {
            EventKind::Metric { .. } => None,
            EventKind::FlowIn(_) | EventKind::FlowOut(_) => Some(format!("{:?}", event.kind)),
            kind => format!("{kind:?}").split(['(', ' ']).next().map(str::to_owned),
        }));
    }
    lines
}

/// The cases share a build folder, so they are one test.
#[test]
fn rust_and_c_share_one_call_tree() {
    // A Rust program, with the C linked in and with the C in a library that has its own runtime.
    let mut direct = Vec::new();
    for linked in [true, false] {
        let work = Work::new();
        let kernel = work.folder().join(if linked { "kernel.o" } else { "kernel.so" });
        let mut compile = work.compile("kernel.c");
        compile.args(["-DPROFILING_ON", "-fPIC", "-o"]).arg(&kernel);
        match linked {
            true => stdout_of(compile.arg("-c")),
            false => stdout_of(compile.arg("-shared").arg(library("libtau_c.so"))),
        };
        let kind = ["--bin", "driver", "--features", if linked { "linked" } else { "" }];
        let built = build_driver(&work, &kind, &[kernel]);
        std::fs::copy(built.join("driver"), work.folder().join("a.out")).unwrap();
        check(&work);
        direct = describe_everything(&work);
    }

    // A C program, and a Rust library that has its own runtime.
    let work = Work::new();
    let built = build_driver(&work, &["--lib", "--crate-type", "cdylib"], &[]);
    let mut compile = work.compile("kernel.c");
    compile.args(["-DPROFILING_ON", "-DMAIN"]).arg(built.join("libdriver.so"));
    stdout_of(compile.arg(library("libtau_c.a")));
    check(&work);

    // That library forwards all of its calls, and loses none of them.
    assert_eq!(describe_everything(&work), direct);
    for line in [
        "everything > step [1]: 1 21 user work",
        "everything > allocate: 2 1000 user work",
        "everything > fetch: 2 0 user work",
        "everything [task] > fetch: 1 0 user work",
        "fetch polls: [4, 1, 1]",
        "fetch [ready ns]: 2",
        "everything > gpu kernel [queued]: 1 0 user idle",
        "everything > read: 1 0 user work",
        ".TAU application > idle: 1 0 threads idle",
        "everything > span: 1 0 user work",
        "wait on QUEUE for everything [task]",
    ] {
        assert!(direct.iter().any(|found| found == line), "no `{line}` in {direct:#?}");
    }
}

//! The CUDA adapter, driven by a stand-in for the driver and CUPTI.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tau_testkit::{command, nvidia_folder, python_with, scratch, stdout_of, workspace};

use crate::{json, named, source, tau};

/// NVIDIA's folder, and one with the stand-in and the programs.
static BUILT: LazyLock<Option<(PathBuf, PathBuf)>> = LazyLock::new(|| {
    let nvidia = nvidia_folder("include/cupti.h")?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(folder.join("cupti")).unwrap();
    for (file, flags) in [
        ("stand_in.c", "-shared -fPIC -Wl,-soname,libcuda.so.1 -o libcuda.so.1"),
        ("planted.c", "libcuda.so.1 -Wl,-rpath,$ORIGIN -o planted"),
        ("beside.c", "-DLIBRARY -shared -fPIC -o libcupti.so.0"),
        ("beside.c", "-g -L. -l:libcupti.so.0 libcuda.so.1 -Wl,-rpath,$ORIGIN -o beside"),
    ] {
        let mut compiler = command("cc", &folder);
        compiler.arg(source(file)).args(flags.split(' ')).args(["-ldl", "-pthread", "-I"]);
        stdout_of(compiler.arg(nvidia.join("include")));
    }
    std::os::unix::fs::symlink("../libcuda.so.1", folder.join("cupti/libcupti.so.13")).unwrap();
    Some((nvidia, folder))
});

/// `tau run`, with the stand-in where the loader finds it as CUPTI.
fn run(folder: &Path, options: &[&str], words: &[&str]) -> Option<Command> {
    let (mut run, (_, built)) = (tau(folder), BUILT.as_ref()?);
    run.arg("run").args(options).arg(built.join("planted")).args(words);
    run.env("LD_LIBRARY_PATH", built.join("cupti"));
    Some(run)
}

/// The count of the problem whose text has this part.
fn problem(answer: &Value, part: &str) -> Option<u64> {
    let mut problems = answer["problems"].as_array()?.iter();
    problems.find(|it| it["text"].as_str().is_some_and(|text| text.contains(part)))?["count"]
        .as_u64()
}

#[test]
fn the_planted_program_passes_the_checks_for_a_real_device() {
    let Some((_, built)) = BUILT.as_ref() else { return };
    let folder = scratch();
    let mut script = command(workspace().join("scripts/gpu"), folder.path());
    script.env("TAU_CUPTI", built.join("libcuda.so.1")).env("LD_LIBRARY_PATH", built);
    script.env("LIBRARY_PATH", built).env("XDG_CACHE_HOME", built.with_file_name("gpu-cache"));
    stdout_of(script.args(["--tau", env!("CARGO_BIN_EXE_tau"), "planted"]));
}

#[test]
fn the_exports_hold_each_device_with_its_streams() {
    let folder = scratch();
    let Some(mut run) = run(folder.path(), &["--trace"], &[]) else { return };
    stdout_of(run.env("STAND_IN_VERSION", "22"));
    stdout_of(tau(folder.path()).args(["convert", "--to", "otf2", "-o", "archive"]));
    let exported = json(folder.path(), "report --tracks archive");
    assert_eq!(named(&exported["rows"], "light")["calls"], 10);

    let Some(mut python) = python_with("otf2") else { return };
    let script = "import glob, otf2
with otf2.reader.open(glob.glob('archive/*.otf2')[0]) as trace:
    for it in trace.definitions.locations:
        if it.type == otf2.LocationType.ACCELERATOR_STREAM:
            assert it.group.location_group_type == otf2.LocationGroupType.ACCELERATOR
            print(it.group.creating_location_group.name, '/', it.group.name, '/', it.name)";
    let streams = stdout_of(python.current_dir(folder.path()).args(["-c", script]));
    assert!(streams.contains("MPI Rank 0 / gpu 0 / gpu 0 stream 13\n"), "{streams}");
    assert!(streams.contains("MPI Rank 0 / gpu 1 / gpu 1 stream 8\n"), "{streams}");
}

#[test]
fn every_launch_is_recorded_or_counted_as_dropped() {
    let folder = scratch();
    let Some(mut run) = run(folder.path(), &[], &["launches", "10000"]) else { return };
    stdout_of(run.env("STAND_IN_DROP", "100"));
    let report = json(folder.path(), "report");
    assert_eq!(named(&report["rows"], "cuLaunchKernel")["calls"], 10_000);
    assert_eq!(named(&report["devices"]["work"], "light")["calls"], 9_900);
    assert_eq!((problem(&report, "was dropped"), problem(&report, "never")), (Some(100), None));
    let waits = stdout_of(tau(folder.path()).arg("waits"));
    assert!(waits.contains("Waits for a device:") && waits.contains("cuStreamSync"), "{waits}");
    // Neither the adapter's thread nor a second lane appears.
    assert_eq!((&report["thread_count"], &report["track_count"]), (&1.into(), &1.into()));
}

#[test]
fn a_full_queue_and_a_loop_of_queries_are_waits_for_the_kernel() {
    for (mode, call) in [("flood", "cuLaunchKernel"), ("polling", "cuEventQuery")] {
        let folder = scratch();
        let Some(mut run) = run(folder.path(), &["--trace"], &[mode]) else { return };
        stdout_of(&mut run);
        let waits = json(folder.path(), "waits");
        let is_it = |it: &&Value| it["call"] == call || it["waiting_in"]["name"] == call;
        let place = waits["places"].as_array().unwrap().iter().find(is_it);
        assert!(place.is_some_and(|it| it["lost"].as_f64() > Some(2e8)), "{waits:#}");
        let cause = &waits["causes"][0];
        assert!(cause["name"] == "light" && cause["share"].as_f64() > Some(0.9), "{waits:#}");
        if mode == "flood" {
            let report = json(folder.path(), "report");
            let blocked = named(&report["rows"], "cuLaunchKernel [blocked]");
            assert!(blocked["exclusive"].as_f64() > Some(2e8) && blocked["activity"] == "waiting");
        }
    }
}

#[test]
fn the_start_of_the_driver_is_the_devices_time_and_gets_no_advice() {
    let folder = scratch();
    let Some(mut run) = run(folder.path(), &[], &["launches", "1"]) else { return };
    stdout_of(run.env("STAND_IN_START", "20000000"));
    if json(folder.path(), "report")["sample_count"] == 0 {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    let summary = json(folder.path(), "summary");
    assert_eq!(summary["advice"], Value::Array(Vec::new()), "{summary:#}");
    assert_eq!(summary["time"][0]["use"], "device", "{summary:#}");
}

#[test]
fn an_idle_device_is_blamed_on_the_launching_thread_and_cuptis_threads_are_no_workers() {
    let (folder, Some((_, built))) = (scratch(), BUILT.as_ref()) else { return };
    let mut run = tau(folder.path());
    run.arg("run").arg(built.join("beside")).env("TAU_CUPTI", built.join("libcuda.so.1"));
    stdout_of(&mut run);
    let report = json(folder.path(), "report");
    assert_eq!(report["thread_count"], 3, "{report:#}");
    if report["sample_count"] == 0 {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    assert_eq!(report["devices"]["while_idle"][0]["mostly_in"], "prepare", "{report:#}");
}

#[test]
fn a_kernel_that_outlasts_the_program_neither_holds_it_up_nor_vanishes() {
    let folder = scratch();
    let Some(mut run) = run(folder.path(), &[], &["unfinished"]) else { return };
    stdout_of(&mut run);
    assert_eq!(problem(&json(folder.path(), "report"), "not ended at the exit"), Some(1));
}

#[test]
fn a_killed_job_keeps_all_but_its_last_second() {
    let folder = scratch();
    // A quiet `tau run` becomes the program.
    let Some(mut run) = run(folder.path(), &["--quiet"], &["endless"]) else { return };
    let mut job = run.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap()).lines();
    lines.nth(150).unwrap().unwrap();
    job.kill().unwrap();
    job.wait().unwrap();
    // Two streams finish 100 kernels a second.
    let ended = 150 + lines.count() as u64;
    let kept = json(folder.path(), "report")["devices"]["each"][0]["kernels"].as_u64().unwrap();
    assert!((ended - 100..=ended + 2).contains(&kept), "{kept} of {ended}");
}

#[test]
fn kernels_that_share_a_buffer_with_slow_ones_are_kept_and_count_once() {
    for (slow, is_killed) in [("600", true), ("22", false)] {
        let folder = scratch();
        let Some(mut run) = run(folder.path(), &["--quiet"], &["slowing", slow]) else { return };
        let mut job = run.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(job.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        if is_killed {
            job.kill().unwrap();
        }
        job.wait().unwrap();
        let kept = json(folder.path(), "report")["devices"]["each"][0]["kernels"].as_u64().unwrap();
        let expected = if is_killed { 20_010..=20_100 } else { 20_022..=20_022 };
        assert!(expected.contains(&kept), "{kept}");
    }
}

#[test]
fn a_cupti_that_is_missing_busy_unknown_or_without_a_device_costs_one_line() {
    let Some((nvidia, _)) = BUILT.as_ref() else { return };
    let real = nvidia.join("lib/libcupti.so.13");
    let has_driver = Path::new("/dev/nvidiactl").exists();
    let mut cases = vec![
        ("TAU_CUPTI", "/nowhere/libcupti.so", "which TAU_CUPTI names, cannot be loaded"),
        ("TAU_CUPTI", "libm.so.6", "libm.so.6 has no cuptiGetVersion"),
        ("STAND_IN_BUSY", "1", "another profiler is using CUPTI"),
        ("STAND_IN_VERSION", "140000", "version 140000, whose record layout is unknown"),
    ];
    cases.extend((!has_driver).then(|| ("TAU_CUPTI", real.to_str().unwrap(), "nvidia-smi")));
    for (name, value, advice) in cases {
        let folder = scratch();
        let mut run = run(folder.path(), &[], &["launches", "10"]).unwrap();
        let output = run.env(name, value).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let lines =
            Vec::from_iter(said.lines().filter(|line| line.contains("CUDA was not recorded")));
        assert!(output.status.success() && lines.len() == 1 && lines[0].contains(advice), "{said}");
    }
}

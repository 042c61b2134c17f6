//! A Rust program that samples itself.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use tau_perf::Machine;
use tau_testkit::{skip, stdout_of, tool};

use crate::{Folder, line_of, list, number, sampled, text};

const SOURCE: &str = include_str!("../../../../tests/programs/src/bin/sampled.rs");
const SPLIT: [(&str, f64); 3] =
    [("sampled::seventy", 70.0), ("sampled::twenty", 20.0), ("inlined:sampled::ten", 10.0)];

#[test]
fn a_planted_split_agrees_with_the_truth_down_to_its_lines() {
    let Some(folder) = Folder::new() else { return };
    folder.record("split 1000", "CPU_TIME");
    let tree = folder.tree("");
    for (function, percent) in SPLIT {
        let path = format!("{{.TAU application}} > {{sampled::fat}} > sampled::fat > {function}");
        tree.assert_percent(&path, percent, 3.0);
        let largest = tree.ending(&path).next().expect("it has samples");
        assert_eq!(largest["line"], line_of(SOURCE, &percent.to_string()));
        assert!(text(&largest["file"]).ends_with("src/bin/sampled.rs"));
    }
    let lines = folder.json("samples -n 3");
    let rows =
        list(&lines["sources"][0]["timers"][0]["rows"]).iter().map(|row| row["line"].clone());
    assert_eq!(rows.collect::<Vec<_>>(), ["70", "20", "10"].map(|mark| line_of(SOURCE, mark)));
}

#[test]
fn the_shares_agree_with_perf_report_on_the_same_run() {
    let Some((folder, perf)) = Folder::new().zip(tool("perf")) else { return };
    let mut record =
        folder.command(&perf, "record -q -N -e task-clock:u -c 317000 -o perf.data --");
    stdout_of(record.arg(sampled()).args(["split", "1000"]).env("TAU_SAMPLING", "1"));
    let report = stdout_of(&mut folder.command(
        &perf,
        "report -i perf.data --stdio --comms sampled --percentage relative --sort symbol",
    ));
    let tree = folder.tree("");
    // To perf, an inlined function is part of its caller.
    for ((ours, _), theirs) in
        SPLIT.into_iter().zip(["sampled::seventy", "sampled::twenty", "sampled::fat"])
    {
        let row =
            report.lines().find(|row| row.contains(theirs)).unwrap_or_else(|| panic!("{report}"));
        let percent = row.split('%').next().and_then(|figure| figure.trim().parse().ok());
        tree.assert_percent(&format!("> {ours}"), percent.expect("a share"), 3.0);
    }
}

#[test]
fn every_sample_is_under_the_timer_that_was_open_on_each_path_of_the_runtime() {
    for setting in [("TAU_PROFILE", "1"), ("TAU_TRACE", "1"), ("TAU_METRICS", "TIME,CPU_TIME")] {
        let Some(folder) = Folder::new() else { return };
        stdout_of(folder.command(sampled(), "turns 200").env("TAU_SAMPLING", "1").envs([setting]));
        let tree = folder.tree("");
        let [seventy, twenty] =
            ["seventy", "twenty"].map(|name| format!("sampled::turns > sampled::{name}"));
        for (timer, call) in [("first", seventy), ("second", twenty)] {
            let all = tree.estimate(&call);
            assert!(
                all > 0.0 && tree.estimate(&format!("{{{timer}}} > {call}")) == all,
                "{setting:?} {timer}"
            );
        }
    }
}

#[test]
fn threads_are_sampled_with_timers_or_without() {
    let Some(folder) = Folder::new() else { return };
    folder.record("threads 800", "CPU_TIME");
    let (timed, untimed) = (folder.tree("--threads 1"), folder.tree("--threads 2"));
    timed.assert_percent("{sampled::fat}", 100.0, 2.0);
    untimed.assert_percent("{{closure}} > sampled::twenty", 100.0, 2.0);
}

#[test]
fn blocked_and_real_time_add_up_to_what_the_program_measured() {
    let Some(folder) = Folder::new() else { return };
    let printed = folder.record("naps 500", "BlockTime:realtime@f500");
    let times: Vec<f64> =
        printed.split_whitespace().map(|time| time.parse().expect("a time")).collect();
    let (blocked, real) = (folder.tree("--metric BLOCKTIME"), folder.tree("--metric REALTIME"));
    for (estimate, truth) in [
        (blocked.estimate("{sampled::nap}"), times[0]),
        (real.estimate("{.TAU application}"), times[1]),
    ] {
        assert!((estimate / truth - 1.0).abs() < 0.2, "{estimate} {truth}");
    }
    assert_eq!(real.answer["sources"][0]["frequency"], 500);
    if cfg!(target_arch = "x86_64") {
        blocked.assert_percent("{sampled::nap} > sampled::nap", 100.0, 10.0);
        let line =
            &blocked.ending("{sampled::nap} > sampled::nap").next().expect("it is there")["line"];
        assert_eq!(*line, line_of(SOURCE, "nap"));
    }
}

#[test]
fn a_period_gives_one_sample_in_so_many_events() {
    let Some(folder) = Folder::new() else { return };
    // Huge pages would take fewer faults, and the counter says how many there were.
    let mut program = folder.command(sampled(), "faults 2000");
    stdout_of(program.env("TAU_SAMPLE_EVENTS", "page-faults@10").env("TAU_METRICS", "page-faults"));
    let report = folder.json("report");
    let row = list(&report["rows"]).iter().find(|row| row["name"] == "sampled::touch");
    let (counted, tree) = (number(&row.expect("it ran")["exclusive"]), folder.tree(""));
    let (estimate, lost) = (tree.estimate("{sampled::touch}"), 10.0 * number(&tree.answer["lost"]));
    assert!(
        counted > 50.0 && lost == 0.0 && (estimate - counted).abs() <= 10.0,
        "{estimate} {counted} {lost}"
    );
}

#[test]
fn samples_that_find_no_room_are_counted() {
    let Some(folder) = Folder::new() else { return };
    let mut program = folder.command(sampled(), "faults 20000");
    program.env("TAU_SAMPLE_EVENTS", "page-faults@1").env("TAU_METRICS", "page-faults");
    stdout_of(program.env("TAU_SAMPLE_STACK", "62K"));
    let (total, tree) = (number(&folder.json("report")["total"]), folder.tree(""));
    let (kept, lost) = (tree.estimate("{.TAU application}"), number(&tree.answer["lost"]));
    assert!(kept > 0.0 && (kept + lost - total).abs() <= 30.0, "{kept} + {lost} of {total}");
    assert_eq!(lost > 0.0, tree.problems().contains("came faster than they could be written"));
}

#[test]
fn kernel_frames_follow_the_call_that_caused_them() {
    let Some(folder) = Folder::new() else { return };
    folder.record("kernel 300", "CPU_TIME");
    let tree = folder.tree("");
    if !tree.has_kernel_frames() || tree.problems().contains("kptr_restrict") {
        return skip("this user may not sample the kernel");
    }
    let read =
        tree.paths.iter().find(|(path, _)| path.ends_with("kernel:vfs_read")).expect("a read");
    assert!(read.0.contains("{sampled::read_zeros} > sampled::read_zeros > "), "{}", read.0);
    tree.assert_percent("kernel:vfs_read", 100.0, 20.0);
}

#[test]
fn an_unprivileged_user_samples_user_mode_and_is_told_of_the_rest() {
    let Some(folder) = Folder::new() else { return };
    if Machine::this().paranoid_level() != Some(2) {
        return skip("kernel.perf_event_paranoid is not 2");
    }
    fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o777)).unwrap();
    // A copy made by this process could still be open for writing in a child of another test's.
    stdout_of(folder.command("cp", "-t .").args([sampled().as_path(), crate::TAU.as_ref()]));
    let run = |arguments: &str| {
        let mut tau = folder.command(folder.path().join("tau"), arguments);
        if folder.path().metadata().unwrap().uid() == 0 {
            tau.uid(65534).gid(65534);
        }
        stdout_of(&mut tau)
    };
    run("run -q --sample=CPU_TIME,BLOCKTIME,context-switches -- ./sampled naps 300");
    let tree = folder.tree("");
    assert!(!tree.has_kernel_frames());
    tree.assert_percent("sampled::fat > sampled::seventy", 70.0, 6.0);
    tree.assert_says("context-switches is not sampled: no permission");
    folder.tree("--metric BLOCKTIME").assert_percent("{sampled::nap}", 100.0, 10.0);

    run("run -q --sample -- env -u TAU_SAMPLING -u TAU_PROFILE ./sampled kernel 600");
    folder
        .tree("")
        .assert_says("of the CPU time was in the kernel, which this user may not sample");
}

#[test]
fn a_stack_that_is_too_deep_says_how_to_get_its_callers() {
    let Some(folder) = Folder::new() else { return };
    folder.record("deep 100", "CPU_TIME");
    let tree = folder.tree("");
    tree.assert_percent("{sampled::deep} > [unknown callers]", 100.0, 10.0);
    tree.assert_says("raise TAU_SAMPLE_STACK");

    stdout_of(
        folder
            .tau("run -q --sample --")
            .arg(sampled())
            .args(["deep", "100"])
            .env("TAU_SAMPLE_STACK", "48K"),
    );
    let whole = format!(
        "{{sampled::deep}} > sampled::deep{} > sampled::seventy",
        " > sampled::deep::down".repeat(13)
    );
    folder.tree("").assert_percent(&whole, 100.0, 10.0);
}

#[test]
fn samples_outlive_a_kill() {
    let Some(folder) = Folder::new() else { return };
    let mut program = folder.command(sampled(), "hang 200");
    let mut child = program.env("TAU_SAMPLING", "1").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // They can be read while it runs.
    let is_written = |_: &u32| {
        std::thread::sleep(Duration::from_millis(100));
        folder.tree("").estimate("{sampled::fat}") > 1e8
    };
    let written = (0..50).find(is_written);
    child.kill().and_then(|()| child.wait()).unwrap();
    let tree = folder.tree("");
    assert!(written.is_some() && tree.estimate("{sampled::fat}") > 1e8);
    tree.assert_says("no final record");
}

#[test]
fn what_cannot_be_sampled_is_said_and_the_rest_goes_on() {
    let Some(folder) = Folder::new() else { return };
    let mut program = folder.command(sampled(), "split 50");
    let output = program
        .env("TAU_SAMPLE_EVENTS", "nonsense,faults@often,cpu-time@f999999999,CPU_TIME")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    for words in [
        "nonsense is not sampled: no event",
        "faults@often is not sampled: expected @f100",
        "CPU_TIME is ignored",
    ] {
        assert!(output.status.success() && said.contains(words), "{said}");
    }
    let limit = fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate").unwrap();
    assert!(
        number(&folder.json("samples")["sources"][0]["frequency"])
            <= 2.0 * limit.trim().parse::<f64>().unwrap()
    );

    stdout_of(folder.command(sampled(), "split 1").env("TAU_SAMPLE_EVENTS", "nonsense"));
    let refused = folder.tau("samples").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr)
            .contains("has no samples. nonsense is not sampled")
    );
    let refused = folder.tau("run --sample=nonsense -- touch ran").output().unwrap();
    assert!(!refused.status.success() && !folder.path().join("ran").exists());
}

#[test]
fn samples_do_not_keep_step_with_a_loop_of_their_own_period() {
    let Some(folder) = Folder::new() else { return };
    let mut program = tau_testkit::command(sampled(), folder.path());
    stdout_of(program.args(["in-step", "3000"]).env("TAU_SAMPLING", "1"));
    folder.tree("").assert_percent("sampled::seventy", 50.0, 15.0);
}

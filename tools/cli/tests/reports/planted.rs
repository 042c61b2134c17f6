//! Real runs of programs with planted faults. Their clock is scripted, so times are exact.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tau_testkit::{binary, command, scratch, stdout_of, tool};

use crate::{assert_near, json, named, number, tau, text};

const MS: f64 = 1e6;

/// Records a process of the run `folder/side/tau-runs/id`, where `run` is `side/id`.
pub fn record(folder: &Path, run: &str, program: &str) {
    stdout_of(&mut planted(folder, run, program));
}

/// The command that [`record`] runs.
pub fn planted(folder: &Path, run: &str, program: &str) -> Command {
    let (side, id) = run.split_once('/').unwrap_or((run, run));
    let mut planted = command(binary("planted"), folder);
    planted.env("PROFILEDIR", side).env("TAU_RUN_ID", id);
    if program.starts_with("real") {
        planted.env("TAU_PROFILE", "1");
    }
    planted.args(program.split(' '));
    planted
}

fn path(function: &str) -> String {
    format!("planted::programs::{function}")
}

#[test]
fn a_report_has_exact_figures_and_fits_its_width() {
    let scratch = scratch();
    let folder = scratch.path();
    record(folder, "run", "scripted solver 100 0 1");
    let smooth = named(&json(folder, "report run")["rows"], &path("smooth")).clone();
    assert_eq!([&smooth["calls"], &smooth["exclusive"], &smooth["share"]], [100.0, 30.0 * MS, 0.3]);
    assert!(
        smooth["file"].as_str().unwrap().ends_with("programs.rs") && number(&smooth["line"]) > 1.0
    );
    let narrow = text(folder, "report run --width 100");
    assert!(narrow.lines().skip(2).take(8).all(|line| line.chars().count() <= 100), "{narrow}");
}

#[test]
fn a_regression_fails_the_gate_and_is_blamed() {
    let scratch = scratch();
    let folder = scratch.path();
    for id in 0..2 {
        record(folder, &format!("old/{id}"), "scripted solver 100 0 1");
        record(folder, &format!("new/{id}"), "scripted solver 100 10 4");
    }
    let diff = json(folder, "diff old new --runs 2");
    let (slower, called) = (&diff["changes"][0], &diff["changes"][1]);
    assert_eq!([&slower["name"], &slower["kind"]], [&*path("smooth"), "slower"]);
    assert_eq!([&called["name"], &called["kind"]], [&*path("rebuild"), "called_more"]);
    assert_eq!(called["new_calls"]["origin"]["name"], path("step"));
    assert_eq!(diff["total"]["interval"], json!([13.0 * MS, 13.0 * MS]));
    assert_eq!(diff["differences"][0]["what"], "arguments");

    let status = |arguments| tau(folder, arguments).output().unwrap().status.code();
    assert_eq!(status("diff old new --fail-over 5% --markdown out.md"), Some(1));
    assert!(fs::read_to_string(folder.join("out.md")).unwrap().starts_with("### REGRESSION"));
    assert_eq!(status("diff old new --fail-over 14%"), Some(0));
    assert_eq!(
        status("diff old/tau-runs/0 old/tau-runs/1 --vs old --fail-over 0 --counts-only"),
        Some(0)
    );
    assert_eq!(status("diff old new --runs 3 --fail-over 5%"), Some(2));
    assert_eq!(status("diff old nowhere --fail-over 5%"), Some(2));
}

#[test]
fn a_pool_shows_its_serial_part_and_its_overloaded_worker() {
    let scratch = scratch();
    let folder = scratch.path();
    record(folder, "uneven", "scripted pool 4 40");
    let imbalance = json(folder, "imbalance uneven");
    assert_eq!(
        (&imbalance["worker_count"], number(&imbalance["load_balance"])),
        (&json!(4), 50.0 / 80.0)
    );
    assert_eq!(imbalance["slow"]["reason"], "more_calls");
    assert_eq!(imbalance["causes"][0]["name"], path("cell"));
    assert_eq!(json(folder, "report uneven")["findings"][0]["function"]["name"], path("read_case"));

    for workers in [1, 2, 8] {
        record(folder, &format!("t{workers}"), &format!("scripted pool {workers} 0"));
    }
    let scaling = json(folder, "scaling t8 t1 t2");
    assert_eq!(scaling["points"][2]["worker_count"], 8);
    assert_near(number(&scaling["points"][2]["speed_up"]), 4.5);
    assert_eq!(
        [&scaling["losses"][0]["name"], &scaling["losses"][0]["reason"]],
        [&*path("read_case"), "serial"]
    );
}

#[test]
fn a_rank_with_more_work_is_told_from_a_slower_one() {
    let scratch = scratch();
    for (run, odd_one, reason) in
        [("more", "200 1", "more_calls"), ("slow", "100 2", "slower_core")]
    {
        for rank in 0..4 {
            let load = if rank == 2 { odd_one } else { "100 1" };
            record(scratch.path(), run, &format!("scripted rank {rank} {load}"));
        }
        let answer = json(scratch.path(), &format!("imbalance {run}"));
        assert_eq!([&answer["slow"]["workers"]["list"], &answer["slow"]["reason"]], ["2", reason]);
        assert_eq!(answer["waiting"][0]["name"], "MPI_Barrier()");
    }
}

#[test]
fn the_function_that_blocks_a_worker_is_named() {
    let scratch = scratch();
    record(scratch.path(), "run", "scripted service");
    let answer = json(scratch.path(), "async run");
    let request = named(&answer["functions"], &path("request"));
    assert_eq!(["calls", "cancelled", "slow_polls"].map(|key| &request[key]), [10, 1, 2]);
    assert_eq!(["suspended", "busy"].map(|key| number(&request[key])), [45.0 * MS, 400.9 * MS]);
    let [blocker] = &answer["blockers"].as_array().unwrap()[..] else { panic!("{answer:#}") };
    assert_eq!(
        [&blocker["name"], &blocker["polled"]["name"]],
        [&*path("hash_password"), &path("login")]
    );
}

#[test]
fn tiny_functions_cluster_under_their_loop() {
    let scratch = scratch();
    record(scratch.path(), "run", "scripted tiny 10000");
    let answer = json(scratch.path(), "inlining run");
    assert_eq!(
        (&answer["clusters"][0]["name"], &answer["clusters"][0]["calls"]),
        (&json!(path("norm")), &json!(30_000))
    );
}

#[test]
fn compensation_follows_the_flag_and_then_the_variable() {
    let scratch = scratch();
    record(scratch.path(), "run", "real tiny 10000");
    let total = |flags: &str, setting: &str| {
        let mut report = tau(scratch.path(), &format!("report run --json{flags}"));
        let answer: Value =
            serde_json::from_str(&stdout_of(report.env("TAU_COMPENSATE", setting))).unwrap();
        (number(&answer["total"]), number(&answer["overhead"]["time"]))
    };
    let (measured, overhead) = total("", "");
    assert!(overhead > 0.0 && (total("", "1").0 + overhead - measured).abs() < 1.0);
    assert_eq!(total(" --compensate", "0"), total("", "on"));
    assert_eq!(total(" --no-compensate", "1").0, measured);
}

#[test]
fn a_damaged_run_is_shown_and_then_fails() {
    let scratch = scratch();
    (0..2).for_each(|rank| record(scratch.path(), "run", &format!("scripted rank {rank} 10 1")));
    fs::write(scratch.path().join("run/tau-runs/run/1.0.run"), "not a run file").unwrap();
    let output = tau(scratch.path(), "report run").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stdout).contains(&path("cell")));
    assert!(String::from_utf8_lossy(&output.stderr).contains("1.0.run"));
}

/// Three ranks of 100 cells, of which the second has further settings.
fn record_unlike_ranks(folder: &Path, settings: &[(&str, &str)]) {
    for rank in 0..3 {
        let mut planted = planted(folder, "run", &format!("scripted rank {rank} 100 1"));
        stdout_of(planted.envs(settings.iter().copied().filter(|_| rank == 1)));
    }
}

#[test]
fn go_reads_the_export_of_ranks_whose_metrics_differ() {
    let Some(go) = tool("go") else { return };
    let scratch = scratch();
    record_unlike_ranks(scratch.path(), &[("TAU_METRICS", "TIME,CPU_TIME")]);
    text(scratch.path(), "convert run --to pprof -o out");
    let flags = ["tool", "pprof", "-top", "-sample_index=calls", "out"];
    let calls = stdout_of(command(go, scratch.path()).args(flags));
    let cells = calls.lines().find(|line| line.ends_with(&path("cell")));
    assert_eq!(cells.and_then(|line| line.split_whitespace().next()), Some("300"), "{calls}");
}

#[test]
fn a_device_is_busy_for_the_union_of_its_streams_whatever_their_order_and_its_clock() {
    let scratch = scratch();
    record(scratch.path(), "device", "real device");
    let report = json(scratch.path(), "report device");
    let times =
        |device: &serde_json::Value| ["span", "busy"].map(|it| device[it].as_f64().unwrap() / 1e6);
    let devices = &report["devices"];
    assert_eq!([times(&devices["each"][0]), times(&devices["each"][1])], [[10.0, 7.0], [4.0, 4.0]]);
    assert_eq!(
        (&devices["each"][0]["copy_share"], &report["track_count"]),
        (&0.5.into(), &3.into())
    );
    let idle = &devices["while_idle"][0];
    assert_eq!(idle["name"], "planted::programs::device");
    assert!(idle["share"].as_f64() > Some(0.99) && idle["was_running"] == false, "{idle}");
}

//! Samples in the other commands.

use std::fs;

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::{Folder, list, number};

fn folded(folder: &Folder, more: &str) -> Vec<(String, f64)> {
    let lines = stdout_of(&mut folder.tau(&format!("convert --to folded {more}")));
    let split = |line: &str| {
        line.rsplit_once(' ').map(|(stack, value)| (stack.to_owned(), value.parse().unwrap()))
    };
    lines.lines().filter_map(split).collect()
}

#[test]
fn samples_by_themselves_are_exported_and_viewed() {
    let Some(folder) = Folder::new() else { return };
    folder.record("split 200", "CPU_TIME");
    let tree = folder.tree("");
    let sampled = folded(&folder, "--samples");
    let under = |start: &str| {
        sampled.iter().filter(|line| line.0.starts_with(start)).map(|line| line.1).sum::<f64>()
    };
    assert!(under(".TAU application;sampled::fat;sampled::seventy") > 0.0);
    assert_eq!(under(""), tree.estimate("{.TAU application}"));
    assert_eq!(
        under(".TAU application;sampled::fat;sampled::seventy"),
        tree.estimate("sampled::fat > sampled::seventy")
    );
    for format in ["speedscope", "pprof", "callgrind", "csv"] {
        stdout_of(&mut folder.tau(&format!("convert --samples --to {format} -o {format}")));
    }
    assert!(fs::read_to_string(folder.path().join("speedscope")).unwrap().contains("sampled::ten"));
    assert!(!folder.tau("convert --samples --to perfetto").output().unwrap().status.success());
    assert!(stdout_of(&mut folder.tau("view -o -")).contains("part/samples/0.0.0"));
}

#[test]
fn every_command_sees_the_samples_in_one_profile_that_adds_up() {
    let Some(folder) = Folder::new() else { return };
    stdout_of(folder.tau("run --sample --").arg(crate::sampled()).args(["split", "200"]));
    let (report, seventy) = (folder.json("report"), "sampled::seventy");
    let row = |report: &Value, name: &str| {
        list(&report["rows"]).iter().find(|row| row["name"] == name).expect("it has a row").clone()
    };
    let (fat, sampled) = (row(&report, "sampled::fat"), row(&report, seventy));
    assert_eq!([&fat["count"], &sampled["count"]], ["exact", "unknown"]);
    let share = number(&sampled["inclusive"]) / number(&fat["inclusive"]);
    assert!((0.55..0.85).contains(&share), "{share}");
    assert!(number(&sampled["uncertainty"]) > 0.0);
    let sum: f64 = list(&report["rows"]).iter().map(|row| number(&row["exclusive"])).sum();
    assert!((sum / number(&report["total"]) - 1.0).abs() < 1e-9);

    // The files that TAU's tools read have the same time, in a row of samples.
    let text = fs::read_to_string(folder.path().join("profile.0.0.0")).unwrap();
    assert!(text.contains("\"[SAMPLE] sampled::seventy [{"), "{text}");
    let read_back = row(&folder.json("report profile.0.0.0"), seventy);
    assert!((number(&read_back["exclusive"]) - number(&sampled["exclusive"])).abs() <= 1000.0);
    assert_eq!((&read_back["count"], &read_back["calls"]), (&"unknown".into(), &0.into()));
    let tables = stdout_of(&mut folder.command(tau_testkit::binary("pprof"), ""));
    assert!(tables.contains(" [SAMPLE] sampled::seventy"), "{tables}");
    // `main` has no timer.
    let path = ".TAU application;sampled::main;sampled::fat;sampled::seventy";
    let stacks = folded(&folder, "");
    assert!(stacks.iter().any(|line| line.0.starts_with(path)), "{stacks:?}");
    stdout_of(&mut folder.tau("convert --to tau-profile -o exported"));
    for run in ["", "exported"] {
        let tree = folder.json(&format!("report --tree --all {run}"));
        let depth = |name| number(&row(&tree, name)["depth"]);
        assert_eq!(["sampled::main", "sampled::fat"].map(depth), [1.0, 2.0]);
        let [in_tree, ranked] =
            [&tree, &report].map(|it| number(&row(it, "sampled::main")["inclusive"]));
        assert!((in_tree / ranked - 1.0).abs() < 1e-3, "{in_tree} {ranked}");
    }
}

#[test]
fn samples_are_exported_whatever_was_measured_in_place_of_time() {
    let Some(folder) = Folder::new() else { return };
    stdout_of(
        folder
            .command(crate::sampled(), "split 200")
            .envs([("TAU_SAMPLE_EVENTS", "CPU_TIME"), ("TAU_METRICS", "CPU_TIME")]),
    );
    let exported: f64 = folded(&folder, "--samples").iter().map(|line| line.1).sum();
    assert!(exported > 0.0);
    assert_eq!(exported, folder.tree("").estimate("{.TAU application}"));
}

#[test]
fn a_run_of_only_samples_is_a_profile_of_estimates() {
    let Some(folder) = Folder::new() else { return };
    let mut run = folder.tau("run -q --sample -- env -u TAU_SAMPLING -u TAU_PROFILE");
    stdout_of(run.arg(crate::sampled()).args(["split", "200"]));
    let (report, tree) = (folder.json("report"), folder.tree(""));
    let fat =
        list(&report["rows"]).iter().find(|row| row["name"] == "sampled::fat").expect("it ran");
    assert_eq!(number(&fat["inclusive"]), tree.estimate("> sampled::fat"));
    assert_eq!((&fat["count"], &fat["marks"][0]), (&"unknown".into(), &"estimated".into()));
    assert!(number(&report["wall"]) > 0.0);
    assert!(report["problems"].to_string().contains("estimates from samples"));
    for command in
        ["runs", "view -o view.html", "convert --to pprof", "diff . .", "scaling . . --workers 1,2"]
    {
        stdout_of(&mut folder.tau(command));
    }
}

#[test]
fn a_damaged_file_gives_what_it_still_has() {
    let Some(folder) = Folder::new() else { return };
    folder.record("split 300", "CPU_TIME");
    let run = tau_model::runfile::find_run(folder.path()).unwrap();
    let path = &tau_model::runfile::sample_files(&run)[0];
    fs::write(path, [fs::read(path).unwrap(), vec![0; 10_000]].concat()).unwrap();
    let output = folder.tau("samples").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stdout).contains("sampled::seventy"));
    assert!(String::from_utf8_lossy(&output.stderr).contains(".samples: damaged at byte"));
}

//! TAU's calls beyond plain timers, and its subroutines for Fortran.

use tau_model::{Profile, ValueStats};
use tau_testkit::{library, stdout_of, tool};

use crate::work::{Work, source};

fn values(Profile { run, locations }: &Profile, name: &str) -> ValueStats {
    let found = locations[0].values.iter().find(|it| run.value_names[it.0 as usize] == name);
    found.unwrap_or_else(|| panic!("{name} is not among {:?}", run.value_names)).1
}

#[test]
fn phases_parameters_switches_and_queries_mean_what_they_do_in_tau() {
    let Some(_) = tool("c++") else { return };
    for language in ["-xc", "-xc++"] {
        let work = Work::new();
        let build = |flags: &[&str]| {
            let mut compile = work.command("c++");
            compile.args([
                "-Wall",
                "-Wextra",
                "-Werror",
                concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include"),
            ]);
            stdout_of(
                compile
                    .args(flags)
                    .arg(language)
                    .arg(source("further.c"))
                    .arg("-xnone")
                    .arg(library("libtau_c.so")),
            )
        };
        build(&["-Wno-unused-parameter"]);
        assert_eq!(work.run(&[]), "");
        build(&["-DPROFILING_ON"]);
        assert_eq!(work.run(&[]), ".TAU application; 0 0 1 TIME\n0 0 0 0 0\nnone 0 0\n");
        let output = stdout_of(work.command(work.folder().join("a.out")).env("TAU_PROFILE", "1"));
        assert_eq!(output, "main; 3 0 1 TIME\n4 100 1 26.5 10018\nmain 1 1\n");
        work.expect_paths(&[
            ("main", 1),
            ("main > step (int)", 3),
            ("main > step (int) > step (int) [ <size> = <1> ]", 2),
            ("main > step (int) > step (int) [ <size> = <4> ]", 1),
            ("main > round 0", 1),
            ("main > round 0 > pass [1]", 1),
            ("main > round 1", 1),
            ("main > round 1 > pass [2]", 1),
            ("main > turn[0]", 1),
            ("main > turn[1]", 1),
            ("main > global", 1),
            ("main > global > mapped", 1),
            ("main > after ()", 1),
            ("main > kept", 1),
            ("main > handle", 1),
        ]);
        let profile = work.profile();
        let region = |name: &str| profile.run.regions.iter().find(|it| it.name == name).unwrap();
        assert!(region("round 1").phase && !region("turn[1]").phase);
        let groups = ["step (int)", "mapped", "after ()"].map(|name| region(name).groups.join(" "));
        assert_eq!(groups, ["SOLVER", "IO", "OTHER"]);
        assert_eq!(values(&profile, "cells : main => step (int)").count, 3);
        let heap = values(&profile, "Heap Memory Used (KB)");
        assert!((8000.0..8400.0).contains(&(heap.max - heap.min)), "{heap:?}");
        assert_eq!(
            profile.run.processes[0].metadata("facts"),
            Some(r#"{"n": 7, "list": [null, "a \"b\""]}"#)
        );
        let read = |name: &str| std::fs::read_to_string(work.folder().join(name)).unwrap();
        assert!(
            read("early.0.0.0").contains("\n\"kept\" 1 ")
                && read("sel_dump.0.0.0").starts_with("1 templated")
        );
    }
}

#[test]
fn fortran_has_timers_phases_events_and_groups() {
    let Some(compiler) = tool("gfortran") else { return };
    let work = Work::new();
    stdout_of(work.command(compiler).arg(source("calls.f90")).arg(library("libtau_c.so")));
    work.run(&["--profile"]);
    let rounds = [
        ("waves > round[1]", 1),
        ("waves > round[1] > step", 1),
        ("waves > round[2]", 1),
        ("waves > round[2] > step", 1),
    ];
    work.expect_paths(&[&[("waves", 1)], &rounds[..]].concat());
    let profile = work.profile();
    assert_eq!(
        (
            values(&profile, "cells").count,
            values(&profile, "cells : waves => round[2] => step").max
        ),
        (3, 2.0)
    );
    assert_eq!(
        (profile.run.processes[0].node, profile.run.processes[0].metadata("grid")),
        (2, Some("4 x 4"))
    );
}

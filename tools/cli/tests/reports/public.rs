//! Other people's profiles, against figures read straight from their files.

use std::fs;
use std::path::Path;

use tau_testkit::{fixtures, shared};

use crate::{assert_near, json, named, number, tau};

/// The sum of the exclusive column over the rows whose names satisfy `wanted`, without call paths.
fn exclusive(file: &Path, wanted: impl Fn(&str) -> bool) -> f64 {
    let value = |line: &str| {
        let (name, figures) = line.rsplit_once(" GROUP=\"")?.0.rsplit_once('"')?;
        let value = figures.split_whitespace().nth(2)?.parse::<f64>().ok();
        value.filter(|_| !name.contains(" => ") && wanted(name))
    };
    fs::read_to_string(file).unwrap().lines().filter_map(value).sum()
}

#[test]
fn no_reference_profile_upsets_any_command() {
    let others = shared("reference/profiles").into_iter().flat_map(|it| it.read_dir().unwrap());
    let commands = [
        "report --by=crate",
        "report --tree",
        "imbalance",
        "inlining",
        "matrix",
        "diff . . --fail-over=0",
    ];
    for folder in others.map(|entry| entry.unwrap().path()).chain(fixtures::profiles()) {
        for arguments in commands {
            let output = tau(&folder, arguments).output().unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            let explained =
                ["is flat", "only one", "no point-to-point"].iter().any(|why| error.contains(why));
            let lacks_a_rank = folder.ends_with("gaps") && arguments.starts_with("diff");
            let expected = if explained || lacks_a_rank { 2 } else { 0 };
            assert_eq!(output.status.code(), Some(expected), "{folder:?}: {arguments}: {error}");
        }
    }
}

#[test]
fn the_load_balance_of_an_mpi_job_is_that_of_its_time_outside_mpi() {
    let Some(folder) = shared("reference/profiles/public-tau-workflow-reader") else { return };
    let outside =
        |rank| exclusive(&folder.join(format!("profile.{rank}.0.0")), |name| !name.contains("MPI"));
    let work = [0, 1, 2, 3].map(outside);
    let expected = work.iter().sum::<f64>() / 4.0 / work.into_iter().fold(0.0, f64::max);
    assert_near(number(&json(&folder, "imbalance")["load_balance"]), expected);
}

#[test]
fn openmp_barriers_wait_and_the_loop_body_works() {
    let Some(folder) = shared("reference/profiles/public-lattice-boltzmann-16") else { return };
    let answer = json(&folder, "imbalance");
    assert_eq!(answer["worker_count"], 16);
    assert!(answer["waiting"][0]["name"].as_str().unwrap().contains("(barrier enter/exit)"));
    let body = answer["causes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"].to_string().contains("(loop body)"));
    let on = |thread| {
        exclusive(&folder.join(format!("profile.0.0.{thread}")), |name| {
            name.contains("(loop body)")
        })
    };
    assert_near(number(&body.unwrap()["max"]), 1e3 * (0..16).map(on).fold(0.0, f64::max));
}

#[test]
fn a_cxx_profile_rolls_up_by_class_and_has_tiny_functions() {
    let Some(folder) = shared("reference/profiles/public-geant4-cxx") else { return };
    let file = folder.join("profile.0.0.0");
    let report = json(&folder, "report --by type");
    assert_near(number(&report["total"]), exclusive(&file, |_| true));
    let class = exclusive(&file, |name| name.split('(').next().unwrap().contains("G4Navigator::"));
    assert_near(number(&named(&report["rows"], "G4Navigator")["exclusive"]), class);
    let most_called = &json(&folder, "inlining -n 1")["clusters"][0];
    assert_eq!(most_called["name"], json(&folder, "report --sort calls -n 1")["rows"][0]["name"]);
}

#[test]
fn real_counters_give_derived_metrics() {
    let Some(folder) = shared("reference/profiles/public-xgc-papi") else { return };
    let report = json(&folder, "report --metric cycles --nodes 0 --derive=x=PAPI_FP_INS/cycles");
    let of = |metric| {
        exclusive(&folder.join(format!("MULTI__{metric}/profile.0.0.0")), |name| {
            name.contains("XGC2")
        })
    };
    assert_near(
        number(&named(&report["rows"], "XGC2")["derived"]["x"]),
        of("PAPI_FP_INS") / of("PAPI_TOT_CYC"),
    );
}

#[test]
fn the_matrix_of_a_traced_ping_pong_is_symmetric() {
    let Some(folder) = shared("reference/otf2/ping-pong-otf2") else { return };
    let pairs = &json(&folder, "matrix")["pairs"];
    // Eight messages each way, doubling in size from 16 KiB.
    let bytes = (0..8).map(|step| 16_384 << step).sum::<u64>();
    for pair in [&pairs[0], &pairs[1]] {
        assert_eq!(["messages", "received", "bytes"].map(|key| &pair[key]), [8, 8, bytes]);
    }
}

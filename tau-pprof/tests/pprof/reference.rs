//! Our fixtures and real profiles, against what TAU's own `pprof` prints for them.

use std::collections::BTreeMap;
use std::path::Path;

use tau_model::ProblemKind;
use tau_testkit::{fixtures, python_with, shared, stdout_of};

use crate::{PPROF, load, pprof};

/// `pprof.txt` has each command on a line that starts with `$ pprof`, followed by its output.
#[test]
fn the_tables_of_the_fixtures_are_taus() {
    let mut compared = 0;
    for folder in fixtures::profiles() {
        let expected = std::fs::read_to_string(folder.join("pprof.txt")).unwrap();
        for (line, tables) in expected.split("$ pprof").filter_map(|case| case.split_once('\n')) {
            let said = pprof(&folder, &line.split_whitespace().collect::<Vec<_>>());
            assert_eq!((said.status, said.stderr.as_str()), (0, ""), "{folder:?}:{line}");
            assert!(said.stdout == tables, "{folder:?}:{line}\n{}\nis not\n{tables}", said.stdout);
            compared += 1;
        }
    }
    assert_eq!(compared, 18);
}

#[test]
fn every_recorded_table_is_reproduced() {
    let (Some(script), Some(mut python)) = (shared("tools/compare_pprof.py"), python_with("re"))
    else {
        return;
    };
    let verdict = stdout_of(python.arg(script).arg(PPROF).env_remove("PROFILEDIR"));
    assert!(verdict.ends_with(" passed, 0 failed\n"), "{verdict}");
}

#[test]
fn every_dialect_becomes_a_model_that_adds_up() {
    let reference = shared("reference/profiles");
    let others = reference.iter().flat_map(|folder| folder.read_dir().unwrap());
    let mut has_tree = BTreeMap::new();
    for case in others.map(|entry| entry.unwrap().path()).chain(fixtures::profiles()) {
        let (name, profile) = (case.file_name().unwrap().display().to_string(), load(&case));
        assert!(profile.run.problems.iter().all(|p| p.kind == ProblemKind::Note), "{name}");
        // These two are made up to show number formats, and their figures do not agree.
        let made_up = ["huge", "ties"].contains(&name.as_str());
        for location in profile.locations.iter().filter(|_| !made_up) {
            let root = location.rows[0].totals.measures[0].inclusive;
            let sum: f64 = location.rows.iter().map(|row| row.totals.measures[0].exclusive).sum();
            assert!((sum - root).abs() <= 1e-3 * root, "{name}: {sum} in all, {root} in the root");
            let in_tree = location.tree.first().map(|node| node.totals.measures[0].inclusive);
            assert_eq!(in_tree.unwrap_or(sum), sum, "{name}");
        }
        has_tree.insert(name, !profile.locations[0].tree.is_empty());
    }
    assert!(has_tree["cxx"] && !has_tree["openmp"]);
    if reference.is_some() {
        assert!(has_tree["public-hatchet-cpi-mpi"] && has_tree["callpath_recursion"]);
        assert!(!has_tree["phases"] && !has_tree["public-phases"] && !has_tree["flat"]);
    }
}

#[test]
fn a_trace_is_folded() {
    assert_trace_has_the_calls_of_the_profile(fixtures::exchange().path());
    shared("reference/traces/mpi4").inspect(|it| assert_trace_has_the_calls_of_the_profile(it));
}

fn assert_trace_has_the_calls_of_the_profile(folder: &Path) {
    let scratch = tau_testkit::scratch();
    for file in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if name.starts_with("tautrace.") || name.starts_with("events.") {
            std::fs::copy(file.path(), scratch.path().join(name)).unwrap();
        }
    }
    let calls = |folder| {
        let rows = pprof(folder, &["-s", "-c"]).table("FUNCTION SUMMARY (total)");
        let words = |row: &String| row.split(' ').map(str::to_owned).collect::<Vec<_>>();
        rows.iter().map(words).map(|words| (words[6..].join(" "), words[3].clone())).collect()
    };
    let of_profile: BTreeMap<_, _> = calls(folder);
    assert!(of_profile.len() > 5);
    assert_eq!(calls(scratch.path()), of_profile);
}

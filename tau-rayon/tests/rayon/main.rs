//! Rayon's work appears under its launcher, and under nothing else.

mod iterators;
mod waiting;

use tau_testkit::record::Recording;

fn cell(value: u64) -> u64 {
    tau::scope!("cell");
    value
}

/// Asserts that all calls of `cell` are tasks of these launchers, so many of each.
#[track_caller]
fn assert_cells(recording: &Recording, expected: &[(&str, u64)]) {
    let path = |&(name, calls): &(&str, u64)| (format!("{name} > {name} [task] > cell"), calls);
    let mut expected: Vec<_> = expected.iter().map(path).collect();
    expected.sort();
    // A launcher that a waiting worker stole, and that was not carried, is under that wait.
    let mut found = std::collections::BTreeMap::<_, u64>::new();
    for (path, calls) in recording.calls_of("cell") {
        let path = path.strip_prefix("[waiting for workers] > ").unwrap_or(&path);
        *found.entry(path.to_owned()).or_default() += calls;
    }
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(recording.profile.run.problems, []);
}

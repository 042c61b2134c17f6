//! A recording's memory and files do not grow with the time for which a program runs.

use tau_model::call_tree::{self, FOLDED_NAME};

use crate::*;

fn peak_kb(profile: &Profile) -> u64 {
    profile.run.processes[0].metadata("Peak Memory (kB)").unwrap().parse().unwrap()
}

#[test]
fn mutual_recursion_folds_into_pairs_and_keeps_exact_rows() {
    let ran = Ran::new("walk 300000", "");
    let profile = ran.profile();
    let (main, mut found) = (&profile.locations[0], rows_of(&profile, &profile.locations[..1]));
    // These three calls come after the program has printed its own figures.
    found.get_mut("f1").unwrap().subrs -= 1;
    ["f1", "f2"].iter().for_each(|&name| found.get_mut(name).unwrap().calls -= 1);
    assert_eq!(ran.stdout().lines().count(), 30);
    for expected in ran.stdout().lines() {
        let name = expected.split(' ').next().unwrap();
        let Totals { calls, subrs, measures, .. } = &found[name];
        let Measure { exclusive, inclusive } = measures[0];
        assert_eq!(format!("{name} {calls} {subrs} {exclusive} {inclusive}"), expected);
        assert_eq!(measures[1], measures[0], "the bytes that {name} wrote");
    }
    assert_eq!(time(&found["main"]).inclusive, time(&found[ROOT_NAME]).inclusive);

    let paths = tree(&profile, 0);
    assert!(main.tree.len() <= call_tree::path_budget(34) + 32 * 31, "{}", main.tree.len());
    assert!(paths.iter().any(|path| path.starts_with(&format!("{FOLDED_NAME}/f1/f2 "))));
    assert!(paths.contains(&"main/afterwards 1 0 0".to_owned()), "a new timer keeps its path");
    assert!(tree(&profile, 1).contains(&format!("{FOLDED_NAME}/f1/f2 0 0 0")));
    assert!(ran.stderr().contains(FOLDED_NAME) && ran.stderr().lines().count() == 1);
    assert!(peak_kb(&profile) < 45_000, "{} kB", peak_kb(&profile));
}

#[test]
fn a_trace_folds_where_its_profile_did() {
    let ran = Ran::new("walk 60000", "TRACE_IT=1");
    assert!(rows(&ran.profile()).contains_key(FOLDED_NAME));
    traces::assert_trace_folds_to_profile(&ran);
}

#[test]
fn repeated_metadata_and_selections_take_no_more_room() {
    let [few, many] = [1000, 50_000].map(|times| {
        let ran = Ran::new(&format!("repeat {times}"), EVERYTHING);
        let profile = ran.profile();
        let process = &profile.run.processes[0];
        assert_eq!(process.metadata("Step"), Some(&*times.to_string()));
        assert_eq!(process.metadata("Groups"), Some("all"));
        assert_eq!(["key 4000", "key 4999"].map(|key| process.metadata(key)), [Some("4000"), None]);
        assert!(ran.stderr().contains("there are more keys than 4096"), "{}", ran.stderr());
        (ran.run_folder().join("0.0.run").metadata().unwrap().len(), peak_kb(&profile))
    });
    assert!(many.0 == few.0 && many.1 < few.1 + 1000, "{few:?} {many:?}");
}

#[test]
fn names_past_the_limit_are_counted_together() {
    let ran = Ran::new("long-names 2000", EVERYTHING);
    let rows = rows(&ran.profile());
    // 1,678 names of 10,000 bytes reach the limit of 16 MiB.
    assert_eq!((rows.len(), rows["[other names]"].calls), (1678 + 2, 2000 - 1678));
    assert!(ran.stderr().starts_with("tau: too many names") && ran.stderr().lines().count() == 1);
}

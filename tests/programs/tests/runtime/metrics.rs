//! Metrics other than time.

use crate::*;

#[test]
fn allocations_are_exact_under_recursion_in_profiles_traces_and_text() {
    let folder = Ran::new("distinct 1", EVERYTHING).folder;
    let mut command = tau_testkit::command(env!("CARGO_BIN_EXE_counted"), folder.path());
    let ran = Ran { output: command.env("TAU_TRACE", "1").output().unwrap(), folder };
    let profile = ran.profile();
    assert_eq!(profile.locations.len(), 2);
    for thread in profile.locations.chunks(1) {
        let rows = rows_of(&profile, thread);
        let figures = |name: &str| {
            let measures = &rows[&format!("counted::{name}")].measures;
            [1, 2].map(|metric| (measures[metric].exclusive, measures[metric].inclusive))
        };
        assert_eq!(figures("outer"), [(3000.0, 3114.0), (3.0, 12.0)]);
        assert_eq!(figures("inner"), [(24.0, 2114.0), (3.0, 11.0)]);
        assert_eq!(figures("leaf"), [(90.0, 90.0), (6.0, 6.0)]);
    }
    traces::assert_trace_folds_to_profile(&ran);

    let folder = ran.folder.path();
    assert_eq!(
        listing(folder),
        ["MULTI__ALLOCATED_BYTES", "MULTI__ALLOCATIONS", "MULTI__TIME", "tau-runs"]
    );
    let text =
        std::fs::read_to_string(folder.join("MULTI__ALLOCATED_BYTES/profile.0.0.1")).unwrap();
    assert!(text.contains("\" 3 3 3000 3114 0 GROUP"), "{text}");
    tau_testkit::stdout_of(&mut scenario(folder, "distinct 1", EVERYTHING));
    assert_eq!(listing(folder), ["profile.0.0.0", "tau-runs"]);
}

//! What we write, we read back.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tau_model::{
    Location, LocationId, LocationProfile, Measure, Metric, PathRow, Process, ProcessState,
    Profile, ROOT_NAME, Region, Row, Run, Totals, ValueStats, text,
};
use tau_testkit::scratch;

use crate::{load, pprof, save};

/// A thread whose root calls each of `timers` twice, for the nanoseconds given.
pub fn profile_of(timers: &[(Region, u64)]) -> Profile {
    let totals = |calls, subrs, exclusive: u64, inclusive: u64| {
        let measures = Measure { inclusive: inclusive as f64, exclusive: exclusive as f64 }.into();
        Totals { calls, subrs, measures, ..Totals::default() }
    };
    let mut run = Run::new("a run", vec![Metric::time()]);
    run.processes.push(Process::default());
    run.locations.push(Location::default());
    let root = run.intern_region(Region::named(ROOT_NAME));
    let below: u64 = timers.iter().map(|(_, time)| time).sum();
    let root_totals = totals(1, 2 * timers.len() as u64, 1234, 1234 + below);
    let mut thread = LocationProfile::default();
    thread.rows.push(Row { region: root, totals: root_totals, partial: false });
    for (region, time) in timers {
        let (region, totals) = (run.intern_region(region.clone()), totals(2, 0, *time, *time));
        thread.paths.push(PathRow { regions: vec![root, region], totals: totals.clone() });
        thread.rows.push(Row { region, totals, partial: false });
    }
    Profile { run, locations: vec![thread] }
}

pub fn write(folder: &Path, profile: &Profile) {
    for location in &profile.locations {
        let mut file = Vec::new();
        text::write(&mut file, &profile.run, location, 0).unwrap();
        save(folder, &text::file_name(profile.run.locations[location.location].id), file);
    }
}

/// Text made of what means something in the format.
const AWKWARD: &str =
    r#"x("|\n|\r|\t| => |=>|\[\{|\}\]|</script>|\\x41|\\|é|🦀| |#|&amp;| GROUP="|\||]]>){0,5}y"#;

fn awkward() -> impl Strategy<Value = String> {
    prop::string::string_regex(AWKWARD).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn text_survives_everywhere([name, file, group, event, note] in [(); 5].map(|()| awkward())) {
        let region = Region { file, line: 7, groups: vec!["IO".into(), group], ..Region::named(&name) };
        let mut written = profile_of(&[(region.clone(), 5000)]);
        let stats = ValueStats { count: 2, min: -1e-9, max: 1e300, mean: 0.1, squares: 0.0 };
        written.locations[0].values.push((written.run.intern_value(&event), stats));
        written.run.processes[0].metadata.push((note.clone(), note.clone()));
        written.run.locations[0].name.clone_from(&note);
        let folder = scratch();
        write(folder.path(), &written);

        let Profile { run, locations } = load(folder.path());
        prop_assert_eq!(&run.problems, &[]);
        prop_assert_eq!((&run.regions[1].name, &run.regions[1].groups), (&name, &region.groups));
        let place = if name.contains('{') { ("", 0) } else { (&*region.file, 7) };
        prop_assert_eq!((&*run.regions[1].file, run.regions[1].line), place);
        prop_assert_eq!(locations[0].tree.len(), 2);
        prop_assert_eq!((&run.value_names[0], locations[0].values[0].1), (&event, stats));
        prop_assert_eq!(run.processes[0].metadata(&note), Some(&*note));
        prop_assert_eq!((&*run.id, &run.locations[0].name), ("a run", &note));
    }

    #[test]
    fn the_root_is_whole_and_exclusive_times_sum_to_it(
        times in prop::collection::vec(prop_oneof![0..700u64, 0..100_000_000_000_000u64], 0..8),
    ) {
        let timer = |(index, &time): (usize, &u64)| (Region::named(format!("f{index}")), time);
        let written = profile_of(&times.iter().enumerate().map(timer).collect::<Vec<_>>());
        let folder = scratch();
        write(folder.path(), &written);

        let measures = |profile: &Profile| -> Vec<_> {
            profile.locations[0].rows.iter().map(|row| row.totals.measures[0]).collect()
        };
        let (before, after) = (measures(&written), measures(&load(folder.path())));
        prop_assert_eq!(before.len(), after.len());
        prop_assert_eq!((after[0].inclusive % 1000.0, after[0].exclusive % 1000.0), (0.0, 0.0));
        prop_assert_eq!(after.iter().map(|m| m.exclusive.round()).sum::<f64>(), after[0].inclusive);
        let changes = before.iter().zip(&after).map(|(a, b)| (a.exclusive - b.exclusive).round().abs());
        prop_assert!(changes.clone().all(|change| change < 2000.0));
        prop_assert!(changes.skip(1).filter(|&change| change > 0.0).count() <= 1);
        prop_assert!(after.iter().all(|m| (0.0..=m.inclusive).contains(&m.exclusive)));
    }
}

#[test]
fn pprof_shows_our_names_marks_and_rows_without_calls() {
    let timers = [
        (Region::named("a => b\n"), 4000),
        (Region { throttled: true, ..Region::named("tiny") }, 1000),
    ];
    let mut written = profile_of(&timers);
    written.locations[0].paths.clear();
    written.locations[0].rows[1].totals.calls = 0;
    written.run.processes[0].state = ProcessState::Unfinished;
    let folder = scratch();
    write(folder.path(), &written);
    let table = pprof(folder.path(), &[]).table("NODE 0;CONTEXT 0;THREAD 0: [PARTIAL]");
    assert_eq!(
        table[1..],
        [r"57.1 0.004 0.004 0 0 0 a => b\x0a", "14.3 0.001 0.001 2 0 0 tiny [THROTTLED]"]
    );
}

#[test]
fn files_of_two_runs_are_not_mixed() {
    let (folder, mut profile) = (scratch(), profile_of(&[]));
    write(folder.path(), &profile);
    profile.run.id = "stale".into();
    profile.run.locations[0].id = LocationId { node: 5, ..LocationId::default() };
    write(folder.path(), &profile);
    let read = load(folder.path());
    assert_eq!(read.locations.len(), 1);
    assert!(read.run.problems[0].text.contains("profile.5.0.0: left out: it is of run stale"));
}

//! The runtime computes a profile as the program runs, and `tau-trace` computes one from the trace.
//! They share no code, so each checks the other.

use proptest::prelude::*;
use tau_model::{EventKind, ProblemKind};

use crate::*;

pub fn folded(folder: &Path) -> Profile {
    let trace = runfile::open_trace_in_ticks(&runfile::find_run(folder).unwrap()).unwrap();
    Profile::collect(&mut tau_trace::fold(tau_trace::repair(trace)))
}

/// Compares in the clock's own ticks, where nothing is rounded.
pub fn assert_trace_folds_to_profile(ran: &Ran) {
    let profile = Profile::collect(&mut runfile::open_profile_in_ticks(&ran.run_folder()).unwrap());
    assert!(rows(&profile).len() > 1, "nothing was recorded");
    let folded = folded(ran.folder.path());
    let faults = folded.run.problems.iter().filter(|problem| problem.kind != ProblemKind::Note);
    assert_eq!((Vec::from_iter(faults), folded.locations.len()), (vec![], profile.locations.len()));
    for (mut own, mut folded) in profile.locations.into_iter().zip(folded.locations) {
        for side in [&mut own, &mut folded] {
            side.rows.sort_by_key(|row| row.region);
            side.traffic.sort_by_key(|traffic| (traffic.peer, traffic.tag));
            side.values.sort_by_key(|value| value.0);
            // The threshold for a slow poll is in nanoseconds, so it cannot be applied to ticks.
            side.futures.iter_mut().for_each(|future| future.slow_polls = 0);
        }
        assert_eq!((own.rows.len(), own.tree.len()), (folded.rows.len(), folded.tree.len()));
        own.rows.iter().zip(&folded.rows).for_each(|(own, folded)| assert_eq!(own, folded));
        own.tree.iter().zip(&folded.tree).for_each(|(own, folded)| assert_eq!(own, folded));
        let histograms = |side: &LocationProfile| {
            Vec::from_iter(
                side.latencies.iter().map(|it| (it.region, it.lengths.histogram.clone())),
            )
        };
        assert_eq!(histograms(&own), histograms(&folded));
        assert_eq!(
            (own.values, own.futures, own.traffic),
            (folded.values, folded.futures, folded.traffic)
        );
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn folding_a_trace_gives_exactly_its_profile(
        seed in 0..1_000_000,
        depth in 1..4,
        setting in "TAU_CLOCK=(fenced|fast|system)|TAU_SNAPSHOT=5ms",
    ) {
        let settings = format!("TAU_TRACE=1 TAU_CALLPATH=1 TAU_CALLPATH_DEPTH={depth} {setting}");
        assert_trace_folds_to_profile(&Ran::new(&format!("random {seed}"), &settings));
    }
}

fn events(ran: &Ran) -> Vec<EventKind> {
    let mut trace = runfile::open_trace(&ran.run_folder()).unwrap();
    tau_trace::Events::new(trace.streams.remove(0)).map(|event| event.kind).collect()
}

#[test]
fn a_limit_keeps_either_end_of_the_trace_and_all_of_the_profile() {
    for keep in ["first", "last"] {
        let ran = Ran::new(
            "tiny 100000",
            &format!("TAU_TRACE=1 TAU_TRACE_LIMIT=600k TAU_TRACE_KEEP={keep}"),
        );
        assert_eq!(rows(&ran.profile())["slow"].calls, 100_000);
        let trace = ran.run_folder().join(&listing(&ran.run_folder())[1]);
        assert!((500 << 10..=600 << 10).contains(&trace.metadata().unwrap().len()));

        let (mut depth, events) = (0u32, events(&ran));
        for event in &events {
            match event {
                EventKind::Enter(_) | EventKind::Resume { .. } => depth += 1,
                EventKind::Exit(_) | EventKind::Suspend(_) => depth -= 1,
                _ => {}
            }
        }
        let gap = events.iter().position(|event| matches!(event, EventKind::Gap(_)));
        assert_eq!((depth, gap), (0, Some(if keep == "last" { 0 } else { events.len() - 1 })));
        assert!(events.iter().any(|event| matches!(event, EventKind::Flush(_))));

        let folded = folded(ran.folder.path());
        assert!(tree(&folded, 0).iter().all(|line| line.starts_with("caller")));
        assert!((5000..20_000).contains(&rows(&folded)["slow"].calls));
        assert!(folded.run.problems.iter().all(|problem| problem.kind == ProblemKind::Lost));
        assert!(folded.run.problems.iter().any(|problem| problem.text.contains("s were dropped")));
    }
}

#[test]
fn a_trace_honours_the_groups_and_its_own_folder() {
    let ran = Ran::new("groups", "TAU_TRACE=1 TAU_GROUPS=viz TRACEDIR=t PROFILEDIR=p");
    for folder in ["t", "p"] {
        let names: Vec<_> = rows(&folded(&ran.folder.path().join(folder))).into_keys().collect();
        assert_eq!(names, [ROOT_NAME, "VIZ", "main"]);
    }
    let ran = Ran::new("groups", "TAU_TRACE=1 TAU_PROFILE=0 TRACEDIR=t PROFILEDIR=p");
    assert_eq!(listing(ran.folder.path()), ["t"]);
    assert_eq!(listing(&ran.folder.path().join("t")), ["tau-runs"]);
}

/// What the reader says after each of some changes to the trace file.
fn problems_after(ran: &Ran, change: impl Fn(&mut Vec<u8>)) -> Vec<tau_model::Problem> {
    let path = ran.run_folder().join(&listing(&ran.run_folder())[1]);
    let original = std::fs::read(&path).unwrap();
    let mut changed = original.clone();
    change(&mut changed);
    std::fs::write(&path, changed).unwrap();
    let problems = folded(ran.folder.path()).run.problems;
    std::fs::write(&path, original).unwrap();
    problems
}

#[test]
fn damage_to_any_block_of_a_trace_is_noticed_and_a_cut_is_not_dropped_events() {
    const BLOCK: usize = 4096;
    for setting in ["TAU_PROFILE=1", "TAU_SNAPSHOT=10"] {
        let ran = Ran::new("tiny 3000", &format!("TAU_TRACE=1 {setting}"));
        let file = std::fs::read(ran.run_folder().join(&listing(&ran.run_folder())[1])).unwrap();
        assert!(file.len() >= 2 << 16 && problems_after(&ran, |_| {}).is_empty());
        let assert_damaged = |what: &str, at: usize, change: &dyn Fn(&mut Vec<u8>)| {
            let problems = problems_after(&ran, change);
            let is_damage = problems.iter().any(|problem| problem.kind == ProblemKind::Damaged);
            let is_dropped = problems.iter().any(|problem| problem.text.contains("dropped"));
            assert!(is_damage && !is_dropped, "{setting}: {what} at {at}: {problems:?}");
        };
        for at in (0..file.len()).step_by(BLOCK) {
            assert_damaged("cut", at, &|bytes| bytes.truncate(at));
            if file[at + 200..][..16] != [0; 16] {
                assert_damaged("zeros", at, &|bytes| bytes[at..][..BLOCK].fill(0));
                assert_damaged("one bit", at, &|bytes| bytes[at + 100] ^= 4);
            }
        }
    }
}

#[test]
fn zeros_in_a_window_without_a_check_are_noticed() {
    let ran = Ran::new("tiny 300", "TAU_TRACE=1");
    // A process that is killed gives its windows no check words.
    let unchecked = |bytes: &mut Vec<u8>| bytes[40..48].fill(0);
    assert_eq!(problems_after(&ran, unchecked), []);
    let problems = problems_after(&ran, |bytes| (unchecked(bytes), bytes[512..1024].fill(0)).1);
    assert!(problems.iter().any(|problem| problem.kind == ProblemKind::Damaged), "{problems:?}");
}

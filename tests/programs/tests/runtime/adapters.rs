//! What adapters record besides timers: quantities, waits and meanings.

use proptest::prelude::*;
use tau_model::runfile::Capture;
use tau_model::{EventKind, Paradigm, Releaser, Role, WaitKind, WaitStats};

use crate::*;

/// A script of calls among five timers that recurse at random, with amounts added in between.
fn steps() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec((0..8, 0..5u8, 1..100u64), 20..120).prop_map(|choices| {
        let (mut steps, mut open) =
            (vec![">first".to_owned(), "$1".into(), "<first".into()], Vec::new());
        for (choice, timer, amount) in choices {
            steps.push(match choice {
                0..3 => {
                    open.push(timer);
                    format!(">t{timer}")
                }
                3..6 => open.pop().map_or("1".into(), |timer| format!("<t{timer}")),
                _ => format!("${amount}"),
            });
            steps.push("1".into());
        }
        steps.extend(open.iter().rev().map(|timer| format!("<t{timer}")));
        steps
    })
}

/// Each timer's exclusive and inclusive amount, counting only what is added from step `first` on.
fn simulate(steps: &[String], first: usize) -> BTreeMap<String, (f64, f64)> {
    let (mut sums, mut open) = (BTreeMap::<String, (f64, f64)>::new(), vec![ROOT_NAME]);
    for (index, step) in steps.iter().enumerate() {
        match step.split_at(1) {
            (">", name) => open.push(name),
            ("<", _) => drop(open.pop()),
            ("$", amount) if index >= first => {
                let amount: f64 = amount.parse().unwrap();
                sums.entry(open[open.len() - 1].into()).or_default().0 += amount;
                for name in std::collections::BTreeSet::from_iter(&open) {
                    sums.entry((*name).into()).or_default().1 += amount;
                }
            }
            _ => {}
        }
    }
    sums
}

fn amounts(profile: &Profile) -> BTreeMap<String, (f64, f64)> {
    let rows = rows(profile).into_iter().map(|(name, row)| (name, row.measures[1]));
    let rows = rows.map(|(name, it)| (name, (it.exclusive, it.inclusive)));
    rows.filter(|row| row.1 != (0.0, 0.0)).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn quantities_are_exact_under_recursion_and_in_the_trace(steps in steps(), depth in 1..4) {
        let settings = format!("TAU_CLOCK=system TAU_TRACE=1 TAU_CALLPATH=1 TAU_CALLPATH_DEPTH={depth}");
        // The script takes the place of the system's clock, which has run since the start, so it first
        // moves ahead of that.
        let ran = Ran::new(&format!("script 100000000000 {}", steps.join(" ")), &settings);
        assert_eq!(ran.profile().run.metrics[1].name, "WRITTEN");
        assert_eq!(amounts(&ran.profile()), simulate(&steps, 0));
        traces::assert_trace_folds_to_profile(&ran);
    }

    #[test]
    fn quantities_are_exact_between_any_two_moments_of_a_run(
        steps in steps(),
        cuts in prop::array::uniform2(3..40usize),
    ) {
        use std::io::{BufRead, BufReader, Write};
        use std::process::Stdio;
        let (folder, [from, to]) = (tau_testkit::scratch(), [cuts[0], cuts[0] + 4 * cuts[1]]);
        let (to, mut command) = (to.min(steps.len()), scenario(folder.path(), "from-stdin", "TAU_SNAPSHOT=off"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap());
        let [earlier, later] = [&steps[..from], &steps[from..to]].map(|part| {
            writeln!(child.stdin.as_ref().unwrap(), "{}", part.join(" ")).unwrap();
            answers.read_line(&mut String::new()).unwrap();
            Capture::read(&runfile::find_run(folder.path()).unwrap().join("0.0.run")).unwrap()
        });
        child.wait().unwrap();
        let interval = tau_testkit::scratch();
        std::fs::write(interval.path().join("0.0.run"), later.since(Some(&earlier))).unwrap();
        let profile = Profile::collect(&mut runfile::open_profile(interval.path()).unwrap());
        assert_eq!(amounts(&profile), simulate(&steps[..to], from));
    }
}

#[test]
fn a_wait_says_who_waited_where_on_what_and_who_ended_it() {
    let ran = Ran::new("waits", "TAU_CLOCK=system TAU_TRACE=1");
    let Profile { run, locations } = ran.profile();
    let region = |name| run.regions.iter().position(|region| region.name == name).unwrap() as u32;
    let acquire = run.region(region("acquire"));
    assert_eq!((acquire.paradigm, acquire.role), (Paradigm::Lock, Role::Wait));
    assert_eq!(
        (locations[0].tree[2].region, &run.value_names[..]),
        (region("acquire"), &["QUEUE".to_owned()][..])
    );
    let releaser = Some(Releaser { location: 1, region: region("holder"), site: None });
    let (kind, object) = (WaitKind::Lock, Some(0));
    let lock = WaitStats {
        node: 2,
        kind,
        object,
        releaser,
        count: 2,
        time: 80.0,
        longest: 50.0,
        site: None,
    };
    let channel = WaitStats {
        node: 2,
        kind: WaitKind::Channel,
        count: 1,
        time: 7.0,
        longest: 7.0,
        ..WaitStats::default()
    };
    assert_eq!(locations[0].waits, [lock, channel]);

    let mut streams = runfile::open_trace(&ran.run_folder()).unwrap().streams.into_iter();
    let mut next_thread =
        || tau_trace::Events::new(streams.next().unwrap()).map(|event| event.kind);
    let waits = next_thread().filter_map(|kind| match kind {
        EventKind::Waited(wait) => Some((wait.length, wait.kind, wait.object, wait.released_by)),
        _ => None,
    });
    let waits: Vec<_> = waits.collect();
    let flow = next_thread()
        .find_map(|kind| if let EventKind::FlowOut(id) = kind { Some(id) } else { None });
    assert!(flow.is_some());
    assert_eq!(
        waits,
        [(30, kind, object, flow), (50, kind, object, flow), (7, WaitKind::Channel, None, None)]
    );
}

#[test]
fn tracks_and_quantities_take_the_lock_only_for_what_is_new() {
    let ran = Ran::new("locks-taken", "");
    let rows = rows(&ran.profile());
    assert_eq!((rows["kernel"].calls, rows["kernel [queued]"].calls), (20_000, 16_000));
    assert_eq!(rows[ROOT_NAME].measures[1].exclusive, 16_000.0);
    assert!((1..500).contains(&ran.stdout().parse::<u32>().unwrap()), "{}", ran.stdout());
}

#[test]
fn the_sample_of_version_2_keeps_its_meanings_quantities_and_waits() {
    let folder = tau_testkit::workspace().join("tools/cli/tests/formats/version-2");
    let profile = Profile::collect(&mut runfile::open_profile(&folder).unwrap());
    let (run, main) = (&profile.run, &profile.locations[0]);
    assert!(run.problems.iter().all(|problem| problem.kind != tau_model::ProblemKind::Damaged));
    let cells = run.metrics.iter().position(|metric| metric.name == "CELLS").unwrap();
    let added = rows(&profile)["every_record::descend<f64>"].measures[cells];
    assert_eq!((added.exclusive, added.inclusive), (60.0, 60.0));
    let [wait] = main.waits[..] else { panic!("{:?}", main.waits) };
    let waiter = run.region(main.tree[wait.node as usize].region);
    assert_eq!((&*waiter.name, waiter.paradigm, waiter.role), ("lock", Paradigm::Lock, Role::Wait));
    assert_eq!(run.value_names[wait.object.unwrap() as usize], "QUEUE");
    assert_eq!(run.locations[wait.releaser.unwrap().location].name, "holder");
    let mut streams = runfile::open_trace(&folder).unwrap().streams;
    let events = tau_trace::Events::new(streams.remove(0));
    assert_eq!(events.filter(|event| matches!(event.kind, EventKind::Waited(_))).count(), 1);
}

//! The runtime's figures against a plain simulation of TAU's rules, under a scripted clock.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::*;

#[derive(Clone, Debug)]
enum Step {
    Start(char),
    Stop,
    Pass(u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    // Using few distinct durations keeps most exits on the fast path. The long one overflows a
    // 64-bit sum of squares.
    let step = prop_oneof![
        10 => proptest::char::range('a', 'd').prop_map(Step::Start),
        11 => Just(Step::Stop),
        8 => (0..3u64).prop_map(Step::Pass),
        1 => Just(Step::Pass(3 << 30)),
    ];
    prop::collection::vec(step, 0..400)
}

#[derive(Debug, Default)]
struct Expected {
    subrs: u64,
    inclusive: u64,
    /// The inclusive and exclusive time of each call.
    calls: Vec<(u64, u64)>,
}

/// Returns the script, and the rows for paths of up to `depth` timers: flat rows for 1.
fn simulate(steps: &[Step], depth: usize) -> (String, BTreeMap<String, Expected>) {
    struct Frame {
        name: String,
        row: String,
        start: u64,
        in_children: u64,
    }
    let (mut script, mut now) = ("script".to_owned(), 0);
    let mut rows = BTreeMap::<String, Expected>::new();
    let root = Frame { name: ROOT_NAME.into(), row: ROOT_NAME.into(), start: 0, in_children: 0 };
    let mut stack = vec![root];
    let mut close = |stack: &mut Vec<Frame>, now: u64| {
        let frame = stack.pop().unwrap();
        let length = now - frame.start;
        let row = rows.entry(frame.row.clone()).or_default();
        row.calls.push((length, length - frame.in_children));
        row.inclusive += if stack.iter().any(|outer| outer.row == frame.row) { 0 } else { length };
        if let Some(caller) = stack.last_mut() {
            caller.in_children += length;
            rows.entry(caller.row.clone()).or_default().subrs += 1;
        }
        frame.name
    };
    for step in steps {
        match *step {
            Step::Pass(time) => (now += time, script += &format!(" {time}")).1,
            Step::Stop if stack.len() > 1 => script += &format!(" <{}", close(&mut stack, now)),
            Step::Stop => {}
            Step::Start(name) => {
                script += &format!(" >{name}");
                let callers = stack[stack.len().saturating_sub(depth - 1)..].iter();
                let path: Vec<_> = callers.map(|f| f.name.clone()).chain([name.into()]).collect();
                stack.push(Frame {
                    name: name.into(),
                    row: path.join(" => "),
                    start: now,
                    in_children: 0,
                });
            }
        }
    }
    while !stack.is_empty() {
        close(&mut stack, now);
    }
    (script, rows)
}

fn check(found: &BTreeMap<String, Totals>, expected: &BTreeMap<String, Expected>) {
    assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    for ((name, found), Expected { subrs, inclusive, calls }) in found.iter().zip(expected.values())
    {
        let exclusive: u64 = calls.iter().map(|call| call.1).sum();
        let lengths = || calls.iter().map(|call| call.0);
        let range = (lengths().min().unwrap() as f64, lengths().max().unwrap() as f64);
        assert_eq!((found.calls, found.subrs), (calls.len() as u64, *subrs), "{name}");
        let times = Measure { inclusive: *inclusive as f64, exclusive: exclusive as f64 };
        assert_eq!((time(found), found.spread.range), (times, Some(range)), "{name}");
        let mean = exclusive as f64 / calls.len() as f64;
        let squares: f64 = calls.iter().map(|call| (call.1 as f64 - mean).powi(2)).sum();
        assert!((found.spread.squares - squares).abs() <= 1e-9 * squares, "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn flat_and_call_path_rows_follow_taus_rules(steps in steps(), depth in 1..5usize, throttle in 0..2) {
        let (script, flat) = simulate(&steps, 1);
        // `TAU_PROFILE=0` keeps the runtime asleep until the script has set its clock.
        let settings = format!("TAU_PROFILE=0 TAU_CALLPATH=1 TAU_CALLPATH_DEPTH={depth}");
        let ran = Ran::new(&script, &format!("{settings} TAU_THROTTLE={throttle}"));
        let profile = ran.profile();
        check(&rows(&profile), &flat);
        let mut paths = simulate(&steps, depth).1;
        paths.retain(|name, _| name.contains(" => "));
        let name = |row: &tau_model::PathRow| {
            let names = row.regions.iter().map(|&region| profile.run.region(region).name.as_str());
            (names.collect::<Vec<_>>().join(" => "), row.totals.clone())
        };
        check(&profile.locations[0].paths.iter().map(name).collect(), &paths);
        prop_assert!(profile.run.problems.is_empty() || flat.len() == 1);
    }

    #[test]
    fn stops_in_any_order_and_a_clock_that_steps_back_still_add_up(
        steps in prop::collection::vec("[<>][abc]|-?[0-9]{1,3}", 0..100),
    ) {
        let profile = Ran::new(&format!("script {}", steps.join(" ")), "").profile();
        let forward: f64 = steps.iter().filter_map(|step| step.parse::<f64>().ok()).map(f64::abs).sum();
        let mut started = steps.iter().filter_map(|step| step.strip_prefix('>'));
        prop_assert!(started.all(|name| rows(&profile).contains_key(name)));
        for (name, row) in rows(&profile) {
            let starts = steps.iter().filter(|step| step.strip_prefix('>') == Some(&name)).count();
            prop_assert_eq!(row.calls, starts.max(usize::from(name == ROOT_NAME)) as u64);
            prop_assert!(time(&row).inclusive <= forward * 100.0, "{name} wrapped: {row:?}");
        }
    }
}

#[test]
fn mutual_recursion_is_folded_and_counted_once() {
    let profile = Ran::new("script >a 1 >b 10 >a 100 >c >b 1000 <b <c <a <b <a", "").profile();
    let expected =
        ["a 1 1 1111", "a/b 1 10 110", "a/b/a 1 100 100", "a/c 1 0 1000", "a/c/b 1 1000 1000"];
    assert_eq!(tree(&profile, 0), expected);
    assert_eq!(time(&rows(&profile)["b"]), Measure { inclusive: 1110.0, exclusive: 1010.0 });
}

#[test]
fn recursion_100_000_deep_needs_two_nodes() {
    let profile = Ran::new("deep 100000", "").profile();
    assert_eq!(tree(&profile, 1), ["descend 1 0 1000", "descend/descend 99999 1000 1000"]);
    assert_eq!(time(&rows(&profile)["descend"]).inclusive, 1000.0);
}

#[test]
fn a_step_back_is_reported_and_never_wraps() {
    let ran = Ran::new("script 5000 >a 10 <a >a -700 <a 800", "");
    assert!(ran.stderr().contains("the clock stepped back"));
    assert_eq!(tree(&ran.profile(), 0), ["a 2 10 10"]);
}

#[test]
fn unwinding_stops_timers() {
    assert_eq!(
        tree(&Ran::new("unwinding", "").profile(), 0),
        ["fall 1 10 30", "fall/fall 2 20 20"]
    );
}

#[test]
fn overlaps_are_repaired_counted_and_warned_of_once_with_both_places() {
    let ran = Ran::new("overlap", "");
    let expected = ["first 3 30 30", "first/second 3 0 0", "owner 1 0 1", "owner/forgotten 1 1 1"];
    assert_eq!(tree(&ran.profile(), 0), expected);
    let stderr = ran.stderr();
    let lines: Vec<_> = stderr.lines().collect();
    assert_eq!(lines.len(), 2, "{stderr}");
    assert_eq!(lines[0].matches("api.rs:").count(), 2);
    assert!(
        lines[0].contains("`first`")
            && lines[0].contains("`second`")
            && lines[0].ends_with("(3 times)")
    );
}

#[test]
fn throttled_timers_keep_exact_counts() {
    let settings = "TAU_THROTTLE=1 TAU_THROTTLE_NUMCALLS=100 TAU_THROTTLE_PERCALL=10";
    let ran = Ran::new("tiny 1000", settings);
    let rows = rows(&ran.profile());
    let counts = |name: &str| (rows[name].calls, rows[name].untimed_calls);
    assert_eq!(counts("scenario::api::tiny::accessor<u8>"), (1000, 899));
    assert_eq!(counts("by hand"), (1000, 899));
    assert_eq!(counts("slow"), (1000, 0));
    assert!(matches!(counts("scenario::api::tiny::recursive"), (3000, 2850..)));
    assert_eq!(time(&rows["caller"]).exclusive, 2.0 * 899.0);
    assert_eq!(ran.stderr(), "");
}

#[test]
fn a_late_stop_is_told_from_the_stop_of_another_call() {
    let inclusive = |script, name| time(&rows(&Ran::new(script, "").profile())[name]).inclusive;
    assert_eq!(inclusive("script >a >b 10 <a >b >c 1 <b 5000", "c"), 1.0);
    assert_eq!(inclusive("script >b 1 >a >b 10 <a >c <b 100 <c <b 5000", "b"), 111.0);
}

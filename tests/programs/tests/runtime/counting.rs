//! Calls that are only counted, and the looks that give them their time.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::*;

/// With these limits a timer is throttled at once, unless its calls take over 3 ns.
const EAGER: &str =
    "TAU_PROFILE=0 TAU_THROTTLE=1 TAU_THROTTLE_NUMCALLS=1 TAU_THROTTLE_PERCALL=0.003";

/// The name of the timer that a step opens.
fn name_of(step: &str) -> String {
    match step.split_at(1) {
        ("(", name) => format!("scenario::script::{name}"),
        (_, name) => name.to_owned(),
    }
}

/// Runs a script, after a first look that only sets the time of the one before the next.
fn follow(script: &str, settings: &str) -> Ran {
    Ran::new(&format!("script ?0 {script}"), &format!("{EAGER} {settings}"))
}

/// Nested calls of both kinds. Each stretch of time ends with a look, so looks miss nothing.
fn nested() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![6 => Just(""), 5 => Just("?1"), 1 => Just("?40")].prop_map(String::from);
    let calls = leaf.prop_recursive(6, 150, 5, |inner| {
        (prop::collection::vec(inner, 0..5), "\\([pqr]|>[ab]", 1..4usize).prop_map(
            |(inner, open, repeats)| {
                let close = open.strip_prefix('>').map_or(")".into(), |name| format!("<{name}"));
                format!("{open} {} {close} ", inner.join(" ")).repeat(repeats)
            },
        )
    });
    prop::collection::vec(calls, 1..6).prop_map(|calls| format!("(p ) {}", calls.join(" ")))
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn counts_are_exact_and_looks_give_each_call_its_time(script in nested()) {
        let mut stack = vec![ROOT_NAME.to_owned()];
        let (mut flat, mut pairs) = (BTreeMap::<_, (u64, f64)>::new(), BTreeMap::<_, u64>::new());
        flat.insert(ROOT_NAME.to_owned(), (1, 0.0));
        for step in script.split_whitespace() {
            let top = stack[stack.len() - 1].clone();
            match step.split_at(1) {
                ("?", time) => flat.entry(top).or_default().1 += time.parse::<f64>().unwrap(),
                (")" | "<", _) => _ = stack.pop(),
                _ => {
                    flat.entry(name_of(step)).or_default().0 += 1;
                    *pairs.entry(vec![top, name_of(step)]).or_default() += 1;
                    stack.push(name_of(step));
                }
            }
        }
        let ran = follow(&script, "TAU_CALLPATH=1");
        let profile = ran.profile();
        let found = rows(&profile).into_iter();
        let found = found.map(|(name, row)| (name, (row.calls, time(&row).exclusive.round())));
        prop_assert_eq!(found.collect::<BTreeMap<_, _>>(), flat);
        let name = |&region: &_| profile.run.region(region).name.clone();
        let paths = profile.locations[0].paths.iter();
        let paths = paths.map(|row| (row.regions.iter().map(name).collect(), row.totals.calls));
        prop_assert_eq!(paths.collect::<BTreeMap<_, _>>(), pairs);
        prop_assert_eq!(ran.stderr(), "");
    }

    #[test]
    fn overlaps_and_tasks_among_counted_calls_lose_no_call(
        steps in prop::collection::vec("\\([pqr&]|\\)|\\)|[<>][ab]|\\?[12]|&", 0..300),
        trace in 0..2,
    ) {
        // A `)` with no call open would end the script.
        let mut depth = 0;
        let steps = Vec::from_iter(steps.iter().map(String::as_str).filter(|step| {
            let is_stray = *step == ")" && depth == 0;
            depth += i32::from(step.starts_with('(')) - i32::from(*step == ")" && !is_stray);
            !is_stray
        }));
        let closing = ") ".repeat(depth as usize);
        let script = format!("& {} {closing} <a <b {}", steps.join(" "), "(p (q ?1 ) ) ".repeat(5));
        let rows = rows(&follow(&script, &format!("TAU_TRACE={trace}")).profile());
        for open in ["(p", "(q", "(r", ">a", ">b"] {
            let calls = rows.get(&name_of(open)).map_or(0, |row| row.calls);
            prop_assert_eq!(calls as usize, script.matches(open).count(), "{}", open);
        }
    }
}

fn counts(ran: &Ran, step: &str) -> (u64, u64) {
    let row = &rows(&ran.profile())[&name_of(step)];
    (row.calls, row.untimed_calls)
}

#[test]
fn a_function_that_becomes_long_is_timed_again() {
    let (short, long) = ("(p 1 ) ".repeat(100), "(p ?1000 ?1000 ) ".repeat(10));
    let ran = follow(&format!("{short} {long}"), "");
    // Two calls are timed at first. The looks find the first long call, which was only counted.
    assert_eq!(counts(&ran, "(p"), (110, 99));
}

#[test]
fn one_long_call_among_counted_ones_is_the_longest() {
    let short = "(p 1 ) ".repeat(50);
    let ran = follow(&format!("{short} ?0 (p {}) {short}", "?1000 ".repeat(20)), "");
    let range = rows(&ran.profile())[&name_of("(p")].spread.range;
    assert_eq!(range.map(|(_, longest)| longest), Some(20_000.0));
}

#[test]
fn the_tree_stays_right_after_a_timer_is_stopped_inside_a_counted_call() {
    let overlaps = ">a 9 (p (q <a ) ) (r ) ".repeat(10);
    let left_open = "(q >b 9 ) <b (r ) ".repeat(10);
    let profile = follow(&format!("{overlaps} {left_open}"), "").profile();
    let paths = tree(&profile, 0).into_iter().map(|line| line.replace("scenario::script::", ""));
    let calls = paths.map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" "));
    assert_eq!(Vec::from_iter(calls), ["a 10", "a/p 10", "a/p/q 10", "r 20", "q 10", "q/b 10"]);
}

#[test]
#[cfg(unix)]
fn a_child_that_is_forked_in_a_counted_call_keeps_to_its_own_run() {
    let calls = "(p (q ) ) ".repeat(10);
    let profile = follow(&format!("{calls} (p (q (f (r ) ) ) ) {calls}"), "").profile();
    let of = |location: usize| {
        let rows = rows_of(&profile, &profile.locations[location..=location]);
        ["(p", "(q", "(r"].map(|step| rows[&name_of(step)].calls)
    };
    assert_eq!([of(0), of(1)], [[21, 21, 1], [10, 10, 1]]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_runtimes_threads_step_aside_for_a_new_user_namespace() {
    if Ran::new("unshare", "").stdout() != "0" {
        return tau_testkit::skip("this machine allows no user namespaces");
    }
    let ran = Ran::new("unshare", "TAU_PROFILE=1 TAU_THROTTLE=1 TAU_SNAPSHOT=1");
    assert_eq!((ran.stdout(), counts(&ran, ">after").0), ("0".to_owned(), 1));
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_runtimes_threads_never_allocate_and_do_not_make_malloc_take_locks() {
    let sources = "TAU_SAMPLE_EVENTS=CPU_TIME,BLOCKTIME,REALTIME,page-faults@10";
    for (settings, can_hide) in
        [("TAU_SAMPLING=1", true), (sources, true), ("TAU_SAMPLING=1 LD_PRELOAD=libc.so.6", false)]
    {
        let (folder, settings) = (tau_testkit::scratch(), format!("TAU_THROTTLE=1 {settings}"));
        let mut command = program(env!("CARGO_BIN_EXE_unnoticed"), folder.path(), "", &settings);
        let ran = Ran { output: command.output().unwrap(), folder };
        let is_hidden = can_hide && cfg!(target_arch = "x86_64");
        let expected = format!("0 allocations, one user: true, one thread: {is_hidden}");
        assert_eq!(ran.stdout(), expected, "{settings}: {}", ran.stderr());
    }
}

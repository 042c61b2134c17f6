//! The histograms of calls' lengths and the slowest calls, under a scripted clock.

use proptest::prelude::*;
use tau_model::{Histogram, Latency, Lengths, SHORTEST_KEPT_NS, SLOWEST_KEPT, SlowCall};

use crate::*;

fn latencies<'a>(profile: &'a Profile, name: &'a str) -> impl Iterator<Item = &'a Latency> {
    let all = profile.locations.iter().flat_map(|location| &location.latencies);
    all.filter(move |latency| profile.run.region(latency.region).name == name)
}

pub fn lengths(profile: &Profile, name: &str) -> Lengths {
    let mut all = Lengths::default();
    latencies(profile, name).for_each(|latency| all.merge(&latency.lengths));
    all
}

/// A call's length, its own time, its callers, and the name, calls and time of each callee.
type Kept = (u64, u64, String, BTreeMap<String, (u64, u64)>);

fn slowest(profile: &Profile, name: &str) -> Vec<Kept> {
    let name_of = |&region: &u32| profile.run.region(region).name.clone();
    let kept = |call: &SlowCall| {
        let callees = call.callees.iter();
        let callees =
            callees.map(|it| (name_of(&it.region), (it.calls.unwrap_or(0), it.time as u64)));
        let callers = call.callers.iter().map(name_of).collect::<Vec<_>>().join("/");
        (call.length as u64, call.own as u64, callers, callees.collect())
    };
    latencies(profile, name).flat_map(|latency| &latency.slowest).map(kept).collect()
}

fn kept(length: u64, own: u64, callers: &str, callees: &[(&str, u64, u64)]) -> Kept {
    let callees = callees.iter().map(|&(name, calls, time)| (name.to_owned(), (calls, time)));
    (length, own, callers.to_owned(), callees.collect())
}

/// A script of calls without recursion, and what each of them was, in the order of their ends.
#[derive(Default)]
struct Simulation {
    script: String,
    calls: BTreeMap<String, Vec<Kept>>,
}

impl Simulation {
    /// Makes one call of a timer, which may call those later in the alphabet. Returns its length.
    fn call(&mut self, name: u8, callers: &str, dice: &mut dyn Iterator<Item = u32>) -> u64 {
        let (timer, throw) = (char::from(name).to_string(), dice.next().unwrap_or(0));
        // Most calls are short and alike, so that they end on the hot path.
        let own = u64::from(
            [1, 2, 3, 40, 700, 4000, throw % 30_000, throw % 900_000][throw as usize % 8],
        );
        self.script += &format!(" >{timer} {own}");
        let path = if callers.is_empty() { timer.clone() } else { format!("{callers}/{timer}") };
        let mut call = kept(own, own, callers, &[]);
        for _ in 0..if name < b'e' { (throw >> 8) % 4 } else { 0 } {
            let callee = name + 1 + (dice.next().unwrap_or(0) % u32::from(b'e' - name)) as u8;
            let length = self.call(callee, &path, dice);
            let sums = call.3.entry(char::from(callee).into()).or_default();
            (call.0, *sums) = (call.0 + length, (sums.0 + 1, sums.1 + length));
        }
        self.script += &format!(" <{timer}");
        call.3.retain(|_, sums| sums.1 > 0);
        self.calls.entry(timer).or_default().push(call.clone());
        call.0
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn histograms_and_slowest_calls_equal_those_of_a_simulation(
        dice in prop::collection::vec(any::<u32>(), 1..3000),
        settings in "|TAU_TRACE=1|TAU_THROTTLE=1",
    ) {
        let (mut simulation, mut dice) = (Simulation::default(), dice.into_iter());
        while dice.len() > 0 {
            simulation.call(b'a', "", &mut dice);
        }
        let settings = if settings.contains("TRACE") { "TRACE_IT=1" } else { &settings };
        let profile = Ran::new(&format!("script{}", simulation.script), settings).profile();
        for (name, mut calls) in simulation.calls {
            let mut histogram = Histogram::default();
            let middle = |call: &Kept| Histogram::middle_of(Histogram::bucket_of(call.0));
            calls.iter().for_each(|call| histogram.add(middle(call), 1));
            calls.sort_by_key(|call| std::cmp::Reverse(call.0));
            let (found, lengths) = (slowest(&profile, &name), lengths(&profile, &name));
            prop_assert_eq!((&lengths.histogram, lengths.longest), (&histogram, calls[0].0 as f64));
            let p99 = calls[calls.len() / 100].0 as f64;
            prop_assert!((lengths.quantile(0.99).unwrap() - p99).abs() <= p99 / 16.0);

            let long = calls.iter().map(|call| call.0).filter(|&length| length >= SHORTEST_KEPT_NS);
            prop_assert!(long.take(SLOWEST_KEPT).eq(found.iter().take(SLOWEST_KEPT).map(|it| it.0)));
            prop_assert!(found.iter().all(|call| calls.contains(call)), "{name}: {found:?}");
        }
    }
}

#[test]
fn an_async_call_has_the_callees_that_it_awaited_even_if_it_is_cancelled() {
    let profile = Ran::new("awaits", "").profile();
    let (parse, lock, query) =
        (("parse", 0, 20_000), ("lock", 0, 1_000_000), ("query", 0, 5_000_000));
    let expected = [
        kept(9_020_007, 7, "serve", &[parse, ("lock", 0, 9_000_000)]),
        kept(6_020_007, 7, "serve", &[parse, lock, query]),
    ];
    assert_eq!(slowest(&profile, "request"), expected);
    let calls = &latencies(&profile, "request").next().unwrap().slowest;
    let ends = Vec::from_iter(calls.iter().map(|call| (call.busy, call.is_cancelled)));
    assert_eq!(ends, [(20_007.0, true), (20_007.0, false)]);
    assert_eq!(slowest(&profile, "lock")[0], kept(9_000_000, 0, "serve/request", &[]));
    // A call that is not async was never suspended, whatever it polled.
    assert_eq!(slowest(&profile, "serve")[0].3["request"], (2, 40_014));
}

#[test]
fn calls_that_share_their_callees_with_others_claim_none() {
    let profile = Ran::new("script >o >a 10000 >b 20000 >a 40000 <a <b <a <o", "").profile();
    assert_eq!(
        slowest(&profile, "a"),
        [kept(70_000, 10_000, "o", &[]), kept(40_000, 40_000, "o/a/b", &[])]
    );
    assert_eq!(slowest(&profile, "o"), [kept(70_000, 0, "", &[("a", 1, 70_000)])]);

    // The call of `x` is suspended while its thread runs a task.
    let script = "script >v & <v >x 1 >y 20000 <y (& >y 90000 <y ) 2 <x";
    let profile = Ran::new(script, "").profile();
    assert_eq!(slowest(&profile, "x"), [kept(20_003, 3, "", &[])]);
}

#[test]
fn a_timed_callee_is_found_below_a_counted_one() {
    let settings = "TAU_THROTTLE=1 TAU_THROTTLE_NUMCALLS=5 TAU_THROTTLE_PERCALL=1";
    let script = format!("script >a {} <a >a 5 >b 9 >c 50000 <c <b <a", ">b 1 <b ".repeat(20));
    let profile = Ran::new(&script, settings).profile();
    assert_eq!(slowest(&profile, "a"), [kept(50_014, 14, "", &[("c", 1, 50_000)])]);
    assert!(latencies(&profile, "a").next().unwrap().slowest[0].has_counted_callees);
    let (main, run) = (&profile.locations[0], &profile.run);
    let has_percentiles = |row| main.percentiles(row, run)[0].is_some();
    assert_eq!(Vec::from_iter(main.rows.iter().map(has_percentiles)), [false, true, false, true]);

    // Looks find that `b` has become long, so its next call is timed.
    let looks = "?100000 ?100000 >c 50000 <c <b >b >c 1 <c <b <a";
    let script = format!("script >a {} <a >a >b {looks}", ">b 1 <b ".repeat(20));
    let expected = kept(250_001, 200_000, "", &[("b", 1, 1), ("c", 1, 50_000)]);
    assert_eq!(slowest(&Ran::new(&script, settings).profile(), "a"), [expected]);
}

#[test]
fn a_long_run_keeps_its_recent_slow_calls_in_the_same_room() {
    let [short, long] = [20, 2000].map(|rounds| {
        let first = ">a 900000000 <a ".repeat(SLOWEST_KEPT);
        let round = |round| format!("3000000000 >a 500 <a >a {} <a ", 200_000 + round % 7);
        let rest: String = (0..rounds).map(round).collect();
        let ran = Ran::new(&format!("script {first} {rest} >a 777777 <a >a 300000 <a"), "");
        let found = slowest(&ran.profile(), "a");
        assert_eq!((found.len(), found[SLOWEST_KEPT].0), (SLOWEST_KEPT + 4, 777_777));
        let file = std::fs::read(ran.run_folder().join("0.0.run")).unwrap();
        let used = u64::from_le_bytes(
            file[runfile::layout::header::LENGTH * 8..][..8].try_into().unwrap(),
        );
        let command = ran.profile().run.processes[0].metadata("Command Line").map_or(0, str::len);
        used as usize - command
    });
    assert!(long < short + 8192, "{short} {long}");
}

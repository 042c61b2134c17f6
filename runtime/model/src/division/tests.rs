use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sites::Site;

/// A node's parent, the number of its region, its exclusive time and its counted calls.
type Planted = (u32, u32, f64, u64);

/// The stack that ends at `node` and has `between` above each node. It reaches up to the root, a site's call or,
/// unless `depth` is 0, that many nodes.
fn stack_of(division: &Division, node: u32, between: &[RegionId], depth: usize) -> Stack {
    let (profile, mut stack) = (division.profile(), Stack { first: node, ..Stack::default() });
    let is_call = |node| profile.sites.iter().any(|site| site.call == Some(node));
    for reached in 1.. {
        let parent = profile.tree[stack.first as usize].parent;
        let Some(parent) = parent.filter(|_| reached != depth && !is_call(stack.first)) else {
            break;
        };
        stack.links.push(Link::Node(stack.first));
        stack.links.extend(between.iter().copied().map(Link::Function));
        stack.first = parent;
    }
    stack.links.reverse();
    Stack { above: between.to_vec(), ..stack }
}

/// A thread whose root has no time of its own. Region `n` is named `fn`. The second metric is a
/// counter that grows by 2 in each nanosecond.
fn thread(number: u32, nodes: &[Planted]) -> (Run, LocationProfile) {
    let counter = Metric { name: "cycles".into(), unit: Unit::Count };
    let mut run = Run::new("run", vec![Metric::time(), counter]);
    let id = LocationId { thread: number, ..LocationId::default() };
    run.locations.push(Location { id, ..Location::default() });
    let mut tree = <CallTree>::default();
    tree.child(None, run.intern_region(Region::named(ROOT_NAME)));
    for &(parent, region, time, counted) in nodes {
        let region = run.intern_region(Region::named(format!("f{region}")));
        let parent = parent % tree.len() as u32;
        let parent = tree[parent as usize].folds_to.unwrap_or(parent);
        let mut above = std::iter::successors(Some(parent), |&at| tree[at as usize].parent);
        let folds_to = above.find(|&at| tree[at as usize].region == region);
        let index = tree.child(Some(parent), region) as usize;
        let node = &mut tree[index];
        node.folds_to = folds_to;
        (node.totals.calls, node.totals.untimed_calls) = (counted + 1, counted);
        (node.totals.measures[0].exclusive, node.totals.measures[1].exclusive) = (time, 2.0 * time);
    }
    let mut tree = tree.into_nodes();
    for metric in 0..2 {
        let sums = subtree_sums(&tree, |node| tree[node].totals.measures[metric].exclusive);
        tree.iter_mut()
            .zip(sums)
            .for_each(|(node, sum)| node.totals.measures[metric].inclusive = sum);
    }
    (run, LocationProfile { rows: flat_rows(&tree, 2), tree, ..LocationProfile::default() })
}

fn looks(timed: u32, node: u32, running: u32, blocked: u32) -> Looks {
    let tally = |count: u32| Tally { count: count.into(), weight: count.into() };
    Looks { timed, node, running: tally(running), blocked: tally(blocked), ..Looks::default() }
}

fn division(profile: LocationProfile, looks: Vec<Looks>) -> Division {
    Division { counters: vec![1], path_depth: Some(2), ..Division::new(profile, looks) }
}

/// Each row as its name, exclusive and inclusive time, and exclusive counter.
fn table(run: &Run, profile: &LocationProfile) -> Vec<String> {
    let line = |row: &Row| {
        let (time, counter) = (row.totals.measures[0], row.totals.measures[1].exclusive);
        let name = &run.region(row.region).name;
        format!("{name} {:.0} {:.0} {counter:.0}", time.exclusive, time.inclusive)
    };
    profile.rows.iter().map(line).collect()
}

#[test]
fn looks_divide_a_timed_call_among_counted_calls_and_blocked_time() {
    let (mut run, profile) = thread(0, &[(0, 1, 1000.0, 0), (1, 2, 0.0, 9), (2, 3, 50.0, 0)]);
    let all = vec![looks(1, 1, 10, 0), looks(1, 2, 70, 20), looks(3, 3, 5, 0)];
    let profile = division(profile, all).finish(&mut run);
    let expected = ["f1 100 1050 250", "f2 700 950 1750", "f3 50 50 100", "f2 [blocked] 200 200 0"];
    assert_eq!(table(&run, &profile)[1..], expected);
    let deviation = |row: usize| profile.rows[row].totals.measures.variance(0).sqrt();
    // A share of 0.7 from 100 observations has a standard error of about 0.046.
    assert!((44.0..48.0).contains(&deviation(2)), "{}", deviation(2));
    assert_eq!(deviation(3), 0.0);
    assert!(run.region(profile.rows[4].region).is_waiting());
}

#[test]
fn looks_that_found_a_probe_give_their_time_to_no_function() {
    let (mut run, profile) = thread(0, &[(0, 1, 1000.0, 0), (1, 2, 0.0, 9)]);
    let in_probe = Looks { is_in_probe: true, ..looks(1, 1, 40, 0) };
    let all = vec![looks(1, 1, 10, 0), looks(1, 2, 50, 0), in_probe];
    let profile = division(profile, all).finish(&mut run);
    let expected = ["f1 100 1000 200", "f2 500 500 1000", "[TAU overhead] 400 400 800"];
    assert_eq!(table(&run, &profile)[1..], expected);
}

#[test]
fn a_function_that_was_never_seen_may_have_had_three_looks_but_no_more_than_its_caller() {
    for (caller, expected) in [(1000.0, 15.0), (8.0, 4.0)] {
        let (mut run, profile) = thread(0, &[(0, 1, caller, 0), (1, 2, 0.0, 9)]);
        let seen = Looks { running: Tally { count: 1.0, weight: 10.0 }, ..looks(1, 1, 0, 0) };
        let profile = division(profile, vec![seen]).finish(&mut run);
        assert_eq!(profile.rows[2].totals.measures.variance(0).sqrt(), expected);
    }
}

#[test]
fn a_worker_that_runs_outside_its_timers_or_in_an_idle_one_is_at_work() {
    let (mut run, mut profile) = thread(1, &[(0, 1, 100.0, 0), (0, 2, 100.0, 0)]);
    profile.tree[0].totals.measures[0].exclusive = 1000.0;
    (run.region_mut(1).role, run.region_mut(2).role) = (Role::Idle, Role::Wait);
    let all = vec![looks(0, 0, 6, 4), looks(1, 1, 3, 1), looks(2, 2, 1, 1)];
    let profile = division(profile, all).finish(&mut run);
    let expected = [
        ".TAU application 400 1200 0",
        "f1 25 100 0",
        "f2 100 100 200",
        "[outside timers] 675 675 200",
    ];
    assert_eq!(table(&run, &profile), expected);
}

#[test]
fn a_thread_has_run_for_at_least_its_cpu_time() {
    for (running, cpu_time, expected) in [(0, 300.0, 700.0), (1, 300.0, 700.0), (5, 300.0, 500.0)] {
        let (mut run, profile) = thread(0, &[(0, 1, 1000.0, 0)]);
        let all = vec![Looks { cpu_time, ..looks(1, 1, running, 10 - running) }];
        let profile = division(profile, all).finish(&mut run);
        assert_eq!(table(&run, &profile)[2], format!("f1 [blocked] {expected} {expected} 0"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn times_add_up_whatever_the_looks_and_samples(
        number in 0..2u32,
        nodes in prop::collection::vec((0..20u32, 0..6u32, 0.0..1e9, 0..3u64), 0..20),
        seen in prop::collection::vec((0..20u32, 0..20u32, 0..50u32, 0..3u32), 0..30),
        sampled in prop::collection::vec((0..20u32, 0..20u32, 0..9u32, 0.0..1e9), 0..30),
    ) {
        let (mut run, recorded) = thread(number, &nodes);
        let node = |any: u32| any % recorded.tree.len() as u32;
        let seen = seen.iter().map(|it| looks(node(it.0), node(it.1), it.2, it.3));
        let mut division = division(recorded.clone(), seen.collect());
        for &(timed, parent, name, time) in &sampled {
            let region = Region { count: Count::Unknown, ..Region::named(format!("s{name}")) };
            let region = run.intern_region(region);
            let child = division.child(node(parent), region);
            division.assign(node(timed), time, 3.0, &[(child, 2.0), (node(parent), 1.0)].into());
            let stack = stack_of(&division, child, &[region][..name as usize % 2], timed as usize % 4);
            division.add_stack(&Stack { functions: vec![region], ..stack }, time, timed > 15);
        }
        let divided = division.finish(&mut run);

        let counts = |profile: &LocationProfile| {
            let called = profile.rows.iter().filter(|row| row.totals.calls > 0);
            called.map(|row| (row.region, row.totals.calls)).collect::<BTreeMap<_, _>>()
        };
        prop_assert_eq!(counts(&divided), counts(&recorded));
        for metric in 0..2 {
            let whole = recorded.tree[0].totals.measures[metric].inclusive;
            let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-7 * whole;
            let own = |totals: &Totals| totals.measures[metric].exclusive;
            prop_assert!(is_near(divided.rows.iter().map(|row| own(&row.totals)).sum(), whole));
            let sums = subtree_sums(&divided.tree, |node| own(&divided.tree[node].totals));
            prop_assert!(is_near(sums[0], whole));
            for (node, sum) in divided.tree.iter().zip(sums) {
                prop_assert!(is_near(node.totals.measures[metric].inclusive, sum));
            }
            if !divided.paths.is_empty() {
                let below: f64 = divided.paths.iter().map(|path| own(&path.totals)).sum();
                prop_assert!(is_near(below + own(&divided.tree[0].totals), whole));
            }
            for Row { totals, .. } in &divided.rows {
                let (inclusive, slack) = (totals.measures[metric].inclusive, 1e-7 * whole);
                prop_assert!(0.0 <= own(totals) && own(totals) <= inclusive + slack);
                prop_assert!(inclusive <= whole + slack);
                prop_assert!(totals.measures.variance(metric) >= 0.0);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    /// Regions 6 and 7 are those of library calls. Each node of theirs is a site, as are those of equal calls from
    /// other stacks. Other calls can be below them, as in a signal handler.
    #[test]
    fn times_and_calls_add_up_wherever_library_calls_are_moved(
        nodes in prop::collection::vec((0..20u32, 0..8u32, 0.0..1e9, 0..3u64), 0..20),
        twins in prop::collection::vec((0..20u32, 0.0..1e9), 0..8),
        callers in prop::collection::vec(prop::collection::vec(0..3u32, 0..3), 28),
    ) {
        let (mut run, mut recorded) = thread(0, &nodes);
        let is_call = |run: &Run, node: &TreeNode| ["f6", "f7"].contains(&&*run.region(node.region).name);
        for (any, time) in twins {
            let mut twin = recorded.tree[any as usize % recorded.tree.len()].clone();
            twin.totals.measures[0].exclusive = time;
            recorded.tree.extend(is_call(&run, &twin).then_some(twin));
        }
        for (node, index) in recorded.tree.iter().zip(0..).filter(|it| is_call(&run, it.0)) {
            let caller = node.parent.unwrap();
            recorded.sites.push(Site { caller, call: Some(index), ..Site::default() });
        }
        let mut division = division(recorded.clone(), Vec::new());
        let mut regions = Vec::new();
        for (site, frames) in callers.iter().enumerate().take(recorded.sites.len()) {
            let below = |node, name| division.child(node, run.intern_region(Region::named(format!("s{name}"))));
            let caller = frames.iter().fold(recorded.sites[site].caller, below);
            division.add_stack_of_site(&stack_of(&division, caller, &[], 0), site);
            regions.push(division.profile().tree[caller as usize].region);
        }
        let named = division.profile().clone();
        let moved = division.finish(&mut run);

        let sums = |profile: &LocationProfile| {
            let mut sums = BTreeMap::<_, (u64, f64)>::new();
            for TreeNode { region, totals, .. } in profile.tree.iter().filter(|it| it.totals.calls > 0) {
                let sum = sums.entry(*region).or_default();
                *sum = (sum.0 + totals.calls, sum.1 + totals.measures[0].exclusive.round());
            }
            sums
        };
        let (before, after) = (sums(&recorded), sums(&moved));
        prop_assert_eq!(before.len(), after.len());
        for (before, after) in before.values().zip(after.values()) {
            prop_assert!(before.0 == after.0 && (before.1 - after.1).abs() < 30.0);
        }
        let mut children = std::collections::HashSet::new();
        for (node, index) in moved.tree.iter().zip(0..) {
            prop_assert!(node.parent.into_iter().chain(node.folds_to).all(|above| above < index));
            prop_assert!(node.folds_to.is_none_or(|to| moved.tree[to as usize].region == node.region));
            prop_assert!(children.insert((node.parent, node.region)), "a node has a twin");
        }
        for ((site, was), caller) in moved.sites.iter().zip(&named.sites).zip(regions) {
            let (call, old) = (&moved.tree[site.call.unwrap() as usize], &named.tree[was.call.unwrap() as usize]);
            prop_assert_eq!(call.region, old.region);
            prop_assert_eq!(moved.tree[site.caller as usize].region, caller);
            prop_assert_eq!(call.parent, moved.tree[site.caller as usize].folds_to.or(Some(site.caller)));
        }
    }
}

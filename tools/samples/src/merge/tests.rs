use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tau_model::call_tree::{ancestry, flat_rows, subtree_sums};
use tau_model::division::{Looks, Tally};
use tau_model::samples::{Frame, FrameKind};

use super::*;
use crate::batch::Sample;
use crate::first_frame::timer_frame;

/// One thread that is being made up. Times are in sampling periods, of which a look takes one too.
struct Planted {
    run: Run,
    tree: CallTree,
    looks: Vec<Looks>,
    /// The timed node, the frames and the number of each sample.
    samples: Vec<(u32, String, u64)>,
    hidden_cpu_time: Option<[f64; 2]>,
}

impl Planted {
    fn new() -> Self {
        let (mut run, mut tree) = (Run::new("run", vec![Metric::time()]), CallTree::default());
        run.locations.push(Location::default());
        tree.child(None, run.intern_region(Region::named(ROOT_NAME)));
        Self { run, tree, looks: Vec::new(), samples: Vec::new(), hidden_cpu_time: None }
    }

    /// Adds a node with one call, which is timed if it has time and otherwise counted.
    fn node(&mut self, parent: u32, name: &str, time: f64) -> u32 {
        let function = names::without_arguments(name).into_owned();
        let region = self.run.intern_region(Region { function, ..Region::named(name) });
        let parent = self.tree[parent as usize].folds_to.unwrap_or(parent);
        let mut above = std::iter::successors(Some(parent), |&at| self.tree[at as usize].parent);
        let folds_to = above.find(|&at| self.tree[at as usize].region == region);
        let index = self.tree.child(Some(parent), region);
        let node = &mut self.tree[index as usize];
        (node.folds_to, node.totals.calls) = (folds_to, 1);
        (node.totals.untimed_calls, node.totals.measures[0].exclusive) =
            ((time == 0.0).into(), time);
        index
    }

    fn look(&mut self, timed: u32, node: u32, running: u32, blocked: u32) {
        let tally = |count: u32| Tally { count: count.into(), weight: count.into() };
        self.looks.push(Looks {
            timed,
            node,
            running: tally(running),
            blocked: tally(blocked),
            ..Looks::default()
        });
    }

    /// Frames have blanks between them. `+` marks an inlined one, and `#` one of the kernel's. `@` precedes a binary.
    /// A stack that ends in `#sleep` is of a blocked thread.
    fn sample(&mut self, timed: u32, frames: &str, count: u64) {
        self.samples.push((timed, frames.to_owned(), count));
    }

    fn merged(mut self) -> Merged {
        let mut tree = self.tree.into_nodes();
        let sums = subtree_sums(&tree, |node| tree[node].totals.measures[0].exclusive);
        tree.iter_mut().zip(sums).for_each(|(node, sum)| node.totals.measures[0].inclusive = sum);
        let signatures: Vec<_> =
            self.run.regions.iter().map(|it| Signature::of(&it.function)).collect();
        let (mut frames, mut batch) = (Frames::default(), Batch::default());
        for (node, names, count) in self.samples {
            let stack: Vec<_> = names.split(' ').map(|name| frames.number(&frame(name))).collect();
            let known: Vec<_> = stack.iter().map(|&id| frames.get(id)).collect();
            let timers = ancestry(&tree, &tree[node as usize]).map(|it| it.region);
            let timers = timers.map(|it| (self.run.region(it), &signatures[it as usize]));
            let timer_frame = timer_frame(&known, timers);
            let samples =
                if names.ends_with("#sleep") { &mut batch.blocked } else { &mut batch.samples };
            samples.push(Sample {
                node,
                stack: batch.stacks.len(),
                timer_frame,
                is_whole: names.starts_with("a::main"),
                is_cut_short: timer_frame.is_none(),
                count,
                weight: count as f64,
                ..Sample::default()
            });
            batch.stacks.push(stack);
        }
        let profile = LocationProfile { rows: flat_rows(&tree, 1), tree, ..Default::default() };
        (batch.threads, batch.cpu_time) =
            (vec![Division::new(profile, self.looks)], self.hidden_cpu_time);
        let hides_kernel = self.hidden_cpu_time.is_some();
        let profile = merge(batch, hides_kernel, &mut frames, &signatures, &mut self.run).remove(0);
        Merged(self.run, profile)
    }
}

fn frame(name: &str) -> Frame {
    let kind = match name.as_bytes()[0] {
        b'+' => FrameKind::Inlined,
        b'#' => FrameKind::Kernel,
        _ => FrameKind::Native,
    };
    let (name, module) = name.split_once('@').unwrap_or((name, ""));
    let function = name.trim_start_matches(['+', '#']).to_owned();
    Frame { function, kind, module: module.to_owned(), ..Frame::default() }
}

struct Merged(Run, LocationProfile);

impl Merged {
    /// Each path that has exclusive time, with that time, in alphabetical order.
    fn paths(&self) -> Vec<String> {
        let tree = &self.1.tree;
        let line = |node: &TreeNode| {
            let mut names: Vec<_> =
                ancestry(tree, node).map(|it| &*self.0.region(it.region).name).collect();
            names.pop();
            names.reverse();
            format!("{} {:.0}", names.join(" > "), node.totals.measures[0].exclusive)
        };
        let with_time = tree.iter().filter(|node| node.totals.measures[0].exclusive >= 0.5);
        let mut lines: Vec<_> = with_time.map(line).collect();
        lines.sort();
        lines
    }

    /// The `calls` and the `most_calls` of each node of a function.
    fn calls(&self, name: &str) -> Vec<(u64, u64)> {
        let nodes = self.1.tree.iter().filter(|node| self.0.region(node.region).name == name);
        let mut calls = Vec::from_iter(nodes.map(|it| (it.totals.calls, it.totals.most_calls)));
        calls.sort_unstable();
        calls
    }

    fn inclusive(&self, name: &str) -> f64 {
        let row = self.1.rows.iter().find(|row| self.0.region(row.region).name == name);
        row.expect("it has a row").totals.measures[0].inclusive.round()
    }
}

#[test]
fn samples_find_counted_calls_and_name_the_code_that_has_no_probe() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 120.0);
    let counted = planted.node(main, "a::counted", 0.0);
    let timed = planted.node(main, "a::timed", 30.0);
    planted.look(main, main, 60, 0);
    planted.look(main, counted, 40, 20);
    planted.sample(main, "a::main +core::ptr::read", 5);
    planted.sample(main, "a::main +a::main::{{closure}}", 10);
    planted.sample(main, "a::main a::tiny +a::counted dep::hash dep::mix dep::hash", 20);
    planted.sample(main, "a::main write #entry #copy_user", 10);
    planted.sample(main, "a::main a::timed tau::on::enter std::time::now", 5);
    planted.sample(timed, "a::main a::tiny a::timed", 30);
    let merged = planted.merged();
    let expected = [
        "a::main 10",
        "a::main > [TAU overhead] 10",
        "a::main > a::main::{{closure}} 20",
        "a::main > a::tiny > a::counted > a::counted [blocked] 20",
        "a::main > a::tiny > a::counted > dep::hash 40",
        "a::main > a::tiny > a::timed 30",
        "a::main > write > [kernel] > copy_user 20",
    ];
    assert_eq!(merged.paths(), expected);
    assert_eq!(
        ["a::tiny", "dep::mix", "a::timed"].map(|name| merged.inclusive(name)),
        [90.0, 40.0, 30.0]
    );
}

#[test]
fn a_timer_is_under_each_function_that_called_it_with_the_callees_that_it_had_there() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 0.1);
    let work = planted.node(main, "a::work", 40.0);
    let [left, right] = ["a::left", "a::right"].map(|name| planted.node(work, name, 30.0));
    let once = planted.node(main, "a::once", 10.0);
    planted.tree[work as usize].totals.calls = 100;
    planted.sample(work, "a::main a::one a::work", 10);
    planted.sample(work, "a::main dep::each a::two a::work", 30);
    planted.sample(left, "a::main a::one a::work a::left", 30);
    planted.sample(right, "a::main dep::each a::two a::work a::right", 30);
    planted.sample(once, "a::main a::one a::once", 10);
    let merged = planted.merged();
    let expected = [
        "a::main > a::one > a::once 10",
        "a::main > a::one > a::work 10",
        "a::main > a::one > a::work > a::left 30",
        "a::main > dep::each > a::two > a::work 30",
        "a::main > dep::each > a::two > a::work > a::right 30",
    ];
    assert_eq!(merged.paths(), expected);
    assert_eq!(["a::one", "a::two", "a::work"].map(|it| merged.inclusive(it)), [50.0, 60.0, 100.0]);
    assert_eq!(merged.calls("a::work"), [(40, 100), (60, 100)]);
    assert_eq!(merged.calls("a::once"), [(1, 0)]);
    assert_eq!(merged.1.rows[1].totals.subrs, 101);
}

#[test]
fn blocked_time_has_the_callers_and_the_function_of_its_own_stacks() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 30.0);
    let get = planted.node(main, "a::get", 70.0);
    planted.tree[get as usize].totals.calls = 55;
    planted.look(get, get, 20, 50);
    planted.look(main, main, 0, 30);
    planted.sample(get, "a::main a::hit a::get", 20);
    planted.sample(get, "a::main a::miss a::get #sleep", 50);
    planted.sample(main, "a::main a::pause #sleep", 30);
    let expected = [
        "a::main > a::hit > a::get 20",
        "a::main > a::miss > a::get > a::get [blocked] 50",
        "a::main > a::pause > a::pause [blocked] 30",
    ];
    assert_eq!(planted.merged().paths(), expected);
}

#[test]
fn the_calls_below_a_sampled_function_are_a_bound_though_only_one_was_seen() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 0.1);
    let [work, direct] = ["a::work", "a::direct"].map(|name| planted.node(main, name, 20.0));
    [work, direct].into_iter().for_each(|node| planted.tree[node as usize].totals.calls = 600);
    planted.sample(work, "a::main a::common a::work", 20);
    planted.sample(direct, "a::main a::direct", 20);
    let merged = planted.merged();
    assert_eq!([merged.calls("a::work"), merged.calls("a::direct")], [[(600, 600)], [(600, 0)]]);
}

#[test]
fn a_workers_own_frames_are_not_put_into_the_path_that_launched_its_task() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 0.1);
    let split = planted.node(main, "a::split", 0.1);
    [main, split].into_iter().for_each(|node| planted.tree[node as usize].totals.calls = 0);
    // The task has called `split` again, whose callees are under the first.
    let leaf = planted.node(split, "a::leaf", 40.0);
    planted.sample(leaf, "start_thread dep::work_loop a::split a::leaf", 40);
    assert_eq!(planted.merged().paths(), ["a::main > a::split > a::leaf 40"]);
}

#[test]
fn a_stack_that_was_cut_short_is_continued_along_the_path_that_fits_it() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 0.1);
    let work = planted.node(main, "a::work", 60.0);
    let deep = planted.node(main, "a::deep", 10.0);
    planted.sample(work, "a::main dep::each a::one a::work", 10);
    planted.sample(work, "a::main dep::each a::two a::work", 10);
    planted.sample(work, "a::two a::work", 20);
    planted.sample(work, "a::work", 20);
    planted.sample(deep, "a::three a::deep", 10);
    let expected = [
        "a::main > [unknown callers] > a::three > a::deep 10",
        "a::main > dep::each > a::one > a::work 15",
        "a::main > dep::each > a::two > a::work 45",
    ];
    assert_eq!(planted.merged().paths(), expected);
}

#[test]
fn a_call_that_no_sample_found_has_the_callers_that_it_has_elsewhere() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 0.1);
    let [often, rare] = [("a::often", 40.0), ("a::rare", 2.0)].map(|(name, time)| {
        let outer = planted.node(main, name, 0.1);
        let middle = planted.node(outer, "a::f", 0.1);
        planted.node(middle, "a::g", time)
    });
    planted.sample(often, "a::main a::often a::f a::between a::g", 40);
    planted.look(rare, rare, 1, 0);
    let expected = [
        "a::main > a::often > a::f > a::between > a::g 40",
        "a::main > a::rare > a::f > a::between > a::g 2",
    ];
    assert_eq!(planted.merged().paths(), expected);
}

#[test]
fn looks_decide_what_frames_cannot() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 100.0);
    let [small, large] = ["a::dot<f32>", "a::dot<f64>"].map(|it| planted.node(main, it, 0.0));
    let block = planted.node(main, "a block", 0.0);
    let deep = planted.node(large, "a::deep", 0.0);
    for (node, looks) in [(main, 10), (small, 10), (large, 20), (deep, 10), (block, 30)] {
        planted.look(main, node, looks, 0);
    }
    planted.sample(main, "a::main a::dot", 40);
    planted.sample(main, "a::main", 40);
    // A stack that was cut short.
    planted.sample(main, "dep::walk a::deep", 20);
    let expected = [
        "a::main 10",
        "a::main > a block 30",
        "a::main > a::dot<f32> 10",
        "a::main > a::dot<f64> 30",
        "a::main > a::dot<f64> > [unknown callers] > dep::walk > a::deep 20",
    ];
    assert_eq!(planted.merged().paths(), expected);
}

#[test]
fn time_in_a_kernel_that_may_not_be_sampled_is_not_spread_over_the_program() {
    let mut planted = Planted::new();
    let serve = planted.node(0, "a::serve", 100.0);
    let send = planted.node(serve, "a::send", 0.0);
    let compute = planted.node(0, "a::compute", 100.0);
    for (timed, node, looks) in [(serve, serve, 10), (serve, send, 90), (compute, compute, 100)] {
        planted.look(timed, node, looks, 0);
    }
    planted.sample(serve, "a::serve a::parse", 10);
    planted.sample(serve, "a::serve a::send", 6);
    planted.sample(compute, "a::compute", 97);
    planted.hidden_cpu_time = Some([116.0, 84.0]);
    let expected = [
        "a::compute 100",
        "a::serve > a::parse 10",
        "a::serve > a::send 6",
        "a::serve > a::send > [kernel] 84",
    ];
    assert_eq!(planted.merged().paths(), expected);
}

#[test]
fn a_path_without_samples_is_divided_like_the_other_paths_of_its_timer() {
    let mut planted = Planted::new();
    let callers = ["a::often", "a::once"].map(|name| planted.node(0, name, 0.1));
    let often = planted.node(callers[0], "a::f", 40.0);
    planted.node(callers[1], "a::f", 2.0);
    planted.look(often, often, 40, 0);
    planted.sample(often, "a::often a::f memcpy", 40);
    assert_eq!(
        planted.merged().paths(),
        ["a::often > a::f > memcpy 40", "a::once > a::f > memcpy 2"]
    );
}

#[test]
fn samples_of_a_binary_without_names_leave_the_time_to_the_looks() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 100.0);
    let counted = planted.node(main, "a::counted", 0.0);
    planted.look(main, counted, 100, 0);
    planted.sample(main, "[app]", 100);
    assert_eq!(planted.merged().paths(), ["a::main > a::counted 100"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn merged_times_add_up_whatever_the_stacks(
        nodes in prop::collection::vec((0..20u32, "a::f[0-4]", prop_oneof![Just(0.0), 0.0..99.0]), 0..20),
        looks in prop::collection::vec((0..20u32, 0..20u32, 0..50u32, 0..3u32), 0..20),
        samples in prop::collection::vec((0..20u32, r"(\+?(a::f[0-6]|core::g|tau::on::h) ){0,6}(#k|\[app\]|a::f1)", 0..9u64), 0..30),
        hidden_cpu_time in prop::option::of([0.0..500.0, 0.0..500.0]),
    ) {
        let mut planted = Planted { hidden_cpu_time, ..Planted::new() };
        for (parent, name, time) in &nodes {
            planted.node(parent % planted.tree.len() as u32, name, *time);
        }
        let count = planted.tree.len() as u32;
        looks.iter().for_each(|it| planted.look(it.0 % count, it.1 % count, it.2, it.3));
        samples.iter().for_each(|it| planted.sample(it.0 % count, &it.1, it.2));
        let whole: f64 = planted.tree.iter().map(|node| node.totals.measures[0].exclusive).sum();

        let Merged(_, profile) = planted.merged();
        let times = || profile.rows.iter().map(|row| row.totals.measures[0]);
        let slack = 1e-7 * whole;
        prop_assert!((times().map(|it| it.exclusive).sum::<f64>() - whole).abs() <= slack);
        prop_assert!((profile.tree[0].totals.measures[0].inclusive - whole).abs() <= slack);
        prop_assert!(times().all(|it| 0.0 <= it.exclusive && it.exclusive <= it.inclusive + slack));
        prop_assert!(times().all(|it| it.inclusive <= whole + slack));
        prop_assert!(profile.rows.iter().all(|row| row.totals.measures.variance(0).is_finite()));
    }

    /// The stacks are the truth. Functions with even numbers have probes, and those that four divides are timed.
    #[test]
    fn without_recursion_the_tree_is_that_of_the_stacks(
        stacks in prop::collection::vec((prop::collection::btree_set(0..9u32, 0..7), 1..50u32), 1..20),
    ) {
        let (mut planted, mut expected) = (Planted::new(), BTreeMap::<_, u32>::new());
        let main = planted.node(0, "a::main", 1e-3);
        for (functions, count) in stacks {
            let (mut node, mut timed, mut names) = (main, main, vec!["a::main".to_owned()]);
            for number in functions {
                names.push(format!("a::f{number}"));
                if number % 2 == 0 {
                    let known = planted.tree.to_vec();
                    node = planted.node(node, &format!("a::f{number}"), if number % 4 == 0 { 1e-3 } else { 0.0 });
                    known.get(node as usize).inspect(|it| planted.tree[node as usize] = (*it).clone());
                    timed = if number % 4 == 0 { node } else { timed };
                }
            }
            planted.tree[timed as usize].totals.measures[0].exclusive += f64::from(count);
            planted.sample(timed, &names.join(" "), count.into());
            *expected.entry(names.join(" > ")).or_default() += count;
        }
        let calls: u64 = planted.tree.iter().map(|node| node.totals.calls).sum();

        let merged = planted.merged();
        let mut expected = Vec::from_iter(expected.iter().map(|(path, count)| format!("{path} {count}")));
        expected.sort();
        prop_assert_eq!(merged.paths(), expected);
        let Merged(_, LocationProfile { rows, tree, .. }) = merged;
        prop_assert_eq!(rows.iter().map(|row| row.totals.calls).sum::<u64>(), calls);
        for row in rows {
            let nodes = tree.iter().filter(|node| node.region == row.region);
            let in_tree: f64 = nodes.map(|node| node.totals.measures[0].inclusive).sum();
            prop_assert!((row.totals.measures[0].inclusive - in_tree).abs() < 1e-6);
        }
    }
}

#[test]
fn code_without_a_name_is_not_its_callers_own_except_in_the_c_library() {
    let mut planted = Planted::new();
    let main = planted.node(0, "a::main", 100.0);
    planted.look(main, main, 100, 0);
    planted.sample(main, "a::main step@/usr/lib/libdb.so", 10);
    planted.sample(main, "a::main step@/usr/lib/libdb.so [libdb.so]@/usr/lib/libdb.so", 60);
    planted.sample(main, "a::main sin@/usr/lib/libm.so.6 [libm.so.6]@/usr/lib/libm.so.6", 30);
    let expected =
        ["a::main > sin 30", "a::main > step 10", "a::main > step > step [unnamed callees] 60"];
    assert_eq!(planted.merged().paths(), expected);
}

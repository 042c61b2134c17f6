//! Divides the exclusive time of timed calls among the code that ran inside them without a timer.
//!
//! Only timed calls read the clock, so a run file holds the time of counted calls and of functions
//! without a probe in the innermost timed call. *Looks* and samples say where the thread was during
//! that time. They only move time from one node to another, so a thread's total stays exact.

mod devices;
mod io;
mod placement;
mod sites;
mod stacks;
#[cfg(test)]
mod tests;
mod uncertainty;

use std::collections::{BTreeMap, HashMap};

use crate::call_tree::{flat_rows, subtree_sums};
use crate::metrics::Plain;
use crate::runfile::paths;
use crate::sites::SiteMetric;
use crate::*;
pub use stacks::{Link, Stack};
pub use uncertainty::variance;

/// The end of the name of a region that holds the time for which its function was off the CPU.
pub const BLOCKED: &str = "[blocked]";
/// The end of the name of a region that holds what its function called in a stripped binary.
pub const UNNAMED_CALLEES: &str = "[unnamed callees]";
/// The name of the region that holds what a worker ran outside all timers, where no sample names it.
pub const OUTSIDE_TIMERS: &str = "[outside timers]";
/// The name of the region that holds the samples and looks that were taken in the profiler's own code.
pub const OVERHEAD: &str = "[TAU overhead]";

/// That region.
pub fn overhead_region() -> Region {
    let groups = vec![groups::SAMPLES.to_owned()];
    Region { groups, count: Count::Unknown, ..Region::named(OVERHEAD) }
}

/// The group of a sampled function that is not the program's own, and that of one of the kernel's.
pub const LIBRARY_GROUPS: [&str; 2] = ["LIBRARY", "KERNEL"];

/// Some looks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// How many there were.
    pub count: f64,
    /// The nanoseconds that they stand for.
    pub weight: f64,
}

/// The looks that found a thread at one node, inside one timed call. Nodes are indexes into the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Looks {
    /// The innermost node with a timed call open.
    pub timed: u32,
    /// The innermost node. It is `timed` if no counted call was open.
    pub node: u32,
    /// Whether the thread was in a probe. `node` is then `timed`.
    pub is_in_probe: bool,
    /// The looks that found the thread running, or ready to run.
    pub running: Tally,
    /// Those that found it blocked.
    pub blocked: Tally,
    /// The nanoseconds before them for which the thread is known to have been on a CPU inside the timed call.
    pub cpu_time: f64,
}

/// A part of a timed node's exclusive time, and the node that it belongs to.
#[derive(Clone, Copy)]
struct Part {
    node: u32,
    time: f64,
    variance: f64,
    is_blocked: bool,
}

/// One thread's profile while its time is being divided.
///
/// A caller that has samples [assigns](Self::assign) running time by them. Then
/// [`finish`](Self::finish) divides all the rest by the looks.
#[derive(Default)]
pub struct Division {
    profile: LocationProfile,
    /// Sorted by their timed node.
    looks: Vec<Looks>,
    /// The metrics that are charged to the innermost timed node, as time is.
    pub(crate) counters: Vec<usize>,
    /// Those that adapters have added to nodes.
    pub(crate) quantities: Vec<usize>,
    /// Those that are to be worked out from its sites, with their indexes.
    pub(crate) site_metrics: Vec<(SiteMetric, usize)>,
    /// The depth of TAU's call-path rows, if they were asked for.
    pub(crate) path_depth: Option<u32>,
    /// The place of each node's block in the run file, in rising order.
    pub(crate) places: Vec<u32>,
    /// Whether the run is of version 1, which leaves the time of throttled calls in their callers.
    pub is_left_as_recorded: bool,
    /// The parts of each timed node's time.
    parts: BTreeMap<u32, Vec<Part>>,
    /// For a node at which looks found the thread blocked: the number of samples taken there, and the nodes that
    /// get shares of that time.
    blocked_inside: HashMap<u32, (f64, BTreeMap<u32, f64>)>,
    /// Each node by its parent and region. It is filled when it is first needed.
    children: HashMap<(Option<u32>, RegionId), u32>,
    stacks: stacks::Stacks,
    /// For each region, the inclusive time that folded recursion keeps from being below it in the tree.
    further_inclusive: BTreeMap<RegionId, f64>,
}

impl Division {
    /// Starts from a profile in which all time is in the timed nodes.
    pub fn new(mut profile: LocationProfile, mut looks: Vec<Looks>) -> Self {
        looks.sort_by_key(|looks| looks.timed);
        profile.looks =
            looks.iter().map(|it| it.running.count + it.blocked.count).sum::<f64>() as u64;
        let of_node = |looks: &[Looks]| (looks[0].timed, looks.iter().map(|it| it.cpu_time).sum());
        let cpu_times = Vec::from_iter(looks.chunk_by(|a, b| a.timed == b.timed).map(of_node));
        let mut division = Self { profile, looks, ..Self::default() };
        cpu_times.into_iter().for_each(|(timed, time)| division.raise_running_time(timed, time));
        division
    }

    /// The profile as it was recorded, with the nodes that have been added.
    pub fn profile(&self) -> &LocationProfile {
        &self.profile
    }

    /// The node whose block is at `place` in the run file.
    pub fn node_at(&self, place: u32) -> Option<u32> {
        self.places.binary_search(&place).ok().map(|index| index as u32)
    }

    /// All looks.
    pub fn looks(&self) -> &[Looks] {
        &self.looks
    }

    /// The looks inside a timed node.
    pub fn looks_in(&self, timed: u32) -> &[Looks] {
        let end = self.looks.partition_point(|looks| looks.timed <= timed);
        &self.looks[self.looks.partition_point(|looks| looks.timed < timed)..end]
    }

    fn exclusive(&self, node: u32) -> f64 {
        self.profile.tree[node as usize].totals.measures[0].exclusive
    }

    /// The number of looks inside a timed node, their weight, and the blocked part of that weight.
    fn sums_in(&self, timed: u32) -> [f64; 3] {
        self.looks_in(timed).iter().fold([0.0; 3], |[count, all, blocked], looks| {
            [
                count + looks.running.count + looks.blocked.count,
                all + looks.running.weight + looks.blocked.weight,
                blocked + looks.blocked.weight,
            ]
        })
    }

    /// The part of a node's recorded exclusive time in which no look found the thread blocked.
    pub fn running_time(&self, timed: u32) -> f64 {
        let [_, all, blocked] = self.sums_in(timed);
        self.exclusive(timed) * if blocked > 0.0 { 1.0 - blocked / all } else { 1.0 }
    }

    /// Raises a node's [running time](Self::running_time) to `cpu_time`, if it is lower. Looks can miss short bursts
    /// of work when they are taken on the same CPU.
    pub fn raise_running_time(&mut self, timed: u32, cpu_time: f64) {
        let ([_, all, blocked], whole) = (self.sums_in(timed), self.exclusive(timed));
        if self.running_time(timed) >= cpu_time.min(whole) {
            return;
        }
        let (running, wanted) = (all - blocked, (cpu_time / whole).min(1.0) * all);
        let first = self.looks.partition_point(|looks| looks.timed < timed);
        for looks in self.looks[first..].iter_mut().take_while(|looks| looks.timed == timed) {
            let part = if running > ROUNDING * all {
                looks.running.weight / running
            } else {
                looks.blocked.weight / blocked
            };
            looks.running.weight = part * wanted;
            looks.blocked.weight *= (all - wanted) / blocked;
        }
    }

    /// The part of the [running time](Self::running_time) that has not been assigned yet.
    pub fn unassigned(&self, timed: u32) -> f64 {
        let assigned: f64 = self.parts.get(&timed).into_iter().flatten().map(|it| it.time).sum();
        (self.running_time(timed) - assigned).max(0.0)
    }

    /// The node for `region` under `parent`, which is added if it is new. The callees of a recursive
    /// call go under the ancestor that it folds to.
    pub fn child(&mut self, parent: u32, region: RegionId) -> u32 {
        let tree = &mut self.profile.tree;
        if self.children.is_empty() {
            self.children.extend(tree.iter().map(|node| (node.parent, node.region)).zip(0..));
        }
        let parent = Some(tree[parent as usize].folds_to.unwrap_or(parent));
        *self.children.entry((parent, region)).or_insert_with(|| {
            tree.push(TreeNode { parent, region, ..TreeNode::default() });
            tree.len() as u32 - 1
        })
    }

    /// Divides `time` of a timed node's running time among nodes, in proportion to their weights,
    /// which come from `count` observations. No more than what is still unassigned is divided.
    pub fn assign(&mut self, timed: u32, time: f64, count: f64, weights: &BTreeMap<u32, f64>) {
        let (time, whole) = (time.min(self.unassigned(timed)), weights.values().sum::<f64>());
        if !(time > 0.0 && whole > 0.0) {
            return;
        }
        // The running time is itself an estimate if the thread was also blocked here.
        let ([looks, all, blocked], running) = (self.sums_in(timed), self.running_time(timed));
        let of_running =
            if blocked > 0.0 { variance(self.exclusive(timed), blocked / all, looks) } else { 0.0 };
        let part = |(&node, &weight): (&u32, &f64)| {
            let share = weight / whole;
            let variance =
                variance(time, share, count) + of_running * (time * share / running).powi(2);
            Part { node, time: time * share, variance, is_blocked: false }
        };
        let parts = weights.iter().filter(|(_, weight)| **weight > 0.0).map(part);
        self.parts.entry(timed).or_default().extend(parts);
    }

    /// The nanoseconds for which looks found the thread blocked with `node` as its innermost.
    pub fn blocked_time(&self, node: u32) -> f64 {
        self.looks.iter().filter(|it| it.node == node).map(|it| it.blocked.weight).sum()
    }

    /// Gives shares of [that time](Self::blocked_time), which come from `count` observations, to other nodes.
    pub fn assign_blocked(&mut self, node: u32, count: f64, mut shares: BTreeMap<u32, f64>) {
        shares.remove(&node);
        self.blocked_inside.insert(node, (count, shares));
    }

    /// Notes that so many samples were taken of this thread.
    pub fn count_samples(&mut self, count: u64) {
        self.profile.samples = self.profile.samples.saturating_add(count);
    }

    /// Divides what has not been assigned by the looks, and returns the profile.
    pub fn finish(mut self, run: &mut Run) -> LocationProfile {
        let has_counted_calls = self.profile.rows.iter().any(|row| row.totals.untimed_calls > 0);
        if self.is_left_as_recorded {
            return self.profile;
        }
        let mut timed: Vec<u32> = self.looks.iter().map(|looks| looks.timed).collect();
        timed.dedup();
        timed.into_iter().for_each(|timed| self.assign_by_looks(timed, run));
        self.assign_waits_for_devices(run);
        let mut parts = std::mem::take(&mut self.parts);
        let is_worker = self.profile.is_worker(run);
        let mut derived = HashMap::new();
        let idle_reads = if is_worker { self.reads_outside_timers() } else { Default::default() };
        let mut blocked_nodes = HashMap::new();
        for part in parts.values_mut().flatten() {
            let node = part.node;
            part.node = match part.is_blocked && idle_reads.contains(&part.node) {
                true => self.idle_node(part.node, run),
                false => self.final_node(*part, is_worker, run, &mut derived),
            };
            blocked_nodes
                .extend((part.is_blocked && part.node != node).then_some((node, part.node)));
        }
        parts.retain(|&timed, parts| parts.iter().any(|part| part.node != timed));
        let has_places =
            !self.stacks.is_empty() || self.profile.sites.iter().any(|it| it.call.is_some());
        let has_site_metrics = !self.profile.sites.is_empty() && !self.site_metrics.is_empty();
        if has_counted_calls || has_places || has_site_metrics || !parts.is_empty() {
            self.profile.divided = self.sums_by_region(&parts);
            self.move_time(&parts, run);
            let variances =
                if has_places { self.place_nodes(&blocked_nodes, run) } else { Vec::new() };
            self.add_site_metrics();
            self.add_lock_wait_time(run);
            self.add_up(run);
            self.widen_for_few_observations(run);
            for (node, variance) in variances {
                self.profile.tree[node as usize].totals.measures.add_variance(0, variance);
            }
        }
        self.profile
    }

    fn assign_by_looks(&mut self, timed: u32, run: &mut Run) {
        // What rounding leaves of a time that samples have divided is not worth a part.
        let rest = self.unassigned(timed);
        if rest > ROUNDING * self.exclusive(timed) {
            let (mut weights, mut count) = (BTreeMap::new(), 0.0);
            for looks in self.looks_in(timed).to_vec() {
                let node = match looks.is_in_probe {
                    true => self.child(timed, run.intern_region(overhead_region())),
                    false => looks.node,
                };
                *weights.entry(node).or_default() += looks.running.weight;
                count += looks.running.count;
            }
            self.assign(timed, rest, count, &weights);
        }
        let ([count, all, _], whole) = (self.sums_in(timed), self.exclusive(timed));
        let mut blocked = Vec::new();
        for looks in self.looks_in(timed).iter().filter(|looks| looks.blocked.weight > 0.0) {
            let (share, mut left) = (looks.blocked.weight / all, 1.0);
            let (time, of_looks) = (whole * share, variance(whole, share, count));
            let mut add = |node, share: f64, of_samples| {
                let variance = of_looks * share * share + of_samples;
                blocked.push(Part { node, time: time * share, variance, is_blocked: true });
            };
            if let Some((samples, shares)) = self.blocked_inside.get(&looks.node) {
                for (&node, &share) in shares {
                    add(node, share, variance(time, share, *samples));
                    left -= share;
                }
            }
            if left > ROUNDING {
                add(looks.node, left, 0.0);
            }
        }
        self.parts.entry(timed).or_default().extend(blocked);
    }

    /// The node that shows a part. Blocked time in a function that works, and running time in one
    /// that is idle, each get a child, so that a region's role is true of all its exclusive time.
    /// `derived` remembers the regions of those children.
    fn final_node(
        &mut self,
        part: Part,
        is_worker: bool,
        run: &mut Run,
        derived: &mut HashMap<(RegionId, bool), RegionId>,
    ) -> u32 {
        let TreeNode { parent, region: id, .. } = self.profile.tree[part.node as usize];
        let owner = run.region(id);
        let is_idle = owner.role == Role::Idle || (parent.is_none() && is_worker);
        let is_known = owner.is_waiting() || owner.is_library_wait() || owner.is_between_regions();
        if is_known || is_idle == part.is_blocked {
            return part.node;
        }
        let region = *derived.entry((id, part.is_blocked)).or_insert_with(|| {
            let owner = run.region(id);
            let region = match (part.is_blocked, parent) {
                (false, _) => Region::named(OUTSIDE_TIMERS),
                (true, None) => Region { role: Role::Wait, ..Region::named(BLOCKED) },
                (true, Some(_)) => Region {
                    name: format!("{} {BLOCKED}", owner.name.trim_end()),
                    function: format!("{} {BLOCKED}", owner.function.trim_end()),
                    // No other thread is to blame for the time that a disk takes.
                    role: if owner.role == Role::Io { Role::Io } else { Role::Wait },
                    phase: false,
                    interposed: false,
                    ..owner.clone()
                },
            };
            run.intern_region(Region { count: Count::Unknown, ..region })
        });
        self.child(part.node, region)
    }

    /// The value of [`LocationProfile::divided`].
    fn sums_by_region(&self, parts: &BTreeMap<u32, Vec<Part>>) -> Vec<(RegionId, RegionId, f64)> {
        let (tree, mut sums) = (&self.profile.tree, BTreeMap::<_, f64>::new());
        for (node, timed) in tree.iter().zip(0..).filter(|&(_, timed)| self.exclusive(timed) > 0.0)
        {
            let mut left = self.exclusive(timed);
            for part in parts.get(&timed).into_iter().flatten() {
                *sums.entry((node.region, tree[part.node as usize].region)).or_default() +=
                    part.time;
                left -= part.time;
            }
            *sums.entry((node.region, node.region)).or_default() += left.max(0.0);
        }
        sums.into_iter().map(|((timer, owner), time)| (timer, owner, time)).collect()
    }

    /// Moves each part's time to its node, and with it the same share of the counters.
    fn move_time(&mut self, parts: &BTreeMap<u32, Vec<Part>>, run: &Run) {
        let mut changes = Vec::new();
        for (&timed, parts) in parts {
            let recorded = &self.profile.tree[timed as usize].totals.measures;
            let (all, running) = (self.exclusive(timed), self.running_time(timed));
            for metric in [0].into_iter().chain(self.counters.iter().copied()) {
                let is_blocked_time =
                    Plain::named(&run.metrics[metric].name) == Some(Plain::BlockedTime);
                // How much of the metric goes with each nanosecond of a part.
                let rate = |part: &Part| match (metric, part.is_blocked == is_blocked_time) {
                    (0, _) => 1.0,
                    (_, false) => 0.0,
                    _ if is_blocked_time => recorded[metric].exclusive / (all - running),
                    _ => recorded[metric].exclusive / running,
                };
                for part in parts.iter().filter(|part| part.time > 0.0 && rate(part).is_finite()) {
                    let (value, variance) =
                        (part.time * rate(part), part.variance * rate(part).powi(2));
                    changes.extend([
                        (timed, metric, -value, 0.0),
                        (part.node, metric, value, variance),
                    ]);
                }
            }
            if parts.iter().all(|part| part.node != timed) {
                // That nothing was seen in the timed node itself does not prove that nothing ran there.
                let least = parts.iter().map(|part| part.variance).fold(f64::MAX, f64::min);
                changes.push((timed, 0, 0.0, least));
            }
        }
        for (node, metric, change, variance) in changes {
            let measures = &mut self.profile.tree[node as usize].totals.measures;
            let value = measures[metric].exclusive + change;
            measures[metric].exclusive = if value < ROUNDING * -change { 0.0 } else { value };
            measures.add_variance(metric, variance);
        }
    }

    /// Works out the inclusive values, the flat rows and the call-path rows from the divided tree.
    fn add_up(&mut self, run: &Run) {
        let LocationProfile { tree, rows, paths, .. } = &mut self.profile;
        let of_sites = self.site_metrics.iter().map(|metric| &metric.1);
        for &metric in [0].iter().chain(&self.counters).chain(&self.quantities).chain(of_sites) {
            let sums = subtree_sums(tree, |node| tree[node].totals.measures[metric].exclusive);
            tree.iter_mut()
                .zip(sums)
                .for_each(|(node, sum)| node.totals.measures[metric].inclusive = sum);
        }
        let metrics = run.metrics.len();
        let whole = tree.first().map_or(0.0, |root| root.totals.measures[0].inclusive);
        let recorded = std::mem::replace(rows, flat_rows(tree, metrics));
        let mut further = std::mem::take(&mut self.further_inclusive);
        rows.iter_mut().for_each(|row| {
            row.totals.measures[0].inclusive += further.remove(&row.region).unwrap_or(0.0);
        });
        rows.extend(further.into_iter().map(|(region, inclusive)| {
            let measures = Measure { inclusive, exclusive: 0.0 }.into();
            Row { region, totals: Totals { measures, ..Totals::default() }, partial: false }
        }));

        let recorded: HashMap<_, _> = recorded.iter().map(|row| (row.region, row)).collect();
        for row in rows.iter_mut() {
            if let Some(recorded) = recorded.get(&row.region) {
                row.partial = recorded.partial;
                keep_larger_inclusive(&mut row.totals, &recorded.totals, metrics);
            }
            let measures = &mut row.totals.measures;
            measures[0].inclusive = measures[0].inclusive.min(whole);
        }

        let recorded = std::mem::replace(paths, paths::of_tree(tree, run, self.path_depth));
        let recorded: HashMap<_, _> = recorded.iter().map(|it| (&it.regions, &it.totals)).collect();
        for path in paths {
            if let Some(recorded) = recorded.get(&path.regions) {
                keep_larger_inclusive(&mut path.totals, recorded, metrics);
            }
        }
    }
}

/// A value below this share of what it was computed from is a rounding error.
const ROUNDING: f64 = 1e-9;

/// The tree understates the inclusive values of a function in a cycle of recursion, and the recorded
/// values cover only its timed calls. Both are lower bounds, so the larger is the better one.
fn keep_larger_inclusive(totals: &mut Totals, recorded: &Totals, metrics: usize) {
    for metric in 0..metrics {
        let inclusive = &mut totals.measures[metric].inclusive;
        *inclusive = inclusive.max(recorded.measures[metric].inclusive);
    }
}

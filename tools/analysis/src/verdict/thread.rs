//! Reduces one thread's call tree to what it did, and for which of the program's functions.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tau_model::heap::Amount;
use tau_model::{Count, LocationId, LocationProfile, ROOT_NAME, RegionId, Run, TreeNode, WaitKind};

use super::Use;
use super::functions::{Class, Doing, Functions, Id, NOBODY, Owner};
use super::helpers::Helpers;
use super::turns::is_poll;
use crate::scope::counting;
use crate::{call_paths, share};

/// What a thread did, and the program's innermost function at that time.
pub type Cause = (Doing, Id);

/// The nanoseconds of each cause.
pub type Times = FxHashMap<Cause, f64>;

/// The nanoseconds for each [`Use`].
pub type Uses = [f64; Use::ALL.len()];

/// One thread, or several that ran one after the other.
#[derive(Clone, Default)]
pub struct Thread {
    pub id: LocationId,
    /// When it began, in nanoseconds since 1970, or 0 if that is not known.
    pub began: u64,
    /// For how long it existed.
    pub life: f64,
    /// Its time on a CPU, as far as that is known.
    pub cpu: f64,
    /// Whether it polled async functions.
    pub polls: bool,
    pub times: Times,
    pub uses: Uses,
}

impl Thread {
    pub fn sum(&self, counts: impl Fn(Doing) -> bool) -> f64 {
        self.times.iter().filter(|(cause, _)| counts(cause.0)).map(|(_, time)| time).sum()
    }

    /// Adds the share `factor` of another thread's time.
    pub fn append(&mut self, other: &Self, factor: f64) {
        self.life += factor * other.life;
        self.cpu += factor * other.cpu;
        other
            .times
            .iter()
            .for_each(|(&it, time)| *self.times.entry(it).or_default() += factor * time);
        self.uses.iter_mut().zip(other.uses).for_each(|(sum, time)| *sum += factor * time);
    }

    /// Keeps only the share `factor` of the time of one kind, which has been used for `used_for`.
    pub fn scale(&mut self, doing: Doing, used_for: Use, factor: f64) {
        let removed = self.sum(|it| it == doing) * (1.0 - factor);
        self.times.iter_mut().filter(|it| it.0.0 == doing).for_each(|(_, time)| *time *= factor);
        self.uses[used_for as usize] = (self.uses[used_for as usize] - removed).max(0.0);
        self.life -= removed;
    }
}

/// What advice says about a cause, summed over the run.
#[derive(Default)]
pub struct Details {
    /// The time of a cause in each library function that its function called, and the calls.
    pub callees: FxHashMap<(Cause, Id), (f64, u64)>,
    /// The time of each function's own work under each caller. Idle and waiting time do not count.
    pub callers: FxHashMap<(Id, Id), f64>,
    /// The calls of each function, if they were all counted.
    pub calls: FxHashMap<Id, u64>,
    /// What each function has allocated.
    pub allocated: FxHashMap<Id, Amount>,
    /// The time of each cause.
    pub totals: Times,
    /// The time of each function that may be its probes'. It is ranked, but gets no advice.
    pub doubtful: FxHashMap<Id, f64>,
    /// The time for which each function was blocked inside a poll.
    pub blocked_in_polls: FxHashMap<Id, f64>,
    /// The function that time is charged to at each site, by the function that other answers name for it.
    pub of_sites: FxHashMap<Id, Id>,
    helpers: Helpers,
}

impl Details {
    /// For each function that spends most of its time under one caller, that caller.
    pub fn usual_callers(&self) -> FxHashMap<Id, Id> {
        let mut all = FxHashMap::<Id, f64>::default();
        self.callers.iter().for_each(|(&(id, _), time)| *all.entry(id).or_default() += time);
        let usual = self
            .callers
            .iter()
            .filter(|&(&(id, caller), &time)| caller != NOBODY && time > 0.6 * all[&id]);
        usual.map(|(&pair, _)| pair).collect()
    }
}

/// What a node inherits from its callers.
#[derive(Clone, Copy)]
struct Context {
    owner: Id,
    kind: Owner,
    caller: Id,
    /// The outermost library function below the owner.
    callee: Id,
    time: (Doing, Use),
    is_in_poll: bool,
    /// Whether there is a construct above it.
    is_in_construct: bool,
}

const COMPUTING: (Doing, Use) = (Doing::Compute, Use::Computing);

/// Reduces a thread whose first metric is a time.
pub fn reduce(
    run: &Run,
    profile: &LocationProfile,
    functions: &Functions,
    details: &mut Details,
) -> Thread {
    let tree = tree_of(run, profile);
    details.helpers.add(&tree, functions);
    let contexts = contexts(&tree, profile, functions, &details.helpers);
    let in_probes = shares_in_probes(&tree, profile);
    let mut thread = Thread { id: run.locations[profile.location].id, ..Thread::default() };
    (thread.began, thread.polls) = (profile.began, !profile.futures.is_empty());
    let mut kinds = FxHashMap::default();
    kinds.extend(profile.waits.iter().map(|wait| (wait.node as usize, wait.kind)));
    let probe =
        run.process_of(profile.location).probe_cost.map_or(0.0, |it| it.of_calls(1, 0).max(0.0));
    let doubts = counting::doubts(&tree, run, profile);
    let mut below = vec![0.0; tree.len()];
    for (index, (node, context)) in tree.iter().zip(&contexts).enumerate().rev() {
        let (time, class) =
            (node.totals.measures[0].exclusive.max(0.0), functions.class(node.region));
        let (doing, used_for) = match context.time {
            _ if node.parent.is_none() && run.region(node.region).name == ROOT_NAME => {
                match profile.is_worker(run) {
                    true => (Doing::Idle, Use::Idle),
                    false => (Doing::Other, Use::NotSeen),
                }
            }
            // Its calls are so short that all of their time may be that of their probes.
            (Doing::Compute, _) if time > 0.0 && doubts.get(index) >= Some(&time) => {
                *details.doubtful.entry(context.owner).or_default() += time;
                (Doing::Other, Use::NotSeen)
            }
            (Doing::Barrier, used_for) => of_wait(kinds.get(&index).copied(), used_for),
            other => other,
        };
        below[index] += if doing.is_work() || doing.is_outside() { time } else { 0.0 };
        if let Some(parent) = node.parent {
            below[parent as usize] += below[index];
        }
        if class.id == context.owner && context.caller != context.owner && below[index] > 0.0 {
            *details.callers.entry((context.owner, context.caller)).or_default() += below[index];
        }
        if run.region(node.region).count == Count::Exact {
            let calls = details.calls.entry(class.id).or_default();
            *calls = calls.saturating_add(node.totals.calls);
        }
        if time == 0.0 && class.time.is_none() {
            continue;
        }
        // A probe's own time matters in a call that moves a few bytes. After a system call its end is slower
        // than it was measured to be, by about what its other half costs.
        let is_call = doing == Doing::Io || doing.is_mpi();
        let probes = if is_call { time.min(node.totals.calls as f64 * probe) } else { 0.0 };
        let probes = probes.max(time * in_probes.get(&node.region).unwrap_or(&0.0));
        // Without its probes, a rank that polls would only poll more often.
        let is_waiting = doing == Doing::StartUp || is_poll(&run.region(node.region).name);
        let measuring = if is_waiting { doing } else { Doing::Other };
        *thread.times.entry((measuring, NOBODY)).or_default() += probes;
        thread.uses[Use::Measuring as usize] += probes;
        thread.life += probes;
        let (cause, time) = ((doing, context.owner), time - probes);
        let is_shared = context.is_in_construct && doing == Doing::Compute;
        let kind = if is_shared { Doing::Construct } else { doing };
        *thread.times.entry((kind, context.owner)).or_default() += time;
        thread.uses[used_for as usize] += time;
        thread.life += time;
        if context.callee != NOBODY {
            let sums = details.callees.entry((cause, context.callee)).or_default();
            let calls = if class.id == context.callee { node.totals.calls } else { 0 };
            *sums = (sums.0 + time, sums.1.saturating_add(calls));
        }
        if context.is_in_poll && doing.is_outside() {
            *details.blocked_in_polls.entry(context.owner).or_default() += time;
        }
    }
    thread.cpu = profile.cpu_time.max(profile.samples as f64 * run.sample_period.unwrap_or(0.0));
    charge_frees_to_allocators(&mut thread, profile, &contexts);
    for (&(doing, id), time) in &thread.times {
        *details.totals.entry((doing.anywhere(), id)).or_default() += time;
    }
    for site in &profile.sites {
        // A wrapper of the allocator serves many functions.
        let named = functions.class(site.own_caller(&tree, run));
        if named.time.is_none() {
            details.of_sites.insert(named.id, contexts[site.caller as usize].owner);
        }
    }
    for it in &profile.allocations {
        let owner = contexts[profile.sites[it.site].caller as usize].owner;
        *details.allocated.entry(owner).or_default() += it.allocated;
    }
    thread
}

/// For calls whose time samples do not divide, the share of it that they found in the probes.
fn shares_in_probes(tree: &[TreeNode], profile: &LocationProfile) -> FxHashMap<RegionId, f64> {
    let mut sums = FxHashMap::<RegionId, [f64; 2]>::default();
    profile.overhead_in_calls.iter().for_each(|it| sums.entry(it.0).or_default()[0] += it.1);
    for node in tree {
        sums.entry(node.region).and_modify(|it| it[1] += node.totals.measures[0].exclusive);
    }
    sums.into_iter().map(|(region, [found, all])| (region, share(found, all).min(1.0))).collect()
}

/// The call tree, or for a flat profile a root for each row.
fn tree_of<'a>(run: &Run, profile: &'a LocationProfile) -> Cow<'a, [TreeNode]> {
    let node = |row: &tau_model::Row| TreeNode {
        region: row.region,
        totals: row.totals.clone(),
        ..TreeNode::default()
    };
    match call_paths(run, profile) {
        tree if tree.is_empty() => profile.rows.iter().map(node).collect(),
        tree => tree,
    }
}

fn contexts(
    tree: &[TreeNode],
    profile: &LocationProfile,
    functions: &Functions,
    helpers: &Helpers,
) -> Vec<Context> {
    let outermost = Context {
        owner: NOBODY,
        kind: Owner::Never,
        caller: NOBODY,
        callee: NOBODY,
        time: COMPUTING,
        is_in_poll: false,
        is_in_construct: false,
    };
    let polled: rustc_hash::FxHashSet<_> = profile.futures.iter().map(|it| it.region).collect();
    let mut contexts: Vec<Context> = Vec::with_capacity(tree.len());
    let is_paging = paging(tree, functions);
    for (index, node) in tree.iter().enumerate() {
        let mut it = node.parent.map_or(outermost, |parent| contexts[parent as usize]);
        let class = functions.class(node.region);
        it.is_in_poll |= polled.contains(&node.region);
        it.is_in_construct |= class.is_construct;
        // The allocator and the profiler may be linked in, and then look like the program's own code.
        let is_inside = matches!(it.time.0, Doing::Allocate | Doing::PageFault | Doing::SetUp);
        // `cudaMalloc` is named like an allocator, but its time is the driver's.
        let overrides = |(doing, used_for): (Doing, Use)| {
            !doing.is_work() || matches!(used_for, Use::Measuring | Use::Device)
        };
        match (class.owner, class.time) {
            (_, Some((Doing::Kernel, _))) if is_paging[index] && !is_inside => {
                it.time = (Doing::PageFault, Use::Allocating);
            }
            // The kernel's work for a library is that library's.
            (_, Some((Doing::Kernel, _))) if it.callee != NOBODY || it.time != COMPUTING => {}
            (_, Some(time)) if !is_inside || overrides(time) => {
                let is_call = !matches!(time.0, Doing::Blocked | Doing::Kernel)
                    && (time.0 != it.time.0 || time.1 == Use::Device && it.time == COMPUTING)
                    && (time.0, it.time.0) != (Doing::Input, Doing::Io);
                it.callee = if is_call { class.id } else { it.callee };
                it.time = time;
            }
            _ if is_inside => {}
            // A closure that its own function calls is part of that function.
            (Owner::Own, _) if class.outer == Some(it.owner) => {
                (it.callee, it.time) = (NOBODY, COMPUTING)
            }
            (Owner::Own, _) if it.kind == Owner::Own && helpers.has(class.id) => {}
            (Owner::Own, _) => it = it.owned_by(class),
            (Owner::Library, _) if it.kind != Owner::Own && it.time == COMPUTING => {
                it = it.owned_by(class);
            }
            (Owner::Unnamed, _)
                if matches!(it.kind, Owner::Never | Owner::Unnamed) && it.time == COMPUTING =>
            {
                it = it.owned_by(class);
            }
            _ if it.callee == NOBODY && node.parent.is_some() => it.callee = class.id,
            _ => {}
        }
        contexts.push(it);
    }
    contexts
}

/// For each node, whether much of its callees' time is the kernel's work on pages. The tree has only the
/// kernel's innermost functions, and about half of those under a page fault are general ones.
fn paging(tree: &[TreeNode], functions: &Functions) -> Vec<bool> {
    let mut sums = vec![0.0; tree.len()];
    for node in tree.iter().filter(|node| functions.class(node.region).is_paging) {
        node.parent.inspect(|&parent| sums[parent as usize] += node.totals.measures[0].exclusive);
    }
    tree.iter().zip(sums).map(|(node, sum)| sum > 0.3 * node.totals.measures[0].inclusive).collect()
}

impl Context {
    fn owned_by(self, Class { id, owner: kind, .. }: Class) -> Self {
        Self { owner: id, kind, caller: self.owner, callee: NOBODY, time: COMPUTING, ..self }
    }
}

/// What a wait counts as. `used_for` is what a barrier of its paradigm counts as.
fn of_wait(kind: Option<WaitKind>, used_for: Use) -> (Doing, Use) {
    let lock = if used_for == Use::OpenMp { used_for } else { Use::Locks };
    match kind {
        Some(WaitKind::Lock) => (Doing::Lock, lock),
        Some(WaitKind::Channel) => (Doing::Send, lock),
        Some(WaitKind::Device) => (Doing::Device, Use::Device),
        Some(WaitKind::Task | WaitKind::Condition) if used_for == Use::Idle => {
            (Doing::Idle, used_for)
        }
        _ => (Doing::Barrier, used_for),
    }
}

/// A block is often freed by another function than the one that allocated it, and only the latter can
/// avoid it. So the allocator's time is divided by the numbers of allocations, where those are known.
fn charge_frees_to_allocators(
    thread: &mut Thread,
    profile: &LocationProfile,
    contexts: &[Context],
) {
    /// With fewer blocks, their sizes decide the cost.
    const MANY: f64 = 10_000.0;
    let all: f64 = profile.allocations.iter().map(|it| it.allocated.blocks as f64).sum();
    if all < MANY {
        return;
    }
    let time = thread.sum(|it| it == Doing::Allocate);
    thread.times.retain(|cause, _| cause.0 != Doing::Allocate);
    for it in &profile.allocations {
        let owner = contexts[profile.sites[it.site].caller as usize].owner;
        *thread.times.entry((Doing::Allocate, owner)).or_default() +=
            time * share(it.allocated.blocks as f64, all);
    }
}

//! How busy the run's devices were, with what, and what the host did while they were idle.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::call_tree::ancestry;
use tau_model::{
    Count, DeviceStats, DeviceWork, LocationProfile, Paradigm, ProfileReader, RegionId, Run,
    TreeNode, ValueId,
};

use crate::{Named, Scope, keep_top, rank_by, share};

/// Code without a timer is named if it has at least this share of a host function's own time.
const LEAST_UNTIMED: f64 = 0.25;

/// All devices in scope. Their time is no thread's time.
#[derive(Clone, Debug, Serialize)]
pub struct Devices {
    /// Each device of each process, the least used first.
    pub each: Vec<Device>,
    /// Their work by its launcher, the longest first.
    pub work: Vec<Launched>,
    /// What the host did while they were idle, the longest first.
    pub while_idle: Vec<WhileIdle>,
    /// How many more rows those three have.
    pub omitted: usize,
}

/// One device, as one process used it.
#[derive(Clone, Debug, Serialize)]
pub struct Device {
    /// Its name.
    pub name: String,
    /// The process's rank.
    pub node: u32,
    /// The process within that rank.
    pub context: u32,
    /// The time from the start of its first work to the end of its last.
    pub span: f64,
    /// The part of that in which any of its streams had work running.
    pub busy: f64,
    /// That as a share of the span.
    pub utilisation: f64,
    /// The number of kernels or passes.
    pub kernels: u64,
    /// The number of copies.
    pub copies: u64,
    /// The copies' share of the time of all its work.
    pub copy_share: f64,
    /// The bytes copied from the host.
    pub bytes_to_device: u64,
    /// The bytes copied to the host.
    pub bytes_to_host: u64,
}

/// The kernels or copies of one name that one function launched.
#[derive(Clone, Debug, Serialize)]
pub struct Launched {
    /// Their name.
    pub name: String,
    /// The innermost timer that was open at the launch, or else the function that made it.
    pub launcher: Named,
    /// How many there were.
    pub calls: u64,
    /// Their time on the devices.
    pub time: f64,
    /// That as a share of the time of all work.
    pub share: f64,
}

/// A host function's part in the devices' idle time.
#[derive(Clone, Debug, Serialize)]
pub struct WhileIdle {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// Whether looks found it running. If not, all that is known is that its launch ended the idle time.
    pub was_running: bool,
    /// Its part of the idle time.
    pub time: f64,
    /// That as a share of all idle time.
    pub share: f64,
    /// The program's own function without a timer in which samples found much of the function's time, over the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mostly_in: Option<String>,
}

/// A function's name, file and line.
type Key = (String, String, u32);

fn key(run: &Run, region: RegionId) -> Key {
    let Named { name, file, line } = Named::of_function(run.region(region));
    (name, file, line)
}

fn named((name, file, line): Key) -> Named {
    Named { name, file, line }
}

/// Passes profiles on, and adds up what they say about devices.
pub struct Collector<'a> {
    reader: &'a mut dyn ProfileReader,
    scope: &'a Scope,
    /// By process and name.
    devices: BTreeMap<(usize, ValueId), DeviceStats>,
    /// The calls and time, by the work's region and its launcher's.
    work: BTreeMap<(RegionId, RegionId), (u64, f64)>,
    /// The timers' exclusive time on threads that launch work, by the timer and the sampled function that has it, if any.
    sampled: BTreeMap<(RegionId, Option<RegionId>), f64>,
}

impl ProfileReader for Collector<'_> {
    fn run(&self) -> &Run {
        self.reader.run()
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        self.reader.next_profile().inspect(|profile| self.add(profile))
    }
}

impl<'a> Collector<'a> {
    /// Only the ranks in `scope` count.
    pub fn new(reader: &'a mut dyn ProfileReader, scope: &'a Scope) -> Self {
        let (devices, work, sampled) = Default::default();
        Self { reader, scope, devices, work, sampled }
    }

    fn add(&mut self, profile: &LocationProfile) {
        let run = self.reader.run();
        let location = &run.locations[profile.location];
        if self.scope.nodes.as_ref().is_some_and(|nodes| !nodes.contains(location.id.node)) {
            return;
        }
        // What other threads run meanwhile does not hold the launches up.
        let launches = profile.divided.iter().any(|it| run.region(it.0).paradigm == Paradigm::Gpu);
        for &(timer, owner, time) in profile.divided.iter().filter(|_| launches) {
            let is_sampled = run.region(owner).count == Count::Unknown;
            if is_sampled || owner == timer {
                *self.sampled.entry((timer, is_sampled.then_some(owner))).or_default() += time;
            }
        }
        for stats in &profile.devices {
            let sums = self.devices.entry((location.process, stats.device)).or_default();
            sums.span += stats.span;
            sums.busy += stats.busy;
            sums.idle.extend(&stats.idle);
            for (sum, work) in sums.work.iter_mut().zip(stats.work) {
                sum.count = sum.count.saturating_add(work.count);
                sum.bytes = sum.bytes.saturating_add(work.bytes);
                sum.time += work.time;
            }
        }
        // On a lane, only the work itself has calls. The nodes above it are its launcher's path.
        for node in
            profile.tree.iter().filter(|it| !profile.devices.is_empty() && it.totals.calls > 0)
        {
            let Some(launcher) = launcher_of(node, &profile.tree, run) else { continue };
            let sums = self.work.entry((node.region, launcher)).or_default();
            *sums = (
                sums.0.saturating_add(node.totals.calls),
                sums.1 + node.totals.measures[0].exclusive,
            );
        }
    }

    /// Returns `None` if there is no device, or if only a phase is in scope.
    pub fn finish(self, top: Option<usize>) -> Option<Devices> {
        if self.devices.is_empty() || self.scope.phase.is_some() {
            return None;
        }
        let run = self.reader.run();
        let mut each: Vec<_> =
            self.devices.iter().map(|(&id, stats)| device(run, id, stats)).collect();
        rank_by(&mut each, |device| -device.utilisation);
        let (mut work, mut while_idle) = (self.launched(run), self.while_idle(run));
        let omitted =
            keep_top(&mut each, top) + keep_top(&mut work, top) + keep_top(&mut while_idle, top);
        Some(Devices { each, work, while_idle, omitted })
    }

    fn launched(&self, run: &Run) -> Vec<Launched> {
        let mut by_function = BTreeMap::<_, (u64, f64)>::new();
        for (&(work, launcher), &(calls, time)) in &self.work {
            let sums = by_function.entry((key(run, work).0, key(run, launcher))).or_default();
            *sums = (sums.0.saturating_add(calls), sums.1 + time);
        }
        let total = by_function.values().map(|sums| sums.1).sum();
        let row = |((name, launcher), (calls, time))| Launched {
            name,
            launcher: named(launcher),
            calls,
            time,
            share: share(time, total),
        };
        let mut rows: Vec<_> = by_function.into_iter().map(row).collect();
        rank_by(&mut rows, |row| row.time);
        rows
    }

    /// Each device's idle time is exact. Looks only divide it.
    fn while_idle(&self, run: &Run) -> Vec<WhileIdle> {
        let (mut times, mut total) = (BTreeMap::<(Key, bool), f64>::new(), 0.0);
        for stats in self.devices.values() {
            let mut parts = BTreeMap::<(RegionId, bool), f64>::new();
            for idle in &stats.idle {
                *parts.entry((idle.region, true)).or_default() += idle.running;
                *parts.entry((idle.region, false)).or_default() += idle.before_launch;
            }
            parts.retain(|_, time| *time > 0.0);
            let sum = |seen| parts.iter().filter(|it| it.0.1 == seen).map(|it| it.1).sum::<f64>();
            let idle = (stats.span - stats.busy).max(0.0);
            let (looked, not_looked) = (sum(true), sum(false));
            for (&(region, was_running), &time) in &parts {
                *times.entry((key(run, region), was_running)).or_default() += match was_running {
                    true => share(time, looked) * (idle - not_looked).max(0.0),
                    false => share(time, not_looked) * not_looked.min(idle),
                };
            }
            total += idle;
        }
        let row = |((function, was_running), time): ((Key, bool), f64)| WhileIdle {
            mostly_in: was_running.then(|| self.mostly_in(run, &function)).flatten(),
            function: named(function),
            was_running,
            time,
            share: share(time, total),
        };
        let mut rows: Vec<_> = times.into_iter().filter(|it| it.1 > 0.0).map(row).collect();
        rank_by(&mut rows, |row| row.time);
        rows
    }

    fn mostly_in(&self, run: &Run, (name, _, line): &Key) -> Option<String> {
        let is_it = |timer| {
            run.region(timer).function.trim_end() == name && run.region(timer).line == *line
        };
        let parts = || self.sampled.iter().filter(|((timer, _), _)| is_it(*timer));
        let whole: f64 = parts().map(|it| it.1).sum();
        let sampled = parts().filter_map(|(&(_, owner), &time)| Some((owner?, time)));
        let sampled = sampled.filter(|&(owner, _)| {
            !run.region(owner).is_library() && !run.region(owner).name.starts_with('[')
        });
        let (owner, time) = sampled.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (time >= LEAST_UNTIMED * whole).then(|| key(run, owner).0)
    }
}

/// The innermost timer above some work, or else the innermost of the program's own native functions.
fn launcher_of(work: &TreeNode, tree: &[TreeNode], run: &Run) -> Option<RegionId> {
    let stem = |region| {
        let name = run.region(region).function.trim_start_matches("void ");
        name.split(['<', '(']).next().unwrap_or(name)
    };
    let callers = || ancestry(tree, work).skip(1).map(|node| (node, run.region(node.region)));
    let own = || {
        callers().filter(|(node, it)| node.parent.is_some() && !it.interposed && !it.is_library())
    };
    let timer = own().find(|(_, region)| region.count != Count::Unknown);
    // CUDA's compiler launches each kernel from a host function of the same name.
    let native = || own().find(|(node, _)| stem(node.region) != stem(work.region));
    timer.or_else(native).or_else(|| callers().last()).map(|(node, _)| node.region)
}

fn device(run: &Run, (process, name): (usize, ValueId), stats: &DeviceStats) -> Device {
    let of = |work: DeviceWork| stats.work[work as usize];
    let copies = [DeviceWork::CopyToDevice, DeviceWork::CopyToHost, DeviceWork::OtherCopy].map(of);
    let all_work = stats.work.iter().map(|work| work.time).sum();
    Device {
        name: run.value_names[name as usize].clone(),
        node: run.processes[process].node,
        context: run.processes[process].context,
        span: stats.span,
        busy: stats.busy,
        utilisation: share(stats.busy, stats.span),
        kernels: of(DeviceWork::Kernel).count,
        copies: copies.iter().map(|copy| copy.count).fold(0, u64::saturating_add),
        copy_share: share(copies.iter().map(|copy| copy.time).sum(), all_work),
        bytes_to_device: copies[0].bytes,
        bytes_to_host: copies[1].bytes,
    }
}

//! The data kept about the workers: a few numbers for each, and per-function figures for the
//! slowest.

use std::ops::{AddAssign, Sub};

use tau_model::LocationId;

/// How many of the slowest workers are kept, in all and for each function.
const KEPT: usize = 256;

/// A function's figures on one worker, or on several.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub value: f64,
    pub calls: f64,
    pub instructions: f64,
    /// How much of the value the thread spent off the processor, where that is known.
    pub off_cpu: f64,
    /// The work of its callees whose calls were not all counted. It is not part of the value.
    pub in_uncounted: f64,
}

impl Load {
    /// The mean over `count` workers.
    pub fn per(self, count: usize) -> Self {
        self.map(|sum| sum / count.max(1) as f64)
    }

    /// The sum over `count` workers like this one.
    pub fn times(self, count: usize) -> Self {
        self.map(|one| one * count as f64)
    }

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self {
            value: change(self.value),
            calls: change(self.calls),
            instructions: change(self.instructions),
            off_cpu: change(self.off_cpu),
            in_uncounted: change(self.in_uncounted),
        }
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.value += other.value;
        self.calls += other.calls;
        self.instructions += other.instructions;
        self.off_cpu += other.off_cpu;
        self.in_uncounted += other.in_uncounted;
    }
}

impl Sub for Load {
    type Output = Self;

    /// A difference that is only a rounding error becomes 0.
    fn sub(self, other: Self) -> Self {
        let less = |all: f64, part: f64| if all - part > 1e-9 * all { all - part } else { 0.0 };
        Self {
            value: less(self.value, other.value),
            calls: less(self.calls, other.calls),
            instructions: less(self.instructions, other.instructions),
            off_cpu: less(self.off_cpu, other.off_cpu),
            in_uncounted: less(self.in_uncounted, other.in_uncounted),
        }
    }
}

/// A rank or a thread.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Worker {
    pub id: LocationId,
    pub process: usize,
    pub threads: u32,
    pub work: f64,
}

/// A worker's loads, by key.
pub(super) type Loads = Vec<(usize, Load)>;

/// One function over all workers.
#[derive(Default)]
pub(super) struct FunctionLoad {
    pub sum: Load,
    pub ran_on: u64,
    pub min: f64,
    pub max: f64,
    /// Indices into [`WorkerSet::workers`], with their calls.
    pub slowest: Largest<(u32, f64)>,
}

/// All workers seen so far.
#[derive(Default)]
pub(super) struct WorkerSet {
    pub workers: Vec<Worker>,
    pub functions: Vec<FunctionLoad>,
    pub slowest: Largest<Loads>,
}

impl WorkerSet {
    pub fn add(&mut self, worker: Worker, loads: &Loads) {
        let index = self.workers.len() as u32;
        for &(key, load) in loads {
            if self.functions.len() <= key {
                self.functions.resize_with(key + 1, FunctionLoad::default);
            }
            let function = &mut self.functions[key];
            function.sum += load;
            function.min =
                if function.ran_on == 0 { load.value } else { function.min.min(load.value) };
            function.max = function.max.max(load.value);
            function.ran_on += 1;
            function.slowest.offer(load.value, || (index, load.calls));
        }
        self.slowest.offer(worker.work, || loads.clone());
        self.workers.push(worker);
    }
}

/// The [`KEPT`] largest of the items offered. The list grows to twice that size before it is
/// trimmed.
pub(super) struct Largest<T> {
    items: Vec<(f64, T)>,
    /// At least [`KEPT`] items have reached this value, so smaller ones are not stored.
    cutoff: f64,
}

impl<T> Default for Largest<T> {
    fn default() -> Self {
        Self { items: Vec::new(), cutoff: f64::NEG_INFINITY }
    }
}

impl<T> Largest<T> {
    fn offer(&mut self, value: f64, item: impl FnOnce() -> T) {
        if value > self.cutoff {
            self.items.push((value, item()));
        }
        if self.items.len() == 2 * KEPT {
            self.cutoff =
                self.items.select_nth_unstable_by(KEPT - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
            self.items.truncate(KEPT);
        }
    }

    /// The kept items whose value exceeds `threshold`.
    pub fn above(&self, threshold: f64) -> impl Iterator<Item = &(f64, T)> {
        self.items.iter().filter(move |(value, _)| *value > threshold)
    }

    /// Whether items above `threshold` may have been dropped.
    pub fn has_dropped_above(&self, threshold: f64) -> bool {
        self.cutoff > threshold
    }
}

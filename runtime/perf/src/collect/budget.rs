//! Decides how much memory the rings may lock, and divides it among them.
//!
//! The kernel charges a ring to the user, up to `kernel.perf_event_mlock_kb` for each CPU, and the
//! rest to the process. The program needs both accounts: io_uring compares the first with
//! `ulimit -l`, and RDMA the second. So all rings together take only a share of that limit.

use tau_system::host::kernel_text;

use super::source::Source;
use super::sys;
use crate::Request;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Roughly the size of a sample without its copy of the stack.
const SAMPLE_OVERHEAD: usize = 256;
/// A ring holds at least this many samples. In a small ring, each copies less of the stack.
const MIN_RING_SAMPLES: usize = 6;
const MAX_RING_SAMPLES: u64 = 4096;
const MIN_RING: usize = 8 * KIB;
const MAX_RING: usize = 4 * MIB;
/// What a process may lock however many ranks share its host.
const MIN_BUDGET: usize = 64 * KIB;
/// A quarter of the usual `ulimit -l`. A lower limit is too small for RDMA anyway, so this much may
/// then come from the user's allowance for perf events.
const USUAL_BUDGET: usize = 2 * MIB;
/// What a host's ranks may lock for each of its CPUs when `ulimit -l` is large or unlimited.
const MAX_BUDGET_PER_CPU: usize = 4 * MIB;

/// Whom a sampler follows, which decides the sizes of its rings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// One thread of this process.
    Thread,
    /// Other processes, while they run on one CPU.
    Cpu,
}

/// The system's limits on locked memory.
#[derive(Clone, Copy)]
pub struct Limits {
    /// `ulimit -l`, in bytes.
    locked: usize,
    /// `kernel.perf_event_mlock_kb`, in bytes.
    allowance_per_cpu: usize,
    online_cpus: usize,
    page: usize,
}

impl Limits {
    pub fn of_this_process() -> Self {
        let allowance = kernel_text("/proc/sys/kernel/perf_event_mlock_kb").trim().parse();
        Self {
            locked: sys::locked_memory_limit(),
            allowance_per_cpu: allowance.unwrap_or(516usize).saturating_mul(KIB),
            online_cpus: sys::online_cpus(),
            page: crate::sys::page_size(),
        }
    }
}

/// The sizes of one sampler's rings, and of the stack copy in each of its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub samples: usize,
    pub sideband: usize,
    pub stack: u32,
    /// What both rings lock, with their pages of control words.
    pub locked: usize,
}

/// The locked memory that this process's rings may take.
pub struct Budget {
    pub total: usize,
    scope: Scope,
    page: usize,
    stack: u32,
    /// The size of a ring that holds a tenth of a second of a busy thread's samples.
    preferred_ring: usize,
}

impl Budget {
    pub fn new(request: &Request, sources: &[Source], scope: Scope, limits: Limits) -> Self {
        let rate: u64 = sources.iter().map(Source::samples_per_second).sum();
        Self::at_rate(request, rate, scope, limits)
    }

    fn at_rate(request: &Request, rate: u64, scope: Scope, limits: Limits) -> Self {
        let allowance = limits.allowance_per_cpu.saturating_mul(limits.online_cpus);
        // `tau run` holds the rings for CPUs, so they do not count against the program's RDMA.
        let share = limits.locked / if scope == Scope::Thread { 4 } else { 2 };
        let for_host = if request.has_default_cost() {
            share.max(USUAL_BUDGET.min(allowance / 2))
        } else {
            (limits.locked / 2).saturating_add(allowance)
        };
        let for_host = for_host.min(MAX_BUDGET_PER_CPU * limits.online_cpus.max(8));
        let samples = (rate / 10).clamp(MIN_RING_SAMPLES as u64, MAX_RING_SAMPLES) as usize;
        let ring = if rate == 0 { 0 } else { samples * (request.stack as usize + SAMPLE_OVERHEAD) };
        let mut budget = Self {
            total: (for_host / request.ranks_on_host.max(1) as usize).max(MIN_BUDGET),
            scope,
            page: limits.page,
            stack: request.stack,
            preferred_ring: ring.next_power_of_two().min(MAX_RING),
        };
        budget.total = budget.total.max(budget.smallest().locked);
        budget
    }

    fn with_ring(&self, samples: usize) -> Sizes {
        let samples = samples.max(MIN_RING).max(self.page);
        // Many processes share the side-band ring of a CPU, so it is larger.
        let sideband = match self.scope {
            Scope::Thread => (samples / 16).min(16 * KIB),
            Scope::Cpu => (samples / 2).min(128 * KIB),
        };
        let is_polled_only = self.preferred_ring < MIN_RING && self.scope == Scope::Cpu;
        let sideband = if is_polled_only { 32 * KIB } else { sideband }.max(self.page);
        let stack = (samples / MIN_RING_SAMPLES - SAMPLE_OVERHEAD) / 8 * 8;
        let locked = samples + sideband + 2 * self.page;
        Sizes { samples, sideband, stack: self.stack.min(stack as u32), locked }
    }

    pub fn smallest(&self) -> Sizes {
        self.with_ring(0)
    }

    /// The sizes that lock at most `bytes`, largest first. The smallest are always among them.
    pub fn within(&self, bytes: usize) -> impl Iterator<Item = Sizes> {
        let halve =
            |sizes: &Sizes| Some(self.with_ring(sizes.samples / 2)).filter(|it| it != sizes);
        let most = bytes.max(self.smallest().locked);
        std::iter::successors(Some(self.with_ring(self.preferred_ring)), halve)
            .filter(move |sizes| sizes.locked <= most)
    }

    /// What the next thread may lock, if `open` samplers lock `used` bytes and the process may run
    /// on `cpus` CPUs. It is `None` if nothing is left.
    pub fn for_next_thread(&self, used: usize, open: usize, cpus: usize) -> Option<usize> {
        /// Threads beyond a pool's usual size cannot all be busy, so each gets only this fraction
        /// of what is left.
        const EXTRA_THREAD_DIVISOR: usize = 8;
        let left = self.total.checked_sub(used).filter(|&left| left >= self.smallest().locked)?;
        // Leave room for a pool with a thread on each CPU. Many programs have only one thread, so
        // the first gets a good ring whatever the number of CPUs.
        // On few CPUs, the pool leaves enough for the next threads to copy all of their stacks too.
        let most = (self.total / 7).max(self.with_ring(self.preferred_ring / 2).locked);
        Some(match cpus.checked_sub(open) {
            Some(to_come) if open == 0 => left / (to_come + 2).min(7),
            Some(to_come) => (left / (to_come + 2)).min(most),
            None => left / EXTRA_THREAD_DIVISOR,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(scope: Scope, locked: usize, online_cpus: usize, ranks: &str) -> Budget {
        let variable = |name: &str| (name == "MPI_LOCALNRANKS").then(|| ranks.to_owned());
        let limits = Limits { locked, allowance_per_cpu: 516 * KIB, online_cpus, page: 4 * KIB };
        Budget::at_rate(&Request::read(variable, &mut Vec::new()), 300, scope, limits)
    }

    /// The sizes that each of so many threads gets, as far as the budget lasts.
    fn threads(budget: &Budget, cpus: usize, count: usize) -> Vec<Sizes> {
        let mut given = Vec::<Sizes>::new();
        for open in 0..count {
            let bytes = budget.for_next_thread(locked(&given), open, cpus);
            given.extend(bytes.and_then(|bytes| budget.within(bytes).next()));
        }
        given
    }

    fn locked(given: &[Sizes]) -> usize {
        given.iter().map(|sizes| sizes.locked).sum()
    }

    #[test]
    fn any_number_of_threads_lock_a_quarter_of_the_limit_and_a_pool_is_covered() {
        for cpus in [1, 2, 8, 64] {
            let given = threads(&budget(Scope::Thread, 8 * MIB, cpus, "1"), cpus, 1000);
            assert!(locked(&given) <= 2 * MIB && given.len() > cpus.max(15), "{cpus} {given:?}");
            assert_eq!(given[0].stack, 16 << 10);
            assert!(given.iter().all(|it| it.samples >= 6 * it.stack as usize && it.stack >= 1024));
        }
    }

    #[test]
    fn a_thread_more_than_the_cpus_copies_its_whole_stack() {
        for cpus in [1, 2] {
            let given = threads(&budget(Scope::Thread, 8 * MIB, cpus, "1"), cpus, cpus + 2);
            assert!(given.iter().all(|it| it.stack == 16 << 10), "{cpus} {given:?}");
        }
    }

    #[test]
    fn a_tiny_limit_is_not_touched() {
        let budget = budget(Scope::Thread, 64 * KIB, 2, "1");
        assert_eq!(budget.total, 516 * KIB);
    }

    #[test]
    fn ranks_share_their_hosts_budget() {
        let rank = threads(&budget(Scope::Thread, usize::MAX, 256, "128"), 2, 1000);
        assert!(128 * locked(&rank) <= 1024 * MIB && rank[0].stack == 16 << 10);
        let rank = threads(&budget(Scope::Thread, 8 * MIB, 256, "16"), 16, 1000);
        assert!(16 * locked(&rank) <= 2 * MIB && !rank.is_empty());

        let outside = budget(Scope::Cpu, 64 * MIB, 256, "128");
        let cpu = outside.within(outside.total / 2).next().unwrap();
        assert!(256 * cpu.locked <= 32 * MIB, "{cpu:?}");
    }
}

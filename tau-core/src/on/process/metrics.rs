//! The metrics other than time: which this run records, and the count of allocations.

use std::cell::Cell;

use tau_model::metrics::{MAX_METRICS, Plain};
use tau_model::runfile::layout::{UNITS, kind, metric};
use tau_perf::Machine;
use tau_perf::metrics::{self, Source};
use tau_system::Once;

use super::{Process, settings};
use crate::on::base::cell::Flag;
use crate::on::gauge::perf::{self, Members};
use crate::on::record::thread;

const ALLOCATOR: [Plain; 2] = [Plain::AllocatedBytes, Plain::Allocations];

/// What each thread reads.
pub struct Plan {
    /// The metrics, in the order of the run file.
    pub sources: Vec<Source>,
    pub groups: Vec<Members>,
    /// The indexes of the metrics that are no perf events.
    pub cpu_time: Option<usize>,
    pub blocked_time: Option<usize>,
    pub allocated: Option<[usize; 2]>,
    pub switches: Option<usize>,
    /// Whether the metrics that were asked for, and can be had, leave time out.
    replaces_time: bool,
    /// The names of those that may not count kernel mode.
    user_only: String,
}

static PLAN: Once<Plan> = Once::new();

/// Whether the program's allocator is wrapped.
static WRAPPED: Flag = Flag::new();

thread_local! {
    static ALLOCATED: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

#[inline]
pub fn count_allocation(size: usize) {
    if !thread::is_inside() {
        let [bytes, allocations] = ALLOCATED.get();
        ALLOCATED.set([bytes.wrapping_add(size as u64), allocations.wrapping_add(1)]);
    } else if !WRAPPED.get() {
        // The runtime's own allocations are not counted, but at start-up they show the wrapper.
        WRAPPED.set(true);
    }
}

/// The calling thread's bytes and allocations so far.
#[inline]
pub fn allocated() -> [u64; 2] {
    ALLOCATED.get()
}

/// The plan, unless only time is recorded.
pub fn plan() -> Option<&'static Plan> {
    PLAN.get().filter(|plan| !plan.sources.is_empty())
}

/// Decides on the metrics, once start-up has allocated something. Returns a warning for each that
/// was asked for and cannot be had.
pub fn choose() -> Vec<String> {
    let (mut sources, mut groups, mut warnings) = (Vec::<Source>::new(), Vec::new(), Vec::new());
    let (machine, mut wants_time) = (Machine::this(), false);
    let mut names = metrics::split(&settings::text("TAU_METRICS").unwrap_or_default(), &machine);
    if let Some(first) = names.get(MAX_METRICS) {
        warnings
            .push(format!("metrics from {first} on are not recorded: the most is {MAX_METRICS}"));
        names.truncate(MAX_METRICS);
    }
    for name in names {
        let add = |source: Source| {
            match &source {
                Source::Plain(Plain::Time) => wants_time = true,
                _ if sources.iter().any(|known| known.name() == source.name()) => {}
                Source::Plain(plain) if ALLOCATOR.contains(plain) && !WRAPPED.get() => {
                    return Err("it needs tau::Allocator as the #[global_allocator]".to_owned());
                }
                Source::Perf(event) => {
                    perf::place(&mut groups, event, sources.len(), &machine).map_err(|r| r.text)?;
                    sources.push(source);
                }
                _ => sources.push(source),
            }
            Ok(())
        };
        if let Err(why) = Source::named(&name, &machine).map_err(|r| r.text).and_then(add) {
            warnings.push(format!("{name} is not recorded: {why}"));
        }
    }
    let replaces_time = !wants_time && !sources.is_empty();
    for source in ALLOCATOR.map(Source::Plain) {
        if WRAPPED.get() && !sources.contains(&source) {
            sources.push(source);
        }
    }
    PLAN.get_or_init(|| Plan::new(sources, groups, replaces_time));
    warnings
}

impl Plan {
    fn new(sources: Vec<Source>, groups: Vec<Members>, replaces_time: bool) -> Self {
        let find = |wanted| sources.iter().position(|source| *source == wanted);
        let [bytes, allocations] = ALLOCATOR.map(Source::Plain).map(find);
        let is_user_only = |s: &&Source| matches!(s, Source::Perf(event) if event.is_user_only());
        let user_only: Vec<_> = sources.iter().filter(is_user_only).map(Source::name).collect();
        Self {
            cpu_time: find(Source::Plain(Plain::CpuTime)),
            blocked_time: find(Source::Plain(Plain::BlockedTime)),
            allocated: bytes.zip(allocations).map(Into::into),
            switches: find(Source::Switches),
            user_only: user_only.join(", "),
            sources,
            groups,
            replaces_time,
        }
    }
}

/// Writes the metrics that were chosen into the run file.
pub fn define(process: &mut Process) {
    let Some(plan) = plan() else { return };
    for (i, source) in plan.sources.iter().enumerate() {
        let unit = UNITS.iter().position(|&known| known == source.unit()).unwrap_or(0);
        let flags = if i == 0 && plan.replaces_time { metric::REPLACES_TIME } else { 0 };
        process.define(kind::METRIC, [unit as u64, flags], &[&source.name()]);
    }
    if !plan.user_only.is_empty() {
        process.metadata("Counted in User Mode Only", &plan.user_only);
    }
}

//! Decides which metrics other than time this run records from the start, and defines them.

use tau_model::metrics::{MAX_METRICS, Plain};
use tau_model::runfile::layout::metric;
use tau_perf::Machine;
use tau_perf::metrics::Source;
use tau_system::Once;

use super::perf::{self, Members};
use crate::on::storage::{metrics, process};
use crate::on::system::settings;

/// The quantities that `tau::Allocator` adds. `TAU_METRICS` can name them like counters.
pub const ALLOCATOR_METRICS: [Plain; 2] = [Plain::AllocatedBytes, Plain::Allocations];

/// The counters that each thread reads.
pub struct Plan {
    pub sources: Vec<Source>,
    /// The number of each counter among all the metrics in the run file.
    pub numbers: Vec<u32>,
    pub groups: Vec<Members>,
    /// The indexes in `sources` of the counters that are not perf events.
    pub cpu_time: Option<usize>,
    pub blocked_time: Option<usize>,
    pub switches: Option<usize>,
}

static PLAN: Once<Plan> = Once::new();

/// The plan, unless the run has no counters.
pub fn get() -> Option<&'static Plan> {
    PLAN.get().filter(|plan| !plan.sources.is_empty())
}

fn is_quantity(source: &Source) -> bool {
    matches!(source, Source::Plain(plain) if ALLOCATOR_METRICS.contains(plain))
}

/// Chooses and defines the metrics. Returns a warning for each requested one that is not available.
pub fn choose(allocator_is_wrapped: bool) -> Vec<String> {
    let (mut chosen, mut groups, mut warnings) = (Vec::<Source>::new(), Vec::new(), Vec::new());
    let (machine, mut wants_time) = (Machine::this(), false);
    let list = settings::text("TAU_METRICS").unwrap_or_default();
    let mut names = tau_perf::metrics::split(&list, &machine);
    if let Some(first) = names.get(MAX_METRICS) {
        warnings
            .push(format!("metrics from {first} on are not recorded: the most is {MAX_METRICS}"));
        names.truncate(MAX_METRICS);
    }
    for name in names {
        let add = |source: Source| {
            // A library that forwards its calls may have defined the quantity already.
            let is_added = allocator_is_wrapped || metrics::find_quantity(source.name()).is_some();
            match &source {
                Source::Plain(Plain::Time) => wants_time = true,
                _ if chosen.iter().any(|known| known.name() == source.name()) => {}
                _ if is_quantity(&source) && !is_added => {
                    return Err(String::from(match cfg!(tau_prebuilt) {
                        true => "`tau run` gives it with the heap, so leave it out of the metrics",
                        false => "it needs tau::Allocator as the #[global_allocator]",
                    }));
                }
                Source::Perf(event) => {
                    let index = chosen.iter().filter(|known| !is_quantity(known)).count();
                    perf::place(&mut groups, event, index, &machine).map_err(|r| r.text)?;
                    chosen.push(source);
                }
                _ => chosen.push(source),
            }
            Ok(())
        };
        if let Err(why) = Source::named(&name, &machine).map_err(|r| r.text).and_then(add) {
            warnings.push(format!("{name} is not recorded: {why}"));
        }
    }
    let replaces_time = !wants_time && !chosen.is_empty();
    if allocator_is_wrapped {
        chosen.extend(ALLOCATOR_METRICS.map(Source::Plain));
    }
    if let Some(numbers) = define(&chosen, replaces_time) {
        chosen.retain(|source| !is_quantity(source));
        PLAN.get_or_init(|| Plan::new(chosen, numbers, groups));
    }
    warnings
}

/// Adds the metrics to the run file, and returns the numbers of those that are counters.
fn define(chosen: &[Source], replaces_time: bool) -> Option<Vec<u32>> {
    let is_user_only = |s: &&Source| matches!(s, Source::Perf(event) if event.is_user_only());
    let user_only: Vec<_> = chosen.iter().filter(is_user_only).map(Source::name).collect();
    // Both of these allocate, which is not allowed under the lock.
    let (user_only, mut numbers) = (user_only.join(", "), Vec::with_capacity(chosen.len()));
    let process = &mut *process::lock();
    for (index, source) in chosen.iter().enumerate() {
        let flags = if index == 0 && replaces_time { metric::REPLACES_TIME } else { 0 };
        if is_quantity(source) {
            metrics::define_quantity(process, source.name(), source.unit(), flags);
        } else {
            numbers.push(metrics::define(process, source.name(), source.unit(), flags)?);
        }
    }
    if !user_only.is_empty() {
        process.metadata("Counted in User Mode Only", &user_only);
    }
    Some(numbers)
}

impl Plan {
    fn new(sources: Vec<Source>, numbers: Vec<u32>, groups: Vec<Members>) -> Self {
        let find = |wanted| sources.iter().position(|source| *source == wanted);
        Self {
            cpu_time: find(Source::Plain(Plain::CpuTime)),
            blocked_time: find(Source::Plain(Plain::BlockedTime)),
            switches: find(Source::Switches),
            sources,
            numbers,
            groups,
        }
    }
}

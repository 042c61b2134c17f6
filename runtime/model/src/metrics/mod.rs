//! The names of the metrics that a run can record, and finding a metric by any of its spellings.
//! Also how much of the time a metric was counted.

pub mod names;

use crate::{Problem, ProblemKind, Run, Unit};
use names::{COMMON_PRESETS, Generic};

/// The most metrics that can be asked for, as in TAU.
pub const MAX_METRICS: usize = 25;

/// A metric that needs no perf event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plain {
    /// Time on the wall clock.
    Time,
    /// The time that the thread ran on a CPU.
    CpuTime,
    /// The time that it did not.
    BlockedTime,
    /// The bytes that it asked `tau::Allocator` for.
    AllocatedBytes,
    /// How often it asked.
    Allocations,
}

impl Plain {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::Time, Self::CpuTime, Self::BlockedTime, Self::AllocatedBytes, Self::Allocations];

    /// Its name, followed by its aliases. Most of the aliases come from TAU.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Time => &[
                "TIME",
                "WALL_TIME",
                "REALTIME",
                "LINUX_TIMERS",
                "GET_TIME_OF_DAY",
                "CLOCK_GET_TIME",
                "P_WALL_CLOCK_TIME",
            ],
            Self::CpuTime => &["CPU_TIME", "CPUTIME", "P_VIRTUAL_TIME"],
            Self::BlockedTime => &["BLOCKED_TIME", "BLOCKTIME"],
            Self::AllocatedBytes => &["ALLOCATED_BYTES"],
            Self::Allocations => &["ALLOCATIONS"],
        }
    }

    /// The one of this name, in any case, and with `-` or `_`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase().replace('-', "_");
        Self::ALL.into_iter().find(|plain| plain.names().contains(&name.as_str()))
    }

    /// What its values are in.
    pub fn unit(self) -> Unit {
        match self {
            Self::Time | Self::CpuTime | Self::BlockedTime => Unit::Nanoseconds,
            Self::AllocatedBytes => Unit::Bytes,
            Self::Allocations => Unit::Count,
        }
    }
}

/// The index of the metric name that `wanted` means. The same spelling is the best match, then an
/// alias of the same event, and then that event in user mode (`:u`).
pub fn position<'a>(names: impl IntoIterator<Item = &'a str>, wanted: &str) -> Option<usize> {
    let (letters, meaning) = (normalised(wanted), canonical_name(wanted));
    let distance = |name: &str| {
        let in_user_mode = || name.strip_suffix(":u").is_some_and(|n| canonical_name(n) == meaning);
        let tests = [normalised(name) == letters, canonical_name(name) == meaning, in_user_mode()];
        tests.iter().position(|&same| same)
    };
    let found = names.into_iter().enumerate().filter_map(|(i, name)| Some((distance(name)?, i)));
    found.min().map(|(_, index)| index)
}

fn normalised(name: &str) -> String {
    let name = name.trim().to_lowercase().replace('_', "-");
    name.strip_prefix("perf::").unwrap_or(&name).to_owned()
}

/// One spelling for all the names of an event.
fn canonical_name(name: &str) -> String {
    let letters = normalised(name);
    let name = letters.replace('-', "_");
    let preset = COMMON_PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(&name));
    let generic = Generic::named(preset.map_or(&name, |preset| preset.1));
    let plain = || Plain::named(&name).map(|plain| plain.names()[0].to_owned());
    generic.map(Generic::name).or_else(plain).unwrap_or(letters)
}

/// For how long a counter was meant to count, and for how long it did, in nanoseconds. They differ
/// when it had to share the hardware with others, or belongs to another kind of core.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coverage {
    /// The time that it was meant to count.
    pub enabled: f64,
    /// The time that it counted.
    pub running: f64,
}

impl Coverage {
    /// The share of the time that was counted, if that is less than all, so that the value is an
    /// estimate.
    pub fn partial_share(self) -> Option<f64> {
        (self.running < self.enabled).then(|| self.running / self.enabled)
    }
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.enabled += other.enabled;
        self.running += other.running;
    }
}

const IS_ESTIMATE: &str = " is an estimate: it was counted ";

impl Run {
    /// The share of the time that a metric was counted, if it is an estimate.
    pub fn partial_share(&self, metric: usize) -> Option<f64> {
        self.coverage.get(&metric)?.partial_share()
    }

    /// The problems that say which metrics are estimates.
    pub fn estimates(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.text.contains(IS_ESTIMATE))
    }

    /// Adds to the times that a metric was counted for. An estimate is a problem of the run.
    pub fn add_coverage(&mut self, metric: usize, more: Coverage) {
        *self.coverage.entry(metric).or_default() += more;
        let Some(share) = self.partial_share(metric) else { return };
        let start = format!("{}{IS_ESTIMATE}", self.metrics[metric].name);
        let text = format!(
            "{start}{:.1}% of the time. Ask for fewer events at once, or on a hybrid CPU keep to \
             one kind of core",
            (share * 1000.0).floor() / 10.0
        );
        match self.problems.iter_mut().find(|known| known.text.starts_with(&start)) {
            Some(known) => known.text = text,
            None => self.problems.push(Problem::new(ProblemKind::Note, text)),
        }
    }
}

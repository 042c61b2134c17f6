//! Finding a metric by any of its spellings.

use serde::{Serialize, Serializer};
use tau_model::{Metric, Unit};

use crate::error::{Error, Result, choices};

/// Spellings that mean one event, as [`plain`] leaves them.
const SYNONYMS: [&[&str]; 9] = [
    &["cycles", "cpu-cycles", "papi-tot-cyc"],
    &["instructions", "papi-tot-ins"],
    &["branches", "branch-instructions", "papi-br-ins"],
    &["branch-misses", "papi-br-msp"],
    &["l1-dcache-loads", "papi-l1-dca"],
    &["l1-dcache-load-misses", "papi-l1-dcm"],
    &["llc-loads", "papi-l3-dcr"],
    &["llc-load-misses", "papi-l3-ldm"],
    &["page-faults", "faults"],
];

fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "-");
    let prefixes = ["perf::", "perf-count-hw-", "perf-count-sw-"];
    let name = prefixes.iter().fold(name.as_str(), |name, p| name.strip_prefix(p).unwrap_or(name));
    SYNONYMS.iter().find(|words| words.contains(&name)).map_or(name, |words| words[0]).to_owned()
}

/// The index of the metric that `name` means.
pub(crate) fn position<'a>(names: impl IntoIterator<Item = &'a str>, name: &str) -> Option<usize> {
    let wanted = plain(name);
    names.into_iter().position(|known| plain(known) == wanted)
}

/// The index of the metric that the user chose, by default the first.
pub(crate) fn choose(metrics: &[Metric], name: Option<&str>) -> Result<usize> {
    let names = || metrics.iter().map(|metric| metric.name.as_str());
    match name {
        _ if metrics.is_empty() => Err(Error("the run holds no measurements".to_owned())),
        None => Ok(0),
        Some(name) => position(names(), name).ok_or_else(|| {
            Error(format!("the run has no metric {name}; it has {}", choices(names())))
        }),
    }
}

/// Whether the first metric is time on the wall clock, which passes while a thread does nothing.
pub(crate) fn has_wall_time(metrics: &[Metric]) -> bool {
    metrics.first().is_some_and(|first| {
        let name = plain(&first.name);
        let of_thread = ["cpu", "virtual", "block", "task"].iter().any(|word| name.contains(word));
        first.unit == Unit::Nanoseconds && !of_thread
    })
}

/// A metric as answers name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MetricInfo {
    /// Its name in the run.
    pub name: String,
    /// The unit of its values.
    #[serde(serialize_with = "unit_name")]
    pub unit: Unit,
}

impl MetricInfo {
    /// A value of this metric, for people.
    pub fn show(&self, value: f64) -> String {
        crate::show::value(value, self.unit)
    }
}

impl From<&Metric> for MetricInfo {
    fn from(metric: &Metric) -> Self {
        Self { name: metric.name.clone(), unit: metric.unit }
    }
}

fn unit_name<S: Serializer>(unit: &Unit, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(match unit {
        Unit::Nanoseconds => "ns",
        Unit::Count => "count",
        Unit::Bytes => "bytes",
    })
}

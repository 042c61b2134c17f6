//! Finding a metric by any of its spellings.

use serde::{Serialize, Serializer};
pub(crate) use tau_model::metrics::position;
use tau_model::{Metric, PROCESSES_WITH_METADATA, Run, Unit};

use crate::error::{Error, Result, choices};

/// The index of the metric that the user named, or else of the run's default metric.
pub(crate) fn choose(run: &Run, name: Option<&str>) -> Result<usize> {
    let names = || run.metrics.iter().map(|metric| metric.name.as_str());
    match name {
        _ if run.metrics.is_empty() => Err(Error("the run holds no measurements".to_owned())),
        None => Ok(run.default_metric),
        Some(name) => position(names(), name).ok_or_else(|| {
            let (hint, known) = (crate::did_you_mean(name, names()), choices(names()));
            let within = match run.expected_nodes > Some(PROCESSES_WITH_METADATA as u32) {
                true => format!(" in its first {PROCESSES_WITH_METADATA} processes"),
                false => String::new(),
            };
            Error(format!("the run has no metric {name}{within}{hint}; it has {known}"))
        }),
    }
}

/// Whether the first metric is wall-clock time. Unlike CPU time, that advances while a thread is
/// idle.
pub(crate) fn has_wall_time(metrics: &[Metric]) -> bool {
    metrics.first().is_some_and(|first| {
        let name = first.name.to_lowercase();
        let of_thread = ["cpu", "virtual", "block", "task"].iter().any(|word| name.contains(word));
        first.unit == Unit::Nanoseconds && !of_thread
    })
}

/// A metric's name and unit, as they appear in an answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricInfo {
    /// Its name in the run.
    pub name: String,
    /// The unit of its values.
    #[serde(serialize_with = "unit_name")]
    pub unit: Unit,
    /// If its values are estimates, the share of the time that it was counted.
    pub counted: Option<f64>,
    /// Whether it comes from the heap, the I/O or the waits that every run may have, and was not asked for.
    #[serde(skip)]
    pub is_from_sites: bool,
}

impl MetricInfo {
    pub(crate) fn of(run: &Run, metric: usize) -> Self {
        let Metric { name, unit } = run.metrics[metric].clone();
        Self {
            name,
            unit,
            counted: run.partial_share(metric),
            is_from_sites: run.site_metrics.contains(&metric),
        }
    }

    /// Formats a value of this metric with its unit.
    pub fn show(&self, value: f64) -> String {
        tau_text::value(value, self.unit)
    }
}

/// Serialises a unit under the name that all JSON output uses.
pub fn unit_name<S: Serializer>(
    unit: &Unit,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(match unit {
        Unit::Nanoseconds => "ns",
        Unit::Count => "count",
        Unit::Bytes => "bytes",
    })
}

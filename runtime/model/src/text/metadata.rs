//! The XML on a profile's second line.

use super::escape;
use crate::{ProcessState, Run, Unit};

pub(super) const METRIC: &str = "Metric Name";
pub(super) const RUN_ID: &str = "Run ID";
pub(super) const UNIT: &str = "Metric Unit";
pub(super) const HOST: &str = "Hostname";
pub(super) const PID: &str = "pid";
pub(super) const STARTED: &str = "Starting Timestamp";
pub(super) const ENDED: &str = "Ending Timestamp";
pub(super) const THREAD_NAME: &str = "Thread Name";
pub(super) const AFFINITY: &str = "CPUs Allowed List";
pub(super) const TRACK: &str = "Logical Track";
pub(super) const COUNTED: &str = "Share of Time Counted";
pub(super) const PARTIAL: &str = "Partial";

/// What values of this unit are in, once written.
pub(super) fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Nanoseconds => "microseconds",
        Unit::Count => "counts",
        Unit::Bytes => "bytes",
    }
}

/// The metadata of one location. The order matters: Hatchet takes the first value as the metric's
/// name, and [`run_id_of`](super::run_id_of) reads the second.
pub(super) fn to_xml(run: &Run, location: usize, metric: usize) -> String {
    let counted = run.partial_share(metric).map(|share| share.to_string()).unwrap_or_default();
    let metric = &run.metrics[metric];
    let process = run.process_of(location);
    let location = &run.locations[location];
    let number = |value: u64| if value == 0 { String::new() } else { value.to_string() };
    let flag = |is_set: bool| if is_set { "yes" } else { "" };
    let of_model: [(&str, &str); 9] = [
        (COUNTED, &counted),
        (HOST, &process.host),
        (PID, &number(process.pid.into())),
        (STARTED, &number(process.started / 1000)),
        (ENDED, &number(process.last_seen / 1000)),
        (THREAD_NAME, &location.name),
        (AFFINITY, &location.affinity),
        (TRACK, flag(location.is_track)),
        (PARTIAL, flag(process.state != ProcessState::Finished)),
    ];
    let mut attributes =
        vec![(METRIC, metric.name.as_str()), (RUN_ID, &run.id), (UNIT, unit_name(metric.unit))];
    attributes.extend(of_model.into_iter().filter(|(_, value)| !value.is_empty()));
    let is_new = |key: &str| attributes.iter().all(|(known, _)| *known != key);
    let others = process.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str()));

    let mut xml = String::from("<metadata>");
    for (key, value) in attributes.iter().copied().chain(others.filter(|(key, _)| is_new(key))) {
        xml.push_str("<attribute><name>");
        escape::push_xml(&mut xml, key);
        xml.push_str("</name><value>");
        escape::push_xml(&mut xml, value);
        xml.push_str("</value></attribute>");
    }
    xml + "</metadata>"
}

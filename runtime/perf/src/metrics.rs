//! Finds the source of each metric that a run is asked to record.

use tau_model::Unit;
use tau_model::metrics::Plain;

use crate::{Cause, Event, Machine, Refusal};

/// Where a metric's values come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// The runtime itself.
    Plain(Plain),
    /// Context switches from `getrusage`. Counting them as a perf event needs privileges.
    Switches,
    /// A perf event that came from [`into_openable`](Event::into_openable).
    Perf(Event),
}

impl Source {
    /// The source of the metric of this name, if the calling thread can count it.
    pub fn named(name: &str, machine: &Machine) -> Result<Self, Refusal> {
        if let Some(plain) = Plain::named(name) {
            return Ok(Self::Plain(plain));
        }
        let event = Event::named(name, machine)?;
        let is_switches = event.name == Self::Switches.name();
        match event.into_openable(machine, |attr| attr) {
            Err(Refusal { cause: Cause::NoPermission | Cause::Filtered, .. }) if is_switches => {
                Ok(Self::Switches)
            }
            opened => opened.map(Self::Perf),
        }
    }

    /// The name that its metric has in a run.
    pub fn name(&self) -> &str {
        match self {
            Self::Plain(plain) => plain.names()[0],
            Self::Switches => "context-switches",
            Self::Perf(event) => &event.name,
        }
    }

    /// What its values are in.
    pub fn unit(&self) -> Unit {
        match self {
            Self::Plain(plain) => plain.unit(),
            Self::Switches => Unit::Count,
            Self::Perf(event) => event.unit,
        }
    }
}

/// The names in a list such as `TIME:cycles:u,page-faults`.
pub fn split(list: &str, machine: &Machine) -> Vec<String> {
    crate::split(list, machine, |name| Plain::named(name).is_some())
}

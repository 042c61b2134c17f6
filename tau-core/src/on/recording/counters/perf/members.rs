//! Describes a group of events that are read together.

use tau_perf::{Attr, Event, Family, Machine, kind, top_down};

/// The events of one group, the leader first.
#[derive(Clone)]
pub struct Members {
    pub(super) class: Class,
    pub(super) events: Vec<Member>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub attr: Attr,
    /// The index of the metric that it is opened for.
    pub metric: usize,
    pub role: Role,
    /// Whether it is for the first kind of core. On a hybrid CPU the metric's other events are meant
    /// to count during the very same time.
    pub is_first: bool,
}

/// How an event's count goes into its metric.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// As it is.
    Count,
    /// It is multiplied by this factor, and added to the terms that follow it in the group.
    Term(f64),
    LastTerm(f64),
    /// Not at all: it is there to lead the group.
    Leader,
}

/// Events share a group only if they are of one class. Groups are read in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Those of one PMU, and whether its counters may be read with `rdpmc`.
    Pmu { number: u32, allows_rdpmc: bool },
    /// Top-down events whose leader has these flags. Only the kernel can turn them into counts.
    TopDown { flags: u64 },
    /// Those that the kernel counts, which never have to take turns. They come last, so that a
    /// tracepoint sees all the system calls of a reading.
    Kernel,
}

impl Class {
    /// The class of one of an event's `attrs`.
    pub(super) fn of(event: &Event, attr: &Attr, machine: &Machine) -> Self {
        let number = match (attr.kind, (attr.config >> 32) as u32) {
            (kind::HARDWARE | kind::HW_CACHE, 0) => kind::RAW,
            (kind::HARDWARE | kind::HW_CACHE, pmu) | (pmu, _) => pmu,
        };
        match event.family {
            _ if event.is_top_down => Self::TopDown { flags: top_down::leader(attr).flags },
            // A thread can be moved between learning its counter's number and `rdpmc`. On a hybrid
            // CPU the new core may have no such counter, and the instruction would fault.
            Family::Core => Self::Pmu { number, allows_rdpmc: machine.core_pmus().len() == 1 },
            Family::Other => Self::Pmu { number, allows_rdpmc: false },
            _ => Self::Kernel,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rdpmc_is_used_only_where_all_cores_are_known_to_be_alike() {
        let root = tau_testkit::scratch();
        let machine = Machine::at(root.path());
        for (new_pmu, expected) in [("msr", false), ("cpu_core", true), ("cpu_atom", false)] {
            let folder = root.path().join("sys/bus/event_source/devices").join(new_pmu);
            std::fs::create_dir_all(&folder).unwrap();
            for file in ["type", if new_pmu == "msr" { "uevent" } else { "cpus" }] {
                std::fs::write(folder.join(file), "4").unwrap();
            }
            for event in ["cycles", "r1a8"].map(|name| Event::named(name, &machine).unwrap()) {
                let class = Class::of(&event, &event.attrs[0], &machine);
                assert_eq!(class, Class::Pmu { number: 4, allows_rdpmc: expected }, "{new_pmu}");
            }
        }
    }
}

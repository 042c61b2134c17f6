//! Describes a group of events that are read together.

use tau_perf::{Attr, Family, kind};

/// The events of one group, the leader first.
#[derive(Clone)]
pub struct Members {
    pub(super) class: Class,
    pub(super) events: Vec<Member>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub attr: Attr,
    /// The index of the metric that it adds to.
    pub metric: usize,
    /// Whether it is the metric's first event. On a hybrid CPU the others are meant to count during
    /// the very same time.
    pub is_first: bool,
}

/// Events share a group only if they are of one class. Groups are read in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Those of one PMU, and whether that is a core's.
    Pmu { number: u32, is_core: bool },
    /// Those that the kernel counts, which never have to take turns. They come last, so that a
    /// tracepoint sees all the system calls of a reading.
    Kernel,
}

impl Class {
    pub(super) fn of(family: Family, attr: &Attr) -> Self {
        let number = match (attr.kind, (attr.config >> 32) as u32) {
            (kind::HARDWARE | kind::HW_CACHE, 0) => kind::RAW,
            (kind::HARDWARE | kind::HW_CACHE, pmu) | (pmu, _) => pmu,
        };
        match family {
            Family::Core | Family::Other => Self::Pmu { number, is_core: family == Family::Core },
            _ => Self::Kernel,
        }
    }
}

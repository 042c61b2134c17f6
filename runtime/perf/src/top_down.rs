//! Intel's top-down events, from Ice Lake on. The CPU gives each as a share of the counter `slots`,
//! so the kernel opens them only in a group that `slots` leads.

use std::ops::RangeInclusive;

use super::{Attr, Machine, flag};

/// `INTEL_TD_SLOTS` and the `INTEL_TD_METRIC_` codes of the kernel's `asm/perf_event.h`.
const SLOTS: u64 = 0x0400;
const SHARE_MASKS: RangeInclusive<u64> = 0x80..=0x87;

/// Whether a core's event is `slots` or one of its shares, however its name was spelt.
pub(super) fn is_top_down(attr: &Attr, machine: &Machine) -> bool {
    let is_share = attr.config & 0xff == 0 && SHARE_MASKS.contains(&(attr.config >> 8));
    let has_slots = |pmu: &super::Pmu| pmu.events().iter().any(|name| name == "slots");
    (is_share || is_slots(attr))
        && machine.core_pmus().iter().any(|pmu| pmu.kind == attr.kind && has_slots(pmu))
}

/// Whether a top-down event is `slots` itself.
pub fn is_slots(attr: &Attr) -> bool {
    attr.config == SLOTS
}

/// The `slots` that a top-down event is a share of. It is the leader's modes that are counted.
pub fn leader(attr: &Attr) -> Attr {
    Attr::new(attr.kind, SLOTS).with(attr.flags & (flag::EXCLUDE_USER | flag::USER_ONLY))
}

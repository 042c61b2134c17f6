//! Separates the time that a launch has waited for room in a device's queue from its own work.

use std::collections::BTreeMap;

use super::{Division, Part};
use crate::{Run, WaitKind};

impl Division {
    /// The driver spins meanwhile, so looks find the thread running. The recorded waits count as blocked instead.
    pub(super) fn assign_waits_for_devices(&mut self, run: &Run) {
        let mut waited = BTreeMap::<u32, f64>::new();
        for wait in self.profile.waits.iter().filter(|it| it.kind == WaitKind::Device) {
            if !run.region(self.profile.tree[wait.node as usize].region).is_waiting() {
                *waited.entry(wait.node).or_default() += wait.time;
            }
        }
        for (node, time) in waited {
            let (whole, running) = (self.exclusive(node), self.running_time(node));
            let time = time.min(whole);
            if whole - time < running {
                let (parts, scale) =
                    (self.parts.entry(node).or_default(), (whole - time) / running);
                parts.retain(|part| !part.is_blocked);
                for part in &mut *parts {
                    (part.time, part.variance) = (part.time * scale, part.variance * scale * scale);
                }
                parts.push(Part { node, time, variance: 0.0, is_blocked: true });
            }
        }
    }
}

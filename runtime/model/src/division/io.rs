//! Puts a thread's calls on files, sockets and pipes into its call tree.

use std::collections::HashSet;

use super::Division;
use crate::io::IoOperation;
use crate::sites::SiteMetric;
use crate::{Count, Region, Role, Run};

impl Division {
    /// The nodes at which the thread waits for input outside all timers. A worker has nothing to do then.
    pub(super) fn reads_outside_timers(&self) -> HashSet<u32> {
        let reads = self.profile.io.iter().filter(|calls| calls.wait_for_input());
        let nodes = reads.filter_map(|calls| self.profile.sites[calls.site].call);
        nodes.filter(|&node| self.profile.tree[node as usize].parent == Some(0)).collect()
    }

    /// The node for the time that a worker was blocked in such a read.
    pub(super) fn idle_node(&mut self, read: u32, run: &mut Run) -> u32 {
        let call = run.region(self.profile.tree[read as usize].region);
        let region = Region {
            groups: call.groups.clone(),
            paradigm: call.paradigm,
            role: Role::Idle,
            count: Count::Unknown,
            ..Region::named(format!("{} [idle]", call.name))
        };
        self.child(read, run.intern_region(region))
    }

    pub(super) fn add_io_metrics(&mut self) {
        for index in 0..self.profile.io.len() {
            let calls = &self.profile.io[index];
            let (site, figures) = (calls.site, calls.figures);
            let bytes = |of| if calls.operation == of { figures.bytes as f64 } else { 0.0 };
            for (metric, value) in [
                (SiteMetric::READ_BYTES, bytes(IoOperation::Read)),
                (SiteMetric::WRITTEN_BYTES, bytes(IoOperation::Write)),
                (SiteMetric::IO_CALLS, figures.calls as f64),
                (SiteMetric::IO_TIME, if calls.wait_for_input() { 0.0 } else { figures.time }),
            ] {
                self.add_at_site(site, metric, value, 0.0);
            }
        }
    }
}

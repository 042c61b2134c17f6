//! The members of a communicator.

use std::ffi::c_int;

use tau::__private::adapter;
use tau_model::CommunicatorId;
use tau_system::Fnv;

use crate::arguments::Handle;
use crate::groups::{Group, Members};
use crate::world;

pub struct Ranks {
    local: Members,
    /// The other group of an intercommunicator.
    remote: Option<Members>,
    own_rank: u32,
    /// The two groups are listed in an order that both agree on.
    is_remote_first: bool,
    /// A hash of the members that all of them agree on.
    pub hash: u64,
}

impl Ranks {
    pub fn of(comm: Handle) -> Self {
        let group = Group::of(comm);
        let own_rank = group.as_ref().and_then(Group::rank_and_size).map_or(0, |it| it.0);
        let local = group.and_then(Members::of).unwrap_or(Members::Listed(Vec::new()));
        let remote = Group::remote_of(comm).and_then(Members::of);
        let mut outlines =
            [local.outline(), remote.as_ref().map(Members::outline).unwrap_or_default()];
        let is_remote_first = outlines[1] < outlines[0];
        outlines.sort_unstable();
        let in_job = Vec::from_iter(outlines.iter().flatten().filter(|&&rank| rank >= 0));
        Self { local, remote, own_rank, is_remote_first, hash: Fnv::of(format_args!("{in_job:?}")) }
    }

    /// The world rank of the process that a call means by `rank`.
    #[inline]
    pub fn peer(&self, rank: c_int) -> Option<u32> {
        self.remote.as_ref().unwrap_or(&self.local).world_rank(rank.try_into().ok()?)
    }

    /// Describes the communicator in the recording, and says how many members it has listed.
    pub fn define(&self, key: u64, name: &str) -> (CommunicatorId, usize) {
        let mut groups = [Some(&self.local), self.remote.as_ref()];
        groups.rotate_left(self.is_remote_first.into());
        let mut members = Vec::new();
        for group in groups.into_iter().flatten() {
            let Members::Listed(ranks) = group else {
                let before =
                    self.remote.as_ref().filter(|_| self.is_remote_first).map_or(0, Members::len);
                let (rank, world_rank) = (before as u32 + self.own_rank, world::rank_and_size().0);
                return (adapter::join_communicator(key, name, rank, world_rank), 1);
            };
            members.extend(ranks.iter().filter_map(|&rank| u32::try_from(rank).ok()));
        }
        (adapter::define_communicator(key, name, &members), members.len())
    }
}

//! How a run's ranks, communicators and metrics are numbered in the archive.
//!
//! OTF2 wants ranks without gaps and peers named within their communicator. The model has world
//! ranks, and a cut run holds only some of them.

use std::collections::BTreeMap;

use tau_model::{CommunicatorId, Run};

const WORLD: &str = "MPI_COMM_WORLD";
/// A metric class counts its members in one byte.
const MOST_COUNTERS: usize = 255;

pub struct Layout {
    /// The first location of each node, by node. Its position is the node's OTF2 rank.
    pub mains: BTreeMap<u32, u64>,
    /// The world comes first.
    pub comms: Vec<Comm>,
    /// The OTF2 id of each of the run's communicators.
    comm_ids: Vec<u32>,
    /// Where messages go that have no communicator, or whose peer is outside theirs.
    plain: u32,
    /// The metrics other than time, which make up the first metric class.
    pub counters: Vec<u32>,
}

pub struct Comm {
    pub name: String,
    /// Its members that the archive holds, as nodes. Empty for `MPI_COMM_SELF`.
    pub nodes: Vec<u32>,
    /// Node and rank, sorted.
    ranks: Vec<(u32, u32)>,
}

impl Comm {
    fn new(name: &str, nodes: Vec<u32>) -> Self {
        let mut ranks: Vec<_> = nodes.iter().copied().zip(0..).collect();
        ranks.sort_unstable();
        Self { name: name.to_owned(), nodes, ranks }
    }

    #[inline]
    pub fn rank_of(&self, node: u32) -> Option<u32> {
        if self.nodes.get(node as usize) == Some(&node) {
            return Some(node);
        }
        self.ranks.binary_search_by_key(&node, |&(node, _)| node).ok().map(|at| self.ranks[at].1)
    }
}

impl Layout {
    pub fn new(run: &Run) -> Self {
        let mut mains = BTreeMap::new();
        for (location, id) in run.locations.iter().zip(0..) {
            mains.entry(location.id.node).or_insert(id);
        }
        let everyone: Vec<u32> = mains.keys().copied().collect();
        let mut comms = vec![Comm::new(WORLD, everyone.clone())];
        let mut comm_ids = Vec::new();
        let world = run.communicators.iter().position(|comm| comm.name == WORLD);
        for (index, comm) in run.communicators.iter().enumerate() {
            if world == Some(index) {
                comm_ids.push(0);
                continue;
            }
            comm_ids.push(comms.len() as u32);
            let present = comm.members.iter().copied().filter(|node| mains.contains_key(node));
            comms.push(Comm::new(&comm.name, present.collect()));
        }
        // Hand-recorded messages must not be matched with MPI's own.
        let plain = if world.is_some() { comms.len() as u32 } else { 0 };
        if world.is_some() {
            comms.push(Comm::new("no communicator", everyone));
        }
        let counters = run.metrics.iter().zip(0..).filter(|(metric, _)| metric.name != "TIME");
        let counters = counters.map(|(_, index)| index).take(MOST_COUNTERS).collect();
        Self { mains, comms, comm_ids, plain, counters }
    }

    pub fn comm_id(&self, communicator: CommunicatorId) -> u32 {
        self.comm_ids.get(communicator as usize).copied().unwrap_or(self.plain)
    }

    /// The rank and the OTF2 communicator of a peer, if the archive holds it.
    #[inline]
    pub fn address(&self, peer: u32, communicator: Option<CommunicatorId>) -> Option<(u32, u32)> {
        let within = |id: u32| Some((self.comms[id as usize].rank_of(peer)?, id));
        communicator.and_then(|id| within(self.comm_id(id))).or_else(|| within(self.plain))
    }

    /// The metric class of a user event. Its one member follows the counters.
    pub fn value_class(&self, name: u32) -> u32 {
        name + u32::from(!self.counters.is_empty())
    }
}

//! `tau matrix`: who sends how much to whom.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_model::{LocationProfile, ProfileReader, Run};

use crate::scope::accumulate;
use crate::{Error, Partial, Result};
use tau_text::Ranges;

/// The user event that TAU keeps for each destination, before the destination's number.
const SENT_TO: &str = "Message size sent to node ";

/// The answer.
#[derive(Clone, Debug, Serialize)]
pub struct Communication {
    /// The run's id.
    pub run: String,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The number of point-to-point messages.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Each pair of ranks with any messages, by sender and then receiver.
    pub pairs: Vec<Pair>,
    /// How many neighbouring ranks each end of a pair stands for: 1, unless pairs were limited.
    #[serde(skip)]
    pub block: u32,
}

/// The messages from one rank to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pair {
    /// The sender's world rank.
    pub from: u32,
    /// The receiver's.
    pub to: u32,
    /// The number sent; the number received, where the sender recorded nothing.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The number received, if the receiver recorded its traffic.
    pub received: Option<u64>,
}

#[derive(Clone, Copy, Default)]
struct Flow {
    messages: u64,
    bytes: u64,
}

impl Flow {
    fn add(&mut self, messages: u64, bytes: u64) {
        self.messages = self.messages.saturating_add(messages);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// Builds a [`Communication`]. Its memory grows with the pairs that exchange messages, not with the
/// square of the number of ranks.
#[derive(Default)]
pub struct Matrix {
    nodes: Option<Ranges>,
    /// What was sent and what was received, by sender and receiver.
    flows: BTreeMap<(u32, u32), [Flow; 2]>,
    /// The ranks that recorded both directions.
    recorders: BTreeSet<u32>,
    limit: Option<usize>,
    /// The low bits in which the ranks of one block differ.
    within_block: u32,
}

/// Counts the messages in all remaining profiles of `reader`, only among `nodes` if those are
/// given.
pub fn matrix(reader: &mut dyn ProfileReader, nodes: Option<Ranges>) -> Result<Communication> {
    Matrix { nodes, ..Matrix::default() }.read(reader)
}

impl Matrix {
    /// A matrix that holds at most this many pairs. To stay within that, it joins neighbouring
    /// ranks into ever larger blocks.
    pub fn limited_to(pairs: usize) -> Self {
        Self { limit: Some(pairs.max(1)), ..Self::default() }
    }

    /// Adds all remaining profiles of `reader`, and finishes.
    pub fn read(self, reader: &mut dyn ProfileReader) -> Result<Communication> {
        accumulate(reader, |_| Ok(self), Self::add)?.finish(reader.run())
    }

    /// Adds a location. An imported profile has no message counts, so TAU's user events are used
    /// instead.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let rank = run.locations[profile.location].id.node;
        for traffic in &profile.traffic {
            self.recorders.insert(rank);
            self.note((rank, traffic.peer), 0, traffic.sent, traffic.sent_bytes);
            self.note((traffic.peer, rank), 1, traffic.received, traffic.received_bytes);
        }
        for (event, sizes) in profile.values.iter().filter(|_| profile.traffic.is_empty()) {
            let peer = run.value_names[*event as usize].strip_prefix(SENT_TO);
            if let Some(peer) = peer.and_then(|peer| peer.trim().parse().ok()) {
                let bytes = (sizes.mean * sizes.count as f64).round() as u64;
                self.note((rank, peer), 0, sizes.count, bytes);
            }
        }
        while self.limit.is_some_and(|limit| self.flows.len() > limit) {
            self.within_block = self.within_block << 1 | 1;
            for (pair, flows) in std::mem::take(&mut self.flows) {
                for (side, flow) in flows.into_iter().enumerate() {
                    self.note(pair, side, flow.messages, flow.bytes);
                }
            }
        }
    }

    fn note(&mut self, (from, to): (u32, u32), side: usize, messages: u64, bytes: u64) {
        let wanted = self.nodes.as_ref().is_none_or(|set| set.contains(from) && set.contains(to));
        if wanted && messages > 0 {
            let pair = (from & !self.within_block, to & !self.within_block);
            self.flows.entry(pair).or_default()[side].add(messages, bytes);
        }
    }

    /// Fails if there were no messages.
    pub fn finish(self, run: &Run) -> Result<Communication> {
        let mut all = Flow::default();
        let pair = |(&(from, to), &[sent, received]): (&(u32, u32), &[Flow; 2])| {
            let Flow { messages, bytes } = if sent.messages > 0 { sent } else { received };
            all.add(messages, bytes);
            let received = self.recorders.contains(&to).then_some(received.messages);
            Pair { from, to, messages, bytes, received }
        };
        let pairs: Vec<_> = self.flows.iter().map(pair).collect();
        match self.nodes {
            _ if !pairs.is_empty() => {}
            Some(nodes) => {
                return Err(Error(format!("no message was recorded among ranks {nodes}")));
            }
            None => {
                let text = "no point-to-point message was recorded; select the group MESSAGE, \
                            or for TAU's own runs set TAU_COMM_MATRIX=1";
                return Err(Error(text.to_owned()));
            }
        }
        let Flow { messages, bytes } = all;
        let (partial, block) = (Partial::of(run), self.within_block.saturating_add(1));
        Ok(Communication { run: run.id.clone(), partial, messages, bytes, pairs, block })
    }
}

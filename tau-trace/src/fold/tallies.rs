//! The parts of a profile that are not calls: user events, polls, messages and collectives.

use std::collections::BTreeMap;

use tau_model::{
    CommunicatorId, EventKind, FutureStats, LocationProfile, Message, PollOutcome, RegionId,
    SLOW_POLL_NS, Traffic, ValueId, ValueStats,
};

use super::calls::Closed;

/// How many pairs of peer and tag are kept apart. Some programs give each message its own tag.
const TAGS_KEPT_APART: usize = 4096;

#[derive(Default)]
pub(super) struct Tallies {
    values: BTreeMap<ValueId, ValueStats>,
    futures: BTreeMap<RegionId, FutureStats>,
    traffic: BTreeMap<(u32, Option<i32>), Traffic>,
    collectives: BTreeMap<CommunicatorId, u64>,
}

impl Tallies {
    pub fn add(&mut self, kind: &EventKind) {
        match kind {
            EventKind::Value { name, value } => self.values.entry(*name).or_default().add(*value),
            EventKind::Send(message) if !message.is_internal() => {
                let traffic = self.traffic_of(message);
                traffic.sent += 1;
                traffic.sent_bytes = traffic.sent_bytes.saturating_add(message.bytes);
            }
            EventKind::Recv(message) if !message.is_internal() => {
                let traffic = self.traffic_of(message);
                traffic.received += 1;
                traffic.received_bytes = traffic.received_bytes.saturating_add(message.bytes);
            }
            EventKind::CollectiveEnd(collective) => {
                *self.collectives.entry(collective.communicator).or_default() += 1;
            }
            _ => {}
        }
    }

    fn traffic_of(&mut self, &Message { peer, tag, .. }: &Message) -> &mut Traffic {
        let apart =
            self.traffic.len() < TAGS_KEPT_APART || self.traffic.contains_key(&(peer, Some(tag)));
        let tag = apart.then_some(tag);
        self.traffic.entry((peer, tag)).or_insert(Traffic { peer, tag, ..Traffic::default() })
    }

    pub fn add_poll(&mut self, region: RegionId, outcome: PollOutcome, closed: Closed) {
        let future = self.futures.entry(region).or_default();
        future.region = region;
        if !matches!(outcome, PollOutcome::Cancelled(_)) {
            future.polls += 1;
            future.longest_poll = future.longest_poll.max(closed.frame as f64);
            future.slow_polls += u64::from(closed.frame >= SLOW_POLL_NS);
        }
        let (count, elapsed) = match outcome {
            PollOutcome::Pending => return,
            PollOutcome::Ready(elapsed) => (&mut future.completed, elapsed),
            PollOutcome::Cancelled(elapsed) => (&mut future.cancelled, elapsed),
        };
        *count += 1;
        future.busy += closed.call as f64;
        future.elapsed += elapsed as f64;
    }

    pub fn write(self, profile: &mut LocationProfile) {
        profile.values.extend(self.values);
        profile.futures.extend(self.futures.into_values());
        profile.traffic.extend(self.traffic.into_values());
        profile.collectives.extend(self.collectives);
    }
}

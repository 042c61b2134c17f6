//! Sends and receives that wait for their other end, first in, first out.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use tau_model::{CommunicatorId, Message};

use super::{End, Found, Match, Tally};

/// How many idle channels are kept for their next message, beyond as many as are in use.
const SPARE_CHANNELS: usize = 1 << 15;

#[derive(PartialEq, Eq, Hash)]
struct Envelope {
    from: u32,
    to: u32,
    tag: i32,
    communicator: Option<CommunicatorId>,
}

pub struct Receive<T> {
    pub posted: Option<End<T>>,
    pub recv: End<T>,
    /// Whether its send may have been dropped from the record. It must then not take a later one.
    pub may_lack_send: bool,
}

/// The unmatched sends or receives of one envelope. At least one of the two queues is empty.
struct Channel<T> {
    sends: VecDeque<(End<T>, Message)>,
    receives: VecDeque<Receive<T>>,
    /// Whether both ranks are in the trace. If not, nothing is kept for the other end.
    has_both_ends: bool,
}

pub struct Channels<T> {
    channels: FxHashMap<Envelope, Channel<T>>,
    nodes: FxHashSet<u32>,
    /// The size at which idle channels are next removed: programs may never use a tag twice.
    sweep_at: usize,
}

impl<T> Channels<T> {
    pub fn new(nodes: FxHashSet<u32>) -> Self {
        Self { channels: FxHashMap::default(), nodes, sweep_at: SPARE_CHANNELS }
    }

    #[inline(always)]
    pub fn send(&mut self, node: u32, send: End<T>, message: Message, found: &mut Found<T>) {
        let channel = self.channel(node, message.peer, &message);
        while let Some(receive) = channel.receives.pop_front() {
            if receive.can_take(&send, found) {
                return receive.take(send, message, found);
            }
        }
        match channel.has_both_ends {
            true => channel.sends.push_back((send, message)),
            false => found.tally.unmatched_sends += 1,
        }
    }

    #[inline(always)]
    pub fn receive(&mut self, node: u32, receive: Receive<T>, of: &Message, found: &mut Found<T>) {
        let channel = self.channel(of.peer, node, of);
        if !channel.has_both_ends {
            found.tally.unmatched_receives += 1;
        } else if channel.sends.is_empty() {
            channel.receives.push_back(receive);
        } else if let Some((send, message)) =
            channel.sends.pop_front_if(|(send, _)| receive.can_take(send, found))
        {
            receive.take(send, message, found);
        }
    }

    /// Sends are almost never cancelled, so no index is kept for this.
    pub fn cancel_send(&mut self, node: u32, request: u64) {
        let channels = self.channels.iter_mut().filter(|(envelope, _)| envelope.from == node);
        let candidates = channels.filter_map(|(_, Channel { sends, .. })| {
            let position = sends.iter().rposition(|(_, message)| message.request == request)?;
            Some((sends[position].0.time, position, sends))
        });
        if let Some((_, position, sends)) = candidates.max_by_key(|candidate| candidate.0) {
            sends.remove(position);
        }
    }

    pub fn drain(&mut self, tally: &mut Tally) {
        for (_, channel) in self.channels.drain() {
            tally.unmatched_sends += channel.sends.len() as u64;
            tally.unmatched_receives += channel.receives.len() as u64;
        }
    }

    #[inline]
    fn channel(&mut self, from: u32, to: u32, of: &Message) -> &mut Channel<T> {
        if self.channels.len() >= self.sweep_at {
            self.channels.retain(|_, c| !c.sends.is_empty() || !c.receives.is_empty());
            self.sweep_at = 2 * self.channels.len() + SPARE_CHANNELS;
        }
        let envelope = Envelope { from, to, tag: of.tag, communicator: of.communicator };
        let idle = || Channel {
            sends: VecDeque::new(),
            receives: VecDeque::new(),
            has_both_ends: self.nodes.contains(&from) && self.nodes.contains(&to),
        };
        self.channels.entry(envelope).or_insert_with(idle)
    }
}

impl<T> Receive<T> {
    /// Whether this receive can be that of `send`. If not, the receive is counted as unmatched.
    #[inline]
    fn can_take(&self, send: &End<T>, found: &mut Found<T>) -> bool {
        let too_late = self.may_lack_send && send.time > self.recv.time;
        found.tally.unmatched_receives += u64::from(too_late);
        !too_late
    }

    #[inline(always)]
    fn take(self, send: End<T>, message: Message, found: &mut Found<T>) {
        let Self { posted, recv, .. } = self;
        found.tally.messages += 1;
        found.matches.push_back(Match::Message { send, posted, recv, message });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_to_ranks_that_were_not_traced_do_not_pile_up() {
        let mut channels = Channels::new([0].into_iter().collect());
        let mut found = Found { matches: VecDeque::new(), tally: Tally::default() };
        let end = End { location: 0, time: 0, mark: () };
        let message = Message { peer: 1, ..Message::default() };
        channels.send(0, end.clone(), message, &mut found);
        let receive = Receive { posted: None, recv: end, may_lack_send: false };
        channels.receive(0, receive, &message, &mut found);
        assert!(channels.channels.values().all(|c| c.sends.len() + c.receives.len() == 0));
        assert_eq!((found.tally.unmatched_sends, found.tally.unmatched_receives), (1, 1));
    }

    #[test]
    fn tags_that_are_used_once_do_not_pile_up() {
        let mut channels = Channels::new([0].into_iter().collect());
        let mut found = Found { matches: VecDeque::new(), tally: Tally::default() };
        let end = End { location: 0, time: 0, mark: () };
        for tag in 0..3 * SPARE_CHANNELS as i32 {
            let message = Message { tag, ..Message::default() };
            channels.send(0, end.clone(), message, &mut found);
            let receive = Receive { posted: None, recv: end.clone(), may_lack_send: false };
            channels.receive(0, receive, &message, &mut found);
            assert!(found.matches.pop_front().is_some());
            assert!(channels.channels.len() <= SPARE_CHANNELS + 2);
        }
    }
}

//! The arrows of messages, and of hand-offs from one thread or track to another.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tau_model::{EventKind, Message, Trace};
use tau_trace::Merge;
use tau_trace::matching::{self, Match, Matcher};

use super::layer::LaneBuilder;
use super::marks::Arrow;
use super::store::Writer;

/// Nothing says when a hand-off has had its last dependant, so only this many recent ones are kept.
const HAND_OFFS: usize = 1 << 19;

/// A lane and a time.
type End = (u32, u64);

/// Each arrow goes into the lanes of both its ends, so that either shows it alone.
pub fn add(trace: Trace, origin: u64, lanes: &mut [LaneBuilder], out: &mut Writer) {
    let mut draw = |(sender, sent): End, (receiver, arrived): End, message: Option<Message>| {
        let [sent, arrived] = [sent, arrived].map(|time| time.saturating_sub(origin));
        let (bytes, tag) = (message.map_or(0, |m| m.bytes), message.map(|m| m.tag));
        for lane in [sender].into_iter().chain((receiver != sender).then_some(receiver)) {
            let row = &mut lanes[lane as usize].arrows;
            let at = row.end().max(sent).max(arrived);
            let (since_sent, since_arrived) = (at - sent, at - arrived);
            let arrow =
                Arrow { at, since_sent, since_arrived, sender, receiver, bytes, tag, count: 1 };
            row.push(arrow, out);
        }
    };
    let (mut matcher, mut hand_offs) = (Matcher::new(&trace.run), HandOffs::default());
    for next in Merge::new(trace.streams).map(Some).chain([None]) {
        match next {
            Some((lane, event)) if matching::concerns(&event.kind) => {
                matcher.push(lane, &event, ());
            }
            Some((lane, event)) => {
                let here = (lane as u32, event.time);
                if let Some(start) = hand_offs.start_of(event.kind, here) {
                    draw(start, here, None);
                }
                continue;
            }
            None => matcher.finish(),
        }
        while let Some(found) = matcher.pop() {
            if let Match::Message { send, recv, message, .. } = found {
                draw((send.location, send.time), (recv.location, recv.time), Some(message));
            }
        }
    }
}

#[derive(Default)]
struct HandOffs {
    starts: FxHashMap<u64, End>,
    oldest_first: VecDeque<u64>,
}

impl HandOffs {
    /// Takes note of an event, and gives the start of the hand-off from another lane that it ends.
    #[inline]
    fn start_of(&mut self, event: EventKind, here: End) -> Option<End> {
        match event {
            EventKind::FlowIn(id) => self.starts.get(&id).copied().filter(|end| end.0 != here.0),
            EventKind::FlowOut(id) => {
                if self.oldest_first.len() == HAND_OFFS {
                    self.starts.remove(&self.oldest_first.pop_front()?);
                }
                self.oldest_first.push_back(id);
                self.starts.insert(id, here);
                None
            }
            _ => None,
        }
    }
}

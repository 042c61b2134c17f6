//! The arrows of messages, and of hand-offs from one thread or track to another.

use tau_model::{EventKind, Message, Role, Run, Trace};
use tau_trace::matching::{self, Match, Matcher};
use tau_trace::{Merge, RecentFlows};

use super::layer::LaneBuilder;
use super::marks::Arrow;
use super::store::Writer;

/// How many recent hand-offs can get an arrow, at least.
const HAND_OFFS: usize = 1 << 19;

/// A lane and a time.
type End = (u32, u64);

/// Adds each arrow to the lanes of both its ends, so that it shows when only one is on screen.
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
    let (mut matcher, mut hand_offs) = (Matcher::new(&trace.run), HandOffs::new(&trace.run));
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

struct HandOffs {
    starts: RecentFlows<End>,
    is_task: Vec<bool>,
    lanes: Vec<Start>,
}

/// How far a lane is into starting a task.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    No,
    HasInputs,
    /// The next event is the hand-off from the task's launcher. It gets no arrow, because an arrow
    /// from the launcher to every task would hide the arrows from the tasks' inputs.
    EnteredWithInputs,
}

impl HandOffs {
    fn new(run: &Run) -> Self {
        Self {
            starts: RecentFlows::new(HAND_OFFS),
            is_task: run.regions.iter().map(|region| region.role == Role::Task).collect(),
            lanes: vec![Start::No; run.locations.len()],
        }
    }

    /// Records an event. If it ends a hand-off from another lane, returns where that started.
    #[inline]
    fn start_of(&mut self, event: EventKind, here: End) -> Option<End> {
        let lane = &mut self.lanes[here.0 as usize];
        let before = *lane;
        *lane = match (before, event) {
            (Start::EnteredWithInputs, _) | (_, EventKind::Exit(_)) => Start::No,
            (_, EventKind::FlowIn(_)) => Start::HasInputs,
            (Start::HasInputs, EventKind::Enter(region)) if self.is_task[region as usize] => {
                Start::EnteredWithInputs
            }
            (_, EventKind::Enter(_)) => Start::No,
            _ => before,
        };
        match event {
            EventKind::FlowIn(_) if before == Start::EnteredWithInputs => None,
            EventKind::FlowOut(id) => {
                self.starts.insert(id, here);
                None
            }
            _ => self.starts.get(event.needed_flow()?).filter(|start| start.0 != here.0),
        }
    }
}

//! The marks of messages and dependencies, with an arrow between the two ends of each.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use tau_model::{Event, EventKind, Message, ProblemKind, Run};

use super::{Arrow, Mark, Point};
use tau_trace::RecentFlows;
use tau_trace::count_problem;
use tau_trace::matching::{Match, Matcher};

/// How many receives, and how many flows, are remembered at least until their other ends are found.
const REMEMBERED: usize = 100_000;

type Draw<'a> = dyn FnMut(Point, Mark) + 'a;

pub(super) struct Arrows {
    /// The last number given to an end.
    number: u64,
    nodes: FxHashSet<u32>,
    matcher: Matcher<u64>,
    /// Receives are drawn once their sends are known.
    receives: BTreeMap<u64, (Point, Message)>,
    /// Where each flow began.
    sources: RecentFlows<Point>,
    /// The ends that the merge gave before their flow's source, through a tie or a skewed clock.
    early_targets: RecentFlows<Vec<Point>>,
    without_source: u64,
}

fn draw_message(at: Point, name: &str, message: &Message, arrow: Option<Arrow>, draw: &mut Draw) {
    let figures = [
        ("peer", message.peer.into()),
        ("tag", message.tag.into()),
        ("bytes", message.bytes as i64),
    ];
    draw(at, Mark { name, figures: &figures, arrow });
}

impl Arrows {
    pub fn new(run: &Run) -> Self {
        Self {
            number: 0,
            nodes: run.locations.iter().map(|location| location.id.node).collect(),
            matcher: Matcher::new(run),
            receives: BTreeMap::new(),
            sources: RecentFlows::new(REMEMBERED),
            early_targets: RecentFlows::new(REMEMBERED),
            without_source: 0,
        }
    }

    pub fn follow(&mut self, at: Point, event: &Event, draw: &mut Draw) {
        self.number += 1;
        if let Some(id) = event.kind.needed_flow() {
            return self.flow_in(at, id, draw);
        }
        match &event.kind {
            EventKind::FlowOut(id) => return self.flow_out(at, *id, draw),
            EventKind::Send(message) if !self.nodes.contains(&message.peer) => {
                return draw_message(at, "send", message, None, draw);
            }
            EventKind::Recv(message) if !self.nodes.contains(&message.peer) => {
                draw_message(at, "receive", message, None, draw);
                // Later receives must not wait for the request that this one completes.
                let kind = EventKind::Cancelled(message.request);
                self.matcher.push(at.location, &Event { kind, ..*event }, self.number);
                return self.draw_matched(draw);
            }
            EventKind::Send(message) => {
                draw_message(at, "send", message, Some(Arrow::Tail(self.number)), draw);
            }
            EventKind::Recv(message) => drop(self.receives.insert(self.number, (at, *message))),
            EventKind::RecvPosted(_) | EventKind::SendComplete(_) | EventKind::Cancelled(_) => {}
            _ => return,
        }
        self.matcher.push(at.location, event, self.number);
        self.draw_matched(draw);
        self.draw_unmatched(REMEMBERED, draw);
    }

    fn draw_matched(&mut self, draw: &mut Draw) {
        while let Some(found) = self.matcher.pop() {
            if let Match::Message { send, recv, .. } = found
                && let Some((at, message)) = self.receives.remove(&recv.mark)
            {
                draw_message(at, "receive", &message, Some(Arrow::Head(send.mark)), draw);
            }
        }
    }

    /// Draws the oldest unmatched receives without arrows, until only `kept` are left.
    fn draw_unmatched(&mut self, kept: usize, draw: &mut Draw) {
        while self.receives.len() > kept
            && let Some((_, (at, message))) = self.receives.pop_first()
        {
            draw_message(at, "receive", &message, None, draw);
        }
    }

    fn flow_out(&mut self, at: Point, id: u64, draw: &mut Draw) {
        self.sources.insert(id, at);
        if self.without_source == 0 {
            return;
        }
        for target in self.early_targets.remove(id).unwrap_or_default() {
            self.without_source -= 1;
            self.draw_dependency(at, target, draw);
        }
    }

    fn flow_in(&mut self, at: Point, id: u64, draw: &mut Draw) {
        if let Some(source) = self.sources.get(id) {
            return self.draw_dependency(source, at, draw);
        }
        self.without_source += 1;
        let mut targets = self.early_targets.remove(id).unwrap_or_default();
        if targets.len() < REMEMBERED {
            targets.push(at);
        }
        self.early_targets.insert(id, targets);
    }

    /// Each edge gets two marks of its own: the viewers would draw marks that share an id as a
    /// chain, not as a fan.
    fn draw_dependency(&mut self, source: Point, target: Point, draw: &mut Draw) {
        self.number += 1;
        let mark = |name, arrow| Mark { name, figures: &[], arrow: Some(arrow) };
        draw(source, mark("flow out", Arrow::Tail(self.number)));
        draw(target, mark("flow in", Arrow::Head(self.number)));
    }

    pub fn finish(mut self, run: &mut Run, draw: &mut Draw) {
        self.matcher.finish();
        self.draw_matched(draw);
        self.draw_unmatched(0, draw);
        let text = "a dependency has no arrow, since its source is cut away or too long ago";
        count_problem(&mut run.problems, ProblemKind::Note, self.without_source, text);
    }
}

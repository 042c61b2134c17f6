//! The marks of messages and dependencies, with an arrow between the two ends of each.

use std::collections::{BTreeMap, HashMap, HashSet};

use tau_model::{Event, EventKind, Message, ProblemKind, Run};

use super::{Arrow, Mark, Point};
use crate::events::count_problem;
use crate::matching::{Match, Matcher};

/// How many ends of each kind are sure to be remembered while they wait for their other ends.
const REMEMBERED: usize = 100_000;

type Draw<'a> = dyn FnMut(Point, Mark) + 'a;

/// A map that forgets its older half when it is full.
#[derive(Default)]
struct Recent<T> {
    new: HashMap<u64, T>,
    old: HashMap<u64, T>,
}

impl<T: Default> Recent<T> {
    fn entry(&mut self, id: u64) -> &mut T {
        let known = self.old.remove(&id);
        if self.new.len() >= REMEMBERED && !self.new.contains_key(&id) {
            std::mem::swap(&mut self.old, &mut self.new);
            self.new.clear();
        }
        self.new.entry(id).or_insert_with(|| known.unwrap_or_default())
    }
}

#[derive(Default)]
struct Dependency {
    source: Option<Point>,
    /// What depends on it and came first in the merge, by a tie or a skewed clock.
    early: Vec<Point>,
}

pub(super) struct Arrows {
    /// The last number given to an end.
    number: u64,
    nodes: HashSet<u32>,
    matcher: Matcher<u64>,
    /// Receives are drawn once their sends are known.
    receives: BTreeMap<u64, (Point, Message)>,
    dependencies: Recent<Dependency>,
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
            dependencies: Recent::default(),
            without_source: 0,
        }
    }

    pub fn follow(&mut self, at: Point, event: &Event, draw: &mut Draw) {
        self.number += 1;
        match &event.kind {
            EventKind::FlowOut(id) => return self.flow_out(at, *id, draw),
            EventKind::FlowIn(id) => return self.flow_in(at, *id, draw),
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

    /// Gives up on all but the latest `kept` receives.
    fn draw_unmatched(&mut self, kept: usize, draw: &mut Draw) {
        while self.receives.len() > kept
            && let Some((_, (at, message))) = self.receives.pop_first()
        {
            draw_message(at, "receive", &message, None, draw);
        }
    }

    fn flow_out(&mut self, at: Point, id: u64, draw: &mut Draw) {
        let dependency = self.dependencies.entry(id);
        dependency.source = Some(at);
        for target in std::mem::take(&mut dependency.early) {
            self.without_source -= 1;
            self.draw_dependency(at, target, draw);
        }
    }

    fn flow_in(&mut self, at: Point, id: u64, draw: &mut Draw) {
        let dependency = self.dependencies.entry(id);
        if let Some(source) = dependency.source {
            return self.draw_dependency(source, at, draw);
        }
        self.without_source += 1;
        if dependency.early.len() < REMEMBERED {
            dependency.early.push(at);
        }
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

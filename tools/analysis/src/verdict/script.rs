//! The wall time of a script in which none of its recorded programs ran.

use tau_model::Run;
use tau_text::time;

use super::{Part, Use};
use crate::{rank_by, share};

/// A note says what that time is if it has this share of the wall time.
const NOTABLE: f64 = 0.05;

/// The nanoseconds between a script's programs, and those before the first and after the last.
pub struct Gaps<'a> {
    script: &'a str,
    between: f64,
    pub around: f64,
    /// Whether the script's own length is known. Otherwise `around` is 0.
    is_timed: bool,
}

impl<'a> Gaps<'a> {
    /// `wall` is the time from the start of the first program to the end of the last.
    pub fn of(run: &'a Run, wall: f64) -> Option<Self> {
        let (script, node) = (run.script()?, run.processes.first()?.node);
        let of_rank = run.processes.iter().filter(|it| it.node == node && it.started > 0);
        let mut lives = Vec::from_iter(of_rank.map(|it| (it.started, it.last_seen)));
        lives.sort_unstable();
        let (mut between, mut end) = (0.0, lives.first()?.0);
        for (started, ended) in lives {
            between += started.saturating_sub(end) as f64;
            end = end.max(ended);
        }
        let around = run.script_time.map_or(0.0, |took| (took as f64 - wall).max(0.0));
        Some(Self { script, between, around, is_timed: run.script_time.is_some() })
    }

    pub fn all(&self) -> f64 {
        self.between + self.around
    }

    /// Adds them to the parts of the programs' wall time, in which the time between programs is idle.
    pub fn add_to(&self, parts: &mut Vec<Part>, wall: f64) {
        let mut unseen = self.around;
        for part in parts.iter_mut() {
            let moved = match part.used_for {
                Use::Idle => part.time.min(self.between),
                Use::NotSeen => part.time,
                _ => 0.0,
            };
            part.time -= moved;
            unseen += moved;
        }
        parts.push(Part { used_for: Use::NotSeen, time: unseen, share: 0.0 });
        parts.retain(|part| part.time > 0.0);
        parts.iter_mut().for_each(|part| part.share = share(part.time, wall));
        rank_by(parts, |part| part.share);
    }

    pub fn notes(&self, wall: f64) -> impl Iterator<Item = String> {
        let (script, unseen) = (self.script, time(self.all()));
        let gaps = (self.all() >= NOTABLE * wall).then(|| {
            format!("For {unseen}, only {script} itself, a launcher or helpers such as `sleep` ran. That is not seen.")
        });
        let ends = (!self.is_timed).then(|| {
            format!("The wall time leaves out what {script} did before its first program and after its last.")
        });
        gaps.into_iter().chain(ends)
    }
}

//! Advice on locks. It names the function that holds one, and not the function that waits.

use std::collections::BTreeMap;

use tau_model::openmp::{self, CRITICAL};
use tau_text::{brief, time};

use super::advisor::{Advisor, Candidate, HOT};
use super::functions::NOBODY;
use super::{AdviceKind as Kind, Use};
use crate::waits::{self, Class, Function, WaitingPlace};
use crate::{Named, share};

/// The function that a closure or a critical section is written in.
fn enclosing(name: &str) -> &str {
    let name = openmp::split(name, CRITICAL).map_or(name, |it| it.0);
    name.split("::{").next().unwrap_or(name)
}

impl Advisor<'_> {
    /// Each lock gets its share of what a run without waits for locks would save. Its cause is its holder.
    pub fn of_locks(&self, saving: f64) -> Vec<Candidate> {
        let is_lock = |it: &&WaitingPlace| {
            it.class == Class::Contention && it.kind == Some(waits::Kind::Lock)
        };
        let places = || self.locks.iter().flat_map(|locks| &locks.places).filter(is_lock);
        let mut by_lock = BTreeMap::<&str, Vec<&WaitingPlace>>::new();
        for place in places() {
            let holder = place.released_by.first().map_or(&place.waiting_in, |it| &it.function);
            by_lock
                .entry(place.object.as_deref().unwrap_or(enclosing(&holder.name)))
                .or_default()
                .push(place);
        }
        let all: f64 = places().map(|place| place.time).sum();
        let of_lock = |places: &Vec<&WaitingPlace>| {
            let (longest, waited) = (places[0], places.iter().map(|it| it.time).sum::<f64>());
            let mut holders = BTreeMap::<&Function, f64>::new();
            for releaser in places.iter().flat_map(|place| &place.released_by) {
                *holders.entry(&releaser.function).or_default() += releaser.time;
            }
            let holder = holders.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
            let lock = match (&longest.object, longest.call.contains("critical")) {
                (_, true) => "a critical section".to_owned(),
                (Some(object), _) => brief(object).into_owned(),
                (None, false) => "a lock".to_owned(),
            };
            let (waiter, waited_for) = (brief(enclosing(&longest.waiting_in.name)), time(waited));
            let text = match holder.map(|it| brief(enclosing(&it.name))) {
                Some(holder) if holder == waiter || longest.is_openmp => format!(
                    "{holder} holds {lock} for so long that other threads wait {waited_for} for it."
                ),
                Some(holder) => format!(
                    "{holder} holds {lock} for so long that other threads wait {waited_for} for it, most in {waiter}."
                ),
                None => format!("Threads wait {waited_for} for {lock} that {waiter} takes."),
            };
            let text = text + " Move the work out of it, or give each thread its own data.";
            let Function { name, file, line } = holder.unwrap_or(&longest.waiting_in).clone();
            let name = openmp::split(&name, CRITICAL).map_or(&*name, |it| it.0).to_owned();
            let id = self.functions.find(&name, &file).unwrap_or(NOBODY);
            let mut candidate = self.candidate(
                Kind::ContendedLock,
                id,
                saving * share(waited, all),
                text,
                &["waits"],
            );
            candidate.advice.function = Named { name, file, line };
            candidate
        };
        by_lock.values().map(of_lock).collect()
    }

    /// A long wait for room in a channel that no work explains, as when the receiver sleeps.
    pub fn full_channel(&self) -> Option<Candidate> {
        let is_channel = |it: &&WaitingPlace| it.kind == Some(waits::Kind::Channel);
        let place = self.locks.as_ref()?.places.iter().find(is_channel)?;
        let in_locks = self.job.time.iter().find(|it| it.used_for == Use::Locks)?;
        let saving = in_locks.time.min(place.time);
        (saving >= (HOT * self.wall).max(self.least)).then_some(())?;
        let Function { name, file, line } = place.released_by.first()?.function.clone();
        let text = format!(
            "{} empties a channel so slowly that {} waits {} for room in it. Make it faster, or add receivers. A larger channel would not help.",
            brief(&name),
            brief(&place.waiting_in.name),
            time(place.time),
        );
        let mut candidate = self.candidate(Kind::FullChannel, NOBODY, saving, text, &["waits"]);
        candidate.advice.function = Named { name, file, line };
        Some(candidate)
    }

    /// Tasks that wait for an async lock. With a mean of `q` tasks waiting, 1 of `q + 1` holds it.
    pub fn of_tasks(&self) -> Option<Candidate> {
        let is_lock = |it: &&WaitingPlace| it.class == Class::Contention && it.call.contains("ock");
        let place = self.locks.as_ref()?.awaits.iter().find(is_lock)?;
        let span = self.job.thread_slack().min(place.time);
        let waiting = share(place.time, span);
        let saving = span * waiting / (waiting + 1.0);
        let Function { name, file, line } =
            place.released_by.first().map_or(&place.waiting_in, |it| &it.function).clone();
        let text = format!(
            "Tasks wait {} at {} in {}, while another task holds that lock. Do not hold it across an `await`.",
            time(place.time),
            place.call,
            brief(&place.waiting_in.name),
        );
        let mut candidate = self.candidate(Kind::ContendedLock, NOBODY, saving, text, &["waits"]);
        candidate.advice.function = Named { name, file, line };
        Some(candidate)
    }
}

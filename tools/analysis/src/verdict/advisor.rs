//! Chooses the things to fix, and has what their sentences are made from.

use rustc_hash::FxHashMap;
use tau_text::{brief, percent};

use super::functions::{Functions, Id, NOBODY};
use super::job::Job;
use super::thread::{Cause, Details};
use super::{Advice, AdviceKind};
use crate::io::Io;
use crate::memory::Memory;
use crate::report::Devices;
use crate::waits::Locks;
use crate::{Named, rank_by, share};

/// The most advice that is given.
const MOST: usize = 3;

/// A fault is named if fixing it could save this share of the wall time.
pub const NOTABLE: f64 = 0.05;

/// Work that has no fault but its length is named from this share up.
pub const HOT: f64 = 0.2;

/// A fault stands for the hot functions that it is about, if it saves this share of what they take.
const STANDS_FOR: f64 = 0.2;

/// All that is known of a run.
pub struct Advisor<'a> {
    pub job: &'a Job,
    pub functions: &'a Functions,
    pub details: &'a Details,
    /// See [`Details::usual_callers`].
    pub usual_callers: FxHashMap<Id, Id>,
    pub io: Option<Io>,
    pub memory: Option<Memory>,
    pub locks: Option<Locks>,
    pub devices: Option<&'a Devices>,
    /// The function that a trace blames for most of the waiting, with its share.
    pub blamed: Option<&'a (Named, f64)>,
    /// The run's length with a perfect network, if a trace tells.
    pub ideal: Option<f64>,
    pub has_trace: bool,
    /// The bytes that all ranks have sent.
    pub sent: f64,
    pub wall: f64,
    /// Smaller savings cannot be told from chance.
    pub least: f64,
    /// The number of CPUs of a host for each of its ranks, or 0.
    pub cpus_for_rank: usize,
    pub has_samples: bool,
    pub has_paths: bool,
}

/// Advice that may be given.
pub struct Candidate {
    pub advice: Advice,
    /// The functions that it is about. It is also about those that mostly run below them.
    pub about: Vec<Id>,
    /// Whether it only says that a function takes long.
    pub is_plain: bool,
}

impl Advisor<'_> {
    pub fn advice(&self) -> Vec<Advice> {
        let faults = self.job.faults.iter().filter(|it| it.saving >= NOTABLE * self.job.team.wall);
        let faults = faults.flat_map(|fault| self.of_fault(fault));
        let mut all = Vec::from_iter(
            faults.chain(self.of_work()).chain(self.of_tasks()).chain(self.of_devices()),
        );
        // Memory that grows without bound is worth a warning even if it costs no time.
        all.retain(|it| {
            let least = self.job.team.wall * if it.is_plain { HOT } else { NOTABLE };
            it.advice.saving >= least.max(self.least) || it.advice.kind == AdviceKind::HeapGrowth
        });
        let stands_for = |fault: &Candidate, plain: &Candidate| {
            !fault.is_plain
                && fault.advice.saving >= STANDS_FOR * plain.advice.saving
                && plain
                    .about
                    .iter()
                    .flat_map(|&it| self.callers(it))
                    .any(|it| fault.about.contains(&it))
        };
        let kept =
            all.iter().filter(|it| !it.is_plain || !all.iter().any(|fault| stands_for(fault, it)));
        let mut advice = Vec::from_iter(kept.map(|it| it.advice.clone()));
        rank_by(&mut advice, |it| it.saving);
        // The same finding for a function's ranks and for its threads has one fix.
        let mut seen = Vec::new();
        advice.retain(|it| {
            let key = (it.kind, it.function.name.clone());
            !seen.contains(&key) && (seen.push(key), true).1
        });
        advice.truncate(MOST);
        if advice.is_empty() {
            advice.extend(self.full_channel().map(|it| it.advice));
        }
        advice
    }

    /// Advice with a fault to name. `evidence` has the words after `tau`.
    pub fn candidate(
        &self,
        kind: AdviceKind,
        id: Id,
        saving: f64,
        text: String,
        evidence: &[&str],
    ) -> Candidate {
        let text = if id == NOBODY && text.starts_with("the ") {
            text.replacen('t', "T", 1)
        } else {
            text
        };
        let advice = Advice {
            kind,
            function: if id == NOBODY {
                Named::default()
            } else {
                self.functions.named(id).clone()
            },
            saving,
            share: share(saving, self.wall).min(1.0),
            text,
            evidence: ["tau"].iter().chain(evidence).map(|&word| word.to_owned()).collect(),
        };
        Candidate { advice, about: Vec::from_iter((id != NOBODY).then_some(id)), is_plain: false }
    }

    pub fn name(&self, id: Id) -> String {
        brief(&self.functions.named(id).name).into_owned()
    }

    /// The function that time is charged to at the sites for which another answer names this one.
    pub fn id_of(&self, name: &str, file: &str) -> Id {
        let id = self.functions.find(name, file).unwrap_or(NOBODY);
        self.details.of_sites.get(&id).copied().unwrap_or(id)
    }

    /// The caller under which a function spends most of its time, if there is one.
    pub fn caller(&self, id: Id) -> Option<Id> {
        self.usual_callers.get(&id).copied()
    }

    /// A function, its usual caller, and so on.
    pub fn callers(&self, id: Id) -> impl Iterator<Item = Id> {
        const DEEPEST: usize = 32;
        std::iter::successors(Some(id), |&id| self.caller(id)).take(DEEPEST)
    }

    /// A cause's time, summed over all threads.
    pub fn total(&self, cause: Cause) -> f64 {
        self.details.totals.get(&cause).copied().unwrap_or(0.0)
    }

    /// The library function in which a cause has the most time, with that time and its calls.
    pub fn callee(&self, cause: Cause) -> Option<(Id, f64, u64)> {
        let callees = self.details.callees.iter().filter(|it| it.0.0 == cause);
        callees
            .map(|(key, sums)| (key.1, sums.0, sums.1))
            .max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)))
    }

    /// The start of a sentence about what `tau waits` tells from a trace.
    pub fn with_trace(&self) -> &'static str {
        if self.has_trace { "`tau waits`" } else { "Record with --trace, and `tau waits`" }
    }

    /// A part of the wall time, as in `40.0% of the wall time`.
    pub fn of_wall(&self, time: f64) -> String {
        format!("{} of the wall time", percent(share(time, self.wall).min(1.0)))
    }
}

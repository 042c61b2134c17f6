//! Advice on how threads, ranks and devices work together. It names the work that others wait for.

use tau_model::ROOT_NAME;
use tau_text::{brief, percent, plural, time};

use super::AdviceKind as Kind;
use super::advisor::{Advisor, Candidate};
use super::functions::{Doing, Id, NOBODY};
use super::language::{self, fitting};
use super::rank::Fault;
use super::team::Uneven;
use crate::{Named, share};

impl Advisor<'_> {
    pub fn of_fault(&self, fault: &Fault) -> Vec<Candidate> {
        match (fault.kind, &fault.uneven) {
            (Kind::ContendedLock, _) => self.of_locks(fault.saving),
            (Kind::SharedCpus, _) => Vec::from_iter(self.shared_cpus(fault)),
            (_, Some(uneven)) => {
                // Sharing it among the workers would only block more of them.
                let blocking =
                    fault.cause().and_then(|it| self.blocking_poll(it, uneven.if_removed));
                vec![blocking.unwrap_or_else(|| self.uneven(fault, uneven))]
            }
            (_, None) => Vec::from_iter(self.turns(fault)),
        }
    }

    /// The innermost function that holds most of some uneven work.
    fn holder_of(&self, uneven: &Uneven) -> Id {
        let all: f64 = uneven.causes.iter().map(|it| it.1).sum();
        let below = Vec::from_iter(
            uneven.causes.iter().take(32).map(|it| (Vec::from_iter(self.callers(it.0.1)), it.1)),
        );
        let holds = |id: &Id| {
            below.iter().filter(|it| it.0.contains(id)).map(|it| it.1).sum::<f64>() > 0.6 * all
        };
        let largest = uneven.causes[0].0.1;
        if uneven.causes[0].1 > 0.4 * all {
            return largest;
        }
        let is_main = |id: &Id| self.caller(*id).is_none();
        self.callers(largest).find(holds).filter(|id| !is_main(id)).unwrap_or(largest)
    }

    fn uneven(&self, fault: &Fault, uneven: &Uneven) -> Candidate {
        let id = self.holder_of(uneven);
        let (name, [most, mean], (slowest, members)) =
            (self.name(id), uneven.times.map(time), fault.slowest);
        let time_of =
            |it: &(Id, f64)| if self.callers(it.0).any(|it| it == id) { it.1 } else { 0.0 };
        let is_alone = uneven.parts.iter().map(time_of).sum::<f64>() > 0.97 * uneven.times[0];
        let (name, within) = match is_alone {
            true => (name.clone(), name),
            false => {
                (format!("{name}, with other functions,"), format!("{name} and other functions"))
            }
        };
        let noun = if fault.is_of_ranks { "rank" } else { "thread" };
        let others = match members - uneven.holders {
            1 => format!("the other {noun} waits"),
            more => format!("the other {} wait", plural(more as u64, noun)),
        };
        let call = uneven.others_wait.and_then(|cause| Some((self.callee(cause)?.0, cause.1)));
        let place = call.map_or(String::new(), |(call, caller)| match caller {
            NOBODY => format!(" in {}", self.name(call)),
            _ => format!(" in {}, called by {}", self.name(call), self.name(caller)),
        });
        let across: &[&str] = match (fault.is_of_ranks, self.job.team.members.len()) {
            (false, 2..) => &["imbalance", "--across", "threads"],
            _ => &["imbalance"],
        };
        let (text, evidence): (_, &[&str]) = match fault.kind {
            Kind::FullChannel => (
                format!(
                    "{name} takes {most} on the receiving thread, while the channel is full and the sender waits{place}. Make it faster, or add receivers. A larger channel would not help."
                ),
                &["waits"],
            ),
            Kind::LateSender => (
                format!(
                    "Rank {slowest} spends {most} in {within}, while {others} for a message{place}. Send before doing that work, or share it."
                ),
                across,
            ),
            Kind::OneRankIo => (
                format!(
                    "Only rank {slowest} reads or writes in {within}, for {most}, while {others}. Let each rank do its own part, as with MPI-IO."
                ),
                &["io"],
            ),
            Kind::SerialPhase => {
                let remedy = match fault.is_of_ranks {
                    true => "Share it among the ranks.",
                    false => fitting(language::SERIAL, self.functions.named(id)),
                };
                (format!("{name} runs on one {noun} for {most}, while {others}. {remedy}"), across)
            }
            _ => {
                let is_openmp = self.job.time.iter().any(|it| it.used_for == super::Use::OpenMp);
                let remedy = match (fault.is_of_ranks, is_openmp) {
                    (true, _) => "Divide the work more evenly.",
                    (_, true) => "Divide the work more evenly, as with `schedule(dynamic)`.",
                    _ => "Divide the work more evenly, or hand it out in smaller pieces.",
                };
                (
                    format!(
                        "{name} takes {most} on {noun} {slowest} and {mean} on average, so the others wait for that {noun}. {remedy}"
                    ),
                    across,
                )
            }
        };
        let mut candidate = self.candidate(fault.kind, id, fault.saving, text, evidence);
        candidate.about.extend(uneven.causes.iter().map(|it| it.0.1));
        candidate
    }

    fn shared_cpus(&self, fault: &Fault) -> Option<Candidate> {
        let (threads, cpus) = (fault.slowest.1, fault.cpus);
        let usable = self.cpus_for_rank.min(threads);
        let factor = share(
            1.0 / cpus as f64 - 1.0 / usable.max(1) as f64,
            1.0 / cpus as f64 - 1.0 / threads as f64,
        );
        let id = self.job.savings.iter().find(|it| it.0.0 == Doing::Compute).map(|it| it.0.1)?;
        let text = format!(
            "{threads} threads are bound to {} of the {} that they could have. Change the binding of the launcher, as with `--bind-to none`, or of `taskset`.",
            cpus,
            plural(self.cpus_for_rank as u64, "CPU"),
        );
        (usable > cpus).then(|| {
            self.candidate(
                Kind::SharedCpus,
                id,
                fault.saving * factor,
                text,
                &["report", "--per-thread"],
            )
        })
    }

    pub fn of_devices(&self) -> Vec<Candidate> {
        let Some(devices) = self.devices.filter(|it| !it.each.is_empty()) else {
            return Vec::new();
        };
        let count = devices.each.len() as f64;
        let waited = self.job.team.saving(&self.job.team.sums(|it| it.0 == Doing::Device), 0.0);
        let id_of = |it: &Named| {
            self.functions
                .find(&it.name, &it.file)
                .filter(|_| it.name != ROOT_NAME)
                .unwrap_or(NOBODY)
        };
        let busy = share(
            devices.each.iter().map(|it| it.busy).sum(),
            devices.each.iter().map(|it| it.span).sum(),
        );
        let starved = devices.while_idle.first().map(|it| {
            let inner = it.mostly_in.as_ref().and_then(|name| self.functions.find_name(name));
            let id = inner.unwrap_or_else(|| id_of(&it.function));
            let (name, idle) = (self.name(id), time(it.time / count));
            let when = if it.was_running { format!("while the host runs {name}") } else { format!("until {name} launches more work") };
            let is_launching = name.starts_with("cuLaunch");
            let remedy = match is_launching {
                true => "The kernels are shorter than their launches. Launch fewer and larger ones, or a graph.",
                false => "Launch the next work before that, or make it shorter.",
            };
            let text = format!("The device is busy for {} of its time. It is idle for {idle} {when}. {remedy}", percent(busy));
            let mut candidate = self.candidate(Kind::IdleDevice, id, it.time / count, text, &["report"]);
            candidate.about.extend(devices.work.iter().filter(|_| is_launching).map(|it| id_of(&it.launcher)));
            candidate
        });
        let longest = devices.work.first().map(|it| {
            let (name, took) = (brief(&it.name), time(it.time / count));
            let text = format!("The host waits for the device, where {name} takes {took} in {}. Make it faster, or do other work meanwhile.", plural(it.calls, "call"));
            let mut candidate = self.candidate(Kind::DeviceWork, NOBODY, waited.min(it.time / count), text, &["report", "--tracks"]);
            candidate.advice.function = it.launcher.clone();
            // Overlapping the host's work with the device's is the fix for both.
            let about = starved.iter().flat_map(|it| it.about.clone()).collect();
            Candidate { is_plain: true, about, ..candidate }
        });
        starved.into_iter().chain(longest).collect()
    }
}

//! Advice on time in barriers or in MPI that no uneven function explains.

use tau_model::{LocationProfile, Run};
use tau_text::{bytes, count, percent, time};

use super::advisor::{Advisor, Candidate};
use super::functions::{Doing, NOBODY};
use super::rank::Fault;
use crate::share;

/// Calls that take less than so many nanoseconds on average cost by their number.
const SHORT_CALL: f64 = 50_000.0;

/// The nanoseconds that a byte takes on a slow network.
const NS_PER_BYTE: f64 = 10.0;

/// The bytes that a thread has sent, in messages, collectives and one-sided calls.
pub fn bytes_sent(run: &Run, profile: &LocationProfile) -> f64 {
    let others = profile.values.iter().filter(|it| {
        let name = &run.value_names[it.0 as usize];
        name.starts_with("Message size for") && !name.contains("=>")
    });
    let messages = profile.traffic.iter().map(|it| it.sent_bytes as f64);
    others.map(|it| it.1.count as f64 * it.1.mean).chain(messages).sum()
}

pub fn is_poll(call: &str) -> bool {
    ["MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status", "MPI_Win_test"]
        .iter()
        .any(|it| call.starts_with(it))
}

impl Advisor<'_> {
    pub fn turns(&self, fault: &Fault) -> Option<Candidate> {
        let is_meant = |doing| match fault.is_of_ranks {
            true => matches!(doing, Doing::Message | Doing::Collective),
            false => doing == Doing::Barrier,
        };
        let sites = || self.details.callees.iter().filter(|it| is_meant(it.0.0.0));
        let (&((_, caller), call), &(in_call, its_calls)) =
            sites().max_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.0.cmp(b.0)))?;
        let own = || sites().filter(|it| it.0.0.1 == caller);
        let (took, calls) =
            own().fold((0.0, 0u64), |sums, it| (sums.0 + it.1.0, sums.1.saturating_add(it.1.1)));
        let in_all: f64 = sites().map(|it| it.1.0).sum();
        let saving = fault.saving * share(took, in_all);
        let (name, call, each) = (self.name(caller), self.name(call), share(took, calls as f64));
        let (who, members) = match fault.is_of_ranks {
            true => ("ranks", fault.slowest.1.max(1) as u64),
            false => ("threads", self.job.lanes.max(1) as u64),
        };
        if is_poll(&call) && its_calls > 0 && share(in_call, its_calls as f64) < SHORT_CALL {
            let text = format!(
                "{name} polls with {call}, {} times on each of the {who}. Poll less often, or wait for the message where there is no other work.",
                count(its_calls / members)
            );
            let saving = fault.saving * share(in_call, in_all);
            return Some(self.candidate(fault.kind, caller, saving, text, &["report", "--tree"]));
        }
        if calls > 0 && each < SHORT_CALL {
            let remedy = match fault.is_of_ranks {
                true => "Send fewer and larger messages, or combine the collectives.",
                false => "Give the threads more work between barriers.",
            };
            let (calls, each) = (count(calls / members), time(each));
            let text = format!(
                "{name} makes {calls} calls such as {call} on each of the {who}, of {each} on average. {remedy}"
            );
            return Some(self.candidate(fault.kind, caller, saving, text, &["report", "--tree"]));
        }
        let waiting = format!("All {who} spend time in {call}, called by {name}");
        let sent = self.sent / members as f64;
        let moves_much = fault.is_of_ranks && sent * NS_PER_BYTE >= saving;
        // What a perfect network would not save is lost by being late in turn.
        let in_turn =
            self.ideal.filter(|_| fault.is_of_ranks).map(|it| it - self.job.team.work()[1]);
        let is_transfer = in_turn.is_some_and(|it| it < fault.saving / 2.0);
        let blamed = self
            .blamed
            .and_then(|(it, part)| Some((self.functions.find(&it.name, &it.file)?, *part)));
        // Without a trace, the likeliest cause is the largest piece of work.
        let largest = self.job.savings.iter().find(|((doing, id), time)| {
            (doing.is_work() || doing.is_outside()) && *id != NOBODY && *time >= saving / 2.0
        });
        let (id, text, evidence): (_, _, &[&str]) = match (blamed, largest) {
            (Some((id, part)), _) if !is_transfer => (
                id,
                format!(
                    "{} causes {} of the waiting. {waiting}, because they are late in turn. Even out each step, or overlap the steps.",
                    self.name(id),
                    percent(part)
                ),
                &["waits"],
            ),
            (_, Some(&((_, id), _))) if !is_transfer => (
                id,
                format!(
                    "{waiting}, even the busiest. So they are late in turn, probably from {}{}. {} says who is late.",
                    self.name(id),
                    if moves_much { ", or move much data" } else { "" },
                    self.with_trace(),
                ),
                &["imbalance"],
            ),
            _ if moves_much => (
                caller,
                format!(
                    "{waiting}, and each sends {}. Move less data, or work while it moves.",
                    bytes(sent)
                ),
                &["matrix"],
            ),
            _ if is_transfer => (
                caller,
                format!(
                    "{waiting}, also when none is late, and they send little. Check that each rank has a CPU to itself, and the network's latency."
                ),
                &["waits"],
            ),
            _ if fault.is_of_ranks => (
                caller,
                format!(
                    "{waiting}, and no large messages explain that. {} says who is late.",
                    self.with_trace()
                ),
                &["report", "--tree"],
            ),
            _ => return None,
        };
        Some(self.candidate(fault.kind, id, saving, text, evidence))
    }
}

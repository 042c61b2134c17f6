//! The sentences that say why there is no advice, and what limits the answer.

use tau_text::{percent, time};

use super::Use;
use super::advisor::{self, Advisor};
use super::functions::{self, Doing};
use super::job::Job;
use crate::{FindingKind, Summary};

fn share_of(job: &Job, used_for: Use) -> f64 {
    job.time.iter().filter(|it| it.used_for == used_for).map(|it| it.share).sum()
}

/// What recording costs and how to cut that, if it is much.
fn overhead(summary: &Summary) -> Option<String> {
    summary.findings().into_iter().find(|it| it.kind == FindingKind::Overhead).map(|it| it.text)
}

/// Names the largest part of the wall time that is neither computing nor idle, if it is large.
fn large_part(advisor: &Advisor) -> Option<String> {
    let job = advisor.job;
    let start_up = job.team.sums(|it| it.0 == Doing::StartUp).iter().map(|it| it.1).sum::<f64>();
    let start_up = crate::share(start_up / job.lanes.max(1) as f64, advisor.wall);
    let part = job.time.iter().find(|it| match it.used_for {
        Use::Computing | Use::Idle => false,
        Use::Mpi => it.share - start_up >= advisor::HOT,
        _ => it.share >= advisor::HOT,
    })?;
    let is_of_part = |doing: Doing| match part.used_for {
        Use::Allocating => matches!(doing, Doing::Allocate | Doing::PageFault),
        Use::Io => matches!(doing, Doing::Io | Doing::Input),
        Use::Locks => matches!(doing, Doing::Lock | Doing::Send),
        Use::Mpi => matches!(doing, Doing::Message | Doing::Collective),
        Use::OpenMp => matches!(doing, Doing::Barrier | Doing::Lock),
        Use::Device => matches!(doing, Doing::Device | Doing::SetUp),
        Use::Blocked => doing == Doing::Blocked,
        _ => false,
    };
    let causes = advisor.details.totals.iter().filter(|it| is_of_part(it.0.0));
    let largest = causes.max_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0))).map(|it| *it.0);
    let place = largest.map_or(String::new(), |cause| match (advisor.callee(cause), cause.1) {
        (None, functions::NOBODY) => String::new(),
        (None, id) => format!(" Its largest piece is in {}.", advisor.name(id)),
        (Some((call, ..)), id) => format!(
            " Its largest piece is in {}, called by {}.",
            advisor.name(call),
            advisor.name(id)
        ),
    });
    let next = match part.used_for {
        Use::Locks | Use::Mpi | Use::OpenMp => {
            &format!(" {} says what is waited for.", advisor.with_trace())
        }
        Use::Allocating => " See `tau memory`.",
        Use::Io => " See `tau io`.",
        _ => "",
    };
    Some(format!(
        "No single fix was found, but {} of the wall time is in the part \"{}\".{place}{next}",
        percent(part.share),
        part.used_for.title()
    ))
}

pub fn why_no_advice(advisor: &Advisor, summary: &Summary) -> String {
    let job = advisor.job;
    let unnamed = job.savings.iter().filter(|it| it.0 == (Doing::Compute, functions::NOBODY));
    let unnamed = crate::share(unnamed.map(|it| it.1).sum(), advisor.wall);
    if advisor.least > advisor::HOT * advisor.wall {
        format!("The run took only {}, which is too short to judge.", time(advisor.wall))
    } else if share_of(job, Use::Measuring) >= advisor::HOT {
        let remedy = overhead(summary)
            .unwrap_or("`--groups samples` records nothing but samples.".to_owned());
        format!("No advice, because the recording's own cost dominates this run. {remedy}")
    } else if share_of(job, Use::NotSeen) + unnamed >= 0.5 {
        "No advice, because most of the time is in code that was not seen or has no names."
            .to_owned()
    } else if share_of(job, Use::Idle) + share_of(job, Use::Blocked) >= 0.8 {
        "Nothing to fix in the program's own work: it is idle or asleep most of the time."
            .to_owned()
    } else if let Some(sentence) = large_part(advisor) {
        sentence
    } else {
        let [hot, notable] = [advisor::HOT, advisor::NOTABLE].map(|it| 100.0 * it);
        format!(
            "Nothing stands out: no function computes for {hot:.0}% of the wall time, and no fault costs {notable:.0}%."
        )
    }
}

/// `programs_wall` leaves out what a script does before and after its programs.
pub fn notes(
    advisor: &Advisor,
    summary: &Summary,
    programs_wall: f64,
    longest_poll: f64,
) -> Vec<String> {
    let job = advisor.job;
    let mut notes =
        Vec::from_iter(overhead(summary).filter(|_| summary.overview.total > advisor.least * 10.0));
    let start_up = programs_wall - job.team.wall;
    if start_up >= 0.1 * advisor.wall && job.team.causes().any(|it| it.0.0 == Doing::StartUp) {
        notes.push(format!(
            "MPI_Init and MPI_Finalize take {}, which the efficiencies leave out.",
            time(start_up)
        ));
    }
    if !advisor.has_samples
        && (summary.overview.lacks_samples() || share_of(job, Use::NotSeen) >= 0.2)
        && programs_wall > 1e8
    {
        notes.push("The run has no samples, so code without a timer counts as its caller, or as not seen. On Linux, `tau run` takes them if kernel.perf_event_paranoid is 2 or less and TAU_SAMPLING is not 0.".to_owned());
    }
    if longest_poll > 0.0 {
        notes.push(format!(
            "Polls of up to {} held up other tasks. `tau async` names their causes.",
            time(longest_poll)
        ));
    }
    let asleep = job.savings.iter().find(|it| it.0 == (Doing::Blocked, functions::NOBODY));
    if asleep.is_some_and(|it| it.1 >= (0.8 * advisor.wall).max(advisor.least)) {
        notes.push("To see where it sleeps or is blocked, record with `--sample=CPU_TIME,BLOCKTIME`, and run `tau samples`.".to_owned());
    }
    notes
}

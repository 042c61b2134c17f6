//! The sentences that say why there is no advice, and what limits the answer.

use tau_text::time;

use super::Use;
use super::advisor::{self, Advisor};
use super::functions::{self, Doing};
use super::job::Job;
use crate::{FindingKind, Summary};

fn share_of(job: &Job, used_for: Use) -> f64 {
    job.time.iter().filter(|it| it.used_for == used_for).map(|it| it.share).sum()
}

pub fn why_no_advice(advisor: &Advisor) -> String {
    let job = advisor.job;
    let unnamed = job.savings.iter().filter(|it| it.0 == (Doing::Compute, functions::NOBODY));
    let unnamed = crate::share(unnamed.map(|it| it.1).sum(), advisor.wall);
    if advisor.least > advisor::HOT * advisor.wall {
        format!("The run took only {}, which is too short to judge.", time(advisor.wall))
    } else if share_of(job, Use::NotSeen) + unnamed >= 0.5 {
        "No advice, because most of the time is in code that was not seen or has no names."
            .to_owned()
    } else if share_of(job, Use::Idle) + share_of(job, Use::Blocked) >= 0.8 {
        "Nothing to fix in the program's own work: it is idle or asleep most of the time."
            .to_owned()
    } else {
        let [hot, notable] = [advisor::HOT, advisor::NOTABLE].map(|it| 100.0 * it);
        format!(
            "Nothing stands out: no function takes {hot:.0}% of the wall time, and no fault costs {notable:.0}%."
        )
    }
}

pub fn notes(advisor: &Advisor, summary: &Summary, longest_poll: f64) -> Vec<String> {
    let (job, findings) = (advisor.job, summary.findings());
    let overhead = findings.into_iter().filter(|it| it.kind == FindingKind::Overhead);
    let mut notes = Vec::from_iter(
        overhead.filter(|_| summary.overview.total > advisor.least * 10.0).map(|it| it.text),
    );
    let start_up = advisor.wall - job.team.wall;
    if start_up >= 0.1 * advisor.wall && job.team.causes().any(|it| it.0.0 == Doing::StartUp) {
        notes.push(format!(
            "MPI_Init and MPI_Finalize take {}, which the efficiencies leave out.",
            time(start_up)
        ));
    }
    if !advisor.has_samples
        && (summary.overview.lacks_samples() || share_of(job, Use::NotSeen) >= 0.2)
        && advisor.wall > 1e8
    {
        notes.push("The run has no samples, so code without a timer counts as its caller, or as not seen. On Linux, `tau run` takes them if kernel.perf_event_paranoid is 2 or less.".to_owned());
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

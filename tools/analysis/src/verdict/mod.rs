//! `tau summary`: where the wall time went, and what to fix first.
//!
//! It needs only the profile, and reads it once. Each thread is reduced to what it did for which function
//! (`thread`), a rank's threads are arranged in lanes (`lanes`), and one model (`team`) predicts what a change
//! would save: first among a rank's lanes (`rank`), and then among the ranks (`job`).

mod advisor;
mod answer;
mod ending;
mod functions;
mod job;
mod lanes;
mod language;
mod rank;
mod ranking;
mod team;
mod thread;
mod together;
mod traced;
mod work;

use std::collections::BTreeSet;

use tau_model::{LocationProfile, ProfileReader, Run, Unit};
use tau_text::{percent, time};

pub use answer::*;
pub use ranking::in_metric;
pub use traced::Traced;

use crate::io::Users;
use crate::live::stacks::StackSums;
use crate::memory::Holders;
use crate::report::{DeviceCollector, Devices};
use crate::scope::accumulate;
use crate::waits::LockSums;
use crate::{FindingKind, Result, Scope, Summarizer, Summary, SummaryOptions, metrics};
use advisor::Advisor;
use functions::{Doing, Functions};
use job::{Job, Ranks};
use rank::Reading;
use thread::Details;

/// A saving must be worth so many samples, and in any case so many nanoseconds.
const LEAST_SAMPLES: f64 = 4.0;
const LEAST_SAVING: f64 = 1e6;

/// Reads all remaining profiles of `reader`. `metric` is by default the run's. `traced` is called for a
/// parallel run.
pub fn verdict(
    reader: &mut dyn ProfileReader,
    metric: Option<String>,
    traced: impl FnOnce() -> Traced,
) -> Result<Verdict> {
    let options =
        SummaryOptions { scope: Scope { metric, ..Scope::default() }, ..Default::default() };
    let mut collector = DeviceCollector::new(reader, &options.scope);
    let new = |run: &Run| Ok((Summarizer::new(run, &options)?, Judge::default()));
    let (summarizer, judge) =
        accumulate(&mut collector, new, |(summarizer, judge), run, profile| {
            summarizer.add(run, profile);
            judge.add(run, profile);
        })?;
    let devices = collector.finish(None);
    let summary = summarizer.finish(reader.run())?;
    Ok(judge.finish(reader.run(), &summary, devices.as_ref(), traced))
}

/// Builds a [`Verdict`], one location at a time.
#[derive(Default)]
pub struct Judge {
    functions: Functions,
    details: Details,
    reading: Reading,
    ranks: Ranks,
    io: Users,
    memory: Holders,
    locks: LockSums,
    stacks: StackSums,
    /// The longest poll that was slow, or 0.
    longest_poll: f64,
}

impl Judge {
    /// Adds a location. They must come in the order of their ids.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.io.add(run, profile);
        self.memory.add(run, profile);
        self.locks.add(run, profile);
        self.stacks.add(run, profile);
        self.functions.register_regions(run);
        for future in profile.futures.iter().filter(|it| it.slow_polls > 0) {
            self.longest_poll = self.longest_poll.max(future.longest_poll);
        }
        let location = &run.locations[profile.location];
        if location.is_track
            || location.is_service()
            || run.metrics.first().is_none_or(|it| it.unit != Unit::Nanoseconds)
        {
            return;
        }
        if self.reading.threads.first().is_some_and(|it| it.id.node != location.id.node) {
            self.close_rank(run);
        }
        let thread = thread::reduce(run, profile, &self.functions, &mut self.details);
        let reading = &mut self.reading;
        match reading.processes.last_mut().filter(|it| it.0 == location.process) {
            Some((_, longest)) => *longest = longest.max(thread.life),
            None => reading.processes.push((location.process, thread.life)),
        }
        reading.affinities.insert(location.affinity.clone());
        reading.knows_waits |= profile.looks > 0 || !profile.waits.is_empty();
        reading.threads.push(thread);
    }

    fn close_rank(&mut self, run: &Run) {
        let reading = std::mem::take(&mut self.reading);
        let length = |&(process, longest): &(usize, f64)| {
            let process = &run.processes[process];
            longest.max(process.last_seen.saturating_sub(process.started) as f64)
        };
        let has_wall = metrics::has_wall_time(&run.metrics);
        let wall = (!has_wall).then(|| reading.processes.iter().map(length).fold(0.0, f64::max));
        if !reading.threads.is_empty() {
            self.ranks.add(reading.finish(run, wall));
        }
    }

    /// `summary` is of the same locations' threads. Unless it is in the run's first metric and that is a time,
    /// the advice only names the functions that have most of its metric.
    pub fn finish(
        mut self,
        run: &Run,
        summary: &Summary,
        devices: Option<&Devices>,
        traced: impl FnOnce() -> Traced,
    ) -> Verdict {
        self.close_rank(run);
        let overview = &summary.overview;
        let (wall, period) = (overview.wall.unwrap_or(0.0), run.sample_period.unwrap_or(0.0));
        let mut job = self.ranks.finish(wall, period);
        let has_wall = metrics::has_wall_time(&run.metrics);
        if !has_wall {
            // Samples of CPU time do not say what a thread did while it was off the CPU.
            job.time
                .iter_mut()
                .filter(|it| it.used_for == Use::Idle)
                .for_each(|it| it.used_for = Use::NotSeen);
        }
        let has_ranks = overview.rank_count > 1;
        let ending =
            overview.partial.as_ref().map(|it| ending::of(it, &self.stacks.finish(run), has_ranks));
        let is_stuck = ending
            .as_ref()
            .is_some_and(|it| matches!(it.kind, EndingKind::Deadlock | EndingKind::Hang));
        let is_parallel = has_wall && job.lanes > 1 && !is_stuck && overview.unseen.is_none();
        let traced = if is_parallel { traced() } else { Traced::default() };
        let memory = self.memory.finish(run).ok();
        let recorded = run
            .processes
            .iter()
            .filter_map(|it| it.metadata("Peak Memory (kB)")?.parse::<f64>().ok());
        let seen = memory.iter().flat_map(|it| &it.processes).map(|it| it.peak_resident as f64);
        let peak_memory =
            recorded.map(|it| it * 1024.0).chain(seen).filter(|&it| it > 0.0).reduce(f64::max);
        let hosts = BTreeSet::from_iter(run.processes.iter().map(|it| &it.host)).len();
        let cpus =
            overview.metadata.get("CPU Cores").and_then(|it| it.trim().parse::<usize>().ok());
        let advisor = Advisor {
            job: &job,
            functions: &self.functions,
            details: &self.details,
            io: self.io.finish(run).ok(),
            memory,
            locks: self.locks.finish(run),
            devices,
            blamed: traced.blamed.as_ref(),
            wall,
            least: LEAST_SAVING.max(LEAST_SAMPLES * period),
            cpus_for_rank: cpus.unwrap_or(0).saturating_mul(hosts)
                / overview.rank_count.max(1) as usize,
            has_samples: overview.samples > 0,
            has_paths: overview.has_paths,
        };
        let is_time = wall > 0.0
            && !job.time.is_empty()
            && overview.metrics.first() == Some(&overview.metric);
        let unseen = overview.unseen.as_ref().filter(|_| is_time);
        let advice = match is_time {
            _ if is_stuck || unseen.is_some() => Vec::new(),
            true => advisor.advice(),
            false => in_metric(summary),
        };
        let no_advice = advice.is_empty().then(|| match is_time {
            _ if is_stuck => {
                "Fix that first. The times below include the time for which it hung.".to_owned()
            }
            true => unseen
                .map_or_else(|| why_no_advice(&advisor), |it| it.sentence("advice or efficiency")),
            false => format!(
                "Nothing stands out: no function has {} of {}.",
                percent(advisor::HOT),
                overview.metric.name
            ),
        });
        let executable = overview.metadata.get("Executable").map_or("", String::as_str);
        let mut verdict = Verdict {
            run: run.id.clone(),
            program: executable.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
            metric: overview.metric.clone(),
            wall: overview.wall,
            rank_count: overview.rank_count,
            process_count: run.processes.len() as u64,
            thread_count: overview.thread_count,
            worker_count: job.lanes as u64,
            peak_memory,
            overhead: overview.overhead,
            partial: overview.partial.clone(),
            efficiencies: if is_parallel { job.efficiencies(traced.ideal) } else { Vec::new() },
            functions: match is_time {
                _ if is_stuck => Vec::new(),
                true => ranking::by_owner(&advisor, summary),
                false => ranking::top(summary),
            },
            notes: if is_stuck { Vec::new() } else { notes(&advisor, summary, self.longest_poll) },
            time: if wall > 0.0 { job.time.clone() } else { Vec::new() },
            ending,
            advice,
            no_advice,
        };
        verdict.shorten_paths(overview.metadata.get("CWD").map_or("", String::as_str));
        verdict
    }
}

impl Verdict {
    /// Gives the source files below the program's folder relative to it.
    fn shorten_paths(&mut self, folder: &str) {
        let prefix = format!("{folder}/");
        let of_advice = self.advice.iter_mut().map(|it| &mut it.function);
        for function in of_advice.chain(self.functions.iter_mut().map(|it| &mut it.function)) {
            if let Some(rest) = function.file.strip_prefix(&prefix).filter(|_| folder.len() > 1) {
                function.file = rest.to_owned();
            }
        }
    }
}

fn share_of(job: &Job, used_for: Use) -> f64 {
    job.time.iter().filter(|it| it.used_for == used_for).map(|it| it.share).sum()
}

fn why_no_advice(advisor: &Advisor) -> String {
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

fn notes(advisor: &Advisor, summary: &Summary, longest_poll: f64) -> Vec<String> {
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
    if asleep.is_some_and(|it| it.1 >= (advisor::HOT * advisor.wall).max(advisor.least)) {
        notes.push("To see where it sleeps or is blocked, record with `--sample=CPU_TIME,BLOCKTIME`, and run `tau samples`.".to_owned());
    }
    notes
}

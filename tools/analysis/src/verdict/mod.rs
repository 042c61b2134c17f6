//! `tau summary`: where the wall time went, and what to fix first.
//!
//! It needs only the profile, and reads it once. Each thread is reduced to what it did for which function
//! (`thread`), a rank's threads are arranged in lanes (`lanes`), and one model (`team`) predicts what a change
//! would save: first among a rank's lanes (`rank`), and then among the ranks (`job`).

mod advisor;
mod answer;
mod ending;
mod functions;
mod helpers;
mod job;
mod lanes;
mod language;
mod locks;
mod rank;
mod ranking;
mod remarks;
mod script;
mod team;
mod thread;
mod together;
mod traced;
mod turns;
mod work;

use std::collections::BTreeSet;

use tau_model::{LocationProfile, ProfileReader, Run, Unit};
use tau_text::percent;

pub use answer::*;
pub use ranking::in_metric;
pub use traced::Traced;

use crate::io::Users;
use crate::live::stacks::StackSums;
use crate::memory::Holders;
use crate::report::{DeviceCollector, Devices};
use crate::scope::accumulate;
use crate::waits::LockSums;
use crate::{Overhead, Result, Scope, Summarizer, Summary, SummaryOptions, metrics};
use advisor::Advisor;
use functions::{Doing, Functions};
use job::Ranks;
use rank::Reading;
use script::Gaps;
use thread::Details;

/// A saving must be worth so many samples, and in any case so many nanoseconds and this share of the wall time.
const LEAST_SAMPLES: f64 = 4.0;
const LEAST_SAVING: f64 = 1e6;
const LEAST_SHARE: f64 = 0.01;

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
    /// The time in which threads were running or ready to, and their samples.
    running: f64,
    samples: f64,
    /// The bytes that were sent.
    sent: f64,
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
        self.sent += turns::bytes_sent(run, profile);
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
        let work = thread.sum(Doing::is_work);
        if work > thread.life / 5.0 {
            reading.affinities.insert(location.affinity.clone());
        }
        self.running += work;
        self.samples += profile.samples as f64;
        reading.knows_waits |= profile.looks > 0 || !profile.waits.is_empty();
        reading.threads.push(thread);
    }

    /// The time that one sample stands for. It grows when threads have to wait for a CPU.
    fn period(&self, run: &Run) -> f64 {
        run.sample_period.map_or(0.0, |period| {
            crate::share(self.running, self.samples).min(10.0 * period).max(period)
        })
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
            let rank = reading.finish(run, wall, self.period(run));
            self.ranks.add(rank);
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
        let (wall, period) = (overview.wall.unwrap_or(0.0), self.period(run));
        let mut job = self.ranks.finish(wall, period);
        let has_wall = metrics::has_wall_time(&run.metrics);
        if !has_wall {
            // Samples of CPU time do not say what a thread did while it was off the CPU.
            job.time
                .iter_mut()
                .filter(|it| it.used_for == Use::Idle)
                .for_each(|it| it.used_for = Use::NotSeen);
        }
        let gaps = Gaps::of(run, wall).filter(|_| has_wall && wall > 0.0);
        let (programs_wall, wall) = (wall, wall + gaps.as_ref().map_or(0.0, |it| it.around));
        gaps.iter().for_each(|it| it.add_to(&mut job.time, wall));
        let recorded_wall = wall - gaps.as_ref().map_or(0.0, Gaps::all);
        let of_all = if wall > 0.0 { recorded_wall.max(0.0) / wall } else { 1.0 };
        let has_ranks = overview.rank_count > 1;
        let ending = overview
            .partial
            .as_ref()
            .and_then(|it| ending::of(it, &self.stacks.finish(run), has_ranks));
        let is_stuck = ending
            .as_ref()
            .is_some_and(|it| matches!(it.kind, EndingKind::Deadlock | EndingKind::Hang));
        let is_parallel = has_wall
            && job.lanes > 1
            && !job.has_several_programs
            && !is_stuck
            && overview.unseen.is_none();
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
            usual_callers: self.details.usual_callers(),
            io: self.io.finish(run).ok(),
            memory,
            locks: self.locks.finish(run),
            devices,
            blamed: traced.blamed.as_ref(),
            ideal: traced.ideal,
            has_trace: traced.exists,
            sent: self.sent,
            wall,
            least: LEAST_SAVING.max(LEAST_SAMPLES * period).max(LEAST_SHARE * wall),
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
            _ if is_stuck => "Fix that first: the rest of this run's time says little.".to_owned(),
            true => unseen.map_or_else(
                || remarks::why_no_advice(&advisor, summary),
                |it| it.sentence("advice or efficiency"),
            ),
            false => format!(
                "Nothing stands out: no function has {} of {}.",
                percent(advisor::HOT),
                overview.metric.name
            ),
        });
        let mut verdict = Verdict {
            run: run.id.clone(),
            program: programs(run),
            metric: overview.metric.clone(),
            wall: overview.wall.map(|_| wall),
            rank_count: overview.rank_count,
            process_count: run.processes.len() as u64,
            thread_count: overview.thread_count,
            worker_count: job.lanes as u64,
            peak_memory,
            overhead: overview.overhead.map(|it| Overhead {
                share: it.share * of_all,
                uncertainty: it.uncertainty * of_all,
                ..it
            }),
            partial: overview.partial.clone(),
            efficiencies: if is_parallel { job.efficiencies(traced.ideal) } else { Vec::new() },
            functions: match is_time {
                _ if is_stuck => Vec::new(),
                true => ranking::by_owner(&advisor, summary),
                false => ranking::top(summary),
            },
            notes: if is_stuck {
                Vec::new()
            } else {
                remarks::notes(&advisor, summary, programs_wall, self.longest_poll)
            },
            time: if wall > 0.0 && !is_stuck { job.time.clone() } else { Vec::new() },
            ending,
            advice,
            no_advice,
        };
        verdict.notes.extend(gaps.iter().flat_map(|it| it.notes(wall)));
        verdict.notes.retain(|note| verdict.no_advice.as_ref().is_none_or(|it| !it.contains(note)));
        verdict.shorten_paths(overview.metadata.get("CWD").map_or("", String::as_str));
        verdict
    }
}

/// The file names of the run's first few different executables.
fn programs(run: &Run) -> String {
    const SHOWN: usize = 4;
    let mut names = Vec::new();
    for path in run.processes.iter().filter_map(|it| it.metadata("Executable")) {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        if names.len() <= SHOWN && !names.contains(&name) {
            names.push(name);
        }
    }
    names.iter_mut().skip(SHOWN).for_each(|name| *name = "…");
    names.join(", ")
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

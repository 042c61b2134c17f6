//! Runs the analyses that need only the profile, and collects the overview's findings.

use serde::Serialize;
use tau_analysis::futures::{AsyncFunction, Blocker, Futures};
use tau_analysis::imbalance::{self, Balancer, Imbalance};
use tau_analysis::io::Users;
use tau_analysis::matrix::Matrix;
use tau_analysis::memory::Holders;
use tau_analysis::report::Devices;
use tau_analysis::slowest::SlowCalls;
use tau_analysis::waits::LockSums;
use tau_analysis::{Activity, FindingKind, Scope, Summary};
use tau_model::{Count, LocationProfile, Run};
use tau_text::{percent, plural, time};

use super::io::{self, IoPart};
use super::memory;
use super::slowest::Latency;
use super::waiting::{self, Waiting};
use crate::parts::{Finding, Parts, Traffic};

/// An uneven function is a finding if evening it out would save this share of the busiest worker's work.
const NOTABLE_EXCESS: f64 = 0.05;

/// The overview lists this many of the faults in I/O.
const IO_FINDINGS: usize = 2;

/// A row of the `futures` part.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AsyncRow<'a> {
    name: &'a str,
    calls: u64,
    cancelled: u64,
    polls: u64,
    slow_polls: u64,
    busy: f64,
    suspended: f64,
    ready: Option<f64>,
    p50: Option<f64>,
    p99: Option<f64>,
    longest_poll: f64,
}

impl<'a> AsyncRow<'a> {
    fn of(function: &'a AsyncFunction) -> Self {
        let AsyncFunction { calls, cancelled, polls, slow_polls, longest_poll, .. } = *function;
        let AsyncFunction { busy, suspended, ready, p50, p99, .. } = *function;
        let name = &function.function.name;
        Self {
            name,
            calls,
            cancelled,
            polls,
            slow_polls,
            busy,
            suspended,
            ready,
            p50,
            p99,
            longest_poll,
        }
    }
}

pub struct Analyses {
    futures: Futures,
    matrix: Matrix,
    balancer: Balancer,
    holders: Holders,
    io: Users,
    locks: LockSums,
    /// Of the threads, and of the tracks.
    slow_calls: [SlowCalls; 2],
}

impl Analyses {
    pub fn new(run: &Run) -> tau_analysis::Result<Self> {
        Ok(Self {
            futures: Futures::default(),
            matrix: Traffic::collector(),
            balancer: Balancer::new(run, &imbalance::Options::default())?,
            holders: memory::holders(),
            io: Users::default(),
            locks: LockSums::default(),
            slow_calls: [false, true]
                .map(|tracks| SlowCalls::new(Scope { tracks, ..Scope::default() })),
        })
    }

    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.futures.add(run, profile);
        self.matrix.add(run, profile);
        self.balancer.add(run, profile);
        self.holders.add(run, profile);
        self.io.add(run, profile);
        self.locks.add(run, profile);
        self.slow_calls.iter_mut().for_each(|calls| calls.add(run, profile));
    }

    /// Adds the parts and returns the findings. An analysis that does not apply to the run is skipped.
    /// `summaries` are in the first metric: that of the threads, then that of any tracks.
    pub fn finish(
        self,
        run: &Run,
        summaries: &[&Summary],
        devices: Option<&Devices>,
        parts: &mut Parts,
    ) -> Vec<Finding> {
        let summary = summaries[0];
        let mut findings: Vec<_> = hottest(summary).into_iter().chain(reported(summary)).collect();
        findings.extend(self.balancer.finish(run).ok().as_ref().and_then(uneven));
        if let Ok(futures) = self.futures.finish(run, summary) {
            parts.json("futures", &futures.functions.iter().map(AsyncRow::of).collect::<Vec<_>>());
            findings.extend(futures.blockers.first().map(blocking));
        }
        if let Ok(communication) = self.matrix.finish(run) {
            parts.json("matrix", &Traffic::from(communication));
        }
        if let Ok(held) = self.holders.finish(run) {
            parts.json("memory", &memory::spaces(&held));
            findings.extend(memory::finding(&held));
        }
        if let Ok(calls) = self.io.finish(run) {
            parts.json("io", &IoPart::of(&calls));
            findings.extend(io::findings(&calls).take(IO_FINDINGS));
        }
        let locks = self.locks.finish(run);
        parts.json("waiting", &Waiting::new(locks.as_ref(), summary, devices));
        findings.extend(locks.as_ref().and_then(waiting::finding));
        let slowest = (self.slow_calls.iter().zip(summaries))
            .filter_map(|(calls, summary)| calls.finish(run, summary, &Default::default()).ok());
        let functions = Vec::from_iter(slowest.flat_map(|answer| answer.functions));
        parts.json("slowest", &Vec::from_iter(functions.iter().map(Latency::of)));
        findings
    }
}

fn hottest(summary: &Summary) -> Option<Finding> {
    let figures =
        summary.timed().filter(|(_, e)| e.activity == Activity::Work).map(|(_, e)| &e.figures);
    let top = figures.max_by(|a, b| a.exclusive.total_cmp(&b.exclusive))?;
    let about = if top.uncertainty > 0.0 { "about " } else { "" };
    let calls = match top.count {
        Count::Exact => format!(" in {}", plural(top.calls, "call")),
        _ => String::new(),
    };
    let text = format!(
        "{} takes {} of the total by itself: {about}{}{calls}.",
        top.of.name,
        percent(top.exclusive / summary.overview.total),
        summary.overview.metric.show(top.exclusive),
    );
    (top.exclusive > 0.0).then(|| Finding::new("Hot spot", text, "tree", &top.of.name))
}

fn reported(summary: &Summary) -> impl Iterator<Item = Finding> {
    summary.findings().into_iter().map(|finding| {
        let (topic, view) = match finding.kind {
            FindingKind::Serial => ("Serial", "nodes"),
            FindingKind::Waiting => ("Waiting", "nodes"),
            FindingKind::Libraries => ("Libraries", "tree"),
            FindingKind::Io => ("I/O", "io"),
            FindingKind::Overhead => ("Overhead", "functions"),
        };
        let text = finding.text.strip_prefix(&format!("{topic}: ")).unwrap_or(&finding.text);
        Finding::new(topic, text.to_owned(), view, &finding.function.name)
    })
}

fn uneven(imbalance: &Imbalance) -> Option<Finding> {
    // A function that only one worker runs, such as `main`, matters only if it makes that one slow.
    let mut causes = imbalance.causes.iter().filter(|c| c.ran_on > 1 || imbalance.slow.is_some());
    let cause = causes.next().filter(|c| c.excess > NOTABLE_EXCESS * imbalance.max_work)?;
    let text = format!(
        "{} is uneven: up to {} against a mean of {}. The load balance is {:.2}.",
        cause.function.name,
        imbalance.metric.show(cause.max),
        imbalance.metric.show(cause.mean),
        imbalance.load_balance,
    );
    Some(Finding::new("Imbalance", text, "nodes", &cause.function.name))
}

fn blocking(blocker: &Blocker) -> Finding {
    let text = format!(
        "{} holds an async worker for up to {}; {} had {}.",
        blocker.function.name,
        time(blocker.longest),
        blocker.polled.name,
        plural(blocker.slow_polls, "slow poll"),
    );
    Finding::new("Blocking", text, "functions", &blocker.polled.name).with("tab", "async")
}

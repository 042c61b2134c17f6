//! Runs the analyses of async functions, messages and imbalance, and collects the overview's findings.

use serde::Serialize;
use tau_analysis::futures::{AsyncFunction, Blocker, Futures};
use tau_analysis::imbalance::{self, Balancer, Imbalance};
use tau_analysis::matrix::Matrix;
use tau_analysis::{Activity, FindingKind, Summary};
use tau_model::{LocationProfile, Run};
use tau_text::{percent, plural, time};

use crate::parts::{Finding, Parts, Traffic};

/// An uneven function is a finding if evening it out would save this share of the busiest worker's work.
const NOTABLE_EXCESS: f64 = 0.05;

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
}

impl Analyses {
    pub fn new(run: &Run) -> tau_analysis::Result<Self> {
        Ok(Self {
            futures: Futures::default(),
            matrix: Traffic::collector(),
            balancer: Balancer::new(run, &imbalance::Options::default())?,
        })
    }

    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.futures.add(run, profile);
        self.matrix.add(run, profile);
        self.balancer.add(run, profile);
    }

    /// Adds the parts and returns the findings. An analysis that does not apply to the run is skipped.
    pub fn finish(self, run: &Run, summary: &Summary, parts: &mut Parts) -> Vec<Finding> {
        let mut findings: Vec<_> = hottest(summary).into_iter().chain(reported(summary)).collect();
        findings.extend(self.balancer.finish(run).ok().as_ref().and_then(uneven));
        if let Ok(futures) = self.futures.finish(run, summary) {
            parts.json("futures", &futures.functions.iter().map(AsyncRow::of).collect::<Vec<_>>());
            findings.extend(futures.blockers.first().map(blocking));
        }
        if let Ok(communication) = self.matrix.finish(run) {
            parts.json("matrix", &Traffic::from(communication));
        }
        findings
    }
}

fn hottest(summary: &Summary) -> Option<Finding> {
    let figures =
        summary.timed().filter(|(_, e)| e.activity == Activity::Work).map(|(_, e)| &e.figures);
    let top = figures.max_by(|a, b| a.exclusive.total_cmp(&b.exclusive))?;
    let text = format!(
        "{} takes {} of the total by itself: {} in {}.",
        top.of.name,
        percent(top.exclusive / summary.overview.total),
        summary.overview.metric.show(top.exclusive),
        plural(top.calls, "call"),
    );
    (top.exclusive > 0.0).then(|| Finding::new("Hot spot", text, "tree", &top.of.name))
}

fn reported(summary: &Summary) -> impl Iterator<Item = Finding> {
    summary.findings().into_iter().map(|finding| {
        let (topic, view) = match finding.kind {
            FindingKind::Serial => ("Serial", "nodes"),
            FindingKind::Waiting => ("Waiting", "nodes"),
            FindingKind::Libraries => ("Libraries", "tree"),
            FindingKind::Io => ("I/O", "tree"),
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

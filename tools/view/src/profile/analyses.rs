//! The analyses besides the summary, and the findings of all, each with a view of its evidence.

use tau_analysis::futures::{Blocker, Futures};
use tau_analysis::imbalance::{self, Balancer, Imbalance};
use tau_analysis::matrix::Matrix;
use tau_analysis::{Activity, FindingKind, Summary};
use tau_model::{LocationProfile, Run};
use tau_text::{percent, plural, time};

use crate::parts::{Finding, Parts, Traffic};

/// An uneven function is a finding if evening it out would save this share of the most work.
const NOTABLE_EXCESS: f64 = 0.05;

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

    /// An analysis fails where the run has nothing for it, and then adds nothing.
    pub fn finish(self, run: &Run, summary: &Summary, parts: &mut Parts) -> Vec<Finding> {
        let mut findings: Vec<_> = hottest(summary).into_iter().chain(reported(summary)).collect();
        findings.extend(self.balancer.finish(run).ok().as_ref().and_then(uneven));
        if let Ok(futures) = self.futures.finish(run, summary) {
            parts.json("futures", &futures.functions);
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
            FindingKind::Overhead => ("Overhead", "functions"),
        };
        let text = finding.text.strip_prefix(&format!("{topic}: ")).unwrap_or(&finding.text);
        Finding::new(topic, text.to_owned(), view, &finding.function.name)
    })
}

fn uneven(imbalance: &Imbalance) -> Option<Finding> {
    // What only one worker does, such as `main`, is no fault unless that worker is the slower for it.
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

//! Runs the analyses that need only the profile.

use serde::Serialize;
use tau_analysis::futures::{AsyncFunction, Futures};
use tau_analysis::io::Users;
use tau_analysis::matrix::Matrix;
use tau_analysis::memory::Holders;
use tau_analysis::report::Devices;
use tau_analysis::slowest::SlowCalls;
use tau_analysis::waits::LockSums;
use tau_analysis::{Scope, Summary};
use tau_model::{LocationProfile, Run};

use super::io::IoPart;
use super::memory;
use super::slowest::Latency;
use super::waiting::Waiting;
use crate::parts::{Parts, Traffic};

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
    holders: Holders,
    io: Users,
    locks: LockSums,
    /// Of the threads, and of the tracks.
    slow_calls: [SlowCalls; 2],
}

impl Analyses {
    pub fn new() -> Self {
        Self {
            futures: Futures::default(),
            matrix: Traffic::collector(),
            holders: memory::holders(),
            io: Users::default(),
            locks: LockSums::default(),
            slow_calls: [false, true]
                .map(|tracks| SlowCalls::new(Scope { tracks, ..Scope::default() })),
        }
    }

    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.futures.add(run, profile);
        self.matrix.add(run, profile);
        self.holders.add(run, profile);
        self.io.add(run, profile);
        self.locks.add(run, profile);
        self.slow_calls.iter_mut().for_each(|calls| calls.add(run, profile));
    }

    /// Adds the parts. An analysis that does not apply to the run is skipped.
    /// `summaries` are in the first metric: that of the threads, then that of any tracks.
    pub fn finish(
        self,
        run: &Run,
        summaries: &[&Summary],
        devices: Option<&Devices>,
        parts: &mut Parts,
    ) {
        let summary = summaries[0];
        if let Ok(futures) = self.futures.finish(run, summary) {
            parts.json("futures", &futures.functions.iter().map(AsyncRow::of).collect::<Vec<_>>());
        }
        if let Ok(communication) = self.matrix.finish(run) {
            parts.json("matrix", &Traffic::from(communication));
        }
        if let Ok(held) = self.holders.finish(run) {
            parts.json("memory", &memory::spaces(&held));
        }
        if let Ok(calls) = self.io.finish(run) {
            parts.json("io", &IoPart::of(&calls));
        }
        let locks = self.locks.finish(run);
        parts.json("waiting", &Waiting::new(locks.as_ref(), summary, devices));
        let slowest = (self.slow_calls.iter().zip(summaries))
            .filter_map(|(calls, summary)| calls.finish(run, summary, &Default::default()).ok());
        let functions = Vec::from_iter(slowest.flat_map(|answer| answer.functions));
        parts.json("slowest", &Vec::from_iter(functions.iter().map(Latency::of)));
    }
}

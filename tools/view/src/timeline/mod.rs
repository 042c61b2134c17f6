//! The timeline: an index on disk, from which any window of any trace can be read quickly.
//!
//! It has two layers. That of the calls is made when a trace is opened. That of the messages, waits
//! and critical path needs further passes, so it is made when the page first asks for it.

mod arrows;
mod cache;
mod calls;
mod layer;
mod marks;
mod row;
mod store;
mod waits;

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use rustc_hash::FxHashSet;
use tau_analysis::waits::Open;
use tau_model::{ProcessState, Trace};
use tau_trace::{Reopen, Source, clocks};

use crate::parts::Parts;
use crate::profile::Overall;
use cache::Cache;
use layer::Layer;
#[cfg(test)]
pub use {calls::Outline, layer::RangeTotals, layer::Window, waits::WaitsPart};

/// Smaller traces are indexed too quickly to be worth a place in the cache.
const CACHED_EVENTS: u64 = 500_000;

/// A trace, indexed.
pub struct Timeline {
    source: Source,
    snapshot: Reopen,
    cache: Option<Cache>,
    calls: Layer,
    waits: OnceLock<Result<Layer>>,
}

impl Timeline {
    /// Indexes a trace, or finds its index in the folder `caches`. `snapshot` reads it again.
    ///
    /// `profile` makes the run's other parts meanwhile. They are kept with the index, since for
    /// some sources they too take a pass over the trace.
    pub fn open(
        source: Source,
        (snapshot, trace): (Reopen, Trace),
        caches: Option<&Path>,
        profile: impl FnOnce() -> Result<Overall>,
    ) -> Result<(Self, Parts)> {
        let is_over = trace.run.processes.iter().all(|p| p.state != ProcessState::Running);
        let caches = caches.filter(|_| is_over && trace.estimated_events >= CACHED_EVENTS);
        let cache = caches.and_then(|folder| Cache::of(folder, place_of(&source)?).ok());
        let mut made = None;
        let calls = cache::layer(cache.as_ref(), "calls", |mut out| {
            let (calls, profile) = std::thread::scope(|scope| {
                let calls = scope.spawn(|| {
                    let trace = aligned(trace, &snapshot)?;
                    calls::index(trace, &mut out).context("cannot write the timeline's index")
                });
                let profile = profile();
                (calls.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), profile)
            });
            let (mut calls, Overall { mut parts, mut problems, workers }) = (calls?, profile?);
            calls.mark_workers(&workers);
            let known: FxHashSet<_> = problems.iter().map(|problem| problem.text.clone()).collect();
            problems.extend(calls.problems.into_iter().filter(|new| !known.contains(&new.text)));
            parts.set_problems(&problems);
            parts.json("timeline", &calls.outline);
            Ok(Layer::finish(out, calls.outline.duration, calls.lanes, made.insert(parts))?)
        })?;
        let parts = made.map_or_else(|| calls.parts(), Ok)?;
        Ok((Self { source, snapshot, cache, calls, waits: OnceLock::new() }, parts))
    }

    /// Returns the parts `waits` and `LAYER/QUERY`. See [`Layer::answer`] for the queries.
    pub fn answer(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(match name.split_once('/').unwrap_or((name, "")) {
            ("calls", query) => self.calls.answer(query)?,
            ("waits", "") => self.waits()?.parts()?.get(name).map(Vec::from),
            ("waits", query) => self.waits()?.answer(query)?,
            _ => None,
        })
    }

    /// Adds the parts that a written file uses in place of queries.
    pub fn embed(&self, parts: &mut Parts) -> Result<()> {
        self.calls.embed("calls", parts)?;
        self.waits()?.embed("waits", parts)?;
        parts.append(self.waits()?.parts()?);
        Ok(())
    }

    fn waits(&self) -> Result<&Layer> {
        let index = |out| {
            // A job that still runs must be shown as it was at the snapshot.
            let is_running = |it: &tau_model::Process| it.state == tau_model::ProcessState::Running;
            let has_ended = !(self.snapshot)()?.run.processes.iter().any(is_running);
            let named = has_ended.then(|| self.source.snapshot_with_routines()).transpose()?;
            let open = named.as_ref().unwrap_or(&self.snapshot);
            waits::index(&self.source, open, self.calls.duration(), out)
        };
        let layer = self.waits.get_or_init(|| {
            cache::layer(self.cache.as_ref(), "waits", index)
                .or_else(|error| cache::layer(None, "waits", |out| waits::failed(&error, out)))
        });
        layer.as_ref().map_err(|error| anyhow!("cannot write the timeline's index: {error:#}"))
    }
}

/// Aligns the clocks of `trace`. If it is from several hosts, this takes an extra pass.
fn aligned(trace: Trace, open: Open<'_>) -> Result<Trace> {
    if clocks::needed(&trace.run) { Ok(clocks::align(trace).apply(open()?)) } else { Ok(trace) }
}

/// The trace's folder, or one of its files.
fn place_of(source: &Source) -> Option<&Path> {
    match source {
        Source::Run(path) | Source::Otf2(path) => Some(path),
        Source::Tau(files) => files.first().map(|file| file.as_path()),
    }
}

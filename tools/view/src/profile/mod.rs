//! The parts that come from a run's profile, which is read once, one location at a time.

mod analyses;
mod cells;
mod facts;
mod figures;
mod io;
mod memory;
mod slowest;
mod verdict;
mod waiting;

use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use tau_analysis::io::Users;
use tau_analysis::report::DeviceCollector;
use tau_analysis::verdict::{Judge, Traced};
use tau_analysis::{Scope, Summary};
use tau_model::{LocationId, LocationProfile, Problem, ProblemKind, ProfileReader, Run};

use crate::parts::Parts;
use analyses::Analyses;
use cells::Cells;
pub use facts::Facts;
pub use figures::Profile;
pub use io::IoPart;
pub use verdict::VerdictPart;
#[cfg(test)]
pub use {analyses::AsyncRow, memory::Space, slowest::Latency, waiting::Waiting};

/// A written file holds the full profiles of single threads until they come to this many rows.
const EMBEDDED_ROWS: usize = 50_000;

/// The part that says whether the run has only one location.
const SINGLE: &str = "single";

/// Whether the profile of the whole run is that of its only location, so that the page needs no other.
pub fn is_single(parts: &Parts) -> bool {
    parts.get(SINGLE) == Some(b"true")
}

/// What one pass over a run's profile gives.
pub struct Overall {
    pub parts: Parts,
    pub problems: Vec<Problem>,
    /// The locations whose time outside all timers is idle.
    pub workers: FxHashSet<LocationId>,
}

/// Makes the parts about the whole run, which is at `path`.
pub fn read(whole: &mut dyn ProfileReader, path: &Path) -> Result<Overall> {
    let scope = Scope::default();
    let mut reader = DeviceCollector::new(whole, &scope);
    let mut next = reader.next_profile();
    let reason = || reader.run().problems.first().map_or(String::new(), |p| format!(": {p}"));
    next.as_ref().with_context(|| format!("the run holds no profile{}", reason()))?;
    let mut threads = figures::summarizers(reader.run(), false)?;
    let mut tracks = figures::summarizers(reader.run(), true)?;
    let (mut cells, mut analyses) = (Cells::default(), Analyses::new());
    let mut judge = Judge::default();
    let mut workers = FxHashSet::default();
    while let Some(profile) = next {
        let run = reader.run();
        let own = if run.locations[profile.location].is_track { &mut tracks } else { &mut threads };
        own.iter_mut().for_each(|summarizer| summarizer.add(run, &profile));
        cells.add(&profile, own);
        analyses.add(run, &profile);
        judge.add(run, &profile);
        if profile.is_worker(run) {
            workers.insert(run.locations[profile.location].id);
        }
        drop(profile);
        next = reader.next_profile();
    }
    let devices = reader.finish(None);
    let run = whole.run();
    let threads = figures::finish(threads, run)?;
    let has_tracks = run.locations.iter().any(|location| location.is_track);
    let tracks = if has_tracks { figures::finish(tracks, run)? } else { Vec::new() };
    let firsts: Vec<&Summary> = threads.first().into_iter().chain(tracks.first()).collect();
    let summary = *firsts.first().context("the run holds no measurements")?;

    let mut parts = Parts::default();
    parts.json(SINGLE, &(run.locations.len() == 1));
    let verdict = judge.finish(run, summary, devices.as_ref(), || Traced::at(path));
    parts.json("summary", &VerdictPart::new(&verdict, &threads));
    analyses.finish(run, &firsts, devices.as_ref(), &mut parts);
    parts.json("run", &Facts::new(run, &firsts, cells.locations()));
    parts.json("profile", &threads.iter().map(Profile::of).collect::<Vec<_>>());
    parts.json("tracks", &tracks.iter().map(Profile::of).collect::<Vec<_>>());
    cells.write(&firsts, run.regions.len(), &mut parts);
    let partial = summary.overview.partial.iter().map(|partial| partial.sentence());
    let partial = partial.map(|text| Problem::new(ProblemKind::Partial, text));
    Ok(Overall { parts, problems: partial.chain(run.problems.iter().cloned()).collect(), workers })
}

fn add_thread(run: &Run, profile: &LocationProfile, parts: &mut Parts) -> Result<()> {
    let summaries = figures::alone(run, profile)?;
    let id = run.locations[profile.location].id;
    parts.json(format!("profile/{id}"), &summaries.iter().map(Profile::of).collect::<Vec<_>>());
    if !profile.allocations.is_empty() || !profile.space_allocations.is_empty() {
        let mut holders = memory::holders();
        holders.add(run, profile);
        if let Ok(held) = holders.finish(run) {
            parts.json(format!("memory/{id}"), &memory::spaces_of_thread(&held));
        }
    }
    if !profile.io.is_empty() {
        let mut users = Users::default();
        users.add(run, profile);
        if let Ok(calls) = users.finish(run) {
            parts.json(format!("io/{id}"), &IoPart::of_thread(&calls));
        }
    }
    Ok(())
}

/// The parts `profile/ID`, `memory/ID` and `io/ID`, if the run has a location with that id.
pub fn thread(reader: &mut dyn ProfileReader, id: &str) -> Result<Parts> {
    let mut parts = Parts::default();
    while let Some(profile) = reader.next_profile() {
        if reader.run().locations[profile.location].id.to_string() == id {
            add_thread(reader.run(), &profile, &mut parts)?;
            break;
        }
    }
    Ok(parts)
}

/// The same parts of as many locations as a file has room for.
pub fn threads(reader: &mut dyn ProfileReader) -> Result<Parts> {
    let (mut parts, mut rows) = (Parts::default(), 0);
    while rows < EMBEDDED_ROWS
        && let Some(profile) = reader.next_profile()
    {
        let run = reader.run();
        // Summing up a location takes time for each of the run's timers, even those not on it.
        let size = profile.rows.len() + profile.tree.len() + run.regions.len() / 4;
        rows += size * (run.metrics.len() - run.site_metrics.len());
        rows += profile.allocations.len() + profile.io.len();
        add_thread(run, &profile, &mut parts)?;
    }
    Ok(parts)
}

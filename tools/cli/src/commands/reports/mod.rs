//! The commands that answer from profiles.

mod args;
pub mod diff;
mod futures;
mod inlining;
mod io;
mod memory;
mod parallel;
mod report;
mod slowest;
mod summary;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use tau_analysis::{Scope, Summary};
use tau_model::{Problem, ProfileReader, Run};

use crate::common::print_problems;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say where a run's wall time went, and what to fix first
    Summary(summary::Args),
    /// Show where a run's time went
    Report(report::Args),
    /// Show who allocates memory, and who holds it
    Memory(memory::Args),
    /// Show the reads and writes of each file and function, and their usual faults
    Io(io::Args),
    /// Compare runs, and say which functions changed and how
    Diff(diff::Args),
    /// Show how evenly ranks or threads share the work, and why not
    Imbalance(parallel::Imbalance),
    /// Show what more threads or ranks gain, and which call paths stop gaining
    Scaling(parallel::Scaling),
    /// Find clusters of tiny functions that inlining would speed up
    Inlining(inlining::Args),
    /// Show how long single calls take, and what the slowest spent their time in
    Slowest(slowest::Args),
    /// Show the latency of async functions, and what blocks the workers
    Async(futures::Args),
    /// Show the messages between each pair of ranks
    Matrix(parallel::Matrix),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Summary(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Memory(args) => args.run(),
            Self::Io(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Imbalance(args) => args.run(),
            Self::Scaling(args) => args.run(),
            Self::Inlining(args) => args.run(),
            Self::Slowest(args) => args.run(),
            Self::Async(args) => args.run(),
            Self::Matrix(args) => args.run(),
        }
    }
}

/// Runs `analysis`, and returns its answer and the run's problems. If it fails, the problems are
/// printed at once, since they may be the reason.
fn read<T>(
    run: Option<&Path>,
    analysis: impl FnOnce(&mut dyn ProfileReader) -> tau_analysis::Result<T>,
) -> anyhow::Result<(T, Vec<Problem>)> {
    read_noting(run, analysis, |_| Vec::new())
}

/// Like [`read`], but adds `notes` about the options to the problems.
fn read_noting<T>(
    run: Option<&Path>,
    analysis: impl FnOnce(&mut dyn ProfileReader) -> tau_analysis::Result<T>,
    notes: impl FnOnce(&Run) -> Vec<Problem>,
) -> anyhow::Result<(T, Vec<Problem>)> {
    let mut reader = tau_input::open(run)?;
    let (answer, run) = (analysis(reader.as_mut()), reader.run());
    let answer = answer.inspect_err(|_| _ = print_problems(&run.problems));
    let answer = answer.with_context(|| format!("run {}", tau_text::safe(&run.id)))?;
    Ok((answer, [notes(run), run.problems.clone()].concat()))
}

/// Sums up several runs, and adds their problems to `problems`, each under its run's id.
fn measure_all(
    runs: &[PathBuf],
    scope: &Scope,
    problems: &mut Vec<Problem>,
) -> anyhow::Result<Vec<Summary>> {
    let measure = |path: &PathBuf| {
        let (summary, found) = read_noting(
            Some(path),
            |run| tau_analysis::diff::measure(run, scope),
            |run| scope.notes(run),
        )?;
        let named =
            |p: Problem| Problem { text: format!("{}: {}", summary.overview.run, p.text), ..p };
        problems.extend(found.into_iter().map(named));
        Ok(summary)
    };
    runs.iter().map(measure).collect()
}

//! The commands that answer from traces.

mod what_if;

use std::process::ExitCode;

use tau_analysis::waits::{Locks, Options, WhatIf};
use tau_model::{Run, runfile};
use tau_trace::Source;

use super::convert::watch::{Passes, Progress, during};
use crate::common::{Limit, Output, RunArg, duration};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show who waits for whom: on locks and channels, and with a trace on messages and tasks
    #[command(
        after_help = "Examples:\n  tau run -- ./app\n  tau waits\n  mpirun -np 4 tau run --trace -- ./app\n  tau waits"
    )]
    Waits(Common),
    /// Show the chain of work that set a traced run's length, and what would shorten it
    #[command(after_help = "Example:\n  tau critical-path --what-if 'Stencil::apply=4x'")]
    CriticalPath {
        #[command(flatten)]
        common: Common,
        /// Predict the run time with a function faster (f=4x), or offloaded with a latency for
        /// each call (f=10x+50us); may be repeated
        #[arg(long, value_name = "FUNCTION=CHANGE", value_parser = what_if::parse)]
        what_if: Vec<WhatIf>,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    limit: Limit,
    /// Take the clocks to agree within this time, and do not align them: 5us
    #[arg(long, value_name = "TIME", value_parser = duration)]
    clock_error: Option<u64>,
    #[command(flatten)]
    output: Output,
}

/// The answer of `tau waits` for a run that has no trace.
#[derive(serde::Serialize)]
struct Untraced<'a> {
    run: &'a str,
    locks: &'a Locks,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (Self::Waits(common) | Self::CriticalPath { common, .. }) = &self;
        let Common { run, limit, clock_error, output } = common;
        let top = limit.top(output.json);
        let path = tau_input::trace_or_default(run.path());
        let source = tau_trace::locate(&path)?;
        let mut locks = None;
        if let (Self::Waits(_), Source::Run(run)) = (&self, &source)
            && let Ok(mut reader) = tau_input::open(Some(run))
        {
            locks = tau_analysis::waits::locks(&mut *reader);
            locks.iter_mut().for_each(|locks| locks.keep_top(top));
            let Run { id, processes, problems, .. } = reader.run();
            let is_traced =
                processes.iter().any(|it| it.metadata(runfile::TRACE_FILE_KEY).is_some());
            if let Some(locks) = locks.as_ref().filter(|_| !is_traced) {
                return output.print(
                    "waits",
                    &Untraced { run: id, locks },
                    problems,
                    |out, width| tau_render::locks::write_untraced(locks, out, width),
                );
            }
        }
        let opening = Some(Progress::seconds("opening the trace"));
        let snapshot = during(None, opening, || Ok(source.snapshot_with_routines()?))?;
        let passes = Passes::default();
        let (open, progress) = (|| snapshot().map(|trace| passes.begin(trace)), passes.progress());
        let options = Options { clock_error: *clock_error, ..Options::default() };
        match &self {
            Self::Waits(_) => {
                let analyse = || Ok(tau_analysis::waits::waits(&open, &options, &mut |_| {})?);
                let mut waits = during(None, Some(progress), analyse)?;
                waits.keep_top(top);
                waits.overview.unseen = locks.as_mut().and_then(|it| it.unseen.take());
                waits.locks = locks;
                if let Some(run) = runfile::find_run(&path).filter(|_| !waits.causes.is_empty()) {
                    waits.name_untimed_code(&mut *tau_input::open(Some(&run))?);
                }
                output.print("waits", &waits, &waits.problems, |out, width| {
                    tau_render::waits::write_text(&waits, out, width)
                })
            }
            Self::CriticalPath { what_if, .. } => {
                if let Source::Run(run) = &source
                    && let Ok(mut reader) = tau_input::open(Some(run))
                    && let Some(unseen) = tau_analysis::Unseen::in_run(&mut *reader)
                {
                    anyhow::bail!(unseen.sentence("critical path or prediction"));
                }
                let analyse = || Ok(tau_analysis::waits::critical_path(&open, &options, what_if)?);
                let mut path = during(None, Some(progress), analyse)?;
                path.keep_top(top);
                output.print("critical-path", &path, &path.problems, |out, width| {
                    tau_render::critical_path::write_text(&path, out, width)
                })
            }
        }
    }
}

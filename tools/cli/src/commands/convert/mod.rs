//! The commands that write other tools' formats.

mod destination;
mod part;
pub(super) mod watch;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use tau_export::{FORMATS, Format};
use tau_model::{PROCESSES_WITH_METADATA, Problem, ProblemKind, ProfileReader, Run, Trace};
use tau_trace::Input;

use crate::common::{RunArg, print_problems};
use destination::Destination;
use part::Part;
use watch::Progress;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a run's trace or profile in another tool's format
    #[command(after_help = "Examples:
  tau convert --to otf2 -o run
  tau convert --to perfetto --nodes 15-20 --time 40s..42s --shortest 10us
  tau convert scorep-run/traces.otf2 --to text | less")]
    Convert(Convert),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Convert(convert) = self;
        if !convert.with_arguments {
            tau_model::secrets::withhold_arguments();
        }
        let problems = match convert.to.needs_trace() {
            true if convert.samples => {
                bail!("samples have no timeline: choose a format of profiles, such as folded")
            }
            true => convert.trace(),
            false => convert.profile(),
        };
        Ok(print_problems(&problems?))
    }
}

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    run: RunArg,
    /// The format to write
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = formats())]
    to: &'static Format,
    /// The file or folder to write, or - for standard output [default: standard output for
    /// listings; otherwise a name made from the run's]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// The metric for folded and speedscope, which hold only one [default: the first]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Write the samples, under their timers, in place of the measured profile
    #[arg(long)]
    samples: bool,
    /// Keep the program's arguments, which are otherwise left out of the output
    #[arg(long)]
    with_arguments: bool,
    #[command(flatten)]
    part: Part,
}

fn formats() -> impl TypedValueParser<Value = &'static Format> {
    let values = FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.help));
    PossibleValuesParser::new(values).try_map(|name| Format::named(&name).ok_or("unknown format"))
}

impl Convert {
    fn destination(&self, run: &Run) -> Result<Destination> {
        let path = self.output.clone().unwrap_or_else(|| self.to.default_output(&run.id));
        Destination::new(path, self.to, self.force)
    }

    fn trace(&self) -> Result<Vec<Problem>> {
        let opening = Some(Progress::seconds("opening the trace"));
        let (input, trace) = watch::during(None, opening, || self.part.of_trace(self.run.path()))?;
        let destination = self.destination(&trace.run)?;
        let (events, locations) = (trace.estimated_events, trace.streams.len());
        drop(trace);
        if destination.is_stored() {
            self.warn_if_huge(&input, events, locations)?;
        }
        let progress = Progress::events(input.events_read(), events.saturating_mul(self.to.passes));
        self.write(destination, progress, |destination| {
            Ok(match self.to.folder_entries {
                Some(_) => self.to.write_trace_folder(&input, &destination.staged())?,
                None => destination.fill(|out| self.to.write_trace_file(&input, out))?,
            })
        })
    }

    fn warn_if_huge(&self, input: &Input, mut events: u64, locations: usize) -> Result<()> {
        if self.part.needs_trace() && self.to.warning(events, locations).is_some() {
            let progress = Progress::events(input.events_read(), events).named("counting");
            events = watch::during(None, Some(progress), || Ok(input.count()?))?;
        }
        if let Some(warning) = self.to.warning(events, locations) {
            tell(format_args!(
                "warning: {warning}; --time, --nodes and --shortest make it smaller"
            ));
        }
        Ok(())
    }

    fn profile(&self) -> Result<Vec<Problem>> {
        let mut reader = match self.samples {
            true => self.part.of_samples(self.run.path())?,
            false => self.part.of_profile(self.run.path())?,
        };
        let metric = self.metric_index(reader.run())?;
        let destination = self.destination(reader.run())?;
        self.write(destination, reader.progress(), |destination| {
            self.to.write_profile(&mut reader, metric, &destination.staged())?;
            let mut problems = reader.finish()?;
            if let Some(add) = self.to.add_trace.filter(|_| !self.samples) {
                let mut more = self.add_trace(|trace| add(trace, &destination.staged()))?;
                more.retain(|problem| !problems.contains(problem));
                problems.append(&mut more);
            }
            Ok(problems)
        })
    }

    /// Gives the run's trace to `add`, or says why there is none.
    fn add_trace(&self, add: impl FnOnce(Trace) -> tau_model::Result<Run>) -> Result<Vec<Problem>> {
        // A run of ours has its own trace, whatever else is in `$TRACEDIR`.
        let given = self.run.path().map_or_else(tau_input::default_folder, Path::to_owned);
        let ours = tau_model::runfile::find_run(&given);
        Ok(match self.part.of_trace(ours.as_deref().or(self.run.path())) {
            Ok((_, trace)) => add(trace)?.problems,
            Err(error) => {
                vec![Problem::new(
                    ProblemKind::Note,
                    format!("only the profile is written: {error:#}"),
                )]
            }
        })
    }

    fn metric_index(&self, run: &tau_model::Run) -> Result<usize> {
        let Some(wanted) = &self.metric else { return Ok(run.default_metric) };
        let names: Vec<_> = run.metrics.iter().map(|metric| metric.name.as_str()).collect();
        tau_model::metrics::position(names.iter().copied(), wanted).with_context(|| {
            let within = match run.expected_nodes > Some(PROCESSES_WITH_METADATA as u32) {
                true => format!(" in its first {PROCESSES_WITH_METADATA} processes"),
                false => String::new(),
            };
            let known = names.join(", ");
            format!("the run has no metric {wanted:?}{within}, only {}", tau_text::safe(&known))
        })
    }

    /// Runs `write`, and puts what it made in place if it succeeds.
    fn write(
        &self,
        destination: Destination,
        progress: Progress,
        write: impl FnOnce(&Destination) -> Result<Vec<Problem>>,
    ) -> Result<Vec<Problem>> {
        let path = destination.path().to_owned();
        let progress = destination.is_stored().then_some(progress);
        let problems = watch::during(Some(destination.staging()), progress, || write(&destination))
            .map_err(|error| destination.explain(error))
            .and_then(|problems| destination.commit().map(|()| problems))
            .with_context(|| format!("cannot write {}", path.display()))?;
        if path != Path::new("-") && (self.output.is_none() || io::stderr().is_terminal()) {
            tell(format_args!("wrote {}", path.display()));
        }
        Ok(problems)
    }
}

fn tell(text: std::fmt::Arguments) {
    // A closed standard error is no reason to stop converting.
    let _ = writeln!(io::stderr(), "tau: {text}");
}

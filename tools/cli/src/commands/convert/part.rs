//! The part of a run that is converted.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use tau_model::{LocationProfile, Problem, ProfileReader, Run, Trace, groups};
use tau_trace::{Cut, Input};

use super::watch::Progress;
use crate::common::duration;

const NO_THREAD: &str = "the run has no thread among the chosen --nodes and --threads";

#[derive(clap::Args)]
#[command(next_help_heading = "Cutting")]
pub struct Part {
    /// Keep this span, counted from the first event: 40s..42s, ..1.5ms or 2min..
    #[arg(long, value_name = "FROM..TO", value_parser = span)]
    time: Option<Range<u64>>,
    /// Keep these nodes (MPI ranks): 0,15-20
    #[arg(long, visible_alias = "ranks", value_name = "RANGES", value_delimiter = ',', value_parser = numbers)]
    nodes: Vec<RangeInclusive<u32>>,
    /// Keep these threads of each node: 0-3
    #[arg(long, value_name = "RANGES", value_delimiter = ',', value_parser = numbers)]
    threads: Vec<RangeInclusive<u32>>,
    /// Keep the timers of these groups: io+field
    #[arg(long, value_name = "GROUPS")]
    groups: Option<String>,
    /// Leave out calls shorter than this: 10us
    #[arg(long, value_name = "TIME", value_parser = duration)]
    shortest: Option<u64>,
}

fn span(text: &str) -> Result<Range<u64>, String> {
    let (from, to) = text.split_once("..").ok_or("expected FROM..TO, such as 40s..42s")?;
    let end = |text: &str, open| if text.is_empty() { Ok(open) } else { duration(text) };
    let span = end(from, 0)?..end(to, u64::MAX)?;
    if span.is_empty() { Err("the span must end after it begins".to_owned()) } else { Ok(span) }
}

fn numbers(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let range = tau_model::ranges::parse(text).next().and_then(Result::ok);
    range.ok_or("expected a number, or a rising range such as 15-20")
}

impl Part {
    fn cut(&self) -> Cut {
        Cut {
            time: self.time.clone(),
            nodes: self.nodes.clone(),
            threads: self.threads.clone(),
            groups: self
                .groups
                .iter()
                .flat_map(|list| groups::split(list))
                .map(str::to_owned)
                .collect(),
            shortest: self.shortest.unwrap_or(0),
        }
    }

    /// Whether it cuts within threads.
    pub fn needs_trace(&self) -> bool {
        !self.cut().keeps_whole_threads()
    }

    /// This part of the trace at `path`, and a first pass over it. A cut that leaves nothing is an
    /// error, since it is most likely a mistake.
    pub fn of_trace(&self, path: Option<&Path>) -> Result<(Input, Trace)> {
        let input =
            Input::new(&tau_trace::locate(&tau_input::trace_or_default(path))?, self.cut())?;
        let trace = input.trace()?;
        ensure!(!trace.streams.is_empty(), NO_THREAD);
        self.check_groups(&trace.run)?;
        ensure!(self.time.is_none() || !input.is_empty()?, "nothing happens in the span of --time");
        Ok((input, trace))
    }

    fn check_groups(&self, run: &Run) -> Result<()> {
        let all = run.regions.iter().flat_map(|region| &region.groups).map(String::as_str);
        let known: BTreeSet<_> = all.chain([groups::DEFAULT]).collect();
        for group in self.cut().groups {
            if !known.iter().any(|known| groups::same(known, &group)) {
                let known = Vec::from_iter(known).join(", ");
                bail!("the trace has no group {group:?}, only {}", tau_text::safe(&known));
            }
        }
        Ok(())
    }

    /// This part of the samples at `path`, as a profile.
    pub fn of_samples(&self, path: Option<&Path>) -> Result<Chosen> {
        ensure!(!self.needs_trace(), "samples can be cut only by --nodes and --threads");
        let reader = Box::new(
            tau_samples::as_profile(&tau_samples::open(&tau_input::or_default(path))?)
                .into_reader(),
        );
        Ok(Chosen { reader, cut: self.cut(), read: Arc::default(), kept_any: false })
    }

    /// This part of the profile at `path`, which is made from the trace if the cut needs that.
    pub fn of_profile(&self, path: Option<&Path>) -> Result<Chosen> {
        let reader = match self.needs_trace() {
            true => {
                let trace = self.of_trace(path).context("cannot cut by time, group or duration")?.1;
                Box::new(tau_trace::fold(trace))
            }
            false => tau_input::open(path)?,
        };
        Ok(Chosen { reader, cut: self.cut(), read: Arc::default(), kept_any: false })
    }
}

/// The profiles of the chosen nodes and threads.
pub struct Chosen {
    reader: Box<dyn ProfileReader>,
    cut: Cut,
    read: Arc<AtomicU64>,
    kept_any: bool,
}

impl Chosen {
    pub fn progress(&self) -> Progress {
        Progress::threads(Arc::clone(&self.read))
    }

    /// The run's problems, once it has been read.
    pub fn finish(&self) -> Result<Vec<Problem>> {
        ensure!(self.kept_any || self.read.load(Relaxed) == 0, NO_THREAD);
        Ok(self.run().problems.clone())
    }
}

impl ProfileReader for Chosen {
    fn run(&self) -> &Run {
        self.reader.run()
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        loop {
            let profile = self.reader.next_profile()?;
            self.read.fetch_add(1, Relaxed);
            if self.cut.keeps_location(self.run().locations[profile.location].id) {
                self.kept_any = true;
                return Some(profile);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_have_units_and_may_be_open() {
        assert_eq!(span("40s..42s"), Ok(40_000_000_000..42_000_000_000));
        assert_eq!(span("..1.5ms"), Ok(0..1_500_000));
        assert_eq!(span("0..7ns"), Ok(0..7));
        assert_eq!(span("2min.."), Ok(120_000_000_000..u64::MAX));
        for bad in ["40s", "1..2", "2s..1s", "-1s..1s", "nans..1s", "1s..2parsecs"] {
            assert!(span(bad).is_err(), "{bad}");
        }
    }
}

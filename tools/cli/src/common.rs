//! The arguments and the output helpers that all commands share.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;
use tau_analysis::{Pattern, Scope};
use tau_model::{Problem, ProblemKind, setting};
use tau_text::Ranges;

/// The run that a command works on.
#[derive(clap::Args)]
pub struct RunArg {
    /// A run's folder, a folder whose newest run is meant, or a file of TAU's or Score-P's [default: $PROFILEDIR or .]
    #[arg(value_name = "RUN")]
    run: Option<PathBuf>,
}

impl RunArg {
    /// The path, if one was given.
    pub fn path(&self) -> Option<&Path> {
        self.run.as_deref()
    }
}

/// The heading in the help of the options that say which measurements count.
pub const SCOPE: &str = "Scope";

/// The ranks that count.
#[derive(clap::Args)]
pub struct NodesArg {
    /// Only these ranks, as in 0-3,8
    #[arg(long, visible_alias = "ranks", value_name = "RANGES", help_heading = SCOPE)]
    pub nodes: Option<Ranges>,
}

/// The part of a run that counts.
#[derive(clap::Args)]
pub struct Within {
    /// Its ranks.
    #[command(flatten)]
    pub ranks: NodesArg,
    /// Only these threads of each process
    #[arg(long, value_name = "RANGES", help_heading = SCOPE)]
    pub threads: Option<Ranges>,
    /// Only what ran inside this phase, or any other timer; * stands for any text
    #[arg(long, value_name = "NAME", help_heading = SCOPE)]
    pub phase: Option<Pattern>,
}

impl Within {
    /// That part of the run, in its default metric.
    pub fn scope(&self) -> Scope {
        let (nodes, threads) = (self.ranks.nodes.clone(), self.threads.clone());
        Scope { nodes, threads, phase: self.phase.clone(), ..Scope::default() }
    }
}

/// How many rows to give.
#[derive(clap::Args)]
pub struct Limit {
    /// Give at most this many rows [default: 20; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    pub top: Option<usize>,
    /// Give every row
    #[arg(long, conflicts_with = "top")]
    all: bool,
}

impl Limit {
    /// Whether small rows are left out, as they are by default in text.
    pub fn is_brief(&self, json: bool) -> bool {
        !(self.all || json)
    }

    /// The most rows to give, if there is a limit.
    pub fn top(&self, json: bool) -> Option<usize> {
        self.top.or(self.is_brief(json).then_some(20))
    }
}

/// The form of a command's answer.
#[derive(clap::Args)]
pub struct Output {
    /// Print JSON in a versioned shape
    #[arg(long)]
    pub json: bool,
    /// Shorten names to fit this many columns [default: the terminal's; no limit in a pipe]
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
}

impl Output {
    /// The number of columns that text should fit in, if there is a limit.
    pub fn width(&self) -> Option<usize> {
        let terminal = || terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        self.width.or_else(|| io::stdout().is_terminal().then(terminal).flatten())
    }

    /// Prints `answer` as JSON or through `text`, which is given the width, and then the problems.
    /// The status is 2 if the input was damaged, and 0 otherwise.
    pub fn print(
        &self,
        command: &str,
        answer: &impl Serialize,
        problems: &[Problem],
        text: impl FnOnce(&mut dyn Write, Option<usize>) -> io::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            tau_text::write_json(&mut out, command, answer, problems)?;
        } else {
            text(&mut out, self.width())?;
        }
        out.flush()?;
        Ok(print_problems(problems))
    }

    /// Like [`Self::print`], for a text whose heading names the unfinished or missing ranks.
    pub fn print_headed(
        &self,
        command: &str,
        answer: &impl Serialize,
        problems: &[Problem],
        text: impl FnOnce(&mut dyn Write, Option<usize>) -> io::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        let mut problems = problems.to_vec();
        problems.retain(|problem| self.json || problem.kind != ProblemKind::Partial);
        self.print(command, answer, &problems, text)
    }
}

/// Prints a run's problems on standard error, damage first. The status is 2 if there is damage, and
/// 0 otherwise.
pub fn print_problems(problems: &[Problem]) -> ExitCode {
    const SHOWN: usize = 20;
    let (damage, others): (Vec<_>, Vec<_>) =
        problems.iter().partition(|problem| problem.kind == ProblemKind::Damaged);
    let mut err = io::stderr().lock();
    // If standard error is closed, the exit status still reports the damage.
    for problem in damage.iter().chain(&others).take(SHOWN) {
        let _ = writeln!(err, "tau: {}", tau_text::safe(&problem.to_string()));
    }
    if problems.len() > SHOWN {
        let more = tau_text::plural((problems.len() - SHOWN) as u64, "more problem");
        let _ = writeln!(err, "tau: and {more}");
    }
    ExitCode::from(if damage.is_empty() { 0 } else { 2 })
}

/// Parses a time with its unit, such as `1.5ms`, into nanoseconds.
pub fn duration(text: &str) -> Result<u64, String> {
    let time = text.trim();
    setting::nanoseconds(time).or((time == "0").then_some(0)).ok_or_else(|| {
        format!("{text:?} is not a number with one of the units ns, us, ms, s, min, h and d")
    })
}

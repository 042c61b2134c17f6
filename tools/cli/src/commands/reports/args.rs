//! The arguments that several reports share.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use tau_analysis::{Pattern, Scope};
use tau_model::{Problem, setting};

use crate::common::{Limit, Output, SCOPE, Within};
use crate::environment::variable;

/// The options of every ranking of functions: its length, its format, and the part of the run.
#[derive(clap::Args)]
pub struct Ranking {
    #[command(flatten)]
    pub limit: Limit,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    within: Within,
    /// Subtract the estimated overhead [default: $TAU_COMPENSATE, or else as the run asked]
    #[arg(long, help_heading = SCOPE)]
    compensate: bool,
    /// Give times as measured
    #[arg(long, conflicts_with = "compensate", help_heading = SCOPE)]
    no_compensate: bool,
}

/// For the commands that can answer in any metric.
#[derive(clap::Args)]
pub struct MetricArg {
    /// Give figures in this metric [default: the run's first]
    #[arg(long, value_name = "NAME", help_heading = SCOPE)]
    pub metric: Option<String>,
}

/// For the commands that tell work from waiting.
#[derive(clap::Args)]
pub struct WaitingArg {
    /// Count this function as waiting, not work; may be repeated
    #[arg(long, value_name = "FUNCTION", help_heading = SCOPE)]
    pub waiting: Vec<Pattern>,
}

impl Ranking {
    /// Which measurements count, in the run's default metric.
    pub fn scope(&self) -> Scope {
        let asked = || setting::switch(&variable("TAU_COMPENSATE")?);
        let flag = (self.compensate || self.no_compensate).then_some(self.compensate);
        Scope { compensate: flag.or_else(asked), ..self.within.scope() }
    }

    pub fn is_brief(&self) -> bool {
        self.limit.is_brief(self.output.json)
    }

    pub fn top(&self) -> Option<usize> {
        self.limit.top(self.output.json)
    }

    /// Prints an answer as JSON or through `text`, and then its problems.
    pub fn print<T: Serialize>(
        &self,
        command: &str,
        (answer, problems): (T, Vec<Problem>),
        text: fn(&T, &mut dyn Write, Option<usize>) -> io::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        self.output
            .print_headed(command, &answer, &problems, |out, width| text(&answer, out, width))
    }
}

/// A parser that accepts each of a list of words, and gives the value listed with it.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(word, _)| word)).map(|word| {
        choices.iter().find(|(known, _)| *known == word).expect("clap admits only these words").1
    })
}

/// Parses `5%` or `5` into 0.05.
pub fn percentage(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    let share = number.filter(|number| number.is_finite() && *number >= 0.0).map(|n| n / 100.0);
    share.ok_or_else(|| "expected a percentage such as 5%".to_owned())
}

/// Parses a number above zero.
pub fn positive(text: &str) -> Result<f64, String> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| "expected a number above 0".to_owned())
}

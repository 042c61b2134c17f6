//! The arguments that several reports share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tau_report::show::Ranges;
use tau_report::{Pattern, Scope};

/// Which measurements count.
#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Give figures in this metric [default: the run's first]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Only these ranks, as in 0-3,8
    #[arg(long, visible_alias = "ranks", alias = "node", value_name = "RANGES")]
    nodes: Option<Ranges>,
    /// Only these threads of each process
    #[arg(long, alias = "thread", value_name = "RANGES")]
    threads: Option<Ranges>,
    /// Only what ran inside this phase, or any other timer; * stands for any text
    #[arg(long, value_name = "NAME")]
    phase: Option<Pattern>,
    /// Count this function as waiting, not work; may be repeated
    #[arg(long, value_name = "FUNCTION")]
    waiting: Vec<Pattern>,
    /// Subtract the estimated overhead [default: $TAU_COMPENSATE, or else as the run asked]
    #[arg(long)]
    compensate: bool,
    /// Give times as measured
    #[arg(long, conflicts_with = "compensate")]
    no_compensate: bool,
}

impl From<ScopeArgs> for Scope {
    fn from(args: ScopeArgs) -> Self {
        let ScopeArgs { metric, nodes, threads, phase, waiting, compensate, no_compensate } = args;
        let setting = std::env::var("TAU_COMPENSATE").ok().filter(|value| !value.is_empty());
        let flag = (compensate || no_compensate).then_some(compensate);
        let compensate = flag.or(setting.as_deref().map(tau_report::is_on));
        Self { metric, nodes, threads, phase, waiting, compensate, tracks: false }
    }
}

/// How many rows to give.
#[derive(clap::Args)]
pub struct Limit {
    /// Give at most this many rows [default: 20; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// Give every row
    #[arg(long, conflicts_with = "top")]
    all: bool,
}

impl Limit {
    /// Whether small rows are left out unasked, as they are for people.
    pub fn is_brief(&self, json: bool) -> bool {
        !(self.all || json)
    }

    pub fn top(&self, json: bool) -> Option<usize> {
        self.top.or(self.is_brief(json).then_some(20))
    }
}

/// Parses one of some words into its value.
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

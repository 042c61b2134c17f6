//! `tau io`.

use std::process::ExitCode;

use tau_analysis::Pattern;
use tau_analysis::io::{Options, Order, io};

use super::args::one_of;
use crate::common::{Limit, Output, RunArg, Within};

const ORDERS: &[(&str, Order)] =
    &[("time", Order::Time), ("bytes", Order::Bytes), ("calls", Order::Calls)];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau io
  tau io --sort bytes --by line
  tau io --file '*.csv'")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Only the files that have this in their names, where * stands for any text
    #[arg(long, value_name = "PATTERN")]
    file: Option<Pattern>,
    /// What to order the rows by
    #[arg(long, value_name = "KEY", value_parser = one_of(ORDERS), default_value = "time")]
    sort: Order,
    /// What a row of the callers is
    #[arg(long, value_parser = one_of(&[("function", false), ("line", true)]), default_value = "function")]
    by: std::primitive::bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    within: Within,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let options = Options {
            scope: self.within.scope(),
            file: self.file,
            order: self.sort,
            by_line: self.by,
            top: self.limit.top(self.output.json),
        };
        let (answer, problems) = super::read(self.run.path(), |run| io(run, &options))?;
        self.output.print_headed("io", &answer, &problems, |out, width| {
            tau_render::io::write_text(&answer, out, width)
        })
    }
}

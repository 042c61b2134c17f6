//! `tau memory`.

use std::process::ExitCode;

use tau_analysis::memory::{Options, Order, memory};

use super::args::{one_of, percentage};
use crate::common::{Limit, Output, RunArg, Within};

const ORDERS: &[(&str, Order)] = &[
    ("peak", Order::Peak),
    ("end", Order::End),
    ("growth", Order::Growth),
    ("allocated", Order::Allocated),
    ("allocations", Order::Allocations),
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau memory
  tau memory --sort allocations --by line
  tau memory --tree --sort end")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// What to order the rows by [default: peak; growth for a snapshot]
    #[arg(long, value_name = "KEY", value_parser = one_of(ORDERS))]
    sort: Option<Order>,
    /// What a row is
    #[arg(long, value_parser = one_of(&[("function", false), ("line", true)]), default_value = "function")]
    by: std::primitive::bool,
    /// Show the call paths, each with all that was allocated below it
    #[arg(long, conflicts_with = "by")]
    tree: bool,
    /// Leave smaller paths out of the tree [default: 1%; none with --all or --json]
    #[arg(long, value_name = "PERCENT", value_parser = percentage, requires = "tree")]
    min_share: Option<f64>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    within: Within,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let least = if self.limit.is_brief(self.output.json) { 0.01 } else { 0.0 };
        let options = Options {
            scope: self.within.scope(),
            order: self.sort,
            by_line: self.by,
            tree: self.tree.then(|| self.min_share.unwrap_or(least)),
            top: self.limit.top(self.output.json),
        };
        let (answer, problems) = super::read(self.run.path(), |run| memory(run, &options))?;
        self.output.print_headed("memory", &answer, &problems, |out, width| {
            tau_render::memory::write_text(&answer, out, width)
        })
    }
}

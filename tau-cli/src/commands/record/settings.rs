//! Turns options into the environment that the runtime reads.

use std::process::Command;

use anyhow::Result;

/// What to record besides the profile. A further group of options is a flattened field here, and
/// a line in [`apply`](Self::apply).
#[derive(clap::Args)]
pub struct Settings {
    /// Record a trace as well
    #[arg(long)]
    trace: bool,
    /// What to measure, as in TIME,CPU_TIME,instructions; `tau events` lists the names
    #[arg(long, value_name = "LIST")]
    metrics: Vec<String>,
}

impl Settings {
    /// Sets the variables that make `program` record what was asked for.
    pub fn apply(&self, program: &mut Command) -> Result<()> {
        program.env("TAU_PROFILE", "1");
        if self.trace {
            program.env("TAU_TRACE", "1");
        }
        if !self.metrics.is_empty() {
            program.env("TAU_METRICS", self.metrics.join(","));
        }
        Ok(())
    }
}

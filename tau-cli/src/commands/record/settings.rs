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
}

impl Settings {
    /// Sets the variables that make `program` record what was asked for.
    pub fn apply(&self, program: &mut Command) -> Result<()> {
        program.env("TAU_PROFILE", "1");
        if self.trace {
            program.env("TAU_TRACE", "1");
        }
        Ok(())
    }
}

//! Samples the programs of a plain build. Cargo starts each of them through this program, as its
//! "runner", so that the compiler and Cargo itself are not sampled.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;

use super::flags::Flags;
use super::say;
use crate::commands::samples::Outside;

/// The first argument that makes `cargo-tau` act as the runner.
pub const ARGUMENT: &str = "--run-with-samples";

/// Makes `cargo` run its programs with samples, or says why none can be taken. To find out, it
/// starts a trial sampler, which writes under `scratch`.
pub fn attach(cargo: &mut Command, flags: &Flags, scratch: &Path) -> Result<()> {
    match Outside::begin(|name| flags.setting(name), &scratch.join("trial"), 0) {
        Ok(trial) => {
            trial.finish(false);
            let runner = serde_json::to_string(&(std::env::current_exe()?, ARGUMENT))?;
            cargo.arg("--config").arg(format!("target.'cfg(all())'.runner={runner}"));
        }
        Err(error) => say(&format!("no samples can be taken either: {error:#}")),
    }
    Ok(())
}

/// Runs `command` as `tau run --sample` would.
pub fn run(command: &[OsString]) -> Result<ExitCode> {
    let words = ["tau", "run", "--quiet", "--sample", "--"].map(OsString::from);
    crate::Tau::parse_from(words.iter().chain(command)).command.run()
}

//! Runs a recorded program as a child, so that its run can be reported however it ends.

#[cfg(unix)]
mod signals;
#[cfg(unix)]
pub mod witness;

use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::environment::variable;

/// The id that all the processes of one command share: `TAU_RUN_ID`, or else a new one.
pub fn run_id() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    variable("TAU_RUN_ID").unwrap_or_else(|| format!("{}-{}", now.as_secs(), std::process::id()))
}

/// Runs a program to its end. Signals that are sent to us meanwhile go to the program.
///
/// If it is killed, the moment is noted in the newest run in `folder` that has it.
pub fn run(mut command: Command, folder: &Path) -> Result<ExitStatus> {
    let program = command.get_program().to_string_lossy().into_owned();
    #[cfg(unix)]
    let mut relay = signals::Relay::new(&mut command)?;
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    #[cfg(unix)]
    relay.to(child.id());
    let status = child.wait()?;
    if status.code().is_none() {
        tau_model::runfile::note_death(folder, child.id());
    }
    Ok(status)
}

/// The status that a shell would report: the program's own, or 128 and the signal that ended it.
fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// Ends as the program did: by the same signal, or else with the status returned. Shells and
/// launchers tell the two apart: Ctrl-C stops a script's loop only if the child dies of the signal.
pub fn end_as(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        signals::die_of(signal);
    }
    exit_code(status)
}

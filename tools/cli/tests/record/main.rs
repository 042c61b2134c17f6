//! Tests of `tau run` and `tau runs`, and of `pprof` on the runs that they leave.
#![cfg(unix)]

mod counters;
mod pprof;
mod run;
mod runs;
mod secrets;
mod slurm;

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tau_model::{Profile, runfile};
use tau_testkit::binary;

fn tau(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = tau_testkit::command(env!("CARGO_BIN_EXE_tau"), folder);
    command.args(arguments);
    command
}

/// `tau run` with these options on a small case of the heat example.
fn run_heat(folder: &Path, options: &[&str], steps: u32) -> Command {
    let mut command = tau(folder, &["run"]);
    command.args(options).arg("--").arg(binary("heat"));
    command.args([
        "--size=4",
        "--checkpoint-every=1000000",
        "--checkpoints=.",
        &format!("--steps={steps}"),
    ]);
    command
}

/// A heat run that goes on until this is dropped.
struct Endless(Child);

impl Endless {
    /// Starts run `id`, and waits until both its threads are at work.
    fn start(folder: &Path, id: &str) -> Self {
        let mut command = run_heat(folder, &["--quiet"], u32::MAX);
        let endless = Self(command.env("TAU_RUN_ID", id).stdout(Stdio::null()).spawn().unwrap());
        let (run, began) = (folder.join("tau-runs").join(id), Instant::now());
        let threads = |mut reader| Profile::collect(&mut reader).locations.len();
        while runfile::open_profile(&run).map_or(0, threads) < 2 {
            assert!(began.elapsed() < Duration::from_secs(120), "the run never began");
            std::thread::sleep(Duration::from_millis(20));
        }
        endless
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The exit status, standard output and standard error.
fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}

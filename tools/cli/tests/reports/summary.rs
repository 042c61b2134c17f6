//! `tau summary` on the planted programs in `bench/planted`, whose first advice must name the planted fault.
#![cfg(target_os = "linux")]

use std::path::Path;

use tau_testkit::{command, stdout_of, tool, workspace};

/// Runs the cases that `pattern` selects. Their savings depend on the machine's load, so only the
/// benchmark checks those.
fn check(folder: &str, pattern: &str) {
    let Some(python) = tool("python3") else { return };
    let top = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut script = command(python, top);
    script.arg(workspace().join("bench/planted.py")).args([env!("CARGO_BIN_EXE_tau"), folder]);
    let said =
        stdout_of(script.env("XDG_CACHE_HOME", top).args(["--advice-only", "--only", pattern]));
    said.lines().filter(|line| line.starts_with("SKIPPED")).for_each(tau_testkit::skip_outside_ci);
}

#[test]
fn the_first_advice_names_the_planted_fault() {
    check("planted", "/(hot|tiny-writes|opens|slow-input)$");
}

#[test]
#[ignore = "it takes a minute, and needs two idle cores"]
fn all_planted_faults_are_named_and_clean_programs_get_no_alarm() {
    check("planted-all", "");
}

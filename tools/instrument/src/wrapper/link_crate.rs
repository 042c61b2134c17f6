//! The crate `__tau`, through which instrumented crates reach the runtime.
//!
//! The runtime is built once for all programs, so what differs between builds is here. This file is
//! no module of the instrumenter: `link.rs` compiles it for each build.

use std::sync::OnceLock;

pub use tau::*;
#[cfg(with_mpi)]
use tau_mpi as _;

/// The runtime calls this to get the defaults of the settings that the environment does not set. If
/// it returns `None`, nothing is recorded, whatever the environment says.
#[unsafe(no_mangle)]
fn __tau_built_in_settings() -> Option<&'static str> {
    // The first call comes while the program is loaded, so no fork can find this half made.
    static SETTINGS: OnceLock<Option<String>> = OnceLock::new();
    let read = || settings_of_the_command().unwrap_or_default() + env!("BUILT_IN_SETTINGS");
    SETTINGS.get_or_init(|| (!is_part_of_the_build()).then(read)).as_deref()
}

/// The settings of the `cargo tau` command that this process runs under, if they did not reach it.
///
/// A test may start the package's program with an empty environment. That program must still join
/// the run, and must not leave files in the test's folder. So we look at its ancestors' environments.
fn settings_of_the_command() -> Option<String> {
    const MARK: &str = "CARGO_TAU_PLAN";
    if std::env::var_os(MARK).is_some() {
        return None;
    }
    let read = |path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned());
    let mut process = "self".to_owned();
    loop {
        let status = read(format!("/proc/{process}/status"))?;
        process = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned();
        let environment = read(format!("/proc/{process}/environ"))?;
        if environment.split('\0').any(|variable| variable.starts_with(MARK)) {
            let is_ours = |it: &&str| it.starts_with("TAU_") || it.starts_with("PROFILEDIR=");
            return Some(
                environment.split('\0').filter(is_ours).map(|it| format!("{it}\n")).collect(),
            );
        }
    }
}

/// Whether this process is a build script, runs procedural macros, or lists tests for nextest. They
/// all link instrumented crates and share the environment of the program that is to be measured.
fn is_part_of_the_build() -> bool {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
    name.starts_with("build_script_")
        || ["rustc", "rustdoc"].contains(&name.as_str())
        || std::env::var_os("NEXTEST").is_some() && std::env::args_os().any(|word| word == "--list")
}

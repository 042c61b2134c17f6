//! The crate `__tau`, through which instrumented crates reach the runtime.
//!
//! The runtime is built once for all programs, so what differs between builds is here. This file is
//! no module of the instrumenter: `link.rs` compiles it for each build.

pub use tau::*;
#[cfg(with_mpi)]
use tau_mpi as _;

/// The runtime calls this to get the defaults of the settings that the environment does not set. If
/// it returns `None`, nothing is recorded, whatever the environment says.
#[unsafe(no_mangle)]
fn __tau_built_in_settings() -> Option<&'static str> {
    (!is_part_of_the_build()).then_some(env!("BUILT_IN_SETTINGS"))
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

//! What a run records about its process and host.

use tau_model::secrets;

use crate::on::system::clock::{self, Source};
use crate::on::system::{os, settings, variables};

/// The metadata that is known at the start.
pub fn gather() -> Vec<(String, String)> {
    let [system, release, machine] = os::uname();
    let path =
        |path: std::io::Result<std::path::PathBuf>| path.unwrap_or_default().display().to_string();
    let arguments: Vec<_> = std::env::args_os().map(|a| a.to_string_lossy().into_owned()).collect();
    // How a library of `tau`'s was built says nothing about the program that has loaded it.
    let of_rust = |fact: &str| if cfg!(tau_prebuilt) { String::new() } else { fact.to_owned() };
    let facts = [
        ("Hostname", tau_system::host::name()),
        ("OS Name", system),
        ("OS Release", release),
        ("OS Machine", machine),
        ("CPU Type", os::cpu_type()),
        ("CPU Cores", os::cpu_count().to_string()),
        ("CWD", path(std::env::current_dir())),
        ("Executable", path(std::env::current_exe())),
        (secrets::COMMAND_LINE, secrets::command_line(&arguments)),
        ("pid", std::process::id().to_string()),
        ("Clock", clock_name().to_owned()),
        ("Compiler", of_rust(env!("TAU_COMPILER"))),
        ("Cargo Profile", of_rust(env!("TAU_CARGO_PROFILE"))),
        ("TAU Version", concat!("TAU for Rust ", env!("CARGO_PKG_VERSION")).to_owned()),
    ];
    let settings = variables::settings();
    let built_in = settings::built_in().map(|(name, value)| (name, value.to_owned()));
    let facts = facts.into_iter().chain(built_in).filter(|(_, value)| !value.is_empty());
    let all = facts.map(|(key, value)| (key.to_owned(), value)).chain(settings);
    let hide = |(key, value): (String, String)| {
        let value = secrets::hide(&key, &value).to_string();
        (key, value)
    };
    all.map(hide).collect()
}

fn clock_name() -> &'static str {
    match clock::source() {
        Source::Fenced => "cycle counter, fenced",
        Source::Fast => "cycle counter, fast",
        Source::System if clock::is_scripted() => "scripted",
        Source::System if settings::get().clock == Source::System => "system",
        Source::System => "system (the cycle counter cannot be trusted here)",
    }
}

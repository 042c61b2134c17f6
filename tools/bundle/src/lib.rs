//! The source of the runtime, its adapters and `libc`, which every installed copy of the tools
//! carries, so that it can build them with no network.
//!
//! This crate promises no Rust API.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use toml::{Table, Value};

/// Changes whenever the carried files do, to tell apart what is built from them.
pub const FINGERPRINT: &str = env!("FINGERPRINT");

/// The oldest Rust 1.x that builds the runtime.
pub const OLDEST_RUST: u32 = 88;

/// The package of the runtime.
pub const RUNTIME: &str = "tau-profiler";

/// The packages that need no crate but `libc`, and so can be built apart from any workspace.
pub const STANDALONE: [&str; 5] = [RUNTIME, "tau-mpi", "tau-c", "tau-preload", "tau-inject"];

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The name and the folder of each of our packages.
static PACKAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/packages.rs"));

fn folder_of(package: &str) -> Option<&'static str> {
    PACKAGES.iter().find(|(name, _)| *name == package).map(|(_, folder)| *folder)
}

/// Whether this is one of our packages that programs link.
pub fn has(package: &str) -> bool {
    folder_of(package).is_some()
}

/// The files in a folder of a package, such as `src`, by their paths from that folder.
pub fn files(package: &str, folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    let prefix = format!("{}/{folder}/", folder_of(package).unwrap_or(package));
    FILES.iter().filter_map(move |(path, contents)| Some((path.strip_prefix(&prefix)?, *contents)))
}

/// Writes a workspace of the [`STANDALONE`] packages into `top`. Files that are already right are
/// left alone, so that Cargo does not build them again.
pub fn extract(top: &Path) -> Result<()> {
    // Cargo would not notice that a module has moved while its old file is there.
    for (_, folder) in PACKAGES {
        for old in walkdir::WalkDir::new(top.join(folder)).into_iter().flatten() {
            let is_kept = |&(name, _): &(&str, _)| old.path().ends_with(name);
            if old.file_type().is_file() && !FILES.iter().any(is_kept) {
                fs::remove_file(old.path())?;
            }
        }
    }
    for &(name, contents) in FILES {
        let manifest = match name {
            "Cargo.toml" => Some(workspace_manifest(toml::from_slice(contents)?)),
            _ if name.ends_with("/Cargo.toml") => {
                Some(package_manifest(toml::from_slice(contents)?))
            }
            _ => None,
        };
        let manifest = manifest.map(|manifest| manifest.to_string());
        let (path, contents) =
            (top.join(name), manifest.as_ref().map_or(contents, String::as_bytes));
        if !fs::read(&path).is_ok_and(|old| old == contents) {
            fs::create_dir_all(path.parent().unwrap_or(top))
                .and_then(|()| fs::write(&path, contents))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(())
}

/// A Cargo command for a release build of the workspace in `top`, into `top/target`.
///
/// We are called from inside other builds, and what we build is shared by many programs. So the
/// command takes no flag, wrapper or profile from the environment or from Cargo's configuration.
///
/// It has a Cargo home of its own, since the Cargo that waits for us may hold the lock of the
/// user's: version 1.88 keeps it for a whole build if another Cargo was running at its start.
pub fn cargo(subcommand: &str, top: &Path, rustc: &OsStr, flags: &[String]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args([subcommand, "--quiet", "--offline", "--release"]);
    cargo.current_dir(top).stdin(Stdio::null());
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("CARGO_") {
            cargo.env_remove(name);
        }
    }
    cargo.env("CARGO_HOME", top.join("home"));
    cargo.env("RUSTC", rustc).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).envs([
        ("RUSTC_WRAPPER", ""),
        ("RUSTC_WORKSPACE_WRAPPER", ""),
        ("CARGO_TARGET_DIR", "target"),
        ("CARGO_BUILD_BUILD_DIR", "target"),
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3"),
        ("CARGO_PROFILE_RELEASE_PANIC", "unwind"),
        ("CARGO_PROFILE_RELEASE_LTO", "false"),
        ("CARGO_PROFILE_RELEASE_DEBUG", "false"),
        ("CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS", "false"),
        ("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "false"),
    ]);
    cargo
}

/// Our workspace's manifest, with only the standalone members and with the carried `libc`.
fn workspace_manifest(mut manifest: Table) -> Table {
    manifest.remove("profile");
    if let Some(Value::Table(workspace)) = manifest.get_mut("workspace") {
        let members: Vec<_> = STANDALONE.into_iter().filter_map(folder_of).collect();
        workspace.insert("members".into(), members.into());
        workspace.insert("exclude".into(), vec!["libc"].into());
        workspace.remove("default-members");
        workspace["dependencies"]["libc"] = toml::toml! { path = "libc" }.into();
    }
    manifest
}

/// A package's manifest without what refers to files that are not carried, and for an rlib only.
fn package_manifest(mut manifest: Table) -> Table {
    for key in ["dev-dependencies", "test", "bench", "example"] {
        manifest.remove(key);
    }
    if let Some(Value::Table(library)) = manifest.get_mut("lib") {
        library.remove("crate-type");
    }
    // The readers of other tools' files need crates that Cargo would look for even while they are off.
    if let Some(Value::Array(needs)) =
        manifest.get_mut("features").and_then(|features| features.get_mut("import"))
    {
        let needs = std::mem::take(needs);
        if let Some(Value::Table(dependencies)) = manifest.get_mut("dependencies") {
            dependencies.retain(|name, _| !needs.contains(&format!("dep:{name}").into()));
        }
    }
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_takes_its_locks_in_its_own_folder() {
        let top = tempfile::tempdir().unwrap();
        let manifest = "[workspace]\n[package]\nname = 'empty'\n[lib]\npath = 'lib.rs'";
        fs::write(top.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(top.path().join("lib.rs"), "").unwrap();
        tau_testkit::stdout_of(&mut cargo("build", top.path(), "rustc".as_ref(), &[]));
        assert!(top.path().join("home/.package-cache-mutate").exists());
    }

    #[test]
    fn a_file_that_is_no_longer_carried_is_removed() {
        let top = tempfile::tempdir().unwrap();
        let old = top.path().join("tau-core/src/moved.rs");
        extract(top.path()).unwrap();
        fs::write(&old, "").unwrap();
        extract(top.path()).unwrap();
        assert!(!old.exists() && old.with_file_name("lib.rs").exists());
    }

    #[test]
    fn every_build_script_is_carried() {
        for (_, folder) in PACKAGES {
            let script = format!("{folder}/build.rs");
            let is_carried = FILES.iter().any(|(path, _)| *path == script);
            assert_eq!(is_carried, tau_testkit::workspace().join(&script).exists(), "{script}");
        }
    }
}

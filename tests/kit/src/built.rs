//! Finds the workspace's own programs and C libraries, and makes sure that they are up to date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use crate::{stdout_of, workspace};

/// The folder of the running test's build profile, such as `target/debug`.
fn profile_folder() -> PathBuf {
    let test = env::current_exe().expect("the test's own path");
    test.ancestors().nth(2).expect("tests run from target/PROFILE/deps").to_owned()
}

/// The path of one of the workspace's programs. The first call builds it, if it is missing or out
/// of date.
pub fn binary(name: &str) -> PathBuf {
    // Cargo has already built the programs of the test's own package, and names them in variables.
    if let Some(path) = env::var_os(format!("CARGO_BIN_EXE_{name}")) {
        return path.into();
    }
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let folder = profile_folder();
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(name) {
        build(name, &folder);
        built.insert(name.to_owned());
    }
    folder.join(name)
}

fn build(name: &str, folder: &Path) {
    let profile = folder.file_name().expect("the profile's name");
    let mut cargo = Command::new(env!("CARGO"));
    // These flags select the same features as `cargo test --workspace`, so that nothing is built
    // twice. `--examples` is there because it makes Cargo count the dev-dependencies' features.
    cargo.current_dir(workspace()).args(["build", "--workspace", "--examples", "--bin", name]);
    cargo.arg("--profile").arg(if profile == "debug" { "dev".as_ref() } else { profile });
    stdout_of(cargo.arg("--target-dir").arg(folder.parent().expect("the target folder")));
}

/// The path of a C library of the workspace, such as `libtau_c.so`.
///
/// # Panics
///
/// If the test's package neither is the library's nor depends on it. Only then does Cargo rebuild
/// the library together with the test.
pub fn library(name: &str) -> PathBuf {
    let stem = name.strip_prefix("lib").and_then(|name| name.split('.').next());
    let package = stem.expect("a library's file name").replace('_', "-");
    // Cargo sets this variable for the tests that it runs.
    if let Some(folder) = env::var_os("CARGO_MANIFEST_DIR") {
        let manifest = fs::read_to_string(Path::new(&folder).join("Cargo.toml"));
        let is_named = manifest.expect("the package's manifest").lines().any(|line| {
            line == format!("name = {package:?}") || line.split([' ', '.']).next() == Some(&package)
        });
        assert!(
            is_named,
            "{name} could be stale: add {package} to this package's dev-dependencies"
        );
    }
    profile_folder().join("deps").join(name)
}

//! CUDA, NVTX and Kokkos under a plain `tau run`. `scripts/gpu` checks CUDA on a real device.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod cuda;
mod ranges;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tau_testkit::{command, stdout_of};

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gpu").join(name)
}

fn tau(folder: &Path) -> Command {
    let mut tau = command(env!("CARGO_BIN_EXE_tau"), folder);
    tau.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu-cache"));
    tau
}

fn json(folder: &Path, words: &str) -> Value {
    serde_json::from_str(&stdout_of(tau(folder).args(words.split(' ')).arg("--json"))).unwrap()
}

/// The item of a list that has this `name`.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().into_iter().flatten().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

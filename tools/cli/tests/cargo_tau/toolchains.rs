//! The oldest Rust that the runtime builds with, and one that is older. `.ci/run` installs both.

use std::process::Command;

use crate::project::{Project, calls};

const FILES: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2021"

[features]
parallel = ["dep:rayon"]

[dependencies]
rayon = { version = "1", optional = true }
//- ws/src/main.rs
#[inline(never)]
fn work(steps: u64) -> u64 {
    (0..steps).fold(1, |state, i| std::hint::black_box(state ^ i))
}

#[allow(dead_code)]
async fn needs_the_attribute() {}

fn main() {
    #[cfg(feature = "parallel")]
    rayon::join(|| work(1), || work(2));
    work(std::env::args().nth(1).unwrap().parse().unwrap());
}
"#;

/// `cargo tau LINE` with Rust `version`, or `None`, said aloud, where that is not installed.
fn with_rust(version: &str, project: &Project, line: &str) -> Option<String> {
    let folder = tau_testkit::tool(&format!("rustc-{version}"))?.canonicalize().unwrap();
    let mut command: Command = project.cargo_tau(line);
    command.env("RUSTC", &folder).env("CARGO", folder.with_file_name("cargo"));
    let output = command.env_remove("LD_LIBRARY_PATH").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    Some(stderr)
}

#[test]
fn the_oldest_rust_builds_the_runtime_and_its_adapters() {
    let (project, version) = (Project::new(FILES), format!("1.{}", tau_bundle::OLDEST_RUST));
    let Some(stderr) = with_rust(&version, &project, "run --features parallel --mpi 1") else {
        return;
    };
    assert!(!stderr.contains("built as it is"), "{stderr}");
    let profile = project.latest_run();
    assert_eq!(calls(&profile)["sim::work"], 3);
    let metadata = &profile.run.processes[0].metadata;
    assert!(metadata.iter().any(|(_, value)| value.starts_with(&format!("rustc {version}"))));
}

#[test]
#[cfg(target_os = "linux")]
fn an_older_rust_gets_samples_of_the_plain_build() {
    let Some(stderr) = with_rust("1.80", &Project::new(FILES), "run --release 1000000000") else {
        return;
    };
    assert!(stderr.contains("timers need Rust 1.88 and this is 1.80"), "{stderr}");
    if stderr.contains("no samples can be taken") {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    let is_the_line = |line: &str| line.contains("sim::work") && line.contains("src/main.rs:3");
    assert!(stderr.lines().any(is_the_line) && !stderr.contains("cargo::"), "{stderr}");
}

//! The oldest Rust that the runtime builds with, one that is older, and another target. `.ci/run`
//! installs them.

use std::process::Command;

use tau_testkit::{stdout_of, tool};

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
    let folder = tool(&format!("rustc-{version}"))?.canonicalize().unwrap();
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
    let is_the_line = |line: &str| line.contains("sim::work") && line.contains("src/main.rs:2");
    assert!(stderr.lines().any(is_the_line) && !stderr.contains("cargo::"), "{stderr}");
}

#[test]
#[ignore = "slow: scripts/slow runs it"]
fn a_program_for_another_processor_is_timed() {
    const TARGET: &str = "aarch64-unknown-linux-gnu";
    let Some(_) = tool("qemu-aarch64").and(tool("aarch64-linux-gnu-gcc")) else { return };
    let project = Project::new(include_str!("projects/places.txt"));
    let version = stdout_of(&mut project.command("rustc", "--version"));
    let cache = std::env::var_os("XDG_CACHE_HOME").map(Into::into);
    let cache = cache.unwrap_or(std::env::home_dir().unwrap().join(".cache"));
    let sysroot = cache.join(format!("tau-ci/rust-{}", version.split(' ').nth(1).unwrap()));
    if !sysroot.join("lib/rustlib").join(TARGET).exists() {
        return tau_testkit::skip("`.ci/platforms aarch64` has not built the standard library");
    }
    project.write(&format!(
        "//- ws/.cargo/config.toml\n[target.{TARGET}]\nlinker = 'aarch64-linux-gnu-gcc'\n\
        runner = 'qemu-aarch64 -L /usr/aarch64-linux-gnu'\nrustflags = ['--sysroot', {sysroot:?}]\n"
    ));
    let (stdout, stderr) = project.expect(&format!("run --target {TARGET}"), 0);
    assert!(stderr.contains("in 2 crates timed") && !stderr.contains("built as it is"), "{stderr}");
    assert_eq!(stdout, stdout_of(&mut project.command(env!("CARGO"), "run -q")));
    assert_eq!(calls(&project.latest_run())["old::a"], 1);
}

/// Targets with musl link like this by default.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow: scripts/slow runs it"]
fn a_statically_linked_program_is_timed() {
    let project = Project::new(FILES);
    let host = stdout_of(&mut project.command("rustc", "--print host-tuple"));
    project
        .write("//- ws/.cargo/config.toml\nbuild.rustflags = ['-Ctarget-feature=+crt-static']\n");
    let (_, stderr) = project.expect(&format!("run --target {} -- 1000", host.trim()), 0);
    assert!(!stderr.contains("built as it is"), "{stderr}");
    assert_eq!(calls(&project.latest_run())["sim::work"], 1);
}

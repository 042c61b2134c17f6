//! Samples in an unedited release build.
#![cfg(target_os = "linux")]

use crate::project::Project;

const FILES: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"

[profile.release]
strip = true
//- ws/src/main.rs
fn work(steps: u64) -> u64 {
    (0..steps).fold(1, |state, i| std::hint::black_box(state ^ i))
}

fn main() {
    work(std::env::args().nth(1).unwrap().parse().unwrap());
}
"#;

#[test]
fn samples_open_a_function_up_into_its_lines() {
    let (_, stderr) = Project::new(FILES).expect("run --release --sample 1000000000", 0);
    if stderr.contains("CPU_TIME is not sampled") {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    let is_the_line = |line: &str| line.contains("sim::work") && line.contains(" src/main.rs:2");
    assert!(stderr.lines().any(is_the_line), "{stderr}");
}

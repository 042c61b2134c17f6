//! Work that an unedited program hands to rayon.

use crate::project::{Project, calls, paths_to};

const FILES: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"

[dependencies]
rayon = "1"
//- ws/src/main.rs
#![deny(warnings)]
use rayon::prelude::*;

fn cell(n: u64) -> u64 {
    std::hint::black_box(n)
}

fn iterates() -> Vec<(usize, u64)> {
    (0..200_u32).into_par_iter().map(|n| cell(n.into())).enumerate().collect()
}

fn joins() -> (u64, u64) {
    rayon::join(|| cell(1), || cell(2))
}

fn scopes() {
    rayon::scope(|scope| (0..4).for_each(|n| scope.spawn(move |_| _ = cell(n))));
}

fn main() {
    println!("{} {:?} {:?}", iterates().len(), joins(), scopes());
}
"#;

#[test]
fn rayons_work_appears_under_its_launcher() {
    let project = Project::new(FILES);
    let (stdout, stderr) = project.expect("run", 0);
    assert_eq!(stdout, "200 (1, 2) ()\n");
    assert!(!stderr.contains("built as it is"), "{stderr}");
    let profile = project.latest_run();
    assert_eq!(calls(&profile)["sim::cell"], 206);
    let paths = paths_to(&profile, "sim::cell");
    let launchers = ["sim::iterates", "sim::joins", "sim::scopes"];
    assert!(
        launchers.iter().all(|launcher| paths.iter().any(|path| path.contains(launcher))),
        "{paths:?}"
    );
    assert!(
        paths.iter().all(|path| launchers.iter().any(|launcher| path.contains(launcher))),
        "{paths:?}"
    );
}

//! Work that an unedited program hands to rayon or tokio.

use tau_analysis::{SummaryOptions, summarize};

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
    rayon::join(|| cell(1), || cell(column!().into()))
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
    assert_eq!(stdout, "200 (1, 37) ()\n");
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

const SLEEPER: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"

[dependencies]
tokio = { version = "1", features = ["macros", "rt", "time"] }
//- ws/src/main.rs
#![deny(warnings)]

async fn nap() {
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
}

/// Only waits.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tokio::spawn(nap()).await?;
    Ok(())
}

#[tokio::test]
async fn naps() {
    nap().await;
}
"#;

#[test]
fn the_wait_of_an_executor_is_not_work() {
    let project = Project::new(SLEEPER);
    for (command, entry) in [("run", "sim::main"), ("test -- --test-threads 2", "sim::naps")] {
        let (_, stderr) = project.expect(command, 0);
        assert!(!stderr.contains("built as it is"), "{stderr}");
        let profile = project.latest_run();
        assert_eq!(calls(&profile)[entry], 1);
        assert!(paths_to(&profile, "sim::nap")[0].contains(&entry));
        // Only a reader that names native frames can tell that the executor's futex wait is idle.
        let mut named = tau_input::open(Some(&project.folder.join("target/tau"))).unwrap();
        let summary = summarize(&mut *named, &SummaryOptions::default()).unwrap();
        let index = summary.find(&entry.into()).unwrap();
        // A busy machine lengthens the sleep and the polls alike, so only their order is certain.
        let (polls, idle) = (summary.entries[index].figures.inclusive, summary.overview.idle);
        assert!(idle > 0.5e9 && polls < idle, "{stderr}");
    }
}

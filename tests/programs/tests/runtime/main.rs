//! Runs the programs in `src/bin`, and checks the files that they write.

mod accounting;
mod adapters;
mod api;
mod bounds;
mod builds;
#[cfg(target_os = "linux")]
mod counters;
mod counting;
#[cfg(target_os = "linux")]
mod event_names;
mod futures;
mod kills;
#[cfg(target_os = "linux")]
mod launchers;
mod metrics;
mod output;
mod processes;
mod selection;
mod settings;
mod slowest;
#[cfg(target_os = "linux")]
mod stepping;
#[cfg(target_os = "linux")]
mod survival;
mod traces;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use proptest::test_runner::{Config, RngSeed};
use tau_model::{LocationProfile, Measure, Profile, ROOT_NAME, Totals, runfile};
use tau_testkit::TempDir;

const SCENARIO: &str = env!("CARGO_BIN_EXE_scenario");
const ALLOCATOR: &str = env!("CARGO_BIN_EXE_allocator");
const EVERYTHING: &str = "TAU_PROFILE=1";

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_time: 10_000,
        ..Config::default()
    }
}

/// The command that runs a scenario. `arguments` and the `NAME=value` settings are separated by
/// spaces.
fn scenario(folder: &Path, arguments: &str, settings: &str) -> Command {
    program(SCENARIO, folder, arguments, settings)
}

fn program(path: &str, folder: &Path, arguments: &str, settings: &str) -> Command {
    let mut command = tau_testkit::command(path, folder);
    command.args(arguments.split_whitespace());
    command.envs(settings.split_whitespace().filter_map(|setting| setting.split_once('=')));
    command
}

/// A scenario that has run in a folder of its own.
struct Ran {
    folder: TempDir,
    output: Output,
}

impl Ran {
    fn any_status(arguments: &str, settings: &str) -> Self {
        let folder = tau_testkit::scratch();
        let output = scenario(folder.path(), arguments, settings).output().unwrap();
        Self { folder, output }
    }

    #[track_caller]
    fn new(arguments: &str, settings: &str) -> Self {
        let ran = Self::any_status(arguments, settings);
        assert!(ran.output.status.success(), "{}: {}", ran.output.status, ran.stderr());
        ran
    }

    fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).trim().to_owned()
    }

    fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    fn run_folder(&self) -> PathBuf {
        runfile::find_run(self.folder.path()).expect("a run")
    }

    fn profile(&self) -> Profile {
        read(self.folder.path())
    }
}

/// The newest profile in a folder. Whatever happened, each thread's times must add up.
fn read(folder: &Path) -> Profile {
    let run = runfile::find_run(folder).expect("a run");
    let profile = Profile::collect(&mut runfile::open_profile(&run).unwrap());
    for location in &profile.locations {
        let whole = time(&location.rows[0].totals).inclusive;
        let parts: f64 = location.rows.iter().map(|row| time(&row.totals).exclusive).sum();
        assert_eq!(profile.run.region(location.rows[0].region).name, ROOT_NAME);
        assert!((parts - whole).abs() <= whole * 1e-9, "{parts} != {whole}");
    }
    profile
}

fn time(totals: &Totals) -> Measure {
    totals.measures[0]
}

/// The rows of some threads, added up by name.
fn rows_of(profile: &Profile, locations: &[LocationProfile]) -> BTreeMap<String, Totals> {
    let mut rows = BTreeMap::<_, Totals>::new();
    for row in locations.iter().flat_map(|location| &location.rows) {
        *rows.entry(profile.run.region(row.region).name.clone()).or_default() += &row.totals;
    }
    rows
}

fn rows(profile: &Profile) -> BTreeMap<String, Totals> {
    rows_of(profile, &profile.locations)
}

/// One thread's tree, a node to a line: its path below the root, calls, exclusive and inclusive.
fn tree(profile: &Profile, location: usize) -> Vec<String> {
    let nodes = &profile.locations[location].tree;
    let mut paths: Vec<String> = Vec::new();
    for node in nodes {
        let name = &profile.run.region(node.region).name;
        paths.push(match node.parent {
            None | Some(0) => name.clone(),
            Some(parent) => format!("{}/{name}", paths[parent as usize]),
        });
    }
    let line = |(path, node): (&String, &tau_model::TreeNode)| {
        let Measure { inclusive, exclusive } = time(&node.totals);
        format!("{path} {} {exclusive} {inclusive}", node.totals.calls)
    };
    paths.iter().zip(nodes).skip(1).map(line).collect()
}

/// The names in a folder, in order.
fn listing(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != tau_system::launcher::steps::CLAIMS);
    names.sort();
    names
}

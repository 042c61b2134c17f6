//! A project on disk, made from a text that holds its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tau_model::division::{BLOCKED, OVERHEAD};
use tau_model::{Profile, runfile};
use tau_testkit::{TempDir, stdout_of};

pub struct Project {
    scratch: TempDir,
    /// The folder `ws`, where commands run.
    pub folder: PathBuf,
}

impl Project {
    /// In `files`, a line `//- PATH` starts each file.
    pub fn new(files: &str) -> Self {
        // Paths with spaces and quotes must survive manifests and scripts.
        let scratch = TempDir::with_prefix("it's a project").unwrap();
        let project = Self { folder: scratch.path().canonicalize().unwrap().join("ws"), scratch };
        project.write(files);
        project
    }

    pub fn write(&self, files: &str) {
        for file in files.split("//- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            let path = self.scratch.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.replace("CHECKOUT", tau_testkit::workspace().to_str().unwrap()))
                .unwrap();
        }
    }

    /// A command whose arguments are the words of `line`.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = tau_testkit::command(program, &self.folder);
        for name in ["CARGO_TARGET_DIR", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_TERM_COLOR"]
        {
            command.env_remove(name);
        }
        // All the tests share one build of the runtime, as a user's workspaces do.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").args(line.split(' '));
        command
    }

    pub fn cargo_tau(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-tau"), &format!("tau {line}"))
    }

    /// Runs `cargo tau`, which must end with `status`, and returns its standard output and error.
    #[track_caller]
    pub fn expect(&self, line: &str, expected: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.cargo_tau(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(expected), "cargo tau {line}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.expect(&format!("{line} --json"), 0).0).unwrap()
    }

    pub fn git(&self, line: &str) -> String {
        let identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
        stdout_of(&mut self.command("git", &format!("{identity} {line}")))
    }

    pub fn commit(&self) {
        for line in ["init -q", "add -A", "commit -qm change"] {
            self.git(line);
        }
    }

    pub fn latest_run(&self) -> Profile {
        latest_run(&self.folder.join("target/tau"))
    }
}

pub fn latest_run(folder: &Path) -> Profile {
    Profile::collect(&mut runfile::open_profile(&runfile::find_run(folder).unwrap()).unwrap())
}

/// The calls of each row, over all threads.
pub fn calls(profile: &Profile) -> BTreeMap<&str, u64> {
    let mut calls = BTreeMap::new();
    for row in profile.locations.iter().flat_map(|location| &location.rows[1..]) {
        let region = profile.run.region(row.region);
        // Rust's start-up reads `/proc`, for the bounds of the stack. Whether a look finds the thread
        // blocked, or in a probe, is chance.
        let is_by_chance = region.name == OVERHEAD || region.name.ends_with(BLOCKED);
        if !(is_by_chance || region.interposed && region.groups == ["IO"]) {
            *calls.entry(region.name.as_str()).or_default() += row.totals.calls;
        }
    }
    calls
}

/// The regions above each call of the one with this name, on any thread, innermost first.
pub fn paths_to<'a>(profile: &'a Profile, name: &str) -> Vec<Vec<&'a str>> {
    let name_of = |region| profile.run.region(region).name.as_str();
    let mut paths = Vec::new();
    for tree in profile.locations.iter().map(|location| &location.tree) {
        for node in tree.iter().filter(|node| name_of(node.region) == name && node.totals.calls > 0)
        {
            let above = std::iter::successors(node.parent, |&index| tree[index as usize].parent);
            paths.push(above.map(|index| name_of(tree[index as usize].region)).collect());
        }
    }
    paths
}

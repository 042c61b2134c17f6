//! A folder to build and run a program in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tau_model::{Profile, runfile};
use tau_testkit::{TempDir, command, scratch, stdout_of};

pub struct Work(TempDir);

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c/programs").join(name)
}

impl Work {
    pub fn new() -> Self {
        Self(scratch())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        command(program, self.folder())
    }

    /// The compiler's command for a source file, under strict warnings.
    pub fn compile(&self, name: &str) -> Command {
        let mut compile = self.command(if name.ends_with(".c") { "cc" } else { "c++" });
        compile.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-O1"]).arg(source(name));
        compile.arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include"));
        compile
    }

    /// Runs `a.out`, and returns what it prints.
    pub fn run(&self, arguments: &[&str]) -> String {
        stdout_of(self.command(self.folder().join("a.out")).args(arguments))
    }

    /// The recording, which must be of one thread in one process, and have no problems.
    pub fn profile(&self) -> Profile {
        let run = runfile::find_run(self.folder()).expect("a recording");
        let profile = Profile::collect(&mut runfile::open_profile(&run).unwrap());
        assert_eq!((profile.run.processes.len(), profile.locations.len()), (1, 1));
        assert_eq!(profile.run.problems, []);
        profile
    }

    /// Checks the calls along every path.
    #[track_caller]
    pub fn expect_paths(&self, expected: &[(&str, u64)]) {
        let Profile { run, locations } = self.profile();
        let (tree, mut paths) = (&locations[0].tree, BTreeMap::new());
        for node in &tree[1..] {
            let upwards = std::iter::successors(Some(node), |node| {
                node.parent.filter(|&parent| parent > 0).map(|parent| &tree[parent as usize])
            });
            let mut names: Vec<_> = upwards.map(|node| &*run.region(node.region).name).collect();
            names.reverse();
            paths.insert(names.join(" > "), node.totals.calls);
        }
        assert_eq!(paths, expected.iter().map(|&(path, calls)| (path.into(), calls)).collect());
    }
}

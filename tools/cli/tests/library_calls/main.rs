//! What `tau run` records of programs that have never heard of it: their heap, I/O and waits.
#![cfg(target_os = "linux")]

mod harmless;
mod heap;
mod io;
mod locks;
mod mpi_io;
mod openmp;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tau_testkit::{TempDir, scratch, stdout_of, tool};

/// A folder in which programs are built and run.
struct Folder(TempDir);

impl Folder {
    /// A folder in which `compiler` has built `app` from this source. The words of `line` are its arguments,
    /// of which the first is the source's file name.
    fn with_program(compiler: &str, line: &str, source: &str) -> Option<Self> {
        let folder = Self(scratch());
        std::fs::write(folder.path().join(line.split(' ').next()?), source).unwrap();
        stdout_of(folder.command(tool(compiler)?, line).args(["-o", "app"]));
        Some(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// A command whose arguments are the words of `line`.
    fn command(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = tau_testkit::command(program, self.path());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).args(line.split_whitespace());
        command
    }

    fn tau(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_tau"), line)
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        stdout_of(&mut self.tau(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&stdout_of(self.tau(line).arg("--json"))).unwrap()
    }
}

/// The element of a JSON list that has this name.
#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

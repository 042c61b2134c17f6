//! Helpers shared by the tests of TAU for Rust.

mod built;

pub mod bench;
pub mod fixtures;
pub mod mpi;
pub mod record;
pub mod samples;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub use built::{binary, library};
pub use tempfile::TempDir;

/// The top of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the crate is inside the workspace")
}

/// A new folder that is removed when dropped.
pub fn scratch() -> TempDir {
    TempDir::new().expect("a temporary folder")
}

/// Prints that the current test cannot run here. The test harness does not capture this output.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("test").to_owned();
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// Like [`skip`], for a missing tool that `.ci/run` installs: in CI that is a failure.
pub fn skip_outside_ci(reason: &str) {
    assert!(std::env::var_os("TAU_TEST_REQUIRE_TOOLS").is_none(), "CI must not skip: {reason}");
    skip(reason);
}

/// A path in the reference data beside the checkout. If it is absent, this prints a skip message
/// and returns `None`.
pub fn shared(relative: &str) -> Option<PathBuf> {
    let path = workspace().join("../shared").join(relative);
    if !path.exists() {
        skip(&format!("no reference data at ../shared/{relative}"));
    }
    path.exists().then_some(path)
}

/// The path of an installed program. If it is absent, this prints a skip message and returns
/// `None`. `.ci/run` puts the programs that it installs on `PATH`.
pub fn tool(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|dir| dir.join(name)).find(|p| p.is_file());
    if found.is_none() {
        skip_outside_ci(&format!("{name} is not installed"));
    }
    found
}

/// A command for a Python that can import `module`. If there is none, this prints a skip message
/// and returns `None`.
pub fn python_with(module: &str) -> Option<Command> {
    let python = tool("python3")?;
    let import = Command::new(&python).args(["-c", &format!("import {module}")]).output();
    if !import.is_ok_and(|output| output.status.success()) {
        skip_outside_ci(&format!("Python cannot import {module}"));
        return None;
    }
    Some(Command::new(python))
}

/// The folder of NVIDIA's Python packages for CUDA 13, which hold its headers and libraries. If that
/// lacks `file`, this prints a skip message and returns `None`.
pub fn nvidia_folder(file: &str) -> Option<PathBuf> {
    let script = "import nvidia.cu13 as it; print(list(it.__path__)[0], end='')";
    let folder = PathBuf::from(stdout_of(python_with("nvidia.cu13")?.args(["-c", script])));
    if !folder.join(file).exists() {
        skip_outside_ci(&format!("NVIDIA's packages have no {file}"));
    }
    folder.join(file).exists().then_some(folder)
}

/// A command that runs in `folder`, with none of the caller's profiler or launcher settings.
///
/// If the folder `TAU_TEST_PROGRAMS` has a program of the same name, that runs in its place. This
/// is how the tests are pointed at a build for another system, or at one under valgrind.
pub fn command(program: impl AsRef<Path>, folder: &Path) -> Command {
    const SETTINGS: [&str; 8] =
        ["TAU_", "PROFILEDIR", "TRACEDIR", "OMPI_COMM_", "PMI_", "PMIX_", "SLURM_", "FLUX_"];
    let replacement = std::env::var_os("TAU_TEST_PROGRAMS").zip(program.as_ref().file_name());
    let replacement = replacement.map(|(folder, name)| Path::new(&folder).join(name));
    let replacement = replacement.filter(|path| path.exists());
    let mut command = Command::new(replacement.as_deref().unwrap_or(program.as_ref()));
    command.current_dir(folder);
    for (name, _) in std::env::vars_os() {
        if SETTINGS.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    assert!(
        status.success(),
        "{command:?}: {status}\n{stdout}{}",
        String::from_utf8_lossy(&stderr)
    );
    stdout
}

//! The folders in which the manual's examples run.

use std::path::Path;
use std::process::Command;

use tau_testkit::mpi::OPEN_MPI_SETTINGS;
use tau_testkit::{TempDir, binary, command, scratch, stdout_of, tool, workspace};

/// A shell that finds our commands, and stops at the first that fails.
pub fn shell(folder: &Path, script: &str) -> Command {
    // Cargo puts these in the folder that `tau` and `cargo-tau` are in.
    let [program, ..] = ["pprof", "tau-pprof", "heat", "service", "task-graph"].map(binary);
    let ours = program.with_file_name("");
    let others = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&others)));
    let mut shell = command("bash", folder);
    shell.env("PATH", path.unwrap()).env("CHECKOUT", workspace()).envs(OPEN_MPI_SETTINGS);
    // Optimising would take most of the time of these tests.
    shell.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env_remove("CARGO_TARGET_DIR");
    // Cargo's library path would hide the libraries that `tau` supplies behind older builds.
    shell.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env_remove("LD_LIBRARY_PATH");
    shell.args([
        "-exo",
        "pipefail",
        "-c",
        &format!("trap 'kill $(jobs -p) || true' EXIT\n{script}"),
    ]);
    shell
}

fn made_by(script: &str) -> TempDir {
    let folder = scratch();
    stdout_of(&mut shell(folder.path(), script));
    folder
}

pub fn copy_of(folder: &Path) -> TempDir {
    made_by(&format!("cp -a '{}'/. .", folder.display()))
}

/// `app`, which is the heat example, and runs of it under the names that the pages use.
pub fn with_program_and_runs() -> TempDir {
    made_by(
        r#"
        printf '#!/bin/sh\nexec heat --size 4 --steps 4 ${1:+--profile all}\n' >app
        chmod +x app && cp app script.sh
        cp "$CHECKOUT/tau-c/tests/c/programs/templates.cpp" app.cpp
        cp "$CHECKOUT/tau-c/tests/c/programs/plain.cpp" .
        export TAU_TRACE=1
        for _ in 1 2 3 4 5 6 7; do PROFILEDIR=old ./app; done
        for name in new a1 a2 a3 b1 b2 b3; do cp -a old $name; done
        mpirun -np 2 tau run -o results -- ./app
        ./app
        tau convert --to otf2 -o scorep-run
        "#,
    )
}

/// The workspace `sim`, which has never heard of the profiler, in a repository.
pub fn with_workspace() -> Option<TempDir> {
    tool("git")?;
    Some(made_by(
        r#"
        cp -r "$CHECKOUT/tools/cli/tests/manual/sim/." .
        git init -q && git add -A
        git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm all
        git update-ref refs/remotes/origin/main HEAD
        "#,
    ))
}

/// `app`, which is the MPI example.
pub fn with_mpi_program() -> Option<TempDir> {
    tool("mpiexec.openmpi")?;
    Some(made_by(
        r#"mpicxx -DOMPI_SKIP_MPICXX "$CHECKOUT/examples/mpi/halo.cpp" -o app $(tau config --cflags --libs)"#,
    ))
}

/// The package `words`, with this `main.rs`.
pub fn with_new_project(source: &str) -> TempDir {
    let folder = made_by("cargo init --quiet --vcs none --name words");
    std::fs::write(folder.path().join("src/main.rs"), source).unwrap();
    folder
}

/// The source of the example in Fortran, which the tutorial builds.
pub fn with_hybrid_source() -> Option<TempDir> {
    tool("mpiexec.openmpi").and(tool("gfortran"))?;
    Some(made_by(r#"cp "$CHECKOUT/examples/mpi/hybrid.f90" ."#))
}

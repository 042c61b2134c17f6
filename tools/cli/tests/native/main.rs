//! `tau` supplies the libraries and the header, and its commands answer about a real MPI job.
#![cfg(target_os = "linux")]

#[cfg(target_arch = "x86_64")]
mod compile;
mod mpi;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{command, scratch, stdout_of, tool, workspace};

/// A `tau` that was installed with its libraries, and then moved.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let top = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut install = command(env!("CARGO_BIN_EXE_tau"), top);
    stdout_of(install.args(["config", "--install", "installed"]));
    let _ = std::fs::remove_dir_all(top.join("moved"));
    std::fs::rename(top.join("installed"), top.join("moved")).unwrap();
    top.join("moved")
});

/// The installed `tau`, with neither a toolchain nor a cache.
fn tau(folder: &Path) -> Command {
    let mut tau = command(INSTALLED.join("bin/tau"), folder);
    tau.env("PATH", "")
        .env_remove("HOME")
        .env_remove("XDG_CACHE_HOME")
        .env_remove("LD_LIBRARY_PATH");
    tau
}

#[test]
fn each_way_to_get_the_flags_builds_a_program_that_records() {
    let Some(pkg_config) = tool("pkg-config") else { return };
    let folder = scratch();
    let folder = folder.path();
    let source = "#include <TAU.h>\nint main(void) { TAU_PROFILE(\"whole\", \"\", TAU_IO); }";
    std::fs::write(folder.join("app.c"), source).unwrap();
    let mut pkg_config = command(pkg_config, folder);
    pkg_config.env("PKG_CONFIG_PATH", INSTALLED.join("lib/pkgconfig"));
    for flags in [
        stdout_of(tau(folder).args(["config", "--cflags", "--libs"])),
        stdout_of(tau(folder).args(["config", "--cflags", "--libs", "--static"])),
        stdout_of(pkg_config.args(["--cflags", "--libs", "tau"])),
    ] {
        stdout_of(command("cc", folder).arg("app.c").args(flags.split_whitespace()));
        stdout_of(tau(folder).args(["run", "--", "./a.out"]));
        let profile = folder.join("profile.0.0.0");
        assert!(std::fs::read_to_string(&profile).unwrap().contains("\n\"whole "), "{flags}");
        std::fs::remove_file(profile).unwrap();
    }
}

#[test]
fn the_first_use_needs_no_toolchain() {
    let folder = scratch();
    let mut config = command(env!("CARGO_BIN_EXE_tau"), folder.path());
    config.args(["config", "--prefix"]).env_remove("CARGO");
    let prefix = PathBuf::from(
        stdout_of(config.env("PATH", "").env("XDG_CACHE_HOME", folder.path())).trim(),
    );
    assert!(prefix.starts_with(folder.path()));
    let library = |prefix: &Path| std::fs::read(prefix.join("lib/libtau_mpi.so")).unwrap();
    assert!(library(&prefix).starts_with(b"\x7fELF") && library(&prefix) == library(&INSTALLED));
}

#[test]
fn an_unchanged_program_is_recorded_and_understood() {
    let include = format!("-I{}", INSTALLED.join("include").display());
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let halo = job.compile(&workspace().join("examples/mpi/halo.c"), &[&include]);
        let mut launch = job.launch(3);
        launch.arg(INSTALLED.join("bin/tau")).args(["run", "--mpi", "--trace", "--"]);
        stdout_of(launch.arg(halo).args(["5", "16"]));

        let answer = |arguments: &[&str]| stdout_of(tau(job.folder()).args(arguments));
        let waits = answer(&["waits"]);
        assert!(waits.contains("20 messages matched, 0 unmatched"), "{mpi}: {waits}");
        let matrix = answer(&["matrix"]);
        assert!(matrix.contains("20 messages"), "{mpi}: {matrix}");
        answer(&["convert", "--to", "otf2", "-o", "archive"]);
        let Some(print) = tool("otf2-print") else { continue };
        let listing = stdout_of(command(print, job.folder()).arg("archive/traces.otf2"));
        let sends = listing.lines().filter(|line| line.starts_with("MPI_ISEND "));
        assert_eq!(sends.filter(|line| line.contains("MPI_COMM_WORLD")).count(), 20, "{mpi}");
    }
}

#[test]
fn a_c_program_gets_no_advice_for_rust() {
    let Some(_) = tau_testkit::tool("cc") else { return };
    let folder = tau_testkit::scratch();
    let source =
        "#include <TAU.h>\nint main(int argc, char **argv) { TAU_PROFILE_INIT(argc, argv); }";
    std::fs::write(folder.path().join("app.c"), source).unwrap();
    let script = r#"cc app.c -o app $("$0" config --cflags --libs) || exit
        "$0" report; TAU_METRICS=TIME,ALLOCATIONS TAU_SET_NODE=1 ./app --profile
        "$0" io; "$0" memory
        cat profile.0.0.0"#;
    let mut shell = tau_testkit::command("sh", folder.path());
    // Cargo's library path would lead to the workspace's own build of the library.
    shell.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env_remove("LD_LIBRARY_PATH");
    let output = shell.args(["-c", script, env!("CARGO_BIN_EXE_tau")]).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap().to_lowercase();
    for hint in ["no profile here", "no timer ran", "allocations is not recorded", "tau_set_node"] {
        assert!(said.contains(hint), "{hint}: {said}");
    }
    for word in ["cargo", "rustc", "tau::", "#["] {
        assert!(!said.contains(word), "{word}: {said}");
    }
}

//! Rust and C in one process, with one copy of the runtime or with two.

use std::path::{Path, PathBuf};

use tau_testkit::{library, stdout_of, workspace};

use crate::work::{Work, source};

/// Builds `driver.rs` as this kind of crate, with more for the linker, and returns its folder.
fn build_driver(work: &Work, kind: &[&str], link: &[PathBuf]) -> PathBuf {
    let (top, driver) = (workspace(), source("driver.rs"));
    let (runtime, c) = (top.join("tau-core"), top.join("tau-c"));
    let manifest = format!(
        "package = {{ name = 'driver', edition = '2024' }}
         workspace = {{}}
         profile.dev.debug = false
         features.linked = ['dep:tau-c']
         dependencies.tau = {{ package = 'tau-profiler', path = {runtime:?}, features = ['enable'] }}
         dependencies.tau-c = {{ path = {c:?}, optional = true }}
         {} path = {driver:?}",
        if kind.contains(&"--lib") { "[lib]\n" } else { "[[bin]]\nname = 'driver'\n" }
    );
    std::fs::write(work.folder().join("Cargo.toml"), manifest).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mixed");
    let mut cargo = work.command(env!("CARGO"));
    cargo.args(["rustc", "--offline", "--target-dir"]).arg(&target).args(kind).arg("--");
    stdout_of(cargo.args(link.iter().map(|path| format!("-Clink-arg={}", path.display()))));
    target.join("debug")
}

fn check(work: &Work) {
    work.run(&["--profile", "field"]);
    work.expect_paths(&[
        ("main", 1),
        ("main > drive", 1),
        ("main > drive > kernel", 2),
        ("main > drive > kernel > back", 2),
    ]);
    let profile = work.profile();
    assert_eq!(profile.run.value_names, ["depth"]);
    assert_eq!(profile.locations[0].values[0].1.count, 2);
}

/// The cases share a build folder, so they are one test.
#[test]
fn rust_and_c_share_one_call_tree() {
    // A Rust program, with the C linked in and with the C in a library that has its own runtime.
    for linked in [true, false] {
        let work = Work::new();
        let kernel = work.folder().join(if linked { "kernel.o" } else { "kernel.so" });
        let mut compile = work.compile("kernel.c");
        compile.args(["-DPROFILING_ON", "-fPIC", "-o"]).arg(&kernel);
        match linked {
            true => stdout_of(compile.arg("-c")),
            false => stdout_of(compile.arg("-shared").arg(library("libtau_c.so"))),
        };
        let kind = ["--bin", "driver", "--features", if linked { "linked" } else { "" }];
        let built = build_driver(&work, &kind, &[kernel]);
        std::fs::copy(built.join("driver"), work.folder().join("a.out")).unwrap();
        check(&work);
    }

    // A C program, and a Rust library that has its own runtime.
    let work = Work::new();
    let built = build_driver(&work, &["--lib", "--crate-type", "cdylib"], &[]);
    let mut compile = work.compile("kernel.c");
    compile.args(["-DPROFILING_ON", "-DMAIN"]).arg(built.join("libdriver.so"));
    stdout_of(compile.arg(library("libtau_c.a")));
    check(&work);
}

//! `cargo tau` builds the program that Cargo builds, and says what Cargo says.

use std::fs;
use std::process::Output;

use tau_testkit::stdout_of;

use crate::project::{Project, calls, paths_to};

const FILES: &str = include_str!("projects/alike.txt");

fn texts(output: Output) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    (stdout, stderr)
}

fn compiled(stderr: &str) -> Vec<&str> {
    let lines = stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
    let mut names: Vec<_> = lines.filter_map(|line| line.split(' ').next()).collect();
    names.sort();
    names
}

#[test]
fn a_workspace_behaves_as_under_cargo() {
    let project = Project::new(FILES);
    let wrapper = project.folder.join("logging-wrapper");
    stdout_of(project.command("chmod", "+x").arg(wrapper));
    the_program_and_its_warnings_are_the_same(&project);
    only_what_cargo_would_is_compiled_again(&project);
    also_takes_a_patched_dependency_and_lets_it_go(&project);
    tests_doctests_and_examples_are_recorded(&project);
    nextest_forms_one_run(&project);
    a_target_and_link_time_optimisation_work(&project);
}

fn the_program_and_its_warnings_are_the_same(project: &Project) {
    // The build script has yet to write a module, so the wrapper must read the source after it.
    let (stdout, stderr) = project.expect("run -q --offline --trace", 0);
    let profile = project.latest_run();
    assert_eq!(profile.run.processes.len(), 1, "the build script and the macro record nothing");
    let counted = calls(&profile);
    assert_eq!(["app::main", "app::made::count", "sub::total"].map(|name| counted[name]), [1; 3]);
    assert!(!counted.contains_key("itoa::patched"));
    let log = fs::read_to_string(project.folder.join("wrapper.log")).unwrap();
    assert!(
        ["app", "sub", "itoa"].iter().all(|name| log.lines().any(|line| line == *name)),
        "{log}"
    );

    let lock = fs::read(project.folder.join("Cargo.lock")).unwrap();
    let plain = texts(project.command(env!("CARGO"), "run -q --offline").output().unwrap());
    assert_eq!(stdout, plain.0);
    assert!(
        stdout.starts_with("pages 2, checks false, patched 7, own text true, src/main.rs"),
        "{stdout}"
    );
    assert!(plain.1.contains("unused variable") && stderr.starts_with(&plain.1), "{stderr}");
    assert!(!stderr.contains("built as it is"), "{stderr}");
    assert_eq!(fs::read(project.folder.join("Cargo.lock")).unwrap(), lock);
}

fn only_what_cargo_would_is_compiled_again(project: &Project) {
    let again = |line: &str| compiled(&project.expect(line, 0).1).join(" ");
    assert_eq!(again("run"), "");
    assert_eq!(again("build"), "");
    project.write("//- ws/src/pages/mod.rs\npub const EDITED: bool = true;\n");
    assert_eq!(again("run"), "app");

    project.write("//- ws/tau.toml\nexclude = ['sub']\n");
    assert!(!again("run").contains("itoa"));
    assert!(!calls(&project.latest_run()).contains_key("sub::total"));
    fs::remove_file(project.folder.join("tau.toml")).unwrap();
}

fn also_takes_a_patched_dependency_and_lets_it_go(project: &Project) {
    project.expect("run --also itoa", 0);
    assert_eq!(calls(&project.latest_run())["itoa::patched"], 1);
    project.expect("run", 0);
    assert!(!calls(&project.latest_run()).contains_key("itoa::patched"));
    assert!(project.expect("run --also iota", 2).1.contains("no such dependency"));
    assert!(project.expect("run --also derive", 0).1.contains("--also derive matches no library"));
}

fn tests_doctests_and_examples_are_recorded(project: &Project) {
    let (stdout, stderr) = project.expect("test --workspace", 0);
    assert!(
        stdout.contains("(line 1) ... ok") && !stderr.contains("no timer ran"),
        "{stdout}{stderr}"
    );
    assert_eq!(calls(&project.latest_run())["sub::total"], 3);
    assert_eq!(calls(&project.latest_run())["app::main"], 1, "a test's child is in the run");
    assert!(project.folder.join("sub/written-by-a-test").exists());
    let (_, stderr) = project.expect("run -p sub --example small", 0);
    assert!(stderr.contains("2 functions in 2 crates timed"), "it has only `sub`: {stderr}");
    assert_eq!(calls(&project.latest_run())["small::main"], 1);
}

fn nextest_forms_one_run(project: &Project) {
    let Some(_) = tau_testkit::tool("cargo-nextest") else { return };
    project.expect("nextest run -p sub", 0);
    let profile = project.latest_run();
    assert_eq!((profile.run.processes.len(), calls(&profile)["sub::total"]), (2, 2));
}

fn a_target_and_link_time_optimisation_work(project: &Project) {
    let host = stdout_of(&mut project.command("rustc", "--print host-tuple"));
    let (_, stderr) = project.expect(&format!("run --release --target {}", host.trim()), 0);
    assert!(!stderr.contains("built as it is"), "{stderr}");
    let profile = project.latest_run();
    assert_eq!(calls(&profile)["sub::total"], 1);
    let metadata = &profile.run.processes[0].metadata;
    let build = metadata.iter().filter(|(key, _)| key == "Cargo Profile").map(|(_, value)| value);
    assert!(build.eq(["release"]), "{metadata:?}");
}

#[test]
fn code_keeps_its_columns_and_a_macro_writes_beside_the_real_file() {
    let project = Project::new(include_str!("projects/places.txt"));
    let (stdout, stderr) = project.expect("run", 0);
    assert!(!stderr.contains("built as it is"), "{stderr}");
    for (file, text) in [("src/new.txt", "new"), ("src/made/deep/inner.txt", "inner")] {
        assert_eq!(fs::read_to_string(project.folder.join(file)).unwrap(), text);
    }
    assert!(stdout.starts_with("src/main.rs:1:13\n"), "{stdout}");
    assert_eq!(stdout, texts(project.command(env!("CARGO"), "run -q").output().unwrap()).0);

    let profile = project.latest_run();
    let line_of =
        |name: &str| profile.run.regions.iter().find(|it| it.name == name).map(|it| it.line);
    for (name, line) in [
        ("app::main", 1),
        ("app::Grid::a", 13),
        ("app::Grid::b", 13),
        ("app::Grid::c", 13),
        ("app::Grid::d", 18),
        ("app::Grid::e", 20),
        ("app::Grid::f", 24),
        ("app::first [loop 33]", 33),
        ("app::documented::a", 2),
        ("app::documented::b", 2),
        ("app::documented::c [loop 2]", 2),
        ("old::a", 1),
    ] {
        assert_eq!(line_of(name), Some(line), "{name}");
    }
    assert!(paths_to(&profile, "app::launched")[0].contains(&"app::first"));
}

/// A package in `folder`, whose manifest ends in `rest`.
fn package(folder: &str, name: &str, rest: &str, file: &str, code: &str) -> String {
    let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
    format!("//- {folder}/Cargo.toml\n{manifest}\n//- {folder}/src/{file}\n{code}\n")
}

#[test]
fn two_versions_of_a_crate_have_their_own_rows() {
    let uses = "[dependencies]\none = { package = 'twin', version = '1' }\n\
        two = { package = 'twin', version = '2' }\n[build-dependencies]\nhelper.path = '../helper'";
    let main = "fn main() {\n _ = (one::total(), two::total(), two::total());\n\
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());\n\
        _ = std::pin::pin!(two::later()).poll(&mut context);\n}";
    let code =
        "pub fn total() -> u64 {\n (0..4).sum()\n}\npub async fn later() {\n loop { break }\n}";
    let mut files = package("ws", "ws", uses, "main.rs", main);
    files += &package("helper", "helper", "", "lib.rs", code);
    files += "//- ws/build.rs\nfn main() { helper::total(); }\n\
        //- ws/.cargo/config.toml\nbuild.target-dir = '../built'\n\
        source.crates-io.replace-with = 'own'\nsource.own.directory = '../vendor'\n";
    for version in ["1.0.3", "2.1.0"] {
        let folder = format!("vendor/{version}");
        files += &package(&folder, "twin", &format!("version = '{version}'"), "lib.rs", code);
        files += &format!("//- {folder}/.cargo-checksum.json\n{{\"files\":{{}}}}\n");
    }
    let project = Project::new(&files);
    let run = |also: &str, timed: &str| {
        let (_, stderr) = project.expect(&format!("run --also {also}"), 0);
        assert!(stderr.contains(timed) && !stderr.contains("built as it is"), "{stderr}");
        crate::project::latest_run(&project.folder.with_file_name("built/tau"))
    };
    let both = run("twin", "5 functions in 3 crates timed");
    let names = ["twin::total [1.0.3]", "twin::total [2.1.0]", "twin::later [2.1.0]"];
    assert_eq!(
        names.map(|name| calls(&both).remove(name)),
        [1, 2, 1].map(Some),
        "{:?}",
        calls(&both)
    );
    let browsed = project.json("browse calls total --also twin").to_string();
    assert!(browsed.contains("\"calls\":2"), "{browsed}");

    let one = run("twin@1.0", "3 functions in 2 crates timed");
    assert_eq!(calls(&one), [("twin::total [1.0.3]", 1), ("ws::main", 1)].into());
    assert!(project.expect("run --also twin@1.0.30", 2).1.contains("only version 1.0.3 and 2.1.0"));
    assert!(project.expect("run --also triplet", 2).1.contains("no such dependency"));
    let report = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "report --json"));
    assert!(report.contains("twin::total"), "{report}");
}

const PLUGIN: &str = r#"//- ws/Cargo.toml
[package]
name = "plugin"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
tau = { package = "tau-profiler", path = "CHECKOUT/tau-core" }
tau-c = { path = "CHECKOUT/tau-c" }
//- ws/src/lib.rs
use tau_c as _;

#[unsafe(no_mangle)]
pub extern "C" fn total(end: u64) -> u64 {
    tau::scope!("by hand");
    (0..end).sum()
}
//- ws/host.c
#include <TAU.h>
unsigned long total(unsigned long);
int main(void) { TAU_START("in C"); int wrong = total(4) != 6; TAU_STOP("in C"); return wrong; }
"#;

#[test]
#[cfg(target_os = "linux")]
fn a_library_for_c_with_an_adapter_has_one_runtime() {
    let project = Project::new(PLUGIN);
    assert!(!project.expect("build", 0).1.contains("built as it is"));
    let mut cc = project.command("cc", "host.c -DPROFILING_ON -Ltarget/tau/debug -lplugin -I");
    stdout_of(cc.arg(tau_testkit::workspace().join("tau-c/include")));
    stdout_of(project.command("./a.out", "-").env("LD_LIBRARY_PATH", "target/tau/debug"));
    let profile = crate::project::latest_run(&project.folder);
    assert_eq!(paths_to(&profile, "by hand")[0][..2], ["plugin::total", "in C"]);
    let metadata = &profile.run.processes[0].metadata;
    assert!(metadata.contains(&("Cargo Profile".into(), "debug".into())), "{metadata:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_library_that_is_built_for_a_program_counts_its_calls_when_it_is_loaded() {
    let project = Project::new(
        r#"//- ws/Cargo.toml
[package]
name = "plugin"
edition = "2024"

[lib]
crate-type = ["cdylib", "rlib"]
//- ws/src/lib.rs
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn total(end: u64) -> u64 {
    (0..end).sum()
}
//- ws/src/main.rs
fn main() {
    assert_eq!(plugin::total(4), 6);
}
//- ws/host.c
#include <dlfcn.h>
int main(void) {
    unsigned long (*total)(unsigned long) = dlsym(dlopen("target/tau/debug/deps/libplugin.so", RTLD_NOW), "total");
    for (int call = 0; call < 5000; call++) if (total(4) != 6) return 1;
}
"#,
    );
    assert!(!project.expect("run", 0).1.contains("built as it is"));
    assert_eq!(calls(&project.latest_run())["plugin::total"], 1);
    stdout_of(&mut project.command("cc", "host.c -ldl"));
    stdout_of(&mut project.command("./a.out", "-"));
    assert_eq!(calls(&crate::project::latest_run(&project.folder))["plugin::total"], 5000);
}

const FREESTANDING: &str = r#"//- ws/Cargo.toml
[package]
name = "firmware"
edition = "2024"

[lib]
crate-type = ["staticlib"]

[dependencies]
part = { path = "../part" }
older = { package = "part", path = "../older" }

[profile.dev]
panic = "abort"
//- ws/src/lib.rs
#![no_std]
pub use {older::total as older_total, part::total};

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

#[test]
fn a_crate_with_its_own_panic_handler_builds_with_a_note() {
    let code = "#![no_std]\npub fn total(end: u64) -> u64 {\n (0..end).sum()\n}";
    let parts = [("part", "version = '2.0.0'"), ("older", "version = '1.0.0'")];
    let parts = parts.map(|(folder, version)| package(folder, "part", version, "lib.rs", code));
    let (_, stderr) = Project::new(&(parts.concat() + FREESTANDING)).expect("build", 0);
    assert_eq!(stderr.matches("building again").count(), 1, "{stderr}");
    assert!(stderr.contains("part is built as it is") && !stderr.contains("E0152"), "{stderr}");
    assert!(stderr.contains("0 functions in 0 crates timed"), "{stderr}");
}

#[test]
fn two_dylibs_with_libraries_of_their_own_build() {
    let package = |name: &str, rest: &str, file, code: &str| package(name, name, rest, file, code);
    let uses = "[dependencies]\na.path = '../a'\nb.path = '../b'";
    let mut files =
        package("ws", uses, "main.rs", "fn main() { print!(\"{}\", a::total() + b::total()) }");
    for name in ["a", "b"] {
        let rest =
            format!("[lib]\ncrate-type = ['dylib']\n[dependencies]\nin{name}.path = '../in{name}'");
        files += &package(name, &rest, "lib.rs", &format!("pub use in{name}::total;"));
        files +=
            &package(&format!("in{name}"), "", "lib.rs", "pub fn total() -> u64 { (0..4).sum() }");
    }
    let project = Project::new(&files);
    let (stdout, stderr) = project.expect("run", 0);
    assert!(stdout == "12" && stderr.contains("ina is built as it is"), "{stdout}{stderr}");
    assert_eq!(calls(&project.latest_run()), [("ws::main", 1)].into());
}

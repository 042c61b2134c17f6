//! `cargo tau` builds the program that Cargo builds, and says what Cargo says.

use std::fs;
use std::process::Output;

use tau_testkit::stdout_of;

use crate::project::{Project, calls};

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
    project.expect("run -p sub --example small", 0);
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
    assert_eq!(crate::project::paths_to(&profile, "by hand")[0][..2], ["plugin::total", "in C"]);
    let metadata = &profile.run.processes[0].metadata;
    assert!(metadata.contains(&("Cargo Profile".into(), "debug".into())), "{metadata:?}");
}

const FREESTANDING: &str = r#"//- ws/Cargo.toml
[package]
name = "firmware"
edition = "2024"

[lib]
crate-type = ["staticlib"]

[dependencies]
part = { path = "part" }

[profile.dev]
panic = "abort"
//- ws/src/lib.rs
#![no_std]
pub use part::total;

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
//- ws/part/Cargo.toml
[package]
name = "part"
edition = "2024"
//- ws/part/src/lib.rs
#![no_std]
pub fn total(end: u64) -> u64 {
    (0..end).sum()
}
"#;

#[test]
fn a_crate_with_its_own_panic_handler_builds_with_a_note() {
    let (_, stderr) = Project::new(FREESTANDING).expect("build", 0);
    assert!(stderr.contains("part is built as it is") && !stderr.contains("E0152"), "{stderr}");
    assert!(stderr.contains("0 functions in 0 crates timed"), "{stderr}");
}

#[test]
fn two_dylibs_with_libraries_of_their_own_build() {
    let package = |name: &str, rest: &str, file: &str, code: &str| {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
        format!("//- {name}/Cargo.toml\n{manifest}\n//- {name}/src/{file}\n{code}\n")
    };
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

//! Two commits, compared by their counts so that a loaded machine changes nothing.

use crate::project::Project;

fn files(rebuilds: u32, steady: &str) -> String {
    format!(
        r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"
//- ws/.gitignore
/target
//- ws/src/main.rs
fn rebuild() -> u64 {{
    // It is tiny, and is counted all the same.
    1
}}

fn steady() -> u64 {{
    {steady}
}}

fn main() {{
    (0..1000).for_each(|_| _ = steady());
    assert!(std::fs::exists("input").unwrap());
    (0..{rebuilds}).for_each(|_| _ = rebuild());
}}
"#
    )
}

#[test]
fn a_function_that_is_called_more_fails_the_gate() {
    let Some(_) = tau_testkit::tool("git") else { return };
    let project = Project::new(&files(10, "1"));
    project.commit();
    project.write(&files(400, "loop { break 1 }"));
    project.write("//- ws/.cargo/config.toml\n[alias]\nr2 = 'run'\n");
    project.commit();
    project.write("//- ws/input\nnot committed");

    let compare =
        |commits| format!("compare {commits} --runs 2 --counts-only --fail-over 5% -- run");
    let (stdout, stderr) = project.expect(&compare("HEAD~1 HEAD"), 1);
    assert!(stderr.contains("the commits differ in .cargo/config.toml, but"), "{stderr}");
    assert!(stdout.contains("sim::rebuild") && stdout.contains("10 -> 400"), "{stdout}");
    assert!(
        !stdout.contains("steady"),
        "it is tiny on one side only, and no more called: {stdout}"
    );
    assert!(!project.expect(&compare("HEAD HEAD"), 0).1.contains("differ"));
    assert!(project.expect(&compare("absent HEAD"), 2).1.contains("`absent` is not a commit"));
    assert!(project.expect("compare HEAD HEAD -- cargo run", 2).1.contains("after `--` comes"));
    assert_eq!(project.git("status --porcelain"), "?? input\n");
}

const WITH_FIRMWARE: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"

[dependencies]
firmware = { path = "firmware" }
//- ws/src/main.rs
fn main() {}
//- ws/firmware/Cargo.toml
[package]
name = "firmware"
edition = "2024"

[dependencies]
part = { path = "../part" }
//- ws/firmware/src/lib.rs
#![no_std]
use part as _;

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
"#;

#[test]
fn a_crate_with_its_own_panic_handler_is_built_again() {
    let Some(_) = tau_testkit::tool("git") else { return };
    let project = Project::new(WITH_FIRMWARE);
    project.commit();
    let (_, stderr) = project.expect("compare HEAD HEAD --runs 1 --counts-only -- run", 0);
    assert_eq!(stderr.matches("building again").count(), 2, "{stderr}");
}

/// Each run makes more calls than the one before, so a few runs cannot decide.
const UNSTEADY: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"
//- ws/src/main.rs
#[inline(never)]
fn step() {}

fn main() {
    let mut log = std::fs::read("log").unwrap_or_default();
    (0..100 + 100 * log.len()).for_each(|_| step());
    log.push(0);
    std::fs::write("log", log).unwrap();
}
"#;

#[test]
fn noisy_runs_are_repeated_up_to_a_limit_and_do_not_pass() {
    let Some(_) = tau_testkit::tool("git") else { return };
    let project = Project::new(UNSTEADY);
    project.commit();
    let line = "compare HEAD HEAD --runs 2 --max-runs 5 --counts-only --fail-over 5% -- run";
    let (stdout, stderr) = project.expect(line, 2);
    assert!(stderr.contains("going on to 4") && stderr.contains("going on to 5"), "{stderr}");
    assert!(stdout.contains("Too noisy") && stdout.contains("5 runs against 5"), "{stdout}");
}
